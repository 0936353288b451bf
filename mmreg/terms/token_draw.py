"""LDA's own conditional, (n_dk + α_k)(n_wk + γ) / (n_k + Vγ), on the dense or the sparse kernel, and its guides."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.counts import Axis, Counts, prior_of, table
from mmreg.engine.dense import draw_dense, draw_wide, lane_buffer, lane_ones, prefetch_row, set_lane, single, site_ahead
from mmreg.engine.sparse import draw_sparse, prefetch_extent, prefetch_list
from mmreg.engine.terms import Draw, Guide, Term
from mmreg.engine.vectors import LANES, load, load_plus, opaque, splat, store
from mmreg.terms.batch_draw import batch_draw, suits_batches
from mmreg.terms.dirichlet import learnt_emissions
from mmreg.terms.learnt_draw import learnt_draw

_MOST_NARROW = 64  # components: with more, `draw_wide` is quicker than `draw_dense`
_NO_GROUP = -1
_RESCALE_EVERY = 8  # factors: a product of so few can't underflow
# The entries of `_TokenDraw.gamma`.
_GAMMA = 0
_GAMMA_SUM = 1


class _TokenDraw(NamedTuple):
    """For training, where a token weighs scale[k] × (n_wk + γ)."""

    mixture: Axis
    emission: Axis
    totals: np.ndarray
    labels: np.ndarray
    rows: Any  # the sparse kernel's lists, or None
    ones: np.ndarray  # 1 for each component, and 0 in the lanes after the last
    current: np.ndarray  # (1,) the document that `scale` is for
    gamma: np.ndarray  # γ and Vγ, as float32
    alpha: np.ndarray
    scale: np.ndarray  # (n_dk + α_k) / (n_k + Vγ)
    scale_sum: np.ndarray  # (1,) for the sparse kernel
    # The dense kernel keeps these two ready, so that the draw after a move waits for no division.
    grown: np.ndarray  # the scale with one token more
    shrunk: np.ndarray  # the scale with one token fewer
    scratch: np.ndarray


class _PriorsDraw(NamedTuple):
    """Where each word has its own prior, so that a token weighs (n_dk + α_k)(n_wk + γ_wk) / (n_k + Σ_w γ_wk)."""

    mixture: Axis
    emission: Axis
    totals: np.ndarray
    current: np.ndarray
    scale: np.ndarray  # (n_dk + α_k) / (n_k + Σ_w γ_wk)
    row: np.ndarray  # (1, K) the word's n_wk + γ_wk
    scratch: np.ndarray


class _LearntGuide(NamedTuple):
    words: np.ndarray  # (sites,)
    topics: np.ndarray  # (V, K) p(word | topic)


class _BlockGuide(NamedTuple):
    other: Axis  # the words for a block of one document, and the documents for a block of one word
    emission: Axis
    totals: np.ndarray
    inverse_totals: np.ndarray


def token_draw(
    counts: Counts, mixture: str, emission: str, covers: tuple[str, ...], rows: Term | None = None
) -> Draw | None:
    """Covers a mixture term and an emission term on these axes. Fastest when a mixture group's sites are adjacent.

    With `rows`, the emission axis's `sparse_rows` term, the draw uses the sparse kernel, unless the emission's prior
    differs by group. If the mixture is frozen, the result is None, which leaves the sites to the gibbs sampler.
    """
    if mixture in counts.frozen:
        return None
    if emission in counts.frozen:
        return learnt_draw(counts, mixture, emission, covers)
    if counts[emission].group_priors.size:
        return _priors_draw(counts, mixture, emission, covers)
    if not rows and suits_batches(counts, mixture, emission):
        return batch_draw(counts, mixture, emission, covers)
    return _training_draw(counts, mixture, emission, covers, rows)


def token_guides(counts: Counts, mixture: str, emission: str) -> dict[str, Guide]:
    """Steers block moves: a document's block to where its words are common, and a word's to where its documents are."""
    if emission in counts.frozen:
        learnt = _LearntGuide(counts[emission].groups, learnt_emissions(counts, emission))
        return {mixture: Guide(state=learnt, weigh=_weigh_learnt_block)}

    def guide(axis: str) -> Guide:
        other = mixture if axis == emission else emission
        state = _BlockGuide(counts[other], counts[emission], counts.totals_of(emission), np.zeros(counts.n_components))
        return Guide(state=state, weigh=_weigh_block)

    return {axis: guide(axis) for axis in counts.axes if axis != "all"}


def _training_draw(counts: Counts, mixture: str, emission: str, covers: tuple[str, ...], rows: Term | None) -> Draw:
    scratch = {"current": np.array([_NO_GROUP]), "gamma": np.zeros(2, np.float32), "scale_sum": np.zeros(1)}
    scratch |= {name: lane_buffer(counts.n_components) for name in ("alpha", "scale", "grown", "shrunk", "scratch")}
    ones = lane_ones(counts.n_components)
    state = _TokenDraw(
        mixture=counts[mixture],
        emission=counts[emission],
        totals=counts.totals_of(emission),
        labels=counts.labels,
        rows=rows.state if rows else None,
        ones=ones,
        **scratch,
    )
    dense_kernel = draw_wide if counts.n_components > _MOST_NARROW else draw_dense
    return Draw(
        state=state,
        covers=covers,
        draw=_draw_sparse if rows else _dense_draw(dense_kernel),
        update=_update_sparse if rows else _update_dense,
        refresh=_refresh,
        scratch=tuple(scratch),
        over=(emission,),
    )


def _priors_draw(counts: Counts, mixture: str, emission: str, covers: tuple[str, ...]) -> Draw:
    scratch = {name: lane_buffer(counts.n_components) for name in ("scale", "scratch")}
    scratch |= {"current": np.array([_NO_GROUP]), "row": table(1, counts.n_components, np.float32)}
    return Draw(
        state=_PriorsDraw(counts[mixture], counts[emission], counts.totals_of(emission), **scratch),
        covers=covers,
        draw=_draw_with_priors,
        update=_update_with_priors,
        refresh=_forget,
        scratch=tuple(scratch),
        over=(emission,),
    )


def _refresh(state: _TokenDraw) -> None:
    state.current[0] = _NO_GROUP
    state.gamma[_GAMMA] = state.emission.prior[0]
    state.gamma[_GAMMA_SUM] = state.emission.prior[0] * len(state.emission.sizes)
    for k in range(len(state.totals)):
        state.alpha[k] = state.mixture.prior[k]


def _scale(state: _TokenDraw, doc: int, k: int, added: int) -> Any:
    """(n_dk + α_k) / (n_k + Vγ), if the document had `added` more tokens of the topic k."""
    in_doc = single(state.mixture.counts[doc, k] + added)
    in_all = single(state.totals[k] + added)
    return (in_doc + state.alpha[k]) / (in_all + state.gamma[_GAMMA_SUM])


def _scales(state: _TokenDraw, doc: int, start: int, added: int) -> Any:
    """`_scale` for a vector of components."""
    in_doc = load_plus(state.mixture.counts, np.int64(doc) * len(state.totals) + start, added)
    numerators = in_doc + load(state.alpha, start)
    denominators = load_plus(state.totals, start, added) + splat(state.gamma[_GAMMA_SUM])
    return numerators / denominators


def _fill_scales(state: _TokenDraw, doc: int) -> None:
    """Work out a document's scales. With short documents, or a grid's pieces of long ones, this is much of a sweep."""
    start = 0
    while start < len(state.totals):
        store(state.scale, start, _scales(state, doc, start, 0) * load(state.ones, start))
        store(state.grown, start, _scales(state, doc, start, 1))
        store(state.shrunk, start, _scales(state, doc, start, -1))
        start = opaque(start + LANES)


def _enter(state: _TokenDraw, doc: int) -> None:
    """Make a document the current one, and take its own prior if documents have their own."""
    state.current[0] = doc
    for k in range(state.mixture.group_priors.shape[1]):
        state.alpha[k] = state.mixture.group_priors[doc, k]


def _dense_draw(kernel: Callable[..., int]) -> Callable[..., int]:
    def draw(state: _TokenDraw, site: int, old: int, uniform: Any) -> int:
        words = state.emission.groups
        word_counts = state.emission.counts
        gamma = state.gamma[_GAMMA]
        prefetch_row(word_counts, words[site_ahead(words, site)])
        doc = state.mixture.groups[site]
        word = words[site]
        if doc != state.current[0]:
            _enter(state, doc)
            _fill_scales(state, doc)
        old_weight = state.shrunk[old] * (single(word_counts[word, old] - 1) + gamma)
        return kernel(state.scale, word_counts, word, gamma, old, old_weight, uniform, state.scratch)

    return draw


def _update_dense(state: _TokenDraw, site: int, old: int, new: int) -> None:
    doc = state.mixture.groups[site]
    was_old = state.scale[old]
    was_new = state.scale[new]
    set_lane(state.scale, old, state.shrunk[old])
    set_lane(state.scale, new, state.grown[new])
    state.grown[old] = was_old
    state.shrunk[new] = was_new
    old_shrunk = _scale(state, doc, old, -1)
    new_grown = _scale(state, doc, new, 1)
    state.shrunk[old] = old_shrunk
    state.grown[new] = new_grown


def _draw_sparse(state: _TokenDraw, site: int, old: int, uniform: Any) -> int:
    words = state.emission.groups
    gamma = state.gamma[_GAMMA]
    ahead = site_ahead(words, site)
    prefetch_extent(state.rows, words[site_ahead(words, ahead)])
    prefetch_list(state.rows, words[ahead], state.labels[ahead])
    doc = state.mixture.groups[site]
    word = words[site]
    if doc != state.current[0]:
        _enter(state, doc)
        _fill_and_sum_scale(state, doc)
    old_weight = _scale(state, doc, old, -1) * (single(state.emission.counts[word, old] - 1) + gamma)
    scale_sum = state.scale_sum[0]
    return draw_sparse(state.scale, scale_sum, state.rows, word, gamma, old, old_weight, uniform, state.scratch)


def _fill_and_sum_scale(state: _TokenDraw, doc: int) -> None:
    start = 0
    while start < len(state.totals):
        store(state.scale, start, _scales(state, doc, start, 0) * load(state.ones, start))
        start = opaque(start + LANES)
    total = 0.0
    for k in range(len(state.scale)):
        total += state.scale[k]
    state.scale_sum[0] = total


def _update_sparse(state: _TokenDraw, site: int, old: int, new: int) -> None:
    doc = state.mixture.groups[site]
    before = np.float64(state.scale[old]) + state.scale[new]
    old_scale = _scale(state, doc, old, 0)
    new_scale = _scale(state, doc, new, 0)
    state.scale[old] = old_scale
    state.scale[new] = new_scale
    after = np.float64(state.scale[old]) + state.scale[new]
    state.scale_sum[0] += after - before


def _priors_scale(state: _PriorsDraw, doc: int, k: int, without: int) -> Any:
    in_doc = (state.mixture.counts[doc, k] - without) + prior_of(state.mixture, doc, k)
    in_all = (state.totals[k] - without) + len(state.emission.sizes) * state.emission.prior[k]
    return np.float32(in_doc / in_all)


def _draw_with_priors(state: _PriorsDraw, site: int, old: int, uniform: Any) -> int:
    doc = state.mixture.groups[site]
    word = state.emission.groups[site]
    counts = state.emission.counts
    priors = state.emission.group_priors
    if doc != state.current[0]:
        state.current[0] = doc
        for k in range(len(state.totals)):
            state.scale[k] = _priors_scale(state, doc, k, 0)
    for k in range(len(state.totals)):
        state.row[0, k] = counts[word, k] + priors[word, k]
    old_weight = _priors_scale(state, doc, old, 1) * np.float32((counts[word, old] - 1) + priors[word, old])
    return draw_dense(state.scale, state.row, 0, np.float32(0), old, old_weight, uniform, state.scratch)


def _update_with_priors(state: _PriorsDraw, site: int, old: int, new: int) -> None:
    doc = state.mixture.groups[site]
    set_lane(state.scale, old, _priors_scale(state, doc, old, 0))
    set_lane(state.scale, new, _priors_scale(state, doc, new, 0))


def _forget(state: _PriorsDraw) -> None:
    state.current[0] = _NO_GROUP


def _weigh_block(state: _BlockGuide, sites: np.ndarray, size: int, old: int, weights: np.ndarray) -> None:
    other = state.other
    n_words = len(state.emission.sizes)
    # The block's tokens are left out of the counts while it is weighed, so that its present label doesn't matter.
    n_tokens = 0
    while n_tokens < size and state.emission.groups[sites[n_tokens]] < n_words:  # other kinds of site come later
        other.counts[other.groups[sites[n_tokens]], old] -= 1
        n_tokens += 1
    smoothing = state.emission.prior[0] * n_words
    for k in range(len(weights)):
        left_out = n_tokens if k == old else 0
        state.inverse_totals[k] = 1 / ((state.totals[k] - left_out) + smoothing)
    for i in range(n_tokens):
        group = other.groups[sites[i]]
        for k in range(len(weights)):
            weights[k] *= (other.counts[group, k] + other.prior[k]) * state.inverse_totals[k]
        _rescale_at_times(weights, i)
    for i in range(n_tokens):
        other.counts[other.groups[sites[i]], old] += 1


def _weigh_learnt_block(state: _LearntGuide, sites: np.ndarray, size: int, old: int, weights: np.ndarray) -> None:
    for i in range(size):
        word = state.words[sites[i]]
        if word < len(state.topics):
            for k in range(len(weights)):
                weights[k] *= state.topics[word, k]
            _rescale_at_times(weights, i)


def _rescale_at_times(weights: np.ndarray, step: int) -> None:
    """Normalize the weights at every few steps of a long product, which would otherwise underflow."""
    if step % _RESCALE_EVERY == _RESCALE_EVERY - 1:
        total = 0.0
        for k in range(len(weights)):
            total += weights[k]
        for k in range(len(weights)):
            weights[k] /= total
