"""Round places along a chart's axis, and their labels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Ticks = Callable[[float, float], dict[float, str]]
"""From the two ends of an axis to its labels by place."""

_MOST_STEPS = 6.5  # which gives two to seven ticks
_MOST_DATES = 5
_ROUNDING = 1e-9  # of a step: a tick this close to an end is still on the axis
_SECOND = pd.Timedelta(seconds=1)
_EPOCH = pd.Timestamp("1970-01-01").as_unit("s")
_DATE_STEPS = {
    "%H:%M": ("1min", "5min", "15min", "1h", "3h", "6h"),
    "%d %b": ("1D", "2D", "7D", "14D"),
    "%b %Y": ("1MS", "2MS", "3MS", "6MS"),
    "%Y": ("1YS", "2YS", "5YS", "10YS", "25YS", "50YS", "100YS", "500YS"),
}


def numbers(low: float, high: float, style: str = ",.10g") -> dict[float, str]:
    least_step = (high - low) / _MOST_STEPS
    unit = 10.0 ** math.floor(math.log10(least_step))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= least_step)
    multiples = range(math.ceil(low / step - _ROUNDING), math.floor(high / step + _ROUNDING) + 1)
    return {step * multiple: format(step * multiple, style).replace("-", "−") for multiple in multiples}


def years(low: float, high: float) -> dict[float, str]:
    """Numbers with no commas, since a user's column may hold years."""
    return numbers(low, high, ".10g")


def percents(low: float, high: float) -> dict[float, str]:
    return {place / 100: f"{label}%" for place, label in numbers(100 * low, 100 * high).items()}


def seconds(values: Any) -> np.ndarray:
    """Dates as places on an axis that `dates` labels."""
    return np.asarray((pd.to_datetime(values).astype("datetime64[s]") - _EPOCH) / _SECOND, float)


def dates(low: float, high: float) -> dict[float, str]:
    first = pd.Timestamp(int(low), unit="s")
    last = pd.Timestamp(int(high), unit="s")
    for style, steps in _DATE_STEPS.items():
        for step in steps:
            if first + _MOST_DATES * pd.tseries.frequencies.to_offset(step) > last:
                candidates = pd.date_range(_round_start(first, step), last, freq=step)
                found = [date for date in candidates if date >= first] or [first]
                labels = [date.strftime(style) for date in found]
                return dict(zip(seconds(found).tolist(), labels, strict=True))
    return {low: str(first.year), high: str(last.year)}


def _round_start(date: pd.Timestamp, step: str) -> pd.Timestamp:
    """An earlier date, from which steps of this length fall on round dates, such as quarters or decades."""
    if not step.endswith(("MS", "YS")):
        return date.floor(step)
    n_years = int(step.removesuffix("YS")) if step.endswith("YS") else 1
    return date.normalize().replace(year=max(1, date.year - date.year % n_years), month=1, day=1)
