"""CSV and TSV files as people save them, with any usual delimiter.

Rows are parsed by the csv module, because pandas silently pads a row that is too short.
"""

import csv
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice, tee
from pathlib import Path

from mmreg.data.readers.files import MAX_LINE, delimiter_choices, open_text, quote_mark, suffix
from mmreg.data.readers.spreadsheets import Rows, filled_width, find_header, no_header, tidy_table
from mmreg.data.readers.table import TITLE_ROWS, Table, filled
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import is_auto

_SEP = re.compile(r"^sep=.?$")  # a first line that tells Excel the delimiter
_IF_ORDINARY = "If quotes are ordinary characters in this file, set quote=none or quoted=false."


def read_delimited(
    path: Path, encoding: str, delimiter: str | None, quote: str | None, header: bool, text: str | None, id: str | None
) -> Table:
    openings = _openings(path, encoding, delimiter, quote)
    if not header:
        mark = _headless_delimiter(path, openings)
        width = next((len(row) for row in openings[mark] if filled(row) and not _SEP.match(row[0])), 1)
        return tidy_table(width, _rows_below([], width, path, encoding, mark, quote), id, mark == ";")
    if not (found := _headers(openings, text)):
        refusal = no_header(path, text, [rows[:5] for rows in openings.values()], " Or set delimiter.")
        openings = _openings(path, encoding, delimiter, quote, by_line=True)  # a title may hold a lone quote
        if not (found := _headers(openings, text)):
            raise refusal
    if text is None:
        mark = _steadiest_delimiter(path, openings, found)
    else:
        mark = max(found, key=lambda mark: len(openings[mark][found[mark]]))
    above = openings[mark][: found[mark] + 1]
    return tidy_table(above[-1], _rows_below(above, len(above[-1]), path, encoding, mark, quote), id, mark == ";")


def opens_with_header(path: Path, encoding: str, text: str) -> bool:
    """Whether the first row names `text` among several columns, as in a spreadsheet saved as a .txt file."""
    openings = _openings(path, encoding, None, "auto").values()
    return any(find_header(rows[:1], text) == 0 and len(rows[0]) > 1 for rows in openings)


def _openings(
    path: Path, encoding: str, delimiter: str | None, quote: str | None, *, by_line: bool = False
) -> dict[str, Rows]:
    """The first rows under each delimiter that the file might use. With `by_line`, no quote reaches past its line."""
    csv.field_size_limit(MAX_LINE)
    with open_text(path, encoding) as stream:
        lines = list(islice(stream, TITLE_ROWS))
    pieces = [[line.rstrip("\n")] for line in lines] if by_line else [lines]
    sign = quote_mark(quote)
    if not (marks := delimiter_choices(delimiter, ",;\t|" if suffix(path) == ".csv" else "\t,;|").strip(sign or "")):
        raise InputError("quote and delimiter must differ.")
    try:
        return {
            mark: [
                row
                for piece in pieces
                for row in csv.reader(piece, delimiter=mark, quotechar=sign, skipinitialspace=True)
            ]
            for mark in marks
        }
    except csv.Error as error:
        raise InputError(f"Can't read {path} as a table: {error}.") from error


def _headers(openings: dict[str, Rows], text: str | None) -> dict[str, int]:
    return {mark: at for mark, rows in openings.items() if (at := find_header(rows, text)) is not None}


def _whole(rows: Rows) -> Rows:
    """The opening may end inside a cell that has several lines, which leaves its row short."""
    return [row for row in rows if filled(row) and not row[-1].endswith("\n")]


def _headless_delimiter(path: Path, openings: dict[str, Rows]) -> str:
    """The delimiter that splits all the first rows alike, or else the usual one for the file's name."""
    widths = {mark: {len(row) for row in _whole(rows) if not _SEP.match(row[0])} for mark, rows in openings.items()}
    splitting = [mark for mark, found in widths.items() if min(found, default=0) > 1]
    steady = [mark for mark in splitting if len(widths[mark]) == 1]
    if "\t" in splitting or (suffix(path) in (".tsv", ".tab") and "\t" in openings):
        return "\t"
    if len(steady) > 1:
        raise InputError(f"Both {steady[0]!r} and {steady[1]!r} could separate the cells of {path}. Set delimiter.")
    return [*steady, *splitting, *openings][0]


