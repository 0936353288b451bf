"""Files that hold one matrix, of counts or of links: Matrix Market, UCI's form of it, and scipy's .npz."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from mmreg.data.readers.files import numbered_lines, open_text, open_zipped, require_plausible
from mmreg.errors import InputError

NUMBERS = re.compile(r"(?:[0-9eE+. \t-]|nan)+", re.IGNORECASE)
BANNER = re.compile(r"\s*%%?MatrixMarket", re.IGNORECASE)


def read_matrix(path: Path, format: str, encoding: str, axes: tuple[str, str]) -> sparse.coo_array:
    """`axes` says what the rows and the columns stand for, in errors."""
    return _read_npz(path, axes) if format == "npz" else _read_entries(path, encoding, axes, uci=format == "uci")


def has_banner(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as stream:
        return bool(BANNER.match(stream.read(100)))


def _read_npz(path: Path, axes: tuple[str, str]) -> sparse.coo_array:
    with open_zipped(path, "a sparse matrix from scipy.sparse.save_npz") as stream:
        try:
            matrix = sparse.load_npz(stream)
        except ValueError as error:  # scipy's message names the stream, not the file
            raise ValueError(str(error).replace(f" {stream}", "")) from error
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise InputError(f"{path} must hold real numbers in rows and columns.")
        for size, what in zip(matrix.shape, axes, strict=True):
            require_plausible(path, size, what, matrix.data.size)
        if hasattr(matrix, "check_format"):  # scipy's compiled code trusts the indices
            matrix.check_format(full_check=True)
        return sparse.coo_array(matrix.tocoo(), dtype=np.float64)


def _read_entries(path: Path, encoding: str, axes: tuple[str, str], *, uci: bool) -> sparse.coo_array:
    """Check the lines and hand them to scipy's Matrix Market reader."""
    lines = (line for _, line in numbered_lines(path, encoding))
    content = io.BytesIO()
    content.write((_uci_opening(path, lines) if uci else _banner(lines)).encode())
    n_lines = _copy_numbers(path, lines, content)
    n_entries = n_lines if uci else n_lines - 1  # Matrix Market's line of sizes is no entry
    try:
        content.seek(0)
        n_rows, n_columns, claimed, layout, field, symmetry = mminfo(content)
        if layout == "array" and symmetry != "general":
            claimed = n_columns * (n_columns + 1) // 2
        if claimed != n_entries:
            raise InputError(f"{path} claims {claimed:,} entries but has {n_entries:,}. Is it cut short?")
        if field == "complex":
            raise InputError(f"{path} holds complex numbers, not counts.")
        require_plausible(path, n_rows, axes[0], n_entries)
        require_plausible(path, n_columns, axes[1], n_entries)
        content.seek(0)
        return sparse.coo_array(mmread(content), dtype=np.float64)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        # scipy's line numbers count the lines that it was given, not the file's.
        reason = str(error).split(": ", 1)[-1] if str(error).startswith("Line") else error
        kind = "UCI" if uci else "Matrix Market"
        raise InputError(f"Can't read {path} as {kind}: {reason} If it is something else, set format.") from error


def _uci_opening(path: Path, lines: Iterator[str]) -> str:
    """UCI has the same entries as Matrix Market, with the three sizes on a line each and no banner."""
    sizes = [next(lines, "") for _ in range(3)]
    if not all(size.isdecimal() for size in sizes):
        raise InputError(f"{path} should open with three lines: the numbers of documents, words and entries.")
    return f"%%MatrixMarket matrix coordinate real general\n{' '.join(sizes)}\n"


def _banner(lines: Iterator[str]) -> str:
    """The first line, made to promise real numbers, since scipy would cut 0.5 to 0 if it promised integers."""
    written = " ".join(next(lines, "").lower().split())
    of_reals = re.sub("(unsigned-)?integer", "real", written)
    return BANNER.sub("%%MatrixMarket", of_reals) + "\n"


def _copy_numbers(path: Path, lines: Iterator[str], content: io.BytesIO) -> int:
    """Write the lines that aren't comments to `content`, and count them."""
    n_lines = 0
    for line in lines:
        if line.startswith("%"):
            continue
        if not NUMBERS.fullmatch(line):  # scipy would read 1,5 as 1.
            raise InputError(f"{path}: the line {line[:60]!r} should hold whole numbers separated by spaces.")
        content.write(f"{line}\n".encode())
        n_lines += 1
    return n_lines
