"""The table of text cells that each reader of texts returns, and how a column is found by its name."""

import json
import math
import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from mmreg.data.numerals import SPREADSHEET_ERRORS, StoredNumber
from mmreg.data.tally import JoinedTokens
from mmreg.errors import InputError, MmregWarning

TITLE_ROWS = 30  # how far down a file its header is looked for
_MOST_CHOICES = 50  # columns that an error lists


class Table(NamedTuple):
    columns: list[str]
    rows: Iterator[list[str]]
    semicolons: bool = False  # whether they separate the cells, which hints at a decimal comma


class NestedCell(str):
    """A cell that holds objects, or lists other than of texts, written as JSON."""

    __slots__ = ()


def find_column(columns: Sequence[str], name: str | None) -> int | None:
    """The position of the column with this name or, failing that, with this name in another case or padding."""
    if name is None:
        return None
    matches = [position for position, column in enumerate(columns) if column == name]
    if not matches:
        matches = [position for position, column in enumerate(columns) if folded(column) == folded(name)]
    if len(matches) > 1:
        raise InputError(f"There are {len(matches)} columns named {name!r}. Rename all but one.")
    return matches[0] if matches else None


def missing_column(source: object, setting: str, name: str, columns: Sequence[str], advice: str = "") -> InputError:
    alike_first = sorted(columns, key=lambda column: folded(name) not in folded(column))
    shown = columns if len(columns) <= _MOST_CHOICES else alike_first[:_MOST_CHOICES]
    choices = ", ".join(repr(" ".join(column.split())[:120]) for column in shown if column)
    if not choices:
        return InputError(f"{source} has no column {name!r}, nor any other that {setting} could name.")
    return InputError(f"{source} has no column {name!r}. Set {setting} to one of: {choices}.{advice}")


def without_error_cells(source: object, table: Table, id: str | None) -> Table:
    """The table with errors such as #DIV/0! as empty cells, except among its ids."""
    return table._replace(rows=_blank_error_cells(source, table, id))


def _blank_error_cells(source: object, table: Table, id: str | None) -> Iterator[list[str]]:
    positions = [position for position, name in enumerate(table.columns) if folded(name) != folded(id or "")]
    n_errors = 0
    example = ""
    for row in table.rows:
        if not SPREADSHEET_ERRORS.isdisjoint(row):
            for position in positions:
                if row[position] in SPREADSHEET_ERRORS:
                    example = example or f"{row[position]} in the column {table.columns[position]!r}"
                    row[position] = ""
                    n_errors += 1
        yield row
    if n_errors:
        message = f"{source} has {n_errors:,} spreadsheet error cell(s), such as {example}. They count as missing."
        warnings.warn(message, MmregWarning, stacklevel=2)


def as_text(cell: Any) -> str:
    """A cell of a typed format, such as JSON, Parquet or xlsx, as text. A missing value becomes the empty string."""
    if cell is None:
        return ""
    if isinstance(cell, StoredNumber):
        return cell
    if isinstance(cell, float | np.floating | Decimal):
        return "" if math.isnan(cell) else StoredNumber(cell)
    if isinstance(cell, datetime):  # Excel and pandas store a plain day as its midnight.
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, timedelta):
        return StoredNumber(cell / timedelta(days=1))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        return JoinedTokens.of([_encodable(token) for token in cell])
    if isinstance(cell, list | dict):
        return NestedCell(_encodable(json.dumps(cell, ensure_ascii=False, default=str)))
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return _encodable(str(cell))


def _encodable(text: str) -> str:
    """Replace lone surrogates, which JSON allows (half an emoji in a cut-off post) but UTF-8 can't encode."""
    return text.encode(errors="replace").decode()


def filled(row: Sequence[str]) -> int:
    """How many cells aren't blank."""
    return sum(1 for cell in row if cell and not cell.isspace())


def folded(name: str) -> str:
    """A column's name, whatever its case, padding or line breaks."""
    return " ".join(str(name).split()).casefold()