def _steadiest_delimiter(path: Path, openings: dict[str, Rows], headers: dict[str, int]) -> str:
    """Of the delimiters that split the header, prefer one that gives every row below it as many cells."""
    usual = next(iter(headers))
    ranks = {}
    for mark, at in headers.items():
        above = openings[mark][:at]
        (header, *below) = openings[mark][at:]
        steady = all(filled_width(header) <= len(row) and filled_width(row) <= len(header) for row in _whole(below))
        # A lone cell right above the header may itself be the header, of one column with cells such as "a;b".
        doubtful = mark != usual and at > 0 and all(len(row) == filled(row) == 1 for row in above)
        if len(header) > 1 and (steady or not doubtful):
            ranks[mark] = steady, not doubtful, -at, len(header)
    best = max(ranks, key=ranks.__getitem__, default=usual)
    if ranks and not ranks[best][1]:
        raise InputError(
            f"{path}, line 1 could be a title, or the header of one column whose cells hold {best!r}. "
            "Put an empty line below a title, or quotes around such cells, or set delimiter."
        )
    return best


def _rows_below(
    above: Rows, width: int, path: Path, encoding: str, mark: str, quote: str | None
) -> Iterator[list[str]]:
    """The rows after `above`, which ends with the header if there is one, each padded to `width`."""
    least = filled_width(above[-1]) if above else width
    heights = [1 + "".join(row).count("\n") for row in above]
    with open_text(path, encoding) as stream:
        header_lines = list(islice(stream, sum(heights)))[sum(heights[:-1]) :]
        spaced = f"{mark} " in "".join(header_lines)
        lines = iter(stream)
        if not above:
            first = _SEP.sub("", stream.readline())
            spaced = first.partition(mark)[2].startswith(" ")
            lines = chain([first] if first else [], stream)
        if len(header_lines) > 1:  # its quotes must pair up too
            list(_records(path, iter(header_lines), 1 + sum(heights[:-1]), mark, quote, spaced))
        for line, row in _records(path, lines, 1 + sum(heights), mark, quote, spaced):
            if (len(row) < least and filled(row)) or filled(row[width:]):
                raise InputError(
                    f"{path}, line {line}: found {len(row)} cell(s) where the {'header' if above else 'first row'} has "
                    f"{width}, in {mark.join(row)[:60]!r}. Put quotes around cells that hold {mark!r} or a line break, "
                    "remove lines that aren't rows, or set delimiter or quote."
                )
            if len(row) >= least or width == 1:
                yield row[:width] + [""] * (width - len(row))


def _records(
    path: Path, lines: Iterator[str], first: int, mark: str, quote: str | None, spaced: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of its first line."""
    parsed, written = tee(lines)
    reader = csv.reader(parsed, delimiter=mark, quotechar=quote_mark(quote), skipinitialspace=spaced, strict=True)
    line = first
    quotes_needed = False
    checking = is_auto(quote)
    try:
        for row in reader:
            spanned = list(islice(written, first + reader.line_num - line))
            if checking and len(spanned) > 1 and (signs := _signs_of_merging(spanned, len(row), mark, quotes_needed)):
                message = (
                    f"{path}, line {line}: a quote opens here and closes on line {line + len(spanned) - 1}, which "
                    f"makes one row of lines that each look like a row. {_IF_ORDINARY} If it is one row, set "
                    "quote=double."
                )
                if signs > 1:
                    raise InputError(message)
                warnings.warn(message, MmregWarning, stacklevel=2)
                checking = False
            quotes_needed = quotes_needed or len(spanned) > 1 or spanned[0].count(mark) >= len(row) > 0
            yield line, row
            line += len(spanned)
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a cell's quotes don't pair up ({error}). {_IF_ORDINARY}") from error


def _signs_of_merging(lines: list[str], width: int, mark: str, quotes_needed: bool) -> int:
    """From 0 to 2, how strongly a row of several lines suggests that two stray quotes joined several rows.

    `quotes_needed` tells whether an earlier row had to be quoted, as happens only in files that really use quotes.
    """
    rows = [re.sub(r"\d+", "0", line.strip("\n")).split(mark) for line in lines if not line.isspace()]
    if len(rows) < 2 or any(len(row) < width or filled(row[width:]) for row in rows):
        return 0
    alike = len(rows) > 2 or any(upper and upper == lower for upper, lower in zip(*rows, strict=False))
    return alike + (not quotes_needed) - (width == 1)  # with one column, any line looks like a row
