"""A model's input, reduced to sites, and their arrangement on a grid for threads."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from mmreg.data.categories import unify
from mmreg.data.inputs import digest_of, name_of
from mmreg.engine.counts import MOST_COMPONENTS, Counts, Grouping, Kind, group_sizes
from mmreg.engine.estimate import Estimate, Fitted, Inheritance
from mmreg.engine.grid import Grid, arrange, arrange_runs, crossed_rounds, paired_rounds, slices_of_equal_mass
from mmreg.engine.runs import Runs, by_site
from mmreg.engine.team import Team
from mmreg.errors import InputError, MachineWarning, PluginError
from mmreg.estimator.memory import memory_needed

_SITES_AT_ONCE = 2**20
_WORTH_NARROWING = 2**23  # sites
_TABLES_WHEN_INHERITING = 3  # each group has a prior and the weights of the start, besides its counts


class Trial(Protocol):
    """Tries a setting on changed data, such as with some targets hidden. It costs no more sweeps as `data.trial`."""

    def change(self, data: "Data") -> "Data":
        """What the trial samples. The sites must stay as they are."""

    def measure(self, chains: list[Estimate]) -> np.ndarray:
        """What it found, from the averages of its last sweeps. Checkpoints keep this."""

    def conclude(self, data: "Data", found: np.ndarray) -> "Data":
        """What the rest of the fit samples."""


class Counted(NamedTuple):
    """Documents × words counts, and the groups of the tokens that were made from them."""

    counts: sparse.csr_array
    docs: Any
    words: Any
    n_unseen: np.ndarray | None = None
    """If the counts are from texts, how many tokens of each got no column."""


@dataclass(frozen=True)
class Data:
    """The sites that a model samples, and all that its terms may read."""

    groupings: Mapping[str, Grouping]
    """The axes, by name. The first is that of the rows: "doc" or "node"."""
    observed: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Whatever else the model's terms need, such as each document's target."""
    grid: Grid | None = None
    """Set by the model's `partition`."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """What the model and its regularizers declared, checked, with a row for each group of the first axis."""
    derived: Mapping[str, Any] = field(default_factory=dict)
    """More inputs, which regularizers worked out from the rest."""
    fitted: Fitted | None = None
    """None in training. On new documents, what training learnt."""
    inherited: Inheritance | None = None
    """Set if this fit continues an earlier model."""
    trial: Trial | None = None
    """Set by the model's `choose_settings`, to take up the first `trial_sweeps()` of burn-in."""
    is_narrow: bool = False
    """Whether the chain's labels, groups and counts may take narrow types."""
    counted: Counted | None = None
    """Spares `word_counts` counting the tokens again. It is dropped if they are replaced."""

    def __post_init__(self) -> None:
        docs, words = (self.groupings[axis].groups if axis in self.groupings else None for axis in ("doc", "word"))
        if self.counted and (self.counted.docs is not docs or self.counted.words is not words):
            object.__setattr__(self, "counted", None)

    def with_same_sites(self, groupings: Mapping[str, Grouping], **changes: Any) -> "Data":
        """The data with its sites in another order or in other types."""
        counted = self.counted and self.counted._replace(docs=groupings["doc"].groups, words=groupings["word"].groups)
        return replace(self, groupings=groupings, counted=counted, **changes)

    @property
    def n_sites(self) -> int:
        return len(next(iter(self.groupings.values())).groups)

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.groupings.values())).names)

    def with_sites(self, kind: str, groupings: Mapping[str, Grouping], n_options: ArrayLike | None = None) -> "Data":
        """The same data with more sites, of a new kind. They have a group on the axes given, old or new, and no other.

        They choose a component, unless `n_options` says among how many other things each one chooses. Such sites
        come last, and only terms that name their kind in `over` see them.
        """
        kinds = self.kinds or {"sites": Kind(range(self.n_sites), tuple(self.groupings))}
        sites = range(self.n_sites, self.n_sites + len(next(iter(groupings.values())).groups))
        options = None if n_options is None else np.broadcast_to(n_options, len(sites)).astype(np.int64)
        if kind in (*kinds, *self.groupings, *groupings, "all"):
            raise PluginError(f"The kind {kind!r} needs a name that no axis or other kind has.")
        if options is None and any(earlier.n_options is not None for earlier in kinds.values()):
            raise PluginError(f"Add the {kind!r} sites before those with n_options.")
        if options is not None and not ((options >= 1) & (options <= MOST_COMPONENTS)).all():
            raise InputError(f"Each of the {kind!r} sites needs from 1 to {MOST_COMPONENTS:,} options.")
        joined = {}
        for axis in {**self.groupings, **groupings}:
            names = (self.groupings.get(axis) or groupings[axis]).names
            old = _groups_on(self.groupings.get(axis), self.n_sites, len(names))
            added = _groups_on(groupings.get(axis), len(sites), len(names))
            joined[axis] = Grouping(np.concatenate([old, added]), names)
        return replace(self, groupings=joined, kinds={**kinds, kind: Kind(sites, tuple(groupings), options)})

    def counts(self, n_components: int, sizes: Mapping[str, np.ndarray] | None = None) -> Counts:
        """Empty tables for one chain."""
        kinds = self.kinds if len(self.kinds) > 1 else None  # a plugin may have replaced the sites of a lone kind
        inputs = {**self.inputs, **self.derived}
        on_grid = self.grid is not None
        return Counts(
            self.groupings,
            int(n_components),
            sizes,
            kinds=kinds,
            inputs=inputs,
            fitted=self.fitted,
            inherited=self.inherited,
            is_partitioned=on_grid,
            is_narrow=self.is_narrow,
        )

    def narrowed(self) -> "Data":
        """The data in the narrowest types that hold it, if it is large enough to be worth compiling for them."""
        if self.is_narrow or not is_worth_narrowing(self.n_sites) or len(self.kinds) > 1:
            return self
        groupings = {
            axis: Grouping(groups.astype(narrowest_for(len(names)), copy=False), names)
            for axis, (groups, names) in self.groupings.items()
        }
        return self.with_same_sites(groupings, is_narrow=True)

    def word_counts(self, *, copy: bool = True) -> sparse.csr_array:
        """The tokens as documents × words. Without `copy`, it may be the user's own matrix, and is only to be read."""
        if self.counted:
            return self.counted.counts.copy() if copy else self.counted.counts
        docs = self.groupings["doc"]
        words = self.groupings["word"]
        tokens = slice(next(iter(self.kinds.values())).sites.stop if len(self.kinds) > 1 else None)
        entries = np.ones(len(docs.groups[tokens]), np.int32), (docs.groups[tokens], words.groups[tokens])
        return sparse.csr_array(entries, shape=(len(docs.names), len(words.names)))

    def memory(self, n_components: int, n_chains: int, *, is_inheriting: bool = False) -> int:
        n_groups = sum(len(grouping.names) for grouping in self.groupings.values())
        n_groups *= _TABLES_WHEN_INHERITING if self.inherited or is_inheriting else 1
        has_runs = any(isinstance(grouping.groups, Runs) for grouping in self.groupings.values())
        return memory_needed(self.n_sites, n_groups, len(self.groupings), n_components, n_chains, has_runs)

    def digest(self) -> str:
        digest = hashlib.sha256(digest_of(self.inputs).encode() if self.inputs else b"")
        for axis, (groups, _) in self.groupings.items():
            digest.update(axis.encode())
            for first in range(0, len(groups), _SITES_AT_ONCE):
                part = groups[first : first + _SITES_AT_ONCE]
                digest.update(np.ascontiguousarray(part, np.uint32 if self.is_narrow else None).data)
        for name, array in self.observed.items():
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(array).data)
        if self.inherited:
            for array in (*self.inherited.priors.values(), *self.inherited.start.values()):
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def is_worth_narrowing(n_sites: int) -> bool:
    """Whether the memory that narrow types save is worth compiling for them."""
    return n_sites >= _WORTH_NARROWING


