"""A corpus's columns by name, and the filter that `data.where` describes."""

import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.categories import key
from mmreg.data.column_types import holds_codes, holds_dates, holds_versions
from mmreg.data.corpus import Corpus
from mmreg.data.dates import Moments, dates_of_numbers, is_date, read_dates
from mmreg.data.numerals import is_missing, is_number, parse_exactly
from mmreg.data.readers.table import find_column, missing_column
from mmreg.errors import InputError

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
# Names and values need no quotes, as in `Dept name == Tops or state == OR`, so Python's own parser can't read them.
_TERM = r"""\s*("[^"]*"|'[^']*'|[^<>=!\s"'][^<>=!]*?)\s*"""
_CONDITION = re.compile(rf"{_TERM}({'|'.join(_COMPARISONS)}){_TERM}(?:(?<=\s)(and|or)\s(?=.)|$)", re.IGNORECASE)
_NAME_OF_IDS = re.compile(r"(?i:(?<![a-z])(id|uuid|guid|key|ref|reference|number|no|nr)\W*)$|[a-z](Id|ID)$|#$")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_VERSION = re.compile(r"\d+(\.\d+)*")
# The last part that a date has tells the period that it covers. The names are pandas' for those periods.
_ISO_DATE = re.compile(
    r"(?P<Y>\d{4})(?:-(?P<M>0[1-9]|1[0-2])|[-/.]\d\d?[-/.](?P<D>\d\d?)"
    r"(?:[ T]\d\d?:(?P<min>\d\d)(?::(?P<s>\d\d)(?P<us>\.\d+)?)?.*)?)?"
)


def columns_of(corpus: Corpus) -> dict[str, list[str]]:
    """Each column by its name in the file. `id` and `text` also name the ids and texts, if no column is called so."""
    texts = corpus.documents if isinstance(corpus.documents, list) else None
    labels = None if corpus.labels is None else [label or "" for label in corpus.labels]
    taken = [(corpus.id_column, corpus.ids), (corpus.text_column, texts), (corpus.target_column, labels)]
    columns = {name: cells for name, cells in taken if name and cells is not None}
    columns |= {name: list(cells) for name, cells in corpus.columns.items()}
    names = set(map(key, columns))
    usual = {"id": corpus.ids, "text": texts}
    return {name: cells for name, cells in usual.items() if cells is not None and name not in names} | columns


def column(corpus: Corpus, name: str, setting: str) -> list[str]:
    columns = columns_of(corpus)
    position = find_column(list(columns), name)
    if position is None:
        raise missing_column(corpus.name, setting, name, list(columns))
    return list(columns.values())[position]


class _Condition(NamedTuple):
    name: str
    compare: Callable[[Any, Any], Any]
    bound: str
    is_quoted: bool

    @property
    def is_equality(self) -> bool:
        return self.compare in (operator.eq, operator.ne)

    def holds_for(self, values: Sequence[Any], bound: Any) -> np.ndarray:
        """A missing value, None, differs from every bound, and is neither above nor below it."""
        if_missing = self.compare is operator.ne
        return np.array([if_missing if value is None else self.compare(value, bound) for value in values], bool)


def matching_rows(corpus: Corpus, where: str) -> np.ndarray:
    """A mask of the rows that satisfy comparisons such as `stars <= 2`, joined by `and` (binds tighter) and `or`."""
    chosen = np.zeros(len(corpus), bool)
    for clause in _clauses(where):
        chosen |= np.logical_and.reduce([_matches(corpus, condition) for condition in clause])
    return chosen


def columns_compared(where: str) -> list[str]:
    return [condition.name for clause in _clauses(where) for condition in clause]


def _clauses(where: str) -> list[list[_Condition]]:
    """The alternatives that `or` separates, each a list of the conditions that `and` joins."""
    clauses: list[list[_Condition]] = [[]]
    position = 0
    while True:
        found = _CONDITION.match(where, position)
        if not found:
            raise InputError(
                f"Can't read data.where={where!r}. Write comparisons of a column with a value, joined by and or or, "
                f"as in: stars <= 2 and department == Dresses. The signs are: {' '.join(_COMPARISONS)}"
            )
        name, sign, value, joiner = found.groups()
        bound = _unquoted(value)
        clauses[-1].append(_Condition(_unquoted(name), _COMPARISONS[sign], bound, is_quoted=bound != value))
        if not joiner:
            return clauses
        if joiner.lower() == "or":
            clauses.append([])
        position = found.end()


def _unquoted(term: str) -> str:
    return term[1:-1] if term[0] in "'\"" else term


