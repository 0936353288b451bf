"""What each regularizer changed, in the scores and in the topics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import build, files
from mmreg.app.loading import load_trusting
from mmreg.app.sweeps.jobs import Job, baseline_of
from mmreg.evaluation.comparison import Difference, paired_difference
from mmreg.evaluation.matching import match_topics
from mmreg.plugins.registry import Registry

HELD_OUT = {"mse": "lower", "perplexity": "lower", "auc": "higher", "average_precision": "higher"}
"""Scores from the folds, and which way is better."""
LAST_FIT = ("npmi", "stability", "nmi", "overlapping_f1", "word_entropy", "doc_entropy", "node_entropy")
_COLUMNS = ["job", "setting", "regularizers", "metric", "value", "baseline_job", "difference", "lower", "upper"]


def score_changes(jobs: list[Job]) -> pd.DataFrame:
    """A row for each job and metric. Only a job with a baseline has a difference."""
    table = pd.DataFrame([row for job in jobs for row in _rows(job, baseline_of(job, jobs))], columns=_COLUMNS)
    verdicts = [verdict(*row) for row in zip(table["metric"], table["lower"], table["upper"], strict=True)]
    return table.astype({"baseline_job": "Int64"}).assign(verdict=verdicts)


def verdict(metric: str, lower: float, upper: float) -> str:
    if np.isnan(lower):
        return ""
    if lower <= 0 <= upper:
        return "unclear"
    return "better" if (upper < 0) == (HELD_OUT[metric] == "lower") else "worse"


def topic_changes(jobs: list[Job], registry: Registry) -> pd.DataFrame:
    """Each baseline's topics or roles, matched with those of its regularized jobs."""
    tables = []
    for job in jobs:
        if baseline := baseline_of(job, jobs):
            before, after = (_model(each, registry) for each in (baseline, job))
            table = before.compare_topics(after) if hasattr(before, "compare_topics") else _roles(before, after)
            labels = {"job": job.number, "setting": job.setting(), "regularizers": job.regularizers}
            tables.append(table.assign(**labels)[[*labels, *table]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _rows(job: Job, baseline: Job | None) -> Iterator[tuple[Any, ...]]:
    for metric in filter(job.metrics.__contains__, [*HELD_OUT, *LAST_FIT]):
        row = job.number, job.setting(), job.regularizers, metric, job.metrics[metric]
        if baseline is None or metric not in baseline.metrics:
            yield *row, None, np.nan, np.nan, np.nan
        else:
            yield *row, baseline.number, *_difference(job, baseline, metric)


def _difference(job: Job, baseline: Job, metric: str) -> Difference:
    if metric in LAST_FIT:
        return Difference(job.metrics[metric] - baseline.metrics[metric], np.nan, np.nan)
    pairs = pd.concat([job.folds[metric], baseline.folds[metric]], axis=1).dropna()
    return paired_difference(*pairs.to_numpy().T)


def _model(job: Job, registry: Registry) -> Any:
    # This very command named the job's functions, so they may be imported.
    return load_trusting(build.import_paths(job.config, registry), job.folder / files.MODEL)


def _roles(before: Any, after: Any) -> pd.DataFrame:
    matches, similarity = match_topics(before.memberships_.T, after.memberships_.T)
    sizes, other_sizes = before.memberships_.mean(axis=0), after.memberships_.mean(axis=0)
    columns = {"role": range(len(sizes)), "size": sizes, "other_role": matches, "other_size": other_sizes[matches]}
    return pd.DataFrame(columns | {"similarity": similarity}).sort_values("size", ascending=False, kind="stable")
