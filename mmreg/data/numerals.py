"""Numbers as people write them: with a decimal point or comma, and perhaps with grouped thousands or a unit."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from mmreg.errors import InputError

SPREADSHEET_ERRORS = frozenset(
    ["#N/A", "#NAME?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#ERROR!"]
)
_NO_NUMBER = {"", ".", "na", "n/a", "nan", "nat", "null", "none", "<na>", "\\n", *map(str.casefold, SPREADSHEET_ERRORS)}

_OTHER_MARK = {".": ",", ",": "."}
_AS_ASCII = str.maketrans("−－＋．，％０１２３４５６７８９", "--+.,%0123456789")


def _number_pattern(mark: str) -> re.Pattern[str]:
    separator = rf"[{_OTHER_MARK[mark]} \xa0\u202f'’]"
    thousands = rf"[1-9]\d{{0,2}}({separator}\d{{3}})+"
    lakhs = rf"[1-9]\d?({separator}\d\d)+{separator}\d{{3}}" if mark == "." else thousands
    return re.compile(rf"[+-]?(\d*|{thousands}|{lakhs})(\{mark}\d*)?([eE][+-]?\d+)?")


_NUMBER = {mark: _number_pattern(mark) for mark in _OTHER_MARK}
_UNIT = re.compile(
    r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪₫₱₦฿%円元]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|zł"
    r"|Rs\.?|Kč|RMB|NZD|MXN|ZAR|SGD|HKD"
)
# Where these currencies are used, a comma groups thousands.
_UNITS_WITH_A_POINT = {"$", "US$", "USD", "£", "GBP", "¥", "￥", "円", "元", "JPY", "CNY", "₹", "INR", "₩"}


class StoredNumber(str):
    """The text of a cell that its file stores as a number. Its point is decimal, whatever `decimal` says."""

    __slots__ = ()

    def strip(self, chars: str | None = None) -> str:
        return self if chars is None else super().strip(chars)


def is_missing(cell: str | None) -> bool:
    """Whether a cell among numbers or dates has no value. Among names, ask `categories.as_categories`."""
    return cell is None or cell.strip().casefold() in _NO_NUMBER


def is_number(cell: str) -> bool:
    """Whether the cell is a number or an amount, under either decimal mark."""
    return bool(_fitting_marks(cell))


def parse_numbers(
    cells: Sequence[str | None], decimal: str, semicolons: bool, describe: Callable[[int], str]
) -> np.ndarray:
    """The cells as floats, with NaN for missing ones. `describe(i)` tells where cell i is in the file, for errors."""
    numbers = parse_exactly(cells, decimal, semicolons, describe)
    return np.array([math.nan if number is None else float(number) for number in numbers], dtype=float)


def parse_exactly(
    cells: Sequence[str | None], decimal: str, semicolons: bool, describe: Callable[[int], str]
) -> list[Decimal | None]:
    """Like `parse_numbers`, but with every digit of a long number, and None for a missing one."""
    typed_in = dict.fromkeys(cell for cell in cells if not isinstance(cell, StoredNumber))
    written = [cell for cell in typed_in if cell is not None and not is_missing(cell)]
    mark = _evident_mark(written) if decimal == "auto" else decimal
    unit = next(filter(None, map(_unit_of, written)), "")
    numbers: dict[str | None, Decimal] = {}
    for cell in written:
        try:
            numbers[cell] = _read(cell, mark, unit, semicolons)
        except ValueError as reason:
            raise InputError(f"{describe(cells.index(cell))}: {cell[:80]!r} {reason}") from None
    stored = {cell: Decimal(cell) for cell in cells if isinstance(cell, StoredNumber)}
    for cell, number in stored.items():
        if not math.isfinite(number):
            raise InputError(f"{describe(cells.index(cell))}: {cell!r} is not a finite number.")
    return [stored[cell] if isinstance(cell, StoredNumber) else numbers.get(cell) for cell in cells]


def _read(cell: str, mark: str | None, unit: str, semicolons: bool) -> Decimal:
    """The number in a column with this decimal mark, if known, and this unit. A ValueError gives the reason why not."""
    number = _parse(cell, mark or ".")
    if number is None and is_number(cell):
        raise ValueError(f"doesn't fit the column's decimal mark {mark!r}. Mend it, or set decimal.")
    if number is None or not math.isfinite(number):
        raise ValueError("is not a finite number.")
    if unit and _unit_of(cell) not in ("", unit):
        raise ValueError(f"is in another unit than the column's {unit}. Convert the amounts to one unit.")
    if mark is None and not _has_point_by_custom(cell, unit, semicolons):
        with_comma = _parse(cell, ",")
        if with_comma is not None and with_comma != number:
            raise ValueError(f"could be {float(number):g} or {float(with_comma):g}. Set decimal to '.' or ','.")
    return number


def _has_point_by_custom(cell: str, unit: str, semicolons: bool) -> bool:
    """Whether 1,234 and 1.234 can be read the English way, in a column where no value shows the decimal mark."""
    if unit in _UNITS_WITH_A_POINT:
        return True
    if semicolons:
        return False
    if unit in ("", "%"):
        return "," not in cell
    return "." not in cell and cell.lstrip(" +-(").startswith(unit)  # €1,200 is English, and 1,200 € may not be


def _evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first number that can be read in one way only."""
    for cell in cells:
        if cell.isdecimal():
            continue
        marks = _fitting_marks(cell)
        if len(marks) == 1:
            return marks[0]
    return None


def _fitting_marks(cell: str) -> list[str]:
    return [mark for mark in _NUMBER if _parse(cell, mark) is not None]


def _unit_of(cell: str) -> str:
    unit = _UNIT.search(cell)
    return unit[0] if unit else ""


def _parse(cell: str, mark: str) -> Decimal | None:
    digits = _without_unit(cell.strip().translate(_AS_ASCII))
    if not _NUMBER[mark].fullmatch(digits):
        return None
    try:
        return Decimal(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(",", "."))
    except InvalidOperation:
        return None


def _without_unit(cell: str) -> str:
    """An amount's number: -5 for -$5, for $-5, and for an accountant's ($5)."""
    unit = _unit_of(cell)
    if not unit:
        return cell
    before, _, after = cell.partition(unit)
    if re.search(r"\d", before) and re.search(r"\d", after):
        return cell
    number = before.strip() + after.strip()
    return f"-{number[1:-1]}" if number.startswith("(") and number.endswith(")") else number
