"""What each regularizer changed in the scores and in the topics, against the job's unregularized baseline."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import files
from mmreg.app.config import import_paths
from mmreg.app.report.pictures import drawing
from mmreg.app.request import load_trusting
from mmreg.app.scores import SCORES
from mmreg.app.studies.comparison.jobs import SEED, Job, baseline_of, wrapped
from mmreg.app.terminal import heading, number, number_or_blank, plain, table
from mmreg.estimator.model import Model
from mmreg.estimator.registry import Registry
from mmreg.evaluation.comparison import paired_difference
from mmreg.evaluation.matching import STABLE, match_topics

_ENTROPIES = ("word_entropy", "doc_entropy", "node_entropy")
"""Shown beside the scores with no verdict, since neither more nor less is better."""
_COLUMNS = [
    "job",
    "setting",
    "regularizers",
    "metric",
    "value",
    "baseline_job",
    "difference",
    "lower",
    "upper",
    "verdict",
    "seeds",
]
_WORDS = ("setting", "regularizers", "verdict", "changed most", "lost", "gained")
_STYLES = {"better": "green", "worse": "red"}
_COLOURS = {"better": "#0072b2", "worse": "#d55e00"}
_Pair = tuple[Job, Job]
"""A job and its baseline."""


def _compared_scores() -> list[str]:
    return [name for name, score in SCORES.items() if score.better]


def _is_held_out(metric: str) -> bool:
    return metric in SCORES and SCORES[metric].is_held_out


def score_changes(jobs: list[Job]) -> pd.DataFrame:
    """A row for each job and metric, and then one for each score of the jobs that differ only in their seeds.

    Only a job with a baseline has a difference.
    """
    rows: list[dict[str, Any]] = []
    pairs_by_label: dict[str, list[_Pair]] = {}
    for job in jobs:
        baseline = baseline_of(job, jobs)
        rows += [_row(job, baseline, metric) for metric in [*_compared_scores(), *_ENTROPIES] if metric in job.metrics]
        if baseline:
            pairs_by_label.setdefault(job.label(SEED), []).append((job, baseline))
    for pairs in pairs_by_label.values():
        if len(pairs) > 1:
            members = [job for pair in pairs for job in pair]
            shared = [name for name in _compared_scores() if all(name in job.metrics for job in members)]
            rows += [_pooled_row(pairs, metric) for metric in shared]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.astype({"job": "Int64", "baseline_job": "Int64"})


def _row(job: Job, baseline: Job | None, metric: str) -> dict[str, Any]:
    row = {
        "job": job.number,
        "setting": job.setting(),
        "regularizers": job.regularizers,
        "metric": metric,
        "value": job.metrics[metric],
        "verdict": "",
        "seeds": 1,
    }
    if baseline and metric in baseline.metrics:
        row |= {"baseline_job": baseline.number} | _change([(job, baseline)], metric)
    return row


def _pooled_row(pairs: list[_Pair], metric: str) -> dict[str, Any]:
    jobs = [job for job, _ in pairs]
    return {
        "setting": jobs[0].setting(SEED),
        "regularizers": jobs[0].regularizers,
        "metric": metric,
        "value": np.mean([job.metrics[metric] for job in jobs]),
        "seeds": len(pairs),
        **_change(pairs, metric),
    }


def _change(pairs: list[_Pair], metric: str) -> dict[str, Any]:
    """The last fits vary by seed. Held-out scores vary by fold too, so each fold gets its mean over the seeds."""
    if _is_held_out(metric):
        changes = pd.concat([job.folds[metric] - baseline.folds[metric] for job, baseline in pairs], axis=1).dropna()
        mean, lower, upper = paired_difference(changes.mean(axis=1), np.zeros(len(changes)))
    else:
        after = [job.metrics[metric] for job, _ in pairs]
        before = [baseline.metrics[metric] for _, baseline in pairs]
        mean, lower, upper = paired_difference(after, before, independent=True)
    return {"difference": mean, "lower": lower, "upper": upper, "verdict": verdict(metric, lower, upper)}


def judged(changes: pd.DataFrame) -> pd.DataFrame:
    """The rows of `score_changes` that compare a score with a baseline's: the pooled ones, if there are any."""
    compared = changes[changes["difference"].notna() & changes["metric"].isin(SCORES)]
    is_pooled = compared["seeds"] > 1
    return compared[is_pooled] if is_pooled.any() else compared


def verdict(metric: str, lower: float, upper: float) -> str:
    if np.isnan(lower):
        return ""
    if lower <= 0 <= upper:
        return "unclear"
    went = "lower" if upper < 0 else "higher"
    return "better" if went == SCORES[metric].better else "worse"


def topic_changes(jobs: list[Job], registry: Registry) -> pd.DataFrame:
    """Each baseline's topics or roles, matched with those of its regularized jobs."""
    tables = []
    for job in jobs:
        if baseline := baseline_of(job, jobs):
            before = _model(baseline, registry)
            after = _model(job, registry)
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
    for metric in filter(_is_held_out, _compared_scores()):
        rows = changes[changes["metric"] == metric]
        if len(rows):
            heading(f"Held-out {metric}", f"{SCORES[metric].better} is better")
            _show_by_job(rows, {metric: map(number, rows["value"])} | _change_columns(rows))
    of_last_fit = [metric for metric in [*_compared_scores(), *_ENTROPIES] if not _is_held_out(metric)]
    rows = changes[changes["metric"].isin(of_last_fit)]
    if len(rows):
        heading("The fits on all the data")
        values = rows.pivot(index="job", columns="metric", values="value")
        columns = {name: map(number_or_blank, values[name]) for name in of_last_fit if name in values}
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
    return f"+{number(value)}" if value > 0 else number_or_blank(value)


def interval(lower: float, upper: float) -> str:
    return "" if np.isnan(lower) else f"{signed(lower)} to {signed(upper)}"


def plot_changes(changes: pd.DataFrame, path: Path) -> None:
    """`changes` has the rows that `judged` gives."""
    changes = changes.assign(job=changes.groupby(["setting", "regularizers"], sort=False).ngroup())
    jobs = changes.drop_duplicates("job")
    labels = [wrapped(f"{row.setting} {row.regularizers}".strip()) for row in jobs.itertuples()]
    panels = changes.groupby("metric", sort=False)
    # In inches, as the labels need.
    labels_width = 0.6 + 0.07 * min(max(map(len, labels)), 40)
    job_height = 0.3 + 0.15 * max(label.count("\n") for label in labels)
    with drawing(path, width=labels_width + 2.3 * len(panels), height=1.3 + job_height * len(jobs)) as figure:
        [row] = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, (metric, panel) in zip(row, panels, strict=True):
            axes.axvline(0, color="0.6", linewidth=1)
            for place, change in zip(pd.Index(jobs["job"]).get_indexer(panel["job"]), panel.itertuples(), strict=True):
                colour = _COLOURS.get(str(change.verdict), "0.3")
                axes.plot([change.lower, change.upper], [place, place], color=colour)
                axes.plot(change.difference, place, "o", color=colour)
            axes.set(title=metric, xlabel=f"{SCORES[str(metric)].better} is better")
            axes.locator_params(axis="x", nbins=4)
        row[0].set_yticks(range(len(jobs)), labels)
        row[0].set_ylim(len(jobs) - 0.5, -0.5)
        intervals = "with 95% intervals" if changes["lower"].notna().any() else "without intervals"
        figure.suptitle(f"Change from the unregularized run, {intervals}")
