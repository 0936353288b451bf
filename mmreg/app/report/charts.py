"""Small charts as SVG paths, which the `chart` macro draws. Importing matplotlib would take longer than the page."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 346, 8, 180  # of the plotting area, in the macro's view box
_MOST_TICKS = 6


class Scale:
    """From the range of some values to a range of pixels."""

    def __init__(self, values: ArrayLike, start: float, end: float, margin: float = 0.0) -> None:
        finite = np.asarray(values, float)[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
        padding = margin * (high - low) if high - low > 1e-9 * abs(high) else (abs(high) or 1.0) / 2
        self.low, self.high, self.start, self.end = low - padding, high + padding, start, end

    def __call__(self, values: ArrayLike) -> np.ndarray:
        fractions = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return (self.start + fractions.clip(0, 1) * (self.end - self.start)).round(1)

    def ticks(self) -> list[tuple[float, str]]:
        """(pixel, label) at round values."""
        least = (self.high - self.low) / _MOST_TICKS
        power = 10 ** np.floor(np.log10(least))
        step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= least)
        values = step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1) + 0.0  # no -0
        unit, suffix = (1e6, "M") if step >= 1e4 else (1e3, "k") if step >= 1e3 else (1, "")
        if suffix == "M" and np.abs(values).max() < 1e6:
            unit, suffix = 1e3, "k"
        return [(float(self(value)), f"{value / unit:,.7g}{suffix}" if value else "0") for value in values]


@dataclass
class Chart:
    title: str
    x_label: str
    x: Scale
    y: Scale
    note: str = ""
    marks: list[tuple[str, str]] = field(default_factory=list)
    """(CSS class, path)."""

    def line(self, style: str, xs: ArrayLike, ys: ArrayLike) -> None:
        points = [f"{x:g} {y:g}" for x, y in zip(self.x(xs), self.y(ys), strict=True) if np.isfinite(y)]
        if points:
            self.marks.append((style, "M" + "L".join(points)))

    def uprights(self, style: str, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> None:
        """Vertical strokes. One of no length is a dot."""
        strokes = zip(self.x(xs), self.y(lows), self.y(highs), strict=True)
        self.marks.append((style, "".join(f"M{x:g} {low:g}V{high:g}" for x, low, high in strokes)))


def chart(title: str, x_label: str, xs: ArrayLike, ys: ArrayLike, note: str = "", margin: float = 0.0) -> Chart:
    """An empty chart with room for these values."""
    return Chart(title, x_label, Scale(xs, _LEFT, _RIGHT, margin), Scale(ys, _BOTTOM, _TOP, margin), note)


def histogram(title: str, x_label: str, values: np.ndarray, highest: float, note: str) -> Chart:
    counts, edges = np.histogram(values.clip(0, highest), 24, (0, highest))
    drawn = chart(title, x_label, edges, [0, max(1.05 * counts.max(), _MOST_TICKS)], note)
    drawn.uprights("bars", (edges[1:] + edges[:-1]) / 2, np.zeros(len(counts)), counts)
    return drawn


def decimals(largest: float, digits: int) -> int:
    """How many places show that many digits of the largest figure in a column."""
    return max(0, digits - 1 - int(np.floor(np.log10(largest or 1.0))))


def evenly(n_items: int, most: int) -> np.ndarray:
    """The positions of at most that many items, evenly spread from the first to the last."""
    return np.linspace(0, n_items - 1, min(n_items, most)).round().astype(int)
