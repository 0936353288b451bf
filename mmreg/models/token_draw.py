"""LDA's own conditional, (n_dk + α_k)(n_wk + γ) / (n_k + Vγ), on the dense or the sparse kernel."""

from typing import Any, NamedTuple

import numpy as np

from mmreg.plugins import (
    Axis,
    Counts,
    Draw,
    Term,
    draw_dense,
    draw_sparse,
    lane_buffer,
    prefetch_list,
    prefetch_row,
    set_lane,
)

_LOOKAHEAD = 6
_NO_GROUP = -1


class _TokenDraw(NamedTuple):
    mixture: Axis
    emission: Axis
    totals: np.ndarray
    labels: np.ndarray
    rows: Any  # the sparse kernel's lists
    current: np.ndarray  # (1,) the document that `scale` is for
    gamma: np.ndarray  # γ and Vγ, as float32
    alpha: np.ndarray
    scale: np.ndarray  # (n_dk + α_k) / (n_k + Vγ)
    scale_sum: np.ndarray  # (1,) for the sparse kernel
    grown: np.ndarray  # the scale with one token more, and with one fewer, so the next draw waits for no division
    shrunk: np.ndarray
    scratch: np.ndarray


def token_draw(counts: Counts, mixture: str, emission: str, covers: tuple[str, ...], rows: Term | None = None) -> Draw:
    """Covers a mixture term and an emission term on these axes. Fastest when a mixture group's sites are adjacent.

    With `rows`, the emission axis's `sparse_rows` term, it uses the sparse kernel.
    """
    own = {"current": np.array([_NO_GROUP]), "gamma": np.zeros(2, np.float32), "scale_sum": np.zeros(1)}
    own |= {name: lane_buffer(counts.n_components) for name in ("alpha", "scale", "grown", "shrunk", "scratch")}
    state = _TokenDraw(counts[mixture], counts[emission], counts.totals, counts.labels, rows and rows.state, **own)
    draw, update = (_draw_sparse, _update_sparse) if rows else (_draw_dense, _update_dense)
    return Draw(state=state, covers=covers, draw=draw, update=update, refresh=_refresh, scratch=tuple(own))


def _refresh(state: _TokenDraw) -> None:
    state.current[0] = _NO_GROUP
    state.gamma[0] = state.emission.prior[0]
    state.gamma[1] = state.emission.prior[0] * len(state.emission.sizes)
    for k in range(len(state.totals)):
        state.alpha[k] = state.mixture.prior[k]


def _single(count: int) -> Any:
    return np.float32(np.int32(count))


def _scale(state: _TokenDraw, doc: int, k: int, added: int) -> Any:
    in_doc, in_all = _single(state.mixture.counts[doc, k] + added), _single(state.totals[k] + added)
    return (in_doc + state.alpha[k]) / (in_all + state.gamma[1])


def _ahead(state: _TokenDraw, site: int) -> Any:
    return np.uint32(min(site + _LOOKAHEAD, len(state.labels) - 1))


def _draw_dense(state: _TokenDraw, site: int, old: int, uniform: Any) -> int:
    words, word_counts, gamma = state.emission.groups, state.emission.counts, state.gamma[0]
    prefetch_row(word_counts, words[_ahead(state, site)])
    doc, word = state.mixture.groups[site], words[site]
    if doc != state.current[0]:
        state.current[0] = doc
        for k in range(len(state.totals)):
            state.scale[k] = _scale(state, doc, k, 0)
            state.grown[k] = _scale(state, doc, k, 1)
            state.shrunk[k] = _scale(state, doc, k, -1)
    old_weight = state.shrunk[old] * (_single(word_counts[word, old] - 1) + gamma)
    return draw_dense(state.scale, word_counts, word, gamma, old, old_weight, uniform, state.scratch)


def _update_dense(state: _TokenDraw, site: int, old: int, new: int) -> None:
    doc, was_old, was_new = state.mixture.groups[site], state.scale[old], state.scale[new]
    set_lane(state.scale, old, state.shrunk[old])
    set_lane(state.scale, new, state.grown[new])
    state.grown[old], state.shrunk[new] = was_old, was_new
    state.shrunk[old], state.grown[new] = _scale(state, doc, old, -1), _scale(state, doc, new, 1)


def _draw_sparse(state: _TokenDraw, site: int, old: int, uniform: Any) -> int:
    words, gamma, ahead = state.emission.groups, state.gamma[0], _ahead(state, site)
    prefetch_list(state.rows, words[ahead], state.labels[ahead])
    doc, word = state.mixture.groups[site], words[site]
    if doc != state.current[0]:
        state.current[0], total = doc, 0.0
        for k in range(len(state.totals)):
            state.scale[k] = _scale(state, doc, k, 0)
            total += state.scale[k]
        state.scale_sum[0] = total
    old_weight = _scale(state, doc, old, -1) * (_single(state.emission.counts[word, old] - 1) + gamma)
    scale_sum = state.scale_sum[0]
    return draw_sparse(state.scale, scale_sum, state.rows, word, gamma, old, old_weight, uniform, state.scratch)


def _update_sparse(state: _TokenDraw, site: int, old: int, new: int) -> None:
    doc = state.mixture.groups[site]
    before = np.float64(state.scale[old]) + state.scale[new]
    state.scale[old], state.scale[new] = _scale(state, doc, old, 0), _scale(state, doc, new, 0)
    state.scale_sum[0] += (np.float64(state.scale[old]) + state.scale[new]) - before
