"""How near a document is to its nearest topic, and how near is near enough.

A document's *closeness* is its largest cosine with a topic's centre: among vectors, if a regularizer offers them, and
otherwise among words weighted by their rarity. Words that the model doesn't know count against a document.
"""

from typing import NamedTuple, TypedDict

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from mmreg.structure.search import as_whole_numbers

_CELLS_AT_ONCE = 2**21
_LEAST_TOKENS = 0.1  # of a word in a topic. Less is the sampler's noise
_COMMON = 0.1  # of the tokens: a word this frequent has little weight
_TINY = 1e-30
_QUANTILES = np.linspace(0, 1, 201)
# By vectors, a stray is both far in itself and far for this corpus.
_PART_OF_THE_WAY = 0.55  # from the closeness of two random documents to that of a usual document and its topic
_DEVIATIONS = 2.1
_MOST_STRAYS = 0.05
# By words, closeness spreads too widely for deviations to tell.
_PART_BY_WORDS = 0.4
_MOST_STRAYS_BY_WORDS = 0.04


class Scale(TypedDict):
    """How close the documents of a first fit were."""

    quantiles: np.ndarray
    cut: float
    """A document below it fits no topic."""


class Landmarks(TypedDict):
    """The topics' centres, as plain data. They are as a fit left them, so a merge makes no document a stray."""

    centres: np.ndarray | sparse.csr_array
    """Dimensions × topics, in whole numbers; or words × topics."""
    rarities: np.ndarray | None
    """Each word's weight, if the centres are of words."""


class Content(NamedTuple):
    """What is known of some documents."""

    counts: sparse.csr_array
    n_unseen: np.ndarray
    """For each, how many of its tokens are outside the vocabulary."""
    vectors: np.ndarray | None = None

    @property
    def says_something(self) -> np.ndarray:
        """False for a blank, a non-answer, or a text of nothing but stop words."""
        return (np.diff(self.counts.indptr) > 0) | (self.n_unseen > 0)


class Nearest(NamedTuple):
    """For each document."""

    centre: np.ndarray
    closeness: np.ndarray

    def take(self, rows: np.ndarray) -> "Nearest":
        return Nearest(self.centre[rows], self.closeness[rows])


def of_vectors(sums: np.ndarray) -> Landmarks:
    """From topics × dimensions sums of the documents' directions."""
    return Landmarks(centres=np.ascontiguousarray(as_whole_numbers(sums).T), rarities=None)


def of_words(word_counts: np.ndarray) -> Landmarks:
    """From words × topics counts. The root keeps a topic's first word from being all that matters."""
    frequencies = word_counts.sum(axis=1, dtype=float)
    rarities = np.log1p(_COMMON * frequencies.sum() / np.maximum(frequencies, 1))
    words, topics = np.nonzero(word_counts >= _LEAST_TOKENS)
    weights = np.sqrt(word_counts[words, topics]) * rarities[words]
    centres = normalize(sparse.csr_array((weights, (words, topics)), word_counts.shape), axis=0)
    return Landmarks(centres=sparse.csr_array(centres, dtype=np.float32), rarities=rarities.astype(np.float32))


def sums_by_topic(vectors: np.ndarray, topics: np.ndarray, n_topics: int) -> np.ndarray:
    """Topics × dimensions: the directions of each topic's documents, added up. Those with the topic -1 are left out."""
    sums = np.zeros((n_topics, vectors.shape[1]))
    for rows in _batches(len(vectors), vectors.shape[1]):
        members = np.flatnonzero(topics[rows] >= 0)
        owners = sparse.csr_array(
            (np.ones(len(members)), (topics[rows][members], members)), (n_topics, len(topics[rows]))
        )
        sums += owners @ normalize(vectors[rows].astype(float))
    return sums


def nearest(landmarks: Landmarks, content: Content) -> Nearest:
    """For documents that the centres haven't seen. No row depends on another."""
    if landmarks["rarities"] is not None:
        return _nearest_by_words(landmarks, content, landmarks["rarities"])
    assert content.vectors is not None
    return nearest_by_vectors(landmarks, content.vectors)


def nearest_by_vectors(landmarks: Landmarks, vectors: np.ndarray) -> Nearest:
    return _joined([_best(_cosines(vectors[rows], landmarks)) for rows in _batches_for(landmarks, len(vectors))])


def nearest_to_others_by_words(landmarks: Landmarks, content: Content, frequencies: np.ndarray) -> Nearest:
    """For training documents. Each word's own token is taken out of the centres, so that none explains itself."""
    remaining = np.sqrt(np.maximum(frequencies - 1, 0) / np.maximum(frequencies, 1))
    return _nearest_by_words(landmarks, content, landmarks["rarities"] * remaining)


