"""How the driver and every worker build the same terms, and which terms a cluster must refuse."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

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


class Layout:
    """The grid of `across_axes`, worked out from the groups' sizes alone, and which worker holds what of it.

    Document slice i meets word slice (i + r) mod P in round r. A worker keeps a stretch of document slices.
    """

    def __init__(self, sizes: Mapping[str, np.ndarray], n_partitions: int, n_workers: int) -> None:
        self.sizes = sizes
        self.n_partitions = n_partitions
        self.n_workers = n_workers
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
        docs = self.docs(rank)
        sizes = self.sizes["doc"]
        return slice(int(sizes[: docs.start].sum()), int(sizes[: docs.stop].sum()))

    def cells(self, docs: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Each site's cell."""
        of_doc, of_word = (slices_of_equal_mass(self.sizes[axis], self.n_partitions) for axis in AXES)
        return of_doc[docs] * np.uint16(self.n_partitions) + of_word[words]


NO_SITES = dict.fromkeys(AXES, np.zeros(0, np.uint32))


class Orders(NamedTuple):
    """With the labels, all that decides a sweep. The driver keeps them, to repeat the sweep if a worker is lost."""

    key: np.uint64
    settings: list[np.ndarray]  # parameters, strengths, and `global_state`
    tallies: list[np.ndarray]


def global_state(terms: Mapping[str, Term], counts: Counts) -> dict[str, list[np.ndarray]]:
    """By term, what `refresh` works out from all the counts, so that only the driver can. Tallies travel apart."""
    return {
        name: [] if term.local_to in AXES else own_arrays(term, counts)
        for name, term in terms.items()
        if term.tallies or (term.local_to not in AXES and term.refresh is not no_refresh)
    }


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
        """Without the inputs and learnt attributes that no term reads, such as every document's vector."""
        model = copy.copy(self.model)
        regularizers = self.model.fitted_regularizers()
        read = {each.name for each in model.needs()} | {
            each.name for one in regularizers.values() for each in one.needs() if each.name not in one.not_for_term
        }
        unread = {name for one in regularizers.values() for name in one.not_for_term} - read
        model.regularizer_state_ = {
            label: {name: value for name, value in state.items() if name not in regularizers[label].not_for_term}
            for label, state in getattr(model, "regularizer_state_", {}).items()
        }
        inputs, derived = (
            {name: value for name, value in given.items() if name not in unread}
            for given in (self.data.inputs, self.data.derived)
        )
        return replace(self, model=model, data=replace(self.data, inputs=inputs, derived=derived))

    def require_fit(self, posterior: Posterior, terms: Mapping[str, Term]) -> None:
        """On the driver, before anything is compiled."""
        if reason := misfit(Grid(AXES, []), posterior.counts, terms):
            raise refusal(reason)
        if posterior.moves or posterior.runs:
            raise refusal(f"{self.model.name} has moves or random streams of its own, which could span workers")
        longer = copy.copy(posterior.counts)
        longer.axes = dict(longer.axes)  # a term with priors by group replaces its axis
        longer.n_sites += 1
        self._require_same_shapes(terms, longer)

    def require_no_use_of_sites(self, terms: Mapping[str, Term], counts: Counts) -> None:
        """On a worker: between moves, a term must do without the sites, since no process has them all."""
        bare = copy.copy(counts)
        bare.labels = counts.labels[:0]
        bare.axes = {name: axis._replace(groups=axis.groups[:0]) for name, axis in counts.axes.items()}
        for name, twin in self._require_same_shapes(terms, bare).items():
            found = []
            for compiled, held in (
                (CompiledTerm(name, terms[name], counts), counts),
                (CompiledTerm(name, twin, bare), bare),
            ):
                compiled.refresh()
                found.append([np.array(compiled.log_density()), *own_arrays(compiled.term, held)])
            if any(one.tobytes() != other.tobytes() for one, other in zip(*found, strict=True)):
                raise refusal(f"{name} goes through the sites themselves outside log_weight and update")

    def _require_same_shapes(self, terms: Mapping[str, Term], other: Counts) -> dict[str, Term]:
        posterior, regularizers = self.build(other)
        twins = {**posterior.terms, **regularizers}
        engines = [other.labels, *(axis.groups for axis in other.axes.values())]
        for name, term in terms.items():
            for array, twin in zip(arrays_in(term.state), arrays_in(twins[name].state), strict=True):
                if array.shape != twin.shape and not any(twin is each for each in engines):
                    raise refusal(f"{name} keeps an array with an entry for each site")
        return twins


def refusal(reason: str) -> InputError:
    return InputError(f"This fit can't run on a cluster, since {reason}. Leave that out, or fit without cluster.")
