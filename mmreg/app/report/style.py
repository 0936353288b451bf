"""What the page and the pictures share: colours, and ways to fit labels and points in a small space."""

from collections.abc import Sequence

import numpy as np

# As in styles/page.css.
BLUE = "#2563b8"
ORANGE = "#c9761a"
GREY = "#a3afbf"
FAINT = "#566170"
INK = "#1c2430"
BY_SIDE = {1: BLUE, 0: GREY, -1: ORANGE}
"""For a figure that is clearly higher, isn't clear, or is clearly lower."""


def shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def told_apart(names: Sequence[str], length: int) -> list[str]:
    """The names shortened. Those that would then be the same lose their middle, and keep where they differ."""
    names = [" ".join(name.split()) for name in names]
    labels = []
    head = length // 3
    for at, name in enumerate(names):
        others = names[:at] + names[at + 1 :] if len(name) > length else []
        if (shared := max((_n_alike(name, other) for other in others), default=0)) >= length - 1:
            name = f"{name[:head]}…{name[min(shared - head // 2, len(name) - length + head + 1) :]}"
        labels.append(shortened(name, length))
    return [label if labels.count(label) == 1 else f"{label} ({at + 1})" for at, label in enumerate(labels)]


def _n_alike(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def evenly(n_items: int, most: int) -> np.ndarray:
    """The positions of at most that many items, evenly spread from the first to the last."""
    return np.linspace(0, n_items - 1, min(n_items, most)).round().astype(int)


def decimals_for(largest: float, digits: int) -> int:
    """How many decimal places show that many digits of the largest figure in a column."""
    return max(0, digits - 1 - int(np.floor(np.log10(largest or 1.0))))
