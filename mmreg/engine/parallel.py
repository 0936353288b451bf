"""Runs a sweep on a grid, round by round.

Within a round each cell has its own copy of the tallies (the K totals, say) and sees no other cell's moves. The
copies' changes are added up afterwards. So the result depends on the grid, and never on how many threads ran it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from mmreg.engine.counts import Counts, aligned_zeros
from mmreg.engine.grid import Grid
from mmreg.engine.streams import Runs
from mmreg.engine.sweeps import UNDEFINED, Sweep, one_run
from mmreg.engine.terms import Term

Map = Callable[[Callable[..., Any], Iterable[Any]], Iterable[Any]]


def misfit(grid: Grid, counts: Counts, terms: Mapping[str, Term]) -> str | None:
    """What keeps the cells from running at once, if anything does."""
    for name, term in terms.items():
        if term.local_to not in grid.axes and term.tallies is None:
            return f"{name} isn't local to {' or '.join(grid.axes)}"
    others = [axis for axis in counts.axes if axis not in (*grid.axes, "all")]
    return f"the grouping {others[0]} cuts across the grid" if others else None


def tallies_of(counts: Counts, terms: Iterable[Term]) -> list[np.ndarray]:
    return [counts["all"].counts, *(getattr(term.state, field) for term in terms for field in term.tallies or ())]


class Slot:
    """What one cell of a round runs with."""

    def __init__(self, sweep: Sweep, counts: Counts, terms: Collection[Term]) -> None:
        tallies = tallies_of(counts, terms)
        scratch = [getattr(term.state, field) for term in terms for field in term.scratch]
        self._shared = [*tallies, *sweep.scratch, *scratch]
        self._own = [aligned_zeros(array.shape, array.dtype) for array in self._shared]
        self._n_tallies = len(tallies)
        self._run = sweep.with_arrays({a.ctypes.data: own for a, own in zip(self._shared, self._own, strict=True)})

    def run(self, runs: Runs, key: np.uint64) -> tuple[int, list[np.ndarray]]:
        """(how many sites moved, the change in each tally)."""
        for shared, own in zip(self._shared, self._own, strict=True):
            own[...] = shared
        n_moved = self._run(runs, key)
        return n_moved, [self._own[i] - self._shared[i] for i in range(self._n_tallies)]


class GridSweep:
    def __init__(self, sweep: Sweep, grid: Grid, counts: Counts, terms: Collection[Term], map: Map) -> None:
        self._map, self._tallies = map, tallies_of(counts, terms)
        self._slots = [Slot(sweep, counts, terms) for _ in range(max(len(cells) for cells in grid.rounds))]
        step = sweep.sites_per_step or 1
        self._rounds = [
            [one_run(first // step, end // step, key=first) for first, end in cells] for cells in grid.rounds
        ]

    def __call__(self, key: np.uint64) -> int:
        n_moved = 0
        for cells in self._rounds:
            for moved, changes in list(self._map(lambda job: job[0].run(job[1], key), zip(self._slots, cells))):  # noqa: B905
                if moved == UNDEFINED:
                    return UNDEFINED
                n_moved += moved
                for tally, change in zip(self._tallies, changes, strict=True):
                    tally += change
        return n_moved
