"""LDA's conditional for 16 tokens at once, each in a lane of the CPU's vectors. For large corpora with few topics.

A token's draw depends on the earlier lanes' moves in two ways, and it is exact in spite of both:

- A token that shares its word or document with an earlier lane that has moved is drawn again, on its own.
- The topics' totals change with every move. So the batch draws with a bound on 1 / (n_k + Vγ) in that factor's place,
  and a draw is kept with probability factor / bound, or else drawn again. That is rejection sampling.
"""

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
    lanes_like,
    load_batch,
    most_components,
    store_batch,
    uniform_pairs,
)
from mmreg.engine.counts import Axis, Counts, aligned_zeros
from mmreg.engine.dense import draw_dense, lane_buffer, lane_ones, single
from mmreg.engine.samplers import as_index
from mmreg.engine.terms import Batches, Draw
from mmreg.engine.vectors import LANES, at_least_zero, load, load_plus, opaque, prefetch, splat, store

_FEWEST_TOKENS = 2**20  # with fewer, the time saved wouldn't pay for compiling
_MOST_REPEATS = 0.2  # of the tokens: one that is drawn again costs as much as five others
_BATCHES_PER_BOUND = 4
_MOST_MOVES = _BATCHES_PER_BOUND * BATCH  # how far a total can go while its bound is in use
FETCH_AHEAD = 2 * BATCH  # sites
_DOCS_AHEAD = 3
MOST_CELLS = 2**32  # of a table: a row's offset has 32 bits
_TWO_LINES = 28  # counts: a stretch this long seldom touches a third line
# The entries of `_BatchDraw.gamma`.
_GAMMA = 0
_GAMMA_SUM = 1


class _BatchDraw(NamedTuple):
    mixture: Axis
    emission: Axis
    totals: np.ndarray
    labels: np.ndarray
    fetched_docs: np.ndarray  # the sites' documents; empty if they are `Runs`, which are too small to need fetching
    ones: np.ndarray  # 1 for each component, and 0 in the lanes after the last
    gamma: np.ndarray  # γ and Vγ, as float32
    alpha: np.ndarray
    n_batches: np.ndarray  # (1,) so far in this stretch
    bounds: np.ndarray  # at least 1 / (n_k + Vγ)
    alpha_bounds: np.ndarray  # α_k × the bound
    # By lane.
    doc_rows: np.ndarray  # where the site's row begins in the table
    word_rows: np.ndarray
    old: np.ndarray
    old_bounds: np.ndarray
    drawn: np.ndarray
    tests: np.ndarray  # the uniform number that decides whether the draw is kept
    cumulative: np.ndarray  # (K × BATCH,) the weights up to each component
    # For a draw on its own.
    scale: np.ndarray
    scratch: np.ndarray


def suits_batches(counts: Counts, mixture: str, emission: str) -> bool:
    """It goes by the whole corpus, so that threads choose alike, as do a cluster's workers with like CPUs."""
    doc_sizes = counts[mixture].sizes
    word_sizes = counts[emission].sizes
    n_tokens = word_sizes.sum()
    if n_tokens < _FEWEST_TOKENS or counts.n_components > most_components() or counts[mixture].group_priors.size:
        return False
    if max(len(doc_sizes), len(word_sizes)) * counts.n_components >= MOST_CELLS:
        return False
    repeating_word = (BATCH - 1) / 2 * np.square(word_sizes / n_tokens).sum()
    repeating_doc = (doc_sizes - n_tokens / BATCH).clip(min=0).sum() / n_tokens
    return repeating_word + repeating_doc <= _MOST_REPEATS


