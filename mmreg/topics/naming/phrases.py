"""The runs of words that could be names: those that several writers use, and that read as a whole."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.topics.naming.wording import Role, Wording

FEWEST_WRITERS = 5
"""A phrase of fewer documents would quote somebody."""
_MOST_WORDS = 5
_MOST_CHARACTERS = 12  # of a script without spaces


class Phrases(NamedTuple):
    words: list[np.ndarray]
    """Each phrase's words, by their numbers."""
    in_texts: sparse.csr_array
    """Texts × phrases, 1 where a text has the phrase."""
    wholeness: np.ndarray
    """Up to 1. It is low for a piece of a longer phrase, such as "make a phone"."""


def find_phrases(wording: Wording, writers: np.ndarray) -> Phrases:
    """`writers` has a number for each text, which copies and the passages of one document share."""
    roles = wording.roles[wording.words]
    is_character = wording.is_character[wording.words]
    starts = np.flatnonzero(roles != Role.BREAK)
    codes = np.zeros(len(starts), np.int64)
    words: list[np.ndarray] = []
    tables = []
    wholeness = []
    for length in range(1, _MOST_CHARACTERS + 1):
        lasts = starts + length - 1
        goes_on = (roles[lasts] != Role.BREAK) & (
            (length <= _MOST_WORDS) | (is_character[starts] & is_character[lasts])
        )
        starts = starts[goes_on]
        codes = pd.factorize(codes[goes_on] * len(wording.roles) + wording.words[lasts[goes_on]])[0]
        is_shared = _incidence(codes, writers[wording.texts[starts]]).sum(axis=1)[codes] >= FEWEST_WRITERS
        starts = starts[is_shared]
        codes = pd.factorize(codes[is_shared])[0]
        firsts = starts[np.unique(codes, return_index=True)[1]]
        usable = np.flatnonzero(
            _has_good_ends(roles[firsts[:, None] + np.arange(length)]) & ((length > 1) | ~is_character[firsts])
        )
        words += [wording.words[first : first + length] for first in firsts[usable]]
        tables.append(_incidence(codes, wording.texts[starts], len(writers))[usable])
        wholeness.append(_wholeness(wording, roles, codes, starts, length)[usable])
        if not len(starts):
            break
    return Phrases(words, sparse.csr_array(sparse.vstack(tables).T), np.concatenate(wholeness))


def _incidence(rows: np.ndarray, columns: np.ndarray, n_columns: int | None = None) -> sparse.csr_array:
    return _pair_counts(rows, columns, n_columns).sign()


def _pair_counts(rows: np.ndarray, columns: np.ndarray, n_columns: int | None = None) -> sparse.csr_array:
    shape = (rows.max(initial=-1) + 1, n_columns or columns.max(initial=0) + 1)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


def _share(codes: np.ndarray, is_so: np.ndarray) -> np.ndarray:
    """For each phrase, the share of its uses of which something is so."""
    return np.bincount(codes, is_so) / np.bincount(codes)


def _has_good_ends(roles: np.ndarray) -> np.ndarray:
    """`roles` has a row for each phrase."""
    begins_well = np.isin(roles[:, 0], [Role.CONTENT, Role.OPENER])
    ends_well = np.isin(roles[:, -1], [Role.CONTENT, Role.CLOSER])
    return begins_well & ends_well & (roles == Role.CONTENT).any(axis=1)


def _wholeness(wording: Wording, roles: np.ndarray, codes: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """A phrase is a piece as far as one word keeps standing before or after it, or any content word follows it."""
    if not len(codes):
        return np.zeros(0)
    uses = np.bincount(codes)

    def bound_to(places: np.ndarray, joining: list[Role]) -> np.ndarray:
        joins = np.isin(roles[places], joining)
        neighbors = sparse.csr_array((joins.astype(float), (codes, wording.words[places])))
        return neighbors.max(axis=1).toarray().ravel() / uses

    before = bound_to(starts - 1, [Role.CONTENT, Role.OPENER])
    after = bound_to(starts + length, [Role.CONTENT, Role.CLOSER])
    is_followed = _share(codes, roles[starts + length] == Role.CONTENT)
    return (1 - 0.5 * before**2) * (1 - 0.7 * after**2) * (1 - 0.5 * is_followed**2)
