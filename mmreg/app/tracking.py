"""Records runs in MLflow, which is imported only then. If tracking fails, the run goes on with a warning."""

import json
import logging
import os
import shlex
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from mmreg.app import files
from mmreg.app.config import Config, Tracking, flatten
from mmreg.app.result import Result
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.storage import load

_DEFAULT_URI = "sqlite:///mlflow.db"
_MOST_POINTS = 1000
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default, MLflow waits four minutes for a dead server.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


class Tracker:
    def __init__(self, settings: Tracking) -> None:
        self._settings = settings
        self._uri = settings.uri or os.environ.get("MLFLOW_TRACKING_URI") or _DEFAULT_URI
        self._client: Any = None
        self._info: Any = None

    @contextmanager
    def run(self, name: str, config: Config, data: str, digest: str, multirun: str | None) -> Iterator[None]:
        """A run that ends as FINISHED, FAILED or KILLED."""
        if self._settings.enabled:
            with self._forgiving("This run isn't tracked"):
                tags = {"data": data, "data_digest": digest, "mmreg_version": version("mmreg")}
                self._start(name, config, tags | ({"sweep": multirun} if multirun else {}))
        status = "KILLED"
        try:
            yield
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            if self._info:
                with self._forgiving("The run couldn't be closed"):
                    self._client.set_terminated(self._info.run_id, status)

    def log(self, result: Result) -> None:
        if self._info:
            with self._forgiving("The results aren't all tracked"):
                self._client.log_batch(self._info.run_id, metrics=_metrics(result))
                self._log_files(files.written(result))
                if getattr(result.model, "tokenizer_", None) is not None:
                    self._log_pyfunc(result.folder / files.MODEL)

    def log_comparison(self, paths: list[Path]) -> None:
        if self._info:
            with self._forgiving("The comparison isn't all tracked"):
                self._log_files(paths)

    def directions(self) -> dict[str, str]:
        """How to open the run."""
        if not self._info:
            return {}
        page = f"/#/experiments/{self._info.experiment_id}/runs"
        address, lines = self._shown_uri().rstrip("/"), {"Run": f"runs:/{self._info.run_id}"}
        if not address.startswith(("http://", "https://")):
            store = "" if address == _DEFAULT_URI else f" --backend-store-uri {shlex.quote(address)}"
            address, lines = "http://127.0.0.1:5000", lines | {"MLflow": f"mlflow ui{store}"}
        # Without the query, the page opens in a view that shows no runs.
        return lines | {"Open": f"{address}{page}?workflowType=machine_learning"}

    def download_model(self, run_id: str, folder: Path) -> Path:
        try:
            with _quietly():
                return Path(self._connect().download_artifacts(run_id, files.MODEL, str(folder)))
        except Exception as error:
            raise InputError(f"Can't get the model of run {run_id} from {self._reason(error)}") from None

    def _start(self, name: str, config: Config, tags: dict[str, str]) -> None:
        database = self._uri.removeprefix("sqlite:///")
        # Jobs that create a store at the same moment crash.
        with FileLock(f"{database}.lock") if database != self._uri else nullcontext():
            self._client = self._connect()
            experiment_id = self._experiment_id()
        from mlflow.entities import Dataset, DatasetInput, Param

        self._info = self._client.create_run(experiment_id, tags=tags, run_name=name).info
        settings = flatten(config | {"regularizers": "+".join(config["regularizer"]) or "none"})
        self._client.log_batch(self._info.run_id, params=[Param(_key(k), str(v)) for k, v in settings.items()])
        dataset = Dataset(tags["data"], tags["data_digest"], "local", json.dumps({"uri": config["data"]["path"] or ""}))
        self._client.log_inputs(self._info.run_id, [DatasetInput(dataset)])

    def _connect(self) -> Any:
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        import mlflow

        # MLflow remembers stores by their URI, so a relative one would be wrong after a change of folder.
        database = self._uri.removeprefix("sqlite:///")
        return mlflow.MlflowClient(self._uri if database == self._uri else f"sqlite:///{Path(database).absolute()}")

    def _experiment_id(self) -> str:
        from mlflow.exceptions import MlflowException

        name = self._settings.experiment
        if experiment := self._client.get_experiment_by_name(name):
            return experiment.experiment_id
        try:
            return self._client.create_experiment(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another job was quicker
                raise
            return self._client.get_experiment_by_name(name).experiment_id

    def _log_files(self, paths: list[Path]) -> None:
        for path in paths:
            self._client.log_artifact(self._info.run_id, str(path))

    def _log_pyfunc(self, model_file: Path) -> None:
        import mlflow.pyfunc

        try:
            load(model_file)
        except InputError:
            return  # the model needs the user's own functions, which MLflow's loader couldn't be given
        with tempfile.TemporaryDirectory() as folder:
            mlflow.pyfunc.save_model(
                f"{folder}/model",
                loader_module="mmreg.app.pyfunc",
                data_path=str(model_file),
                pip_requirements=[f"mmreg=={version('mmreg')}"],
            )
            self._client.log_artifacts(self._info.run_id, f"{folder}/model", "model")

    @contextmanager
    def _forgiving(self, consequence: str) -> Iterator[None]:
        try:
            with _quietly():
                yield
        except Exception as error:
            warnings.warn(f"{consequence} in {self._reason(error)}", MmregWarning, stacklevel=3)

    def _reason(self, error: BaseException) -> str:
        while cause := error.__cause__ or error.__context__:
            error = cause
        reason = str(error).replace(self._uri, self._shown_uri()).strip().partition("\n")[0]
        return f"{self._shown_uri()}: {reason[:300].rstrip('.')}. Check tracking.uri."

    def _shown_uri(self) -> str:
        password = urlsplit(self._uri).password
        return self._uri.replace(f":{password}@", ":***@") if password else self._uri


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _metrics(result: Result) -> list[Any]:
    """The final figures, and the best chain's curves under trace/."""
    from mlflow.entities import Metric

    now, trace = int(time.time() * 1000), result.model.trace_
    points = range(len(trace["sweep"]) - 1, -1, -(1 + len(trace["sweep"]) // _MOST_POINTS))
    return [Metric(_key(name), value, now, 0) for name, value in result.metrics.items()] + [
        Metric(_key(f"trace/{name}"), float(curve[point]), now, int(trace["sweep"][point]))
        for name, curve in trace.items()
        if name != "sweep"
        for point in points
    ]


def _key(name: str) -> str:
    """Replace the characters that MLflow refuses in a key. A column's or a seed list's name may have them."""
    return "".join(character if character.isalnum() or character in "_-./ " else "_" for character in name)[:250]
