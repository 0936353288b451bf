"""Counts every token of some documents, before a vocabulary is chosen."""

import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.analyzer import Analyzer, BulkAnalyzer, Document
from mmreg.errors import InputError

_DOCUMENTS_AT_ONCE = 4096
_one_tally_at_a_time = threading.Lock()


class JoinedTokens(str):
    """A document that a file gave as a list of tokens. It acts as their joined text, but is counted as the list."""

    tokens: list[str]

    @classmethod
    def of(cls, tokens: list[str]) -> "JoinedTokens":
        joined = cls(" ".join(tokens))
        joined.tokens = list(map(sys.intern, tokens))  # a corpus then holds each word once
        return joined


class Tally(NamedTuple):
    tokens: list[str]
    counts: sparse.csr_matrix  # documents × tokens
    stop_words: list[str]  # those that were left out
    stop_counts: sparse.csr_matrix

    @property
    def stopped(self) -> Counter[str]:
        return Counter(dict(zip(self.stop_words, np.ravel(self.stop_counts.sum(axis=0)).tolist(), strict=True)))

    def take(self, rows: np.ndarray) -> "Tally":
        """The tally of these documents alone. No word of the others is left in it."""
        return Tally(*_in_use(self.tokens, self.counts[rows]), *_in_use(self.stop_words, self.stop_counts[rows]))


class Texts(list[str]):
    """A list of texts that is tokenized once, however many parts of it are taken and counted."""

    def __init__(self, texts: Iterable[str]) -> None:
        super().__init__(texts)
        self._all, self._rows = list(self), np.arange(len(self))
        self._latest: dict[str, Any] = {}

    def take(self, rows: np.ndarray) -> "Texts":
        part = Texts(self[row] for row in rows.tolist())
        part._all = self._all
        part._rows = self._rows[rows]
        part._latest = self._latest
        return part

    def tally(self, analyzer: Analyzer) -> Tally:
        is_unchanged = self == [self._all[row] for row in self._rows.tolist()]
        if analyzer.phrases or not is_unchanged:  # each part has phrases of its own
            return tally(list(self), analyzer)
        with _one_tally_at_a_time:
            if self._latest.get("analyzer") != analyzer:
                self._latest.update(tally=tally(self._all, analyzer), analyzer=analyzer)
            return self._latest["tally"].take(self._rows)


def tally(documents: Any, analyzer: Analyzer) -> Tally:
    if isinstance(documents, Texts):
        return documents.tally(analyzer)
    remaining = _each_document(documents)
    bulk = BulkAnalyzer(analyzer)
    kept = _Counter()
    stopped = _Counter()
    while batch := list(islice(remaining, _DOCUMENTS_AT_ONCE)):
        if bulk.reads(batch):
            for counter, (rows, numbers) in zip((kept, stopped), bulk.analyze(batch), strict=True):
                codes, distinct = pd.factorize(numbers)
                columns = np.array([counter.column_of[bulk.words[number]] for number in distinct.tolist()], np.int32)
                counter.add(columns[codes], np.bincount(rows, minlength=len(batch)))
        else:
            for counter, lists in zip((kept, stopped), zip(*bulk.one_by_one(batch), strict=True), strict=True):
                columns = np.fromiter(map(counter.column_of.__getitem__, chain.from_iterable(lists)), np.int32)
                counter.add(columns, np.array([len(words) for words in lists]))
    return Tally(*kept.result(), *stopped.result())


class _Counter:
    """A matrix of counts that grows by batches of documents. Words get their columns in order of appearance."""

    def __init__(self) -> None:
        self.column_of: dict[str, int] = defaultdict(count().__next__)
        self._batches = [sparse.csr_matrix((0, 0), dtype=np.int32)]

    def add(self, columns: np.ndarray, lengths: np.ndarray) -> None:
        entries = np.ones(len(columns), np.int32), columns, np.append(0, lengths.cumsum())
        self._batches.append(counts := sparse.csr_matrix(entries, shape=(len(lengths), len(self.column_of))))
        counts.sum_duplicates()

    def result(self) -> tuple[list[str], sparse.csr_matrix]:
        for counts in self._batches:
            counts.resize(counts.shape[0], len(self.column_of))
        return list(self.column_of), sparse.vstack(self._batches, "csr")


def _in_use(words: list[str], counts: sparse.csr_matrix) -> tuple[list[str], sparse.csr_matrix]:
    used = np.flatnonzero(np.bincount(counts.indices, minlength=len(words)))
    return (words, counts) if len(used) == len(words) else ([words[column] for column in used], counts[:, used])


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
