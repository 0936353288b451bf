"""Documents as vectors of weighted words, in which a rare word counts for more than a common one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse
from sklearn.preprocessing import normalize


def inverse_frequencies(counts: sparse.csr_array, n_earlier: float = 0, in_earlier: ArrayLike = 0) -> np.ndarray:
    """Each word's weight, given documents × words. One imagined document has every word, so no weight is infinite.

    There may have been `n_earlier` documents before these, of which `in_earlier` had each word.
    """
    n_documents = counts.shape[0] + n_earlier
    n_with_word = (counts > 0).sum(axis=0) + in_earlier
    return 1 + np.log((1 + n_documents) / (1 + n_with_word))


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
    frequencies = vectors.data if damping is None else damping(vectors.data)
    vectors.data = (frequencies * idf[vectors.indices]).astype(dtype, copy=False)
    return normalize(vectors) if vectors.nnz else vectors
