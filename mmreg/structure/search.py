"""Finds each row's nearest rows by cosine, among dense vectors or among rows of tf-idf.

Every search gives a row the same answer in any batch, and takes time nearly linear in the number of documents.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from mmreg.structure.clustering import k_means
from mmreg.structure.word_search import WordSearch

Directions: TypeAlias = np.ndarray | sparse.csr_array
"""Dense rows from `as_whole_numbers`, or sparse ones from `tf_idf`."""

Index: TypeAlias = dict[str, Any]
"""What a `Searcher` searches. It is saved with the model, so it is plain data:

- "n_rows": how many rows were indexed. "rows": the first copy of each distinct one that isn't all zeros.
- "by_word": words × those rows, for tf-idf; or else "vectors": those rows themselves.
- "centres" of small clusters, and the "cells" to which the vectors belong, if they are too many to search them all.
"""

_LENGTH = 2048  # of a dense vector. Its square is below 2²⁴, so float32 multiplies and adds without rounding
_MOST_EXACT = 5000  # distinct vectors. Comparing all pairs of more would take longer than sampling
_VECTORS_SEARCHED = 1000  # for each query, if that takes from _FEWEST_CELLS to _MOST_CELLS
_FEWEST_CELLS = 4
_MOST_CELLS = 12
_SAMPLED_PER_CELL = 30  # vectors from which the cells' centres are learnt
_CENTRE_ITERATIONS = 4  # rough centres are enough, as a query looks in several cells
_DOCUMENTS_PER_WORD = 1000  # so that a common word doesn't match everything
# These two bound the memory of a search.
_SIMILARITIES_AT_ONCE = 2**22
_ROWS_AT_ONCE = 2**13


def as_whole_numbers(vectors: np.ndarray) -> np.ndarray:
    """Directions, rounded so that their products are exact, and so can't depend on the batch or the threads."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=np.finfo(np.float32).tiny)
    scaled = (vectors / largest).astype(np.float32, copy=False)  # so that no square overflows
    scaled *= _LENGTH / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)
    return scaled.round().astype(np.int16)


def first_copies(vectors: Directions) -> np.ndarray:
    """For each row, the position of the first row that equals it, or -1 if it is all zeros."""
    if isinstance(vectors, np.ndarray):
        contents = [row.tobytes() if row.any() else None for row in vectors]
    else:
        contents = [
            vectors.indices[start:stop].tobytes() + vectors.data[start:stop].tobytes() if start < stop else None
            for start, stop in pairwise(vectors.indptr)
        ]
    numbers, _ = pd.factorize(np.array(contents, object))
    is_first = ~pd.Index(numbers).duplicated() & (numbers >= 0)
    return np.append(np.flatnonzero(is_first), -1)[numbers]


def build_index(vectors: Directions, seed: int) -> tuple[Index, np.ndarray]:
    """The index, and the `first_copies`. Repeated rows are indexed once, so that they can't fill anyone's neighbors."""
    firsts = first_copies(vectors)
    rows = np.unique(firsts[firsts >= 0])
    index: Index = {"rows": rows, "n_rows": len(firsts)}
    if not isinstance(vectors, np.ndarray):
        index["by_word"] = _weightiest(vectors[rows].T.tocsr())
    else:
        index["vectors"] = vectors[rows]
        if len(rows) > _MOST_EXACT:
            index |= _cells(index["vectors"], seed)
    return index, firsts


class Searcher:
    """An index in the form in which it is searched. That takes time to build, and then any thread may use it."""

    def __init__(self, index: Index) -> None:
        self._rows = index["rows"]
        if not ((self._rows >= 0) & (self._rows < index["n_rows"])).all():  # sparse products check no index
            raise ValueError("its index of neighbors is damaged")
        self._n_rows = index["n_rows"]
        self._search: Callable[[Any, int], tuple[np.ndarray, np.ndarray]]
        if "by_word" in index:
            self._search = WordSearch(index["by_word"])
        elif "centres" in index:
            self._search = partial(_search_cells, _filled_cells(index), index["centres"].astype(np.float32))
        else:
            self._search = partial(_search_all, index["vectors"].astype(np.float32))
        self._product_of_equals = 1 if "by_word" in index else _LENGTH**2

    def nearest(self, queries: Directions, n_neighbors: int) -> sparse.csr_array:
        """queries × indexed rows, with the cosines of each query's nearest. Those that aren't above 0 are left out."""
        shape = (queries.shape[0], self._n_rows)
        n_neighbors = min(n_neighbors, len(self._rows))
        if n_neighbors == 0 or queries.shape[0] == 0:
            return sparse.csr_array(shape)
        products, columns = self._search(queries, n_neighbors)
        kept = products > 0
        cosines = products[kept] / self._product_of_equals
        starts = np.append(0, kept.sum(axis=1).cumsum())
        found = sparse.csr_array((cosines.astype(float), self._rows[columns[kept]], starts), shape)
        found.sort_indices()
        return found


