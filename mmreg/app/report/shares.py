"""Topic share by a column: a grid of bars, for the page and as a picture."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.report import pictures
from mmreg.app.report.charts import BLUE, FAINT, GREY, INK, ORANGE, new_figure, shortened
from mmreg.evaluation.trends import MOST_PERIODS

_MOST_COLUMNS, _MOST_TOPICS, _MOST_GROUPS = 6, 30, 12
_COLOURS = {1: BLUE, 0: GREY, -1: ORANGE}  # by `side`
_BAR_ROOM = 0.66  # the part of a cell's width that the bar may fill; its percentage takes the rest


@dataclass(frozen=True)
class Grid:
    """The largest topics by the largest groups of one column."""

    column: str
    groups: dict[str, int]
    """The groups that are shown, each with its number of documents."""
    n_groups: int
    rows: list[list[dict[str, Any]]]
    """Rows of shares.csv by topic, with a `side`: 1 or -1 if clearly above or below the other groups, else 0."""
    highest: float
    """The share that fills a cell."""
    most_raised: dict[str, Any] | None
    method: str


def grids(shares: pd.DataFrame) -> list[Grid]:
    return [_grid(column, shares[shares["column"] == column]) for column in shares["column"].unique()[:_MOST_COLUMNS]]


def _grid(column: str, shares: pd.DataFrame) -> Grid:
    sizes = shares.groupby("group", sort=False)["size"].first()
    are_periods = "middle" in shares and shares["middle"].notna().any()
    shown = sizes[sizes.index.isin(sizes.nlargest(MOST_PERIODS if are_periods else _MOST_GROUPS).index)]
    topics = shares["topic"].unique()[:_MOST_TOPICS]
    cells = shares.set_index(["topic", "group"], drop=False).loc[pd.MultiIndex.from_product([topics, shown.index])]
    cells = cells.assign(
        side=np.where(cells["differs"], np.sign(cells["difference"]), 0).astype(int),
        lower=cells["lower"].fillna(cells["share"]),
        upper=cells["upper"].fillna(cells["share"]),
    )
    records = cells.to_dict("records")
    return Grid(
        column=column,
        groups=shown.to_dict(),
        n_groups=len(sizes),
        rows=[records[start : start + len(shown)] for start in range(0, len(records), len(shown))],
        highest=min(cells["upper"].max(), 1.3 * cells["share"].max()),
        most_raised=max((c for c in records if c["side"] > 0), key=lambda cell: cell["difference"], default=None),
        method=records[0].get("method", ""),
    )


def draw(shares: pd.DataFrame, path: Path) -> None:
    panels = grids(shares)
    heights = [1.2 + 0.3 * len(grid.rows) for grid in panels]
    width = 2.6 + 1.25 * max(4, *(len(grid.groups) for grid in panels))
    with new_figure((width, sum(heights) + 0.3), font_size=9) as figure:
        for number, (grid, height) in enumerate(zip(panels, heights, strict=True)):
            box = np.array([2.5, sum(heights[number + 1 :]) + 0.5, width - 2.6, height - 1.1])
            _draw_grid(figure.add_axes(tuple(box / np.tile(figure.get_size_inches(), 2))), grid)
        legend = "Blue: more than in the other groups. Orange: less. Lines are 95% intervals."
        figure.text(2.5 / width, 0.2 / figure.get_figheight(), legend, color=FAINT)
        pictures.save(figure, path, dpi=110)


def _draw_grid(axes: Any, grid: Grid) -> None:
    cells = pd.DataFrame([cell for row in grid.rows for cell in row])
    rows, columns = np.divmod(np.arange(len(cells)), len(grid.groups))
    lefts = columns + 0.95 - _BAR_ROOM
    share, lower, upper = (
        lefts + _BAR_ROOM * (cells[c] / grid.highest).clip(0, 1) for c in ("share", "lower", "upper")
    )
    axes.hlines(rows, lefts, share, colors=list(cells["side"].map(_COLOURS)), linewidth=12)
    axes.hlines(rows, lower, upper, colors=INK, linewidth=1)
    for left, row, value in zip(lefts, rows, cells["share"], strict=True):
        axes.text(left - 0.03, row, f"{value:.0%}", ha="right", va="center_baseline")
    for row, (first, *_) in enumerate(grid.rows):
        axes.text(-0.05, row, shortened(f"{first['name']}", 34), ha="right", va="center_baseline")
    for column, (group, size) in enumerate(grid.groups.items()):
        axes.text(column + 0.95 - _BAR_ROOM, -0.7, f"{shortened(group, 16)}\nn = {size:,}", va="bottom")
    part = f" (the {len(grid.groups)} largest of {grid.n_groups:,})" if grid.n_groups > len(grid.groups) else ""
    axes.set_title(f"Topic share by {shortened(grid.column, 40)}{part}", loc="left", pad=36, weight="bold")
    axes.set(xlim=(0, max(4, len(grid.groups))), ylim=(len(grid.rows) - 0.5, -0.5))
    axes.set_axis_off()
