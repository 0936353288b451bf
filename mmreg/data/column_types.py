"""Tells whether a column holds numbers, dates or categories, and puts its values in their natural order."""

import calendar
import datetime
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.dates import are_unix_midnights, dates_of_numbers, is_date, read_dates
from mmreg.data.inputs import name_of
from mmreg.data.numerals import is_number, parse_numbers
from mmreg.errors import InputError

_CALENDAR_NAMES = (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
_SECONDS_IN_A_YEAR = 365.2425 * 86400
_EPOCH = np.datetime64("1970-01-01", "s")

# Digits alone can't tell a ZIP code from an income, or a Unix time from a revenue, so the column's name is asked.
_NAME_OF_CODES = re.compile(r"\b(zip ?5?|plz|fips|sku|isbn|phone|id|(zip|post|postal|area|country) ?code)$")
_NAME_OF_VERSIONS = re.compile(r"(version|\bver|\bfirmware|\brelease)( number| no)?$")
_NAME_OF_TIMES = re.compile(
    r"(time|date|stamp)\b|\b(utc|unix|epoch|ts|day|when|created|posted|published|sent|updated|modified)\b| (at|on)$"
)
_NAME_OF_DAYS = re.compile(r"\bdate\b|^(day|when|timestamp|(created|posted|published|updated|modified)( at| on)?)$")
_PADDED_OR_LONG = re.compile(r"0\d{2,}|\d{16,}")  # 007, or more digits than a float keeps
_NEGATIVE = re.compile(r"\((\d.*)\)|(\d.*)-")
_MOST_NUMBERED_GROUPS = 15
_VERSION = re.compile(r"\d+(\.\d+)*")
_SHORT_VERSION = re.compile(r"\d+\.(?P<minor>[12]?\d|30)")


def typed(column: pd.Series) -> pd.Series:
    """A DataFrame's column as floats, dates, or objects with None for blanks. Durations are days; categories stay."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return column.dt.tz_localize(None)
    if column.dtype.kind == "m":
        return column / pd.Timedelta(days=1)
    if column.dtype.kind in "biuf":
        return column.astype(float)
    cells = pd.Series([_clean(cell) for cell in column], column.index, object, column.name)
    present = cells.dropna()
    if not present.map(pd.api.types.is_scalar).all():
        raise InputError(f"The column {column.name!r} has lists in its cells. Give each value a column of 0 and 1.")
    kind = pd.api.types.infer_dtype(present)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        return cells.astype(float)
    if kind in ("date", "datetime", "period"):
        return read_dates(cells.map(str, na_action="ignore")).local
    if kind == "string" and holds_dates(present, str(column.name)):
        return read_dates(cells).local
    return cells


def _clean(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip() or None
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell


def typed_cells(cells: Sequence[str | None], name: str, decimal: str, semicolons: bool, dated: bool) -> pd.Series:
    """A file's column, with None for its missing cells, as floats, dates or texts. See `Corpus.values`."""
    texts = pd.Series(cells, dtype=object, name=name)
    present = set(texts.dropna())
    if holds_versions(present, name):
        return texts
    if not all(map(is_number, present)):
        if holds_dates(present, name):
            return read_dates(texts).local
        cells = _with_leading_minus(cells)
        if not all(cell is None or is_number(cell) for cell in set(cells)):
            _refuse_spoilt_numbers([cell for cell in cells if cell is not None], name)
            return texts
    may_be_dates = dated or is_named_like_times(name)
    if holds_codes(present, name) and not may_be_dates:
        return texts
    numbers = pd.Series(parse_numbers(cells, decimal, semicolons, lambda _: f"The column {name!r}"), name=name)
    may_be_dates = may_be_dates or are_unix_midnights(numbers)
    may_count_days = dated or bool(_NAME_OF_DAYS.search(_words_of(name)))
    moments = dates_of_numbers(numbers, may_count_days=may_count_days) if may_be_dates else None
    return numbers if moments is None else moments.local


def _with_leading_minus(cells: Sequence[str | None]) -> Sequence[Any]:
    """An accountant's (5) and 5- as -5. With no plain number beside them, they are likelier the numbers of items."""
    if not any(cell is not None and is_number(cell) for cell in cells):
        return cells
    negatives = {cell: _NEGATIVE.fullmatch(cell) for cell in set(cells) if cell is not None}
    signed = {cell: f"-{match[1] or match[2]}" for cell, match in negatives.items() if match}
    return [cell if cell is None else signed.get(cell, cell) for cell in cells]


def _refuse_spoilt_numbers(cells: list[str], name: str) -> None:
    """One remark among measurements would make a group of each value. Numbered groups are whole, and recur."""
    distinct = set(cells)
    numbers = set(filter(is_number, distinct))
    if len(numbers) <= _MOST_NUMBERED_GROUPS or len(numbers) < 0.8 * len(distinct) or holds_codes(numbers, name):
        return
    if all(map(str.isdecimal, numbers)) and len(cells) > 2 * len(distinct):
        return
    others = [cell for cell in cells if cell not in numbers]
    raise InputError(
        f"{name!r} holds numbers, but not in {len(others):,} row(s), such as {others[0][:40]!r}. Mend or blank those."
    )


def holds_dates(texts: Iterable[str], name: str) -> bool:
    """Whether most of the distinct texts are dates."""
    distinct = set(texts)
    return 2 * sum(map(is_date, distinct)) > len(distinct) and not holds_versions(distinct, name)


def holds_codes(texts: set[str], name: str) -> bool:
    """Whether numbers name things, as ZIP codes and ids do, and measure nothing."""
    is_named_so = bool(texts and _NAME_OF_CODES.search(_words_of(name)))
    return is_named_so or any(map(_PADDED_OR_LONG.fullmatch, texts))


def holds_versions(texts: set[str], name: str) -> bool:
    """Whether the texts are versions, of which 3.10 follows 3.9 and isn't 3.1."""
    if not all(map(_VERSION.fullmatch, texts)):
        return False
    if _NAME_OF_VERSIONS.search(_words_of(name)):
        return any("." in text for text in texts)
    versions = [_SHORT_VERSION.fullmatch(text) for text in texts]
    minors = {version["minor"] for version in versions if version}
    # A program that wrote quantities would put a final zero on 3.9 too, or none on 3.10.
    return all(versions) and not minors.isdisjoint({"10", "20", "30"}) and any(len(minor) == 1 for minor in minors)


def is_named_like_times(name: str) -> bool:
    return bool(_NAME_OF_TIMES.search(_words_of(name)))


def _words_of(name: str) -> str:
    """A column's name as words in lower case: "created at" for both created_at and createdAt."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).casefold()


def as_years(dates: pd.Series) -> pd.Series:
    """Dates as numbers such as 2023.5, so that a slope is the change in a year."""
    return 1970 + (dates - _EPOCH).dt.total_seconds() / _SECONDS_IN_A_YEAR


def as_dates(years: Iterable[float]) -> list[str]:
    """Undoes `as_years`, as text. The time of day is left out unless the dates are too close to do without."""
    seconds = [round((year - 1970) * _SECONDS_IN_A_YEAR) for year in years]
    moments = [datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=each) for each in seconds]
    days = [moment.date().isoformat() for moment in moments]
    return days if len(set(days)) == len(days) else [moment.isoformat(" ") for moment in moments]


def natural_order(values: Iterable[Any]) -> list[Any]:
    """The distinct values, with 2 before 10, "week 2" before "week 10", and months and weekdays as in a calendar."""
    distinct = list(dict.fromkeys(values))
    for names in _CALENDAR_NAMES:
        place_of = {name: place for place, name in enumerate(names)}
        if all(str(value).title() in place_of for value in distinct):
            return sorted(distinct, key=lambda value: place_of[str(value).title()])
    if not holds_versions(set(map(str, distinct)), name=""):
        with suppress(TypeError, ValueError):
            return sorted(distinct, key=float)
    return sorted(distinct, key=_with_numbers)


def _with_numbers(value: Any) -> tuple[list[Any], str]:
    """A key that compares runs of digits as numbers. The name itself breaks ties."""
    parts = re.split(r"(\d{1,18})", name_of(value).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name_of(value)
