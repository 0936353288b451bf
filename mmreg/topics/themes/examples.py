"""A sample of all the documents that a model has learnt from, in the form in which its regularizers keep documents.

An update compares the new documents with them, and its model finds neighbors among them. Without them, a theme that
the last update's documents lacked would be forgotten.
"""

from typing import TypedDict

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.data.tfidf import inverse_frequencies, tf_idf
from mmreg.structure import search

_MOST_EXAMPLES = 5000
_LARGEST = np.iinfo(np.int8).max


class Examples(TypedDict):
    """Plain data."""

    rows: np.ndarray | sparse.csr_array
    """In 8 bits: the documents' directions, or else their counts of words."""
    topics: sparse.csr_array
    """Documents × topics: each one's topic, or after a split, the parts of that."""


def sample(
    rows: np.ndarray | sparse.csr_array, topics: sparse.csr_array, earlier: Examples | None, n_earlier: float, seed: int
) -> Examples:
    """Some of these vectors or counts and of the `earlier` examples, in proportion to the documents of each."""
    random = np.random.default_rng(seed)
    n_new = rows.shape[0]
    rate = min(1, _MOST_EXAMPLES / max(n_new + n_earlier, 1))
    new = random.permutation(n_new)[: round(rate * n_new)]
    chosen = _in_8_bits(rows[new])
    if earlier is None:
        return Examples(rows=chosen, topics=topics[new])
    old = random.permutation(earlier["rows"].shape[0])[: round(rate * n_earlier)]
    if isinstance(chosen, np.ndarray):
        both = np.vstack([earlier["rows"][old], chosen])
    else:
        both = sparse.vstack([counts_over(earlier, chosen.shape[1])[old], chosen], format="csr")
    return Examples(rows=both, topics=sparse.vstack([earlier["topics"][old], topics[new]], format="csr"))


def _in_8_bits(rows: np.ndarray | sparse.csr_array) -> np.ndarray | sparse.csr_array:
    if not isinstance(rows, np.ndarray):
        return rows.minimum(_LARGEST).astype(np.int8)
    vectors = rows.astype(np.float32)
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1)
    return (vectors * (_LARGEST / largest)).round().astype(np.int8)


def moved(examples: Examples | None, moves: np.ndarray) -> Examples | None:
    """The examples under new topics, given earlier K × K shares."""
    if examples is None or not moves.any():
        return None
    shares = sparse.csr_array(normalize(moves, norm="l1"), dtype=np.float32)
    return Examples(rows=examples["rows"], topics=examples["topics"] @ shares)


def counts_over(examples: Examples, n_words: int) -> sparse.csr_array:
    """The counts, over a vocabulary that may have grown since."""
    rows = sparse.csr_array(examples["rows"])
    return sparse.csr_array((rows.data, rows.indices, rows.indptr), (rows.shape[0], n_words))


class Earlier:
    """The input `EARLIER`: the examples from before a model's last update, ready to be searched."""

    def __init__(self, examples: Examples, n_words: int, seed: int) -> None:
        self.topics = examples["topics"]
        """Examples × topics."""
        self._width = 0
        self._idf: np.ndarray | None = None
        if isinstance(examples["rows"], np.ndarray):
            self._width = examples["rows"].shape[1]
            directions = search.as_whole_numbers(examples["rows"].astype(np.float32))
        else:
            counts = counts_over(examples, n_words)
            self._idf = inverse_frequencies(counts)
            directions = tf_idf(counts, self._idf, dtype=np.float32)
        index, _ = search.build_index(directions, seed)
        self._searcher = search.Searcher(index)

    def nearest(
        self, counts: sparse.csr_array, vectors: np.ndarray | None, n_neighbors: int
    ) -> sparse.csr_array | None:
        """Documents × examples, with the cosines of each one's nearest. None if the two can't be compared."""
        if vectors is not None:
            return self._searcher.nearest(vectors, n_neighbors) if vectors.shape[1] == self._width else None
        if self._idf is None:
            return None
        return self._searcher.nearest(tf_idf(counts, self._idf, dtype=np.float32), n_neighbors)
