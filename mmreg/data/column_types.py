"""Tells whether a column holds numbers, dates or categories, and puts its values in their natural order."""

import calendar
import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.inputs import name_of
from mmreg.errors import InputError

_ISO_DATE = re.compile(r"\d{4}-\d\d|\d{4}([-/.])\d\d?\1\d\d?([ T]\d\d?:\d\d.*)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d{4}([ T]\d\d?:\d\d.*)?")
_SPELT_DATE = re.compile(
    r"(\w{3,9},? )?(\d\d?[ -][A-Za-z]{3,9}[ -]|[A-Za-z]{3,9}\.? (\d\d?,? )?)\d{4}(,? \d\d?:\d\d.*)?"
)
_OFFSET = r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d:?(\d\d)?)$"
_CALENDAR_NAMES = (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
_SECONDS_IN_A_YEAR = 365.2425 * 86400
_EPOCH = np.datetime64("1970-01-01", "s")


def typed(column: pd.Series) -> pd.Series:
    """The column as floats, as dates, or as objects with None for blanks. Durations are days, and categories stay."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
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
        return _dates(cells.map(str, na_action="ignore"))
    return _dates(cells) if kind == "string" and present.drop_duplicates().map(_is_date).mean() > 0.5 else cells


def _clean(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip() or None
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell


def _is_date(text: str) -> bool:
    if _SPELT_DATE.fullmatch(text):
        return any(month in text.title() for month in calendar.month_abbr[1:])
    parts = _ISO_DATE.fullmatch(text) or _DAY_AND_MONTH.fullmatch(text)
    return bool(parts) and not re.fullmatch(r"\d{4}-(1[3-9]|[2-9]\d)", text)  # 2019-20 is a season


def _dates(texts: pd.Series) -> pd.Series:
    """Each date as it was written, in its own time zone."""
    written = texts.dropna().drop_duplicates()
    numeric = [(int(match[1]), int(match[3]), match[2]) for match in map(_DAY_AND_MONTH.fullmatch, written) if match]
    days_first = any(first > 12 or mark == "." for first, _, mark in numeric)
    if numeric and days_first == any(second > 12 for _, second, _ in numeric):
        raise InputError(
            f"The dates in {texts.name!r} don't show whether the day or the month is first. Write them like 2024-01-31."
        )
    local = written.str.replace(_OFFSET, "", regex=True)
    dates = pd.to_datetime(local, format="mixed", dayfirst=days_first, errors="coerce", utc=True).dt.tz_localize(None)
    if len(unread := written[dates.isna() | ~written.map(_is_date).astype(bool)]):
        n_rows = texts.isin(unread).sum()
        example = unread.iloc[0][:40]
        raise InputError(f"{texts.name!r} holds dates, but not in {n_rows:,} row(s), such as {example!r}. Blank those.")
    return pd.Series(dates.set_axis(written).reindex(texts).to_numpy(), texts.index, name=texts.name)


def as_years(dates: pd.Series) -> pd.Series:
    """Dates as numbers such as 2023.5, so that a slope is the change in a year."""
    return 1970 + (dates - _EPOCH).dt.total_seconds() / _SECONDS_IN_A_YEAR


def as_dates(years: Iterable[float]) -> list[str]:
    """Undoes `as_years`, as text. The time of day is left out unless the dates are too close to do without."""
    moments = [
        datetime.datetime(1970, 1, 1) + datetime.timedelta(0, round((y - 1970) * _SECONDS_IN_A_YEAR)) for y in years
    ]
    days = [moment.date().isoformat() for moment in moments]
    return days if len(set(days)) == len(days) else [moment.isoformat(" ") for moment in moments]


def natural_order(values: Iterable[Any]) -> list[Any]:
    """The distinct values, with 2 before 10, "week 2" before "week 10", and months and weekdays as in a calendar."""
    distinct = list(dict.fromkeys(values))
    for names in _CALENDAR_NAMES:
        with suppress(ValueError):
            return sorted(distinct, key=lambda value, names=names: list(names).index(str(value).title()))  # type: ignore[misc]
    with suppress(TypeError, ValueError):
        return sorted(distinct, key=float)
    return sorted(distinct, key=_with_numbers)


def _with_numbers(value: Any) -> tuple[list[Any], str]:
    parts = re.split(r"(\d{1,18})", name_of(value).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name_of(value)
