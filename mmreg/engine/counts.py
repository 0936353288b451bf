"""Sites, the axes that group them, and each axis's groups × K table of counts."""

import copy
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.estimate import Fitted, Inheritance
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.runs import Runs, by_site
from mmreg.engine.team import Map
from mmreg.engine.vectors import LANES, lowest_bit, non_zero_bits, opaque
from mmreg.errors import InputError

MOST_SITES = 2**31 - 1  # a group's count has 32 bits
MOST_COMPONENTS = 2**16 - 1  # a label has 16 bits
_TABULATED = 256  # for a smaller count n, n log n is looked up
_WORTH_LISTING = 32  # components: with fewer, going through a whole row is as quick as listing those in use
_BITS = 64  # in the integer that marks which components are in use
_WORTH_COMPILING = 2**21  # sites
_CACHE_LINE = 64  # bytes
_HUGE_PAGE = 2**21  # bytes


class Grouping(NamedTuple):
    """How one axis divides the sites: each site's group, and what the user calls each group."""

    groups: Any
    """An array; or `Runs`, if every plugin `takes_runs`."""
    names: Sequence[Any] | np.ndarray


class Kind(NamedTuple):
    """Consecutive sites of one sort, such as a corpus's tokens or the ends of its links."""

    sites: range
    axes: tuple[str, ...]
    """The axes on which the sites have a group. On any other axis, their group is the number one past the last."""
    n_options: np.ndarray | None = None
    """For sites that choose something other than a component: how many options each has. No axis counts them."""


class Axis(NamedTuple):
    """One axis as compiled code sees it. The engine keeps `counts` current; terms only read it."""

    groups: Any  # (sites,) the group of each site: an array, or `Runs` if every plugin `takes_runs`
    counts: np.ndarray  # (groups, K) how many of a group's sites have each label
    sizes: np.ndarray  # (groups,) how many sites a group has
    prior: np.ndarray  # (K,) the model's pseudo-counts on this axis, or zeros. If they differ by group, their mean
    group_priors: np.ndarray = np.zeros((0, 0))  # (groups, K) if they differ by group, or else empty


def prior_of(axis: Axis, group: int, k: int) -> float:
    """One group's pseudo-count of the component k, whether or not the prior differs by group."""
    return axis.group_priors[group, k] if len(axis.group_priors) else axis.prior[k]


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start a cache line. Spare zeros follow, so that no other thread's array shares their last line.

    A large array starts a huge page, and is padded to a size for which NumPy asks Linux for such pages. With small
    pages, looking up the addresses of rows that are read in no order takes longer than fetching them.
    """
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    boundary = _HUGE_PAGE if n_bytes >= _HUGE_PAGE // 4 else _CACHE_LINE
    buffer = np.zeros(n_bytes + 3 * boundary, np.uint8)  # up to one boundary goes to aligning, and two stay spare
    first = -buffer.ctypes.data % boundary
    return buffer[first : first + n_bytes].view(dtype).reshape(shape)


def table(n_rows: int, n_components: int, dtype: type = np.int32) -> np.ndarray:
    """Zeros, with room after the last row for a vector load to overshoot."""
    return aligned_zeros((n_rows, n_components), dtype)


def group_sizes(grouping: Grouping) -> np.ndarray:
    """How many sites each group has. A site with the number after the last group's is in none."""
    groups = grouping.groups
    sizes = np.zeros(len(grouping.names) + 1, np.int64)
    if isinstance(groups, Runs):
        np.add.at(sizes, groups.owners, groups.lengths)
    elif len(groups) < _WORTH_COMPILING:
        sizes += np.bincount(groups, minlength=len(sizes))
    else:
        compile_kernel(_add_sizes, groups, sizes, allocates=False)()
    return sizes[:-1]


def _add_sizes(groups: np.ndarray, sizes: np.ndarray) -> None:
    for group in groups:
        if group < len(sizes):
            sizes[group] += 1


def _options_by_site(n_counted: int, n_components: int, choices: list[np.ndarray]) -> np.ndarray:
    """K for each site that chooses a component, and then the other kinds' `n_options`. Empty without such kinds."""
    if not choices:
        return np.zeros(0, np.int64)
    return np.concatenate([np.full(n_counted, n_components), *choices])


