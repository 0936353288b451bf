"""What travels: rows of counts at about a byte a cell, and the changes in terms' own arrays."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mmreg.engine.counts import Counts
from mmreg.engine.terms import Term, arrays_in

Patch = list[tuple[np.ndarray, np.ndarray]]
"""For each array, positions and the values there."""
_UNCHANGED = 0  # among a `ChangeTracker`'s owners, where a word slice has its number plus 1
_WIDEST_INTEGER = 8  # bytes


class Rows(NamedTuple):
    """A stretch of a table: every count's low byte, and a list of the few that need more."""

    where: slice
    low: np.ndarray  # every count's low byte
    positions: np.ndarray  # of the counts that don't fit a byte, in the flattened stretch
    large: np.ndarray  # the whole counts at those positions

    @classmethod
    def pack(cls, table: np.ndarray, where: slice) -> Self:
        rows = table[where]
        positions = np.flatnonzero(rows > np.iinfo(np.uint8).max)
        return cls(where, rows.astype(np.uint8), positions, rows.take(positions))

    def unpack(self, table: np.ndarray) -> None:
        table[self.where] = self.low
        table[self.where].put(self.positions, self.large)


class WordSlice(NamedTuple):
    """What one worker sends another, so that the other can sample the words of a slice."""

    number: int
    rows: Rows
    patch: Patch | None
    """The word-local terms' changes. None after a sweep's last round, since the next sweep refreshes the terms."""


def own_arrays(term: Term, counts: Counts) -> list[np.ndarray]:
    """What a term's `update` and `refresh` may write to, besides its scratch and tallies."""
    named = [getattr(term.state, field) for field in (*term.scratch, *(term.tallies or ()))]
    others = [counts.labels, *arrays_in(tuple(counts.axes.values())), *named, *term.parameters.values()]
    writable = [array for array in arrays_in(term.state) if array.size and array.flags.writeable]
    return [array for array in writable if not any(np.may_share_memory(array, other) for other in others)]


def overwrite(arrays: Sequence[np.ndarray], values: Sequence[np.ndarray]) -> None:
    for array, value in zip(arrays, values, strict=True):
        array[...] = value


class ChangeTracker:
    """Finds which entries of word-local terms' arrays belong to which word slice, by watching them change.

    So a term may lay its state out as it likes. All workers must start a sweep with the same bits in these arrays.
    """

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        # Compared as integers, NaN equals itself.
        self._arrays = [array.view(f"u{min(array.itemsize, _WIDEST_INTEGER)}") for array in arrays]
        self._before = [array.copy() for array in self._arrays]
        self._owners = [np.full(array.shape, _UNCHANGED, np.uint8) for array in self._arrays]

    def undo(self) -> None:
        """Put the arrays back as they were at the last `open`.

        A refresh alone could leave different leftovers in each worker's unused entries.
        """
        overwrite(self._arrays, self._before)

    def open(self) -> None:
        """Start watching for changes from the arrays' present values."""
        overwrite(self._before, self._arrays)
        for owners in self._owners:
            owners.fill(_UNCHANGED)

    def charge(self, word_slice: int) -> None:
        """Record that the entries which have newly changed belong to a word slice."""
        for array, before, owners in zip(self._arrays, self._before, self._owners, strict=True):
            is_newly_changed = (array != before) & (owners == _UNCHANGED)
            np.putmask(owners, is_newly_changed, 1 + word_slice)

    def patch(self, word_slice: int) -> Patch:
        """The changed entries that belong to a word slice."""
        places = [np.flatnonzero(owners == 1 + word_slice) for owners in self._owners]
        return [(positions, array.take(positions)) for array, positions in zip(self._arrays, places, strict=True)]

    def apply(self, word_slice: int, patch: Patch) -> None:
        """Take over another worker's `patch` of a word slice."""
        for array, owners, (positions, values) in zip(self._arrays, self._owners, patch, strict=True):
            array.put(positions, values)
            owners.put(positions, 1 + word_slice)
