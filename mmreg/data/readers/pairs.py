"""Bags of words with a line of word:count pairs for each document: lda-c, svmlight and Blitzer's reviews."""

import re
from array import array
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from mmreg.data.readers.counts import Bags, count_matrix, require_plausible
from mmreg.data.readers.files import numbered_lines
from mmreg.errors import InputError

Line = tuple[str, list[str]]  # A label and the pairs.


def _split_ldac(line: str) -> Line:
    stated, *pairs = line.split()
    if stated != str(len(pairs)):
        raise ValueError(f"an lda-c line opens with its number of pairs, here {len(pairs)}, not {stated[:40]!r}")
    return "", pairs


def _split_svmlight(line: str) -> Line:
    cells = line.split()
    if "#" in line:  # A comment, unless it is a word such as #python:2.
        opens = (at for at, cell in enumerate(cells) if at and cell.startswith("#") and ":" not in cell)
        cells = cells[: next(opens, None)]
    label = "" if ":" in cells[0] else cells.pop(0)
    return label, cells[1:] if cells and cells[0].startswith("qid:") else cells


def _split_blitzer(line: str) -> Line:
    cells = re.findall(r"\S+", line, re.ASCII)  # a word may hold a no-break space
    label = cells.pop().removeprefix("#label#:") if cells[-1].startswith("#label#:") else ""
    return label, cells


SPLITTERS: dict[str, Callable[[str], Line]] = {
    "ldac": _split_ldac,
    "svmlight": _split_svmlight,
    "blitzer": _split_blitzer,
}


def read_pairs(
    path: Path, format: str, encoding: str, vocabulary: list[str] | None, zero_based: bool, size: int | None
) -> Iterator[Bags]:
    """Batches of `size` documents. Without a vocabulary file, each batch has a vocabulary of its own."""
    lines = numbered_lines(path, encoding)
    if format == "svmlight":
        lines = ((number, line) for number, line in lines if not line.startswith("#"))
    while (bags := _read_batch(path, format, islice(lines, size), vocabulary, zero_based)) is not None:
        yield bags


def _read_batch(
    path: Path, format: str, lines: Iterator[tuple[int, str]], vocabulary: list[str] | None, zero_based: bool
) -> Bags | None:
    seen: dict[str, int] = {}
    codes, counts, lengths, numbers, labels = array("i"), array("d"), [], [], []
    for number, line in lines:
        try:
            label, pairs = SPLITTERS[format](line)
            for pair in pairs:
                word, count = _split_pair(pair)
                codes.append(seen.setdefault(word, len(seen)))
                counts.append(count)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}. If the file isn't {format}, set format.") from error
        lengths.append(len(pairs))
        numbers.append(number)
        labels.append(label)
    if not numbers:
        return None
    rows = np.repeat(np.arange(len(numbers)), lengths)

    def describe(entry: int) -> str:
        return f"{path}, line {numbers[rows[entry]]}"

    if format == "ldac" or vocabulary is not None:
        first = 0 if format == "ldac" or zero_based else 1
        columns = _numbered_columns(list(seen), first, vocabulary, lambda code: describe(codes.index(code)))
        if vocabulary is None:
            n_words = max(columns, default=-1) + 1
            require_plausible(path, n_words, "words", len(codes))
            vocabulary = [str(number) for number in range(n_words)]
    else:
        vocabulary = sorted(seen, key=lambda word: (len(word) if word.isdecimal() else np.inf, word))
        position = {word: index for index, word in enumerate(vocabulary)}
        columns = [position[word] for word in seen]
    words = np.array(columns, dtype=np.int32)[np.asarray(codes)]
    matrix = count_matrix(rows, words, np.asarray(counts), (len(numbers), len(vocabulary)), describe)
    return Bags(matrix, vocabulary, None if format == "ldac" else labels)


def _split_pair(pair: str) -> tuple[str, float]:
    word, colon, count = pair.rpartition(":")
    try:
        return word, float(count if colon else "")
    except ValueError:
        raise ValueError(f"{pair[:40]!r} is not a word:count pair") from None


def _numbered_columns(
    words: list[str], first: int, vocabulary: list[str] | None, describe: Callable[[int], str]
) -> list[int]:
    for code, word in enumerate(words):
        if not word.isdecimal() or len(word) > 18:
            raise InputError(f"{describe(code)}: {word[:40]!r} is not a word's number. Check format and vocabulary.")
        if int(word) < first:
            raise InputError(f"{describe(code)}: svmlight numbers words from 1, but here is a 0. Set zero_based=true.")
        if vocabulary is not None and int(word) - first >= len(vocabulary):
            raise InputError(
                f"{describe(code)}: word {word} is past the vocabulary's {len(vocabulary):,} words. Set vocabulary."
            )
    return [int(word) - first for word in words]