def nearest_to_others(sums: np.ndarray, vectors: np.ndarray, topics: np.ndarray) -> Nearest:
    """For training documents, each of which is first taken out of its own topic's sum."""
    landmarks = of_vectors(sums)
    parts = []
    for rows in _batches_for(landmarks, len(vectors)):
        cosines = _cosines(vectors[rows], landmarks)
        members = np.flatnonzero(topics[rows] >= 0)
        own = topics[rows][members]
        directions = vectors[rows][members].astype(float)
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), _TINY)
        others = sums[own] - directions
        cosines[members, own] = (others * directions).sum(axis=1) / np.maximum(np.linalg.norm(others, axis=1), 0.01)
        parts.append(_best(cosines))
    return _joined(parts)


def _cosines(vectors: np.ndarray, landmarks: Landmarks) -> np.ndarray:
    """Products of whole numbers are exact, so they can't depend on the batch."""
    rows = vectors.astype(float)
    centres = landmarks["centres"].astype(float)
    squares = np.outer((rows**2).sum(axis=1), (centres**2).sum(axis=0))
    return rows @ centres / np.sqrt(np.maximum(squares, 1))


def _nearest_by_words(landmarks: Landmarks, content: Content, weights: np.ndarray) -> Nearest:
    rarities = landmarks["rarities"]
    assert rarities is not None
    centres = sparse.csr_array(landmarks["centres"])
    parts = []
    for rows in _batches(content.counts.shape[0], centres.shape[1]):
        part = content.counts[rows]
        weighted = sparse.csr_array((weights[part.indices].astype(np.float32), part.indices, part.indptr), part.shape)
        squares = np.bincount(part.tocoo().row, rarities[part.indices].astype(float) ** 2, part.shape[0])
        lengths = np.sqrt(squares + content.n_unseen[rows] * _weight_of_unseen(rarities) ** 2)
        parts.append(_best((weighted @ centres).toarray() / np.maximum(lengths, _TINY)[:, None]))
    return _joined(parts)


def _weight_of_unseen(rarities: np.ndarray) -> float:
    return float(rarities.max())


def scale_by_vectors(found: Nearest, by_chance: float) -> Scale:
    """From distinct documents. `by_chance` is the mean cosine of two of them, which differs much between encoders.

    The spread is that of the nearer half, which strays among the documents can't widen.
    """
    median, upper = np.quantile(found.closeness, [0.5, 0.841])
    far_in_itself = by_chance + _PART_OF_THE_WAY * (_usual(found) - by_chance)
    far_here = median - _DEVIATIONS * (upper - median)
    return _scale(found, min(far_in_itself, far_here), _MOST_STRAYS)


def scale_by_words(found: Nearest) -> Scale:
    """From distinct documents."""
    return _scale(found, _PART_BY_WORDS * _usual(found), _MOST_STRAYS_BY_WORDS)


def _usual(found: Nearest) -> float:
    """The median closeness, or the median topic's if that is less, as when a few topics are a flood of form letters."""
    by_topic = [np.median(found.closeness[found.centre == k]) for k in np.unique(found.centre)]
    return float(min(np.median(found.closeness), np.median(by_topic)))


def _scale(found: Nearest, cut: float, most_strays: float) -> Scale:
    highest = np.quantile(found.closeness, most_strays, method="lower")
    return Scale(quantiles=np.quantile(found.closeness, _QUANTILES), cut=float(min(cut, highest)))


def typicality(scale: Scale, closeness: np.ndarray) -> np.ndarray:
    """The share of the scale's documents that were less close."""
    return np.interp(closeness, scale["quantiles"], _QUANTILES)


def _batches_for(landmarks: Landmarks, n_rows: int) -> list[slice]:
    return _batches(n_rows, max(landmarks["centres"].shape))


def _batches(n_rows: int, width: int) -> list[slice]:
    return list(gen_batches(n_rows, max(_CELLS_AT_ONCE // width, 1))) if n_rows else []


def _best(cosines: np.ndarray) -> Nearest:
    return Nearest(cosines.argmax(axis=1), cosines.max(axis=1).astype(np.float32))


def _joined(parts: list[Nearest]) -> Nearest:
    nothing = Nearest(np.zeros(0, int), np.zeros(0, np.float32))
    return Nearest(*map(np.concatenate, zip(nothing, *parts, strict=True)))
