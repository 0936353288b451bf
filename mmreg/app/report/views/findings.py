"""The first view: what the other views found, in a sentence each, and what data they found it in."""

from typing import Any

import pandas as pd

from mmreg.app import findings
from mmreg.app.report.subjects import Roles, Subject, Topics
from mmreg.app.report.view import View
from mmreg.app.report.views.topics import effect_decimals
from mmreg.app.scores import n_labels_held_out
from mmreg.evaluation.communities import MIXED

_MOST_WARNINGS = 20
_MOST_SUBJECTS = 9  # columns or contrasts, each with its largest rise and its largest fall
_MOST_BRIDGES = 3
_CHANGES = ("new", "grew", "shrank", "drifted")


def describe(subject: Topics | Roles) -> View:
    variables = _of_topics(subject) if isinstance(subject, Topics) else _of_roles(subject)
    result = subject.result
    return View("Findings", variables | {"facts": result.facts, "warnings": result.warnings[:_MOST_WARNINGS]})


def _of_topics(subject: Topics) -> dict[str, Any]:
    tables = subject.tables
    topics = subject.table
    trusted = topics[~topics["unstable"]]
    subjects = [found for found in findings.in_short(tables).values() if found][:_MOST_SUBJECTS]
    return {
        "n_changes": _count_changes(subject) if "changes" in tables else None,
        "lowers": _strongest(trusted, "effect_high", sign=-1),
        "raises": _strongest(trusted, "effect_low", sign=1),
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


def _strongest(topics: pd.DataFrame, nearer_end: str, sign: int) -> dict[Any, Any] | None:
    """The topic with the largest effect of this sign, among those whose interval doesn't include zero."""
    if nearer_end not in topics:
        return None
    clear = topics[sign * topics[nearer_end] > 0]
    return clear.loc[(sign * clear["effect"]).idxmax()].to_dict() if len(clear) else None


def _of_roles(subject: Roles) -> dict[str, Any]:
    labels = subject.tables.get("label_roles", pd.DataFrame())
    return {
        "mixed": float((subject.memberships.max(axis=1) < MIXED).mean()),
        "bridges": subject.tables["bridges"].head(_MOST_BRIDGES).to_dict("records"),
        "best_label": labels.iloc[labels["f1"].argmax()].to_dict() if len(labels) else None,
        "n_labels": len(labels),
    }
