"""What travels: rows of counts at about a byte a cell, and the changes in terms' own arrays."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mmreg.engine.counts import Counts
from mmreg.engine.terms import Term, arrays_in

Patch = list[tuple[np.ndarray, np.ndarray]]
"""For each array, positions and the values there."""


class Rows(NamedTuple):
    """A stretch of a table: every count's low byte, and a list of the few that need more."""

    where: slice
    low: np.ndarray
    positions: np.ndarray
    large: np.ndarray

    @classmethod
    def pack(cls, table: np.ndarray, where: slice) -> Self:
        rows = table[where]
        positions = np.flatnonzero(rows > 255)
        return cls(where, rows.astype(np.uint8), positions, rows.take(positions))

    def unpack(self, table: np.ndarray) -> None:
        table[self.where] = self.low
        table[self.where].put(self.positions, self.large)


def own_arrays(term: Term, counts: Counts) -> list[np.ndarray]:
    """What a term's `update` and `refresh` may write to, besides its scratch and tallies."""
    named = [getattr(term.state, field) for field in (*term.scratch, *(term.tallies or ()))]
    others = [counts.labels, *arrays_in(tuple(counts.axes.values())), *named, *term.parameters.values()]
    return [
        array
        for array in arrays_in(term.state)
        if array.size and array.flags.writeable and not any(np.may_share_memory(array, other) for other in others)
    ]


def overwrite(arrays: Sequence[np.ndarray], values: Sequence[np.ndarray]) -> None:
    for array, value in zip(arrays, values, strict=True):
        array[...] = value


class ChangeTracker:
    """Finds which entries of word-local terms' arrays belong to which word slice, by watching them change.

    So a term may lay its state out as it likes. All workers must start a sweep with the same bits in these arrays.
    """

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self._arrays = [array.view(f"u{min(array.itemsize, 8)}") for array in arrays]  # NaN equals itself this way
        self._before = [array.copy() for array in self._arrays]
        self._owners = [np.zeros(array.shape, np.uint8) for array in self._arrays]  # 1 + the slice; 0 if unchanged

    def undo(self) -> None:
        """Back to the last `open`. A refresh alone could leave each worker's own litter in unused entries."""
        overwrite(self._arrays, self._before)

    def open(self) -> None:
        overwrite(self._before, self._arrays)
        for owners in self._owners:
            owners.fill(0)

    def charge(self, word_slice: int) -> None:
        """Whatever has newly changed belongs to this slice."""
        for array, before, owners in zip(self._arrays, self._before, self._owners, strict=True):
            owners += ((array != before) & (owners == 0)) * np.uint8(1 + word_slice)

    def patch(self, word_slice: int) -> Patch:
        places = [np.flatnonzero(owners == 1 + word_slice) for owners in self._owners]
        return [(positions, array.take(positions)) for array, positions in zip(self._arrays, places, strict=True)]

    def apply(self, word_slice: int, patch: Patch) -> None:
        for array, owners, (positions, values) in zip(self._arrays, self._owners, patch, strict=True):
            array.put(positions, values)
            owners.put(positions, 1 + word_slice)
