"""Cuts the sites into cells that share no group, so that the cells of one round can be sampled at once."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmreg.engine.counts import Counts, aligned_zeros
from mmreg.engine.kept_kernels import KeptKernels
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.runs import Runs
from mmreg.engine.samplers import UNDEFINED, Sweep
from mmreg.engine.streams import Stretches, one_stretch
from mmreg.engine.team import Map
from mmreg.engine.terms import Term

MOST_PARTITIONS = 100  # so that a cell's number fits 16 bits


class Grid(NamedTuple):
    """Each cell is a stretch of sites, (first, end). A round's cells have no group of these axes in common."""

    axes: tuple[str, ...]
    rounds: Sequence[Sequence[tuple[int, int]]]


def slices_of_equal_mass(sizes: np.ndarray, n_slices: int) -> np.ndarray:
    """Each group's slice. Slices are stretches of groups, so two threads seldom write to one cache line."""
    middles = np.cumsum(sizes) - sizes / 2
    return np.minimum(middles * n_slices / max(sizes.sum(), 1), n_slices - 1).astype(np.uint16)


def crossed_rounds(n_slices: int) -> list[list[int]]:
    """For two axes: the diagonals of the grid whose cell (i, j) has the number i × n_slices + j."""
    return [[i * n_slices + (i + shift) % n_slices for i in range(n_slices)] for shift in range(n_slices)]


