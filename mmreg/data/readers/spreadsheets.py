"""CSV, TSV and xlsx files as people save them, with any usual delimiter and perhaps a title above the header.

The header is the row that names the `text` column or, if `text` is None, the first row as wide as the table.
Rows are parsed by the csv module, because pandas silently pads a row that is too short.
"""

import csv
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median_high

import pandas as pd

from mmreg.data.readers.files import delimiter_choices, open_binary, open_text, suffix
from mmreg.data.readers.table import TITLE_ROWS, Table, as_text, filled, find_column, folded, missing_column
from mmreg.errors import InputError, MmregWarning

MAX_CELL = 2**31 - 1
TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
Rows = list[list[str]]


def read_delimited(
    path: Path, encoding: str, delimiter: str | None, quoted: bool, text: str | None, id: str | None
) -> Table:
    openings = _openings(path, encoding, delimiter, by_line=text is not None or not quoted)
    found = {mark: at for mark, rows in openings.items() if (at := _find_header(rows, text)) is not None}
    if not found:
        advice = " If those aren't its column names, add a header row, or set delimiter or format."
        raise _no_header(path, text, [rows[:5] for rows in openings.values()], advice)
    if text is None:
        mark = _steadiest_delimiter(path, openings, found)
    else:
        mark = max(found, key=lambda mark: len(openings[mark][found[mark]]))
    above = openings[mark][: found[mark] + 1]
    return _table(above[-1], _rows_below(above, path, encoding, mark, quoted), id, semicolons=mark == ";")


