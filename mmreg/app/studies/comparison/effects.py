"""What each regularizer changed in the scores and in the topics, against the job's unregularized baseline."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import files
from mmreg.app.config import import_paths
from mmreg.app.request import load_trusting
from mmreg.app.studies.comparison.jobs import Job, baseline_of, wrapped
from mmreg.app.terminal import heading, number, number_or_blank, plain, table
from mmreg.estimator.model import Model
from mmreg.estimator.registry import Registry
from mmreg.evaluation.comparison import Difference, paired_difference
from mmreg.evaluation.matching import STABLE, match_topics

HELD_OUT = {"mse": "lower", "perplexity": "lower", "auc": "higher", "average_precision": "higher"}
"""Scores from the folds, and which way is better."""
HELD_OUT |= {"accuracy": "higher", "macro_f1": "higher", "log_loss": "lower"}
LAST_FIT = ("npmi", "stability", "nmi", "overlapping_f1", "word_entropy", "doc_entropy", "node_entropy")
_COLUMNS = ["job", "setting", "regularizers", "metric", "value", "baseline_job", "difference", "lower", "upper"]
_WORDS = ("setting", "regularizers", "verdict", "changed most", "lost", "gained")
_STYLES = {"better": "green", "worse": "red"}
_COLOURS = {"better": "#0072b2", "worse": "#d55e00"}


def score_changes(jobs: list[Job]) -> pd.DataFrame:
    """A row for each job and metric. Only a job with a baseline has a difference."""
    rows = []
    for job in jobs:
        baseline = baseline_of(job, jobs)
        for metric in filter(job.metrics.__contains__, [*HELD_OUT, *LAST_FIT]):
            compared_with, change = None, Difference(np.nan, np.nan, np.nan)
            if baseline and metric in baseline.metrics:
                compared_with, change = baseline.number, _difference(job, baseline, metric)
            row = job.number, job.setting(), job.regularizers, metric, job.metrics[metric], compared_with
            rows.append((*row, *change, verdict(metric, change.lower, change.upper)))
    return pd.DataFrame(rows, columns=[*_COLUMNS, "verdict"]).astype({"baseline_job": "Int64"})


def _difference(job: Job, baseline: Job, metric: str) -> Difference:
    if metric in LAST_FIT:
        return Difference(job.metrics[metric] - baseline.metrics[metric], np.nan, np.nan)
    pairs = pd.concat([job.folds[metric], baseline.folds[metric]], axis=1).dropna()
    return paired_difference(*pairs.to_numpy().T)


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
            changes = before.compare_topics(after) if "compare_topics" in before.offers() else _roles(before, after)
            labels = {"job": job.number, "setting": job.setting(), "regularizers": job.regularizers}
            tables.append(changes.assign(**labels)[[*labels, *changes]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _model(job: Job, registry: Registry) -> Model:
    # The job's functions were named on this command line, so they are trusted.
    return load_trusting(import_paths(job.config, registry), job.folder / files.MODEL)


def _roles(before: Model, after: Model) -> pd.DataFrame:
    matches, similarity = match_topics(before.memberships_.T, after.memberships_.T)
    sizes, other_sizes = before.memberships_.mean(axis=0), after.memberships_.mean(axis=0)
    columns = {"role": range(len(sizes)), "size": sizes, "other_role": matches, "other_size": other_sizes[matches]}
    return pd.DataFrame(columns | {"similarity": similarity}).sort_values("size", ascending=False, kind="stable")


def show_scores(changes: pd.DataFrame) -> None:
    for metric, better in HELD_OUT.items():
        if len(rows := changes[changes["metric"] == metric]):
            heading(f"Held-out {metric}", f"{better} is better")
            columns = {
                metric: map(number, rows["value"]),
                "change": map(_signed, rows["difference"]),
                "95% interval": map(_interval, rows["lower"], rows["upper"]),
                "verdict": [plain(verdict, _STYLES.get(verdict, "")) for verdict in rows["verdict"]],
            }
            _show_by_job(rows, columns)
    if len(rows := changes[changes["metric"].isin(LAST_FIT)]):
        heading("The fits on all the data")
        values = rows.pivot(index="job", columns="metric", values="value")
        columns = {name: map(number_or_blank, values[name]) for name in LAST_FIT if name in values}
        _show_by_job(rows.drop_duplicates("job"), columns)


def show_topic_changes(changes: pd.DataFrame) -> None:
    kind = "topic" if "topic" in changes else "role"
    heading(f"What changed in the {kind}s", f"a {kind} is kept if its match has a similarity of {STABLE} or more")
    similarities = changes.groupby("job")["similarity"]
    least = changes.loc[similarities.idxmin()]
    columns: dict[str, Any] = {
        "kept": [f"{(each >= STABLE).sum()} of {len(each)}" for _, each in similarities],
        "similarity": [f"{mean:.2f}" for mean in similarities.mean()],
    }
    if kind == "topic":
        columns["changed most"] = least["name"]
        for side in ("lost", "gained"):
            columns[side] = [", ".join(words.split(", ")[:3]) for words in least[f"words_{side}"]]
    _show_by_job(least, columns)


def _show_by_job(rows: pd.DataFrame, columns: dict[str, Any]) -> None:
    table({name: rows[name] for name in ("job", "setting", "regularizers")} | columns, _WORDS)


def _signed(value: float) -> str:
    return "+" * (value > 0) + number_or_blank(value)


def _interval(lower: float, upper: float) -> str:
    return "" if np.isnan(lower) else f"{_signed(lower)} to {_signed(upper)}"


def plot_changes(changes: pd.DataFrame, path: Path) -> None:
    """`changes` has the rows of `score_changes` that have a difference."""
    jobs = changes.drop_duplicates("job")
    labels = [wrapped(f"{row.setting} {row.regularizers}".strip()) for row in jobs.itertuples()]
    panels = changes.groupby("metric", sort=False)
    lines = max(label.count("\n") for label in labels)
    size = 0.07 * min(max(map(len, labels)), 40) + 0.6 + 2.3 * len(panels), 1.3 + (0.3 + 0.15 * lines) * len(jobs)
    with files.drawing(path, *size) as figure:
        [row] = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, (metric, panel) in zip(row, panels, strict=True):
            axes.axvline(0, color="0.6", linewidth=1)
            for place, change in zip(pd.Index(jobs["job"]).get_indexer(panel["job"]), panel.itertuples(), strict=True):
                colour = _COLOURS.get(str(change.verdict), "0.3")
                axes.plot([change.lower, change.upper], [place, place], color=colour)
                axes.plot(change.difference, place, "o", color=colour)
            axes.set(title=metric, xlabel=f"{HELD_OUT[str(metric)]} is better" if metric in HELD_OUT else "last fit")
            axes.locator_params(axis="x", nbins=4)
        row[0].set_yticks(range(len(jobs)), labels)
        row[0].set_ylim(len(jobs) - 0.5, -0.5)
        intervals = "with 95% intervals over the folds" if changes["lower"].notna().any() else "without intervals"
        figure.suptitle(f"Change from the unregularized run, {intervals}")
