"""Arranges a model's sites on a grid for threads. Within a cell, they keep their order."""

from dataclasses import replace

import numpy as np

from mmreg.engine.counts import Grouping
from mmreg.engine.grid import Grid, arrange, crossed_rounds, paired_rounds, slices_of_equal_mass
from mmreg.models.data import Data

_AT_ONCE = 2**20


def across_axes(data: Data, first: str, second: str, n_partitions: int) -> Data:
    """For sites with a group on each of two axes, such as tokens."""
    cells = _site_slices(data.groupings[first], n_partitions) * np.uint16(n_partitions)
    cells += _site_slices(data.groupings[second], n_partitions)
    return _reordered(data, *arrange(cells, crossed_rounds(n_partitions), (first, second)), sites_each=1)


def within_axis(data: Data, axis: str, n_partitions: int) -> Data:
    """For pairs of sites (2p, 2p + 1) with groups on one axis, such as the ends of edges."""
    n_slices = 2 * n_partitions
    ends = _site_slices(data.groupings[axis], n_slices).reshape(-1, 2)
    cells = ends.min(axis=1) * np.uint16(n_slices) + ends.max(axis=1)
    return _reordered(data, *arrange(cells, paired_rounds(n_slices), (axis,), sites_each=2), sites_each=2)


def group_sizes(grouping: Grouping) -> np.ndarray:
    groups, sizes = grouping.groups, np.zeros(len(grouping.names), np.int64)
    for first in range(0, len(groups), _AT_ONCE):  # bincount would copy all the sites to 64 bits
        sizes += np.bincount(groups[first : first + _AT_ONCE], minlength=len(sizes))
    return sizes


def _site_slices(grouping: Grouping, n_slices: int) -> np.ndarray:
    return slices_of_equal_mass(group_sizes(grouping), n_slices)[grouping.groups]


def _reordered(data: Data, order: np.ndarray, grid: Grid, sites_each: int) -> Data:
    groupings = {
        axis: Grouping(groups.reshape(-1, sites_each)[order].ravel(), names)
        for axis, (groups, names) in data.groupings.items()
    }
    return replace(data, groupings=groupings, grid=grid)
