"""A topic's whole curve in words: each clear rise and fall in turn, with the share and its interval at every turn."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

# Parts of the curve's range of shares.
_NEAR = 0.1
_LEAST_SWING = 0.2
_LARGE_SWING = 0.5

# A band this wide or narrower always fixes a point.
_USUAL_WIDTHS = 2  # times the median band
_WIDTH_AT_AN_END = 0.15
_WIDTH_INSIDE = 0.5


class Description(NamedTuple):
    predicate: str
    """The sentence after the topic's name, and any on the curve's ends."""
    rise: float
    """The largest that it tells of, or 0."""
    fall: float


def percent(share: float) -> str:
    return f"{share:.1%}" if 0.0005 <= share < 0.0995 else f"{abs(share):.0%}"


def with_interval(share: float, lower: float, upper: float, is_first: bool = False) -> str:
    """Only a sentence's first figure says what the figures are."""
    ends = f"{percent(lower)} to {percent(upper)}"
    return f"{percent(share)} of a document (95% interval {ends})" if is_first else f"{percent(share)} ({ends})"


def describe_curve(rows: pd.DataFrame) -> Description:
    """`rows` are one curve's, from trends.csv or curves.csv, without its gaps."""
    curve = _Curve(rows[is_fixed(rows)])
    column = rows["column"].iloc[0]
    within = f" ({rows['within'].iloc[0]})" if rows["within"].iloc[0] else ""
    condition = ", other things equal" if rows["others_equal"].iloc[0] else ""
    stops = curve.stops()
    if len(stops) < 2:
        return Description(f"changes with {column}{within}{condition}, but the data can't fix its share.", 0, 0)
    legs = [curve.leg(start, end, stops) for start, end in pairwise(stops)]
    sentences = [f"{', then '.join(legs)}{within}{condition}."]
    spans = [(0, stops[0]), (stops[-1], curve.last)]
    if level := [f"from {curve.places[start]} to {curve.places[end]}" for start, end in spans if start < end]:
        sentences.append(f"It shows no clear change {' or '.join(level)}.")
    loose = [f"before {curve.places[0]}"] if curve.rows.index[0] != rows.index[0] else []
    if curve.rows.index[-1] != rows.index[-1]:
        loose.append(f"after {curve.places[-1]}")
    if loose:
        sentences.append(f"The data can't fix its share {' or '.join(loose)}.")
    changes = np.diff(curve.shares[stops])
    return Description(" ".join(sentences), max(changes.max(), 0), max(-changes.min(), 0))


def is_fixed(rows: pd.DataFrame) -> pd.Series:
    """Whether the data fix each point of a curve. A band much wider than usual, and than the curve's range, doesn't."""
    widths = (rows["upper"] - rows["lower"]).fillna(np.inf)
    usual = _USUAL_WIDTHS * widths[np.isfinite(widths)].median()
    shares = rows["estimate"][widths <= np.fmax(usual, _WIDTH_INSIDE)]
    is_narrow = widths <= np.fmax(usual, shares.max() - shares.min())
    may_be_an_end = is_narrow | (widths <= _WIDTH_AT_AN_END)
    is_between_ends = may_be_an_end.cummax() & may_be_an_end[::-1].cummax()[::-1]
    return is_between_ends & (is_narrow | (widths <= _WIDTH_INSIDE))


class _Curve:
    """Points go by their positions."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        self.shares = rows["estimate"].to_numpy()
        self.places = [value if isinstance(value, str) else f"{value:.10g}" for value in rows["value"]]
        self.last = len(rows) - 1
        self._lower = rows["lower"].to_numpy()
        self._upper = rows["upper"].to_numpy()
        self._range = np.ptp(self.shares) if len(rows) else 0.0

    def stops(self) -> list[int]:
        """The points to quote: where the first clear swing starts, each turn, and where the last one ends."""
        if not self._range:
            return []
        first, second = sorted([int(self.shares.argmin()), int(self.shares.argmax())])
        stops = [*self._turns(first, second, 0)[::-1], first, *self._turns_between(first, second)]
        stops += [second, *self._turns(second, first, self.last)]
        for at, end in (0, 0), (-1, self.last):
            beyond = self.shares[min(stops[at], end) : max(stops[at], end) + 1]
            if np.ptp(beyond) <= _NEAR * self._range:
                stops[at] = end
        return stops

    def _turns(self, start: int, opposite: int, end: int) -> list[int]:
        """The clear turns from one extreme of the curve outwards to an end."""
        sign = np.sign(self.shares[opposite] - self.shares[start])
        points = np.arange(min(start, end), max(start, end) + 1)
        turn = int(points[(sign * self.shares[points]).argmax()])
        if not self._is_clear(start, turn):
            return []
        between = self._turns_between(*sorted([start, turn]))
        return [*(between if start < turn else between[::-1]), turn, *self._turns(turn, start, end)]

    def _turns_between(self, start: int, end: int) -> list[int]:
        """The clear setbacks on the way from one extreme to the next."""
        progress = np.sign(self.shares[end] - self.shares[start]) * self.shares[start : end + 1]
        back = int((np.maximum.accumulate(progress) - progress).argmax())
        turn = start + int(progress[: back + 1].argmax())
        back += start
        if not start < turn < back < end or not self._is_clear(turn, back):
            return []
        inner = self._turns_between(turn, back)
        return [*self._turns_between(start, turn), turn, *inner, back, *self._turns_between(back, end)]

    def _is_clear(self, one: int, other: int) -> bool:
        """Whether the swing between two points is too large to leave out, or fairly large and beyond their bands."""
        low, high = sorted([one, other], key=lambda point: self.shares[point])
        swing = self.shares[high] - self.shares[low]
        margin = np.hypot(self._upper[low] - self.shares[low], self.shares[high] - self._lower[high])
        return swing > np.clip(margin, _LEAST_SWING * self._range, _LARGE_SWING * self._range)

    def leg(self, start: int, end: int, stops: list[int]) -> str:
        rises = self.shares[end] > self.shares[start]
        words = ["rises" if rises else "falls"]
        if start == stops[0]:
            column = self.rows["column"].iloc[0]
            words.append(f"from {self._figure(start, True)} where {column} is {self.places[start]},")
        peak = "a peak of " if rises and end < stops[-1] else ""
        words.append(f"to {peak}{self._figure(end)} at {self.places[end]}")
        return " ".join(words) + self._timing(start, end)

    def _figure(self, point: int, is_first: bool = False) -> str:
        return with_interval(self.shares[point], self._lower[point], self._upper[point], is_first)

    def _timing(self, start: int, end: int) -> str:
        """When a long swing happened, if most of it did so in a quarter of its time."""
        shares = self.shares[start : end + 1]
        progress = (shares - shares[0]) / (shares[-1] - shares[0])
        leaves = np.flatnonzero(progress <= _LEAST_SWING)[-1]
        arrives = leaves + np.flatnonzero(progress[leaves:] >= 1 - _LEAST_SWING)[0]
        if 3 * (end - start) < self.last or 4 * (arrives - leaves) > end - start:
            return ""
        return f", mostly between {self.places[start + leaves]} and {self.places[start + arrives]}"
