"""Divides the documents of one topic into parts, from which the sampler then goes on."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from mmreg.data.tfidf import tf_idf
from mmreg.errors import InputError

_DIRECTIONS_PER_PART = 2
_RESTARTS = 10
_ROUNDS = 5
_LEAST_TOKENS = 0.5  # expected tokens of the topic, for a document to count as having any


def divide(
    tokens: sparse.csr_array, shares: np.ndarray, n_parts: int, anchors: Sequence[Sequence[int]], seed: int
) -> np.ndarray:
    """Each document's part, given documents × words of the topic's tokens, and its share of each document.

    `anchors` is empty, or has the words of each part. A part with none takes what the others leave.
    """
    sizes = tokens.sum(axis=1)
    weights = shares * np.sqrt(sizes) * (sizes >= _LEAST_TOKENS)
    if np.count_nonzero(weights) < n_parts or tokens.shape[1] < 2:
        raise InputError(f"The topic has too few documents or words to make {n_parts} parts.")
    from sklearn.cluster import KMeans
    from sklearn.decomposition import TruncatedSVD

    in_documents = tokens.minimum(1).sum(axis=0)
    vectors = tf_idf(tokens, np.log1p(shares.sum() / (1 + in_documents)), damping=np.log1p)
    with threadpool_limits(1):  # or the result would depend on the number of cores
        if anchors:
            anchored = np.column_stack([tokens[:, words].sum(axis=1) for words in anchors])
            return _around(vectors, weights, anchored)
        n_directions = min(_DIRECTIONS_PER_PART * n_parts, *tokens.shape)
        seed = seed % 2**32
        weighted = sparse.diags_array(np.sqrt(weights)) @ vectors
        axes = TruncatedSVD(n_directions, random_state=seed).fit(weighted)
        positions = normalize(vectors @ axes.components_.T)
        return KMeans(n_parts, n_init=_RESTARTS, random_state=seed).fit(positions, sample_weight=weights).labels_


def _around(vectors: sparse.csr_array, weights: np.ndarray, anchored: np.ndarray) -> np.ndarray:
    """A document with a part's words stays in that part, and any other goes to the nearest centre."""
    enough = np.minimum(_LEAST_TOKENS, anchored.max(axis=0))  # a part with few tokens still keeps its best document
    has_words = anchored.max(axis=1) >= enough[anchored.argmax(axis=1)]
    has_words &= anchored.any(axis=1)
    rest = np.flatnonzero(~anchored.any(axis=0))
    parts = np.where(has_words, anchored.argmax(axis=1), rest[0] if len(rest) else -1)
    for _ in range(_ROUNDS):
        members = (parts[:, None] == np.arange(anchored.shape[1])) * weights[:, None]
        centres = normalize(members.T @ vectors)
        parts = np.where(has_words, parts, (vectors @ centres.T).argmax(axis=1))
    return parts
