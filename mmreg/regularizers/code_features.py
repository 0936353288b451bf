"""What the codes of a document are judged by: its vector, its words and its neighbors."""

import hashlib
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.plugins import GRAPH, VECTORS, InputError, Rows, inverse_frequencies, search, tf_idf


class Features(NamedTuple):
    vectors: np.ndarray | sparse.csr_array
    """Documents × width, centred and of length 1. By words alone, the width is 0."""
    words: sparse.csr_array
    """Documents × words tf-idf."""
    neighbors: sparse.csr_array
    """Documents × the first fit's documents. A row takes the mean over a document's neighbors."""

    def among(self, is_kept: np.ndarray) -> "Features":
        """Of some of the first fit's documents, with the others no longer their neighbors."""
        neighbors = normalize(self.neighbors[is_kept][:, is_kept], norm="l1")
        return Features(self.vectors[is_kept], self.words[is_kept], neighbors)


class Space(NamedTuple):
    """How documents become `Features`. The first fit's documents set it, and it outlasts updates."""

    centre: np.ndarray
    """Their mean vector. What all texts share says nothing about a code."""
    idf: np.ndarray
    n_documents: int
    n_words: int
    """An update adds words after these."""
    indexes: dict[str, Any] | None = None
    """By source, what finds a new document's neighbors among them. None if the regularizer neighbors does that."""
    n_neighbors: int = 0

    @classmethod
    def of(cls, rows: Rows) -> "Space":
        counts = cast(sparse.csr_array, rows.counts)
        return cls(vectors_of(rows).mean(axis=0), inverse_frequencies(counts), *counts.shape)

    def for_update(self, rows: Rows) -> "Space":
        """A word that the first fit didn't have is as rare as any."""
        if len(self.centre) and vectors_of(rows).shape[1] != len(self.centre):
            raise InputError(
                f"the codes were learnt from vectors of width {len(self.centre)}, so an update needs such vectors for "
                "its documents too. To go by others, or by words alone, fit a new model."
            )
        n_added = cast(sparse.csr_array, rows.counts).shape[1] - len(self.idf)
        return self._replace(idf=np.pad(self.idf, (0, n_added), "maximum"))

    def features(self, rows: Rows, graph: sparse.csr_array) -> Features:
        words = tf_idf(rows.counts, self.idf, dtype=np.float32)
        vectors = vectors_of(rows)[:, : len(self.centre)]
        vectors[vectors.any(axis=1)] -= self.centre
        return Features(unit(vectors), words, normalize(graph, norm="l1").astype(np.float32))

    def reader_of_new(self) -> Callable[[Rows], Features]:
        searchers = {source: search.Searcher(index) for source, index in (self.indexes or {}).items()}

        def read(rows: Rows) -> Features:
            if self.indexes is None:
                return self.features(rows, rows.inputs[GRAPH])
            graph = sparse.csr_array((cast(sparse.csr_array, rows.counts).shape[0], self.n_documents))
            for source, queries in self._queries(rows).items():
                graph += searchers[source].nearest(queries, self.n_neighbors).sign()
            return self.features(rows, graph)

        return read

    def _queries(self, rows: Rows) -> dict[str, Any]:
        """By source. `VECTORS` has the dense sources side by side."""
        queries = {}
        start = 0
        for source, index in (self.indexes or {}).items():
            if "vectors" in index:
                stop = start + index["vectors"].shape[1]
                queries[source] = rows.inputs[VECTORS][:, start:stop]
                start = stop
            else:
                queries[source] = tf_idf(self._first_words(rows), self.idf, dtype=np.float32)
        return queries

    def _first_words(self, rows: Rows) -> sparse.csr_array:
        return cast(sparse.csr_array, rows.counts)[:, : self.n_words]

    def fingerprints(self, rows: Rows) -> np.ndarray:
        """A number for each document that its copies share, in later updates too. It is 0 for an empty one."""
        if len(self.centre):
            contents = [row.tobytes() if row.any() else b"" for row in rows.inputs[VECTORS]]
        else:
            counts = self._first_words(rows).sorted_indices()
            entries = np.column_stack([counts.indices, counts.data]).astype(np.int64)
            contents = [entries[start:stop].tobytes() for start, stop in pairwise(counts.indptr)]
        digests = (hashlib.blake2b(each, digest_size=8).digest() if each else bytes(8) for each in contents)
        return np.frombuffer(b"".join(digests), "<i8")


def vectors_of(rows: Rows) -> np.ndarray:
    if VECTORS not in rows.inputs:
        return np.zeros((cast(sparse.csr_array, rows.counts).shape[0], 0), np.float32)
    return unit(rows.inputs[VECTORS].astype(np.float32))


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1, unless it is all zeros."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


class Scorer(NamedTuple):
    """A score for each code that is linear in the features. Every table has a column for each code."""

    by_vector: np.ndarray
    by_word: np.ndarray
    """It has no rows for words that came with a later update."""
    offsets: np.ndarray
    lent: np.ndarray
    """What each of the first fit's documents gives to those whose neighbor it is."""

    def own(self, features: Features) -> np.ndarray:
        words = features.words
        if words.shape[1] > len(self.by_word):
            words = words[:, : len(self.by_word)]
        return features.vectors @ self.by_vector + words @ self.by_word + self.offsets

    def borrowed(self, features: Features) -> np.ndarray:
        return features.neighbors @ self.lent

    def plus(self, earlier: "Scorer") -> "Scorer":
        n_added = len(self.by_word) - len(earlier.by_word)
        padded = earlier._replace(by_word=np.pad(earlier.by_word, [(0, n_added), (0, 0)]))
        return Scorer(*map(np.add, self, padded))
