"""Topic share along a column, with its band: a chart for each topic, on the page and as a picture."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.app.curve_sentences import is_fixed, with_interval
from mmreg.app.report import ticks
from mmreg.app.report.charts import Chart, unbroken
from mmreg.app.report.pictures import drawing
from mmreg.app.report.style import BLUE, FAINT, GREEN, INK, ORANGE, PURPLE, shortened
from mmreg.evaluation.shares import SMALL_GROUP

_MOST_COLUMNS = 4
_MOST_ON_PAGE = 48
_MOST_IN_PICTURE = 20
_MOST_DOTS = 200
_THIN_PERIOD = 0.2  # of the median period's documents
_LEVEL = 0.05
_ACROSS = 4
_PANEL_WIDTH = 2.8  # inches, as are the next two
_PANEL_HEIGHT = 2.1
_TITLE_HEIGHT = 0.4
_LINES = ((BLUE, ()), (ORANGE, (4, 2)), (GREEN, (1, 1.5)), (PURPLE, (5, 1.5, 1, 1.5)))
"""The colour and the dashes of a panel's curves."""


class Curve(NamedTuple):
    within: str
    """The documents that the curve is about, or "" for all."""
    colour: str
    dashes: Sequence[float]
    rows: pd.DataFrame


class Panel(NamedTuple):
    column: str
    topic: int
    name: str
    differs: bool
    rows: pd.DataFrame
    """This topic's and column's rows of trends.csv or curves.csv."""
    means: pd.DataFrame
    """Its rows of shares.csv, if it shows a trend."""

    @property
    def others_equal(self) -> bool:
        return "others_equal" in self.rows and bool(self.rows["others_equal"].any())

    @property
    def doubt(self) -> str:
        """Why the panel isn't a finding, or "" if it is one."""
        if self.differs:
            return ""
        return "unsure, among so many topics" if self.rows["p_value"].min() < _LEVEL else "no clear change"

    def curves(self) -> list[Curve]:
        styled = zip(self.rows.groupby("within", sort=False), _LINES, strict=False)
        return [Curve(str(within), colour, dashes, rows) for (within, rows), (colour, dashes) in styled]

    def chart(self) -> Chart:
        are_dates = pd.to_numeric(self.rows["value"], errors="coerce").isna().all()
        places = ticks.seconds if are_dates else partial(np.asarray, dtype=float)
        x_ticks = ticks.dates if are_dates else ticks.years
        chart = Chart(
            "Share of a document", self.column, x_ticks=x_ticks, y_ticks=ticks.percents, x_margin=0.02, from_zero=True
        )
        for curve in self.curves():
            xs = places(curve.rows["value"])
            fixed = curve.rows[["estimate", "lower", "upper"]].where(is_fixed(curve.rows))
            share, lower, upper = fixed.to_numpy().clip(0, 1).T
            for piece in unbroken(share):
                chart.band(xs[piece], lower[piece], upper[piece], curve.colour)
                if len(piece) == 1:  # a line needs two points
                    chart.dots(xs[piece], share[piece], curve.colour)
            chart.line(xs, share, curve.colour, dashes=curve.dashes)
            self._add_readings(chart, curve, xs, np.column_stack([share, lower, upper]))
        if 0 < len(self.means) <= _MOST_DOTS:
            # Chance makes a thin period extreme, such as an export's last few days, and its dot would set the scale.
            sizes = self.means["size"]
            means = self.means[sizes >= min(SMALL_GROUP, _THIN_PERIOD * sizes.median())]
            chart.dots(places(means["middle"]), means["share"], INK)
        return chart

    def _add_readings(self, chart: Chart, curve: Curve, xs: np.ndarray, figures: np.ndarray) -> None:
        """`figures` has the share and the ends of its band at each x. Curves at the same x get a line each."""
        label = f"{shortened(curve.within, 40)}: " if curve.within else ""
        places = curve.rows["value"].map(lambda value: f"{value:.6g}" if isinstance(value, float) else value)
        for x, place, row in zip(xs.tolist(), places, figures, strict=True):
            if np.isfinite(row).all():
                heading = chart.readings.get(x, f"{shortened(self.column, 30)} {place}")
                chart.readings[x] = f"{heading}\n{label}{with_interval(*row)}"


def panels(tables: Mapping[str, pd.DataFrame], name: str, most: int | None = None) -> dict[str, list[Panel]]:
    """By column of "trends" or "curves", the topics that change most along it. By default, as many as the page has."""
    if name not in tables:
        return {}
    columns = list(tables[name].groupby("column", sort=False))[:_MOST_COLUMNS]
    most = most or _MOST_ON_PAGE // max(1, len(columns))
    shares = tables.get("shares") if name == "trends" else None
    return {str(column): list(_panels(str(column), rows, shares, most)) for column, rows in columns}


def _panels(column: str, rows: pd.DataFrame, shares: pd.DataFrame | None, most: int) -> Iterator[Panel]:
    by_topic = rows.groupby("topic")
    # Rounded, so that the order is the same when a rename has read the table from its file.
    change = (by_topic["estimate"].max() - by_topic["estimate"].min()).round(9)
    ranks = pd.DataFrame({"differs": by_topic["differs"].any(), "change": change})
    for topic in ranks.sort_values(["differs", "change"], ascending=False).index[:most]:
        own = by_topic.get_group(topic)
        means = pd.DataFrame() if shares is None else shares[(shares["column"] == column) & (shares["topic"] == topic)]
        yield Panel(column, topic, own["name"].iloc[0], own["differs"].any(), own, means)


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    columns = panels(tables, name, _MOST_IN_PICTURE)
    across = min(_ACROSS, max(map(len, columns.values())))
    n_rows = [math.ceil(len(shown) / across) for shown in columns.values()]
    heights = [_TITLE_HEIGHT + _PANEL_HEIGHT * down for down in n_rows]
    with drawing(path, _PANEL_WIDTH * max(across, 2), sum(heights)) as figure:
        parts = figure.subfigures(len(columns), squeeze=False, height_ratios=heights).ravel()
        for part, down, (column, shown) in zip(parts, n_rows, columns.items(), strict=True):
            condition = ", other things equal" if shown[0].others_equal else ""
            title = f"Topic share along {shortened(column, 30)}{condition}, with 95% bands"
            part.suptitle(title, x=0.01, ha="left", weight="bold")
            for place, panel in enumerate(shown, 1):
                _draw_panel(part.add_subplot(down, across, place), panel)


def _draw_panel(axes: Any, panel: Panel) -> None:
    panel.chart().draw(axes)
    axes.tick_params(labelsize="small")
    if panel.rows["within"].any():
        for curve in panel.curves():
            axes.plot([], [], color=curve.colour, dashes=curve.dashes, label=shortened(curve.within, 30))
        axes.legend(fontsize="small")
    remark = f": {panel.doubt}" if panel.doubt else ""
    axes.set_xlabel(shortened(panel.column, 20) + remark, color=FAINT)
    axes.set_title(shortened(panel.name, 32), loc="left", size=9)