class Counts:
    """Every site's label and every axis's counts. `counts["doc"]` is an `Axis`; the axis "all" has a single group."""

    def __init__(
        self,
        groupings: Mapping[str, Grouping],
        n_components: int,
        sizes: Mapping[str, np.ndarray] | None = None,
        *,
        kinds: Mapping[str, Kind] | None = None,
        inputs: Mapping[str, Any] | None = None,
        fitted: Fitted | None = None,
        inherited: Inheritance | None = None,
        is_partitioned: bool = False,
        is_narrow: bool = False,
    ) -> None:
        """`sizes` is given if other processes hold some of the sites: by axis, each group's size over all processes.

        Then `n_sites` counts every process's sites. `is_narrow` lets labels, groups and counts take smaller types.
        """
        self.n_components = n_components
        self._is_narrow = is_narrow
        self.n_sites = len(next(iter(groupings.values())).groups)
        label_type = np.uint8 if is_narrow and n_components <= np.iinfo(np.uint8).max else np.uint16
        self.labels = np.zeros(self.n_sites, label_type)
        self.kinds = kinds or {"sites": Kind(range(self.n_sites), tuple(groupings))}
        self.inputs = inputs or {}
        """What the plugins declared that they read, by name, with a row for each group of the first axis."""
        self.fitted = fitted
        """None in training. On new data, what training learnt: then every axis but the first is `frozen`."""
        self.inherited = inherited
        """Set if this fit continues an earlier model."""
        self.is_partitioned = is_partitioned or sizes is not None
        """Whether threads or workers share the sites. Then a term mustn't read or write another group's state."""
        choices = [kind.n_options for kind in self.kinds.values() if kind.n_options is not None]
        self.n_counted = self.n_sites - sum(map(len, choices))
        """How many sites choose a component. They come first."""
        self.n_options = _options_by_site(self.n_counted, n_components, choices)
        """(sites,) how many labels each site can take; empty if that is K for all."""

        self.names = {axis: grouping.names for axis, grouping in groupings.items()} | {"all": ["all"]}
        self.frozen = self._frozen_axes(groupings, fitted) if fitted else {}
        """Axes that hold the counts of training, which no move changes."""
        self.least_priors: dict[str, float] = {}
        """By axis, a floor under a prior that is being learnt. A regularizer that acts meanwhile may set one."""
        self.axes = {axis: self._new_axis(axis, groupings[axis]) for axis in groupings if axis not in self.frozen}
        for axis, whole in (sizes or {}).items():
            self.axes[axis].sizes[:] = whole
            self.n_sites = int(whole.sum())
        self._masks: dict[tuple[str, ...], np.ndarray] = {}  # by the kinds that a mask holds
        self.partial_totals = {
            axis: table(1, n_components, np.int64)[0]
            for axis in self.axes
            if self.kinds_in([axis]) != self.kinds_in(["all"])
        }
        """(K,) how many sites have each label, for each axis that covers only some kinds of site."""
        self.axes["all"] = self._axis_of_all(self.n_counted if choices else self.n_sites)

    def _axis_of_all(self, size: int) -> Axis:
        return Axis(
            # With fewer than two entries, numba would take it for a contiguous array and compile everything again.
            groups=np.broadcast_to(np.uint32(0), max(len(self.labels), 2)),
            counts=table(1, self.n_components, np.int64),
            sizes=np.array([size], np.int64),
            prior=np.zeros(self.n_components),
        )

    def _checked_groups(self, name: str, grouping: Grouping) -> np.ndarray | Runs:
        """Each site's group, in the type that compiled code takes."""
        groups = grouping.groups
        n_groups = len(grouping.names)
        if isinstance(groups, Runs):
            shape = (len(groups),)
            covered = [groups.owners]
        else:
            group_type = np.uint16 if self._is_narrow and groups.dtype == np.uint16 else np.uint32
            groups = np.ascontiguousarray(groups, group_type)
            shape = groups.shape
            covered = [groups[kind.sites.start : kind.sites.stop] for kind in self.kinds.values() if name in kind.axes]
        if shape != (self.n_sites,) or any(part.size and part.max() >= n_groups for part in covered):
            raise InputError(f"The axis {name!r} must put each of {self.n_sites} sites in one of {n_groups} groups.")
        return groups

    def _new_axis(self, name: str, grouping: Grouping) -> Axis:
        groups = self._checked_groups(name, grouping)
        counted = groups if self.n_counted == len(groups) else groups[: self.n_counted]
        sizes = group_sizes(Grouping(counted, grouping.names))
        count_type = np.int16 if self._is_narrow and sizes.max(initial=0) <= np.iinfo(np.int16).max else np.int32
        return Axis(groups, table(len(sizes), self.n_components, count_type), sizes, np.zeros(self.n_components))

    def _frozen_axes(self, groupings: Mapping[str, Grouping], fitted: Fitted) -> dict[str, Axis]:
        _, *later_axes = groupings
        return {name: self._frozen_axis(name, groupings[name], fitted) for name in later_axes}

    def _frozen_axis(self, name: str, grouping: Grouping, fitted: Fitted) -> Axis:
        if name not in fitted.counts or len(fitted.counts[name]) != len(grouping.names):
            raise InputError(f"On new data, the axis {name!r} must have the groups that it had in training.")
        counts = fitted.counts[name]
        prior = fitted.priors[name]
        sizes = fitted.once(("sizes", name), lambda: counts.sum(axis=1))
        axis = Axis(self._checked_groups(name, grouping), counts, sizes, prior)
        if prior.ndim == 1:
            return axis
        mean_prior = fitted.once(("mean prior", name), lambda: prior.mean(axis=0))
        return axis._replace(prior=mean_prior, group_priors=prior)

    def __getitem__(self, axis: str) -> Axis:
        if axis not in self.names:
            raise InputError(f"There is no {axis!r} axis. The axes are: {', '.join(self.names)}.")
        return self.axes[axis] if axis in self.axes else self.frozen[axis]

    @property
    def totals(self) -> np.ndarray:
        """(K,) how many sites have each label."""
        return self.axes["all"].counts[0]

    def by_site(self, axis: str, values: np.ndarray) -> np.ndarray:
        """For each site, the entry in `values` of its group on an axis."""
        return by_site(self[axis].groups, values)

    def totals_of(self, axis: str) -> np.ndarray:
        """(K,) how many of the sites that an axis covers have each label."""
        return self.partial_totals.get(axis, self.totals)

    def kinds_in(self, names: Collection[str]) -> list[str]:
        """The kinds that are named, and those that a named axis counts."""
        if len(self.kinds) == 1:
            return list(self.kinds)
        if unknown := set(names) - {*self.kinds, *self.names}:
            raise InputError(f"{min(unknown)!r} is no kind of site or axis: {', '.join([*self.kinds, *self.names])}.")

        def is_counted(kind: Kind) -> bool:
            return kind.n_options is None and any(axis in names for axis in ("all", *kind.axes))

        return [name for name, kind in self.kinds.items() if name in names or is_counted(kind)]

    def mask(self, names: Collection[str]) -> np.ndarray | None:
        """True for each site of `kinds_in(names)`. None if that is every site, which then needs no test."""
        chosen = tuple(self.kinds_in(names))
        if len(chosen) < len(self.kinds) and chosen not in self._masks:
            sizes = [len(kind.sites) for kind in self.kinds.values()]
            self._masks[chosen] = np.repeat([name in chosen for name in self.kinds], sizes)
        return self._masks.get(chosen)

    def first_kind(self) -> "Counts":
        """A view of the first kind of site alone, for code that knows of no others."""
        if len(self.kinds) == 1:
            return self
        view = copy.copy(self)
        name, kind = next(iter(self.kinds.items()))
        view.kinds = {name: kind}
        view.n_sites = len(kind.sites)
        view.labels = self.labels[: len(kind.sites)]
        axes = {axis_name: self[axis_name] for axis_name in (*kind.axes, "all")}
        view.axes = {axis_name: axis._replace(groups=axis.groups[: view.n_sites]) for axis_name, axis in axes.items()}
        return view

    def give_group_priors(self, axis: str, priors: np.ndarray) -> Axis:
        """Let each group have its own prior. Terms that took the axis before this see only the mean."""
        self.axes[axis] = self[axis]._replace(group_priors=np.array(priors, float, order="C"))
        self.axes[axis].prior[:] = priors.mean(axis=0)
        return self.axes[axis]

    def assign(self, labels: np.ndarray, map: Map = map) -> None:
        """Give every site a label, and count afresh. Each axis is a job for `map`."""
        if not self._are_valid(labels):
            raise InputError(f"Expected {self.n_sites} labels from 0 to {self.n_components - 1}.")
        self.labels[:] = labels

        def count(axis: Axis) -> None:
            axis.counts.fill(0)
            compile_kernel(add_labels, axis, self.labels[: self.n_counted], allocates=False)()

        others = [axis for name, axis in self.axes.items() if name != "all"]
        list(map(count, others))
        if len(self.kinds) == 1:  # any other axis has counted every site
            self.totals[:] = min((axis.counts for axis in others), key=len).sum(axis=0)
        else:
            count(self.axes["all"])
        self.add_up_partial_totals()

    def _are_valid(self, labels: np.ndarray) -> bool:
        if labels.shape != self.labels.shape or labels.min(initial=0) < 0:
            return False
        if len(self.n_options):
            return bool((labels < self.n_options).all())
        return labels.max(initial=0) < self.n_components

    def add_up_partial_totals(self) -> None:
        for name, totals in self.partial_totals.items():
            totals[:] = self[name].counts.sum(axis=0)


