"""Cuts the sites into cells that share no group, so that the cells of one round can be sampled at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
    order = np.argsort(cells, kind="stable")
    numbers = np.arange(max(map(max, rounds)) + 2, dtype=cells.dtype)
    starts = (sites_each * np.searchsorted(cells[order], numbers)).tolist()
    return order, Grid(axes, [[(starts[cell], starts[cell + 1]) for cell in cells] for cells in rounds])
