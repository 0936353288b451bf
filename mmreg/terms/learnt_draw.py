"""LDA's conditional for new documents, where a token weighs (n_dk + α_k) × p(word | topic).

Many documents are drawn 16 abreast. A document's result mustn't depend on its batch, so that kernel goes through the
topics in the dense kernel's order, and leaves to the dense kernel every draw that rounding could decide.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.batch_vectors import (
    BATCH,
    COLUMNS,
    are_below,
    are_equal,
    columns,
    everywhere,
    lanes_in_use,
    load_batch,
    store_batch,
)
from mmreg.engine.counts import Axis, Counts, aligned_zeros, prior_of
from mmreg.engine.dense import draw_dense, lane_buffer, lane_ones, prefetch_row, set_lane, site_ahead
from mmreg.engine.samplers import as_index
from mmreg.engine.terms import Draw
from mmreg.engine.vectors import LANES, opaque, prefetch
from mmreg.terms.batch_draw import FETCH_AHEAD, MOST_CELLS
from mmreg.terms.dirichlet import learnt_emissions

_NO_GROUP = -1
_MOST_COMPONENTS = 48  # at 100, the dense kernel is as quick even with AVX-512. `_ROUNDING` depends on it
_FEWEST_TOKENS = 2**17  # with fewer, the time saved wouldn't pay for compiling
_ROUNDING = 2e-5  # of the weights' sum: over twice what both kernels can lose in adding up _MOST_COMPONENTS
_UNDERFLOW = 1e-35  # near this, float32 loses more


class _LearntDraw(NamedTuple):
    mixture: Axis
    words: np.ndarray  # (sites,)
    topics: np.ndarray  # (V, K) p(word | topic)
    current: np.ndarray  # (1,) the document that `scale` is for
    scale: np.ndarray  # n_dk + α_k
    scratch: np.ndarray


class _Abreast(NamedTuple):
    alone: _LearntDraw
    labels: np.ndarray
    ones: np.ndarray  # 1 for each component, and 0 in the lanes after the last
    order: np.ndarray  # (K,) the components as the dense kernel goes through them
    steps: np.ndarray  # (K,) from each of those to the next, beginning at 0
    alpha: np.ndarray
    weights: np.ndarray  # (K × BATCH,)
    # By lane.
    doc_rows: np.ndarray  # where the site's row begins in the table
    word_rows: np.ndarray
    old: np.ndarray


def learnt_draw(counts: Counts, mixture: str, emission: str, covers: tuple[str, ...]) -> Draw:
    """`token_draw` for a frozen emission axis."""
    state = _LearntDraw(
        mixture=counts[mixture],
        words=counts[emission].groups,
        topics=learnt_emissions(counts, emission),
        current=np.array([_NO_GROUP]),
        scale=lane_buffer(counts.n_components),
        scratch=lane_buffer(counts.n_components),
    )
    draw = Draw(state=state, covers=covers, draw=_draw, update=_update, refresh=_forget, over=(emission,))
    return _with_lanes(draw, counts) if suits_lanes(counts[mixture], state.topics) else draw


def suits_lanes(docs: Axis, topics: np.ndarray) -> bool:
    n_tokens = docs.sizes.sum()
    if n_tokens < _FEWEST_TOKENS or topics.shape[1] > _MOST_COMPONENTS or docs.group_priors.size:
        return False
    # The other lanes would wait for a very long document.
    return docs.sizes.max() * BATCH <= n_tokens and max(docs.counts.size, topics.size) < MOST_CELLS


def _forget(state: _LearntDraw) -> None:
    state.current[0] = _NO_GROUP


def _scale(state: _LearntDraw, doc: int, k: int, without: int) -> Any:
    return np.float32(np.int32(state.mixture.counts[doc, k] - without) + prior_of(state.mixture, doc, k))


def _draw(state: _LearntDraw, site: int, old: int, uniform: float) -> int:
    prefetch_row(state.topics, state.words[site_ahead(state.words, site)])
    doc = state.mixture.groups[site]
    word = state.words[site]
    if doc != state.current[0]:
        state.current[0] = doc
        for k in range(len(state.mixture.prior)):
            state.scale[k] = _scale(state, doc, k, 0)
    old_weight = _scale(state, doc, old, 1) * state.topics[word, old]
    return draw_dense(state.scale, state.topics, word, np.float32(0), old, old_weight, uniform, state.scratch)


def _update(state: _LearntDraw, site: int, old: int, new: int) -> None:
    doc = state.mixture.groups[site]
    set_lane(state.scale, old, _scale(state, doc, old, 0))
    set_lane(state.scale, new, _scale(state, doc, new, 0))


def _with_lanes(draw: Draw, counts: Counts) -> Draw:
    ones = lane_ones(counts.n_components)
    order = np.argsort(np.arange(counts.n_components) % LANES, kind="stable")
    state = _Abreast(
        alone=draw.state,
        labels=counts.labels,
        ones=ones,
        order=order,
        steps=np.diff(order, append=0).astype(np.float32),
        alpha=lane_buffer(counts.n_components),
        weights=aligned_zeros((len(ones) * BATCH,), np.float32),
        doc_rows=aligned_zeros((BATCH,), np.uint32),
        word_rows=aligned_zeros((BATCH,), np.uint32),
        old=aligned_zeros((BATCH,), np.int32),
    )
    return replace(draw, state=state, draw=_draw_lane, update=_update_lane, refresh=_refresh, abreast=_draw_abreast)


def _refresh(state: _Abreast) -> None:
    _forget(state.alone)
    for k in range(len(state.order)):
        state.alpha[k] = state.alone.mixture.prior[k]


def _draw_lane(state: _Abreast, site: int, old: int, uniform: float) -> int:
    return _draw(state.alone, site, old, uniform)


def _update_lane(state: _Abreast, site: int, old: int, new: int) -> None:
    _update(state.alone, site, old, new)


def _draw_abreast(state: _Abreast, sites: np.ndarray, uniforms: np.ndarray, drawn: np.ndarray) -> int:
    _read_sites(state, sites)
    _fetch_later_sites(state, sites[as_index(sites[0]) % BATCH])  # each lane in turn
    one = everywhere(1)
    old = load_batch(state.old, 0)
    uniform = load_batch(uniforms, 0)
    others, own = _weigh(state, old)
    point = uniform * others - (one - uniform) * own  # the token stays unless this is above 0
    margin = (others + own) * everywhere(_ROUNDING) + everywhere(_UNDERFLOW)
    new, is_sure = _locate(state, point - margin, point + margin)
    store_batch(drawn, 0, (new + one) * is_sure - one)
    return lanes_in_use(are_below(everywhere(0), point + margin))


def _read_sites(state: _Abreast, sites: np.ndarray) -> None:
    words = state.alone.words
    n_components = len(state.order)
    for lane in range(BATCH):
        site = as_index(sites[lane])
        state.doc_rows[lane] = state.alone.mixture.groups[site] * n_components
        state.word_rows[lane] = words[site] * n_components
        state.old[lane] = state.labels[site]
        next_row = np.int64(words[as_index(min(site + 1, len(words) - 1))]) * n_components
        prefetch(state.alone.topics, next_row)
        prefetch(state.alone.topics, next_row + n_components - 1)


def _fetch_later_sites(state: _Abreast, site: int) -> None:
    """Start fetching what one lane will read some steps later. The CPU doesn't follow so many lanes by itself."""
    prefetch(state.alone.mixture.groups, site + FETCH_AHEAD)
    prefetch(state.alone.words, site + FETCH_AHEAD)
    prefetch(state.labels, site + FETCH_AHEAD)


