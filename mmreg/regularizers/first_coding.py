"""A first coding from a codebook's descriptions alone. It never sees a coded document."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from mmreg.plugins import encode, name_of
from mmreg.regularizers.code_features import Features, Scorer, unit
from mmreg.regularizers.codebook import Codebook

_NAME_WEIGHT = 0.5  # of a code's name, where its description counts 1
# Where a document has one code
_ROUNDS = 4
_SPREADINGS = 6
_PASSED_ON = 0.8  # the share of a document's probabilities that comes from its neighbors
_SOFTNESS = 0.12  # the softmax's temperature, as a share of how far a document's best code stands out
_EVENING = 0.8  # the power of its size by which a code is held back
_DESCRIPTION_WEIGHT = 0.4  # beside 1 for the vectors of a code's members
_WORD_WEIGHT = 0.9  # of words, beside 1 for vectors
_DESCRIBED_WORD_WEIGHT = 0.3
# Where it can have several
_SHARED_WORD_WEIGHT = 0.6
_EXPANSION = 0.6
_NEIGHBOR_WEIGHT = 0.4
_PER_DEVIATION = 0.08  # what a standard deviation of likeness adds to a code's probability


class Descriptions(NamedTuple):
    """As columns, one for each code, that compare with the `Features` of documents."""

    vectors: np.ndarray
    words: np.ndarray

    def likeness(self, features: Features) -> np.ndarray:
        return features.vectors @ self.vectors + _DESCRIBED_WORD_WEIGHT * (features.words @ self.words)


def read_descriptions(
    codebook: Codebook, encoder: Any, centre: np.ndarray, find_words: Callable[[str], list[int]], idf: np.ndarray
) -> Descriptions:
    """`centre` is the documents' mean vector, whose last columns are the encoder's."""
    names = [_in_words(code) for code in codebook]
    texts = list(codebook.values())
    vectors = np.zeros((len(codebook), len(centre)), np.float32)
    if encoder is not None:
        of_names, of_texts = np.split(unit(encode(names + texts, encoder, download=False)), 2)
        width = of_texts.shape[1]
        vectors[:, -width:] = _centred(unit(of_texts + _NAME_WEIGHT * of_names), centre[-width:])
    words = np.zeros((len(codebook), len(idf)), np.float32)
    for row, text in enumerate(map(" ".join, zip(names, texts, strict=True))):
        words[row, find_words(text.replace("*", " "))] = 1
    among_codes = np.log((1 + len(codebook)) / (0.5 + words.sum(axis=0)))  # a word of every description says little
    return Descriptions(vectors.T, unit(words * idf * among_codes).T.astype(np.float32))


def _in_words(code: Any) -> str:
    """A name such as late_delivery says what the code means, and one such as Q4 doesn't."""
    return " ".join(word for word in re.split(r"[\W_]+", name_of(code)) if len(word) > 1 and word.isalpha())


def _centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Without the style that the descriptions share. The documents' centre counts as one more, as they may be few."""
    is_described = vectors.any(axis=1, keepdims=True)
    mean = (vectors.sum(axis=0) + centre) / (is_described.sum() + 1)
    return unit(np.where(is_described, vectors - mean, 0))


def scores_of(scorer: Scorer, features: Features, several: bool) -> np.ndarray:
    """Documents × codes, on the scale of probabilities."""
    own = scorer.own(features)
    if not several:
        own = (1 - _PASSED_ON) * special.softmax(own, axis=1)
    return own + scorer.borrowed(features)


def for_several_codes(descriptions: Descriptions, features: Features) -> Scorer:
    """Codes don't compete, so each one ranks the documents by their own likeness to it, and their neighbors'."""
    by_vector = descriptions.vectors
    by_word = _SHARED_WORD_WEIGHT * descriptions.words
    if not by_vector.any():  # few texts have a description's very words, but those texts show the others
        centres, words = _centres(sparse.csr_array(features.words @ descriptions.words), features)
        by_vector = _EXPANSION * centres
        by_word = by_word + _EXPANSION * words
    own = features.vectors @ by_vector + features.words @ by_word
    likeness = own + _NEIGHBOR_WEIGHT * (features.neighbors @ own)
    spread = likeness.std(axis=0)
    scales = np.divide(_PER_DEVIATION, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    offsets = -scales * likeness.mean(axis=0)
    return Scorer(by_vector * scales, by_word * scales, offsets, _NEIGHBOR_WEIGHT * own * scales)


def for_one_code(descriptions: Descriptions, features: Features) -> Scorer:
    """As in k-means, each code moves from its description to the documents that it wins, which are in the data's
    own words. The graph evens out the mistakes of single documents."""
    # One more code, with no description, takes what the codebook lacks. Otherwise a real one would drift there.
    padded = Descriptions(*(np.pad(each, [(0, 0), (0, 1)]) for each in descriptions))
    scorer = _competing(padded.vectors, _DESCRIBED_WORD_WEIGHT * padded.words, features)
    for _ in range(_ROUNDS):
        scorer = _moved(scorer, padded, features)
    without_it = _competing(scorer.by_vector[:, :-1], scorer.by_word[:, :-1], features)
    return _moved(without_it, descriptions, features)


def _moved(scorer: Scorer, descriptions: Descriptions, features: Features) -> Scorer:
    centres, words = _centres(_members(scores_of(scorer, features, several=False)), features)
    by_vector = centres + _DESCRIPTION_WEIGHT * descriptions.vectors
    by_word = _WORD_WEIGHT * words + _DESCRIPTION_WEIGHT * _own_words(descriptions)
    return _competing(by_vector, by_word, features)


def _centres(members: sparse.csr_array, features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Each code's column of vectors and of words: the direction in which its members differ from all documents."""
    expected_words = features.words.mean(axis=0)[:, None] * members.sum(axis=0)
    words = (features.words.T @ members).toarray() - expected_words
    return unit(members.T @ features.vectors).T.astype(np.float32), unit(words.T).T.astype(np.float32)


def _own_words(descriptions: Descriptions) -> np.ndarray:
    """With no encoder, a description's words are all that holds its code in place."""
    return descriptions.words * (_DESCRIBED_WORD_WEIGHT if descriptions.vectors.any() else 1)


def _competing(by_vector: np.ndarray, by_word: np.ndarray, features: Features) -> Scorer:
    likeness = features.vectors @ by_vector + features.words @ by_word
    margins = likeness.max(axis=1) - likeness.mean(axis=1)
    sharpness = np.float32(1 / (_SOFTNESS * margins[margins > 0].mean()) if (margins > 0).any() else 0)
    # A broad description is near everything, and would take the documents of narrow ones.
    offsets = -_EVENING * np.log(special.softmax(sharpness * likeness, axis=1).mean(axis=0) + 1e-9)
    own = special.softmax(sharpness * likeness + offsets, axis=1)
    reached = own
    for _ in range(_SPREADINGS):
        reached = _PASSED_ON * (features.neighbors @ reached) + (1 - _PASSED_ON) * own
    return Scorer(sharpness * by_vector, sharpness * by_word, offsets, _PASSED_ON * reached)


def _members(scores: np.ndarray) -> sparse.csr_array:
    """Documents × codes: each document's best score, and 0 for the other codes."""
    return sparse.csr_array((scores.max(axis=1), (np.arange(len(scores)), scores.argmax(axis=1))), scores.shape)