def narrowest_for(n_groups: int) -> type:
    return np.uint16 if n_groups < 2**16 else np.uint32


def _groups_on(grouping: Grouping | None, n_sites: int, n_groups: int) -> np.ndarray:
    """The sites' groups on an axis. Sites that have none there get the number after the last group's."""
    return np.full(n_sites, n_groups, np.uint32) if grouping is None else np.asarray(grouping.groups, np.uint32)


def groupings_from_columns(columns: Any, base: str, existing: Mapping[str, Grouping]) -> dict[str, Grouping]:
    """New axes from columns with a value for each group of the axis `base`. Missing values share the group ""."""
    if not isinstance(columns, Mapping | pd.DataFrame):
        raise InputError(f"groupings must be a dict or DataFrame of columns, not {type(columns).__name__}.")
    sites, names = existing[base]
    added = {}
    for name, column in columns.items():
        if name in existing or name == "all":
            raise InputError(f"The model has a {name!r} axis of its own. Give the grouping another name.")
        if np.shape(column) != (len(names),):
            raise InputError(f"The grouping {name!r} needs one value for each {base}: {len(names):,} of them.")
        cells = unify("" if pd.isna(value) else name_of(value) for value in column)
        codes, values = pd.factorize(np.array(cells, object), sort=True)
        added[str(name)] = Grouping(codes.astype(np.uint32)[sites], values)
    return added


