"""Finds each document's row in another file: by its id, or by its position if there are no ids."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mmreg.data.corpus import Corpus
from mmreg.errors import InputError

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0{1,2})?")


def loose_id(written: str) -> str:
    """One key for 27, 027 and 27.0, since programs rewrite ids as numbers, and for the two ways to store an é."""
    text = unicodedata.normalize("NFC", written.strip())
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


class RowsById:
    """The rows of the file that the setting `owner` names. An id in another spelling matches if only one row can."""

    def __init__(self, ids: Sequence[str], owner: str) -> None:
        self._owner = owner
        self._exact: dict[str, int] = {}
        for row, each in enumerate(ids):
            if each.strip() and self._exact.setdefault(each.strip(), row) != row:
                raise InputError(f"{owner} has the id {each.strip()!r} twice, so rows can't be matched by id.")
        keys = [loose_id(each) for each in self._exact]
        uses = Counter(keys)
        self._loose = {key: row for key, row in zip(keys, self._exact.values(), strict=True) if uses[key] == 1}
        self._taken_by: dict[int, str] = {}

    def rows_of(self, corpus: Corpus) -> np.ndarray:
        return np.array([self._row_of(each.strip(), corpus) for each in corpus.ids], int)

    def _row_of(self, wanted: str, corpus: Corpus) -> int:
        row = self._exact[wanted] if wanted in self._exact else self._loose.get(loose_id(wanted))
        if row is None:
            raise InputError(
                f"{self._owner} has no row with the id {wanted!r}, which {corpus.name} has. Every document needs one."
            )
        other = self._taken_by.setdefault(row, wanted)
        if other != wanted:
            raise InputError(
                f"{corpus.name} has the ids {other!r} and {wanted!r}, and {self._owner} has one row that could be "
                "either's. Write the ids alike in both files."
            )
        return row


class RowsInOrder:
    """The rows of a file without ids, taken in turn by each batch of documents. Call `finish` after the last."""

    def __init__(self, n_rows: int, owner: str) -> None:
        self._n_rows = n_rows
        self._owner = owner
        self._n_taken = 0

    def rows_of(self, corpus: Corpus) -> np.ndarray:
        first = self._n_taken
        self._n_taken += len(corpus)
        if self._n_taken > self._n_rows:
            raise InputError(
                f"{self._owner} has only {self._n_rows:,} rows, and needs one for each document of {corpus.name}."
            )
        return np.arange(first, self._n_taken)

    def finish(self) -> None:
        if self._n_taken != self._n_rows:
            raise InputError(f"{self._owner} has {self._n_rows:,} rows, but there are {self._n_taken:,} documents.")