def _weigh(state: _Abreast, old: Any) -> tuple[Any, Any]:
    """Fill `weights`, with 0 for each token's old component. Returns their sums, and the old components' weights."""
    others = everywhere(0)
    own = everywhere(0)
    start = 0
    while True:
        in_doc = columns(state.alone.mixture.counts, state.doc_rows, start)
        of_word = columns(state.alone.topics, state.word_rows, start)
        for column in range(COLUMNS):
            k = np.uint64(start + column)
            is_old = are_equal(old, everywhere(column))
            scale = (in_doc[column] - is_old) * everywhere(state.ones[k]) + everywhere(state.alpha[k])
            weight = scale * of_word[column]
            if_other = weight * (everywhere(1) - is_old)
            store_batch(state.weights, (start + column) * BATCH, if_other)
            others = others + if_other
            own = own + weight * is_old
        old = old - everywhere(COLUMNS)
        start = opaque(start + COLUMNS)
        if start >= len(state.order):
            return others, own


def _locate(state: _Abreast, low: Any, high: Any) -> tuple[Any, Any]:
    """The component in which `low` falls, and 1 in the lanes where `high` falls in the same."""
    so_far = everywhere(0)
    found = everywhere(0)
    n_between = are_below(low, everywhere(_UNDERFLOW))
    place = 0
    while place < len(state.order):
        so_far = so_far + load_batch(state.weights, state.order[as_index(place)] * BATCH)
        is_passed = are_below(so_far, low)
        found = found + is_passed * everywhere(state.steps[as_index(place)])
        n_between = n_between + (are_below(so_far, high) - is_passed)
        place = opaque(place + 1)
    return found, are_equal(n_between, everywhere(0))
