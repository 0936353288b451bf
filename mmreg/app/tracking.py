"""Records runs in MLflow, which is imported only then. If tracking fails, the run goes on with a warning."""

import json
import logging
import math
import os
import posixpath
import re
import shlex
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mmreg.app import files, run_description, run_names, run_settings, sharing
from mmreg.app.config import Config, Tracking
from mmreg.app.mlflow_store import experiment_named, open_store
from mmreg.app.result import Result
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.model import Model
from mmreg.estimator.storage import load

_DEFAULT_URI = "sqlite:///mlflow.db"
_DESCRIPTION = "mlflow.note.content"
_MODEL_NAME = "model"  # by which MLflow resolves runs:/ID/model
_MOST_POINTS = 1000  # of a curve, since each is a row in the store
_LONGEST_KEY = 240  # MLflow takes 250 characters, and a hash may follow
_LONGEST_REASON = 300
_RUNS_ON_A_PAGE = 100  # of MLflow's table
PageOf = Callable[[str], str | None]
"""Takes a model's digest, and gives the address within MLflow of the latest run that made it."""


@dataclass(frozen=True)
class Start:
    """What is known of a fit before it runs."""

    name: str
    config: Config
    arguments: list[str]
    """Those of the command line that give this run alone."""
    model: Model
    data: str
    digest: str
    multirun: str | None
    resumes: str | None
    """The run that was stopped."""


