"""A chart of lines, bands and dots. It is defined once, for the page and for a picture file alike.

The page gets the chart's shapes as SVG, through the `drawing_of` macro. Only a picture file needs matplotlib, which
would slow every run if it drew the page's charts too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmreg.app.report.style import BLUE
from mmreg.app.report.ticks import Ticks, numbers

_Y_MARGIN = 0.05  # of the values' range
_FLAT = 1e-9  # values whose range is a smaller part of them are equal but for rounding
_BAND_OPACITY = 0.2
_MOST_LETTERS_ACROSS = 40
_ROOM_FOR_BANDS = 0.3  # of the estimates' range. A band is cut off beyond it, so that it can't flatten them.
# Where the axes end, in the page's SVG of 360 × 200. The left end depends on the labels beside it.
_TOP = 10
_BOTTOM = 172
_RIGHT = 342
_LEAST_LEFT = 22
_LETTER_WIDTH = 7


class Layer(NamedTuple):
    kind: Literal["line", "band", "dots"]
    points: np.ndarray
    """Points × (x, y). A band's are its outline. A NaN leaves a gap."""
    colour: str
    size: float
    """The width of a line, or the radius of a dot."""
    dashes: Sequence[float] = ()
    """The lengths of the strokes and the gaps, in widths of the line."""
    opacity: float = 1

    def pieces(self) -> list[list[list[float]]]:
        """The points of each stretch between the gaps."""
        return [self.points[run].tolist() for run in unbroken(self.points.sum(axis=1))]


class Axis(NamedTuple):
    low: float
    high: float
    labels: dict[float, str]

    def scaled(self, values: ArrayLike, start: float, end: float) -> np.ndarray:
        """Where the values lie if the axis is drawn from `start` to `end`."""
        fractions = (np.asarray(values) - self.low) / (self.high - self.low)
        return (start + fractions * (end - start)).round(1)


class Shapes(NamedTuple):
    """A chart in the coordinates of the page's SVG."""

    left: float
    right: float
    top: float
    bottom: float
    x_labels: dict[float, str]
    y_labels: dict[float, str]
    layers: list[Layer]
    readings: list[tuple[float, str]]


@dataclass
class Chart:
    """Add layers, the lowest first. Then give the chart to a template's `chart` macro, or `draw` it."""

    title: str
    x_label: str
    note: str = ""
    x_ticks: Ticks = numbers
    y_ticks: Ticks = numbers
    x_margin: float = 0
    from_zero: bool = False
    layers: list[Layer] = field(default_factory=list)
    readings: dict[float, str] = field(default_factory=dict)
    """By x, the figures that the page tells a reader who points there."""

    def line(self, xs: Any, ys: Any, colour: str = BLUE, width: float = 2, dashes: Sequence[float] = ()) -> None:
        self.layers.append(Layer("line", _points(xs, ys), colour, width, dashes))

    def columns(self, xs: Any, bottoms: Any, tops: Any, colour: str = BLUE, width: float = 2) -> None:
        gaps = np.full(len(xs), np.nan)
        self.line(np.repeat(xs, 3), np.column_stack([bottoms, tops, gaps]).ravel(), colour, width)

    def band(self, xs: np.ndarray, lower: np.ndarray, upper: np.ndarray, colour: str = BLUE) -> None:
        outline = _points(np.r_[xs, xs[::-1]], np.r_[lower, upper[::-1]])
        self.layers.append(Layer("band", outline, colour, size=2, opacity=_BAND_OPACITY))

    def dots(self, xs: Any, ys: Any, colour: str = BLUE, radius: float = 2) -> None:
        self.layers.append(Layer("dots", _points(xs, ys), colour, radius))

    def shapes(self) -> Shapes:
        x_axis, y_axis = self._axes()
        left = _LEAST_LEFT + _LETTER_WIDTH * max(map(len, y_axis.labels.values()))
        layers = []
        for layer in self.layers:
            xs = x_axis.scaled(layer.points[:, 0], left, _RIGHT)
            ys = y_axis.scaled(layer.points[:, 1], _BOTTOM, _TOP).clip(_TOP, _BOTTOM)
            layers.append(layer._replace(points=_points(xs, ys)))
        x_labels = {float(x_axis.scaled(x, left, _RIGHT)): label for x, label in x_axis.labels.items()}
        y_labels = {float(y_axis.scaled(y, _BOTTOM, _TOP)): label for y, label in y_axis.labels.items()}
        readings = [(float(x_axis.scaled(x, left, _RIGHT)), text) for x, text in sorted(self.readings.items())]
        return Shapes(left, _RIGHT, _TOP, _BOTTOM, x_labels, y_labels, layers, readings)

    def draw(self, axes: Any) -> None:
        """Draw the layers and the ticks on a matplotlib Axes."""
        for layer in self.layers:
            xs, ys = layer.points.T
            if layer.kind == "band":
                axes.fill(xs, ys, color=layer.colour, alpha=layer.opacity, linewidth=layer.size)
            elif layer.kind == "line":
                axes.plot(xs, ys, color=layer.colour, linewidth=layer.size, dashes=layer.dashes)
            else:
                axes.plot(xs, ys, "o", color=layer.colour, markersize=layer.size)
        x_axis, y_axis = self._axes()
        axes.set_xticks(list(x_axis.labels), list(x_axis.labels.values()))
        axes.set_yticks(list(y_axis.labels), list(y_axis.labels.values()))
        axes.set(xlim=(x_axis.low, x_axis.high), ylim=(y_axis.low, y_axis.high))

    def _axes(self) -> tuple[Axis, Axis]:
        xs, ys = _finite_points(self.layers)
        _, estimates = _finite_points([layer for layer in self.layers if layer.kind != "band"])
        if self.from_zero:
            ys = np.append(ys, 0)
            estimates = np.append(estimates, 0)
        if len(estimates) and np.ptp(estimates) > 0:
            room = _ROOM_FOR_BANDS * np.ptp(estimates)
            ys = ys.clip(estimates.min() - room, estimates.max() + room)
        return _uncrowded(_axis(xs, self.x_ticks, self.x_margin)), _axis(ys, self.y_ticks, _Y_MARGIN)


def _finite_points(layers: list[Layer]) -> np.ndarray:
    """The xs and the ys."""
    points = np.concatenate([np.empty((0, 2)), *(layer.points for layer in layers)])
    return points[np.isfinite(points).all(axis=1)].T


def _points(xs: Any, ys: Any) -> np.ndarray:
    return np.column_stack([xs, ys]).astype(float)


def _axis(values: np.ndarray, ticks: Ticks, margin: float) -> Axis:
    """An axis over the values and a margin, which is a part of their range. One that starts at zero stays so."""
    if not len(values):
        return Axis(0, 1, ticks(0, 1))
    low = float(values.min())
    high = float(values.max())
    room = margin * (high - low)
    if high - low <= _FLAT * abs(high):
        room = abs(high) / 100 or 1
    if low != 0:
        low -= room
    high += room
    return Axis(low, high, ticks(low, high))


def _uncrowded(axis: Axis) -> Axis:
    """The axis with only every second label, if they wouldn't all fit side by side."""
    if len(" ".join(axis.labels.values())) <= _MOST_LETTERS_ACROSS:
        return axis
    return axis._replace(labels=dict(list(axis.labels.items())[::2]))


def unbroken(values: np.ndarray) -> list[np.ndarray]:
    """The positions of each run of finite values."""
    known = np.flatnonzero(np.isfinite(values))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return [run for run in runs if len(run)]
