"""What CSV, TSV and xlsx tables share: a title above the header, empty rows and a row of totals.

The header is the row that names the `text` column or, if `text` is None, the first row as wide as the table.
"""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import median_high

from mmreg.data.readers.table import Table, filled, find_column, folded, missing_column
from mmreg.errors import InputError, MmregWarning

TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
Rows = list[list[str]]


def find_header(rows: Rows, text: str | None) -> int | None:
    """The header's position among a table's first rows."""
    if text is None:
        return _first_full_row(rows)
    for position, row in enumerate(rows):
        if folded(text) in map(folded, row) and _could_be_title(rows[:position], row):
            return position
    return None


def _first_full_row(rows: Rows) -> int | None:
    widths = {position: filled_width(row) for position, row in enumerate(rows) if filled(row)}
    if not widths:
        return None
    usual = median_high(widths.values())
    return next(position for position, width in widths.items() if width >= usual)


def _could_be_title(above: Rows, header: list[str]) -> bool:
    """A title is narrower than the header, or set apart by an empty row."""
    return not above or not filled(above[-1]) or max(map(filled, above)) < filled(header)


def no_header(path: Path, text: str | None, openings: list[Rows], advice: str = "") -> InputError:
    if text is None:
        return InputError(f"{path} is empty.")
    fullest = max((row for rows in openings for row in rows), key=filled, default=[])
    advice = (
        " If it has no header, set header=false and give columns by position, as in text=2."
        f" If it has a column of counts for each word, set format=counts.{advice}"
    )
    return missing_column(path, "text", text, [cell.strip() for cell in fullest], advice)


def headed_table(header: list[str], rows: Iterator[list[str]], id: str | None) -> Table:
    """The table of the rows below a header, without its empty rows and the header's repeats."""
    has_ids = find_column(header, id) is not None
    documents = (row for row in rows if row != header or len(header) == 1)
    return Table([name.strip() for name in header], _without_spacers(documents, len(header), has_ids))


def headless_table(width: int, rows: Iterator[list[str]], id: str | None) -> Table:
    """The table of rows that have no header, with columns named 1, 2, ..."""
    names = [str(number) for number in range(1, width + 1)]
    return Table(names, _without_spacers(rows, width, has_ids=find_column(names, id) is not None))


def _without_spacers(rows: Iterator[list[str]], width: int, has_ids: bool) -> Iterator[list[str]]:
    """Drop empty rows. Without a column of ids, an empty row between others is kept, so that rows keep their places."""
    n_waiting = 0
    last: list[str] = []
    for row in rows:
        if filled(row):
            yield from ([""] * width for _ in range(n_waiting))
            n_waiting = 0
            last = row
            yield row
        elif not has_ids:
            n_waiting += 1
    if width == 1:  # there, even the empty rows at the end are empty documents
        yield from ([""] for _ in range(n_waiting))
    else:
        _warn_of_totals(last)


def _warn_of_totals(last: list[str]) -> None:
    name = next((cell.strip() for cell in last if cell.strip()), "")
    if TOTAL.fullmatch(name):
        message = f"The last row starts with {name!r} and is read as a document. Remove it if it sums up the others."
        warnings.warn(message, MmregWarning, stacklevel=2)


def filled_width(row: list[str]) -> int:
    """The number of cells up to the last that isn't blank."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)
