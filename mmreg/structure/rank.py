"""What word counts say of their topics, by comparison with chance.

Documents that mix K topics have expected counts of rank K. So the counts vary in K − 1 directions, however mixed the
documents are, and the rest is sampling noise. Tokens that were held out tell the two apart.
"""

import numpy as np
import pandas as pd
from scipy import sparse

_MOST_DIRECTIONS = 160
_HELD_OUT = 0.12  # of the tokens
_ADDED_SIZE = 0.3  # of the mean, so that rare words and short documents don't take the directions
_ITERATIONS = 4
_FEWEST_SHUFFLES = 6
_MOST_SHUFFLES = 30
_BEYOND_DOUBT = 12.0  # standard deviations, at which the fewest shuffles are enough
_SHUFFLING_BIAS = 1.01  # noise itself has about this many times the pairs of its shuffles
_SWAPS = 4  # rounds in a shuffle
_MOST_SHUFFLED = 1000  # documents


def held_out_evidence(counts: sparse.csr_array, random: np.random.Generator) -> np.ndarray:
    """For each leading direction of most of the tokens, how strongly the other tokens follow it, in standard errors.

    The first direction, which is only the words' frequencies, is left out. No row or column may be empty.
    """
    from sklearn.utils.extmath import randomized_svd

    seen = counts.copy()
    seen.data = random.binomial(counts.data, 1 - _HELD_OUT)
    lengths = counts.sum(axis=1)
    frequencies = counts.sum(axis=0)
    by_doc = (lengths + _ADDED_SIZE * lengths.mean()) ** -0.5
    by_word = (frequencies + _ADDED_SIZE * frequencies.mean()) ** -0.5
    scaled = (sparse.diags_array(by_doc) @ seen @ sparse.diags_array(by_word)).astype(np.float32)
    width = min(_MOST_DIRECTIONS, *counts.shape)
    seed = int(random.integers(2**31))
    left, _, right = randomized_svd(scaled, width, n_iter=_ITERATIONS, random_state=seed)
    docs = _centred(left[:, 1:] * by_doc[:, None], lengths)
    words = _centred(right[1:].T * by_word[:, None], frequencies)
    held_out = (counts - seen).astype(np.float32)
    followed = (docs * (held_out @ words)).sum(axis=0)
    variances = _HELD_OUT * (1 - _HELD_OUT) * (docs**2 * (counts.astype(np.float32) @ words**2)).sum(axis=0)
    return followed / np.sqrt(np.maximum(variances, 1e-30))


def _centred(directions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return (directions - sizes @ directions / sizes.sum()).astype(np.float32)


def excess_of_shared_pairs(counts: sparse.csr_array, random: np.random.Generator) -> float:
    """How much more often two documents share two words than if the words were shuffled, in standard deviations.

    It notices themes in far less data than it takes to find their directions.
    """
    entries = counts[random.permutation(counts.shape[0])[:_MOST_SHUFFLED]].tocoo()
    docs = entries.row.astype(np.int64)
    weights = np.maximum(np.bincount(entries.col), 1) ** -0.25

    def shared_pairs(words: np.ndarray) -> float:
        # A word counts once in a document, or shuffling would spread its repeats over many.
        table = sparse.csr_array((weights[words], (docs, words)), entries.shape)
        return float((sparse.triu(table @ table.T, k=1).data ** 2).sum())

    shuffled = _swapped(docs, entries.col, 2 * _SWAPS, random)
    observed = shared_pairs(entries.col)
    by_chance: list[float] = []

    def excess() -> float:
        return float((observed - _SHUFFLING_BIAS * np.mean(by_chance)) / max(np.std(by_chance, ddof=1), 1e-6))

    while len(by_chance) < _FEWEST_SHUFFLES or (len(by_chance) < _MOST_SHUFFLES and excess() < _BEYOND_DOUBT):
        shuffled = _swapped(docs, shuffled, _SWAPS, random)
        by_chance.append(shared_pairs(shuffled))
    return excess()


def _swapped(docs: np.ndarray, words: np.ndarray, n_rounds: int, random: np.random.Generator) -> np.ndarray:
    """The words after random pairs of entries have traded them, unless a document would get a word twice."""
    words = words.copy()
    n_pairs = len(words) // 2
    n_words = int(words.max()) + 1
    for _ in range(n_rounds):
        pairs = random.permutation(len(words))[: 2 * n_pairs].reshape(2, n_pairs)
        traded = words[pairs[::-1]]
        cells = np.concatenate([docs * n_words + words, (docs[pairs] * n_words + traded).ravel()])
        clashes = pd.Index(cells).duplicated(keep=False)[len(words) :].reshape(2, n_pairs).any(axis=0)
        words[pairs[:, ~clashes]] = traded[:, ~clashes]
    return words
