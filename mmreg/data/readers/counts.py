"""Bags of words: files that give each document's word counts, in place of its text.

UCI, Matrix Market and .npz hold a matrix with documents as rows. lda-c, svmlight and Blitzer's reviews have a line of
word:count pairs for each document.
"""

import re
import warnings
from array import array
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.readers.files import existing, numbered_lines, open_text, plain_name, require_plausible
from mmreg.data.readers.matrices import read_matrix
from mmreg.errors import InputError, MmregWarning

COUNT_FORMATS = ("uci", "mm", "npz", "ldac", "svmlight", "blitzer")
MAX_COUNT = 2**31 - 1  # counts are stored in 32 bits
_MOST_DIGITS = 18  # of a word's number, so that it fits in 64 bits
_LINES_IN_ORDER = 20


class Bags(NamedTuple):
    counts: sparse.csr_array
    vocabulary: list[str]
    labels: list[str] | None = None


class _Pairs(NamedTuple):
    """The word:count pairs of some lines."""

    words: list[str]  # the distinct words as written, in order of appearance
    codes: array  # for each pair, its word's position in `words`
    counts: array  # for each pair
    rows: np.ndarray  # for each pair, its document's position
    line_numbers: list[int]  # for each document
    labels: list[str]  # for each document


def read_counts(
    path: Path, format: str, encoding: str, vocabulary_path: str | None, zero_based: bool, size: int | None
) -> Iterator[Bags]:
    """Batches of `size` documents. Without a vocabulary file, batches of word:count lines each have their own words."""
    listed = find_vocabulary(path, vocabulary_path)
    vocabulary = _read_vocabulary(listed, encoding) if listed and format != "blitzer" else None
    if format in ("uci", "mm", "npz"):
        entries = read_matrix(path, format, encoding, ("documents", "words"))
        counts, words, _ = merge_repeats(path, _entries_as_bags(path, entries, vocabulary))
        step = size or counts.shape[0] or 1
        yield from (Bags(counts[start : start + step], words) for start in range(0, counts.shape[0], step))
        return
    lines = numbered_lines(path, encoding)
    if format == "svmlight":
        lines = ((number, line) for number, line in lines if not line.startswith("#"))
    first_number = 0 if format == "ldac" or zero_based else 1
    while True:
        pairs = _read_pairs(path, format, islice(lines, size))
        if not pairs.line_numbers:
            return
        yield merge_repeats(path, _pairs_as_bags(path, format, pairs, vocabulary, first_number))


def find_vocabulary(path: Path, named: str | None) -> Path | None:
    """The vocabulary file that is `named`, or else one with a usual name beside the counts."""
    if named:
        return existing(named, "vocabulary")
    name = plain_name(path)
    stem = Path(name).stem
    usual = [f"{name}.vocab", f"{stem}.vocab", f"{stem}.vocab.txt", f"{stem}.tokens"]
    if name.startswith("docword."):
        usual.insert(0, name.replace("docword", "vocab", 1))
    if name.endswith(".dat"):
        usual.append("vocab.txt")
    candidates = (path.with_name(name + ending) for name in usual for ending in ("", ".gz"))
    return next((file for file in candidates if file.is_file()), None)


def _read_vocabulary(path: Path, encoding: str) -> list[str]:
    with open_text(path, encoding) as stream:
        words = [line.strip() for line in stream.read().rstrip().split("\n")]
    if "" in words:
        raise InputError(f"{path}, line {words.index('') + 1} is empty. A vocabulary has a word on each line.")
    return words


def merge_repeats(path: Path, bags: Bags) -> Bags:
    """One column for each word, however often the vocabulary lists it."""
    columns, words = pd.factorize(np.array(bags.vocabulary, object))
    if len(words) == len(columns):
        return bags
    message = (
        f"The vocabulary of {path} has {len(columns) - len(words):,} repeat(s), such as "
        f"{words[np.bincount(columns).argmax()]!r}. A repeated word's counts are added up."
    )
    warnings.warn(message, MmregWarning, stacklevel=2)
    entries = bags.counts.tocoo()
    shape = (bags.counts.shape[0], len(words))
    counts = count_matrix(entries.row, columns[entries.col], entries.data, shape, lambda _: str(path))
    return Bags(counts, words.tolist(), bags.labels)


def _entries_as_bags(path: Path, entries: sparse.coo_array, vocabulary: list[str] | None) -> Bags:
    n_documents, n_words = entries.shape
    if vocabulary is not None and len(vocabulary) < n_words:
        raise InputError(f"{path} has {n_words:,} words but its vocabulary only {len(vocabulary):,}. Set vocabulary.")
    if vocabulary is not None and len(vocabulary) == n_documents != n_words:
        raise InputError(f"{path} has a row for each word of its vocabulary. Save it with documents as rows.")
    if vocabulary is not None and len(vocabulary) > n_words and not _opens_with_a_word(vocabulary):
        raise InputError(
            f"{path} has {n_words:,} words but its vocabulary {len(vocabulary):,}, so counts might go to the wrong "
            f"words. Remove its first line, {vocabulary[0]!r}, if that is a header, or else its last, unused words."
        )
    words = vocabulary[:n_words] if vocabulary else [str(number) for number in range(1, n_words + 1)]

    def describe(entry: int) -> str:
        return f"{path}, document {entries.row[entry] + 1}, word {entries.col[entry] + 1}"

    return Bags(count_matrix(entries.row, entries.col, entries.data, entries.shape, describe), words)


