"""Vectors that don't belong to their texts are told from vectors that are merely weak, or few."""

import numpy as np
import pytest
from regularizers.planted import planted
from scipy import sparse

import mmreg
from mmreg.plugins import inverse_frequencies, tf_idf
from mmreg.regularizers import agreement
from mmreg.structure.search import as_whole_numbers

DATA = planted()
NEW = planted(200, seed=1)
TOKENIZER = mmreg.Tokenizer().fit(DATA.texts)
IDF = inverse_frequencies(sparse.csr_array(TOKENIZER.transform(DATA.texts)))

WRONG = {
    "shuffled": lambda vectors: np.random.default_rng(1).permutation(vectors),
    "sorted": lambda vectors: vectors[np.argsort(vectors[:, 0])],
    "of other texts": lambda vectors: np.random.default_rng(1).normal(size=vectors.shape),
}
WEAK = {
    "whole": lambda vectors: vectors,
    "two numbers": lambda vectors: vectors[:, :2],
    "noisy": lambda vectors: vectors + np.random.default_rng(len(vectors)).normal(0, 0.8, vectors.shape),
    "half blank": lambda vectors: np.where(np.arange(len(vectors))[:, None] % 8 < 4, 0.0, vectors),
}


def words(texts):
    return tf_idf(sparse.csr_array(TOKENIZER.transform(texts)), IDF, dtype=np.float32)


def refused_in_a_fit(texts, vectors):
    return agreement.are_misplaced(as_whole_numbers(vectors), words(texts))


def refused_as_new(texts, vectors, training_vectors=DATA.vectors):
    profile = agreement.learn_profile(as_whole_numbers(training_vectors), words(DATA.texts))
    return agreement.are_unlike_training(as_whole_numbers(vectors), words(texts), profile)


@pytest.mark.parametrize("spoil", WRONG.values(), ids=WRONG)
def test_wrong_vectors_are_refused(spoil):
    assert refused_in_a_fit(DATA.texts, spoil(DATA.vectors))
    assert refused_as_new(NEW.texts, spoil(NEW.vectors))


@pytest.mark.parametrize("weaken", WEAK.values(), ids=WEAK)
def test_weak_vectors_are_not(weaken):
    assert not refused_in_a_fit(DATA.texts, weaken(DATA.vectors))
    assert not refused_as_new(NEW.texts, weaken(NEW.vectors), weaken(DATA.vectors))


def test_new_vectors_that_are_one_row_out_are_refused_even_if_they_group_the_texts_alike():
    assert refused_as_new(NEW.texts, np.roll(NEW.vectors, 1, axis=0))


@pytest.mark.parametrize("n_documents", [0, 1, 2, 10, 30, 60, 100])
def test_a_small_batch_of_right_vectors_is_never_refused(n_documents):
    for first in range(0, 100, 10):
        rows = slice(first, first + n_documents)
        assert not refused_in_a_fit(NEW.texts[rows], NEW.vectors[rows])
        assert not refused_as_new(NEW.texts[rows], NEW.vectors[rows])


def test_a_batch_of_one_class_or_of_one_text_is_not_refused():
    many = planted(800, seed=2)
    assert not refused_as_new(many.texts[::4], many.vectors[::4])
    assert not refused_as_new(many.texts[:1] * 200, many.vectors[1::4])


@pytest.mark.parametrize("own_words", [0.0, 0.1, 0.25])
def test_words_that_say_little_cannot_tell_against_vectors_or_links(own_words):
    vague = planted(seed=3, own_words=own_words)
    assert not refused_in_a_fit(vague.texts, vague.vectors)
    assert not refused_as_new(vague.texts, vague.vectors)
    assert not agreement.are_links_misplaced(vague.links + vague.links.T, words(vague.texts))


def test_agreement_is_in_standard_errors_of_a_random_order():
    random = np.random.default_rng(0)
    known = words(DATA.texts[:100])
    scores = [agreement._agreement(known, random.permutation(DATA.vectors[:100])) for _ in range(400)]
    assert np.mean(scores) == pytest.approx(0, abs=0.2)  # four standard errors of 400 draws
    assert np.std(scores) == pytest.approx(1, abs=0.2)
