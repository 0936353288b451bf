"""What word counts say of their topics, by comparison with chance.

Documents that mix K topics have expected counts of rank K. So the counts vary in K − 1 directions, however mixed the
documents are, and the rest is sampling noise. Tokens that were held out tell the two apart.
"""

import numpy as np
from scipy import sparse

from mmreg.engine.kernels import compile_kernel

_MOST_DIRECTIONS = 160
_HELD_OUT = 0.12  # of the tokens
_ADDED_SIZE = 0.3  # of the mean, so that rare words and short documents don't take the directions
_ITERATIONS = 4
_FEWEST_SHUFFLES = 6
_MOST_SHUFFLES = 30
_BEYOND_DOUBT = 12.0  # standard deviations, at which the fewest shuffles are enough
_TRADES = 3  # for each entry, in a shuffle
_MOST_SHUFFLED = 1000  # documents
_MOST_PAIRS = 100_000  # of words in the same document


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
    """How much more often two words share documents than if the words were shuffled, in standard deviations.

    It notices themes in far less data than it takes to find their directions.
    """
    order = random.permutation(counts.shape[0])[:_MOST_SHUFFLED]
    n_pairs = np.diff(counts.indptr)[order].astype(np.int64) ** 2
    sample = counts[order[np.cumsum(n_pairs) - n_pairs < _MOST_PAIRS]]
    entries = sample[:, np.unique(sample.indices)].tocoo()
    docs = entries.row.astype(np.int64)
    lengths = np.bincount(docs)
    frequencies = np.bincount(entries.col)
    rates = frequencies * np.sqrt(lengths @ (lengths - 1)) / len(docs)  # two words' product is their pairs by chance

    def shared_pairs(words: np.ndarray) -> float:
        # A word counts once in a document, or shuffling would spread its repeats over many.
        table = sparse.csr_array((np.ones(len(docs), np.int32), (docs, words)), entries.shape)
        together = (table.T @ table).tocoo()
        is_repeated = (together.data > 1) & (together.row < together.col)
        found = together.data[is_repeated]
        expected = np.minimum(rates[together.row[is_repeated]] * rates[together.col[is_repeated]], found)
        surprise = found * np.log(found / expected) - found + expected
        return float(surprise @ surprise)  # squared, so that a few telling pairs aren't lost among the many by chance

    observed = shared_pairs(entries.col)
    shuffled = entries.col.astype(np.int64)
    has_word = entries.astype(bool).toarray()
    trade = compile_kernel(_trade, docs, shuffled, has_word, later=(np.zeros((1, 2), np.int64),), allocates=False)
    trade(_pairs_of_equals(entries.data, random))
    by_chance: list[float] = []

    def excess() -> float:
        return float((observed - np.mean(by_chance)) / max(np.std(by_chance, ddof=1), 1e-6))

    while len(by_chance) < _FEWEST_SHUFFLES or (len(by_chance) < _MOST_SHUFFLES and excess() < _BEYOND_DOUBT):
        trade(_pairs_of_equals(entries.data, random))
        by_chance.append(shared_pairs(shuffled))
    return excess()


def _trade(docs: np.ndarray, words: np.ndarray, has_word: np.ndarray, pairs: np.ndarray) -> None:
    """Each pair of entries in turn trades words, unless a document would get a word twice."""
    for pair in range(len(pairs)):
        one = pairs[pair, 0]
        other = pairs[pair, 1]
        if has_word[docs[one], words[other]] or has_word[docs[other], words[one]]:
            continue
        has_word[docs[one], words[one]] = False
        has_word[docs[other], words[other]] = False
        given = words[one]
        words[one] = words[other]
        words[other] = given
        has_word[docs[one], words[one]] = True
        has_word[docs[other], words[other]] = True


def _pairs_of_equals(counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Random pairs of entries that have the same count. If such a pair trades words, noise stays just as likely."""
    _, classes, sizes = np.unique(counts, return_inverse=True, return_counts=True)
    by_class = np.argsort(classes, kind="stable")
    firsts = random.integers(len(counts), size=_TRADES * len(counts))
    class_starts = np.cumsum(sizes) - sizes
    seconds = by_class[class_starts[classes[firsts]] + random.integers(sizes[classes[firsts]])]
    return np.column_stack([firsts, seconds])
