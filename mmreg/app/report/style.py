"""What the page and the pictures share: colours, and ways to fit labels and points in a small space."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# As in styles/page.css.
BLUE = "#2563b8"
ORANGE = "#c9761a"
GREY = "#a3afbf"
FAINT = "#566170"
INK = "#1c2430"
# For charts alone.
PALE_BLUE = "#9dbbe6"
GREEN = "#24855a"
PURPLE = "#8558c4"
BY_SIDE = {1: BLUE, 0: GREY, -1: ORANGE}
"""For a figure that is clearly higher, isn't clear, or is clearly lower."""


def sides(differences: pd.Series, are_clear: pd.Series) -> np.ndarray:
    """Each difference's key in `BY_SIDE`."""
    return np.where(are_clear, np.sign(differences), 0).astype(int)


def shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def told_apart(names: Sequence[str], length: int) -> list[str]:
    """The names shortened. Those that would then be the same lose their middle, and keep where they differ."""
    names = [" ".join(name.split()) for name in names]
    labels = [_told_apart(name, names[:at] + names[at + 1 :], length) for at, name in enumerate(names)]
    return [label if labels.count(label) == 1 else f"{label} ({at})" for at, label in enumerate(labels, 1)]


def _told_apart(name: str, others: list[str], length: int) -> str:
    if len(name) <= length:
        return name
    n_shared = max((_n_alike(name, other) for other in others), default=0)
    if n_shared >= length - 1:
        head = length // 3
        just_before_difference = n_shared - head // 2
        start_of_longest_tail = len(name) - (length - head - 1)
        name = f"{name[:head]}…{name[min(just_before_difference, start_of_longest_tail) :]}"
    return shortened(name, length)


def _n_alike(first: str, second: str) -> int:
    """The length of the start that two texts share."""
    for at, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return at
    return min(len(first), len(second))


def in_unit_square(points: np.ndarray) -> np.ndarray:
    """The points moved and stretched, so that each coordinate runs from 0 to 1, or stays 0 if it doesn't vary."""
    return (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)


def evenly(n_items: int, most: int) -> np.ndarray:
    """The positions of at most that many items, evenly spread from the first to the last."""
    return np.linspace(0, n_items - 1, min(n_items, most)).round().astype(int)


def decimals_for(largest: float, digits: int) -> int:
    """How many decimal places show that many digits of the largest figure in a column."""
    return max(0, digits - 1 - int(np.floor(np.log10(largest or 1.0))))
