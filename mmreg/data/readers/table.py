"""What every source of texts becomes: named columns and a stream of rows. Also how a column is found."""

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mmreg.errors import InputError, MmregWarning

TITLE_ROWS = 30
TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)


class Table(NamedTuple):
    columns: list[str]
    rows: Iterator[list[str]]
    semicolons: bool = False


def find_column(columns: Sequence[str], name: str | None) -> int | None:
    """The position of the column with this name or, failing that, with this name in another case or padding."""
    if name is None:
        return None
    exact = [index for index, column in enumerate(columns) if column == name]
    matches = exact or [index for index, column in enumerate(columns) if _folded(column) == _folded(name)]
    if len(matches) > 1:
        raise InputError(f"There are {len(matches)} columns named {name!r}. Rename all but one.")
    return matches[0] if matches else None


def find_header(rows: Sequence[list[str]], text: str) -> int | None:
    """The row that names the text column. Titles above it are narrower, or set apart by an empty row."""
    for index, row in enumerate(rows):
        if _folded(text) in map(_folded, row):
            above = [filled(title) for title in rows[:index]]
            if not above or above[-1] == 0 or max(above) < filled(row):
                return index
    return None


def likeliest_header(rows: Sequence[list[str]]) -> list[str]:
    return [cell.strip() for cell in max(rows, key=filled, default=[])]


def missing_column(source: object, setting: str, name: str, columns: Sequence[str], advice: str = "") -> InputError:
    choices = ", ".join(repr(column[:40]) for column in columns[:50] if column)
    if not choices:
        return InputError(f"{source} has no column {name!r}, nor any other that {setting} could name.")
    return InputError(f"{source} has no column {name!r}. Set {setting} to one of: {choices}.{advice}")


def without_spacers(rows: Iterator[list[str]], header: list[str], has_ids: bool) -> Iterator[list[str]]:
    """Drops repeated headers and empty rows, except where an empty row holds the place of an empty document."""
    waiting, last = 0, header
    for row in rows:
        if not filled(row):
            waiting += not has_ids
        elif row != header or len(header) == 1:
            yield from ([""] * len(header) for _ in range(waiting))
            waiting, last = 0, row
            yield row
    if (
        len(header) > 1
        and last is not header
        and TOTAL.fullmatch(name := next(cell.strip() for cell in last if cell.strip()))
    ):
        message = f"The last row starts with {name!r} and is read as a document. Remove it if it sums up the others."
        warnings.warn(message, MmregWarning, stacklevel=2)
    # Spreadsheets trail empty rows, but a single column has no other way to end in an empty document.
    if len(header) == 1:
        yield from ([""] for _ in range(waiting))


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def _folded(name: str) -> str:
    return " ".join(str(name).split()).casefold()
