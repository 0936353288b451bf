"""LDA's own conditional, (n_dk + α_k)(n_wk + γ) / (n_k + Vγ), on the dense kernel; and its guide for block moves."""

from typing import NamedTuple

import numpy as np

from mmreg.plugins import Axis, Counts, Draw, Guide, draw_dense, lane_buffer, prefetch_row

_LOOKAHEAD = 6
_NO_GROUP = -1
_RESCALE_EVERY = 8


class _TokenDraw(NamedTuple):
    mixture: Axis
    emission: Axis
    totals: np.ndarray
    current: np.ndarray  # (1,) the document that `scale` is for
    alpha: np.ndarray  # float32 copies of the priors
    gamma: np.ndarray  # γ and Vγ
    scale: np.ndarray  # (n_dk + α_k) / (n_k + Vγ)
    scratch: np.ndarray


class _BlockGuide(NamedTuple):
    other: Axis
    emission: Axis
    totals: np.ndarray
    inverse_totals: np.ndarray


def token_draw(counts: Counts, mixture: str, emission: str, covers: tuple[str, ...]) -> Draw:
    """Covers a mixture term and an emission term on these axes. Fastest when a mixture group's sites are adjacent."""
    alpha, scale, scratch = (lane_buffer(counts.n_components) for _ in range(3))
    current, gamma = np.array([_NO_GROUP]), np.zeros(2, np.float32)
    state = _TokenDraw(counts[mixture], counts[emission], counts.totals, current, alpha, gamma, scale, scratch)
    return Draw(state=state, covers=covers, draw=_draw, update=_update, refresh=_refresh)


def token_guides(counts: Counts, mixture: str, emission: str) -> dict[str, Guide]:
    """A document's block goes where its words are common, and a word's where its documents already are."""

    def guide(other: str) -> Guide:
        state = _BlockGuide(counts[other], counts[emission], counts.totals, np.zeros(counts.n_components))
        return Guide(state=state, weigh=_weigh_block)

    return {axis: guide(mixture if axis == emission else emission) for axis in counts.axes if axis != "all"}


def _refresh(state: _TokenDraw) -> None:
    state.current[0] = _NO_GROUP
    state.gamma[0] = state.emission.prior[0]
    state.gamma[1] = state.emission.prior[0] * len(state.emission.sizes)
    for k in range(len(state.totals)):
        state.alpha[k] = state.mixture.prior[k]


def _scale(state: _TokenDraw, doc: int, k: int, without: int) -> float:
    in_doc, in_all = np.int32(state.mixture.counts[doc, k] - without), np.int32(state.totals[k] - without)
    return (np.float32(in_doc) + state.alpha[k]) / (np.float32(in_all) + state.gamma[1])


def _draw(state: _TokenDraw, site: int, old: int, uniform: float) -> int:
    words, word_counts, gamma = state.emission.groups, state.emission.counts, state.gamma[0]
    prefetch_row(word_counts, words[np.uint32(min(site + _LOOKAHEAD, len(words) - 1))])
    doc, word = state.mixture.groups[site], words[site]
    if doc != state.current[0]:
        state.current[0] = doc
        for k in range(len(state.totals)):
            state.scale[k] = _scale(state, doc, k, 0)
    old_weight = _scale(state, doc, old, 1) * (np.float32(np.int32(word_counts[word, old] - 1)) + gamma)
    return draw_dense(state.scale, word_counts, word, gamma, old, old_weight, uniform, state.scratch)


def _update(state: _TokenDraw, site: int, old: int, new: int) -> None:
    doc = state.mixture.groups[site]
    state.scale[old] = _scale(state, doc, old, 0)
    state.scale[new] = _scale(state, doc, new, 0)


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
        if i % _RESCALE_EVERY == _RESCALE_EVERY - 1:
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
