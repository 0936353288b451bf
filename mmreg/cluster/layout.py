"""The grid of `across_axes`, worked out from the groups' sizes alone, and which worker holds what of it."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from mmreg.engine.grid import slices_of_equal_mass

AXES = ("doc", "word")


class Layout:
    """Document slice i meets word slice (i + r) mod P in round r. A worker keeps a stretch of document slices."""

    def __init__(self, sizes: Mapping[str, np.ndarray], n_partitions: int, n_workers: int) -> None:
        self.sizes, self.n_partitions, self.n_workers = sizes, n_partitions, n_workers
        edges = np.arange(n_partitions + 1)
        self._bounds = {a: np.searchsorted(slices_of_equal_mass(sizes[a], n_partitions), edges).tolist() for a in AXES}
        self._held = [range(*pair) for pair in pairwise(n * n_partitions // n_workers for n in range(n_workers + 1))]

    def held_by(self, rank: int) -> range:
        return self._held[rank]

    def holder_of(self, doc_slice: int) -> int:
        return next(rank for rank, held in enumerate(self._held) if doc_slice % self.n_partitions in held)

    def docs(self, rank: int) -> slice:
        return slice(self._bounds["doc"][self._held[rank].start], self._bounds["doc"][self._held[rank].stop])

    def words(self, word_slice: int) -> slice:
        return slice(*self._bounds["word"][word_slice : word_slice + 2])

    def sites(self, rank: int) -> slice:
        """Where a worker's sites stand among all. Cells are ordered by document slice first, so it is one stretch."""
        docs, sizes = self.docs(rank), self.sizes["doc"]
        return slice(int(sizes[: docs.start].sum()), int(sizes[: docs.stop].sum()))

    def cells(self, docs: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Each site's cell."""
        of_doc, of_word = (slices_of_equal_mass(self.sizes[axis], self.n_partitions) for axis in AXES)
        return of_doc[docs] * np.uint16(self.n_partitions) + of_word[words]