def _opens_with_a_word(vocabulary: list[str]) -> bool:
    """Whether the first line is in alphabetical order with many after it, which a header wouldn't be."""
    opening = vocabulary[:_LINES_IN_ORDER]
    is_like_a_word = opening[0].isalpha() and opening[0].islower()
    return is_like_a_word and len(opening) == _LINES_IN_ORDER and opening == sorted(opening)


def _read_pairs(path: Path, format: str, lines: Iterator[tuple[int, str]]) -> _Pairs:
    seen: dict[str, int] = {}  # each word as written, with a code in order of appearance
    codes = array("i")
    counts = array("d")
    lengths = []
    numbers = []
    labels = []
    for number, line in lines:
        try:
            label, pairs = _split_line(line, format)
            for pair in pairs:
                word, count = _split_pair(pair)
                codes.append(seen.setdefault(word, len(seen)))
                counts.append(count)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}. If the file isn't {format}, set format.") from error
        lengths.append(len(pairs))
        numbers.append(number)
        labels.append(label)
    rows = np.repeat(np.arange(len(numbers)), lengths)
    return _Pairs(list(seen), codes, counts, rows, numbers, labels)


def _pairs_as_bags(path: Path, format: str, pairs: _Pairs, vocabulary: list[str] | None, first_number: int) -> Bags:
    """`first_number` is what the file calls its vocabulary's first word."""

    def describe(entry: int) -> str:
        return f"{path}, line {pairs.line_numbers[pairs.rows[entry]]}"

    def describe_word(code: int) -> str:
        return describe(pairs.codes.index(code))

    if format == "ldac" or vocabulary is not None:
        columns = _numbered_columns(pairs.words, first_number, vocabulary, describe_word)
        if vocabulary is None:
            n_words = max(columns, default=-1) + 1
            require_plausible(path, n_words, "words", len(pairs.codes))
            vocabulary = [str(number) for number in range(n_words)]
    else:
        vocabulary = sorted(pairs.words, key=_numbers_first)
        column_of = {word: column for column, word in enumerate(vocabulary)}
        columns = [column_of[word] for word in pairs.words]
    words = np.array(columns, dtype=np.int32)[np.asarray(pairs.codes)]
    shape = (len(pairs.line_numbers), len(vocabulary))
    matrix = count_matrix(pairs.rows, words, np.asarray(pairs.counts), shape, describe)
    return Bags(matrix, vocabulary, None if format == "ldac" else pairs.labels)


def _numbers_first(word: str) -> tuple[float, str]:
    """A key that puts 2 before 10, and other words after all numbers."""
    return len(word) if word.isdecimal() else np.inf, word


def _split_line(line: str, format: str) -> tuple[str, list[str]]:
    """A line's label, which is empty if it has none, and its word:count pairs."""
    if format == "blitzer":
        cells = re.findall(r"\S+", line, re.ASCII)  # a word may hold a no-break space
        label = cells.pop().removeprefix("#label#:") if cells[-1].startswith("#label#:") else ""
        return label, cells
    if format == "ldac":
        stated, *pairs = line.split()
        if stated != str(len(pairs)):
            raise ValueError(f"an lda-c line opens with its number of pairs, here {len(pairs)}, not {stated[:40]!r}")
        return "", pairs
    cells = line.split()
    if "#" in line:  # A comment, unless it is a word such as #python:2.
        opens = (at for at, cell in enumerate(cells) if at and cell.startswith("#") and ":" not in cell)
        cells = cells[: next(opens, None)]
    label = "" if ":" in cells[0] else cells.pop(0)
    if cells and cells[0].startswith("qid:"):  # the query of a ranking task
        del cells[0]
    return label, cells


def _split_pair(pair: str) -> tuple[str, float]:
    word, colon, count = pair.rpartition(":")
    try:
        if colon:
            return word, float(count)
    except ValueError:
        pass
    raise ValueError(f"{pair[:40]!r} is not a word:count pair")


def _numbered_columns(
    words: list[str], first: int, vocabulary: list[str] | None, describe: Callable[[int], str]
) -> list[int]:
    """The matrix column of each word, in a file that writes words as numbers starting at `first`."""
    for code, word in enumerate(words):
        if not word.isdecimal() or len(word) > _MOST_DIGITS:
            raise InputError(f"{describe(code)}: {word[:40]!r} is not a word's number. Check format and vocabulary.")
        if int(word) < first:
            raise InputError(f"{describe(code)}: svmlight numbers words from 1, but here is a 0. Set zero_based=true.")
        if vocabulary is not None and int(word) - first >= len(vocabulary):
            raise InputError(
                f"{describe(code)}: word {word} is past the vocabulary's {len(vocabulary):,} words. Set vocabulary."
            )
    return [int(word) - first for word in words]


def count_matrix(
    rows: np.ndarray, words: np.ndarray, counts: np.ndarray, shape: tuple[int, int], describe: Callable[[int], str]
) -> sparse.csr_array:
    """Check the counts and sum repeated entries. `describe(i)` tells where entry i is in the file, for errors."""
    unfit = ~((counts >= 0) & (counts <= MAX_COUNT) & (counts == np.floor(counts)))
    if unfit.any():
        entry = int(unfit.argmax())
        raise InputError(
            f"{describe(entry)}: the count {counts[entry]:g} is not a whole number from 0 to {MAX_COUNT:,}. "
            "Topic models need raw counts, not weights such as tf-idf."
        )
    matrix = sparse.csr_array((counts.astype(np.int64), (rows.astype(np.int32), words.astype(np.int32))), shape=shape)
    if matrix.data.max(initial=0) > MAX_COUNT:
        raise InputError(f"{describe(int(counts.argmax()))}: a word's counts add up to more than {MAX_COUNT:,}.")
    matrix.eliminate_zeros()
    return matrix.astype(np.int32)
