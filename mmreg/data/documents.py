"""Checks what users pass as documents, and counts their tokens."""

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.analyzer import Analyzer, Document
from mmreg.errors import InputError


class JoinedTokens(str):
    """A file's list of tokens. It is shown and searched as a text, but counted as the list."""

    tokens: list[str]

    @classmethod
    def of(cls, tokens: list[str]) -> "JoinedTokens":
        joined = cls(" ".join(tokens))
        joined.tokens = list(map(sys.intern, tokens))  # a corpus then holds each word once
        return joined


@dataclass(frozen=True)
class Tally:
    """Every token of a corpus, before a vocabulary is chosen."""

    tokens: list[str]
    counts: sparse.csr_matrix  # documents × tokens
    stopped: Counter[str]

    @property
    def totals(self) -> np.ndarray:
        return np.asarray(self.counts.sum(axis=0)).ravel()


def tally(documents: Any, analyzer: Analyzer) -> Tally:
    number_of: dict[str, int] = defaultdict(count().__next__)
    numbers, row_ends = array("i"), [0]
    all_stopped: Counter[str] = Counter()
    for tokens, stopped in analyzer.analyze(_each_document(documents)):
        numbers.extend(map(number_of.__getitem__, tokens))
        row_ends.append(len(numbers))
        all_stopped.update(stopped)
    counts = sparse.csr_matrix(
        (np.ones(len(numbers), np.int32), np.array(numbers), row_ends), shape=(len(row_ends) - 1, len(number_of))
    )
    counts.sum_duplicates()
    return Tally(list(number_of), counts, all_stopped)


def as_document(value: Any, name: str = "The document") -> Document:
    if isinstance(value, str):
        return value.tokens if isinstance(value, JoinedTokens) else value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    is_list = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if is_list and all(isinstance(token, str) for token in value):
        return value
    raise InputError(f"{name} must be a string or a list of strings, not {value!r:.60}.")


def _each_document(documents: Any) -> Iterator[Document]:
    wanted = "The documents must be a list or column of texts, or of token lists"
    if isinstance(documents, str):
        raise InputError(f"{wanted}, not one string. For a single document, pass [text].")
    if getattr(documents, "ndim", 1) != 1:
        raise InputError(f'{wanted}, not a table of shape {documents.shape}. Pass one column, as in frame["text"].')
    if isinstance(documents, bytes | Mapping | Set) or not isinstance(documents, Iterable):
        raise InputError(f"{wanted}, not {type(documents).__name__}.")
    return (as_document(value, f"Document {row} (counting from 0)") for row, value in enumerate(documents))
