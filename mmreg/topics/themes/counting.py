"""How many documents of each group each theme has, on every level of the tree."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mmreg.data.inputs import require_same_order
from mmreg.errors import InputError
from mmreg.evaluation.shares import rows_by_group
from mmreg.evaluation.trends import periods_of, require_period
from mmreg.topics.themes.assignment import Assignment
from mmreg.topics.themes.tree import Tree

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

STRAYS = "(no theme: unlike all)"
BLANKS = "(no theme: blank or non-answer)"
NO_VALUE = "(no value)"


def documents_by(model: "TopicModel", column: Any, period: str | float, X: Any, assignment: Assignment) -> pd.DataFrame:
    """The `assignment` is of the documents X."""
    require_period("period", period)
    if not pd.api.types.is_list_like(column) or getattr(column, "ndim", 1) != 1:
        raise InputError(f'Pass a column of values, as in frame["channel"], not {column!r:.60}.')
    require_same_order(X, {"column": column})
    groups = pd.Series(column)
    if len(groups) != len(assignment.topics):
        raise InputError(f"The column has {len(groups):,} values for {len(assignment.topics):,} documents.")
    has_periods = groups.dtype.kind == "M" or (groups.dtype.kind in "iuf" and period != "auto")
    if has_periods and period != "none" and groups.notna().any():
        groups = pd.Series(periods_of(groups if groups.dtype.kind == "M" else groups.astype(float), period))
    elif period not in ("auto", "none"):
        raise InputError("period applies to dates and numbers. Convert the column, as with pd.to_datetime.")
    return by_group(model.tree(), assignment, groups)


def by_group(tree: Tree, assignment: Assignment, groups: pd.Series) -> pd.DataFrame:
    """A row for each group and node. Every level ends with the documents that have no theme, so it adds up to `size`.

    `groups` has a value, a list of values or None for each document.
    """
    members = _members(groups)
    n_topics = len(tree.paths)
    places = np.where(assignment.topics >= 0, assignment.topics, n_topics + assignment.is_blank)
    counts = np.array([np.bincount(places[rows], minlength=n_topics + 2) for rows in members.values()])
    nodes = tree.table(assignment).drop(columns=["documents", "share"]).astype({"node": "Int64"})
    parts = []
    sums = []
    for level, of_topics in enumerate(tree.nodes.T, 1):
        on_level = nodes[nodes["level"] == level]
        parts += [on_level, pd.DataFrame({"level": level, "name": [STRAYS, BLANKS]})]
        holds = of_topics[:, None] == on_level["node"].to_numpy(int)
        sums += [counts[:, :n_topics] @ holds, counts[:, n_topics:]]
    rows = pd.concat(parts, ignore_index=True)[["level", "node", "parent", "name"]]
    about = pd.DataFrame({"group": pd.Series(list(members), dtype=object), "size": counts.sum(axis=1)})
    table = about.merge(rows, how="cross").assign(documents=np.hstack(sums).ravel())
    return table.assign(share=table["documents"] / table["size"])


def _members(groups: pd.Series) -> dict[Hashable, np.ndarray]:
    members = rows_by_group(groups)
    is_left = np.ones(len(groups), bool)
    is_left[np.concatenate(list(members.values()))] = False
    if is_left.any():
        members[NO_VALUE] = np.append(members.get(NO_VALUE, np.zeros(0, int)), np.flatnonzero(is_left))
    return members
