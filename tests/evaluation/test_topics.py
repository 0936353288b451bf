from itertools import combinations, permutations
from math import log

import numpy as np
import pytest

from mmreg.errors import InputError
from mmreg.evaluation.matching import STABLE, match_topics, stability
from mmreg.evaluation.topics import default_names, distinctive_words, diversity, npmi, top_words

VOCABULARY = ["the", "battery", "charge", "hours", "dress", "fit", "size", "typo"]
TOPICS = np.array([[500, 200, 150, 100, 10, 20, 19, 1], [500, 10, 5, 35, 200, 150, 100, 0]]) / 1000


def test_distinctive_words_are_neither_common_nor_rare():
    assert top_words(TOPICS, 2).tolist() == [[0, 1], [0, 4]]
    assert default_names(TOPICS, [1, 1], VOCABULARY) == ["battery charge hours", "dress fit size"]


def test_a_word_in_every_topic_names_none():
    topics = np.column_stack([np.full(2, 0.9), 0.1 * np.eye(2)])
    assert distinctive_words(topics, n_words=1).tolist() == [[1], [2]]


def test_names_are_unique_even_for_equal_topics():
    assert default_names([[2, 1]] * 3, [5, 0, 1], ["a", "b"]) == ["a b", "a b (2)", "a b (3)"]


def test_diversity():
    assert diversity(TOPICS, 3) == 5 / 6
    assert diversity(TOPICS) == 1 / 2


def test_npmi_is_the_mean_over_pairs():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.6, (400, 12))
    topics = rng.dirichlet(np.ones(12), 3)

    def share(*words):
        return sum(all(row[word] for word in words) for row in X) / len(X)

    for topic, coherence in zip(topics, npmi(topics, X, 4), strict=True):
        pairs = combinations(np.argsort(topic)[-4:], 2)
        expected = [log(share(a, b) / share(a) / share(b)) / -log(share(a, b)) for a, b in pairs]
        assert coherence == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("X", "expected"), [([[1, 3], [0, 0]], 1), ([[1, 0], [0, 1]], -1), ([[1, 0]], -1), ([[1, 1]], 0), ([[1]], np.nan)]
)
def test_npmi_at_its_limits(X, expected):
    assert npmi([np.ones(len(X[0]))], np.array(X))[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_matching_undoes_a_shuffle(order):
    topics = np.random.default_rng(0).dirichlet(np.ones(30), 3)
    shuffled = topics[list(order)]
    permutation, similarities = match_topics(topics, shuffled)
    assert (shuffled[permutation] == topics).all()
    assert similarities == pytest.approx(1)


def test_matching_is_one_to_one_and_ignores_common_words():
    words = np.eye(6)
    a, b = (0.9 * words[0] + 0.1 * words[own] for own in ([1, 1, 2], [3, 4, 1]))
    permutation, similarities = match_topics(a, b)
    assert sorted(permutation) == [0, 1, 2]
    assert sorted(similarities) == pytest.approx([0, 0, 1], abs=1e-6)


def test_planted_topics_are_stable_and_surplus_ones_are_not():
    rng = np.random.default_rng(0)
    common, *planted = rng.dirichlet(np.full(300, 0.05), 5)
    runs = []
    for _ in range(3):
        own = np.vstack([planted, rng.dirichlet(np.full(300, 0.05), 2)])
        runs.append(rng.multinomial(3000, 0.6 * common + 0.4 * own))
    scores = stability([rng.permutation(runs[0]), runs[1], rng.permutation(runs[2])], reference_index=1)
    assert (scores >= STABLE).tolist() == [True] * 4 + [False] * 2


def test_a_copy_and_an_empty_topic_get_no_credit_for_recurring():
    topics = np.random.default_rng(0).dirichlet(np.full(300, 0.05), 5)[[0, 1, 2, 3, 0, 4]]
    assert stability([topics, topics]) == pytest.approx(1)
    assert stability([topics, topics], sizes=[100, 100, 100, 10, 200, 1]) == pytest.approx([0, 1, 1, 1, 1, 0])


def test_a_split_topic_recurs_once_where_another_run_left_it_whole():
    topics = np.random.default_rng(0).dirichlet(np.full(300, 0.05), 5)
    scores = stability([topics[[0, 0, 1, 2, 3]], topics], sizes=[1, 2, 3, 3, 3])
    assert scores == pytest.approx([0, 1, 1, 1, 1], abs=0.01)


def test_bad_input():
    with pytest.raises(InputError, match="at least 2"):
        stability([TOPICS])
    with pytest.raises(InputError, match="one-to-one"):
        match_topics(TOPICS, TOPICS[:1])
    with pytest.raises(InputError, match="n_words"):
        top_words(TOPICS, -1)


def test_coherence_refuses_a_reference_without_tokens():
    with pytest.raises(InputError, match="X has none"):
        npmi(np.ones((2, 5)), np.zeros((3, 5)))


def test_tied_names_are_numbered_in_order():
    names = default_names(np.ones((3000, 3)), None, ["a", "b", "c"])
    assert names == ["a b c", *(f"a b c ({number})" for number in range(2, 3001))]
