"""What each regularizer changed in the topics or roles, against the job's unregularized baseline."""

from typing import Any

import pandas as pd

from mmreg.app.studies.comparison.jobs import Job, baseline_of, load_model
from mmreg.app.terminal import heading, table
from mmreg.estimator.model import Model
from mmreg.evaluation.matching import STABLE, match_topics

_WORDS_SHOWN = 3


def topic_changes(jobs: list[Job]) -> pd.DataFrame:
    """Each baseline's topics or roles, matched with those of its regularized jobs."""
    tables = []
    for job in jobs:
        if baseline := baseline_of(job, jobs):
            before = load_model(baseline.folder, baseline.config)
            after = load_model(job.folder, job.config)
            changes = before.compare_topics(after) if "compare_topics" in before.offers() else _roles(before, after)
            labels = {"job": job.number, "setting": job.setting(), "regularizers": job.regularizers}
            tables.append(changes.assign(**labels)[[*labels, *changes]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _roles(before: Model, after: Model) -> pd.DataFrame:
    matches, similarity = match_topics(before.memberships_.T, after.memberships_.T)
    sizes = before.memberships_.mean(axis=0)
    other_sizes = after.memberships_.mean(axis=0)
    columns = {"role": range(len(sizes)), "size": sizes, "other_role": matches, "other_size": other_sizes[matches]}
    return pd.DataFrame(columns | {"similarity": similarity}).sort_values("size", ascending=False, kind="stable")


def show_topic_changes(changes: pd.DataFrame) -> None:
    kind = "topic" if "topic" in changes else "role"
    heading(f"What changed in the {kind}s", f"a {kind} is kept if its match has a similarity of {STABLE} or more")
    similarities = changes.groupby("job")["similarity"]
    least = changes.loc[similarities.idxmin()]
    columns: dict[str, Any] = {name: least[name] for name in ("job", "setting", "regularizers")}
    columns["kept"] = [f"{(each >= STABLE).sum()} of {len(each)}" for _, each in similarities]
    columns["similarity"] = [f"{mean:.2f}" for mean in similarities.mean()]
    if kind == "topic":
        columns["changed most"] = least["name"]
        for side in ("lost", "gained"):
            columns[side] = [", ".join(words.split(", ")[:_WORDS_SHOWN]) for words in least[f"words_{side}"]]
    table(columns, words=("setting", "regularizers", "changed most", "lost", "gained"))
