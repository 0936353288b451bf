"""Topic shares that are noisy but right on average, which is what a regression needs.

A sampled share is drawn towards the prior, so effects on it come out too small, and so do their errors. Here each
token instead votes for topics by its word alone. The topics say how often a token of one votes for another, and
inverting that undoes the blur, as Hopkins and King (2010) do for a classifier's counts.
"""

import numpy as np
from scipy import sparse

_FAINTEST = 1e-3  # topics whose votes differ by less can't be told apart


def unshrunk_shares(counts: sparse.csr_array, word_topics: np.ndarray) -> np.ndarray:
    """Documents × K, from documents × words counts and a fit's words × K counts.

    A row sums to 1, but may stray below 0 or above 1. A document with no word of the fit has NaN.
    """
    word_topics = np.asarray(word_topics, float)
    frequencies = word_topics.sum(axis=1)
    sizes = word_topics.sum(axis=0)
    votes = word_topics / np.maximum(frequencies, 1e-300)[:, None]
    root = np.sqrt(np.maximum(sizes, 1e-300))
    blur = (word_topics.T @ votes) / np.outer(root, root)  # symmetric, with eigenvalues from 0 to 1
    sharpen = np.linalg.pinv(blur, rcond=_FAINTEST, hermitian=True) * root / root[:, None]
    lengths = counts @ (frequencies > 0).astype(float)
    return (counts @ votes) @ sharpen / np.where(lengths > 0, lengths, np.nan)[:, None]
