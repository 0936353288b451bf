"""A first coding from a codebook's descriptions alone. It never sees a coded document."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from mmreg.plugins import POSITIONS, Rows, encode, name_of
from mmreg.regularizers.code_drift import Gaps, absent_codes
from mmreg.regularizers.code_features import Features, Scorer, unit, vectors_of
from mmreg.regularizers.codebook import Codebook

_NAME_WEIGHT = 0.5  # of a code's name, where its description counts 1
# Where a document has one code
_ROUNDS = 5
_SPREADINGS = 6
_PASSED_ON = 0.8  # the share of a document's probabilities that comes from its neighbors
_SOFTNESS = 0.12  # the softmax's temperature, as a share of how far a document's best code stands out
_EVENING = 0.8  # the power of its size by which a code is held back
_DESCRIPTION_WEIGHT = 0.4  # beside 1 for the vectors of a code's members
_WORD_WEIGHT = 0.9  # of words, beside 1 for vectors
_DESCRIBED_WORD_WEIGHT = 0.3
_WORD_WEIGHT_UNCENTRED = 0.2  # lower, as cosines that aren't centred vary less
# Where it can have several
_SHARED_WORD_WEIGHT = 0.6
_EXPANSION = 0.6
_NEIGHBOR_WEIGHT = 0.4
_PER_DEVIATION = 0.08  # what a standard deviation of likeness adds to a code's probability


class Descriptions(NamedTuple):
    encoded: np.ndarray | None
    """Codes × the width of the documents' vectors, if there is an encoder. Unlike `vectors`, which only rank the codes,
    they can show that a text is unlike them all."""
    words: np.ndarray
    """Words × codes."""
    centre: np.ndarray
    """The documents' mean vector, in the encoder's columns."""

    @property
    def vectors(self) -> np.ndarray:
        """Width × codes, to compare with the `Features` of documents."""
        if self.encoded is None:
            return np.zeros((len(self.centre), self.words.shape[1]), np.float32)
        return _centred(self.encoded, self.centre).T.astype(np.float32)

    def take(self, codes: np.ndarray) -> "Descriptions":
        return self._replace(encoded=None if self.encoded is None else self.encoded[codes], words=self.words[:, codes])

    def likeness(self, features: Features) -> np.ndarray:
        return features.vectors @ self.vectors + _DESCRIBED_WORD_WEIGHT * (features.words @ self.words)


def read_descriptions(
    codebook: Codebook, encoder: Any, centre: np.ndarray, find_words: Callable[[str], list[int]], idf: np.ndarray
) -> Descriptions:
    """`centre` is the documents' mean vector, whose last columns are the encoder's."""
    names = [_in_words(code) for code in codebook]
    texts = list(codebook.values())
    encoded = None
    if encoder is not None and len(centre):
        of_names, of_texts = np.split(unit(encode(names + texts, encoder, download=False)), 2)
        n_others = len(centre) - of_texts.shape[1]
        encoded = np.pad(unit(of_texts + _NAME_WEIGHT * of_names), [(0, 0), (n_others, 0)]).astype(np.float32)
        centre = np.pad(centre[n_others:], (n_others, 0))
    words = np.zeros((len(codebook), len(idf)), np.float32)
    for row, text in enumerate(map(" ".join, zip(names, texts, strict=True))):
        words[row, find_words(text.replace("*", " "))] = 1
    among_codes = np.log((1 + len(codebook)) / (0.5 + words.sum(axis=0)))  # a word of every description says little
    return Descriptions(encoded, unit(words * idf * among_codes).T.astype(np.float32), centre)


def _in_words(code: Any) -> str:
    """A name such as late_delivery says what the code means, and one such as Q4 doesn't."""
    return " ".join(word for word in re.split(r"[\W_]+", name_of(code)) if len(word) > 1 and word.isalpha())


def _centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Without the style that the descriptions share. The documents' centre counts as one more, as they may be few."""
    is_described = vectors.any(axis=1, keepdims=True)
    mean = (vectors.sum(axis=0) + centre) / (is_described.sum() + 1)
    return unit(np.where(is_described, vectors - mean, 0))


class FirstCoding(NamedTuple):
    scorer: Scorer
    """After the codes' columns, it has one for each theme that the codebook lacks."""
    n_codes: int
    competes: bool
    """Whether the codes share one probability."""

    @property
    def has_gaps(self) -> bool:
        return len(self.scorer.offsets) > self.n_codes

    def scores(self, features: Features) -> np.ndarray:
        """Documents × the codes and "none", on the scale of probabilities."""
        if self.competes:
            scores = _chances(self.scorer, features)
        else:
            scores = self.scorer.own(features) + self.scorer.borrowed(features)
        return np.column_stack([scores[:, : self.n_codes], scores[:, self.n_codes :].sum(axis=1)])


def _chances(scorer: Scorer, features: Features) -> np.ndarray:
    return (1 - _PASSED_ON) * special.softmax(scorer.own(features), axis=1) + scorer.borrowed(features)


def for_several_codes(descriptions: Descriptions, features: Features) -> FirstCoding:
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
    scorer = Scorer(by_vector * scales, by_word * scales, offsets, _NEIGHBOR_WEIGHT * own * scales)
    return FirstCoding(scorer, len(scales), competes=False)