def count_move(axis: Axis, site: int, old: int, new: int) -> None:
    group = axis.groups[site]
    axis.counts[group, old] -= 1
    axis.counts[group, new] += 1


def list_used(counts: np.ndarray, group: int, used: np.ndarray) -> int:
    """Write into `used` the components whose count in a row of a `table` isn't zero, and return how many there are.

    `used` must come from `all_components`. A short row keeps that whole list, as looking would save no time.
    """
    n_components = counts.shape[1]
    n_used = 0
    if n_components < _WORTH_LISTING:
        return n_components
    for first in range(0, n_components, _BITS):
        bits = 0  # one for each component from `first` on, set if the component is used
        width = min(n_components - first, _BITS)
        start = 0
        while start < width:
            bits |= non_zero_bits(counts, np.int64(group) * n_components + first + start) << start
            start = opaque(start + 2 * LANES)
        within_row = -1 if width == _BITS else (1 << width) - 1
        bits &= within_row
        while bits:
            used[np.uint32(n_used)] = first + lowest_bit(bits)
            bits &= bits - 1  # clears the lowest bit
            n_used += 1
    return n_used


def all_components(counts: np.ndarray) -> np.ndarray:
    """The numbers from 0 to K - 1: the buffer that `list_used` takes as `used`."""
    used = np.empty(counts.shape[1], np.uint16)
    for k in range(len(used)):
        used[k] = k
    return used


def _n_log_n(n: int, known: np.ndarray) -> float:
    return known[np.uint32(n)] if n < _TABULATED else n * np.log2(np.float64(n))


def mean_entropy(axis: Axis) -> float:
    """The entropy in bits of a group's raw counts, averaged over the groups that have sites."""
    n_log_n = np.zeros(_TABULATED)
    for n in range(2, _TABULATED):
        n_log_n[n] = n * np.log2(n)
    total = 0.0
    n_groups = 0
    used = all_components(axis.counts)
    for group in range(len(axis.sizes)):
        size = axis.sizes[group]
        sum_n_log_n = 0.0
        if size > 0:
            for i in range(list_used(axis.counts, group, used)):
                sum_n_log_n += _n_log_n(axis.counts[group, used[i]], n_log_n)
            total += max(np.log2(size) - sum_n_log_n / size, 0.0)
            n_groups += 1
    return total / max(n_groups, 1)


def add_labels(axis: Axis, labels: np.ndarray) -> None:
    for site in range(len(labels)):
        if axis.groups[site] < len(axis.sizes):
            axis.counts[axis.groups[site], labels[site]] += 1
