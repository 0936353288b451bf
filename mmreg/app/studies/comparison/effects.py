"""What each regularizer changed in the scores and in the topics, against the job's unregularized baseline."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import files
from mmreg.app.config import import_paths
from mmreg.app.report.pictures import drawing
from mmreg.app.request import load_trusting
from mmreg.app.studies.comparison.jobs import SEED, Job, baseline_of, wrapped
from mmreg.app.terminal import heading, number, number_or_blank, plain, table
from mmreg.estimator.model import Model
from mmreg.estimator.registry import Registry
from mmreg.evaluation.comparison import Difference, paired_difference
from mmreg.evaluation.matching import STABLE, match_topics

HELD_OUT = ("mse", "accuracy", "macro_f1", "label_accuracy", "log_loss", "perplexity", "auc", "average_precision")
"""Scores from the folds."""
_OF_QUALITY = ("npmi", "stability", "nmi", "overlapping_f1")
LAST_FIT = (*_OF_QUALITY, "word_entropy", "doc_entropy", "node_entropy")
BETTER = {name: "lower" if name in ("mse", "log_loss", "perplexity") else "higher" for name in HELD_OUT + _OF_QUALITY}
_COLUMNS = ["job", "setting", "regularizers", "metric", "value", "baseline_job", "difference", "lower", "upper"]
_WORDS = ("setting", "regularizers", "verdict", "changed most", "lost", "gained")
_STYLES = {"better": "green", "worse": "red"}
_COLOURS = {"better": "#0072b2", "worse": "#d55e00"}


def score_changes(jobs: list[Job]) -> pd.DataFrame:
    """A row for each job and metric, and then one for each metric of the jobs that differ only in their seeds.

    Only a job with a baseline has a difference.
    """
    rows = list[tuple[Any, ...]]()
    by_seed = dict[str, list[tuple[Job, Job]]]()
    for job in jobs:
        baseline = baseline_of(job, jobs)
        for metric in filter(job.metrics.__contains__, [*HELD_OUT, *LAST_FIT]):
            compared_with = None
            change = Difference(np.nan, np.nan, np.nan)
            if baseline and metric in baseline.metrics:
                compared_with = baseline.number
                change = _difference([(job, baseline)], metric)
            row = job.number, job.setting(), job.regularizers, metric, job.metrics[metric], compared_with
            rows.append((*row, *change, verdict(metric, change.lower, change.upper), 1))
        if baseline:
            by_seed.setdefault(job.label(SEED), []).append((job, baseline))
    for pairs in (pairs for pairs in by_seed.values() if len(pairs) > 1):
        for metric in (name for name in BETTER if all(name in job.metrics for pair in pairs for job in pair)):
            job = pairs[0][0]
            change = _difference(pairs, metric)
            value = np.mean([job.metrics[metric] for job, _ in pairs])
            pooled = None, job.setting(SEED), job.regularizers, metric, value, None
            rows.append((*pooled, *change, verdict(metric, change.lower, change.upper), len(pairs)))
    return pd.DataFrame(rows, columns=[*_COLUMNS, "verdict", "seeds"]).astype({"job": "Int64", "baseline_job": "Int64"})


def _difference(pairs: list[tuple[Job, Job]], metric: str) -> Difference:
    """The last fits vary by seed. Held-out scores vary by fold too, so each fold gets its mean over the seeds."""
    if metric in LAST_FIT:
        return paired_difference(
            *np.transpose([[job.metrics[metric] for job in pair] for pair in pairs]), independent=True
        )
    changes = pd.concat([job.folds[metric] - baseline.folds[metric] for job, baseline in pairs], axis=1).dropna()
    return paired_difference(changes.mean(axis=1), np.zeros(len(changes)))


def verdict(metric: str, lower: float, upper: float) -> str:
    if np.isnan(lower):
        return ""
    if lower <= 0 <= upper:
        return "unclear"
    return "better" if (upper < 0) == (BETTER[metric] == "lower") else "worse"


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
    sizes = before.memberships_.mean(axis=0)
    other_sizes = after.memberships_.mean(axis=0)
    columns = {"role": range(len(sizes)), "size": sizes, "other_role": matches, "other_size": other_sizes[matches]}
    return pd.DataFrame(columns | {"similarity": similarity}).sort_values("size", ascending=False, kind="stable")


def show_scores(changes: pd.DataFrame) -> None:
    pooled = changes[changes["seeds"] > 1]
    changes = changes[changes["seeds"] == 1]
    for metric in HELD_OUT:
        if len(rows := changes[changes["metric"] == metric]):
            heading(f"Held-out {metric}", f"{BETTER[metric]} is better")
            _show_by_job(rows, {metric: map(number, rows["value"])} | _change_columns(rows))
    if len(rows := changes[changes["metric"].isin(LAST_FIT)]):
        heading("The fits on all the data")
        values = rows.pivot(index="job", columns="metric", values="value")
        columns = {name: map(number_or_blank, values[name]) for name in LAST_FIT if name in values}
        _show_by_job(rows.drop_duplicates("job"), columns)
    if len(pooled):
        heading("Pooled over the seeds")
        columns = {name: pooled[name] for name in ("setting", "regularizers", "metric")}
        table(columns | {"mean": map(number, pooled["value"])} | _change_columns(pooled), (*_WORDS, "metric"))


def _change_columns(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "change": map(signed, rows["difference"]),
        "95% interval": map(interval, rows["lower"], rows["upper"]),
        "verdict": [plain(verdict, _STYLES.get(verdict, "")) for verdict in rows["verdict"]],
    }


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


def signed(value: float) -> str:
    return "+" * (value > 0) + number_or_blank(value)


def interval(lower: float, upper: float) -> str:
    return "" if np.isnan(lower) else f"{signed(lower)} to {signed(upper)}"


def plot_changes(changes: pd.DataFrame, path: Path) -> None:
    """`changes` has the rows of `score_changes` that have a difference. Seeds are shown pooled."""
    is_pooled = changes["seeds"] > 1
    changes = changes[is_pooled] if is_pooled.any() else changes
    changes = changes.assign(job=changes.groupby(["setting", "regularizers"], sort=False).ngroup())
    jobs = changes.drop_duplicates("job")
    labels = [wrapped(f"{row.setting} {row.regularizers}".strip()) for row in jobs.itertuples()]
    panels = changes.groupby("metric", sort=False)
    lines = max(label.count("\n") for label in labels)
    size = 0.07 * min(max(map(len, labels)), 40) + 0.6 + 2.3 * len(panels), 1.3 + (0.3 + 0.15 * lines) * len(jobs)
    with drawing(path, *size) as figure:
        [row] = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, (metric, panel) in zip(row, panels, strict=True):
            axes.axvline(0, color="0.6", linewidth=1)
            for place, change in zip(pd.Index(jobs["job"]).get_indexer(panel["job"]), panel.itertuples(), strict=True):
                colour = _COLOURS.get(str(change.verdict), "0.3")
                axes.plot([change.lower, change.upper], [place, place], color=colour)
                axes.plot(change.difference, place, "o", color=colour)
            axes.set(title=metric, xlabel=f"{BETTER[str(metric)]} is better")
            axes.locator_params(axis="x", nbins=4)
        row[0].set_yticks(range(len(jobs)), labels)
        row[0].set_ylim(len(jobs) - 0.5, -0.5)
        intervals = "with 95% intervals" if changes["lower"].notna().any() else "without intervals"
        figure.suptitle(f"Change from the unregularized run, {intervals}")
