"""How topics change when new documents come, and which of those documents no topic explains."""

import numpy as np
from scipy import sparse

_STANDARD_ERRORS = 3


def token_chances(counts: sparse.csr_array, shares: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each entry of `counts`, Σ_k shares[document, k] × chances[word, k]."""
    rows, total = counts.tocoo().row, np.zeros(counts.nnz)
    for of_documents, of_words in zip(shares.T, chances.T, strict=True):
        total += of_documents[rows] * of_words[counts.indices]
    return total


def surplus(found: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Words × K: the tokens that each topic has of a word, beyond what its earlier counts and chance allow."""
    ratio = found.sum(axis=0) / before.sum(axis=0)
    expected = before * ratio
    # Both counts are samples, and a word never seen before may have been missed by chance.
    return np.maximum(found - expected - _STANDARD_ERRORS * np.sqrt((expected + ratio) * (1 + ratio)), 0)


def share_errors(doc_counts: np.ndarray) -> np.ndarray:
    """The standard error of each topic's share of the tokens, with documents as the units."""
    sizes = doc_counts.sum(axis=1, dtype=float, keepdims=True)
    return np.linalg.norm(doc_counts - sizes * doc_counts.sum(axis=0) / sizes.sum(), axis=0) / sizes.sum()


def document_fit(counts: sparse.csr_array, shares: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The bits per token by which a document's topics predict its words better than the words' frequencies do.

    `words` is words × K counts, prior included. A document's own tokens are taken out of both, or it would explain
    itself. One with no token has NaN.
    """
    rows, columns, totals, lengths = counts.tocoo().row, counts.indices, words.sum(axis=0), counts.sum(axis=1)
    overall, by_topics, floor = (
        token_chances(counts, shares, words / totals),
        np.zeros(counts.nnz),
        np.median(words.min(axis=1)),
    )
    for k, total in enumerate(totals):
        own = counts.data * shares[rows, k] * words[columns, k] / total / overall
        in_document = np.bincount(rows, own, len(lengths))[rows]
        others = np.maximum(words[columns, k] - own, floor)
        by_topics += shares[rows, k] * others / np.maximum(total - in_document, others)
    others = np.maximum(words.sum(axis=1)[columns] - counts.data, floor * len(totals))
    gains = counts.data * np.log2(by_topics * np.maximum(totals.sum() - lengths[rows], others) / others)
    return np.bincount(rows, gains, len(lengths)) / np.where(lengths > 0, lengths, np.nan)
