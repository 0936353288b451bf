"""The contrasts that the page and the picture show, and that picture."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.app.report.pictures import drawing
from mmreg.app.report.style import BY_SIDE, FAINT, shortened, sides

_MOST_CONTRASTS = 9
_MOST_TOPICS = 30
_ACROSS = 3


def largest(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each contrast, the topics that it moves most, from the most raised to the most lowered."""
    shown = {}
    for term, rows in list(table.groupby("term", sort=False))[:_MOST_CONTRASTS]:
        moved_most = rows["estimate"].abs().nlargest(_MOST_TOPICS).index
        rows = rows.loc[moved_most].sort_values("estimate", ascending=False)
        shown[str(term)] = rows.assign(side=sides(rows["estimate"], rows["differs"]))
    return shown


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    contrasts = largest(tables[name])
    across = min(_ACROSS, len(contrasts))
    down = math.ceil(len(contrasts) / across)
    n_topics = max(map(len, contrasts.values()))
    panel_height = 1.1 + 0.24 * n_topics  # inches for its title and axis, and for each topic's line
    with drawing(path, width=max(4.8 * across, 6.5), height=0.3 + down * panel_height) as figure:
        for place, (term, rows) in enumerate(contrasts.items(), 1):
            _draw_contrast(figure.add_subplot(down, across, place), term, rows)
        legend = "Thick lines are 95% intervals, and thin ones allow for testing every topic and value."
        figure.supxlabel(legend, color=FAINT, size=9)


def _draw_contrast(axes: Any, term: str, rows: pd.DataFrame) -> None:
    ys = range(len(rows))
    colours = list(rows["side"].map(BY_SIDE))
    axes.axvline(0, color=FAINT, linewidth=0.8)
    axes.hlines(ys, 100 * rows["lower_adjusted"], 100 * rows["upper_adjusted"], colours, linewidth=1)
    axes.hlines(ys, 100 * rows["lower"], 100 * rows["upper"], colours, linewidth=3)
    axes.scatter(100 * rows["estimate"], ys, c=colours, zorder=3)
    axes.set_yticks(ys, [shortened(name, 30) for name in rows["name"]])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="change in share, in percentage points")
    factors = [shortened(factor, 44) for factor in term.split(" × ")[:2]]
    axes.set_title("\n× ".join(factors), loc="left", weight="bold")
