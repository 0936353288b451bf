"""The counts of documents by theme and group, as the page's tables show them."""

from typing import Any, NamedTuple

import pandas as pd

from mmreg.app.report.style import told_apart
from mmreg.evaluation.shares import SMALL_GROUP

_MOST_COLUMNS = 6
_MOST_GROUPS = 40
_MOST_CELLS = 6000  # over all the tables. Each column's first level is shown whatever its size
_LONGEST_HEADING = 72


class Crosstab(NamedTuple):
    """One level of the tree by the largest groups of one column."""

    level: int
    groups: list[tuple[str, int]]
    """Each one's name and size."""
    rows: list[tuple[Any, str, list[int]]]
    """Each one's node or None, its name, and its count in each group."""


class ColumnCounts(NamedTuple):
    column: str
    n_groups: int
    has_small_groups: bool
    levels: list[Crosstab]


def of_page(counts: pd.DataFrame | None) -> list[ColumnCounts]:
    if counts is None:
        return []
    columns = counts["column"].unique()[:_MOST_COLUMNS]
    return [_of_column(name, counts[counts["column"] == name], _MOST_CELLS // len(columns)) for name in columns]


def _of_column(column: str, counts: pd.DataFrame, room: int) -> ColumnCounts:
    sizes = counts.groupby("group", sort=False)["size"].first()
    shown = sizes[sizes.index.isin(sizes.nlargest(_MOST_GROUPS).index)]
    groups = list(zip(told_apart(list(map(str, shown.index)), _LONGEST_HEADING), shown.tolist(), strict=True))
    levels: list[Crosstab] = []
    for level, cells in counts[counts["group"].isin(shown.index)].groupby("level"):
        room -= len(cells)
        if levels and room < 0:
            break
        by_node = cells["documents"].to_numpy().reshape(len(groups), -1).T
        nodes = cells.head(len(by_node))
        numbers = nodes["node"].to_numpy(object, na_value=None)
        levels.append(Crosstab(level, groups, list(zip(numbers, nodes["name"], by_node.tolist(), strict=True))))
    return ColumnCounts(column, len(sizes), bool(shown.min() < SMALL_GROUP), levels)
