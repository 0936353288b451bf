"""Each query's largest products with sparse rows, found through the lists of each word's documents.

Short texts often tie. Which of the tied documents are kept follows from the order of the search and from the heap's
moves, and saved models answer by that choice, so neither may change.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mmreg.engine.kernels import compile_kernel


class _Matrix(NamedTuple):
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class _Scratch(NamedTuple):
    """Each array has room for all the documents. So memory doesn't grow with the number of matches."""

    sums: np.ndarray  # the query's product with each document so far
    matched: np.ndarray  # the documents whose sums aren't 0, in the order in which they were met
    parts: np.ndarray  # what the word in hand adds to each of its documents


class WordSearch:
    """Searches the documents of words × documents, in which all values are positive."""

    def __init__(self, by_word: sparse.csr_array) -> None:
        by_word.check_format(full_check=True)  # it may come from a file, and compiled code checks no index
        if not by_word.has_canonical_format or not (by_word.data > 0).all():
            raise ValueError("its index of neighbors is damaged")
        self._n_words, self._n_documents = by_word.shape
        self._by_word = _matrix(by_word)

    def __call__(self, queries: sparse.csr_array, n_neighbors: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's largest products, and the documents that give them. Too few matches leave products of 0."""
        if queries.shape[1] != self._n_words:
            raise ValueError("its index of neighbors is damaged")
        scratch = _Scratch(
            sums=np.zeros(self._n_documents, np.float32),
            matched=np.empty(self._n_documents + 1, np.uint32),
            parts=np.empty(self._n_documents, np.float32),
        )
        products = np.zeros((queries.shape[0], n_neighbors), np.float32)
        documents = np.zeros((queries.shape[0], n_neighbors), np.int64)
        run = compile_kernel(_search, self._by_word, _matrix(queries), scratch, products, documents, allocates=False)
        run()
        return products, documents


def _matrix(matrix: sparse.csr_array) -> _Matrix:
    """With unsigned indices, which compiled code needn't test for counting from the end."""
    return _Matrix(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32))


def _search(by_word: _Matrix, queries: _Matrix, scratch: _Scratch, products: np.ndarray, documents: np.ndarray) -> None:
    for query in range(len(products)):
        n_matched = 0
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            n_matched = _add_word(by_word, queries.columns[entry], queries.values[entry], scratch, n_matched)
        heap = products[query]
        for place in range(n_matched - 1, -1, -1):
            document = scratch.matched[place]
            if scratch.sums[document] > heap[0]:
                _replace_least(heap, documents[query], scratch.sums[document], document)
            scratch.sums[document] = 0


def _add_word(by_word: _Matrix, word: int, weight: float, scratch: _Scratch, n_matched: int) -> int:
    """Adds one of the query's words to the sums, and gives the new number of matched documents."""
    values = by_word.values[by_word.starts[word] : by_word.starts[word + 1]]
    documents = by_word.columns[by_word.starts[word] : by_word.starts[word + 1]]
    # In a loop of its own, or some CPUs would fuse the product with the sum, and round it differently.
    for entry in range(len(values)):
        scratch.parts[entry] = weight * values[entry]
    for entry in range(len(documents)):
        document = documents[entry]
        scratch.matched[np.uint64(n_matched)] = document  # overwritten unless it is new, which spares a branch
        n_matched += 1 if scratch.sums[document] == 0 else 0
        scratch.sums[document] += scratch.parts[entry]
    return n_matched


def _replace_least(heap: np.ndarray, documents: np.ndarray, product: float, document: int) -> None:
    """`heap` has the least product first, and `documents` moves with it."""
    last = len(heap) - 1
    # The gap left by the least sinks to the bottom, and the last entry goes into it.
    gap = 0
    while 2 * gap + 1 < last:
        child = 2 * gap + 1
        if child + 1 < last and heap[child + 1] <= heap[child]:
            child += 1
        heap[gap] = heap[child]
        documents[gap] = documents[child]
        gap = child
    _rise(heap, documents, gap, heap[last], documents[last])
    _rise(heap, documents, last, product, np.int64(document))


def _rise(heap: np.ndarray, documents: np.ndarray, gap: int, product: float, document: int | np.int64) -> None:
    """Puts an entry into the gap, or as far above it as the entry belongs."""
    while gap > 0:
        parent = (gap - 1) // 2
        if heap[parent] <= product:
            break
        heap[gap] = heap[parent]
        documents[gap] = documents[parent]
        gap = parent
    heap[gap] = product
    documents[gap] = document
