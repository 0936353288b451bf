"""How the driver and every worker build the same terms, and which terms a cluster must refuse."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mmreg.cluster.messages import own_arrays
from mmreg.engine.compiled_term import CompiledTerm
from mmreg.engine.counts import Counts, Grouping
from mmreg.engine.grid import Grid, misfit, slices_of_equal_mass
from mmreg.engine.terms import Posterior, Term, arrays_in, no_refresh
from mmreg.errors import InputError
from mmreg.estimator import regularizing
from mmreg.estimator.data import Data
from mmreg.estimator.definition import ModelDefinition

AXES = ("doc", "word")
NO_SITES = dict.fromkeys(AXES, np.zeros(0, np.uint32))


def _slice_bounds(sizes: np.ndarray, n_slices: int) -> list[int]:
    """Each slice's first group, and then the number of groups."""
    slices = slices_of_equal_mass(sizes, n_slices)
    return np.searchsorted(slices, np.arange(n_slices + 1)).tolist()


class Layout:
    """The grid of `across_axes`, worked out from the groups' sizes alone, and which worker holds what of it.

    Document slice i meets word slice (i + r) mod P in round r. A worker keeps a stretch of document slices.
    """

    def __init__(self, sizes: Mapping[str, np.ndarray], n_partitions: int, n_workers: int) -> None:
        self.sizes = sizes
        self.n_partitions = n_partitions
        self.n_workers = n_workers
        self._bounds = {axis: _slice_bounds(sizes[axis], n_partitions) for axis in AXES}
        first_slices = [rank * n_partitions // n_workers for rank in range(n_workers + 1)]
        self._held = [range(first, end) for first, end in pairwise(first_slices)]

    def held_by(self, rank: int) -> range:
        """A worker's document slices."""
        return self._held[rank]

    def holder_of(self, doc_slice: int) -> int:
        """The rank of the worker that holds a document slice. The slices form a circle, so -1 is the last."""
        return next(rank for rank, held in enumerate(self._held) if doc_slice % self.n_partitions in held)

    def docs(self, rank: int) -> slice:
        """A worker's documents."""
        held = self._held[rank]
        return slice(self._bounds["doc"][held.start], self._bounds["doc"][held.stop])

    def words(self, word_slice: int) -> slice:
        """The words of a slice."""
        bounds = self._bounds["word"]
        return slice(bounds[word_slice], bounds[word_slice + 1])

    def sites(self, rank: int) -> slice:
        """Where a worker's sites stand among all. They are one stretch, as cells go by document slice first."""
        docs = self.docs(rank)
        sizes = self.sizes["doc"]
        return slice(int(sizes[: docs.start].sum()), int(sizes[: docs.stop].sum()))

    def cells(self, docs: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Each site's cell."""
        of_doc, of_word = (slices_of_equal_mass(self.sizes[axis], self.n_partitions) for axis in AXES)
        return of_doc[docs] * np.uint16(self.n_partitions) + of_word[words]


def without_sites(data: Data) -> Data:
    """The driver's data: the groups' names and the inputs."""
    groupings = {axis: Grouping(NO_SITES[axis], data.groupings[axis].names) for axis in AXES}
    return replace(data, groupings=groupings, is_narrow=False)


class Orders(NamedTuple):
    """With the labels, all that decides a sweep. The driver keeps them, to repeat the sweep if a worker is lost."""

    key: np.uint64
    settings: list[np.ndarray]  # parameters, strengths, and `global_state`
    tallies: list[np.ndarray]


def global_state(terms: Mapping[str, Term], counts: Counts) -> dict[str, list[np.ndarray]]:
    """By term, what `refresh` works out from all the counts, so that only the driver can. Tallies travel apart."""
    state: dict[str, list[np.ndarray]] = {}
    for name, term in terms.items():
        if term.local_to in AXES:
            if term.tallies:  # the driver must refresh the term, though only its tallies are sent
                state[name] = []
        elif term.tallies or term.refresh is not no_refresh:
            state[name] = own_arrays(term, counts)
    return state


@dataclass(frozen=True)
class Plan:
    """One chain, short of its sites."""

    model: ModelDefinition
    data: Data
    sizes: Mapping[str, np.ndarray]
    seed: int

    def counts(self, sites: Mapping[str, np.ndarray]) -> Counts:
        groupings = {axis: Grouping(sites[axis], names) for axis, (_, names) in self.data.groupings.items()}
        return replace(self.data, groupings=groupings).counts(self.model.n_components, self.sizes)

    def build(self, counts: Counts) -> tuple[Posterior, dict[str, Term]]:
        """The model's posterior, and the regularizers' terms."""
        groupings = {axis: Grouping(counts[axis].groups, counts.names[axis]) for axis in self.data.groupings}
        model = self.model
        data = replace(self.data, groupings=groupings)
        posterior = model.posterior(data, counts, np.random.default_rng(self.seed))
        regularizers = model.fitted_regularizers()
        return posterior, regularizing.build_terms(regularizers, counts, model.name, posterior.terms)

    def for_workers(self) -> "Plan":
        """The plan, without the inputs and learnt attributes that no term reads, such as every document's vector."""
        unread = self._unread_inputs()
        data = replace(
            self.data, inputs=_without(self.data.inputs, unread), derived=_without(self.data.derived, unread)
        )
        return replace(self, model=self.model.for_workers(), data=data)

    def _unread_inputs(self) -> set[str]:
        """The names that some regularizer keeps from its term, and that no other term needs."""
        read = {need.name for need in self.model.needs()}
        withheld: set[str] = set()
        for regularizer in self.model.fitted_regularizers().values():
            needed = {need.name for need in regularizer.needs()}
            read |= needed - set(regularizer.not_for_term)
            withheld |= set(regularizer.not_for_term)
        return withheld - read

    def require_fit(self, posterior: Posterior, terms: Mapping[str, Term]) -> None:
        """On the driver, before anything is compiled: refuse terms and moves that a cluster can't run."""
        if reason := misfit(Grid(AXES, []), posterior.counts, terms):
            raise refusal(reason)
        if posterior.moves or posterior.streams:
            raise refusal(f"{self.model.name} has moves or random streams of its own, which could span workers")
        # An array with an entry for each site shows itself by growing with the number of sites.
        longer = copy.copy(posterior.counts)
        longer.axes = dict(longer.axes)  # a term with priors by group replaces its axis
        longer.n_sites += 1
        self._require_same_shapes(terms, longer)

    def require_no_use_of_sites(self, terms: Mapping[str, Term], counts: Counts) -> None:
        """On a worker: between moves, a term must do without the sites, since no process has them all."""
        bare = copy.copy(counts)
        bare.labels = counts.labels[:0]
        bare.axes = {name: axis._replace(groups=axis.groups[:0]) for name, axis in counts.axes.items()}
        twins = self._require_same_shapes(terms, bare)
        for name, twin in twins.items():
            if _refreshed_state(name, terms[name], counts) != _refreshed_state(name, twin, bare):
                raise refusal(f"{name} goes through the sites themselves outside log_weight and update")

    def _require_same_shapes(self, terms: Mapping[str, Term], other: Counts) -> dict[str, Term]:
        """The terms, built again on counts with another number of sites. Refuses any whose arrays change shape."""
        posterior, regularizers = self.build(other)
        twins = {**posterior.terms, **regularizers}
        engines_own = [other.labels, *(axis.groups for axis in other.axes.values())]
        for name, term in terms.items():
            for array, twin in zip(arrays_in(term.state), arrays_in(twins[name].state), strict=True):
                if array.shape != twin.shape and not any(twin is each for each in engines_own):
                    raise refusal(f"{name} keeps an array with an entry for each site")
        return twins


def _without(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _refreshed_state(name: str, term: Term, counts: Counts) -> list[bytes]:
    """Refresh a term, and return the bits of its log density and of its own arrays."""
    compiled = CompiledTerm(name, term, counts)
    compiled.refresh()
    arrays = [np.array(compiled.log_density()), *own_arrays(term, counts)]
    return [array.tobytes() for array in arrays]


def refusal(reason: str) -> InputError:
    return InputError(f"This fit can't run on a cluster, since {reason}. Leave that out, or fit without cluster.")