def batch_draw(counts: Counts, mixture: str, emission: str, covers: tuple[str, ...]) -> Draw:
    """`token_draw` for a fit in which all documents have one prior, and all words another."""
    ones = lane_ones(counts.n_components)
    by_component = ("alpha", "bounds", "alpha_bounds", "scale", "scratch")
    scratch = {name: lane_buffer(counts.n_components) for name in by_component}
    scratch |= {name: aligned_zeros((BATCH,), np.float32) for name in ("old_bounds", "drawn", "tests")}
    scratch |= {name: aligned_zeros((BATCH,), np.uint32) for name in ("doc_rows", "word_rows")}
    scratch |= {
        "gamma": np.zeros(2, np.float32),
        "n_batches": np.zeros(1, np.int64),
        "old": aligned_zeros((BATCH,), np.int32),
        "cumulative": aligned_zeros((len(ones) * BATCH,), np.float32),
    }
    docs = counts[mixture]
    fetched = docs.groups if isinstance(docs.groups, np.ndarray) else np.zeros(0, np.uint32)
    state = _BatchDraw(docs, counts[emission], counts.totals_of(emission), counts.labels, fetched, ones, **scratch)
    return Draw(
        state=state,
        covers=covers,
        draw=_draw_alone,
        refresh=_refresh,
        scratch=tuple(scratch),
        over=(emission,),
        batches=Batches(_propose, _confirm, _disturbs),
    )


def _refresh(state: _BatchDraw) -> None:
    state.n_batches[0] = 0
    state.gamma[_GAMMA] = state.emission.prior[0]
    state.gamma[_GAMMA_SUM] = state.emission.prior[0] * len(state.emission.sizes)
    for k in range(len(state.totals)):
        state.alpha[k] = state.mixture.prior[k]


def _propose(state: _BatchDraw, first: int, gap: int, stream: Any) -> int:
    n_batches = state.n_batches[0]
    state.n_batches[0] = n_batches + 1
    if n_batches % _BATCHES_PER_BOUND == 0:
        _set_bounds(state)
    _read_rows(state.mixture, first, gap, state.doc_rows)
    _read_rows(state.emission, first, gap, state.word_rows)
    _read_labels(state, first, gap)
    _fetch_next_words(state.emission, first, gap)
    lane_in_turn = as_index(n_batches) % BATCH
    _fetch_later_sites(state, first + lane_in_turn * gap, lane_in_turn)
    points, tests = uniform_pairs(stream)
    old = load_batch(state.old, 0)
    drawn = _locate(state, points * _weigh(state, old))
    store_batch(state.drawn, 0, drawn)
    store_batch(state.tests, 0, tests)
    # A token that stays is settled if its test passes wherever the total may have gone.
    one = everywhere(1)
    most_excess = one + everywhere(2 * _MOST_MOVES) * load_batch(state.old_bounds, 0)
    may_fail = are_below(one, tests * most_excess)
    return lanes_in_use(one - are_equal(drawn, old) + may_fail)


def _set_bounds(state: _BatchDraw) -> None:
    start = 0
    while start < len(state.totals):
        least = load_plus(state.totals, start, -_MOST_MOVES)
        bounds = load(state.ones, start) / (at_least_zero(least) + splat(state.gamma[_GAMMA_SUM]))
        store(state.bounds, start, bounds)
        store(state.alpha_bounds, start, bounds * load(state.alpha, start))
        start = opaque(start + LANES)


def _fetch_next_words(words: Axis, first: int, gap: int) -> None:
    """Start fetching the rows of the next batch's words, two cache lines of each at a time."""
    n_components = words.counts.shape[1]
    next_first = min(first + 1, len(words.groups) - 1 - (BATCH - 1) * gap)
    start = 0
    while start < n_components:
        end = min(start + _TWO_LINES, n_components)
        site = np.uint64(next_first)
        for _ in range(BATCH):
            row = np.int64(words.groups[site]) * n_components
            prefetch(words.counts, row + start)
            prefetch(words.counts, row + end - 1)
            site += np.uint64(gap)
        start = opaque(end)


