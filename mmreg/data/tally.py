"""Counts every token of some documents, before a vocabulary is chosen."""

import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.analyzer import Analyzer, Document, DocumentReader
from mmreg.data.batch_reader import BatchReader, Occurrences
from mmreg.errors import InputError

_DOCUMENTS_AT_ONCE = 4096  # enough for array operations to pay, while a batch's words take little memory
_one_tally_at_a_time = threading.Lock()  # folds on several threads wait for one tally, and share it


class JoinedTokens(str):
    """A document that a file gave as a list of tokens. It acts as their joined text, but is counted as the list."""

    tokens: list[str]

    @classmethod
    def of(cls, tokens: list[str]) -> "JoinedTokens":
        joined = cls(" ".join(tokens))
        joined.tokens = list(map(sys.intern, tokens))  # a corpus then holds each word once
        return joined


class Tally(NamedTuple):
    """How often each document has each token, and each of the stop words that were left out."""

    tokens: list[str]
    counts: sparse.csr_matrix  # documents × tokens
    stop_words: list[str]
    stop_counts: sparse.csr_matrix  # documents × stop words

    @property
    def totals(self) -> Counter[str]:
        """How often each token occurs in all."""
        return _totals(self.tokens, self.counts)

    @property
    def stopped(self) -> Counter[str]:
        """How often each stop word occurs in all."""
        return _totals(self.stop_words, self.stop_counts)

    def by_document(self, tokens: Container[str]) -> np.ndarray:
        """How often each document has any of these tokens."""
        return self.counts @ np.array([token in tokens for token in self.tokens], np.int32)

    def take(self, rows: np.ndarray) -> "Tally":
        """The tally of the documents in these rows. No word of the other documents is left in it."""
        tokens, counts = _without_unused(self.tokens, self.counts[rows])
        stop_words, stop_counts = _without_unused(self.stop_words, self.stop_counts[rows])
        return Tally(tokens, counts, stop_words, stop_counts)


@dataclass
class _Whole:
    """The texts from which parts are taken, and their latest tally."""

    texts: list[str]
    analyzer: Analyzer | None = None
    latest: Tally | None = None

    def tally(self, analyzer: Analyzer) -> Tally:
        with _one_tally_at_a_time:
            if self.latest is None or self.analyzer != analyzer:
                self.latest = tally(self.texts, analyzer)
                self.analyzer = analyzer
            return self.latest


class Texts(list[str]):
    """A list of texts that is tokenized once, however many parts of it are taken and counted."""

    def __init__(self, texts: Iterable[str], sources: np.ndarray | None = None) -> None:
        super().__init__(texts)
        self.sources = sources
        """If the texts are passages, the document that each is from."""
        self._whole = _Whole(list(self))
        self._rows = np.arange(len(self))

    def take(self, rows: np.ndarray) -> "Texts":
        part = Texts((self[row] for row in rows.tolist()), None if self.sources is None else self.sources[rows])
        part._whole = self._whole
        part._rows = self._rows[rows]
        return part

    def tally(self, analyzer: Analyzer) -> Tally:
        is_unchanged = self == [self._whole.texts[row] for row in self._rows.tolist()]
        if analyzer.phrases or not is_unchanged:  # each part has phrases of its own
            return tally(list(self), analyzer)
        return self._whole.tally(analyzer).take(self._rows)


def tally(documents: Any, analyzer: Analyzer) -> Tally:
    if isinstance(documents, Texts):
        return documents.tally(analyzer)
    remaining = each_document(documents)
    batch_reader = BatchReader(analyzer)
    document_reader = DocumentReader(analyzer)
    kept = _GrowingCounts()
    stopped = _GrowingCounts()
    while batch := list(islice(remaining, _DOCUMENTS_AT_ONCE)):
        if batch_reader.can_read(batch):
            tokens, stop_words = batch_reader.read(batch)
            kept.add_numbered(tokens, batch_reader.words, len(batch))
            stopped.add_numbered(stop_words, batch_reader.words, len(batch))
        else:
            readings = [document_reader.read(document) for document in batch]
            kept.add_lists([reading.tokens for reading in readings])
            stopped.add_lists([reading.stop_words for reading in readings])
    return Tally(kept.words(), kept.matrix(), stopped.words(), stopped.matrix())


class _GrowingCounts:
    """A matrix of counts that grows by batches of documents. Words get their columns in order of appearance."""

    def __init__(self) -> None:
        self._column_of: dict[str, int] = defaultdict(count().__next__)
        self._batches = [sparse.csr_matrix((0, 0), dtype=np.int32)]

    def add_lists(self, words_by_document: Sequence[list[str]]) -> None:
        columns = self._columns(chain.from_iterable(words_by_document))
        self._add(columns, np.array([len(words) for words in words_by_document]))

    def add_numbered(self, found: Occurrences, words: list[str], n_documents: int) -> None:
        codes, distinct = pd.factorize(found.numbers)
        columns = self._columns(words[number] for number in distinct.tolist())
        self._add(columns[codes], np.bincount(found.rows, minlength=n_documents))

    def words(self) -> list[str]:
        return list(self._column_of)

    def matrix(self) -> sparse.csr_matrix:
        for counts in self._batches:
            counts.resize(counts.shape[0], len(self._column_of))
        return sparse.vstack(self._batches, "csr")

    def _columns(self, words: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self._column_of.__getitem__, words), np.int32)

    def _add(self, columns: np.ndarray, lengths: np.ndarray) -> None:
        ones = np.ones(len(columns), np.int32)
        row_starts = np.append(0, lengths.cumsum())
        counts = sparse.csr_matrix((ones, columns, row_starts), shape=(len(lengths), len(self._column_of)))
        counts.sum_duplicates()
        self._batches.append(counts)


def _totals(words: list[str], counts: sparse.csr_matrix) -> Counter[str]:
    totals = np.ravel(counts.sum(axis=0)).tolist()
    return Counter(dict(zip(words, totals, strict=True)))


def _without_unused(words: list[str], counts: sparse.csr_matrix) -> tuple[list[str], sparse.csr_matrix]:
    used = np.flatnonzero(np.bincount(counts.indices, minlength=len(words)))
    if len(used) == len(words):
        return words, counts
    return [words[column] for column in used], counts[:, used]


def as_document(value: Any, row: int | None = None) -> Document:
    """A text or a list of tokens. A missing value is an empty text, and `row` is for the message on anything else."""
    if isinstance(value, str):
        return value.tokens if isinstance(value, JoinedTokens) else value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    is_list = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if is_list and all(isinstance(token, str) for token in value):
        return value
    name = "The document" if row is None else f"Document {row} (counting from 0)"
    raise InputError(f"{name} must be a string or a list of strings, not {value!r:.60}.")


def each_document(documents: Any) -> Iterator[Document]:
    wanted = "The documents must be a list or column of texts, or of token lists"
    if isinstance(documents, str):
        raise InputError(f"{wanted}, not one string. For a single document, pass [text].")
    if getattr(documents, "ndim", 1) != 1:
        raise InputError(f'{wanted}, not a table of shape {documents.shape}. Pass one column, as in frame["text"].')
    if isinstance(documents, bytes | Mapping | Set) or not isinstance(documents, Iterable):
        raise InputError(f"{wanted}, not {type(documents).__name__}.")
    return (as_document(value, row) for row, value in enumerate(documents))
