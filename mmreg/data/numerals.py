"""Numbers as people write them: with a decimal point or comma, and perhaps with grouped thousands."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mmreg.errors import InputError

SPREADSHEET_ERRORS = frozenset(
    ["#N/A", "#NAME?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#ERROR!"]
)
MISSING = {"", "na", "n/a", "nan", "null", "none", "<na>", *map(str.casefold, SPREADSHEET_ERRORS)}
NUMBER = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}([{groups} \xa0\u202f'’]\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, groups in {".": ",", ",": "."}.items()
}


def is_missing(cell: str | None) -> bool:
    return cell is None or cell.strip().casefold() in MISSING


def parse_numbers(
    cells: Sequence[str | None], decimal: str, semicolons: bool, describe: Callable[[int], str]
) -> np.ndarray:
    """The cells as floats, with NaN for missing ones. `describe(i)` tells where cell i is in the file, for errors."""
    written = [cell for cell in dict.fromkeys(cells) if cell is not None and not is_missing(cell)]

    def refuse(cell: str, reason: str) -> InputError:
        return InputError(f"{describe(cells.index(cell))}: {cell[:80]!r} {reason}")

    mark = _evident_mark(written) if decimal == "auto" else decimal
    values: dict[str | None, float] = {}
    for cell in written:
        value = values[cell] = _parse(cell, mark or ".")
        other = _parse(cell, "." if mark == "," else ",")
        if math.isnan(value) and not math.isnan(other):
            raise refuse(cell, f"doesn't fit the column's decimal mark {mark!r}. Mend it, or set decimal.")
        if not math.isfinite(value):
            raise refuse(cell, "is not a finite number.")
        if mark is None and value != other and ("," in cell or semicolons):
            raise refuse(cell, f"could be {value:g} or {other:g}. Set decimal to '.' or ','.")
    return np.array([values.get(cell, math.nan) for cell in cells], dtype=float)


def _evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first number that can be read in one way only."""
    for cell in cells:
        fitting = [mark for mark in NUMBER if not math.isnan(_parse(cell, mark))]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _parse(cell: str, mark: str) -> float:
    cell = cell.strip().replace("−", "-")
    if not NUMBER[mark].fullmatch(cell):
        return math.nan
    try:
        return float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", "."))
    except ValueError:
        return math.nan
