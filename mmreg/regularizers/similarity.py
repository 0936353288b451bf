"""Which documents are alike: a graph of each one's nearest neighbors, and positions in which to cluster them.

Every search gives a row the same answer in any batch, and takes time nearly linear in the number of documents.
"""

import warnings
import zlib
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

Vectors: TypeAlias = np.ndarray | sparse.csr_array
"""Dense rows from `as_whole_numbers`, or sparse ones from `tf_idf`."""

_LENGTH = 2048  # of a dense vector. Its square is below 2²⁴, so float32 multiplies and adds without rounding
_MOST_EXACT = 5000
_VECTORS_SEARCHED = 1000
_FEWEST_CELLS = 4
_MOST_CELLS = 12
_SIMILARITIES_AT_ONCE = 2**22
_ROWS_AT_ONCE = 2**13
_DOCUMENTS_PER_WORD = 1000
_WIDTH = 64
_MOST_CLUSTERED = 20_000
_TRIED_ON = 4000


def as_whole_numbers(vectors: np.ndarray) -> np.ndarray:
    """Directions, rounded so that their products are exact, and so can't depend on the batch or the threads."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=np.finfo(np.float32).tiny)
    scaled = (vectors / largest).astype(np.float32, copy=False)  # so that no square overflows
    scaled *= _LENGTH / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)
    return scaled.round().astype(np.int16)


def inverse_frequencies(counts: sparse.csr_array) -> np.ndarray:
    return 1 + np.log((1 + counts.shape[0]) / (1 + (counts > 0).sum(axis=0)))


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    vectors = counts.astype(np.float32)
    vectors.data = ((1 + np.log(vectors.data)) * idf[vectors.indices]).astype(np.float32)
    return normalize(vectors) if vectors.shape[0] else vectors


def build_index(vectors: Vectors, seed: int) -> tuple[dict[str, Any], np.ndarray]:
    """What `nearest` searches, as plain data; and each row's first copy, or -1 for a row of zeros.

    The index has repeated rows only once, so that they can't fill anyone's list of neighbors.
    """
    if isinstance(vectors, np.ndarray):
        keys = [row.tobytes() if row.any() else None for row in vectors]
    else:
        ends = map(slice, vectors.indptr[:-1], vectors.indptr[1:])
        keys = [vectors.indices[row].tobytes() + vectors.data[row].tobytes() or None for row in ends]
    numbers = pd.factorize(np.array(keys, object))[0]
    rows = np.flatnonzero(~pd.Index(numbers).duplicated() & (numbers >= 0))
    index: dict[str, Any] = {"rows": rows, "n_rows": len(keys)}
    if not isinstance(vectors, np.ndarray):
        index["by_word"] = _weightiest(vectors[rows].T.tocsr())
    else:
        index["vectors"] = vectors[rows]
        if len(rows) > _MOST_EXACT:
            index |= _cells(index["vectors"], seed)
    return index, np.append(rows, -1)[numbers]


def nearest(index: dict[str, Any], queries: Vectors, n_neighbors: int) -> sparse.csr_array:
    """queries × indexed rows, with the cosines of each query's nearest. Those that aren't above 0 are left out."""
    n_neighbors = min(n_neighbors, len(index["rows"]))
    if n_neighbors == 0 or queries.shape[0] == 0:
        return sparse.csr_array((queries.shape[0], index["n_rows"]))
    if "by_word" in index:
        from sparse_dot_topn import sp_matmul_topn

        found = sp_matmul_topn(*map(_with_small_indices, (queries, index["by_word"])), n_neighbors).tocoo()
        rows = found.row
        columns = found.col
        cosines = found.data
    else:
        search = partial(_search_cells, index) if "centres" in index else partial(_search_all, index["vectors"])
        products, columns = map(np.ravel, search(np.asarray(queries), n_neighbors))
        rows = np.repeat(np.arange(queries.shape[0]), n_neighbors)
        cosines = products / _LENGTH**2
    kept = cosines > 0
    shape = (queries.shape[0], index["n_rows"])
    return sparse.csr_array((cosines[kept], (rows[kept], index["rows"][columns[kept]])), shape, float)


def neighbor_graph(index: dict[str, Any], vectors: Vectors, firsts: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """Symmetric, with 1 where either of two rows is among the other's nearest. Copies of a row share its weight."""
    found = nearest(index, vectors[index["rows"]], n_neighbors + 1)  # one of them is the row itself
    rows = np.flatnonzero(firsts >= 0)
    places = np.searchsorted(index["rows"], firsts[firsts >= 0])
    spread = sparse.csr_array((1 / np.bincount(places)[places], (rows, places)), (len(firsts), len(index["rows"])))
    return symmetric(spread @ found.sign())


def symmetric(links: sparse.csr_array) -> sparse.csr_array:
    """The larger of each pair's two weights, and no link from a row to itself."""
    upper = sparse.triu(links.maximum(links.T), k=1, format="csr")
    return sparse.csr_array(upper + upper.T, dtype=float)


