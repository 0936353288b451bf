"""A multirun's finished fits, each labelled by what sets it apart from the others."""

import json
import textwrap
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from mmreg.app import files, sharing
from mmreg.app.config import Config, flatten, import_paths
from mmreg.app.datasets.rescoring import BATCHES
from mmreg.app.request import load_trusting
from mmreg.errors import InputError
from mmreg.estimator.model import Model
from mmreg.estimator.registry import Registry

UNREGULARIZED = "none"
COMPONENTS = "model.n_components"
SEED = "model.random_state"


class Outcome(NamedTuple):
    """How a job ended. `error` is None if it finished."""

    number: int
    folder: str
    overrides: list[str]
    task: str
    tracking: dict[str, Any]
    error: str | None


class Fitted(NamedTuple):
    """What the comparison needs to know of a job's model. All is None if the model can't be loaded."""

    reads: str | None = None
    digest: str | None = None
    vocabulary: str | None = None
    """A hash of its words."""


@dataclass(frozen=True, eq=False)
class Job:
    number: int
    folder: Path
    config: Config
    metrics: dict[str, float]
    folds: pd.DataFrame
    """The held-out scores, indexed by fold."""
    batches: pd.DataFrame
    """With a single fold, its scores without each batch of the held-out data."""
    fitted: Fitted
    differences: Config
    """Its settings that the multirun varies, regularizers aside."""
    regularizers: str

    def setting(self, *but: str) -> str:
        return " ".join(f"{_short(key)}={value}" for key, value in self.differences.items() if key not in but)

    def label(self, *but: str) -> str:
        return " ".join(filter(None, [self.setting(*but), self.regularizers]))


def labels_of(jobs: Collection[Job], *but: str) -> dict[Job, str]:
    """Each job's label, which speaks of regularizers only if some job has one."""
    has_regularizers = any(job.regularizers != UNREGULARIZED for job in jobs)
    return {job: job.label(*but) if has_regularizers else job.setting(*but) for job in jobs}


def read_jobs(outcomes: list[Outcome]) -> list[Job]:
    """Jobs with the same config count once. Varying ++regularizer.word.variance, say, repeats the baseline."""
    found: list[tuple[Outcome, Config]] = []
    for outcome in outcomes:
        config = yaml.safe_load(Path(outcome.folder, "config.yaml").read_text("utf-8"))
        if all(config != other for _, other in found):
            found.append((outcome, config))
    configs = sharing.settings_of_jobs([config for _, config in found])
    settings = _differences([flatten(config | {"regularizer": {}}) for config in configs])
    jobs = []
    for (outcome, config), shown, differences in zip(found, configs, settings, strict=True):
        folder = Path(outcome.folder)
        job = Job(
            number=outcome.number,
            folder=folder,
            config=config,
            metrics=json.loads((folder / files.METRICS).read_text("utf-8")),
            folds=_table(folder / "folds.csv", "fold"),
            batches=_table(folder / BATCHES, "without_batch"),
            fitted=_fitted(folder, config),
            differences=differences,
            regularizers=_regularizers(shown, configs),
        )
        jobs.append(job)
    return jobs


def baseline_of(job: Job, jobs: Iterable[Job]) -> Job | None:
    """The unregularized job whose other settings are the same."""
    wanted: Config = job.config | {"regularizer": {}}
    return next((other for other in jobs if other is not job and other.config == wanted), None)


def load_model(folder: Path, config: Config) -> Model:
    # The job's functions were named on this command line, so they are trusted.
    return load_trusting(import_paths(config, Registry.installed()), folder / files.MODEL)


def _fitted(folder: Path, config: Config) -> Fitted:
    try:
        model = load_model(folder, config)
    except InputError:
        return Fitted()
    words = json.dumps(sorted(map(str, getattr(model, "vocabulary_", []))))
    return Fitted(model.reads, model.digest_, files.short_hash(words))


def _table(path: Path, index: str) -> pd.DataFrame:
    return pd.read_csv(path, index_col=index) if path.exists() else pd.DataFrame()


def _regularizers(config: Config, configs: list[Config]) -> str:
    labels = []
    for name, values in config["regularizer"].items():
        others = [other["regularizer"][name] for other in configs if name in other["regularizer"]]
        tuned = ", ".join(f"{key}={value}" for key, value in _differences([values, *others])[0].items())
        labels.append(f"{name}({tuned})" if tuned else name)
    return "+".join(labels) or UNREGULARIZED


def _differences(settings: list[Config]) -> list[Config]:
    """For each of the configs, the entries that some other one has with a different value."""
    return [
        {key: value for key, value in own.items() if any(other.get(key, value) != value for other in settings)}
        for own in settings
    ]


def _short(key: str) -> str:
    return {COMPONENTS: "K", "model.name": "model"}.get(key, key.removeprefix("model."))


def wrapped(label: str, width: int = 40) -> str:
    """A job's label, cut to fit in a plot."""
    return textwrap.fill(label, width, max_lines=4, placeholder=" …")