def read_xlsx(path: Path, sheet: str | None, text: str | None, id: str | None) -> Table:
    with open_binary(path) as stream:
        try:
            frames = pd.read_excel(stream, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
        except Exception as error:  # A damaged workbook fails anywhere in zipfile, the XML parser or openpyxl.
            raise InputError(f"Can't read {path} as an xlsx workbook: {error}") from error
    sheets = {name: [list(map(as_text, row)) for row in frame.to_numpy()] for name, frame in frames.items()}
    if sheet is not None:
        if str(sheet) not in sheets:
            raise InputError(f"{path} has no sheet {sheet!r}. Set sheet to one of: {', '.join(sheets)}.")
        sheets = {str(sheet): sheets[str(sheet)]}
    found = {name: at for name, rows in sheets.items() if (at := _find_header(rows[:TITLE_ROWS], text)) is not None}
    if not found:
        raise _no_header(path, text, [rows[:TITLE_ROWS] for rows in sheets.values()])
    if len(found) > 1:
        content = "a table" if text is None else f"a column {text!r}"
        raise InputError(f"Several sheets of {path} have {content}. Set sheet to one of: {', '.join(found)}.")
    [(name, at)] = found.items()
    header, *rows = sheets[name][at:]
    return _table(header, iter(rows), id)


def opens_with_header(path: Path, encoding: str, text: str) -> bool:
    """Whether the first line names `text` among several columns, as in a spreadsheet saved as a .txt file."""
    openings = _openings(path, encoding, None, by_line=True).values()
    return any(_find_header(rows[:1], text) == 0 and len(rows[0]) > 1 for rows in openings)


def _openings(path: Path, encoding: str, delimiter: str | None, *, by_line: bool) -> dict[str, Rows]:
    """The first rows under each delimiter that the file might use. With `by_line`, no quote reaches past its line."""
    csv.field_size_limit(MAX_CELL)
    with open_text(path, encoding) as stream:
        lines = list(islice(stream, TITLE_ROWS))
    pieces = [[line.rstrip("\n")] for line in lines] if by_line else [lines]
    return {
        mark: [row for piece in pieces for row in csv.reader(piece, delimiter=mark, skipinitialspace=True)]
        for mark in delimiter_choices(delimiter, ",;\t|" if suffix(path) == ".csv" else "\t,;|")
    }


def _find_header(rows: Rows, text: str | None) -> int | None:
    """The header's position among a table's first rows."""
    if text is None:
        widths = {at: _width(row) for at, row in enumerate(rows) if filled(row)}
        return next((at for at, width in widths.items() if width >= median_high(widths.values())), None)
    for at, row in enumerate(rows):
        if folded(text) in map(folded, row):
            # Anything above a header is a title, so it is narrower, or set apart by an empty row.
            above = [filled(title) for title in rows[:at]]
            if not above or above[-1] == 0 or max(above) < filled(row):
                return at
    return None


def _no_header(path: Path, text: str | None, openings: list[Rows], advice: str = "") -> InputError:
    if text is None:
        return InputError(f"{path} is empty.")
    fullest = max((row for rows in openings for row in rows), key=filled, default=[])
    return missing_column(path, "text", text, [cell.strip() for cell in fullest], advice)


def _steadiest_delimiter(path: Path, openings: dict[str, Rows], headers: dict[str, int]) -> str:
    """Of the delimiters that split the header, prefer one that gives every row below it as many cells."""
    usual, ranks = next(iter(headers)), {}
    for mark, at in headers.items():
        above, (header, *below) = openings[mark][:at], openings[mark][at:]
        # The opening may end inside a cell that has several lines, which leaves its row short.
        whole = [row for row in below if filled(row) and not row[-1].endswith("\n")]
        steady = all(_width(header) <= len(row) and _width(row) <= len(header) for row in whole)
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


def _rows_below(above: Rows, path: Path, encoding: str, mark: str, quoted: bool) -> Iterator[list[str]]:
    """The rows after `above`, which ends with the header, each padded to the header's length."""
    width, least = len(above[-1]), _width(above[-1])
    n_skipped = sum(1 + "".join(row).count("\n") for row in above)
    with open_text(path, encoding) as stream:
        spaced = f"{mark} " in list(islice(stream, n_skipped))[-1]
        quote = '"' if quoted else None
        reader = csv.reader(stream, delimiter=mark, quotechar=quote, skipinitialspace=spaced, strict=True)
        line = n_skipped + 1
        try:
            for row in reader:
                if (len(row) < least and filled(row)) or filled(row[width:]):
                    raise InputError(
                        f"{path}, line {line}: found {len(row)} cell(s) where the header has {width}, in "
                        f"{mark.join(row)[:60]!r}. Put quotes around cells that hold {mark!r} or a line break, "
                        "remove lines that aren't rows, or set delimiter."
                    )
                if len(row) >= least or width == 1:
                    yield row[:width] + [""] * (width - len(row))
                line = n_skipped + 1 + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: a cell's quotes don't pair up ({error}). "
                "If quotes are ordinary characters in this file, set quoted=false."
            ) from error


def _table(header: list[str], rows: Iterator[list[str]], id: str | None, semicolons: bool = False) -> Table:
    has_ids = find_column(header, id) is not None
    return Table([name.strip() for name in header], _without_spacers(rows, header, has_ids), semicolons)


def _without_spacers(rows: Iterator[list[str]], header: list[str], has_ids: bool) -> Iterator[list[str]]:
    """Drop repeated headers and empty rows. Without a column of ids, an empty row between others is kept."""
    waiting, last = 0, header
    for row in rows:
        if not filled(row):
            waiting += not has_ids
        elif row != header or len(header) == 1:
            yield from ([""] * len(header) for _ in range(waiting))
            waiting, last = 0, row
            yield row
    name = next((cell.strip() for cell in last if cell.strip()), "")
    if len(header) > 1 and last is not header and TOTAL.fullmatch(name):
        message = f"The last row starts with {name!r} and is read as a document. Remove it if it sums up the others."
        warnings.warn(message, MmregWarning, stacklevel=2)
    # Empty rows at the end are dropped too, unless there is one column, where they are empty documents.
    if len(header) == 1:
        yield from ([""] for _ in range(waiting))


def _width(row: list[str]) -> int:
    """The number of cells up to the last that isn't blank."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)
