"""The report's sections on effects and trends, and the picture of the contrasts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import findings
from mmreg.app.report import curves
from mmreg.app.report.pictures import drawing
from mmreg.app.report.style import BY_SIDE, FAINT, evenly, shortened

_MOST_CONTRASTS = 9
_MOST_TOPICS = 30
_MOST_WORD_TOPICS = 6
_MOST_PERIODS = 15
_ACROSS = 3
_MOST_HEADLINES = 5


def describe(tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """The variables of effects.html and trends.html."""
    panels = {name: curves.panels(tables, name) for name in ("trends", "curves")}
    return {
        "found": {name: findings.by_subject(tables, name) for name in ("trends", "contrasts", "curves")},
        "headlines": [found[0] for found in findings.in_short(tables).values() if found][:_MOST_HEADLINES],
        "method": tables["effects"]["method"].iloc[0] if "effects" in tables else None,
        "contrasts": {term: _on_a_scale(rows) for term, rows in _contrasts(tables).items()},
        "panels": panels,
        "words": {column: _words(tables, shown) for column, shown in panels["trends"].items()},
    }


def _contrasts(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """For each contrast, the topics that it moves most, from the most raised to the most lowered."""
    shown = {}
    for term, rows in list(tables["contrasts"].groupby("term", sort=False) if "contrasts" in tables else []):
        rows = rows.loc[rows["estimate"].abs().nlargest(_MOST_TOPICS).index].sort_values("estimate", ascending=False)
        shown[term] = rows.assign(side=np.where(rows["differs"], np.sign(rows["estimate"]), 0).astype(int))
    return dict(list(shown.items())[:_MOST_CONTRASTS])


def _on_a_scale(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows, each with `at`: where its figures and zero lie across a cell, in percent."""
    figures = rows[["estimate", "lower_adjusted", "upper_adjusted"]].assign(zero=0.0)
    span = figures.min(axis=None) - 1e-9, figures.max(axis=None) + 1e-9
    places = figures.apply(lambda column: np.interp(column, span, (2, 98)).round(1))
    return rows.assign(at=places.to_dict("records")).to_dict("records")


def _words(tables: Mapping[str, pd.DataFrame], panels: list[curves.Panel]) -> list[list[dict[str, Any]]]:
    if "period_words" not in tables:
        return []
    table = tables["period_words"]
    table = table[(table["column"] == panels[0].column) & (table["top_words"] != "")]
    by_topic = [table[table["topic"] == panel.topic] for panel in panels[:_MOST_WORD_TOPICS]]
    return [rows.iloc[evenly(len(rows), _MOST_PERIODS)].to_dict("records") for rows in by_topic if len(rows)]


def draw(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    contrasts = _contrasts(tables)
    across = min(_ACROSS, len(contrasts))
    n_topics = max(map(len, contrasts.values()))
    down = -(-len(contrasts) // across)
    with drawing(path, max(4.8 * across, 6.5), 0.3 + down * (1.1 + 0.24 * n_topics)) as figure:
        for place, (term, rows) in enumerate(contrasts.items()):
            axes = figure.add_subplot(down, across, place + 1)
            ys = range(len(rows))
            colours = rows["side"].map(BY_SIDE)
            axes.axvline(0, color=FAINT, linewidth=0.8)
            for ends, width in ("_adjusted", 1), ("", 3):
                axes.hlines(ys, 100 * rows[f"lower{ends}"], 100 * rows[f"upper{ends}"], list(colours), linewidth=width)
            axes.scatter(100 * rows["estimate"], ys, c=list(colours), zorder=3)
            axes.set_yticks(ys, [shortened(name, 30) for name in rows["name"]])
            axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="change in share, in percentage points")
            axes.set_title(
                "\n× ".join(shortened(part, 44) for part in term.split(" × ")[:2]), loc="left", weight="bold"
            )
        legend = "Thick lines are 95% intervals, and thin ones allow for testing every topic."
        figure.supxlabel(legend, color=FAINT, size=9)
