"""The runs of words that could be names: those that several writers use, and that read as a whole."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.topics.naming.wording import Role, Wording

FEWEST_WRITERS = 5
"""A phrase of fewer documents would quote somebody."""
_FIRST_ROLES = [Role.CONTENT, Role.OPENER, Role.NEGATION]
_MOST_WORDS = 5
_MOST_WORDS_OF_HEADLINE = 4
_MOST_CHARACTERS = 12  # of a script without spaces
# After a question's first word, these begin a clause that a few words seldom finish: "why my card", "when it arrived".
_IN_A_CLAUSE = ["a", "I", "i", "it", "my", "the", "they", "you", "your"]


class Phrases(NamedTuple):
    words: list[np.ndarray]
    """Each phrase's words, by their numbers."""
    in_texts: sparse.csr_array
    """Texts × phrases, 1 where a text has the phrase."""
    wholeness: np.ndarray
    """Up to 1. It is low for a piece of a longer phrase, such as "make a phone"."""
    is_verbatim: np.ndarray
    """False if it has lost its padding, as "PIN blocked" has, from "PIN is blocked" and "PIN got blocked"."""


def find_phrases(wording: Wording, writers: np.ndarray) -> Phrases:
    """`writers` has a number for each text, which copies and the passages of one document share."""
    found = [*_runs(wording, writers, is_verbatim=True), *_runs(wording.without_padding(), writers, is_verbatim=False)]
    return Phrases(
        words=[words for each in found for words in each.words],
        in_texts=sparse.csr_array(sparse.hstack([each.in_texts for each in found])),
        wholeness=np.concatenate([each.wholeness for each in found]),
        is_verbatim=np.concatenate([each.is_verbatim for each in found]),
    )


def _runs(wording: Wording, writers: np.ndarray, is_verbatim: bool) -> Iterator[Phrases]:
    """The phrases of each length in turn."""
    roles = wording.roles[wording.words]
    is_character = wording.is_character[wording.words]
    starts = np.flatnonzero(roles != Role.BREAK)
    codes = np.zeros(len(starts), np.int64)
    longest = _MOST_CHARACTERS if is_verbatim else _MOST_WORDS_OF_HEADLINE
    for length in range(1, longest + 1):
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
        words = wording.words[firsts[:, None] + np.arange(length)]
        is_usable = _reads_well(wording, words) & ((length > 1) | ~is_character[firsts])
        if not is_verbatim:  # a question doesn't read well without its padding: "what name", "how old you"
            is_usable &= (length > 1) & (wording.roles[words[:, [0, -1]]] == Role.CONTENT).all(axis=1)
        uses = starts[is_usable[codes]]
        phrase_of_use = (is_usable.cumsum() - 1)[codes[is_usable[codes]]]
        yield Phrases(
            words=list(words[is_usable]),
            in_texts=_incidence(phrase_of_use, wording.texts[uses], len(writers)).T,
            wholeness=_wholeness(wording, roles, phrase_of_use, uses, length),
            is_verbatim=np.full(is_usable.sum(), is_verbatim),
        )
        if not len(starts):
            break


def _incidence(rows: np.ndarray, columns: np.ndarray, n_columns: int | None = None) -> sparse.csr_array:
    shape = (rows.max(initial=-1) + 1, n_columns or columns.max(initial=0) + 1)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape).sign()


def _share(codes: np.ndarray, is_so: np.ndarray) -> np.ndarray:
    """For each phrase, the share of its uses of which something is so."""
    return np.bincount(codes, is_so) / np.bincount(codes)


def _reads_well(wording: Wording, words: np.ndarray) -> np.ndarray:
    """`words` has a row for each phrase."""
    roles = wording.roles[words]
    spellings = np.array(wording.spellings, object)[words]
    is_question = (roles[:, 0] == Role.QUESTION) & ~np.isin(spellings[:, 1:2], _IN_A_CLAUSE).any(axis=1)
    begins_well = is_question | np.isin(roles[:, 0], _FIRST_ROLES)
    ends_well = np.isin(roles[:, -1], [Role.CONTENT, Role.CLOSER]) | (is_question & (spellings[:, -1] == "you"))
    if words.shape[1] > 1:
        ends_well &= ~wording.is_filler[words[:, -1]]
    lost_its_negation = (wording.is_negated[words] & ((roles == Role.NEGATION).cumsum(axis=1) == 0)).any(axis=1)
    return ~lost_its_negation & begins_well & ends_well & (roles == Role.CONTENT).any(axis=1)


def _wholeness(wording: Wording, roles: np.ndarray, codes: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """A phrase is a piece as far as one word keeps standing before or after it, or any content word follows it."""
    if not len(codes):
        return np.zeros(0)
    uses = np.bincount(codes)

    def bound_to(places: np.ndarray, joining: list[Role]) -> np.ndarray:
        joins = np.isin(roles[places], joining)
        neighbors = sparse.csr_array((joins.astype(float), (codes, wording.words[places])))
        return neighbors.max(axis=1).toarray().ravel() / uses

    before = bound_to(starts - 1, [*_FIRST_ROLES, Role.QUESTION])
    ends = starts + length
    after = bound_to(ends + (roles[ends] == Role.LINK), [Role.CONTENT, Role.CLOSER])  # "fits true" wants "to size"
    is_followed = _share(codes, roles[ends] == Role.CONTENT)
    return (1 - 0.5 * before**2) * (1 - 0.7 * after**2) * (1 - 0.5 * is_followed**2)
