"""How topics change when new documents come, and which of those documents no topic explains."""

import numpy as np
from scipy import sparse

_STANDARD_ERRORS = 3


def token_chances(counts: sparse.csr_array, shares: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each entry of `counts`, Σ_k shares[document, k] × chances[word, k]."""
    rows = counts.tocoo().row
    total = np.zeros(counts.nnz)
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


def document_fit(
    counts: sparse.csr_array, docs: np.ndarray, alpha: np.ndarray, words: np.ndarray, gamma: float, n_old: int
) -> np.ndarray:
    """The bits per token by which a document's topics predict its words better than the words' frequencies do.

    `docs` is documents × K counts, and `words` is words × K. Its first `n_old` topics haven't seen these documents.
    Nothing may explain itself, so a word is taken out of its document's counts, and out of the other topics'.
    A document with no token has NaN.
    """
    rows = counts.tocoo().row
    columns = counts.indices
    lengths = counts.sum(axis=1)
    alpha = np.broadcast_to(alpha, docs.shape)
    totals = words.sum(axis=0) + gamma * len(words)
    shares = docs + alpha
    chances = (words + gamma) / totals
    per_chance = counts.data / token_chances(counts, shares, chances)
    by_topics, all_shares, overall = np.zeros((3, counts.nnz))
    for k, total in enumerate(totals):
        own = per_chance * shares[rows, k] * chances[columns, k]
        share = np.maximum(docs[rows, k] - own, 0) + alpha[rows, k]
        count = np.maximum(words[columns, k] - own * (k >= n_old), 0) + gamma
        by_topics += share * count / total
        all_shares += share
        overall += count / totals.sum()
    gains = counts.data * np.log2(by_topics / all_shares / overall)
    return np.bincount(rows, gains, len(lengths)) / np.where(lengths > 0, lengths, np.nan)
