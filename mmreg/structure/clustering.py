"""A first topic for each document: k-means on positions that the graph of neighbors has smoothed."""

import math
import warnings
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

_WIDTH = 64  # principal components. Twice as many set 150 clusters no further apart
_SMOOTHINGS = 8
_SMOOTHINGS_BY_WORDS = 6  # fewer, as more edges by words are wrong, and would blur the clusters
# Samples of rows bound the time: k-means is tried on the smaller, and refined on the larger.
_TRIED_ON = 4000
_MOST_CLUSTERED = 20_000
_FEWEST_ROWS_PER_CLUSTER = 20  # either sample grows to hold this many
_CLUSTERS_TRIED = 200  # over all tries, since a try costs more with more clusters
_MOST_TRIES = 10


def positions(
    sources: Sequence[np.ndarray | sparse.csr_array], graph: sparse.csr_array, seed: int, *, by_words_alone: bool
) -> np.ndarray:
    """Where each row lies, given its vectors from each source. It is the same for any number of clusters."""
    directions = np.hstack([_principal_directions(each, seed) for each in sources])
    return _smoothed(directions, graph, _SMOOTHINGS_BY_WORDS if by_words_alone else _SMOOTHINGS)


def _principal_directions(vectors: np.ndarray | sparse.csr_array, seed: int) -> np.ndarray:
    """Each row's leading principal components, enough to set the clusters apart, at length 1. Rows of zeros stay so."""
    from sklearn.decomposition import PCA

    used = np.flatnonzero(abs(vectors).sum(axis=1))
    # The solver for sparse rows can't find all the components.
    most_components = vectors.shape[1] - 1 if sparse.issparse(vectors) else vectors.shape[1]
    width = min(_WIDTH, len(used) - 1, most_components)
    if width <= 0 or _are_alike(vectors[used]):
        return np.zeros((vectors.shape[0], 1), np.float32)
    sample = np.random.default_rng(seed).permutation(used)[: 2 * _MOST_CLUSTERED]
    fitted = PCA(width, random_state=seed % 2**32).fit(vectors[sample].astype(np.float32))
    positions = np.zeros((vectors.shape[0], width), np.float32)
    for rows in np.array_split(used, math.ceil(len(used) / _MOST_CLUSTERED)):
        positions[rows] = normalize(fitted.transform(vectors[rows].astype(np.float32)))
    return positions


def _are_alike(vectors: np.ndarray | sparse.csr_array) -> bool:
    """Identical rows have no principal components."""
    return not (vectors.max(axis=0) - vectors.min(axis=0)).sum()


def _smoothed(positions: np.ndarray, graph: sparse.csr_array, n_times: int) -> np.ndarray:
    """Each position averaged with its neighbors' a few times, which draws a cluster together."""
    average = normalize(graph + sparse.eye_array(len(positions)), norm="l1").astype(np.float32)
    for _ in range(n_times):
        positions = average @ positions
    return normalize(positions)


def clusters(positions: np.ndarray, n_clusters: int, random: np.random.Generator) -> np.ndarray:
    """Each row's cluster by k-means. The best of several tries on a few rows is refined on more."""
    if len(positions) <= n_clusters:
        return np.arange(len(positions))
    fewest_rows = _FEWEST_ROWS_PER_CLUSTER * n_clusters
    sampled = random.permutation(len(positions))[: max(_MOST_CLUSTERED, fewest_rows)]
    many = positions[sampled]
    few = many[: max(_TRIED_ON, fewest_rows)]
    n_tries = int(np.clip(_CLUSTERS_TRIED // n_clusters, 1, _MOST_TRIES))
    seed = int(random.integers(2**31))
    best = k_means(few, n_clusters, n_init=n_tries, random_state=seed)
    refined = k_means(many, n_clusters, init=best.cluster_centers_, n_init=1)
    return refined.predict(positions)


def k_means(rows: np.ndarray, n_clusters: int, **settings: Any) -> Any:
    """scikit-learn's fitted KMeans, which may leave some clusters empty."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(n_clusters, **settings).fit(rows)


def generator_of(labels: np.ndarray) -> np.random.Generator:
    """Random numbers that differ from chain to chain, as the labels that each chain would have started with do."""
    return np.random.default_rng(zlib.crc32(labels.tobytes()))
