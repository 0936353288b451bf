"""A regularizer with its own state: exp(−weight · Σ_k d_k²), where topic k uses d_k distinct words."""

from typing import NamedTuple

import numpy as np

import mmreg
from mmreg.plugins import Axis, Counts, Term


class State(NamedTuple):
    words: Axis
    distinct: np.ndarray  # (K,) how many different words each topic uses
    weight: float


def log_weight(state: State, site: int, old: int, new: int) -> float:
    word, counts, change = state.words.groups[site], state.words.counts, 0
    if counts[word, old] == 1:  # the site is still counted under old
        change -= 2 * state.distinct[old] - 1
    if counts[word, new] == 0:
        change += 2 * state.distinct[new] + 1
    return -state.weight * change


def update(state: State, site: int, old: int, new: int) -> None:
    word, counts = state.words.groups[site], state.words.counts  # they already show the move
    state.distinct[old] -= counts[word, old] == 0
    state.distinct[new] += counts[word, new] == 1


def log_density(state: State) -> float:
    return -state.weight * (state.distinct**2).sum()


def refresh(state: State) -> None:
    for k in range(len(state.distinct)):
        state.distinct[k] = np.count_nonzero(state.words.counts[:, k])


class Compact(mmreg.Regularizer):
    """Keeps each topic's vocabulary small, the largest most of all."""

    over = "word"
    cost: float = 1.0
    """What a new word costs, in nats, in a topic that already has 1/K of the vocabulary."""

    def term(self, counts: Counts) -> Term:
        if not self.cost > 0:
            raise mmreg.InputError(f"cost must be above 0, not {self.cost}.")
        words, n_topics = counts["word"], counts.n_components
        state = State(words, np.zeros(n_topics, np.int64), self.cost * n_topics / (2 * len(words.sizes)))
        return Term(
            state=state,
            log_weight=log_weight,
            update=update,
            log_density=log_density,
            refresh=refresh,
            measure=lambda: float(state.distinct.mean()),
        )


@mmreg.hookimpl
def mmreg_regularizers() -> list[type]:
    return [Compact]
