"""CSV and TSV files as people save them, with any usual delimiter.

Rows are parsed by the csv module, because pandas silently pads a row that is too short.
"""

import csv
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice, tee, zip_longest
from pathlib import Path
from typing import NamedTuple

from mmreg.data.readers.delimiters import SEP_LINE, delimiter_choices, quote_mark, splits_of
from mmreg.data.readers.files import MAX_LINE, open_text, suffix
from mmreg.data.readers.spreadsheets import Rows, filled_width, find_header, headed_table, headless_table, no_header
from mmreg.data.readers.table import TITLE_ROWS, Table, filled
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import is_auto

_IF_ORDINARY = "If quotes are ordinary characters in this file, set quote=none or quoted=false."
_ROWS_TO_SHOW = 5  # when no header is found, the fullest of these first rows is offered as one


class DelimitedFile(NamedTuple):
    """A file, and the settings that say how it is written."""

    path: Path
    encoding: str
    delimiter: str | None = None
    quote: str | None = "auto"
    errors: str = "strict"
    """As in `open`."""


class _HeaderFit(NamedTuple):
    """How well a delimiter fits a table with a header. Of two fits, the greater is the better."""

    is_steady: bool
    is_clear: bool
    earliness: int
    width: int


def read_delimited(file: DelimitedFile, has_header: bool, text: str | None, id: str | None) -> Table:
    """`text` and `id` are the names of those columns. Without `text`, the header is the first full row."""
    if has_header:
        mark, above = _down_to_header(file, text)
        table = headed_table(above[-1], _rows_below(file, mark, above, len(above[-1])), text, id)
    else:
        openings = _openings(file)
        mark = _delimiter_without_header(file.path, openings)
        width = next((len(row) for row in openings[mark] if filled(row) and not SEP_LINE.match(row[0])), 1)
        table = headless_table(width, _rows_below(file, mark, [], width), text, id)
    return table._replace(semicolons=mark == ";")


def opens_with_header(path: Path, encoding: str, text: str) -> bool:
    """Whether the first row names `text` among several columns, as in a spreadsheet saved as a .txt file."""
    openings = _openings(DelimitedFile(path, encoding))
    return any(find_header(rows[:1], text) == 0 and len(rows[0]) > 1 for rows in openings.values())


def _down_to_header(file: DelimitedFile, text: str | None) -> tuple[str, Rows]:
    """The delimiter, and the rows of any title followed by the header."""
    openings = _openings(file)
    headers = _headers(openings, text)
    if not headers:
        refusal = no_header(file.path, text, [rows[:_ROWS_TO_SHOW] for rows in openings.values()], " Or set delimiter.")
        openings = _openings(file, by_line=True)  # a title may hold a lone quote
        headers = _headers(openings, text)
        if not headers:
            raise refusal
    if text is None:
        mark = _delimiter_of_best_header(file.path, openings, headers)
    else:
        mark = max(headers, key=lambda mark: len(openings[mark][headers[mark]]))
    return mark, openings[mark][: headers[mark] + 1]