def _fetch_later_sites(state: _BatchDraw, site: int, lane: int) -> None:
    """Start fetching what one lane will read some batches later. The CPU doesn't follow so many lanes by itself."""
    prefetch(state.emission.groups, site + FETCH_AHEAD)
    prefetch(state.labels, site + FETCH_AHEAD)
    if len(state.fetched_docs):
        prefetch(state.fetched_docs, site + FETCH_AHEAD)
    prefetch(state.mixture.counts, state.doc_rows[lane] + _DOCS_AHEAD * len(state.totals))


def _read_rows(axis: Axis, first: int, gap: int, rows: np.ndarray) -> None:
    site = np.uint64(first)
    for lane in range(BATCH):
        rows[lane] = axis.groups[site] * axis.counts.shape[1]
        site += np.uint64(gap)


def _read_labels(state: _BatchDraw, first: int, gap: int) -> None:
    site = np.uint64(first)
    for lane in range(BATCH):
        old = state.labels[site]
        state.old[lane] = old
        state.old_bounds[lane] = state.bounds[old]
        site += np.uint64(gap)


def _weigh(state: _BatchDraw, old: Any) -> Any:
    """Fill `cumulative`, with each token left out of the counts, and return the sums of the weights."""
    gamma = everywhere(state.gamma[_GAMMA])
    so_far = everywhere(0)
    start = 0
    while True:
        in_doc = columns(state.mixture.counts, state.doc_rows, start)
        of_word = columns(state.emission.counts, state.word_rows, start)
        for column in range(COLUMNS):
            k = np.uint64(start + column)
            own = are_equal(old, everywhere(column))
            scale = (in_doc[column] - own) * everywhere(state.bounds[k]) + everywhere(state.alpha_bounds[k])
            so_far = so_far + scale * (of_word[column] - own + gamma)
            store_batch(state.cumulative, (start + column) * BATCH, so_far)
        old = old - everywhere(COLUMNS)
        start = opaque(start + COLUMNS)
        if start >= len(state.totals):
            return so_far


def _locate(state: _BatchDraw, points: Any) -> Any:
    """In each lane, the component in which the point falls. The last sum is never below it."""
    passed = everywhere(0)
    start = 0
    while True:
        below = are_below(load_batch(state.cumulative, start * BATCH), points)
        for column in range(1, COLUMNS):
            below = below + are_below(load_batch(state.cumulative, (start + column) * BATCH), points)
        passed = passed + below
        start = opaque(start + COLUMNS)
        if start >= len(state.totals):
            return passed


def _confirm(state: _BatchDraw, lane: int, old: int) -> int:
    new = as_index(state.drawn[as_index(lane)])
    in_all = single(state.totals[new] - (new == old)) + state.gamma[_GAMMA_SUM]
    is_kept = state.tests[as_index(lane)] * state.bounds[new] * in_all <= 1
    return new if is_kept else -1


def _disturbs(state: _BatchDraw, lane: int) -> int:
    return lanes_like(state.doc_rows, lane) | lanes_like(state.word_rows, lane)


def _draw_alone(state: _BatchDraw, site: int, old: int, uniform: Any) -> int:
    doc = np.int64(state.mixture.groups[site])
    word = state.emission.groups[site]
    gamma = state.gamma[_GAMMA]
    gamma_sum = state.gamma[_GAMMA_SUM]
    start = 0
    while start < len(state.totals):
        in_doc = load(state.mixture.counts, doc * len(state.totals) + start) + load(state.alpha, start)
        in_all = load_plus(state.totals, start, 0) + splat(gamma_sum)
        store(state.scale, start, load(state.ones, start) * in_doc / in_all)
        start = opaque(start + LANES)
    old_in_doc = single(state.mixture.counts[doc, old] - 1) + state.alpha[old]
    old_of_word = single(state.emission.counts[word, old] - 1) + gamma
    old_weight = old_in_doc * old_of_word / (single(state.totals[old] - 1) + gamma_sum)
    return draw_dense(state.scale, state.emission.counts, word, gamma, old, old_weight, uniform, state.scratch)
