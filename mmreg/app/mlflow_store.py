"""Opens an MLflow store that may be out of reach or moved, or whose experiment was deleted."""

import os
import sqlite3
import threading
from concurrent.futures import Future
from contextlib import closing, nullcontext
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

_DATABASES = ("postgresql", "mysql", "mssql", "sqlite")
_SECONDS_TO_CONNECT = 10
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

    # MLflow remembers stores by their URI, so a relative one would be wrong after a change of folder.
    database = Path(uri.removeprefix("sqlite:///")).absolute() if uri.startswith("sqlite:///") else None
    uri = f"sqlite:///{database}" if database else uri
    # Jobs that create a store at the same moment crash.
    with FileLock(f"{database}.lock") if database else nullcontext():
        if urlsplit(uri).scheme.partition("+")[0] in _DATABASES:
            _require_answer(uri)
        client = mlflow.MlflowClient(uri)
        if database:
            _follow_move(client, database)
    return client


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
        if (experiment := client.get_experiment_by_name(attempt)).lifecycle_stage == "active":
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
        pass
    raise TimeoutError(f"the database didn't answer in {_SECONDS_TO_CONNECT} s")


def _follow_move(client: Any, database: Path) -> None:
    """MLflow stores absolute paths to artifacts, and has no call to change them when their folder moves."""
    from mlflow.entities import ViewType
    from mlflow.utils.file_utils import local_file_uri_to_path
    from mlflow.utils.uri import is_local_uri, resolve_uri_if_local

    for experiment in client.search_experiments(ViewType.ALL):
        number = experiment.experiment_id
        old = experiment.artifact_location
        here = database.parent / "mlruns" / number
        if not (here.is_dir() and is_local_uri(old)) or Path(local_file_uri_to_path(old)).resolve() == here.resolve():
            continue
        with closing(sqlite3.connect(database, timeout=30)) as store, store:
            runs = store.execute("SELECT run_uuid FROM runs WHERE experiment_id = ?", [number]).fetchall()
            moved = [
                (resolve_uri_if_local(str(here / run / "artifacts")), run) for (run,) in runs if (here / run).is_dir()
            ]
            store.executemany("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", moved)
            if moved:
                new = resolve_uri_if_local(str(here))
                store.execute("UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [new, number])
