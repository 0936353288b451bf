"""Dates as people and programs write them. Patterns here tell what is a date, and pandas does the parsing."""

import calendar
import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from mmreg.data.date_spellings import respell_date
from mmreg.errors import InputError

_LONGEST_DATE = 100
_MONTH = rf"(?:{'|'.join([*calendar.month_name[1:], *calendar.month_abbr[1:], 'Sept'])})\.?"
_WEEKDAY = rf"(?:{'|'.join([*calendar.day_name, *calendar.day_abbr])})\.?,? "
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?"
_TIME = rf"(?:(?:,? |T| at | - ){_CLOCK})?"

_YEAR_FIRST = rf"\d{{4}}-(?:0\d|1[0-2])|\d{{4}}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?{_TIME}"  # 2019-20 is a season
_SPELT = [
    rf"{_DAY}[ /-]?{_MONTH}[ /-]?(?:\d{{4}}|\d\d){_TIME}",  # 2 January 2024, 02jan2024, 02-JAN-24
    rf"{_MONTH} (?:{_DAY},? )?\d{{4}}{_TIME}",  # Jan 2, 2024
    rf"{_MONTH} {_DAY} {_CLOCK} \d{{4}}",  # Twitter's and Unix's Jan 02 13:54:26 2024
]
_UNAMBIGUOUS = re.compile(rf"{_YEAR_FIRST}|(?:{_WEEKDAY})?(?:{'|'.join(_SPELT)})", re.IGNORECASE)
_YEAR_LAST = re.compile(
    rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{{4}}|\d\d)(?P<time>{_TIME})", re.IGNORECASE
)
_ZONE = re.compile(
    rf"(?P<clock>{_CLOCK}) ?(?![AP]M)(?P<name>(?-i:[A-Z]{{1,5}}))?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: \([\w ]+\)| UTC)?(?P<year> \d{4})?$",
    re.IGNORECASE,
)
# Names that stand for several zones, such as CST, IST and BST, are left out.
_HOURS_FROM_UTC = {
    **dict.fromkeys(["Z", "UTC", "GMT", "WET"], 0),
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}

# Unix times from 1973 to 2100. Each finer unit is a thousand times as large, so the ranges don't overlap.
_UNIX_SECONDS = (1e8, 4.1e9)
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SECONDS_IN_A_DAY = 86_400
_YEAR_MONTH_DAY = (1800_01_01, 2100_12_31)
# Spreadsheets count days from the end of 1899. These are the years from 1982 to 2050.
_SPREADSHEET_DAYS = (30_000, 55_000)


class Moments(NamedTuple):
    """A column's dates, with NaT for blanks."""

    local: pd.Series
    """As written, each in its own time zone."""
    utc: pd.Series
    """NaT also where the zone isn't known."""


class _Zoned(NamedTuple):
    local: str
    minutes_from_utc: int | None


def is_date(text: str) -> bool:
    return len(text) <= _LONGEST_DATE and _is_local_date(_split_zone(text).local)


def read_dates(texts: pd.Series) -> Moments:
    """The dates of a named column of texts, with None for blanks. Any other text is refused."""
    written = texts.dropna().drop_duplicates().tolist()
    zoned = [_split_zone(text[:_LONGEST_DATE]) for text in written]
    local = _parse([each.local for each in zoned], texts.name).set_axis(written)
    unread = local.index[local.isna()]
    if len(unread):
        raise InputError(
            f"{texts.name!r} holds dates, but not in {texts.isin(unread).sum():,} row(s), such as "
            f"{unread[0][:40]!r}. Blank those."
        )
    minutes = pd.Series([each.minutes_from_utc for each in zoned], written, dtype=float)
    utc = local - pd.to_timedelta(minutes, unit="min")

    def for_each_row(dates: pd.Series) -> pd.Series:
        return pd.Series(dates.reindex(texts).to_numpy(), texts.index, name=texts.name)

    return Moments(for_each_row(local), for_each_row(utc))


