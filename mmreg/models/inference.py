"""Topic proportions of new documents, with the topics fixed. It is the training engine on another posterior."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mmreg.engine.chain import Chain
from mmreg.engine.streams import Runs, random_bits
from mmreg.errors import PluginError
from mmreg.models.dirichlet import mixture_term
from mmreg.models.regularizing import build_terms
from mmreg.models.token_guides import RESCALE_EVERY, rescale
from mmreg.models.tokens import token_groupings
from mmreg.plugins import (
    Axis,
    Counts,
    Draw,
    Guide,
    Posterior,
    Regularizer,
    Term,
    draw_dense,
    lane_buffer,
    prefetch_row,
    set_lane,
    table,
)

_LOOKAHEAD = 6


class _FixedTopics(NamedTuple):
    docs: Axis
    words: np.ndarray  # (sites,)
    topics: np.ndarray  # (V, K) p(word | topic)
    current: np.ndarray  # (1,) the document that `scale` is for
    scale: np.ndarray  # n_dk + α_k
    scratch: np.ndarray


def topic_table(components: np.ndarray) -> np.ndarray:
    topics = table(components.shape[1], len(components), np.float32)
    topics[:] = components.T
    return topics


def start_chain(
    X: sparse.csr_array,
    topics: np.ndarray,
    alpha: np.ndarray,
    regularizers: Mapping[str, Regularizer],
    *,
    block_moves: bool | str,
    **settings: Any,
) -> Chain:
    """A chain in which each document has its own random stream, keyed by its tokens, and shares no state."""
    groupings = token_groupings(X, range(X.shape[1]))
    counts = Counts({"doc": groupings["doc"]}, topics.shape[1])
    buffers = lane_buffer(len(alpha)), lane_buffer(len(alpha))
    state = _FixedTopics(counts["doc"], groupings["word"].groups, topics, np.array([-1]), *buffers)
    posterior = Posterior(
        counts=counts,
        terms={"mixture": mixture_term(counts, "doc", alpha), "emission": Term(state=state, log_weight=_log_weight)},
        draw=Draw(state=state, covers=("mixture", "emission"), draw=_draw, update=_update, refresh=_refresh),
        guides={"doc": Guide(state=state, weigh=_weigh_block)},
        runs=Runs(np.concatenate([[0], np.cumsum(counts["doc"].sizes)]), _document_keys(X)),
    )
    terms = build_terms(regularizers, counts, "a new document", posterior.terms)
    for label, term in terms.items():
        if term.local_to != "doc" or term.goal or term.learn or term.refit:
            raise PluginError(
                f'{label} acts on new documents, so its term must be local_to="doc", with no goal, learn or refit. '
                "Otherwise return None from for_new_documents."
            )
    block_axes = ["doc"] if block_moves is True or (block_moves and terms) else []
    return Chain(posterior, terms, block_axes=block_axes, **settings)


def mean_proportions(chain: Chain, n_sweeps: int) -> np.ndarray:
    docs = chain.counts["doc"]
    total = np.zeros(docs.counts.shape, np.int64)
    while chain.sweep < n_sweeps:
        chain.step()
        if chain.sweep > chain.schedule.burn_in:
            total += docs.counts
    return (total / (n_sweeps - chain.schedule.burn_in) + docs.prior) / (docs.sizes + docs.prior.sum())[:, None]


def _document_keys(X: sparse.csr_array) -> np.ndarray:
    running = np.zeros(X.nnz + 1, np.uint64)
    np.cumsum(random_bits(random_bits(X.indices, 0), X.data), out=running[1:])
    return np.diff(running[X.indptr])


def _log_weight(state: _FixedTopics, site: int, old: int, new: int) -> float:
    word = state.words[site]
    return math.log(np.float64(state.topics[word, new]) / state.topics[word, old])


def _refresh(state: _FixedTopics) -> None:
    state.current[0] = -1


def _scale(state: _FixedTopics, doc: int, k: int, without: int) -> Any:
    return np.float32(np.int32(state.docs.counts[doc, k] - without) + state.docs.prior[k])


def _draw(state: _FixedTopics, site: int, old: int, uniform: float) -> int:
    prefetch_row(state.topics, state.words[np.uint32(min(site + _LOOKAHEAD, len(state.words) - 1))])
    doc, word = state.docs.groups[site], state.words[site]
    if doc != state.current[0]:
        state.current[0] = doc
        for k in range(len(state.docs.prior)):
            state.scale[k] = _scale(state, doc, k, 0)
    old_weight = _scale(state, doc, old, 1) * state.topics[word, old]
    return draw_dense(state.scale, state.topics, word, np.float32(0), old, old_weight, uniform, state.scratch)


def _update(state: _FixedTopics, site: int, old: int, new: int) -> None:
    doc = state.docs.groups[site]
    set_lane(state.scale, old, _scale(state, doc, old, 0))
    set_lane(state.scale, new, _scale(state, doc, new, 0))


def _weigh_block(state: _FixedTopics, sites: np.ndarray, size: int, old: int, weights: np.ndarray) -> None:
    for i in range(size):
        word = state.words[sites[i]]
        for k in range(len(weights)):
            weights[k] *= state.topics[word, k]
        if i % RESCALE_EVERY == RESCALE_EVERY - 1:
            rescale(weights)