def _matches(corpus: Corpus, condition: _Condition) -> np.ndarray:
    """Compare as versions, dates, numbers or text, by what the column holds and how the bound is written."""
    written = column(corpus, condition.name, "data.where")
    cells = [None if is_missing(cell) else cell.strip() for cell in written]
    present = {cell for cell in cells if cell is not None}
    bound = condition.bound
    if _VERSION.fullmatch(bound) and _are_versions(present, condition):
        return condition.holds_for([cell and _version(cell) for cell in cells], _version(bound))
    has_dates = holds_dates(present, condition.name)
    if has_dates and _ISO_DATE.fullmatch(bound):
        return _match_dates(read_dates(pd.Series(cells, dtype=object, name=condition.name)), condition)
    if _NUMBER.fullmatch(bound) and not condition.is_quoted:
        return _match_numbers(corpus, cells, condition)
    has_numbers = bool(present) and all(map(is_number, present))
    if has_numbers and is_date(bound):
        return _match_dates(_numbered_dates(corpus, cells, condition.name), condition)
    if has_numbers and is_number(bound) and not condition.is_quoted and not condition.is_equality:
        return _match_numbers(corpus, cells, condition)
    if has_dates and bound not in present and (is_date(bound) or not condition.is_equality):
        raise _not_iso(condition)
    if condition.is_equality:
        spelling = str.strip if written is corpus.ids else key  # ids that differ in case are different ids
        return condition.holds_for([spelling(cell) for cell in written], spelling(bound))
    if has_dates or (is_date(bound) and not _ISO_DATE.fullmatch(bound)):
        raise _not_iso(condition)
    if has_numbers and not condition.is_quoted:
        raise InputError(f"data.where compares the numbers in {condition.name!r} with {bound!r}, which isn't a number.")
    return condition.holds_for([key(group) for group in corpus.categories(written)], key(bound))


def _are_versions(texts: set[str], condition: _Condition) -> bool:
    """Beside a bound such as 1.2.10, which can be nothing else, the column needs no other sign of holding versions."""
    if condition.bound.count(".") > 1 and not is_date(condition.bound):
        return all(map(_VERSION.fullmatch, texts))
    return holds_versions(texts, condition.name)


def _version(text: str) -> tuple[int, ...]:
    """The parts of a version, without final zeros, since 3 and 3.0 are one version."""
    return tuple(map(int, re.sub(r"(\.0+)+$", "", text).split(".")))


def _match_numbers(corpus: Corpus, cells: list[str | None], condition: _Condition) -> np.ndarray:
    """Decimals, unlike floats, tell long ids apart."""
    try:
        numbers = _numbers(corpus, cells, condition.name)
        [bound] = parse_exactly([condition.bound], _mark_of(condition.bound, corpus), False, lambda _: "the value")
    except InputError as error:
        advice = f'To compare text, write "{condition.bound}".'
        raise InputError(f"data.where compares a number with {error} {advice}") from None
    spellings = {cell for cell, number in zip(cells, numbers, strict=True) if cell and number == bound}
    is_one_of_several = len(spellings) > 1 and condition.bound in spellings and "." not in "".join(spellings)
    if condition.is_equality and is_one_of_several and holds_codes(spellings, condition.name):
        return condition.holds_for(cells, condition.bound)  # 007 and 7 are two codes
    return condition.holds_for(numbers, bound)


def _mark_of(bound: str, corpus: Corpus) -> str:
    """A bare number in a filter has a decimal point, whatever the file has."""
    return "." if _NUMBER.fullmatch(bound) else corpus.decimal


def _numbers(corpus: Corpus, cells: list[str | None], name: str) -> list[Decimal | None]:
    return parse_exactly(cells, corpus.decimal, corpus.semicolons, lambda _: f"the column {name!r}")


def _numbered_dates(corpus: Corpus, cells: list[str | None], name: str) -> Moments:
    moments = dates_of_numbers(pd.Series(_numbers(corpus, cells, name), dtype=float), may_count_days=True)
    if moments is None:
        raise InputError(f"data.where compares a date with {name!r}, whose numbers aren't dates or Unix times.")
    return moments


def _match_dates(moments: Moments, condition: _Condition) -> np.ndarray:
    """A bound covers its whole day, month or the like. With a zone it is an instant, and else it is local time."""
    parts = _ISO_DATE.fullmatch(condition.bound)
    if parts is None:
        raise _not_iso(condition)
    period = [name for name, part in parts.groupdict().items() if part][-1]
    written = f"{condition.bound}-01" if period == "Y" else condition.bound
    bounds = read_dates(pd.Series([written], name="data.where"))
    is_instant = bounds.utc.notna().all()
    if is_instant and moments.utc.count() < moments.local.count():
        raise InputError(
            f"data.where gives a time zone in {condition.bound!r}, but not every date in {condition.name!r} has one "
            "that is known. Leave the zone out to compare the times as they are written."
        )
    dates = moments.utc if is_instant else moments.local
    bound = bounds.utc[0] if is_instant else bounds.local[0]
    return condition.compare(dates.dt.to_period(period), bound.to_period(period)).to_numpy()


def _not_iso(condition: _Condition) -> InputError:
    return InputError(
        f"data.where compares dates in {condition.name!r}, so write them like 2024-01-31, not {condition.bound[:40]!r}."
    )


def likely_ids(corpus: Corpus) -> str | None:
    """If the ids are row numbers, a column such as "Ticket ID" that has another value in every row."""
    if corpus.id_column is not None:
        return None
    is_first = ~pd.Index(corpus.row_numbers or range(len(corpus))).duplicated()  # of a document's passages
    for name, cells in corpus.columns.items():
        if _NAME_OF_IDS.search(str(name)) and cells[is_first].is_unique and cells.ne("").all():
            return str(name)
    return None
