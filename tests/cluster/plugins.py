"""Regularizers as an outsider would write them. Workers import this module by name."""

from typing import NamedTuple

import numpy as np

import mmreg
from mmreg.plugins import Axis, Term


def gini(counts):
    return 1 - (counts**2).sum() / counts.sum() ** 2


class _Use(NamedTuple):
    words: Axis
    weights: np.ndarray  # (V,)
    use: np.ndarray  # (K,) the weights of each topic's tokens, summed


def _log_weight(state, site, old, new):
    weight = state.weights[state.words.groups[site]]
    return -0.01 * weight * (state.use[new] - state.use[old] + weight)


def _update(state, site, old, new):
    weight = state.weights[state.words.groups[site]]
    state.use[old] -= weight
    state.use[new] += weight


def _log_density(state):
    return -0.005 * (state.use**2).sum()


def _refresh(state):
    state.use[:] = 0
    for word in range(len(state.weights)):
        for k in range(len(state.use)):
            state.use[k] += state.weights[word] * state.words.counts[word, k]


def _from_sites(state):
    total = 0.0
    for site in range(len(state.words.groups)):
        total += state.weights[state.words.groups[site]]
    return total


class EvenUse(mmreg.Regularizer):
    """Not local to any axis, with a tally of floats. `flaw` makes it unfit for a cluster."""

    over = "word"
    flaw: str | None = None

    def term(self, counts):
        words = counts["word"]
        weights = np.linspace(0.1, 1.0, counts.n_sites if self.flaw == "per site" else len(words.sizes))
        return Term(
            state=_Use(words, weights * (np.nan if self.flaw == "nan" else 1), np.zeros(counts.n_components)),
            log_weight=_log_weight,
            update=_update,
            log_density=_from_sites if self.flaw == "reads sites" else _log_density,
            refresh=_refresh,
            tallies=("use",),
        )