class Tracker:
    """One MLflow run. Until a run has started, as when tracking is off or has failed, nothing is logged."""

    def __init__(self, settings: Tracking) -> None:
        self._settings = settings
        self._uri = settings.uri or os.environ.get("MLFLOW_TRACKING_URI") or _DEFAULT_URI
        self._client: Any = None
        self._experiment: Any = None
        self._info: Any = None
        self._command = ""

    @property
    def run_id(self) -> str | None:
        return self._info.run_id if self._info else None

    @contextmanager
    def run(self, start: Start) -> Iterator[None]:
        """A run that ends as FINISHED, FAILED or KILLED, and then says why."""
        if self._settings.enabled:
            with self._forgiving("This run isn't tracked"):
                self._start(start)
            if self._info and self._experiment.name != self._settings.experiment:
                message = (
                    f"The experiment {self._settings.experiment} is deleted, so runs go to {self._experiment.name}."
                )
                warnings.warn(message, MmregWarning, stacklevel=3)
        status = "FINISHED"
        description = None
        try:
            yield
        except Exception as error:
            status = "FAILED"
            description = run_description.of_failure(self._command, error, start.config)
            raise
        except BaseException as stop:
            status = "KILLED"
            description = run_description.of_unfinished(self._command, str(stop) or "Stopped.")
            raise
        finally:
            if self._info:
                with self._forgiving("The run couldn't be closed"):
                    self._client.set_terminated(self._info.run_id, status)
                    if description:
                        self._client.set_tag(self._info.run_id, _DESCRIPTION, description)

    def log(self, result: Result, sweep_times: Sequence[float]) -> None:
        """`sweep_times` says when each sweep of the last fit ended."""
        if self._info:
            with self._forgiving("The run isn't described"):
                self._log_params({f"{name}.became": value for name, value in run_settings.settled(result).items()})
                self._client.set_tag(self._info.run_id, _DESCRIPTION, run_description.of_result(self._command, result))
            model_id = None
            if getattr(result.model, "tokenizer_", None) is not None:
                with self._forgiving("The model isn't listed"):
                    model_id = self._log_model(result)
            with self._forgiving("The results aren't all tracked"):
                metrics = [*_final_metrics(result, model_id), *_curves(result.model, sweep_times)]
                self._client.log_batch(self._info.run_id, metrics=metrics)
                self._client.set_tag(self._info.run_id, "model_digest", result.model.digest_)
                self._log_files(sharing.uploads(files.written(result), result.config))
                if sharing.withholds(result.config):
                    self._client.log_dict(self._info.run_id, sharing.settings(result.config), files.CONFIG)

    def link_to_parent(self, parent: Model, load: str) -> None:
        """Nest this run under the run that `load` names, or else under the latest run that made `parent`."""
        if self._info:
            with self._forgiving("The run isn't linked to its parent"):
                found = [load.removeprefix("runs:/")] if load.startswith("runs:/") else self._runs_that_made(parent)
                self._client.set_tag(self._info.run_id, "parent", load)
                if found:
                    self._client.set_tag(self._info.run_id, "mlflow.parentRunId", found[0])

    def _runs_that_made(self, model: Model) -> list[str]:
        experiments = [each.experiment_id for each in self._client.search_experiments()]
        runs = self._client.search_runs(experiments, f"tags.model_digest = '{model.digest_}'", max_results=1)
        return [run.info.run_id for run in runs]

    def log_comparison(self, multirun: str, describe: Callable[[PageOf], str], paths: list[Path]) -> None:
        """A run with no parameters, metrics or `sweep` tag, so that it isn't compared with the multirun's fits.

        `describe` gives the run's description, and may link to the fits.
        """
        if self._settings.enabled:
            with self._forgiving("The comparison isn't tracked"):
                self._open()
                name = run_names.told_apart(f"comparison of {multirun}", self._recent_names())
                self._create(name, {"comparison_of": multirun})
                status = "FAILED"
                try:
                    self._client.set_tag(self._info.run_id, _DESCRIPTION, describe(self._page_of))
                    self._log_files(paths)
                    status = "FINISHED"
                finally:
                    self._client.set_terminated(self._info.run_id, status)

    def _page_of(self, model_digest: str) -> str | None:
        experiment = self._info.experiment_id
        runs = self._client.search_runs([experiment], f"tags.model_digest = '{model_digest}'", max_results=1)
        return f"#/experiments/{experiment}/runs/{runs[0].info.run_id}" if runs else None

    def directions(self) -> dict[str, str]:
        """How to open the run."""
        if not self._info:
            return {}
        page = f"/#/experiments/{self._info.experiment_id}/runs"
        address = self._shown_uri().rstrip("/")
        lines = {"Run": f"runs:/{self._info.run_id}"}
        if not address.startswith(("http://", "https://")):
            store = "" if address == _DEFAULT_URI else f" --backend-store-uri {shlex.quote(address)}"
            address = "http://127.0.0.1:5000"
            lines["MLflow"] = f"mlflow ui{store}"
        # Without the query, the page opens in a view that shows no runs.
        return lines | {"Open": f"{address}{page}?workflowType=machine_learning"}

    def download_model(self, run_id: str, folder: Path) -> Path:
        return self._download(run_id, files.MODEL, folder, "model")

    def download_config(self, run_id: str) -> Config:
        """The run's config.yaml. It is empty if the run has none, as when the user logged a model from Python."""
        with _quietly():
            names = [artifact.path for artifact in open_store(self._uri).list_artifacts(run_id)]
        if files.CONFIG not in names:
            return {}
        with tempfile.TemporaryDirectory() as folder:
            return files.read_config(self._download(run_id, files.CONFIG, Path(folder), "settings"))

    def _download(self, run_id: str, name: str, folder: Path, described: str) -> Path:
        try:
            with _quietly():
                return Path(open_store(self._uri).download_artifacts(run_id, name, str(folder)))
        except Exception as error:
            raise InputError(f"Can't get the {described} of run {run_id} from {self._reason(error)}") from None

    def _open(self) -> None:
        self._client = open_store(self._uri)
        self._experiment = experiment_named(self._client, self._settings.experiment)

    def _create(self, name: str, tags: dict[str, str]) -> None:
        tags = tags | {"mmreg_version": version("mmreg")}
        self._info = self._client.create_run(self._experiment.experiment_id, tags=tags, run_name=name).info

    def _start(self, start: Start) -> None:
        self._open()
        from mlflow.entities import Dataset, DatasetInput

        self._command = run_description.command(start.arguments, start.config)
        tags = {"data": start.data, "data_digest": start.digest, "sweep": start.multirun, "resumes": start.resumes}
        tags[_DESCRIPTION] = run_description.of_unfinished(self._command)
        stopped = self._close_killed(start.resumes) if start.resumes else None
        name = self._settings.run_name or stopped or run_names.told_apart(start.name, self._recent_names())
        self._create(name, {key: value for key, value in tags.items() if value})
        config = sharing.settings(start.config)
        regularizers = "+".join(config["regularizer"]) or "none"
        self._log_params(run_settings.applying(config, start.model) | {"regularizers": regularizers})
        source = json.dumps({"uri": config["data"]["path"] or ""})
        dataset = Dataset(start.data, start.digest, "local", source)
        self._client.log_inputs(self._info.run_id, [DatasetInput(dataset)])

    def _recent_names(self) -> list[str]:
        runs = self._client.search_runs([self._experiment.experiment_id], max_results=_RUNS_ON_A_PAGE)
        return [run.info.run_name or "" for run in runs]

    def _close_killed(self, run_id: str) -> str | None:
        """Gives the run's name. A run that was killed outright couldn't say so itself."""
        from mlflow.exceptions import MlflowException

        with suppress(MlflowException):  # it may be in another store, or deleted
            info = self._client.get_run(run_id).info
            if info.status == "RUNNING":
                self._client.set_terminated(run_id, "KILLED")
            return str(info.run_name)
        return None

    def _log_params(self, values: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        params = [Param(key, str(value)) for key, value in _with_keys(values).items()]
        self._client.log_batch(self._info.run_id, params=params)

    def _log_files(self, paths: list[Path]) -> None:
        for path in paths:
            self._client.log_artifact(self._info.run_id, str(path))

    def _log_model(self, result: Result) -> str | None:
        """Gives the model's id. MLflow's own log_model would need its global state, and load the model again."""
        from mlflow.entities import LoggedModelOutput
        from mlflow.models import Model as Metadata

        from mmreg.app.model_package import write_package

        try:
            load(result.folder / files.MODEL)
        except InputError:
            return None  # the model needs the user's own functions, which MLflow's loader couldn't be given
        run_id = self._info.run_id
        params = self._client.get_run(run_id).data.params
        entry = self._client.create_logged_model(self._info.experiment_id, _MODEL_NAME, run_id, params=params)
        model_id = entry.model_id
        status = "FAILED"
        try:
            metadata = Metadata(entry.artifact_location, run_id, model_uuid=model_id, model_id=model_id)
            with tempfile.TemporaryDirectory() as folder:
                write_package(result, Path(folder, "model"), metadata)
                self._client.log_model_artifacts(model_id, f"{folder}/model")
            self._client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
            status = "READY"
        finally:
            self._client.finalize_logged_model(model_id, status)
        return model_id

    @contextmanager
    def _forgiving(self, consequence: str) -> Iterator[None]:
        try:
            with _quietly():
                yield
        except Exception as error:
            warnings.warn(f"{consequence} in {self._reason(error)}", MmregWarning, stacklevel=3)

    def _reason(self, error: BaseException) -> str:
        """The store, and the first line of the error's deepest cause."""
        while cause := error.__cause__ or error.__context__:
            error = cause
        reason = str(error).replace(self._uri, self._shown_uri()).strip().partition("\n")[0]
        return f"{self._shown_uri()}: {reason[:_LONGEST_REASON].rstrip('.')}. Check tracking.uri."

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


def _final_metrics(result: Result, model_id: str | None) -> list[Any]:
    from mlflow.entities import Metric

    milliseconds = int(time.time() * 1000)
    return [Metric(key, value, milliseconds, 0, model_id=model_id) for key, value in _with_keys(result.metrics).items()]


def _curves(model: Model, sweep_times: Sequence[float]) -> list[Any]:
    """The best chain's trace. Its log joint is the model's own part, since the whole plunges as strengths ramp up."""
    from mlflow.entities import Metric

    trace = dict(model.trace_)
    sweeps = trace.pop("sweep")
    trace["log_joint"] = trace.pop("model_log_joint", trace["log_joint"])
    times = list(sweep_times) or [time.time()]
    stride = 1 + len(sweeps) // _MOST_POINTS
    points = range(len(sweeps))[::-stride]  # from the end, so that the last sweep is among them
    metrics = []
    for key, curve in _with_keys({f"trace/{name}": curve for name, curve in trace.items()}).items():
        for point in points:
            sweep = int(sweeps[point])
            if not math.isnan(curve[point]):  # an earlier release's checkpoint lacks some curves
                milliseconds = int(1000 * times[min(sweep, len(times)) - 1])
                metrics.append(Metric(key, float(curve[point]), milliseconds, sweep))
    return metrics


def _with_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values under keys that MLflow takes. Names that would get the same key are told apart by a hash."""
    keys = {name: _key_for(name) for name in values}
    uses = Counter(key.casefold() for key in keys.values())  # some databases ignore case
    for name, key in keys.items():
        if uses[key.casefold()] > 1:
            keys[name] = f"{key} {files.short_hash(name)[:8]}"
    return {keys[name]: value for name, value in values.items()}


def _key_for(name: str) -> str:
    """A column's or a seed list's name may have characters that MLflow refuses, or look like an odd path."""
    key = re.sub(r"[^\w\-./ ]", "_", name)[:_LONGEST_KEY]
    return key if posixpath.normpath(key) == key else key.replace("/", "_")
