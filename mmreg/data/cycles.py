"""The period of a cyclic spline, `cc`. formulaic would take the data's range, which makes January equal December."""

import re
from typing import NamedTuple

import numpy as np


class _Cycle(NamedTuple):
    period: int
    names: str
    """A pattern for the name of a column that goes round in this period."""


# A cycle is counted from 0 or from 1. Of two that a name fits, the first that holds the values is meant.
_CYCLES = (
    _Cycle(7, r"week ?day|day ?of ?week|dow|wday"),
    _Cycle(365, r"year ?day|day ?of ?year|doy|yday"),
    _Cycle(366, r"year ?day|day ?of ?year|doy|yday"),
    _Cycle(24, r"hour( ?of ?day)?|hr"),
    _Cycle(12, r"month( ?of ?year)?"),
    _Cycle(52, r"week( ?of ?year)?"),
    _Cycle(53, r"week( ?of ?year)?"),
    _Cycle(4, r"quarter|season"),
)


def calendar_period(name: str, values: np.ndarray) -> int | None:
    """The period that a column's name gives, or else that its values go round exactly once. None if neither tells."""
    lowest = values.min()
    highest = values.max()
    words = re.sub(r"[\W_]+", " ", name).lower().strip()
    named = [cycle for cycle in _CYCLES if re.search(rf"\b({cycle.names})( number| num| no)?$", words)]
    for cycle in named:
        if lowest >= 0 and highest < cycle.period + 1 and highest - lowest < cycle.period:
            return cycle.period
    n_steps = highest - lowest + 1
    is_counted = lowest in (0, 1) and np.array_equal(values, values.round())
    if is_counted and not named and any(cycle.period == n_steps for cycle in _CYCLES):
        return int(n_steps)
    return None
