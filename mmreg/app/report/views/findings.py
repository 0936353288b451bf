"""The first view: what the other views found, in a sentence each, and what data they found it in."""

from typing import Any

import pandas as pd

from mmreg.app import code_sentences, findings
from mmreg.app.datasets.documents import read_target
from mmreg.app.rarities import FEWEST_DOCUMENTS
from mmreg.app.report.subjects import Roles, Subject, Topics
from mmreg.app.report.view import View
from mmreg.app.report.views.topics import effect_decimals
from mmreg.app.scores import n_labels_held_out
from mmreg.evaluation.communities import MIXED
from mmreg.evaluation.shares import SMALL_GROUP

_MOST_WARNINGS = 20
_MOST_SUBJECTS = 9  # columns or contrasts, each with its largest rise and its largest fall
_MOST_COLUMNS = 2  # whose groups are told for each topic
_MOST_BRIDGES = 3
_MOST_CODES = 8
_CHANGES = ("new", "grew", "shrank", "drifted")


def describe(subject: Topics | Roles) -> View:
    variables = _of_topics(subject) if isinstance(subject, Topics) else _of_roles(subject)
    result = subject.result
    shared = {"facts": result.facts, "warnings": result.warnings[:_MOST_WARNINGS], "codes": _commonest_codes(subject)}
    return View("Findings", variables | shared)


def _commonest_codes(subject: Subject) -> list[dict[Any, Any]]:
    if "label_shares" not in subject.tables:
        return []
    return code_sentences.overall(subject.result).head(_MOST_CODES).to_dict("records")


def _of_topics(subject: Topics) -> dict[str, Any]:
    tables = subject.tables
    topics = subject.table
    subjects = [found for found in findings.in_short(tables).values() if found][:_MOST_SUBJECTS]
    return {
        "n_changes": _count_changes(subject) if "changes" in tables else None,
        "lowering": _with_clear_effect(subject, "effect_high", sign=-1),
        "raising": _with_clear_effect(subject, "effect_low", sign=1),
        "scale": _scale(subject) if "effect" in topics else None,
        "decimals": effect_decimals(topics),
        "headlines": [finding for found in subjects for finding in findings.extremes(found)],
        "of_groups": findings.of_groups(tables)[: 2 * _MOST_SUBJECTS],
        "n_held_out": n_labels_held_out(subject.result),
        "n_unstable": int(topics["unstable"].sum()),
        "is_continued": "load" in subject.result.config,
    }


def _count_changes(subject: Subject) -> dict[str, int]:
    changes = subject.tables["changes"]["change"]
    return {word: int(changes.str.contains(word).sum()) for word in _CHANGES}


def _with_clear_effect(subject: Topics, nearer_end: str, sign: int) -> list[dict[str, Any]]:
    """The topics whose interval lies on this side of zero, the strongest first, each with its `groups`."""
    clear = [row for row in subject.listed if sign * row.get(nearer_end, 0) > 0]
    clear.sort(key=lambda row: -sign * row["effect"])
    return [row | {"groups": _groups_with_most(subject, row["topic"])} for row in clear]


def _groups_with_most(subject: Topics, topic: int) -> list[dict[Any, Any]]:
    """For each column, the row of shares.csv of the group that has most of the topic, if that is clear."""
    if "shares" not in subject.tables:
        return []
    cells = subject.tables["shares"]
    cells = cells[(cells["topic"] == topic) & cells["differs"] & (cells["difference"] > 0)]
    cells = cells[cells["size"] >= SMALL_GROUP]  # chance makes small groups extreme
    return cells.sort_values("share", ascending=False).drop_duplicates("column").head(_MOST_COLUMNS).to_dict("records")


def _scale(subject: Topics) -> tuple[float, float] | None:
    """The target's least and greatest value, unless it is a class, or they would tell of a few withheld documents."""
    if subject.classes or subject.corpus.labels is None:
        return None
    sizes = pd.Series(read_target(subject.corpus, subject.model)).value_counts().sort_index()
    if sizes.empty or not (subject.settings.texts or sizes.iloc[[0, -1]].min() >= FEWEST_DOCUMENTS):
        return None
    return sizes.index[0], sizes.index[-1]


def _of_roles(subject: Roles) -> dict[str, Any]:
    labels = subject.tables.get("label_roles", pd.DataFrame())
    return {
        "mixed": float((subject.memberships.max(axis=1) < MIXED).mean(where=subject.has_role)),
        "n_unlinked": int((~subject.has_role).sum()),
        "bridges": subject.tables["bridges"].head(_MOST_BRIDGES).to_dict("records"),
        "best_label": labels.iloc[labels["f1"].argmax()].to_dict() if len(labels) else None,
        "n_labels": len(labels),
    }
