"""The kernel that draws for 16 tokens at once. It is for large corpora, so these tests ask for it on small ones."""

from dataclasses import asdict

import numpy as np
import pytest
from engine.enumeration import Tiny, draws
from scipy import stats
from sklearn.base import clone

import mmreg
from mmreg.engine.batch_vectors import BATCH, store_batch, uniform_pairs
from mmreg.engine.streams import derive_key, high_uniform, random_bits
from mmreg.plugins import Counts, Grouping, compile_kernel
from mmreg.terms import batch_draw, token_draw

GAMMA = 0.4


@pytest.fixture
def in_batches(monkeypatch):
    monkeypatch.setattr(token_draw, "suits_batches", lambda *_: True)


def test_visits_match_the_enumerated_posterior(in_batches):
    """One batch and a token left over. Some lanes repeat a word, some a document, and most bounds are loose."""
    X = np.zeros((11, 12), int)
    X[range(11), range(11)] = 1
    X[[0, 2, 4, 6, 8, 10], [11, 11, 4, 1, 9, 3]] += 1
    alpha = np.array([0.2, 0.5])
    tiny = Tiny(X, 2)
    model = mmreg.LDA(2, alpha=alpha, gamma=GAMMA, regularizers=[mmreg.DocEntropy(0.8)], block_moves=False)
    visits = draws(model, X, n_draws=8000)
    assert tiny.distance(tiny.lda(alpha, GAMMA) + tiny.low_entropy(tiny.by_doc + alpha, 0.8), visits) < 1
    assert tiny.distance(tiny.lda(alpha, GAMMA), visits) > 2, "the comparison must be able to see doc"


def test_the_result_is_the_same_on_any_number_of_threads(in_batches):
    X = np.random.default_rng(0).poisson(0.05, (300, 900))
    model = mmreg.LDA(7, regularizers=[mmreg.DocEntropy()], n_sweeps=8, block_moves=False, partitions=3)
    on_one = clone(model).fit(X)
    on_two = clone(model).set_params(n_jobs=2).fit(X)
    np.testing.assert_equal(asdict(on_one.best_chain_), asdict(on_two.best_chain_))


def draws_after_drift(state, drift, gap, drawn):
    """Tally each lane's draws, where the totals drift after the bounds are set and the batch is drawn."""
    for trial in range(20_000):
        batch_draw._refresh(state)
        unsettled = batch_draw._propose(state, 0, gap, random_bits(1, trial))
        for k in range(len(drift)):
            state.totals[k] += drift[k]
        for lane in range(BATCH):
            old = np.int64(state.labels[lane * gap])
            new = batch_draw._confirm(state, lane, old) if unsettled >> lane & 1 else old
            if new < 0:
                uniform = high_uniform(random_bits(random_bits(2, trial), lane))
                new = batch_draw._draw_alone(state, lane * gap, old, uniform)
            drawn[lane, new] += 1
        for k in range(len(drift)):
            state.totals[k] -= drift[k]


@pytest.mark.parametrize("is_narrow", [False, True])
@pytest.mark.parametrize("n_components", [1, 3, 8, 21, 100])
def test_each_lane_draws_from_its_conditional_however_the_totals_drift(n_components, is_narrow):
    random = np.random.default_rng(n_components)
    n_sites = 320 * n_components
    docs = np.sort(random.integers(n_sites // 8, size=n_sites))
    words = random.integers(n_sites // 5, size=n_sites)
    groupings = {"doc": Grouping(docs, range(n_sites // 8)), "word": Grouping(words, range(n_sites // 5))}
    counts = Counts(groupings, n_components, is_narrow=is_narrow)
    counts.assign(random.integers(n_components, size=n_sites))
    alpha = random.uniform(0.1, 1, n_components)
    gamma = 0.3 / n_components
    counts["doc"].prior[:] = alpha
    counts["word"].prior[:] = gamma
    drift = random.choice([-63, 63], n_components)
    gap = n_sites // BATCH
    drawn = np.zeros((BATCH, n_components), np.int64)
    state = batch_draw.batch_draw(counts, "doc", "word", ()).state
    compile_kernel(draws_after_drift, state, drift, gap, drawn)()

    sites = np.arange(BATCH) * gap
    own = np.eye(n_components)[counts.labels[sites]]
    in_doc = counts["doc"].counts[docs[sites]] - own + alpha
    of_word = counts["word"].counts[words[sites]] - own + gamma
    weights = in_doc * of_word / (counts.totals + drift - own + gamma * (n_sites // 5))
    chances = weights / weights.sum(axis=1, keepdims=True)
    lowest, highest = stats.binom.interval(1 - 1e-4 / drawn.size, 20_000, chances)
    assert ((lowest <= drawn) & (drawn <= highest)).all()


def copy_uniforms(stream, first, second):
    points, tests = uniform_pairs(stream)
    store_batch(first, 0, points)
    store_batch(second, 0, tests)


def test_a_batchs_uniform_numbers_are_separate_bits_of_its_stream():
    found = np.zeros((2, BATCH), np.float32)
    compile_kernel(copy_uniforms, derive_key(5), *found)()
    bits = derive_key(5, np.arange(BATCH))
    np.testing.assert_array_equal(found * 2**24 - 1, [bits >> 40, bits >> 8 & 2**24 - 1])


@pytest.mark.parametrize(
    ("n_tokens", "n_docs", "n_words", "n_components", "expected"),
    [
        (2**20, 1000, 1000, 48, True),
        (2**19, 1000, 1000, 48, False),
        (2**20, 1000, 1000, 129, False),
        (2**20, 4, 1000, 20, False),
        (2**20, 1000, 20, 20, False),
    ],
)
def test_batches_are_for_large_corpora_whose_lanes_seldom_meet(n_tokens, n_docs, n_words, n_components, expected):
    sites = np.arange(n_tokens)
    docs = Grouping(sites * n_docs // n_tokens, range(n_docs))
    counts = Counts({"doc": docs, "word": Grouping(sites % n_words, range(n_words))}, n_components)
    assert batch_draw.suits_batches(counts, "doc", "word") == expected
