"""How topics change when new documents come, and which of those documents no topic explains."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

_STANDARD_ERRORS = 2.25
_FEWEST_TOKENS = 6  # that a word is expected to have among the old ones


def token_chances(counts: sparse.csr_array, shares: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each entry of `counts`, Σ_k shares[document, k] × chances[word, k]."""
    rows = counts.tocoo().row
    total = np.zeros(counts.nnz)
    for of_documents, of_words in zip(shares.T, chances.T, strict=True):
        total += of_documents[rows] * of_words[counts.indices]
    return total


def surplus(found: np.ndarray, before: np.ndarray, bursts: np.ndarray | float = 1.0) -> np.ndarray:
    """Words × K: a word's tokens in a topic beyond what its earlier counts predict, or 0 if that may be chance.

    `bursts` is words × 1, as `burst_sizes` gives. A word that one long document repeats is then one piece of evidence.
    """
    ratio = found.sum(axis=0) / before.sum(axis=0)
    expected = before * ratio
    # Both counts are samples, and a word never seen before may have been missed by chance.
    variance = bursts * np.maximum(found + expected * ratio, (found + before) * ratio)
    return np.where(found - expected > _STANDARD_ERRORS * np.sqrt(variance), found - expected, 0)


def burst_sizes(unit_counts: sparse.csr_array) -> np.ndarray:
    """Words × 1: for a token of the word, how many its unit has, on average. `unit_counts` is units × words."""
    squares = unit_counts.astype(float).power(2).sum(axis=0)
    return np.maximum(squares / np.maximum(unit_counts.sum(axis=0), 1), 1)[:, None]


def share_variances(unit_counts: np.ndarray) -> np.ndarray:
    """The variance of each topic's share of the tokens, times their number, from independent units × K counts."""
    sizes = unit_counts.sum(axis=1, dtype=float, keepdims=True)
    total = max(sizes.sum(), 1)
    return np.square(unit_counts - sizes * unit_counts.sum(axis=0) / total).sum(axis=0) / total


def change_by_words(
    old_totals: np.ndarray, unit_counts: sparse.csr_array, topic_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The change in each topic's share that the words' frequencies show, and its standard error if nothing changed.

    One fixed score for each word measures the old tokens and the new, so a topic that has only taken words over from
    another shows no change. `topic_counts` is words × K, of all the tokens. Rare words are left out, since the old
    vocabulary lacks those that chance made rarer still.
    """
    n_topics = topic_counts.shape[1]
    pooled = old_totals + unit_counts.sum(axis=0)
    is_used = (pooled * old_totals.sum() / pooled.sum() >= _FEWEST_TOKENS) & topic_counts.any(axis=1)
    n_old = old_totals[is_used].sum()
    new = unit_counts[:, is_used]
    if not n_old or not new.nnz:
        return np.zeros(n_topics), np.full(n_topics, np.inf)
    used = topic_counts[is_used]
    topic_given_word = normalize(used, norm="l1")
    confusion = normalize(used.T, norm="l1") @ topic_given_word
    scores = topic_given_word @ np.linalg.pinv(confusion)  # on average, 1 for the topic's own tokens and 0 for others'
    by_unit = new @ scores
    change = by_unit.sum(axis=0) / new.sum() - old_totals[is_used] @ scores / n_old
    return change, np.sqrt(share_variances(by_unit) * (1 / new.sum() + 1 / n_old))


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
    by_topics = np.zeros(counts.nnz)
    all_shares = np.zeros(counts.nnz)
    overall = np.zeros(counts.nnz)
    for k, total in enumerate(totals):
        own = per_chance * shares[rows, k] * chances[columns, k]
        share = np.maximum(docs[rows, k] - own, 0) + alpha[rows, k]
        count = np.maximum(words[columns, k] - own * (k >= n_old), 0) + gamma
        by_topics += share * count / total
        all_shares += share
        overall += count / totals.sum()
    gains = counts.data * np.log2(by_topics / all_shares / overall)
    return np.bincount(rows, gains, len(lengths)) / np.where(lengths > 0, lengths, np.nan)
