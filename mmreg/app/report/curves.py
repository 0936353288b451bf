"""Topic share along a column, with its band: a chart for each topic, on the page and as a picture."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.app.report.charts import BLUE, FAINT, INK, ORANGE, Chart, dots, drawing, finish, new_axes, shortened

_MOST_COLUMNS, _MOST_ON_PAGE, _MOST_IN_PICTURE, _ACROSS, _MOST_DOTS = 4, 12, 20, 4, 200
_COLOURS = (BLUE, ORANGE, "#2e9e6b", "#8558c4")


class Panel(NamedTuple):
    column: str
    topic: int
    name: str
    differs: bool
    curves: pd.DataFrame
    means: pd.DataFrame
    """The rows of shares.csv for this topic and column, if the curve is a trend."""

    def chart(self) -> Chart:
        with new_axes() as axes:
            self.draw(axes)
            dots(axes, *self.period_means(), INK, linewidth=4)
            axes.set_ylim(bottom=0)
            return finish(axes, "Share", self.column)

    def period_means(self) -> tuple[Any, Any]:
        return (_places(self.means["middle"]), self.means["share"]) if 0 < len(self.means) <= _MOST_DOTS else ([], [])

    def draw(self, axes: Any) -> None:
        from matplotlib import dates, ticker

        for colour, (within, curve) in zip(_COLOURS, self.curves.groupby("within", sort=False), strict=False):
            known = curve["estimate"].notna()
            for number, (_, piece) in enumerate(curve[known].groupby((~known).cumsum()[known])):
                xs, (share, lower, upper) = (
                    _places(piece["value"]),
                    piece[["estimate", "lower", "upper"]].clip(0, 1).T.values,
                )
                axes.fill(np.r_[xs, xs[::-1]], np.r_[lower, upper[::-1]], color=colour, alpha=0.2, linewidth=2)
                line = {"label": None if number else shortened(within, 30), "solid_capstyle": "round"}
                axes.plot(np.r_[xs[:1], xs], np.r_[share[:1], share], color=colour, linewidth=2, **line)
        if self.curves["within"].any():
            axes.legend(frameon=False, fontsize="small")
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))
        if _are_dates(self.curves["value"]):
            axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=6))
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
        else:
            axes.xaxis.set_major_formatter("{x:.10g}")


def panels(tables: Mapping[str, pd.DataFrame], name: str, most: int = _MOST_ON_PAGE) -> dict[str, list[Panel]]:
    """By column of "trends" or "curves", the topics that change most along it."""
    columns = list(tables[name].groupby("column", sort=False))[:_MOST_COLUMNS] if name in tables else []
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
                axes.plot(*panel.period_means(), "o", color=INK, markersize=2.5)
                axes.set_ylim(bottom=0)
                axes.set_xlabel(shortened(column, 20) + ("" if panel.differs else ": no clear change"), color=FAINT)
                axes.set_title(shortened(panel.name, 32), loc="left", size=9)


def _are_dates(values: pd.Series) -> bool:
    return bool(pd.to_numeric(values, errors="coerce").isna().all())


def _places(values: pd.Series) -> np.ndarray:
    from matplotlib import dates

    return dates.date2num(pd.to_datetime(values)) if _are_dates(values) else values.to_numpy(float)