def for_one_code(
    descriptions: Descriptions, features: Features, rows: Rows, is_answer: np.ndarray, seeks_gaps: bool = True
) -> FirstCoding:
    """Only the answers move the codes. To an encoder, "n/a" and "none" are like every description."""
    vectors = vectors_of(rows)
    positions = rows.inputs[POSITIONS] if seeks_gaps else None
    n_codes = descriptions.words.shape[1]
    if is_answer.all() or not is_answer.any():
        return FirstCoding(_moved(descriptions, features, vectors, positions), n_codes, competes=True)
    positions = None if positions is None else positions[is_answer]
    scorer = _moved(descriptions, features.among(is_answer), vectors[is_answer], positions)
    lent = np.zeros((len(is_answer), scorer.lent.shape[1]), scorer.lent.dtype)
    lent[~is_answer] = scorer.lent.mean(axis=0)
    lent[is_answer] = scorer.lent
    return FirstCoding(scorer._replace(lent=lent), n_codes, competes=True)


def _moved(descriptions: Descriptions, features: Features, vectors: np.ndarray, positions: np.ndarray | None) -> Scorer:
    """As in k-means, each code moves from its description to the documents that it wins, which are in the data's
    own words. The graph evens out the mistakes of single documents.

    Only an encoder can show a code's drift: few texts have a description's very words, so to lack them says nothing.
    What the codebook lacks is sought only if there are `positions`.
    """
    n_codes = descriptions.words.shape[1]
    if descriptions.encoded is None:
        return _settled(descriptions, features, None)
    by_words = _WORD_WEIGHT_UNCENTRED * (features.words @ descriptions.words)
    likeness = vectors @ descriptions.encoded.T + by_words

    def settled(codes: np.ndarray) -> Scorer:
        gaps = None if positions is None else Gaps.suspected(likeness[:, codes], positions)
        return _settled(descriptions.take(codes), features, gaps)

    scorer = settled(np.arange(n_codes))
    is_absent = absent_codes(likeness, _chances(scorer, features).argmax(axis=1))
    if is_absent.any():
        scorer = _with_unmoved(settled(np.flatnonzero(~is_absent)), descriptions, is_absent, features)
    return scorer


def _settled(descriptions: Descriptions, features: Features, gaps: Gaps | None) -> Scorer:
    """What the codebook may lack competes with the codes, and those of the `gaps` that prove false are taken out."""
    n_gaps = 0 if gaps is None else len(gaps.suspects)
    described_vectors = np.pad(descriptions.vectors, [(0, 0), (0, n_gaps)])
    described_words = np.pad(_own_words(descriptions), [(0, 0), (0, n_gaps)])
    scorer = _competing(descriptions.vectors, _DESCRIBED_WORD_WEIGHT * descriptions.words, features)
    for _ in range(_ROUNDS):
        centres, words = _centres(_members(_chances(scorer, features), described_words.shape[1], gaps), features)
        by_vector = centres + _DESCRIPTION_WEIGHT * described_vectors
        by_word = _WORD_WEIGHT * words + _DESCRIPTION_WEIGHT * described_words
        scorer = _competing(by_vector, by_word, features)
    if gaps is None:
        return scorer
    confirmed = gaps.confirmed(_chances(scorer, features).argmax(axis=1), features.neighbors)
    if confirmed is not None and len(confirmed.suspects) == n_gaps:
        return scorer
    return _settled(descriptions, features, confirmed)


def _with_unmoved(scorer: Scorer, descriptions: Descriptions, is_unmoved: np.ndarray, features: Features) -> Scorer:
    """The scorer of the other codes, with columns for these, which win only texts like their descriptions."""
    places = np.cumsum(~is_unmoved)[is_unmoved]
    length = np.linalg.norm(scorer.by_vector, axis=0).mean()
    by_vector = np.insert(scorer.by_vector, places, length * descriptions.vectors[:, is_unmoved], axis=1)
    by_word = np.insert(scorer.by_word, places, length * _own_words(descriptions)[:, is_unmoved], axis=1)
    return _lending(by_vector, by_word, np.insert(scorer.offsets, places, scorer.offsets.min()), features)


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
    return _lending(sharpness * by_vector, sharpness * by_word, offsets, features)


def _lending(by_vector: np.ndarray, by_word: np.ndarray, offsets: np.ndarray, features: Features) -> Scorer:
    own = special.softmax(features.vectors @ by_vector + features.words @ by_word + offsets, axis=1)
    reached = own
    for _ in range(_SPREADINGS):
        reached = _PASSED_ON * (features.neighbors @ reached) + (1 - _PASSED_ON) * own
    return Scorer(by_vector, by_word, offsets, _PASSED_ON * reached)


def _members(scores: np.ndarray, n_columns: int, gaps: Gaps | None) -> sparse.csr_array:
    """Documents × codes: each document's best score, and 0 for the other codes."""
    winners = scores.argmax(axis=1)
    weights = scores.max(axis=1)
    if gaps is not None:
        winners, weights = gaps.anchored(winners, weights)
    places = (np.arange(len(scores)), winners)
    return sparse.csr_array((weights.astype(np.float32), places), (len(scores), n_columns))