def dates_of_numbers(numbers: pd.Series, *, may_count_days: bool) -> Moments | None:
    """The dates that numbers stand for, if all are Unix times, or like 20240131, or else a spreadsheet's days."""
    present = numbers.dropna()
    if present.empty:
        return None
    for unit, per_second in _PER_SECOND.items():
        if (present / per_second).between(*_UNIX_SECONDS).all():
            utc = pd.to_datetime(numbers, unit=unit)
            return Moments(utc, utc)
    if present.between(*_YEAR_MONTH_DAY).all():
        local = pd.to_datetime(numbers.map("{:.0f}".format), format="%Y%m%d", errors="coerce")
    elif may_count_days and present.between(*_SPREADSHEET_DAYS).all():
        local = pd.to_datetime(numbers, unit="D", origin="1899-12-30").dt.round("s")
    else:
        return None
    unknown = pd.Series(pd.NaT, local.index, local.dtype)
    return Moments(local, unknown) if local.count() == len(present) else None


def are_unix_midnights(numbers: pd.Series) -> bool:
    """Whether all the numbers are Unix times of whole days, as pandas' JSON has them. No quantity is like that."""
    present = numbers.dropna()
    for per_second in _PER_SECOND.values():
        seconds = present / per_second
        if present.nunique() > 1 and seconds.between(*_UNIX_SECONDS).all():
            return bool((seconds % _SECONDS_IN_A_DAY == 0).all())
    return False


def _split_zone(text: str) -> _Zoned:
    """The date in a form that pandas reads, without its time zone, and that zone if it is known."""
    text = respell_date(text)
    zone = _ZONE.search(text)
    if zone is None:
        return _Zoned(text, None)
    local = text[: zone.end("clock")] + (zone["year"] or "")
    if zone["sign"]:
        minutes = 60 * int(zone["hours"]) + int(zone["minutes"] or 0)
        return _Zoned(local, -minutes if zone["sign"] == "-" else minutes)
    hours = _HOURS_FROM_UTC.get(zone["name"])
    return _Zoned(local, None if hours is None else 60 * hours)


def _is_local_date(text: str) -> bool:
    date = _YEAR_LAST.fullmatch(text)
    if date is None:
        return bool(_UNAMBIGUOUS.fullmatch(text))
    is_version = date["mark"] == "." and not date["time"] and len(date["year"]) == 2 and len(text) < len("31.01.24")
    return not is_version


def _parse(texts: list[str], name: object) -> pd.Series:
    """Dates without zones, and NaT for a text that is no date."""
    year_last = {at: date for at, date in enumerate(map(_YEAR_LAST.fullmatch, texts)) if date}
    dates = pd.Series([text if _is_local_date(text) else None for text in texts], dtype=object)
    if year_last and _is_day_first(year_last.values(), name):
        # pandas' own dayfirst would also swap the day and month of 2024/01/02.
        swapped = [date.expand(r"\g<second>/\g<first>/\g<year>\g<time>") for date in year_last.values()]
        dates[list(year_last)] = swapped
    return pd.to_datetime(dates, format="mixed", errors="coerce")


def _is_day_first(dates: Iterable[re.Match[str]], name: object) -> bool:
    """Whether dates such as 01/02/2024 start with the day. Only a number above 12, or points as marks, can tell."""
    parts = pd.DataFrame([date.groupdict() for date in dates]).astype({"first": int, "second": int, "year": int})
    is_month_first = (parts["second"] > 12).any()
    is_day_first = (parts["first"] > 12).any() or ((parts["mark"] == ".").any() and not is_month_first)
    if is_day_first == is_month_first:
        raise InputError(
            f"The dates in {name!r} don't show whether the day or the month is first. Write them like 2024-01-31."
        )
    # In 24/01/31, the last number varies as days do, and the first as years do.
    if is_day_first and parts["year"].max() <= 31 and parts["first"].nunique() < parts["year"].nunique():
        raise InputError(
            f"The dates in {name!r} don't show whether the day or the year is first. Write them like 2024-01-31."
        )
    return bool(is_day_first)
