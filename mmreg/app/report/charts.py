"""The page's charts, drawn as SVG by leather. It takes a few milliseconds for each, and the page needs no script."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

import leather
import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike

from mmreg.app.report.style import BLUE

_SIZE = (360, 220)
_MOST_TICKS = 5
_SECOND = pd.Timedelta(seconds=1)
_EPOCH = pd.Timestamp("1970-01-01").as_unit("s")
_DATE_STEPS = {
    "%H:%M": ("1min", "5min", "15min", "1h", "3h", "6h"),
    "%d %b": ("1D", "2D", "7D", "14D"),
    "%b %Y": ("1MS", "2MS", "3MS", "6MS"),
    "%Y": ("1YS", "2YS", "5YS", "10YS", "25YS", "50YS", "100YS", "500YS"),
}
Ticks = Callable[[float, float], dict[float, str]]
"""From the ends of an axis to its labels by place."""


class Chart(NamedTuple):
    title: str
    x_label: str
    note: str
    drawing: Markup
    """The content of an <svg> element of 360 × 220."""


def numbers(low: float, high: float, style: str = ",.10g") -> dict[float, str]:
    unit = 10 ** np.floor(np.log10(high - low))  # leather's ticks fail on vast and tiny ranges
    ticks = np.array(leather.Linear(low / unit, high / unit).ticks(), float)
    for candidates in ticks, np.linspace(ticks[0], ticks[-1], 2 * len(ticks) - 1):  # halves, if too few are inside
        places = (unit * candidates[(low / unit - 1e-9 <= candidates) & (candidates <= high / unit + 1e-9)]).tolist()
        if len(places) > 2:
            break
    return {place: format(place + 0.0, style).replace("-", "−") for place in places[:: 1 + len(places) // 7]}


def years(low: float, high: float) -> dict[float, str]:
    """Numbers with no commas, since a user's column may hold years."""
    return numbers(low, high, ".10g")


def percents(low: float, high: float) -> dict[float, str]:
    return {place / 100: f"{label}%" for place, label in numbers(100 * low, 100 * high).items()}


def seconds(dates: Any) -> np.ndarray:
    """Dates as places on an axis of `dates`."""
    return np.asarray((pd.to_datetime(dates).astype("datetime64[s]") - _EPOCH) / _SECOND, float)


def dates(low: float, high: float) -> dict[float, str]:
    first, last = (pd.Timestamp(int(end), unit="s") for end in (low, high))
    for style, steps in _DATE_STEPS.items():
        for step in steps:
            if first + _MOST_TICKS * pd.tseries.frequencies.to_offset(step) > last:
                start = _round_start(first, step)
                found = [date for date in pd.date_range(start, last, freq=step) if date >= first] or [first]
                return dict(zip(seconds(found).tolist(), (date.strftime(style) for date in found), strict=True))
    return {low: str(first.year), high: str(last.year)}


def _round_start(date: pd.Timestamp, step: str) -> pd.Timestamp:
    """An earlier date from which these steps fall on round ones, such as quarters or decades."""
    if not step.endswith("S"):
        return date.floor(step)
    n_years = int(step.removesuffix("YS")) if step.endswith("YS") else 1
    return date.normalize().replace(year=max(1, date.year - date.year % n_years), month=1, day=1)


class Plot:
    """Add layers, the lowest first, and then `finish`. A NaN leaves a gap."""

    def __init__(self, x_ticks: Ticks = numbers, y_ticks: Ticks = numbers, from_zero: bool = False) -> None:
        self._chart = leather.Chart()
        self._ticks = (x_ticks, y_ticks)
        self._points = [np.array([[np.nan, 0 if from_zero else np.nan]])]

    def line(self, xs: Any, ys: Any, colour: str = BLUE, width: float = 2, dashes: Sequence[float] = ()) -> None:
        """`dashes` are the lengths of the strokes and the gaps, in widths of the line."""
        self._add(xs, ys, _Line(colour, width, " ".join(f"{length * width:g}" for length in dashes)))

    def columns(self, xs: Any, bottoms: Any, tops: Any, colour: str = BLUE, width: float = 2) -> None:
        self.line(np.repeat(xs, 3), np.column_stack([bottoms, tops, np.full(len(xs), np.nan)]).ravel(), colour, width)

    def band(self, xs: np.ndarray, lower: np.ndarray, upper: np.ndarray, colour: str = BLUE) -> None:
        self._add(np.r_[xs, xs[::-1]], np.r_[lower, upper[::-1]], _Band(colour))

    def dots(self, xs: ArrayLike, ys: ArrayLike, colour: str = BLUE, radius: float = 2) -> None:
        self._add(xs, ys, _Dots(colour, radius))

    def finish(self, title: str, x_label: str, note: str = "", x_margin: float = 0) -> Chart:
        xs, ys = np.concatenate(self._points).T
        self._chart.set_x_scale(_Scale(xs, self._ticks[0], x_margin))
        self._chart.set_y_scale(_Scale(ys, self._ticks[1], 0.05))
        drawn = self._chart.to_svg_group(*_SIZE) if len(self._points) > 1 else ElementTree.Element("g")
        for label in drawn.iter("text"):  # the style sheet sets these
            label.attrib = {key: value for key, value in label.items() if not key.startswith(("font", "fill"))}
        return Chart(title, x_label, note, Markup(ElementTree.tostring(drawn, "unicode")))

    def _add(self, xs: ArrayLike, ys: ArrayLike, shape: Any) -> None:
        points = np.column_stack([xs, ys]).astype(float)
        if (known := np.isfinite(points).all(axis=1)).any():
            self._points.append(points[known])
            rows = [point if is_known else (None, None) for point, is_known in zip(points.tolist(), known, strict=True)]
            self._chart.add_series(leather.Series(rows), shape)


class _Scale(leather.Scale):
    """Ends with the data, where leather's own scales go on to the next tick."""

    def __init__(self, values: np.ndarray, ticks: Ticks, margin: float) -> None:
        known = values[np.isfinite(values)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        is_flat = high - low <= 1e-9 * abs(high)
        room = (abs(high) / 100 or 1) if is_flat else margin * (high - low)
        # An axis from zero stays so.
        self._low = low - room if low else 0
        self._high = high + room
        self._labels = ticks(self._low, self._high)

    def contains(self, value: float) -> bool:
        return self._low <= value <= self._high

    def project(self, value: float, start: float, end: float) -> float:
        return round(start + (value - self._low) / (self._high - self._low) * (end - start), 1)

    def ticks(self) -> list[float]:
        return list(self._labels)

    def format_tick(self, value: float, *_: int) -> str:
        return self._labels[value]


class _WithoutLegend:
    """The page writes legends as HTML, where users' long names can wrap."""

    def legend_to_svg(self, *_: Any) -> list[Any]:
        return []


class _Line(_WithoutLegend, leather.Line):
    pass


class _Dots(_WithoutLegend, leather.Dots):
    pass


class _Band(_Line):
    def to_svg(self, *frame: Any) -> ElementTree.Element:
        group = super().to_svg(*frame)
        for outline in group:
            outline.attrib |= {"fill": outline.attrib["stroke"], "opacity": "0.2"}
        return group
