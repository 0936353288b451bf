"""Topic share along a column, with its band: a chart for each topic, on the page and as a picture."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.app.report import charts
from mmreg.app.report.pictures import drawing
from mmreg.app.report.style import BLUE, FAINT, INK, ORANGE, shortened

_MOST_COLUMNS = 4
_MOST_ON_PAGE = 48
_MOST_IN_PICTURE = 20
_ACROSS = 4
_MOST_DOTS = 200
_LINES = ((BLUE, ()), (ORANGE, (4, 2)), ("#24855a", (1, 1.5)), ("#8558c4", (5, 1.5, 1, 1.5)))
"""The colour and the dashes of a panel's curves."""


class Panel(NamedTuple):
    column: str
    topic: int
    name: str
    differs: bool
    curves: pd.DataFrame
    means: pd.DataFrame
    """The rows of shares.csv for this topic and column, if the curve is a trend."""

    def chart(self) -> charts.Chart:
        are_dates = _are_dates(self.curves["value"])
        places = charts.seconds if are_dates else partial(np.asarray, dtype=float)
        plot = charts.Plot(charts.dates if are_dates else charts.years, charts.percents, from_zero=True)
        for _, colour, dashes, pieces in self.lines():
            for values, share, lower, upper in pieces:
                plot.band(xs := places(values), lower, upper, colour)
                plot.line(xs, share, colour, dashes=dashes)
        if self.has_dots:
            plot.dots(places(self.means["middle"]), self.means["share"], INK)
        return plot.finish("Share of a document", self.column, x_margin=0.02)

    @property
    def has_dots(self) -> bool:
        return 0 < len(self.means) <= _MOST_DOTS

    def lines(self) -> Iterator[tuple[str, str, Sequence[float], list[tuple[Any, ...]]]]:
        """Each curve's label, colour and dashes, and its unbroken pieces as (values, share, lower, upper)."""
        for (colour, dashes), (within, curve) in zip(_LINES, self.curves.groupby("within", sort=False), strict=False):
            figures = curve[["estimate", "lower", "upper"]].to_numpy().clip(0, 1)
            known = np.flatnonzero(~np.isnan(figures[:, 0]))
            runs = [run for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(run)]
            yield within, colour, dashes, [(curve["value"].iloc[run], *figures[run].T) for run in runs]

    def draw(self, axes: Any) -> None:
        from matplotlib import dates, ticker

        for within, colour, dashes, pieces in self.lines():
            for number, (values, share, lower, upper) in enumerate(pieces):
                xs = _places(values)
                axes.fill(np.r_[xs, xs[::-1]], np.r_[lower, upper[::-1]], color=colour, alpha=0.2, linewidth=2)
                line = {"label": None if number else shortened(within, 30), "solid_capstyle": "round"}
                axes.plot(np.r_[xs[:1], xs], np.r_[share[:1], share], color=colour, linewidth=2, dashes=dashes, **line)
        if self.has_dots:
            axes.plot(_places(self.means["middle"]), self.means["share"], "o", color=INK, markersize=2.5)
        if self.curves["within"].any():
            axes.legend(frameon=False, fontsize="small")
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))
        if _are_dates(self.curves["value"]):
            axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=6))
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
        else:
            axes.xaxis.set_major_formatter("{x:.10g}")


def panels(tables: Mapping[str, pd.DataFrame], name: str, most: int | None = None) -> dict[str, list[Panel]]:
    """By column of "trends" or "curves", the topics that change most along it."""
    columns = list(tables[name].groupby("column", sort=False))[:_MOST_COLUMNS] if name in tables else []
    most = most or _MOST_ON_PAGE // max(1, len(columns))
    shares = tables.get("shares") if name == "trends" else None
    return {column: list(_panels(column, rows, shares, most)) for column, rows in columns}


def _panels(column: str, rows: pd.DataFrame, shares: pd.DataFrame | None, most: int) -> Iterator[Panel]:
    by_topic = rows.groupby("topic")
    rank = by_topic["differs"].any() * 10 + (by_topic["estimate"].max() - by_topic["estimate"].min()).round(9)
    for topic in rank.nlargest(most).index:
        curves = by_topic.get_group(topic)
        means = pd.DataFrame() if shares is None else shares[(shares["column"] == column) & (shares["topic"] == topic)]
        yield Panel(column, topic, curves["name"].iloc[0], curves["differs"].any(), curves, means)


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    columns = panels(tables, name, _MOST_IN_PICTURE)
    across = min(_ACROSS, max(map(len, columns.values())))
    n_rows = [-(-len(each) // across) for each in columns.values()]
    heights = [0.4 + 2.1 * each for each in n_rows]
    with drawing(path, max(2.8 * across, 5.6), sum(heights)) as figure:
        parts = figure.subfigures(len(columns), squeeze=False, height_ratios=heights).ravel()
        for part, down, (column, shown) in zip(parts, n_rows, columns.items(), strict=True):
            title = f"Topic share along {shortened(column, 30)}{', other things equal' * (name == 'curves')}"
            part.suptitle(f"{title}, with 95% bands", x=0.01, ha="left", weight="bold")
            for place, panel in enumerate(shown):
                axes = part.add_subplot(down, across, place + 1)
                axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
                panel.draw(axes)
                axes.set_ylim(bottom=0)
                axes.set_xlabel(shortened(column, 20) + ("" if panel.differs else ": no clear change"), color=FAINT)
                axes.set_title(shortened(panel.name, 32), loc="left", size=9)


def _are_dates(values: pd.Series) -> bool:
    return bool(pd.to_numeric(values, errors="coerce").isna().all())


def _places(values: pd.Series) -> np.ndarray:
    from matplotlib import dates

    return dates.date2num(pd.to_datetime(values)) if _are_dates(values) else values.to_numpy(float)
