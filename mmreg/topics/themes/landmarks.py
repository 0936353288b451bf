"""How near a document is to its nearest topic.

A document's *closeness* is its largest cosine with a topic's centre: among vectors, if a regularizer offers them, and
otherwise among words weighted by their rarity. Words that the model doesn't know count against a document.
"""

from collections.abc import Iterator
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


def of_words(word_counts: np.ndarray, rarities: np.ndarray | None = None) -> Landmarks:
    """From words × topics counts. The root keeps a topic's first word from being all that matters."""
    if rarities is None:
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
        rarities = landmarks["rarities"]
        return _joined([_best(cosines) for _, cosines in _cosines_by_words(landmarks, content, rarities)])
    assert content.vectors is not None
    return nearest_by_vectors(landmarks, content.vectors)


def nearest_by_vectors(landmarks: Landmarks, vectors: np.ndarray) -> Nearest:
    return _joined([_best(_cosines(vectors[rows], landmarks)) for rows in _batches_for(landmarks, len(vectors))])


def nearest_to_others_by_words(
    word_counts: np.ndarray, content: Content, topics: np.ndarray, is_known_without: np.ndarray
) -> Nearest:
    """For training documents, each of which is first taken out of the centres, so that it is judged as a new one is.

    `is_known_without` says of each word whether the vocabulary would have it without one of its documents.
    """
    landmarks = of_words(word_counts)
    rarities = landmarks["rarities"]
    assert rarities is not None
    weights = rarities * is_known_without
    frequencies = word_counts.sum(axis=1, dtype=float)
    remaining = np.sqrt(np.maximum(frequencies - 1, 0) / np.maximum(frequencies, 1))
    centre_lengths = np.sqrt(np.maximum(rarities**2 @ word_counts, _TINY))
    parts = []
    for rows, cosines in _cosines_by_words(landmarks, content, weights * remaining):
        entries = content.counts[rows].tocoo()
        own = topics[rows]
        others = word_counts[entries.col, own[entries.row]] - entries.data
        roots = np.sqrt(np.where(others >= _LEAST_TOKENS, others, 0))
        products = np.bincount(entries.row, roots * (weights * rarities)[entries.col], len(own))
        cosines[np.arange(len(own)), own] = products / centre_lengths[own] / _lengths(content, rows, rarities)
        parts.append(_best(cosines))
    return _joined(parts)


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


def _cosines_by_words(
    landmarks: Landmarks, content: Content, weights: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Batches of rows, each with its documents × topics cosines."""
    rarities = landmarks["rarities"]
    assert rarities is not None
    centres = sparse.csr_array(landmarks["centres"])
    for rows in _batches(content.counts.shape[0], centres.shape[1]):
        part = content.counts[rows]
        weighted = sparse.csr_array((weights[part.indices].astype(np.float32), part.indices, part.indptr), part.shape)
        yield rows, (weighted @ centres).toarray() / _lengths(content, rows, rarities)[:, None]


def _lengths(content: Content, rows: slice, rarities: np.ndarray) -> np.ndarray:
    """An unseen word weighs as much as the rarest."""
    part = content.counts[rows]
    squares = np.bincount(part.tocoo().row, rarities[part.indices].astype(float) ** 2, part.shape[0])
    return np.maximum(np.sqrt(squares + content.n_unseen[rows] * float(rarities.max()) ** 2), _TINY)


def _batches_for(landmarks: Landmarks, n_rows: int) -> list[slice]:
    return _batches(n_rows, max(landmarks["centres"].shape))


def _batches(n_rows: int, width: int) -> list[slice]:
    return list(gen_batches(n_rows, max(_CELLS_AT_ONCE // width, 1))) if n_rows else []


def _best(cosines: np.ndarray) -> Nearest:
    return Nearest(cosines.argmax(axis=1), cosines.max(axis=1).astype(np.float32))


def _joined(parts: list[Nearest]) -> Nearest:
    nothing = Nearest(np.zeros(0, int), np.zeros(0, np.float32))
    return Nearest(*map(np.concatenate, zip(nothing, *parts, strict=True)))
