"""The settings of a multirun: jobs that differ only in their seeds are one setting, measured several times."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.config import flatten, setting_names
from mmreg.app.scores import SCORES
from mmreg.app.studies.comparison.jobs import SEED, Job, labels_of
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.evaluation.comparison import Measured

# The settings under `data` that decide which rows there are, and which of them are held out together.
_CHOOSING_ROWS = (*setting_names(CorpusFile, GraphFile), "where", "passage_words", "cluster_by")
_OVER_WORDS = ("perplexity",)
"""Scores that can't be compared between vocabularies: with fewer words to choose from, any model does better."""


@dataclass(frozen=True, eq=False)
class Setting:
    jobs: list[Job]
    label: str

    @property
    def first(self) -> Job:
        return self.jobs[0]

    def has(self, metric: str) -> bool:
        return all(metric in job.metrics for job in self.jobs)

    def mean(self, metric: str) -> float:
        return float(np.mean([job.metrics.get(metric, np.nan) for job in self.jobs]))

    def measured(self, metric: str) -> Measured:
        seeds = [str(job.config["model"].get("random_state")) for job in self.jobs]
        if not SCORES[metric].is_held_out:
            return Measured(pd.DataFrame([[job.metrics[metric]] for job in self.jobs], seeds))
        by_fold = pd.DataFrame([job.folds[metric].to_numpy() for job in self.jobs], seeds)
        if not all(metric in job.batches for job in self.jobs):
            return Measured(by_fold)
        return Measured(by_fold, pd.DataFrame([job.batches[metric].to_numpy() for job in self.jobs], seeds))

    def ground(self, metric: str | None = None) -> list[Any]:
        """What two settings must share for a score of theirs to be compared."""
        job = self.first
        rows = [job.config["data"].get(name) for name in _CHOOSING_ROWS]
        words = job.fitted.vocabulary if metric in _OVER_WORDS else None
        return [job.fitted.reads, rows, job.config["evaluation"], words]


def settings_of(jobs: list[Job]) -> list[Setting]:
    groups = grouped(jobs, [config_without(job, SEED) for job in jobs])
    labels = labels_of(jobs, SEED)
    settings = []
    for group in groups:
        settings.append(Setting(group, labels[group[0]] or "the model"))
    return settings


def unregularized(setting: Setting, settings: Iterable[Setting]) -> Setting | None:
    """The setting that has no regularizer, and is otherwise the same."""
    wanted = flatten(setting.first.config | {"regularizer": {}})
    wanted.pop(SEED, None)
    twins = (other for other in settings if config_without(other.first, SEED) == wanted)
    return next((twin for twin in twins if twin is not setting), None)


def config_without(job: Job, *names: str) -> dict[str, Any]:
    return {name: value for name, value in flatten(job.config).items() if name not in names}


def grouped(items: list[Any], keys: list[Any]) -> list[list[Any]]:
    """The items whose keys are equal, in order of appearance. A key may hold lists and dicts."""
    groups: dict[int, list[Any]] = {}
    for item, key in zip(items, keys, strict=True):
        groups.setdefault(keys.index(key), []).append(item)
    return list(groups.values())
