"""Cuts the sites into cells that share no group, so that the cells of one round can be sampled at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmreg.engine.kernels import compile_kernel

MOST_PARTITIONS = 100  # a cell's number fits 16 bits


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
    n_rounds = n_slices - 1 + n_slices % 2
    rounds = []
    for number in range(n_rounds):
        pairs = [((number + step) % n_rounds, (number - step) % n_rounds) for step in range(1, (n_rounds + 1) // 2)]
        if n_slices % 2 == 0:
            pairs.append((number, n_slices - 1))
        rounds.append([min(pair) * n_slices + max(pair) for pair in pairs])
    return [*filter(None, rounds), [i * n_slices + i for i in range(n_slices)]]


def arrange(
    cells: np.ndarray, rounds: list[list[int]], axes: tuple[str, ...], sites_each: int = 1
) -> tuple[np.ndarray, Grid]:
    """(the order that brings each cell's items together, the grid in that order), given each item's cell."""
    order, edges = np.zeros(len(cells), np.uint32), np.zeros(max(map(max, rounds)) + 2, np.int64)
    compile_kernel(_sort_by_cell, np.ascontiguousarray(cells, np.uint16), edges, order)()
    starts = (sites_each * edges).tolist()
    return order, Grid(axes, [[(starts[cell], starts[cell + 1]) for cell in cells] for cells in rounds])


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
