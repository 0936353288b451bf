"""Hashes of the rows of documents × words counts: one that equal rows share, and several that similar rows do.

All of it works through the counts in parts, so it takes memory for each document and word, and none for each entry.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from mmreg.engine.kernels import compile_kernel
from mmreg.engine.vectors import prefetch

N_HASHES = 24
_COUNTS_TOLD_APART = 8  # a power of two
_ENTRIES_AT_ONCE = 2**18
_FEATURES_AT_ONCE = 2**12
_FETCHED_AHEAD = 8  # entries


def in_parts(counts: sparse.csr_array) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Consecutive rows and their counts, with few enough entries in each part for a temporary array to be small."""
    cuts = np.searchsorted(counts.indptr, np.arange(_ENTRIES_AT_ONCE, counts.nnz, _ENTRIES_AT_ONCE))
    for first, end in pairwise(sorted({0, *cuts.tolist(), counts.shape[0]})):
        starts = counts.indptr[first : end + 1]
        entries = slice(starts[0], starts[-1])
        arrays = counts.data[entries], counts.indices[entries], starts - starts[0]
        yield slice(first, end), sparse.csr_array(arrays, (end - first, counts.shape[1]))


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64 of each number. Models store what comes of it, so it can't be a generator that NumPy may change."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def whole_hashes(counts: sparse.csr_array) -> np.ndarray:
    """For each row, 64 bits that depend on all its counts: the sum of a random number for each of its tokens."""
    of_word = scrambled(np.arange(counts.shape[1]))
    hashes = np.zeros(counts.shape[0], np.uint64)
    for rows, part in in_parts(counts):
        are_floats = part.dtype.kind == "f"
        part.data = scrambled(part.data.astype(float).view(np.uint64)) if are_floats else part.data.astype(np.uint64)
        hashes[rows] = part @ of_word
    return hashes


def features_of(counts: sparse.csr_array, entries: slice = slice(None)) -> np.ndarray:
    """Each entry's feature, which is a word with its count.

    Long documents on one subject share most of their words, but only copies have them equally often.
    """
    features = counts.indices[entries] * np.int64(_COUNTS_TOLD_APART)
    features += counts.data[entries].astype(np.int32, copy=False) & (_COUNTS_TOLD_APART - 1)
    return features


def word_of(features: np.ndarray) -> np.ndarray:
    return features // _COUNTS_TOLD_APART


def feature_frequencies(counts: sparse.csr_array) -> np.ndarray:
    """Words × counts: how many documents have each feature."""
    frequencies = np.zeros(counts.shape[1] * _COUNTS_TOLD_APART, np.int32)
    for first in range(0, counts.nnz, _ENTRIES_AT_ONCE):
        np.add.at(frequencies, features_of(counts, slice(first, first + _ENTRIES_AT_ONCE)), np.int32(1))
    return frequencies.reshape(-1, _COUNTS_TOLD_APART)


def word_weights(frequencies: np.ndarray, n_documents: int) -> np.ndarray:
    """For each word, how surprising it is in a document, in nats. Common words, such as "RT", count for still less."""
    with_word = frequencies.sum(axis=1)
    shares = np.maximum(with_word, 1) / (max(n_documents, 1) + 1)
    weights = -np.log(shares) * (1 - shares) ** 2
    weights[with_word == 1] /= 2  # a handle or a misspelling, which says little against a copy
    return weights.astype(np.float32)


def min_hashes(
    counts: sparse.csr_array, frequencies: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Rows and their hashes, part by part. Two rows agree in a hash about as often as they share their words' weight.

    Each hash names the winner of a race in which a feature's time is exponential, with its weight as the rate.
    """
    used = np.flatnonzero(frequencies)
    place_of_feature = np.zeros(frequencies.size, np.uint32)
    place_of_feature[used] = np.arange(len(used))
    times = np.empty((len(used), N_HASHES), np.float32)
    for first in range(0, len(used), _FEATURES_AT_ONCE):
        features = used[first : first + _FEATURES_AT_ONCE, None]
        bits = scrambled(features * N_HASHES + np.arange(N_HASHES)) >> np.uint64(12)
        times[first : first + _FEATURES_AT_ONCE] = -np.log((bits + 0.5) / 2**52) / weights[word_of(features)]
    examples = np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros((0, N_HASHES), np.uint32)
    # Positive floats are in the same order as their bits.
    race = compile_kernel(_race, times.view(np.uint32), later=examples, allocates=False)
    for rows, part in in_parts(counts):
        hashes = np.full((part.shape[0], N_HASHES), np.iinfo(np.uint32).max, np.uint32)
        race(part.indptr.astype(np.int64), place_of_feature.take(features_of(part)), hashes)
        yield rows, hashes


def _race(times: np.ndarray, starts: np.ndarray, places: np.ndarray, best: np.ndarray) -> None:
    for row in range(len(best)):
        for entry in range(starts[row], starts[row + 1]):
            ahead = np.int64(places[min(entry + _FETCHED_AHEAD, len(places) - 1)]) * N_HASHES
            prefetch(times, ahead)
            prefetch(times, ahead + N_HASHES - 1)
            place = places[entry]
            for number in range(times.shape[1]):
                best[row, number] = min(best[row, number], times[place, number])
