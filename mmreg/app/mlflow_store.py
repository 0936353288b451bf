"""Opens an MLflow store that may be out of reach or moved, or whose experiment was deleted."""

import os
import shutil
import sqlite3
import tempfile
import threading
from concurrent.futures import Future
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from filelock import FileLock

from mmreg.data.atomic import replacing
from mmreg.data.cache_folder import cache_folder

_DATABASES = ("postgresql", "mysql", "mssql", "sqlite")
_SECONDS_TO_CONNECT = 10
_SECONDS_TO_WAIT_FOR_WRITERS = 30
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default, MLflow waits four minutes for a dead server.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


def open_store(uri: str) -> Any:
    """An MLflow client."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import mlflow

    if not uri.startswith("sqlite:///"):
        if urlsplit(uri).scheme.partition("+")[0] in _DATABASES:
            _require_answer(uri)
        return mlflow.MlflowClient(uri)

    # MLflow remembers stores by their URI, so a relative one would be wrong after a change of folder.
    database = Path(uri.removeprefix("sqlite:///")).absolute()
    absolute_uri = f"sqlite:///{database}"
    with FileLock(f"{database}.lock"):  # jobs that create a store at the same moment crash
        empty = cache_folder() / "stores" / f"mlflow-{mlflow.__version__}.db"
        is_new = not database.exists()
        is_copy = is_new and empty.is_file() and _start_from(empty, database)
        _require_answer(absolute_uri)
        client = mlflow.MlflowClient(absolute_uri)
        if is_new and not is_copy:
            _keep_as_empty(database, empty)
        _follow_move(client, database)
    return client


def _start_from(empty: Path, database: Path) -> bool:
    """Copy the empty store, unless it is damaged. MLflow would make its tables by running all its migrations."""
    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(empty)) as kept:
        is_whole = kept.execute("PRAGMA quick_check").fetchone() == ("ok",)
        if is_whole and kept.execute("SELECT * FROM alembic_version").fetchall():
            with closing(sqlite3.connect(database)) as new:
                kept.backup(new)
            return True
    return False


def _keep_as_empty(database: Path, empty: Path) -> None:
    """Keep a store that was just made. Its default experiment names this folder, and MLflow makes that again."""
    with suppress(OSError, sqlite3.Error), tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(database, folder))
        with closing(sqlite3.connect(copy)) as kept:
            kept.executescript("DELETE FROM experiments; VACUUM")
        empty.parent.mkdir(parents=True, exist_ok=True)
        with replacing(empty) as stream:
            stream.write(copy.read_bytes())


def experiment_named(client: Any, name: str) -> Any:
    """The experiment, made if need be. A deleted one keeps its name, and restoring it would bring back its runs."""
    from mlflow.exceptions import MlflowException

    for number in count(1):
        attempt = name if number == 1 else f"{name} ({number})"
        if client.get_experiment_by_name(attempt) is None:
            try:
                client.create_experiment(attempt)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another job was quicker
                    raise
        experiment = client.get_experiment_by_name(attempt)
        if experiment.lifecycle_stage == "active":
            return experiment


def _require_answer(uri: str) -> None:
    """MLflow would try a database again and again for two minutes, and a driver may wait for ever."""
    import sqlalchemy

    answer: Future[None] = Future()

    def ask() -> None:
        try:
            with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as connection:
                sqlalchemy.inspect(connection).get_table_names()
            answer.set_result(None)
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return answer.result(_SECONDS_TO_CONNECT)
    except TimeoutError:
        pass  # raised anew below, since messages show an error's deepest cause
    raise TimeoutError(f"the database didn't answer in {_SECONDS_TO_CONNECT} s")


def _follow_move(client: Any, database: Path) -> None:
    """Point the store at the mlruns/ beside it, if the two were moved or copied. MLflow keeps absolute paths."""
    from mlflow.entities import ViewType

    for experiment in client.search_experiments(ViewType.ALL):
        here = database.parent / "mlruns" / experiment.experiment_id
        recorded = _local_path(experiment.artifact_location)
        if recorded is not None and here.is_dir() and recorded.resolve() != here.resolve():
            _relocate(database, experiment.experiment_id, here)


def _local_path(location: str) -> Path | None:
    """The folder that an artifact location names, or None if it is on a server."""
    if location.startswith("file:"):
        return Path(url2pathname(urlsplit(location).path))
    return Path(location) if Path(location).is_absolute() else None


def _relocate(database: Path, experiment_id: str, folder: Path) -> None:
    """Change where the artifacts of an experiment, of its runs and of its models are.

    MLflow has no call for this, so it is SQL on three columns of MLflow 3's tables. pyproject.toml bounds the version,
    and test_artifacts_follow_a_moved_folder fails if the tables change.
    """
    moved = [(run.joinpath("artifacts").as_uri(), run.name, experiment_id) for run in folder.iterdir()]
    models = [(each.joinpath("artifacts").as_uri(), each.name) for each in folder.glob("models/*")]
    with closing(sqlite3.connect(database, timeout=_SECONDS_TO_WAIT_FOR_WRITERS)) as store, store:
        update = store.executemany("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ? AND experiment_id = ?", moved)
        if update.rowcount > 0:  # or else the folder belongs to another store
            store.executemany("UPDATE logged_models SET artifact_location = ? WHERE model_id = ?", models)
            store.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [folder.as_uri(), experiment_id]
            )