def paired_rounds(n_slices: int) -> list[list[int]]:
    """For pairs from one axis, in cells (i, j) with i <= j: a round-robin tournament, and then the cells (i, i)."""
    # An odd number of slices stand in a circle, and one rests in each round. A slice left over meets the resting one.
    n_rounds = n_slices if n_slices % 2 else n_slices - 1
    rounds = []
    for number in range(n_rounds):
        pairs = [((number + step) % n_rounds, (number - step) % n_rounds) for step in range(1, (n_rounds + 1) // 2)]
        if n_slices % 2 == 0:
            pairs.append((number, n_slices - 1))
        if pairs:
            rounds.append([min(pair) * n_slices + max(pair) for pair in pairs])
    diagonal = [i * n_slices + i for i in range(n_slices)]
    return [*rounds, diagonal]


def arrange(
    cells: np.ndarray, rounds: list[list[int]], axes: tuple[str, ...], sites_each: int = 1
) -> tuple[np.ndarray, Grid]:
    """(the order that brings each cell's items together, the grid in that order), given each item's cell."""
    order = np.zeros(len(cells), np.uint32)
    n_cells = max(map(max, rounds)) + 1
    edges = np.zeros(n_cells + 1, np.int64)
    compile_kernel(_sort_by_cell, np.ascontiguousarray(cells, np.uint16), edges, order)()
    return order, _grid_of(sites_each * edges, rounds, axes)


def _grid_of(edges: np.ndarray, rounds: list[list[int]], axes: tuple[str, ...]) -> Grid:
    """A cell's sites are those from edges[cell] up to edges[cell + 1]."""
    starts = edges.tolist()
    return Grid(axes, [[(starts[cell], starts[cell + 1]) for cell in one_round] for one_round in rounds])


def _sort_by_cell(cells: np.ndarray, edges: np.ndarray, order: np.ndarray) -> None:
    """A stable counting sort, in a quarter of the memory that `argsort` takes."""
    for item in range(len(cells)):
        edges[cells[item] + 1] += 1
    for cell in range(1, len(edges)):
        edges[cell] += edges[cell - 1]
    next_slot = edges.copy()
    for item in range(len(cells)):
        order[next_slot[cells[item]]] = item
        next_slot[cells[item]] += 1


def arrange_runs(
    runs: Runs, others: np.ndarray, slices: Sequence[np.ndarray], n_slices: int, axes: tuple[str, ...], map: Map
) -> tuple[Runs, np.ndarray, Grid]:
    """The sites in the order that `arrange` gives for `crossed_rounds`, but with no other array as long as they are.

    `runs` is their groups on one axis, which must ascend, and `others` on the other. `slices` has each group's slice,
    for both axes. A slice of the first axis keeps its stretch of the sites, so each is a job for `map`.
    """
    cuts = np.searchsorted(slices[0][runs.owners], np.arange(n_slices + 1))
    arranged = np.empty_like(others)
    examples = runs.starts, np.zeros((0, 0), np.int32)
    sort = compile_kernel(_sort_runs_by_slice, others, slices[1], arranged, later=examples)

    def sort_slice(number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(the sizes of the slice's cells, and the owner and length of each run in them)."""
        first, end = cuts[number : number + 2]
        pieces = np.zeros((n_slices, end - first), np.int32)
        sort(runs.starts[first : end + 1], pieces)
        return pieces.sum(axis=1), np.tile(runs.owners[first:end], n_slices), pieces.ravel()

    sizes, owners, lengths = (np.concatenate(each) for each in zip(*map(sort_slice, range(n_slices)), strict=True))
    return Runs(owners, lengths), arranged, _grid_of(np.append(0, sizes.cumsum()), crossed_rounds(n_slices), axes)


def _sort_runs_by_slice(
    groups: np.ndarray, slices: np.ndarray, arranged: np.ndarray, starts: np.ndarray, pieces: np.ndarray
) -> None:
    """A stable counting sort of some runs' sites. `pieces` gets, for each slice and run, how many sites they share."""
    n_slices, n_runs = pieces.shape
    for run in range(n_runs):
        for site in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
            pieces[slices[groups[site]], run] += 1
    next_slot = np.empty(n_slices, np.uint32)
    slot = starts[0]
    for number in range(n_slices):
        next_slot[number] = slot
        for run in range(n_runs):
            slot += pieces[number, run]
    for site in range(np.uint64(starts[0]), np.uint64(starts[n_runs])):
        group = groups[site]
        place = next_slot[slices[group]]
        next_slot[slices[group]] = place + 1
        arranged[place] = group


def misfit(grid: Grid, counts: Counts, terms: Mapping[str, Term]) -> str | None:
    """What keeps the cells from running at once, if anything does."""
    for name, term in terms.items():
        if term.local_to not in grid.axes and term.tallies is None:
            return f"{name} isn't local to {' or '.join(grid.axes)}"
    others = [axis for axis in counts.axes if axis not in (*grid.axes, "all")]
    return f"the grouping {others[0]} cuts across the grid" if others else None


def tallies_of(counts: Counts, terms: Iterable[Term]) -> list[np.ndarray]:
    """The sums over all sites, which every cell changes: the K totals first, and then the terms' own."""
    of_terms = [getattr(term.state, field) for term in terms for field in term.tallies or ()]
    return [counts["all"].counts, *of_terms]


class CellOutcome(NamedTuple):
    """What a sweep over one cell did."""

    n_moved: int
    tally_changes: list[np.ndarray]


def add_outcomes(outcomes: Iterable[CellOutcome], tallies: Sequence[np.ndarray]) -> int:
    """Add the cells' changes to the tallies, and return how many sites moved, or UNDEFINED if a cell met a NaN.

    The outcomes must come in the order of their cells, since a sum of floats depends on its order.
    """
    n_moved = 0
    for outcome in outcomes:
        if outcome.n_moved == UNDEFINED:
            return UNDEFINED
        n_moved += outcome.n_moved
        for tally, change in zip(tallies, outcome.tally_changes, strict=True):
            tally += change
    return n_moved


class CellSweep:
    """A sweep with its own tallies and scratch, so that it can run on one cell while others run."""

    def __init__(self, sweep: Sweep, counts: Counts, terms: Collection[Term]) -> None:
        tallies = tallies_of(counts, terms)
        scratch = [getattr(term.state, field) for term in terms for field in term.scratch]
        self._shared = [*tallies, *sweep.scratch, *scratch]
        self._own = [aligned_zeros(array.shape, array.dtype) for array in self._shared]
        self._n_tallies = len(tallies)
        stand_ins = {shared.ctypes.data: own for shared, own in zip(self._shared, self._own, strict=True)}
        self._run = sweep.with_arrays(stand_ins)

    def run(self, stretches: Stretches, key: np.uint64) -> CellOutcome:
        for shared, own in zip(self._shared, self._own, strict=True):
            own[...] = shared
        n_moved = self._run(stretches, key)
        return CellOutcome(n_moved, [self._own[i] - self._shared[i] for i in range(self._n_tallies)])


class GridSweep:
    """Runs a sweep round by round.

    Within a round each cell has its own copy of the tallies (the K totals, say) and sees no other cell's moves. The
    copies' changes are added up afterwards. So the result depends on the grid, and never on how many threads ran it.
    """

    def __init__(self, sweep: Sweep, grid: Grid, counts: Counts, terms: Collection[Term], map: Map) -> None:
        self._map = map
        self._tallies = tallies_of(counts, terms)
        most_cells = max(len(cells) for cells in grid.rounds)
        with KeptKernels().in_use():  # the cells have one kernel, which need be found only once
            self._sweeps = [CellSweep(sweep, counts, terms) for _ in range(most_cells)]
        step = sweep.sites_per_step or 1
        self._rounds = [
            [one_stretch(first // step, end // step, key=first) for first, end in cells] for cells in grid.rounds
        ]
        # With the largest cells first, the threads finish a round at nearly the same time.
        self._largest_first = [np.argsort([first - end for first, end in cells]).tolist() for cells in grid.rounds]

    def __call__(self, key: np.uint64) -> int:
        n_moved = 0
        for cells, order in zip(self._rounds, self._largest_first, strict=True):
            in_round = add_outcomes(self._run_round(cells, order, key), self._tallies)
            if in_round == UNDEFINED:
                return UNDEFINED
            n_moved += in_round
        return n_moved

    def _run_round(self, cells: list[Stretches], order: list[int], key: np.uint64) -> list[CellOutcome]:
        """Start the cells in the given order, and return their outcomes in the order of `cells`."""

        def run(number: int) -> CellOutcome:
            return self._sweeps[number].run(cells[number], key)

        outcomes = dict(zip(order, self._map(run, order), strict=True))
        return [outcomes[number] for number in range(len(cells))]