def across_axes(data: Data, first: str, second: str, n_partitions: int, n_threads: int = 1) -> Data:
    """A `partition` for sites with a group on each of two axes, such as tokens."""
    if len(data.kinds) > 1:
        return without_grid(data, "a grid takes only one kind of site")
    rows = data.groupings[first]
    columns = data.groupings[second]
    if isinstance(rows.groups, Runs):
        slices = [slices_of_equal_mass(group_sizes(each), n_partitions) for each in (rows, columns)]
        with Team(n_threads) as team:
            axes = (first, second)
            runs, others, grid = arrange_runs(rows.groups, columns.groups, slices, n_partitions, axes, team.map)
        groupings = {first: Grouping(runs, rows.names), second: Grouping(others, columns.names)}
        return data.with_same_sites(groupings, grid=grid)
    cells = _site_slices(rows, n_partitions) * np.uint16(n_partitions)
    cells += _site_slices(columns, n_partitions)
    order, grid = arrange(cells, crossed_rounds(n_partitions), (first, second))
    return _reordered(data, order, grid, sites_each=1)


def within_axis(data: Data, axis: str, n_partitions: int) -> Data:
    """A `partition` for pairs of sites (2p, 2p + 1) with groups on one axis, such as the ends of edges."""
    if len(data.kinds) > 1:
        return without_grid(data, "a grid takes only one kind of site")
    n_slices = 2 * n_partitions
    ends = _site_slices(data.groupings[axis], n_slices).reshape(-1, 2)
    cells = ends.min(axis=1) * np.uint16(n_slices) + ends.max(axis=1)
    order, grid = arrange(cells, paired_rounds(n_slices), (axis,), sites_each=2)
    return _reordered(data, order, grid, sites_each=2)


def without_grid(data: Data, reason: str) -> Data:
    warnings.warn(f"Each chain runs on one thread, since {reason}.", MachineWarning, stacklevel=3)
    return data


def _site_slices(grouping: Grouping, n_slices: int) -> np.ndarray:
    return by_site(grouping.groups, slices_of_equal_mass(group_sizes(grouping), n_slices))


def _reordered(data: Data, order: np.ndarray, grid: Grid, sites_each: int) -> Data:
    groupings = {
        axis: Grouping(groups.reshape(-1, sites_each)[order].ravel(), names)
        for axis, (groups, names) in data.groupings.items()
    }
    return data.with_same_sites(groupings, grid=grid)
