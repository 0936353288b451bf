"""Checks that the measures share: each turns an input into one standard form, or says what is wrong with it."""

import hashlib
from collections.abc import Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from mmreg.errors import InputError

Counts: TypeAlias = sparse.sparray | sparse.spmatrix | np.ndarray
_ROWS_AT_ONCE = 1000


def as_counts(X: Counts, *, copy: bool = True) -> sparse.csr_array:
    """A documents × words CSR copy of X with no repeated or zero entries, so that equal rows have equal bytes.

    Without `copy`, it shares the arrays of an X that has that form already.
    """
    counts = sparse.csr_array(X)
    if counts.ndim != 2:
        raise InputError(f"Counts must be a documents × words matrix, not of shape {counts.shape}.")
    if copy or not counts.has_canonical_format or not counts.data.all():
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()
    if not 0 <= counts.data.min(initial=0) <= counts.data.max(initial=0) < np.inf:
        raise InputError("Counts must be finite and not negative.")
    return counts


def as_training_and_test(X_train: Counts, X_test: Counts) -> tuple[sparse.csr_array, sparse.csr_array]:
    """`as_counts` for two sets of documents, which must have one vocabulary."""
    train = as_counts(X_train)
    test = as_counts(X_test)
    if train.shape[1] != test.shape[1]:
        raise InputError(f"The training counts have {train.shape[1]} words but the test counts {test.shape[1]}.")
    return train, test


def as_distributions(weights: ArrayLike, name: str, width: int | None = None) -> np.ndarray:
    """The rows of `weights`, each scaled to sum to 1. `name` is what an error calls them."""
    rows = np.asarray(weights, dtype=float)
    if rows.ndim != 2 or width not in (None, rows.shape[1]):
        columns = "" if width is None else f" with {width} columns"
        raise InputError(f"The {name} must be a matrix{columns}, not of shape {rows.shape}.")
    totals = rows.sum(axis=1, keepdims=True)
    if not np.isfinite(totals).all() or (rows < 0).any() or (totals == 0).any():
        raise InputError(f"Each row of the {name} must be finite, not negative and not all zero.")
    return rows / totals


def as_edges(sources: ArrayLike, targets: ArrayLike, n_nodes: int) -> np.ndarray:
    """An edges × 2 array of (source, target), checked to hold valid node numbers."""
    if np.shape(sources) != np.shape(targets):
        raise InputError(f"There are {np.size(sources)} sources but {np.size(targets)} targets.")
    edges = np.column_stack([sources, targets]).astype(np.int64)
    if ((edges < 0) | (edges >= n_nodes)).any():
        raise InputError(f"Nodes must be numbered from 0 to {n_nodes - 1}.")
    return edges


def upper_quantile(level: float) -> float:
    """The quantile at which a two-sided interval of this confidence level ends."""
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return (1 + level) / 2


def row_keys(counts: sparse.csr_array) -> Iterator[bytes]:
    """For each row of `as_counts`' result, bytes that identify its content on any platform."""
    for first in range(0, counts.shape[0], _ROWS_AT_ONCE):
        rows = counts[first : first + _ROWS_AT_ONCE]
        entries = np.column_stack([rows.indices, rows.data]).astype("<f8")
        yield from (entries[start:stop].tobytes() for start, stop in pairwise(rows.indptr.tolist()))


def row_hashes(counts: sparse.csr_array, digest_size: int) -> Iterator[bytes]:
    """`row_keys` at a fixed length. Whole keys would take 16 bytes for each entry if they were all kept."""
    return (hashlib.blake2b(key, digest_size=digest_size).digest() for key in row_keys(counts))


def labelled_rows(targets: np.ndarray) -> np.ndarray:
    """A mask of the targets that are neither None nor NaN. Having none is refused."""
    known = ~pd.isna(targets)
    if not known.any():
        raise InputError("None of these documents has a target. Label more documents, or use fewer folds.")
    return known
