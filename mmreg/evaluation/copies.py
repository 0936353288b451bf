"""Finds the copies and near-copies among documents, which folds keep together and tests count as one."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.evaluation import hashing
from mmreg.evaluation.arrays import Counts, as_counts

_SORTED_BY = 4  # hashes in each order of the documents: an even number
_LEAST_AGREEING = 5  # hashes, for a pair to be compared word by word
_COST_OF_DIFFERENCE = 1 / 3
_LEAST_EVIDENCE = 0.8  # times the log of the number of documents
_SMALL_GROUP = 12  # distinct texts
_MOST_LOST_IN_LARGE_GROUP = 0.05
_ENTRIES_AT_ONCE = 2**18
_ROWS_AT_ONCE = 2**14


class _Documents(NamedTuple):
    """Counts, among which only the `distinct` rows are looked at."""

    counts: sparse.csr_array
    distinct: np.ndarray
    frequencies: np.ndarray  # of each feature
    weights: np.ndarray  # of each word

    def weighted_features(self, rows: np.ndarray) -> sparse.csr_array:
        """These rows × features, with the weight of each feature's word."""
        part = self.counts[rows]
        entries = self.weights[part.indices], hashing.features_of(part), part.indptr
        return sparse.csr_array(entries, (len(rows), self.frequencies.size))


def copy_groups(X: Counts) -> np.ndarray:
    """A number for each row of documents × words counts, from 0 in order of appearance, that its copies share.

    Equal rows are copies. So are rows that differ by a prefix, a signature or a changed word, if what they share is
    too rare to be chance. A blank row copies nothing. Time is close to linear in the counts, and memory in the rows.
    """
    counts = as_counts(X, copy=False)
    originals = equal_rows(counts)
    _, distinct = np.unique(originals, return_index=True)
    frequencies = _frequencies_among(counts, distinct)
    documents = _Documents(counts, distinct, frequencies, hashing.word_weights(frequencies, len(distinct)))
    leaders = _join(documents, *_near_pairs(documents))
    return pd.factorize(leaders[distinct][originals])[0]


def equal_rows(counts: sparse.csr_array) -> np.ndarray:
    """A number for each row of `as_counts`' result, that only equal rows share. Each blank row has its own."""
    numbers, _ = pd.factorize(hashing.whole_hashes(counts))
    blanks = np.flatnonzero(np.diff(counts.indptr) == 0)
    numbers[blanks] = -1 - blanks
    return pd.factorize(numbers)[0]


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Equal keys get one number, and every None its own."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(object() if key is None else key, len(numbers)) for key in keys], np.int64)


