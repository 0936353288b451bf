"""Documents as vectors of weighted words, in which a rare word counts for more than a common one."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse
from sklearn.preprocessing import normalize

_ENTRIES_AT_ONCE = 2**16


def inverse_frequencies(counts: sparse.csr_array, n_earlier: float = 0, in_earlier: ArrayLike = 0) -> np.ndarray:
    """Each word's weight, given documents × words. One imagined document has every word, so no weight is infinite.

    There may have been `n_earlier` documents before these, of which `in_earlier` had each word.
    """
    n_documents = counts.shape[0] + n_earlier
    n_with_word = np.zeros(counts.shape[1], np.int64)
    for entries in _in_parts(counts):
        np.add.at(n_with_word, counts.indices[entries][counts.data[entries] > 0], 1)
    return 1 + np.log((1 + n_documents) / (1 + np.add(n_with_word, in_earlier)))


def _in_parts(counts: sparse.csr_array) -> Iterator[slice]:
    return (slice(first, first + _ENTRIES_AT_ONCE) for first in range(0, counts.nnz, _ENTRIES_AT_ONCE))


def _sublinear(counts: np.ndarray) -> np.ndarray:
    return 1 + np.log(counts)


def tf_idf(
    counts: sparse.csr_array,
    idf: np.ndarray,
    *,
    damping: Callable[[np.ndarray], np.ndarray] | None = _sublinear,
    dtype: DTypeLike = np.float64,
) -> sparse.csr_array:
    """Documents × words: each damped count times its word's `idf`, in rows of length 1. An empty row stays empty.

    The default damping, 1 + log(count), suits whole counts. `np.log1p` suits fractions too, and None damps nothing.
    """
    vectors = counts.astype(dtype)
    for entries in _in_parts(vectors):
        frequencies = vectors.data[entries] if damping is None else damping(vectors.data[entries])
        vectors.data[entries] = frequencies * idf.take(vectors.indices[entries])
    return normalize(vectors, copy=False) if vectors.nnz else vectors
