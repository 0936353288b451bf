"""Terms on tiny data, driven from Python one move at a time."""

import itertools
from collections.abc import Mapping

import numpy as np

from mmreg.engine.counts import Counts, count_move
from mmreg.engine.probes import Probe
from mmreg.engine.terms import Term
from mmreg.errors import PluginError


class Bench:
    def __init__(self, counts: Counts, terms: Mapping[str, Term]) -> None:
        self.counts = counts
        self.probes = {name: Probe(name, term, counts) for name, term in terms.items()}
        self.allowed = np.ones((counts.n_sites, counts.n_components), bool)
        for term in terms.values():
            if term.clamp:
                self.allowed &= term.clamp.allowed[counts[term.clamp.axis].groups]
        if not self.allowed.any(axis=1).all():
            raise PluginError(f"The clamps leave no component for site {self.allowed.any(axis=1).argmin()}.")
        self.labellings = np.array(list(itertools.product(*map(np.flatnonzero, self.allowed))))
        """Every one that the clamps allow."""

    def count(self, labels: np.ndarray) -> None:
        """Set the labels and the counts, and tell no term."""
        self.counts.labels[:] = labels
        for axis in self.counts.axes.values():
            axis.counts.fill(0)
            np.add.at(axis.counts, (axis.groups[: len(labels)], labels), 1)

    def start_from(self, labels: np.ndarray) -> None:
        self.count(labels)
        for probe in self.probes.values():
            probe.refresh()

    def move(self, site: int, new: int) -> None:
        """As the engine does it: the label, then the counts, then the terms."""
        old = int(self.counts.labels[site])
        self.counts.labels[site] = new
        for axis in self.counts.axes.values():
            count_move(axis, site, old, new)
        for probe in self.probes.values():
            probe.update(site, old, new)

    def moves(self) -> list[tuple[int, int, int]]:
        """Every (site, old, new) that could come next."""
        labels = self.counts.labels.tolist()
        return [(site, labels[site], new) for site, new in np.argwhere(self.allowed).tolist() if new != labels[site]]

    def fit_parameters(self) -> None:
        """Parameters often start at zero, where a mistake in their use wouldn't show."""
        self.count(self.labellings[np.random.default_rng(0).integers(len(self.labellings))])
        for probe in self.probes.values():
            if probe.term.refit:
                probe.refresh()
                probe.term.refit()

    def probabilities(self) -> np.ndarray:
        """Of each labelling, from the log densities alone."""
        logs = np.zeros(len(self.labellings))
        for row, labels in enumerate(self.labellings):
            self.start_from(labels)
            logs[row] = sum(probe.log_density() for probe in self.probes.values())
        if not np.isfinite(logs.max()):
            raise PluginError(f"A log density is NaN or infinite at the labels {self.labellings[logs.argmax()]}.")
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()
