"""Bags of words as "document word count" entries under a header of sizes: UCI and Matrix Market."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from mmreg.data.readers.counts import Bags, count_matrix, require_plausible
from mmreg.data.readers.files import numbered_lines
from mmreg.errors import InputError, MmregWarning

BANNER = "%%MatrixMarket matrix coordinate real general"
NUMBERS = re.compile(r"[0-9eE+. \t-]+")


def read_matrix(path: Path, encoding: str, vocabulary: list[str] | None, *, uci: bool) -> Bags:
    lines = (line for _, line in numbered_lines(path, encoding))
    content = io.BytesIO()
    if uci:  # The same entries as Matrix Market's, with the three sizes on a line each and no banner.
        sizes = [next(lines, "") for _ in range(3)]
        if not all(size.isdecimal() for size in sizes):
            raise InputError(f"{path} should open with three lines: the numbers of documents, words and entries.")
        content.write(f"{BANNER}\n{' '.join(sizes)}\n".encode())
    else:  # scipy would cut 0.5 to 0 under a banner that promises integers.
        content.write(f"{next(lines, '').replace('integer', 'real')}\n".encode())
    n_entries = 0 if uci else -1
    for line in lines:
        if not line.startswith("%"):
            if not NUMBERS.fullmatch(line):  # scipy would read 1,5 as 1.
                raise InputError(f"{path}: the line {line[:60]!r} should hold whole numbers separated by spaces.")
            content.write(f"{line}\n".encode())
            n_entries += 1
    entries = _parse(path, content, n_entries, "UCI" if uci else "Matrix Market")
    n_documents, n_words = entries.shape
    if vocabulary is not None and len(vocabulary) < n_words:
        raise InputError(f"{path} has {n_words:,} words but its vocabulary only {len(vocabulary):,}. Set vocabulary.")
    if vocabulary is not None and len(vocabulary) == n_documents != n_words:
        raise InputError(f"{path} has a row for each word of its vocabulary. Save it with documents as rows.")
    if vocabulary is not None and len(vocabulary) > n_words:
        message = f"{path} has {n_words:,} words, so only that many of its vocabulary's {len(vocabulary):,} are used."
        warnings.warn(message, MmregWarning, stacklevel=2)
    words = vocabulary[:n_words] if vocabulary else [str(number) for number in range(1, n_words + 1)]

    def describe(entry: int) -> str:
        return f"{path}, document {entries.row[entry] + 1}, word {entries.col[entry] + 1}"

    return Bags(count_matrix(entries.row, entries.col, entries.data, entries.shape, describe), words)


def _parse(path: Path, content: io.BytesIO, n_entries: int, format: str) -> sparse.coo_array:
    try:
        content.seek(0)
        n_documents, n_words, claimed, layout, field, symmetry = mminfo(content)
        if layout == "array" and symmetry != "general":
            claimed = n_words * (n_words + 1) // 2
        if claimed != n_entries:
            raise InputError(f"{path} claims {claimed:,} entries but has {n_entries:,}. Is it cut short?")
        if field == "complex":
            raise InputError(f"{path} holds complex numbers, not counts.")
        require_plausible(path, n_documents, "documents", n_entries)
        require_plausible(path, n_words, "words", n_entries)
        content.seek(0)
        return sparse.coo_array(mmread(content), dtype=np.float64)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        # scipy's line numbers count the lines that it was given, not the file's.
        reason = str(error).split(": ", 1)[-1] if str(error).startswith("Line") else error
        raise InputError(f"Can't read {path} as {format}: {reason}") from error