def _frequencies_among(counts: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """`feature_frequencies` of some rows. Whichever are fewer, they or the others, are copied to be counted."""
    if 2 * len(rows) < counts.shape[0]:
        return hashing.feature_frequencies(counts[rows])
    others = np.delete(np.arange(counts.shape[0]), rows)
    return hashing.feature_frequencies(counts) - hashing.feature_frequencies(counts[others])


def _candidates(documents: _Documents) -> np.ndarray:
    """Pairs × 2 documents that are next to each other when sorted by some hashes, and agree in several."""
    counts = documents.counts
    n_rows = counts.shape[0]
    hashes = np.zeros((n_rows, hashing.N_HASHES), np.uint16)
    for rows, found in hashing.min_hashes(counts, documents.frequencies, documents.weights):
        hashes[rows] = found
    with_words = documents.distinct[np.diff(counts.indptr)[documents.distinct] > 0]
    by_hash = hashes.T.take(with_words, axis=1)
    codes = []
    for first in range(hashing.N_HASHES):
        columns = np.arange(first, first + _SORTED_BY) % hashing.N_HASHES
        order = with_words[_sorted_by(by_hash[columns])]
        is_alike = _n_agreeing_with_next(hashes, order) >= _LEAST_AGREEING
        one = order[:-1][is_alike]
        other = order[1:][is_alike]
        codes.append(np.minimum(one, other) * n_rows + np.maximum(one, other))
    in_order = np.sort(np.concatenate(codes))
    return np.column_stack(np.divmod(in_order[np.diff(in_order, prepend=-1) > 0], max(n_rows, 1)))


def _sorted_by(hashes: np.ndarray) -> np.ndarray:
    """`np.lexsort`, several times as fast: two hashes and a position make one number, and NumPy sorts those quickly."""
    order = np.arange(hashes.shape[1])
    for minor, major in zip(hashes[::2], hashes[1::2], strict=True):
        keys = (major.astype(np.uint32) << 16 | minor).take(order).astype(np.uint64) << 32
        keys |= np.arange(len(order), dtype=np.uint64)
        keys.sort()
        order = order.take(keys.astype(np.uint32))
    return order


def _n_agreeing_with_next(hashes: np.ndarray, order: np.ndarray) -> np.ndarray:
    n_agreeing = np.zeros(max(len(order) - 1, 0), np.uint8)
    for first in range(0, len(n_agreeing), _ROWS_AT_ONCE):
        rows = hashes.take(order[first : first + _ROWS_AT_ONCE + 1], axis=0)
        by_eights = np.bitwise_count((rows[:-1] == rows[1:]).view(np.uint64))  # NumPy is slow to sum short rows
        n_agreeing[first : first + _ROWS_AT_ONCE] = sum(by_eights.T)
    return n_agreeing


def _near_pairs(documents: _Documents) -> tuple[np.ndarray, np.ndarray]:
    """(pairs × 2 near-copies, the most alike first; the weight of each document that is in a pair).

    They share more weight than they differ by, and about as much as it takes to single out one of the documents.
    """
    pairs = _candidates(documents)
    totals = np.zeros(documents.counts.shape[0], np.float32)
    shared = np.zeros(len(pairs), np.float32)
    n_entries = np.diff(documents.counts.indptr)[pairs].sum()
    for part in np.array_split(np.arange(len(pairs)), n_entries // _ENTRIES_AT_ONCE + 1):
        ones, others = map(documents.weighted_features, pairs[part].T)
        totals[pairs[part, 0]] = ones.sum(axis=1)
        totals[pairs[part, 1]] = others.sum(axis=1)
        shared[part] = ones.minimum(others).sum(axis=1)
    difference = totals[pairs].sum(axis=1) - 2 * shared
    evidence = shared - _COST_OF_DIFFERENCE * difference
    is_near = (shared >= difference) & (evidence >= _LEAST_EVIDENCE * np.log(len(documents.distinct) + 1))
    return pairs[is_near][np.argsort(difference[is_near] / shared[is_near], kind="stable")], totals


def _join(documents: _Documents, pairs: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each document's leader, which is the one of least weight in its group.

    Similar texts would chain into one giant group. So groups join into a large one only if one leader has nearly all
    the words of the other, as the retweets of a post have.
    """
    members, places = np.unique(pairs, return_inverse=True)
    weights = totals[members].tolist()
    leaders = list(range(len(members)))
    sizes = [1] * len(members)
    refused = set()

    def leader_of(member: int) -> int:
        while leaders[member] != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return member

    for one, other in zip(*places.reshape(-1, 2).T.tolist(), strict=True):
        light, heavy = sorted((leader_of(one), leader_of(other)), key=weights.__getitem__)
        if light == heavy or (light, heavy) in refused:
            continue
        size = sizes[light] + sizes[heavy]
        if size <= _SMALL_GROUP or _contains(documents, members[heavy], members[light]):
            leaders[heavy] = light
            sizes[light] = size
        else:
            refused.add((light, heavy))
    of_all = np.arange(documents.counts.shape[0])
    of_all[members] = members[[leader_of(member) for member in range(len(members))]]
    return of_all


def _contains(documents: _Documents, whole: int, part: int) -> bool:
    """Whether `whole` has most of `part`, and nearly all that is common enough to be what a large group shares."""
    counts = documents.counts
    of_whole = hashing.features_of(counts, slice(counts.indptr[whole], counts.indptr[whole + 1]))
    of_part = hashing.features_of(counts, slice(counts.indptr[part], counts.indptr[part + 1]))
    is_lost = of_whole.take(of_whole.searchsorted(of_part), mode="clip") != of_part
    is_common = documents.frequencies.take(of_part) > _SMALL_GROUP
    weights = documents.weights[hashing.word_of(of_part)]
    kept = weights @ ~is_lost
    return bool(kept >= weights @ is_lost and weights @ (is_lost & is_common) <= _MOST_LOST_IN_LARGE_GROUP * kept)
