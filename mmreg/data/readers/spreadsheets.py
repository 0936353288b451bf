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
        widths = {at: filled_width(row) for at, row in enumerate(rows) if filled(row)}
        return next((at for at, width in widths.items() if width >= median_high(widths.values())), None)
    for at, row in enumerate(rows):
        if folded(text) in map(folded, row):
            # Anything above a header is a title, so it is narrower, or set apart by an empty row.
            above = [filled(title) for title in rows[:at]]
            if not above or above[-1] == 0 or max(above) < filled(row):
                return at
    return None


def no_header(path: Path, text: str | None, openings: list[Rows], advice: str = "") -> InputError:
    if text is None:
        return InputError(f"{path} is empty.")
    fullest = max((row for rows in openings for row in rows), key=filled, default=[])
    advice = (
        " If it has no header, set header=false and give columns by position, as in text=2."
        f" If it has a column of counts for each word, set format=counts.{advice}"
    )
    return missing_column(path, "text", text, [cell.strip() for cell in fullest], advice)


def tidy_table(header: list[str] | int, rows: Iterator[list[str]], id: str | None, semicolons: bool = False) -> Table:
    """For a table without a header, `header` is the number of columns, which are then named 1, 2, ..."""
    names = [str(at + 1) for at in range(header)] if isinstance(header, int) else header
    has_ids = find_column(names, id) is not None
    rows = _without_spacers(rows, [""] * header if isinstance(header, int) else header, has_ids)
    return Table([name.strip() for name in names], rows, semicolons)


def _without_spacers(rows: Iterator[list[str]], header: list[str], has_ids: bool) -> Iterator[list[str]]:
    """Drop repeated headers and empty rows. Without a column of ids, an empty row between others is kept."""
    waiting = 0
    last = header
    for row in rows:
        if not filled(row):
            waiting += not has_ids
        elif row != header or len(header) == 1:
            yield from ([""] * len(header) for _ in range(waiting))
            waiting = 0
            last = row
            yield row
    name = next((cell.strip() for cell in last if cell.strip()), "")
    if len(header) > 1 and last is not header and TOTAL.fullmatch(name):
        message = f"The last row starts with {name!r} and is read as a document. Remove it if it sums up the others."
        warnings.warn(message, MmregWarning, stacklevel=2)
    # Empty rows at the end are dropped too, unless there is one column, where they are empty documents.
    if len(header) == 1:
        yield from ([""] for _ in range(waiting))


def filled_width(row: list[str]) -> int:
    """The number of cells up to the last that isn't blank."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)
