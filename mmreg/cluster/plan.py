"""How the driver and every worker build the same terms, and which terms a cluster must refuse."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmreg.cluster.layout import AXES
from mmreg.cluster.parcels import own_arrays
from mmreg.engine.counts import Counts, Grouping
from mmreg.engine.grid import Grid
from mmreg.engine.parallel import misfit
from mmreg.engine.probes import Probe
from mmreg.engine.terms import Posterior, Term, arrays_in, no_refresh
from mmreg.errors import InputError
from mmreg.models import regularizing
from mmreg.models.base import Model
from mmreg.models.data import Data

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

    model: Model
    data: Data
    sizes: Mapping[str, np.ndarray]
    seed: int

    def counts(self, sites: Mapping[str, np.ndarray]) -> Counts:
        groupings = {axis: Grouping(sites[axis], names) for axis, (_, names) in self.data.groupings.items()}
        return Counts(groupings, int(self.model.n_components), self.sizes)

    def build(self, counts: Counts) -> tuple[Posterior, dict[str, Term]]:
        """The model's posterior, and the regularizers' terms."""
        groupings = {axis: Grouping(counts[axis].groups, counts.names[axis]) for axis in self.data.groupings}
        model, data = self.model, replace(self.data, groupings=groupings)
        posterior = model.posterior(data, counts, np.random.default_rng(self.seed))
        regularizers = regularizing.by_label(model.regularizers)
        return posterior, regularizing.build_terms(regularizers, counts, model.name, posterior.terms)

    def require_fit(self, posterior: Posterior, terms: Mapping[str, Term]) -> None:
        """On the driver, before anything is compiled."""
        if reason := misfit(Grid(AXES, []), posterior.counts, terms):
            raise refusal(reason)
        if posterior.moves or posterior.runs:
            raise refusal(f"{self.model.name} has moves or runs of its own, which could span workers")
        longer = copy.copy(posterior.counts)
        longer.n_sites += 1
        self._require_same_shapes(terms, longer)

    def require_no_use_of_sites(self, terms: Mapping[str, Term], counts: Counts) -> None:
        """On a worker: between moves, a term must do without the sites, since no process has them all."""
        bare = copy.copy(counts)
        bare.labels = counts.labels[:0]
        bare.axes = {name: axis._replace(groups=axis.groups[:0]) for name, axis in counts.axes.items()}
        for name, twin in self._require_same_shapes(terms, bare).items():
            found = []
            for probe, held in ((Probe(name, terms[name], counts), counts), (Probe(name, twin, bare), bare)):
                probe.refresh()
                found.append([np.array(probe.log_density()), *own_arrays(probe.term, held)])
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
