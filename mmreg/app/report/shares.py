"""Topic share by a column: a grid of bars, for the page and as a picture."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.report import pictures
from mmreg.app.report.style import BY_SIDE, FAINT, INK, shortened, sides, told_apart
from mmreg.evaluation.shares import SMALL_GROUP
from mmreg.evaluation.trends import MOST_PERIODS

_MOST_COLUMNS = 6
_MOST_TOPICS = 30
_MOST_GROUPS = 12
_MOST_GROUPS_ON_PAGE = 40
_MOST_CELLS = 3000
_BAR_ROOM = 0.6  # the part of a cell's width that the bar may fill; its percentage takes the rest
_BAR_START = 0.95 - _BAR_ROOM
_HEADROOM = 1.3  # times the largest share: an interval that goes further is cut off
_FEWEST_CELLS_ACROSS = 4
_MARKS = {1: "▲", 0: "", -1: "▼"}
# The picture's measures, in inches.
_NAMES_WIDTH = 2.5
_CELL_WIDTH = 1.4
_ROW_HEIGHT = 0.3
_HEADINGS_HEIGHT = 1.5
_MARGIN = 0.3


@dataclass(frozen=True)
class Grid:
    """The largest topics by the largest groups of one column."""

    column: str
    groups: dict[str, int]
    """The groups that are shown, each with its number of documents."""
    n_groups: int
    rows: list[list[dict[str, Any]]]
    """Rows of shares.csv by topic, with `is_small` and `side`: ±1 if clearly above or below the others, else 0."""
    highest: float
    """The share that fills a cell."""
    method: str
    remark: str
    """That the groups have few clusters for their size, or ""."""

    def headings(self, length: int) -> list[tuple[str, int]]:
        """Each group's name in about that many characters, and its size."""
        return list(zip(told_apart(list(map(str, self.groups)), length), self.groups.values(), strict=True))


def grids(shares: pd.DataFrame, on_page: bool = False) -> list[Grid]:
    """The page has room for more than the picture."""
    columns = shares["column"].unique()[:_MOST_COLUMNS]
    most_groups = _MOST_GROUPS_ON_PAGE if on_page else _MOST_GROUPS
    most_cells = _MOST_CELLS // len(columns) if on_page else 0
    return [_grid(column, shares[shares["column"] == column], most_groups, most_cells) for column in columns]


def _grid(column: str, shares: pd.DataFrame, most_groups: int, most_cells: int) -> Grid:
    sizes = shares.groupby("group", sort=False)["size"].first()
    if "middle" in shares and shares["middle"].notna().any():  # the groups are periods
        most_groups = max(most_groups, MOST_PERIODS)
    shown = sizes[sizes.index.isin(sizes.nlargest(most_groups).index)]
    topics = shares["topic"].unique()[: max(_MOST_TOPICS, most_cells // len(shown))]
    cells = shares.set_index(["topic", "group"], drop=False).loc[pd.MultiIndex.from_product([topics, shown.index])]
    cells = cells.assign(
        side=sides(cells["difference"], cells["differs"]),
        is_small=cells["size"] < SMALL_GROUP,
        lower=cells["lower"].fillna(0),  # one document, or one cluster, says nothing of its group
        upper=cells["upper"].fillna(1),
    )
    records = cells.to_dict("records")
    # Chance makes small groups extreme, so they don't set the scale.
    large = cells if cells["is_small"].all() else cells[~cells["is_small"]]
    return Grid(
        column=column,
        groups=shown.to_dict(),
        n_groups=len(sizes),
        rows=[records[start : start + len(shown)] for start in range(0, len(records), len(shown))],
        highest=max(min(cells["upper"].max(), _HEADROOM * large["share"].max()), cells["share"].max()),
        method=records[0].get("method", ""),
        remark=_on_clusters(cells),
    )


def _on_clusters(cells: pd.DataFrame) -> str:
    units = cells.get("units", cells["size"])
    if not ((units < SMALL_GROUP) & (2 * units <= cells["size"])).any():
        return ""
    return f"Intervals rest on independent clusters, of which a group has as few as {units.min():,}."


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    panels = grids(tables[name])
    heights = [_HEADINGS_HEIGHT + _ROW_HEIGHT * len(grid.rows) for grid in panels]
    cells_width = _CELL_WIDTH * max(_FEWEST_CELLS_ACROSS, *(len(grid.groups) for grid in panels))
    width = _NAMES_WIDTH + cells_width + _MARGIN
    height = sum(heights) + _MARGIN
    left = _NAMES_WIDTH / width
    with pictures.new_figure((width, height), font_size=9) as figure:
        for at, grid in enumerate(panels):
            bottom = sum(heights[at + 1 :]) + 0.5  # above the legend, or the next panel's title
            rows_height = _ROW_HEIGHT * len(grid.rows) + 0.1
            _draw_grid(figure.add_axes((left, bottom / height, cells_width / width, rows_height / height)), grid)
        legend = "▲ More than in the other groups. ▼ Less. Lines are 95% intervals."
        if any(size < SMALL_GROUP for grid in panels for size in grid.groups.values()):
            legend += f" Pale: under {SMALL_GROUP} documents."
        figure.text(left, 0.2 / height, legend, color=FAINT)
        pictures.save(figure, path, dpi=110, bbox_inches="tight")  # names and the legend may outgrow their room


def _draw_grid(axes: Any, grid: Grid) -> None:
    cells = pd.DataFrame([cell for row in grid.rows for cell in row])
    rows, columns = np.divmod(np.arange(len(cells)), len(grid.groups))
    lefts = columns + _BAR_START

    def place(figure: str) -> pd.Series:
        return lefts + _BAR_ROOM * (cells[figure] / grid.highest).clip(0, 1)

    opacities = np.where(cells["is_small"], "44", "ff")
    axes.hlines(rows, lefts, place("share"), colors=list(cells["side"].map(BY_SIDE) + opacities), linewidth=12)
    axes.hlines(rows, place("lower"), place("upper"), colors=INK, linewidth=1)
    for left, row, value, side in zip(lefts, rows, cells["share"], cells["side"], strict=True):
        axes.text(left - 0.03, row, f"{_MARKS[side]}{value:.0%}", ha="right", va="center_baseline")
    for row, (first, *_) in enumerate(grid.rows):
        axes.text(-0.05, row, shortened(str(first["name"]), 34), ha="right", va="center_baseline")
    for column, (group, size) in enumerate(grid.headings(36)):
        axes.text(column + _BAR_START, -0.7, f"{textwrap.fill(group, 16)}\nn = {size:,}", va="bottom")
    part = f" (the {len(grid.groups)} largest of {grid.n_groups:,})" if grid.n_groups > len(grid.groups) else ""
    axes.set_title(f"Topic share by {shortened(grid.column, 40)}{part}", loc="left", pad=58, weight="bold")
    axes.annotate(grid.remark, (0, 1), (0, 44), "axes fraction", "offset points", color=FAINT)
    axes.set(xlim=(0, max(_FEWEST_CELLS_ACROSS, len(grid.groups))), ylim=(len(grid.rows) - 0.5, -0.5))
    axes.set_axis_off()
