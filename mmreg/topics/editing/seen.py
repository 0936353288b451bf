"""Fingerprints by which a model recognizes the documents that it has learnt from, though it keeps no text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.evaluation import hashing

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel
    from mmreg.topics.words import Words

_BAND = 4  # min-hashes that must all agree
_STRIDE = 2
_FEWEST_BANDS = 2
_BOILERPLATE = 0.1  # of the rows
_TELLING = 1.5  # times the log of the number of documents: the weight of a text that nobody writes twice by chance
_LEAST_OVERLAP = 0.1
_FEWEST_REPEATS = 3


class Seen(TypedDict):
    """The documents that one fit or update added. The fingerprints are sorted, so none belongs to a known row."""

    n_tokens: int
    follows_gap: bool
    """Whether some earlier documents have no fingerprints."""
    weights: np.ndarray
    """Of each word that the model then knew. Words that came later are in no fingerprint."""
    whole: np.ndarray
    """For each document, 32 bits that depend on all its counts."""
    bands: np.ndarray
    """Twelve such numbers for each document, of which a near-copy very likely has some."""


def record(counts: sparse.csr_array, follows_gap: bool = False) -> Seen:
    frequencies = hashing.feature_frequencies(counts)
    weights = hashing.word_weights(frequencies, counts.shape[0]).astype(np.float16)
    has_words = np.diff(counts.indptr) > 0
    whole = np.sort(_wholes(counts)[has_words])
    bands = np.sort(_bands(counts, frequencies, weights)[has_words], axis=None)
    bands = np.delete(bands, np.flatnonzero(bands[1:] == bands[:-1]))  # np.unique takes fifty times as long
    return Seen(n_tokens=int(counts.sum()), follows_gap=follows_gap, weights=weights, whole=whole, bands=bands)


class OfFirstFit(Sequence[Seen]):
    """A first fit's fingerprints. They are taken when first asked for, so folds and searches don't pay for them.

    The counts may be the user's own arrays. If those have been written to since, there are no fingerprints.
    """

    def __init__(self, counts: sparse.csr_array) -> None:
        self._content: sparse.csr_array | list[Seen] = counts
        self._checksum = _checksum(counts)

    def __getitem__(self, position: Any) -> Any:
        return self._taken()[position]

    def __len__(self) -> int:
        return len(self._taken())

    def _taken(self) -> list[Seen]:
        content = self._content
        if not isinstance(content, list):
            content = [record(content)] if _checksum(content) == self._checksum else []
            self._content = content  # this frees the counts
        return content


def _checksum(counts: sparse.csr_array) -> list[int]:
    return [int(array.sum(dtype=array.dtype)) for array in (counts.data, counts.indices, counts.indptr)]


def remembers_all(model: "TopicModel") -> bool:
    """False if some documents were fitted by an earlier release, or read only by a cluster's workers."""
    seen = model.lineage_.seen
    if not seen or seen[-1]["follows_gap"]:
        return False
    n_learnt = model.best_chain_.counts["word"].sum(dtype=float)
    return len(seen) > 1 or bool(seen[0]["n_tokens"] >= 0.999 * n_learnt)  # the counts are rounded means


def resembling(seen: Sequence[Seen], counts: sparse.csr_array, words: "Words") -> np.ndarray:
    """A mask of the rows that may be copies or near-copies of seen documents. It errs towards including a row."""
    found = np.zeros(counts.shape[0], bool)
    for each in seen:
        known = words.as_first(len(each["weights"]), counts)
        for form in (known, _without_boilerplate(known, each["weights"])):
            bands = _bands(form, hashing.feature_frequencies(form), each["weights"])
            n_matches = np.isin(bands, each["bands"]).sum(axis=1)
            found |= (n_matches >= _FEWEST_BANDS) & (np.diff(form.indptr) > 0)
    return found


def _without_boilerplate(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """The counts without the words that were rare and are now everywhere, as when an export adds a signature."""
    is_common = np.bincount(counts.indices, minlength=len(weights)) > _BOILERPLATE * counts.shape[0]
    was_rare = weights > -np.log(_BOILERPLATE)
    rest = counts.copy()
    rest.data[(is_common & was_rare)[rest.indices]] = 0
    rest.eliminate_zeros()
    return rest


def repeated(seen: Sequence[Seen], counts: sparse.csr_array, words: "Words") -> np.ndarray:
    """A mask of the rows that are seen documents over again, as in a cumulative export.

    New people give old answers too, such as "price". So rows count as repeated only where many of the telling ones
    are, and a text no more often than it was seen.
    """
    found = np.zeros(counts.shape[0], bool)
    for each in seen:
        known = words.as_first(len(each["weights"]), counts)
        rows = np.flatnonzero(~found & (np.diff(known.indptr) > 0))
        keys = _wholes(known)[rows]
        times_seen = np.searchsorted(each["whole"], keys, "right") - np.searchsorted(each["whole"], keys)
        is_match = pd.Series(keys).groupby(keys).cumcount().to_numpy() < times_seen
        weights = (known.sign() @ each["weights"].astype(float))[rows]
        is_telling = weights >= _TELLING * np.log(len(each["whole"]) + 1)
        n_expected = min(is_telling.sum(), is_telling.mean() * len(each["whole"])) if len(rows) else 0
        if (is_match & is_telling).sum() >= max(_LEAST_OVERLAP * n_expected, _FEWEST_REPEATS):
            found[rows[is_match]] = True
    return found


def _wholes(counts: sparse.csr_array) -> np.ndarray:
    return hashing.whole_hashes(counts).astype(np.uint32)


def _bands(counts: sparse.csr_array, frequencies: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Documents × bands. A band is a hash of several min-hashes, since one alone would name a word."""
    positive = np.maximum(weights.astype(np.float32), 1e-3)
    bands = np.zeros((counts.shape[0], hashing.N_HASHES // _STRIDE), np.uint32)
    for rows, hashes in hashing.min_hashes(counts, frequencies, positive):
        mixed = np.zeros(bands[rows].shape, np.uint64)
        for offset in range(_BAND):
            mixed = hashing.scrambled(mixed + np.roll(hashes, -offset, axis=1)[:, ::_STRIDE])
        bands[rows] = mixed
    return bands