def principal_directions(vectors: Vectors, n_clusters: int, seed: int) -> np.ndarray:
    """Each row's leading principal components, enough to set the clusters apart, at length 1. Rows of zeros stay so."""
    from sklearn.decomposition import PCA

    used = np.flatnonzero(abs(vectors).sum(axis=1))
    width = min(max(_WIDTH, n_clusters), len(used) - 1, vectors.shape[1] - sparse.issparse(vectors))
    positions = np.zeros((vectors.shape[0], max(width, 1)), np.float32)
    if width > 0:
        sample = np.random.default_rng(seed).permutation(used)[: 2 * _MOST_CLUSTERED]
        with np.errstate(invalid="ignore"):  # rows that are all the same have no variance to explain
            fitted = PCA(width, random_state=seed % 2**32).fit(vectors[sample].astype(np.float32))
        for rows in np.array_split(used, -(-len(used) // _MOST_CLUSTERED)):
            positions[rows] = normalize(fitted.transform(vectors[rows].astype(np.float32)))
    return positions


def smoothed(positions: np.ndarray, graph: sparse.csr_array, n_times: int) -> np.ndarray:
    """Each position averaged with its neighbors' a few times, which draws a cluster together."""
    average = normalize(graph + sparse.eye_array(len(positions)), norm="l1").astype(np.float32)
    for _ in range(n_times):
        positions = average @ positions
    return normalize(positions)


def clusters(positions: np.ndarray, n_clusters: int, random: np.random.Generator) -> np.ndarray:
    """Each row's cluster by k-means. The best of several tries on a few rows is refined on more."""
    if len(positions) <= n_clusters:
        return np.arange(len(positions))
    shuffled = positions[random.permutation(len(positions))[: max(_MOST_CLUSTERED, 20 * n_clusters)]]
    n_tries = int(np.clip(200 // n_clusters, 1, 10))
    seed = int(random.integers(2**31))
    best = _k_means(shuffled[: max(_TRIED_ON, 20 * n_clusters)], n_clusters, n_init=n_tries, random_state=seed)
    return _k_means(shuffled, n_clusters, init=best.cluster_centers_, n_init=1).predict(positions)


def _k_means(rows: np.ndarray, n_clusters: int, **settings: Any) -> Any:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # some clusters may be empty
        return KMeans(n_clusters, **settings).fit(rows)


def generator_of(labels: np.ndarray) -> np.random.Generator:
    """Random numbers that differ from chain to chain, as the labels that each would have started with do."""
    return np.random.default_rng(zlib.crc32(labels.tobytes()))


def _weightiest(by_word: sparse.csr_array) -> sparse.csr_array:
    """Keeps for each word the documents in which it weighs most, so that a common word doesn't match everything."""
    for word in np.flatnonzero(np.diff(by_word.indptr) > _DOCUMENTS_PER_WORD):
        weights = by_word.data[by_word.indptr[word] : by_word.indptr[word + 1]]
        weights[np.argsort(-weights, kind="stable")[_DOCUMENTS_PER_WORD:]] = 0
    by_word.eliminate_zeros()
    return by_word


def _with_small_indices(matrix: sparse.csr_array) -> sparse.csr_matrix:
    return sparse.csr_matrix((matrix.data.astype(np.float32), *sparse.safely_cast_index_arrays(matrix)), matrix.shape)


def _search_all(known: np.ndarray, queries: np.ndarray, n_neighbors: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, its largest products with the known rows, and those rows."""
    known = known.astype(np.float32).T
    products = []
    columns = []
    for part in np.array_split(queries, -(-len(queries) * known.shape[1] // _SIMILARITIES_AT_ONCE)):
        block = part.astype(np.float32) @ known
        columns.append(np.argpartition(block, -n_neighbors, axis=1)[:, -n_neighbors:].copy())
        products.append(np.take_along_axis(block, columns[-1], axis=1))
    return np.concatenate(products), np.concatenate(columns)


def _cells(vectors: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The "centres" of small clusters of the vectors, and the "cells" to which the vectors belong."""
    n_cells = 2 * int(np.sqrt(len(vectors)))
    sample = vectors[np.random.default_rng(seed).permutation(len(vectors))[: 30 * n_cells]].astype(np.float32)
    centres = as_whole_numbers(_k_means(sample, n_cells, init=sample[:n_cells], n_init=1, max_iter=4).cluster_centers_)
    return {"centres": centres, "cells": _search_all(centres, vectors, 1)[1].ravel().astype(np.int32)}


def _search_cells(index: dict[str, Any], queries: np.ndarray, n_neighbors: int) -> tuple[np.ndarray, np.ndarray]:
    """Approximate: a query looks only in the cells of its few nearest centres, at about a thousand vectors."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned, search_preassigned

    n_cells, width = index["centres"].shape
    if index["cells"].shape != (len(index["vectors"]),) or not np.isin(index["cells"], range(n_cells)).all():
        raise ValueError("its index of neighbors is damaged")
    quantizer = faiss.IndexFlatIP(width)
    quantizer.add(index["centres"].astype(np.float32))
    # Half precision holds our whole numbers exactly.
    cells = faiss.IndexIVFScalarQuantizer(
        quantizer, width, n_cells, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT, False
    )
    n_searched = int(np.clip(_VECTORS_SEARCHED * n_cells // len(index["cells"]), _FEWEST_CELLS, _MOST_CELLS))
    cells.is_trained = True
    cells.nprobe = n_searched
    for rows in gen_batches(len(index["cells"]), _ROWS_AT_ONCE):
        add_preassigned(cells, index["vectors"][rows].astype(np.float32), index["cells"][rows].astype(np.int64))
    closeness, searched = _search_all(index["centres"], queries, n_searched)
    # Queries that share their nearest cell go together, while its vectors are in the CPU's cache.
    order = np.argsort(searched[np.arange(len(queries)), closeness.argmax(axis=1)], kind="stable")
    products = np.zeros((len(queries), n_neighbors), np.float32)
    columns = np.zeros((len(queries), n_neighbors), int)
    for rows in (order[batch] for batch in gen_batches(len(order), _ROWS_AT_ONCE)):
        found = search_preassigned(cells, queries[rows].astype(np.float32), n_neighbors, searched[rows])
        products[rows], columns[rows] = found
    return products, columns
