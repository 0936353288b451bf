"""A first topic for each document: clusters of positions that the graph of neighbors has smoothed."""

import math
import warnings
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from mmreg.structure import centres
from mmreg.structure.sparse_algebra import LARGE, principal_axes, product


class _Smoothing(NamedTuple):
    n_times: int
    contrast: float  # an edge weighs exp(contrast × the cosine of its ends)


_WIDTH = 64  # principal components. Twice as many set 150 clusters no further apart
_BY_VECTORS = _Smoothing(6, 4.0)
_BY_WORDS = _Smoothing(5, 2.0)  # gentler, as more of the edges and of the cosines are wrong
_OWN_SHARE = 0.1  # of a position, in its average with its neighbors'
_ROWS_AT_ONCE = 256  # few enough for their neighbors to stay in the cache
# Samples of rows bound the time: clusters are found on the smaller, and refined on the larger.
_TRIED_ON = 4000
_MOST_CLUSTERED = 20_000
_FEWEST_ROWS_PER_CLUSTER = 20  # either sample grows to hold this many
_SPARE_CLUSTERS = (60, 150)  # the fewest and the most that are joined to others
_FIRST_STEPS = 3


def positions(
    sources: Sequence[np.ndarray | sparse.csr_array], graph: sparse.csr_array, seed: int, *, by_words_alone: bool
) -> np.ndarray:
    """Where each row lies, given its vectors from each source. It is the same for any number of clusters."""
    directions = normalize(np.hstack([_principal_directions(each, seed) for each in sources]), copy=False)
    return _smoothed(directions, graph, _BY_WORDS if by_words_alone else _BY_VECTORS)


def _principal_directions(vectors: np.ndarray | sparse.csr_array, seed: int) -> np.ndarray:
    """Each row's leading principal components, enough to set the clusters apart, at length 1. Rows of zeros stay so."""
    used = np.flatnonzero(vectors.any(axis=1) if isinstance(vectors, np.ndarray) else vectors.count_nonzero(axis=1))
    # The solver for sparse rows can't find all the components.
    most_components = vectors.shape[1] - 1 if sparse.issparse(vectors) else vectors.shape[1]
    width = min(_WIDTH, len(used) - 1, most_components)
    if width <= 0 or (_are_alike(vectors[used[:_TRIED_ON]]) and _are_alike(vectors[used])):
        return np.zeros((vectors.shape[0], 1), np.float32)
    sample = np.random.default_rng(seed).permutation(used)[: 2 * _MOST_CLUSTERED]
    project = _projection(vectors[sample].astype(np.float32, copy=False), width, seed)
    positions = np.zeros((vectors.shape[0], width), np.float32)
    for rows in np.array_split(used, math.ceil(len(used) / _MOST_CLUSTERED)):
        positions[rows] = normalize(project(vectors[rows].astype(np.float32, copy=False)), copy=False)
    return positions


def _projection(sample: np.ndarray | sparse.csr_array, width: int, seed: int) -> Callable[[Any], np.ndarray]:
    """A function from rows to their principal components, which are learnt from the sample."""
    if isinstance(sample, np.ndarray) or sample.nnz < LARGE:
        from sklearn.decomposition import PCA

        return PCA(width, random_state=seed % 2**32).fit(sample).transform
    mean, axes = principal_axes(sample, width, seed)
    return lambda rows: product(rows, axes) - mean @ axes


def _are_alike(vectors: np.ndarray | sparse.csr_array) -> bool:
    """Identical rows have no principal components."""
    return not (vectors.max(axis=0) - vectors.min(axis=0)).sum()


def _weighted(graph: sparse.csr_array, positions: np.ndarray, contrast: float) -> sparse.csr_array:
    """Each row's edges, summing to 1. One between distant rows is likely to be wrong, and so counts less."""
    weighted = graph.astype(np.float32)
    starts = weighted.indptr
    for rows in gen_batches(len(positions), _ROWS_AT_ONCE):
        edges = slice(starts[rows.start], starts[rows.stop])
        own = np.repeat(positions[rows], np.diff(starts[rows.start : rows.stop + 1]), axis=0)
        cosines = np.einsum("ij,ij->i", own, positions.take(weighted.indices[edges], axis=0))
        weighted.data[edges] *= np.exp(contrast * cosines)
    return normalize(weighted, norm="l1", copy=False)


def _smoothed(positions: np.ndarray, graph: sparse.csr_array, smoothing: _Smoothing) -> np.ndarray:
    """Each position averaged with its neighbors' a few times, which draws a cluster together.

    Positions return to length 1 each time, or a small cluster would fade, and be swamped by a large one beside it.
    """
    own = sparse.eye_array(len(positions), dtype=np.float32, format="csr")
    average = _OWN_SHARE * own + (1 - _OWN_SHARE) * _weighted(graph, positions, smoothing.contrast)
    for _ in range(smoothing.n_times):
        positions = normalize(product(average, positions), copy=False)
    return positions


def clusters(positions: np.ndarray, n_clusters: int, random: np.random.Generator) -> np.ndarray:
    """Each row's cluster. Ward's method joins small clusters of a few rows, and k-means refines the result on more.

    k-means from a random start would often leave one class in two halves, and two others in one.
    """
    if len(positions) <= n_clusters:
        return np.arange(len(positions))
    fewest_rows = _FEWEST_ROWS_PER_CLUSTER * n_clusters
    sampled = random.permutation(len(positions))[: max(_MOST_CLUSTERED, fewest_rows)]
    many = positions[sampled]
    few = many[: max(_TRIED_ON, fewest_rows)]
    n_small = min(n_clusters + int(np.clip(n_clusters, *_SPARE_CLUSTERS)), len(few))
    small = k_means(few, n_small, n_init=1, max_iter=_FIRST_STEPS, random_state=int(random.integers(2**31)))
    sizes = np.maximum(np.bincount(small.labels_, minlength=n_small), 1)
    first = centres.joined(centres.Clusters(small.cluster_centers_, sizes.astype(np.float32)), n_clusters)
    return k_means(many, n_clusters, init=first, n_init=1).predict(positions)


def k_means(rows: np.ndarray, n_clusters: int, **settings: Any) -> Any:
    """scikit-learn's fitted KMeans, which may leave some clusters empty."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(n_clusters, **settings).fit(rows)


def generator_of(labels: np.ndarray) -> np.random.Generator:
    """Random numbers that differ from chain to chain, as the labels that each chain would have started with do."""
    return np.random.default_rng(zlib.crc32(np.ascontiguousarray(labels).data))
