"""Finds the copies and near-copies among documents, which folds keep together and tests count as one."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy import sparse

from mmreg.evaluation.arrays import Counts, as_counts, row_hashes

_HASHES = 24
_SORTED_BY = 4  # hashes in each order of the documents
_LEAST_AGREEING = 5  # hashes, for a pair to be compared word by word
_COUNTS_TOLD_APART = 8
_COST_OF_DIFFERENCE = 1 / 3
_LEAST_EVIDENCE = 0.8  # times the log of the number of documents
_SMALL_GROUP = 12  # distinct texts
_MOST_LOST_IN_LARGE_GROUP = 0.05
_ENTRIES_AT_ONCE = 2**20


def copy_groups(X: Counts) -> np.ndarray:
    """A number for each row of documents × words counts, from 0 in order of appearance, that its copies share.

    Equal rows are copies. So are rows that differ by a prefix, a signature or a changed word, if what they share is
    too rare to be chance. A blank row copies nothing. Time and memory are close to linear in the counts.
    """
    counts = as_counts(X)
    originals = equal_rows(counts)
    _, firsts = np.unique(originals, return_index=True)
    distinct = counts if len(firsts) == len(originals) else counts[firsts]
    features = weighted_features(distinct, word_weights(distinct))
    leaders = _join(features, _near_pairs(features))
    return numbered(leaders[originals].tolist())


def equal_rows(counts: sparse.csr_array) -> np.ndarray:
    """A number for each row of `as_counts`' result, that only equal rows share. Each blank row has its own."""
    lengths = np.diff(counts.indptr)
    return numbered(key if length else None for key, length in zip(row_hashes(counts, 16), lengths, strict=True))


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Equal keys get one number, and every None its own."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(object() if key is None else key, len(numbers)) for key in keys], np.int64)


def word_weights(counts: sparse.csr_array) -> np.ndarray:
    """For each word, how surprising it is in a document, in nats. Common words, such as "RT", count for still less."""
    n_documents = np.bincount(counts.indices, minlength=counts.shape[1])
    frequencies = np.maximum(n_documents, 1) / (max(counts.shape[0], 1) + 1)
    weights = -np.log(frequencies) * (1 - frequencies) ** 2
    weights[n_documents == 1] /= 2  # a handle or a misspelling, which says little against a copy
    return weights.astype(np.float32)


def weighted_features(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Documents × features, where a feature is a word with its count, and has the word's weight.

    Long documents on one subject share most of their words, but only copies have them equally often.
    """
    columns = counts.indices * np.int64(_COUNTS_TOLD_APART) + counts.data.astype(np.int64) % _COUNTS_TOLD_APART
    shape = (counts.shape[0], counts.shape[1] * _COUNTS_TOLD_APART)
    return sparse.csr_array((weights[counts.indices], columns, counts.indptr), shape)


def min_hashes(features: sparse.csr_array) -> np.ndarray:
    """Documents × hashes. Two documents agree in a hash about as often as the share of their weight that they share.

    Each hash names the winner of a race in which a feature's time is exponential, with its weight as the rate.
    """
    weights = np.zeros(features.shape[1], np.float32)
    weights[features.indices] = features.data
    used = np.flatnonzero(weights)
    has_words = np.diff(features.indptr) > 0
    starts = features.indptr[:-1][has_words]
    hashes = np.zeros((features.shape[0], _HASHES), np.uint32)
    times = np.full(features.shape[1], np.inf, np.float32)
    for number in range(_HASHES):
        bits = scrambled(used * _HASHES + number) >> np.uint64(12)
        times[used] = -np.log((bits + 0.5) / 2**52) / weights[used]
        hashes[has_words, number] = np.minimum.reduceat(times[features.indices], starts).view(np.uint32)
    return hashes


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64 of each number. Models store what comes of it, so it can't be a generator that NumPy may change."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _candidates(features: sparse.csr_array) -> np.ndarray:
    """Pairs × 2 documents that are next to each other when sorted by some hashes, and agree in several."""
    rows = np.flatnonzero(np.diff(features.indptr))
    hashes = min_hashes(features).astype(np.uint16)
    n_documents = features.shape[0]
    codes = []
    for first in range(_HASHES):
        columns = np.arange(first, first + _SORTED_BY) % _HASHES
        keys = np.ascontiguousarray(hashes[np.ix_(rows, columns)]).view("<u8").ravel()
        order = rows[np.argsort(keys, kind="stable")]
        in_order = hashes[order]
        is_alike = (in_order[:-1] == in_order[1:]).sum(axis=1) >= _LEAST_AGREEING
        one = order[:-1][is_alike]
        other = order[1:][is_alike]
        codes.append(np.minimum(one, other) * n_documents + np.maximum(one, other))
    return np.column_stack(np.divmod(np.unique(np.concatenate(codes)), max(n_documents, 1)))


def _near_pairs(features: sparse.csr_array) -> np.ndarray:
    """Pairs × 2 near-copies, the most alike first.

    They share more weight than they differ by, and about as much as it takes to single out one of the documents.
    """
    pairs = _candidates(features)
    shared = _shared_weight(features, pairs)
    difference = features.sum(axis=1)[pairs].sum(axis=1) - 2 * shared
    evidence = shared - _COST_OF_DIFFERENCE * difference
    is_near = (shared >= difference) & (evidence >= _LEAST_EVIDENCE * np.log(features.shape[0] + 1))
    return pairs[is_near][np.argsort(difference[is_near] / shared[is_near], kind="stable")]


def _shared_weight(features: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    n_entries = np.diff(features.indptr)[pairs].sum()
    parts = np.array_split(pairs, n_entries // _ENTRIES_AT_ONCE + 1)
    return np.concatenate([features[part[:, 0]].minimum(features[part[:, 1]]).sum(axis=1) for part in parts])


def _join(features: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    """Each document's leader, which is the one of least weight in its group.

    Similar texts would chain into one giant group. So groups join into a large one only if one leader has nearly all
    the words of the other, as the retweets of a post have.
    """
    totals = features.sum(axis=1).tolist()
    leaders = list(range(len(totals)))
    sizes = [1] * len(totals)
    is_common = np.bincount(features.indices, minlength=features.shape[1]) > _SMALL_GROUP

    def leader_of(document: int) -> int:
        while leaders[document] != document:
            leaders[document] = leaders[leaders[document]]
            document = leaders[document]
        return document

    for pair in pairs:
        light, heavy = sorted(map(leader_of, pair.tolist()), key=totals.__getitem__)
        size = sizes[light] + sizes[heavy]
        if light != heavy and (size <= _SMALL_GROUP or _contains(features, heavy, light, is_common)):
            leaders[heavy] = light
            sizes[light] = size
    return np.array([leader_of(document) for document in range(len(totals))], np.int64)


def _contains(features: sparse.csr_array, whole: int, part: int, is_common: np.ndarray) -> bool:
    """Whether `whole` has most of `part`, and nearly all that is common enough to be what a large group shares."""
    of_whole = slice(features.indptr[whole], features.indptr[whole + 1])
    of_part = slice(features.indptr[part], features.indptr[part + 1])
    is_lost = ~np.isin(features.indices[of_part], features.indices[of_whole], assume_unique=True)
    weights = features.data[of_part]
    kept = weights[~is_lost].sum()
    lost_common = weights[is_lost & is_common[features.indices[of_part]]].sum()
    return bool(kept >= weights[is_lost].sum() and lost_common <= _MOST_LOST_IN_LARGE_GROUP * kept)
