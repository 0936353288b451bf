import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, sparse, special

from mmreg.errors import InputError
from mmreg.evaluation import perplexity as module
from mmreg.evaluation.perplexity import fold_in, perplexity, split_tokens


@pytest.fixture
def corpus():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(15, 0.3), 3)
    proportions = rng.dirichlet(np.ones(3), 8)
    return rng.multinomial([0, 30, 1, 0, 50, 7, 20, 0], proportions @ topics), proportions, topics


@settings(derandomize=True, deadline=None, max_examples=30)
@given(arrays(int, (4, 6), elements=st.integers(0, 5)))
def test_halves_add_up_and_ignore_the_batch(X):
    observed, held_out = (half.toarray() for half in split_tokens(X, 1))
    assert (observed + held_out == X).all()
    assert min(observed.min(), held_out.min()) >= 0
    assert (held_out.sum(axis=1) == X.sum(axis=1) // 2).all()
    assert (split_tokens(X[:0:-1], 1)[1].toarray() == held_out[:0:-1]).all()


def test_split_ignores_storage_and_leaves_it_alone():
    messy = sparse.csr_matrix(([9.0, 0.0, 20.0, 11.0], [2, 1, 0, 2], [0, 4]))
    for seed in range(5):
        assert (split_tokens(messy, seed)[1] != split_tokens(np.array([[20, 0, 20]]), seed)[1]).nnz == 0
    assert messy.indices.tolist() == [2, 1, 0, 2]


def test_tokens_are_split_not_words():
    X = np.column_stack([np.full(1000, 2), np.arange(1000) * 2 + 1000])
    one_of_two = np.mean(split_tokens(X, 0)[1].toarray()[:, 0] == 1)
    assert one_of_two == pytest.approx(0.5, abs=4 * 0.5 / math.sqrt(1000))
    assert (split_tokens(X[:20], 0)[1] != split_tokens(X[:20], 1)[1]).nnz > 0


@pytest.mark.parametrize("chunk_cells", [1, 30, 2**18])
def test_perplexity_is_the_sum_over_tokens(corpus, chunk_cells, monkeypatch):
    monkeypatch.setattr(module, "_CHUNK_CELLS", chunk_cells)
    X, proportions, topics = corpus
    total = sum(count * math.log(proportions[d] @ topics[:, w]) for (d, w), count in np.ndenumerate(X))
    assert perplexity(X, proportions, topics) == pytest.approx(math.exp(-total / X.sum()))


def test_fold_in_finds_the_optimum_whatever_the_batch(corpus, monkeypatch):
    X, _, topics = corpus
    alpha = np.array([0.2, 0.5, 1.0])
    found = fold_in(X, topics, alpha)

    def loss(logits, counts):
        return -counts @ np.log(special.softmax(logits) @ topics) - alpha @ special.log_softmax(logits)

    for counts, proportions in zip(X, found, strict=True):
        assert proportions == pytest.approx(special.softmax(optimize.minimize(loss, np.zeros(3), counts).x), abs=1e-4)
    monkeypatch.setattr(module, "_CHUNK_CELLS", 1)
    assert fold_in(X[::-1], topics, alpha)[::-1] == pytest.approx(found, abs=1e-12)


def test_a_word_no_topic_emits():
    X = np.array([[2, 0, 1]])
    topics = np.eye(3)[:2]
    assert fold_in(X, topics, 1)[0] == pytest.approx([0.75, 0.25])
    assert perplexity(X, [[0.5, 0.5]], topics) == math.inf


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (perplexity, (np.zeros((1, 2)), [[1]], [[0.5, 0.5]]), "no token"),
        (perplexity, (np.ones((2, 2)), [[1]], [[0.5, 0.5]]), "2 documents"),
        (perplexity, (np.ones((1, 3)), [[1]], [[0.5, 0.5]]), "3 columns"),
        (fold_in, (np.ones((1, 2)), [[0.5, 0.5]], 0), "alpha"),
        (fold_in, (np.ones((1, 2)), [[np.nan, 0.5]], 1), "finite"),
        (split_tokens, (np.array([[0.5]]), 0), "whole counts"),
        (split_tokens, (np.array([[-1]]), 0), "negative"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)
