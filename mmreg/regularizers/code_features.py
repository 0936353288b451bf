"""What the codes of a document are judged by: its vector, its words and its neighbors."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.plugins import GRAPH, VECTORS, Rows, tf_idf


class Features(NamedTuple):
    vectors: np.ndarray | sparse.csr_array
    """Documents × width, centred and of length 1. By words alone, the width is 0."""
    words: sparse.csr_array
    """Documents × words tf-idf."""
    neighbors: sparse.csr_array
    """Documents × training documents. A row takes the mean over a document's neighbors."""


def vectors_of(rows: Rows) -> np.ndarray:
    if VECTORS not in rows.inputs:
        return np.zeros((rows.inputs[GRAPH].shape[0], 0), np.float32)
    return unit(rows.inputs[VECTORS].astype(np.float32))


def features_of(rows: Rows, centre: np.ndarray, idf: np.ndarray) -> Features:
    """`centre` is the training documents' mean vector. What all texts share says nothing about a code."""
    vectors = vectors_of(rows)
    vectors[vectors.any(axis=1)] -= centre
    neighbors = normalize(rows.inputs[GRAPH], norm="l1").astype(np.float32)
    return Features(unit(vectors), tf_idf(rows.counts, idf, dtype=np.float32), neighbors)


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1, unless it is all zeros."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


class Scorer(NamedTuple):
    """A score for each code that is linear in the features. Every table has a column for each code."""

    by_vector: np.ndarray
    by_word: np.ndarray
    offsets: np.ndarray
    lent: np.ndarray
    """What each training document gives to those whose neighbor it is."""

    def own(self, features: Features) -> np.ndarray:
        return features.vectors @ self.by_vector + features.words @ self.by_word + self.offsets

    def borrowed(self, features: Features) -> np.ndarray:
        return features.neighbors @ self.lent