def neighbor_graph(index: Index, vectors: Directions, firsts: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """Symmetric, with 1 where either of two rows is among the other's nearest. Copies of a row share its weight."""
    found = Searcher(index).nearest(vectors[index["rows"]], n_neighbors + 1)  # one of the nearest is the row itself
    rows = np.flatnonzero(firsts >= 0)
    places = np.searchsorted(index["rows"], firsts[rows])
    n_copies = np.bincount(places)[places]
    shares = sparse.csr_array((1 / n_copies, (rows, places)), (len(firsts), len(index["rows"])))
    return symmetric(shares @ found.sign())


def symmetric(links: sparse.csr_array) -> sparse.csr_array:
    """The larger of each pair's two weights, and no link from a row to itself."""
    upper = sparse.triu(links.maximum(links.T), k=1, format="csr")
    return sparse.csr_array(upper + upper.T, dtype=float)


def _weightiest(by_word: sparse.csr_array) -> sparse.csr_array:
    """Keeps for each word only the documents in which it weighs most."""
    for word in np.flatnonzero(np.diff(by_word.indptr) > _DOCUMENTS_PER_WORD):
        weights = by_word.data[by_word.indptr[word] : by_word.indptr[word + 1]]
        heaviest_first = np.argsort(-weights, kind="stable")
        weights[heaviest_first[_DOCUMENTS_PER_WORD:]] = 0
    by_word.eliminate_zeros()
    return by_word


def _search_all(known: np.ndarray, queries: np.ndarray, n_neighbors: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's largest products with the known rows, and the positions of the rows that give them."""
    transposed = known.astype(np.float32, copy=False).T
    n_parts = math.ceil(len(queries) * len(known) / _SIMILARITIES_AT_ONCE)
    products = []
    columns = []
    for part in np.array_split(queries, n_parts):
        block = part.astype(np.float32) @ transposed
        largest = np.argpartition(block, -n_neighbors, axis=1)[:, -n_neighbors:]
        columns.append(largest.copy())  # a view would keep the whole block's positions alive
        products.append(np.take_along_axis(block, largest, axis=1))
    return np.concatenate(products), np.concatenate(columns)


def _cells(vectors: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The "centres" and "cells" of an index."""
    n_cells = 2 * int(np.sqrt(len(vectors)))
    sampled = np.random.default_rng(seed).permutation(len(vectors))[: _SAMPLED_PER_CELL * n_cells]
    sample = vectors[sampled].astype(np.float32)
    fitted = k_means(sample, n_cells, init=sample[:n_cells], n_init=1, max_iter=_CENTRE_ITERATIONS)
    centres = as_whole_numbers(fitted.cluster_centers_)
    _, cells = _search_all(centres, vectors, 1)
    return {"centres": centres, "cells": cells.ravel().astype(np.int32)}


def _search_cells(
    cells: Any, centres: np.ndarray, queries: np.ndarray, n_neighbors: int
) -> tuple[np.ndarray, np.ndarray]:
    """As `_search_all`, but approximate: a query looks only in the cells of its few nearest centres."""
    from faiss.contrib.ivf_tools import search_preassigned

    products = np.zeros((len(queries), n_neighbors), np.float32)
    columns = np.zeros((len(queries), n_neighbors), int)
    closeness, searched = _search_all(centres, queries, cells.nprobe)
    nearest_cells = searched[np.arange(len(queries)), closeness.argmax(axis=1)]
    # Queries that share their nearest cell go together, while its vectors are in the CPU's cache.
    order = np.argsort(nearest_cells, kind="stable")
    with _faiss_on_one_thread():
        for first in range(0, len(order), _ROWS_AT_ONCE):
            rows = order[first : first + _ROWS_AT_ONCE]
            found = search_preassigned(cells, queries[rows].astype(np.float32), n_neighbors, searched[rows])
            products[rows], columns[rows] = found
    return products, columns


@contextmanager
def _faiss_on_one_thread() -> Iterator[None]:
    """A limit that was set before faiss was loaded doesn't reach the OpenMP that faiss brings."""
    import faiss

    n_threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(n_threads)


def _filled_cells(index: Index) -> Any:
    """The index as faiss's inverted file."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    n_cells, width = index["centres"].shape
    n_vectors = len(index["vectors"])
    if index["cells"].shape != (n_vectors,) or not np.isin(index["cells"], range(n_cells)).all():
        raise ValueError("its index of neighbors is damaged")
    quantizer = faiss.IndexFlatIP(width)
    quantizer.add(index["centres"].astype(np.float32))
    # Half precision holds our whole numbers exactly.
    cells = faiss.IndexIVFScalarQuantizer(
        quantizer, width, n_cells, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT, False
    )
    cells.is_trained = True
    cells.nprobe = int(np.clip(_VECTORS_SEARCHED * n_cells // n_vectors, _FEWEST_CELLS, _MOST_CELLS))
    with _faiss_on_one_thread():
        for rows in gen_batches(n_vectors, _ROWS_AT_ONCE):
            add_preassigned(cells, index["vectors"][rows].astype(np.float32), index["cells"][rows].astype(np.int64))
    return cells
