"""Sites, the axes that group them, and each axis's groups × K table of counts."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.kernels import compile_kernel
from mmreg.errors import InputError

MOST_SITES = 2**31 - 1  # a group's count is 32 bits
MOST_COMPONENTS = 2**16 - 1  # a label is 16
_TABULATED = 256
_CACHE_LINE = 64


class Grouping(NamedTuple):
    """How one axis divides the sites: each site's group, and what the user calls each group."""

    groups: np.ndarray
    names: Sequence[Any] | np.ndarray


class Axis(NamedTuple):
    """One axis as compiled code sees it. The engine keeps `counts` current; terms only read it."""

    groups: np.ndarray  # (sites,) the group of each site
    counts: np.ndarray  # (groups, K) how many of a group's sites have each label
    sizes: np.ndarray  # (groups,) how many sites a group has
    prior: np.ndarray  # (K,) the model's pseudo-counts on this axis, or zeros


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start a cache line and have a spare one after them, which no other thread's array can share."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(n_bytes + 2 * _CACHE_LINE, np.uint8)
    first = -buffer.ctypes.data % _CACHE_LINE
    return buffer[first : first + n_bytes].view(dtype).reshape(shape)


def table(n_rows: int, n_components: int, dtype: type = np.int32) -> np.ndarray:
    """Zeros, with room after the last row for a vector load to overshoot."""
    return aligned_zeros((n_rows, n_components), dtype)


class Counts:
    """Every site's label and every axis's counts. `counts["doc"]` is an `Axis`; the axis "all" has a single group."""

    def __init__(
        self, groupings: Mapping[str, Grouping], n_components: int, sizes: Mapping[str, np.ndarray] | None = None
    ) -> None:
        """If other processes hold some of the sites, `sizes` has the whole groups' sizes, and `n_sites` counts all."""
        self.n_components = n_components
        self.n_sites = len(next(iter(groupings.values())).groups)
        self.labels = np.zeros(self.n_sites, np.uint16)
        self.names = {axis: grouping.names for axis, grouping in groupings.items()} | {"all": ["all"]}
        self.axes = {axis: self._new_axis(axis, grouping) for axis, grouping in groupings.items()}
        for axis, whole in (sizes or {}).items():
            self.axes[axis].sizes[:], self.n_sites = whole, int(whole.sum())
        self.axes["all"] = Axis(
            # With fewer than two entries, numba would take it for a contiguous array and compile everything again.
            groups=np.broadcast_to(np.uint32(0), max(len(self.labels), 2)),
            counts=table(1, n_components, np.int64),
            sizes=np.array([self.n_sites], np.int64),
            prior=np.zeros(n_components),
        )

    def _new_axis(self, name: str, grouping: Grouping) -> Axis:
        groups, n_groups = np.ascontiguousarray(grouping.groups, np.uint32), len(grouping.names)
        if groups.shape != (self.n_sites,) or (self.n_sites and groups.max() >= n_groups):
            raise InputError(f"The axis {name!r} must put each of {self.n_sites} sites in one of {n_groups} groups.")
        axis = Axis(
            groups, table(n_groups, self.n_components), np.zeros(n_groups, np.int64), np.zeros(self.n_components)
        )
        compile_kernel(_measure_groups, axis)()
        return axis

    def __getitem__(self, axis: str) -> Axis:
        if axis not in self.axes:
            raise InputError(f"There is no {axis!r} axis. The axes are: {', '.join(self.axes)}.")
        return self.axes[axis]

    @property
    def totals(self) -> np.ndarray:
        """(K,) how many sites have each label."""
        return self.axes["all"].counts[0]

    def assign(self, labels: np.ndarray) -> None:
        """Give every site a label, and count afresh."""
        if labels.shape != self.labels.shape or (
            labels.size and not 0 <= labels.min() <= labels.max() < self.n_components
        ):
            raise InputError(f"Expected {self.n_sites} labels from 0 to {self.n_components - 1}.")
        self.labels[:] = labels
        for axis in self.axes.values():
            axis.counts.fill(0)
            compile_kernel(add_labels, axis, self.labels)()


def count_move(axis: Axis, site: int, old: int, new: int) -> None:
    group = axis.groups[site]
    axis.counts[group, old] -= 1
    axis.counts[group, new] += 1


def mean_entropy(axis: Axis) -> float:
    """The entropy in bits of a group's raw counts, averaged over the groups that have sites."""
    n_log_n = np.zeros(_TABULATED)
    for n in range(2, _TABULATED):
        n_log_n[n] = n * np.log2(n)
    total, n_groups = 0.0, 0
    for group in range(len(axis.sizes)):
        size, within = axis.sizes[group], 0.0
        if size > 0:
            for k in range(axis.counts.shape[1]):
                n = axis.counts[group, k]
                within += n_log_n[np.uint32(n)] if n < _TABULATED else n * np.log2(np.float64(n))
            total += max(np.log2(size) - within / size, 0.0)
            n_groups += 1
    return total / max(n_groups, 1)


def _measure_groups(axis: Axis) -> None:
    for site in range(len(axis.groups)):
        axis.sizes[axis.groups[site]] += 1


def add_labels(axis: Axis, labels: np.ndarray) -> None:
    for site in range(len(labels)):
        axis.counts[axis.groups[site], labels[site]] += 1
