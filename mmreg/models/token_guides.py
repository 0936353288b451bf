"""Steers LDA's block moves by how well each component suits the block's tokens."""

from typing import NamedTuple

import numpy as np

from mmreg.plugins import Axis, Counts, Guide

RESCALE_EVERY = 8


class _BlockGuide(NamedTuple):
    other: Axis
    emission: Axis
    totals: np.ndarray
    inverse_totals: np.ndarray


def token_guides(counts: Counts, mixture: str, emission: str) -> dict[str, Guide]:
    """A document's block goes where its words are common, and a word's where its documents already are."""

    def guide(other: str) -> Guide:
        state = _BlockGuide(counts[other], counts[emission], counts.totals, np.zeros(counts.n_components))
        return Guide(state=state, weigh=_weigh_block)

    return {axis: guide(mixture if axis == emission else emission) for axis in counts.axes if axis != "all"}


def _weigh_block(state: _BlockGuide, sites: np.ndarray, size: int, old: int, weights: np.ndarray) -> None:
    other, n_components = state.other, len(weights)
    smoothing = state.emission.prior[0] * len(state.emission.sizes)
    for k in range(n_components):
        state.inverse_totals[k] = 1 / ((state.totals[k] - (size if k == old else 0)) + smoothing)
    # The block is left out of the counts while it is weighed, so that its present label doesn't matter.
    for i in range(size):
        other.counts[other.groups[sites[i]], old] -= 1
    for i in range(size):
        group = other.groups[sites[i]]
        for k in range(n_components):
            weights[k] *= (other.counts[group, k] + other.prior[k]) * state.inverse_totals[k]
        if i % RESCALE_EVERY == RESCALE_EVERY - 1:
            rescale(weights)
    for i in range(size):
        other.counts[other.groups[sites[i]], old] += 1


def rescale(weights: np.ndarray) -> None:
    """Keeps a long product from underflowing."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    for k in range(len(weights)):
        weights[k] /= total