def _openings(file: DelimitedFile, *, by_line: bool = False) -> dict[str, Rows]:
    """The first rows under each delimiter that the file might use. With `by_line`, no quote reaches past its line."""
    csv.field_size_limit(MAX_LINE)
    with open_text(file.path, file.encoding, errors=file.errors) as stream:
        lines = list(islice(stream, TITLE_ROWS))
    pieces = [[line.rstrip("\n")] for line in lines] if by_line else [lines]
    sign = quote_mark(file.quote)
    usual = ",;\t|" if suffix(file.path) == ".csv" else "\t,;|"
    openings: dict[str, Rows] = {mark: [] for mark in delimiter_choices(file.delimiter, usual) if mark != sign}
    if not openings:
        raise InputError("quote and delimiter must differ.")
    try:
        for mark, rows in openings.items():
            for piece in pieces:
                rows.extend(csv.reader(piece, delimiter=mark, quotechar=sign, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"Can't read {file.path} as a table: {error}.") from error
    return openings


def _headers(openings: dict[str, Rows], text: str | None) -> dict[str, int]:
    """The header's position under each delimiter that gives one."""
    positions = {mark: find_header(rows, text) for mark, rows in openings.items()}
    return {mark: position for mark, position in positions.items() if position is not None}


def _whole(rows: Rows) -> Rows:
    """The opening may end inside a cell that has several lines, which leaves its row short."""
    return [row for row in rows if filled(row) and not row[-1].endswith("\n")]


def _delimiter_without_header(path: Path, openings: dict[str, Rows]) -> str:
    """The delimiter that splits all the first rows alike, or else the usual one for the file's name."""
    splits = splits_of({mark: _whole(rows) for mark, rows in openings.items()})
    splitting = [split.mark for split in splits if split.share == 1]
    steady = [split.mark for split in splits if split.is_steady]
    if "\t" in splitting or (suffix(path) in (".tsv", ".tab") and "\t" in openings):
        return "\t"
    if len(steady) > 1:
        raise InputError(f"Both {steady[0]!r} and {steady[1]!r} could separate the cells of {path}. Set delimiter.")
    return [*steady, *splitting, *openings][0]


def _delimiter_of_best_header(path: Path, openings: dict[str, Rows], headers: dict[str, int]) -> str:
    """Of the delimiters that split the header, prefer one that gives every row below it as many cells."""
    usual = next(iter(headers))
    fits = {}
    for mark, position in headers.items():
        above = openings[mark][:position]
        header, *below = openings[mark][position:]
        is_steady = all(filled_width(header) <= len(row) and filled_width(row) <= len(header) for row in _whole(below))
        # A lone cell right above the header may itself be the header, of one column with cells such as "a;b".
        is_clear = mark == usual or not above or not all(len(row) == filled(row) == 1 for row in above)
        if len(header) > 1 and (is_steady or is_clear):
            fits[mark] = _HeaderFit(is_steady, is_clear, -position, len(header))
    if not fits:
        return usual
    best = max(fits, key=fits.__getitem__)
    if not fits[best].is_clear:
        raise InputError(
            f"{path}, line 1 could be a title, or the header of one column whose cells hold {best!r}. "
            "Put an empty line below a title, or quotes around such cells, or set delimiter."
        )
    return best


def _rows_below(file: DelimitedFile, mark: str, above: Rows, width: int) -> Iterator[list[str]]:
    """The rows after `above`, which ends with the header if there is one, each padded to `width`."""
    least = filled_width(above[-1]) if above else width
    for line, row in _records_below(file, mark, above):
        if (len(row) < least and filled(row)) or filled(row[width:]):
            raise InputError(
                f"{file.path}, line {line}: found {len(row)} cell(s) where the {'header' if above else 'first row'} "
                f"has {width}, in {mark.join(row)[:60]!r}. Put quotes around cells that hold {mark!r} or a line break, "
                "remove lines that aren't rows, or set delimiter or quote."
            )
        if len(row) >= least or width == 1:
            yield row[:width] + [""] * (width - len(row))


def _records_below(file: DelimitedFile, mark: str, above: Rows) -> Iterator[tuple[int, list[str]]]:
    """Each row after `above`, with the number of its first line."""
    with open_text(file.path, file.encoding, errors=file.errors) as stream:
        if not above:
            first = SEP_LINE.sub("", stream.readline())
            is_spaced = first.partition(mark)[2].startswith(" ")
            yield from _records(file, mark, chain([first] if first else [], stream), 1, is_spaced)
            return
        heights = [1 + "".join(row).count("\n") for row in above]
        n_title_lines = sum(heights[:-1])
        header_lines = list(islice(stream, n_title_lines, sum(heights)))
        is_spaced = f"{mark} " in "".join(header_lines)
        if len(header_lines) > 1:  # the header's quotes must pair up too
            list(_records(file, mark, iter(header_lines), 1 + n_title_lines, is_spaced))
        quotes_all_texts = "".join(header_lines).strip() == mark.join(f'"{name}"' for name in above[-1])
        yield from _records(file, mark, stream, 1 + sum(heights), is_spaced, bare_na_is_missing=quotes_all_texts)


def _records(
    file: DelimitedFile,
    mark: str,
    lines: Iterator[str],
    first_line: int,
    is_spaced: bool,
    *,
    bare_na_is_missing: bool = False,
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its first line. `is_spaced` tells that a space follows each delimiter."""
    parsed, written = tee(lines)
    sign = quote_mark(file.quote)
    reader = csv.reader(parsed, delimiter=mark, quotechar=sign, skipinitialspace=is_spaced, strict=True)
    stray_quotes = _StrayQuotes(file, mark)
    line = first_line
    try:
        for row in reader:
            spanned = list(islice(written, first_line + reader.line_num - line))
            stray_quotes.check(row, spanned, line)
            if bare_na_is_missing and "NA" in row:
                row = _without_bare_na(row, spanned, mark)
            yield line, row
            line += len(spanned)
    except csv.Error as error:
        reason = f"a cell's quotes don't pair up ({error})"
        raise InputError(f"{file.path}, line {line}: {reason}. {_IF_ORDINARY}") from error


def _without_bare_na(row: list[str], lines: list[str], mark: str) -> list[str]:
    """R's write.csv puts quotes around every text, so an NA without them is a missing value."""
    if '"' not in "".join(lines) and any(cell != "NA" and " " in cell for cell in row):
        return row  # a text without quotes, so only the header has them
    emptied = next(csv.reader((line.replace('"NA"', '""') for line in lines), delimiter=mark))
    return ["" if cell == other == "NA" else cell for cell, other in zip_longest(row, emptied[: len(row)])]


class _StrayQuotes:
    """Watches for a text that starts with a quote and a later one that ends with it, which would join their rows."""

    def __init__(self, file: DelimitedFile, mark: str) -> None:
        self._path = file.path
        self._mark = mark
        self._is_watching = is_auto(file.quote)
        self._has_needed_quotes = False  # as happens only in files that really use quotes

    def check(self, row: list[str], lines: list[str], first_line: int) -> None:
        n_signs = self._signs_of_merging(lines, len(row)) if self._is_watching and len(lines) > 1 else 0
        if n_signs > 0:
            message = (
                f"{self._path}, line {first_line}: a quote opens here and closes on line "
                f"{first_line + len(lines) - 1}, which makes one row of lines that each look like a row. "
                f"{_IF_ORDINARY} If it is one row, set quote=double."
            )
            if n_signs > 1:
                raise InputError(message)
            warnings.warn(message, MmregWarning, stacklevel=2)
            self._is_watching = False
        if len(lines) > 1 or 0 < len(row) <= lines[0].count(self._mark):
            self._has_needed_quotes = True

    def _signs_of_merging(self, lines: list[str], width: int) -> int:
        """How strongly the lines of one row suggest that they are several rows: up to 2."""
        rows = [re.sub(r"\d+", "0", line.strip("\n")).split(self._mark) for line in lines if not line.isspace()]
        if len(rows) < 2 or any(len(row) < width or filled(row[width:]) for row in rows):
            return 0
        are_alike = len(rows) > 2 or any(upper and upper == lower for upper, lower in zip(*rows, strict=False))
        signs_for = int(are_alike) + int(not self._has_needed_quotes)
        signs_against = int(width == 1)  # with one column, any line looks like a row
        return signs_for - signs_against
