"""A corpus's columns by name, and the filter that `data.where` describes."""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.corpus import Corpus
from mmreg.data.numerals import is_missing, parse_numbers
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
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])|\d{4}([-/.])(0[1-9]|1[0-2])\2\d\d([ T]\d\d:\d\d.*)?")
_ANY_DATE = re.compile(r"\d\d?[-/.]\w+[-/.]\d{4}.*|\d{4}[-/.]\d\d?[-/.]\d.*|\d\d?/\d\d?/\d\d")


def columns_of(corpus: Corpus) -> dict[str, list[str]]:
    target = {} if corpus.labels is None else {corpus.target_name: [label or "" for label in corpus.labels]}
    texts = {"text": corpus.documents} if isinstance(corpus.documents, list) else {}
    return {"id": corpus.ids} | texts | target | {name: list(cells) for name, cells in corpus.columns.items()}


def column(corpus: Corpus, name: str, setting: str) -> list[str]:
    columns = columns_of(corpus)
    if find_column(list(columns), name) is None:  # the ids and the texts also go by their names in the file
        name = {corpus.id_name: "id", corpus.text_name: "text"}.get(name, name)
    if (index := find_column(list(columns), name)) is None:
        raise missing_column(corpus.name, setting, name, list(columns))
    return list(columns.values())[index]


def matching_rows(corpus: Corpus, where: str) -> np.ndarray:
    """A mask of the rows that satisfy comparisons such as `stars <= 2`, joined by `and` (binds tighter) and `or`."""
    chosen = np.zeros(len(corpus), bool)
    clause = np.ones(len(corpus), bool)
    position = 0
    while True:
        if not (condition := _CONDITION.match(where, position)):
            raise InputError(
                f"Can't read data.where={where!r}. Write comparisons of a column with a value, joined by and or or, "
                f"as in: stars <= 2 and department == Dresses. The signs are: {' '.join(_COMPARISONS)}"
            )
        name, sign, value, joiner = condition.groups()
        clause &= _compare(corpus, _unquoted(name), _COMPARISONS[sign], value)
        if (joiner or "or").lower() == "or":
            chosen = chosen | clause
            clause = np.ones(len(corpus), bool)
        if not joiner:
            return chosen
        position = condition.end()


def _compare(corpus: Corpus, name: str, compare: Callable[[Any, Any], Any], value: str) -> np.ndarray:
    """Compare as numbers if `value` is an unquoted number, else as dates or text. Empty cells fail <, <=, > and >=."""
    cells = column(corpus, name, "data.where")
    if _NUMBER.fullmatch(value):
        try:
            numbers = parse_numbers(cells, corpus.decimal, corpus.semicolons, lambda row: f"the column {name!r}")
        except InputError as error:
            raise InputError(f'data.where compares a number with {error} To compare text, write "{value}".') from None
        return compare(numbers, float(value))
    texts = pd.Series(cells, dtype=object).str.strip().to_numpy()
    bound = _unquoted(value)
    is_equality = compare in (operator.eq, operator.ne)
    present = [text for text in dict.fromkeys(texts) if not is_missing(text)]
    undated = [text for text in present if not _DATE.fullmatch(text)]
    if present and not undated and (_DATE.fullmatch(bound) or re.fullmatch(r"\d{4}", bound)):
        dates = np.array(["" if is_missing(text) else _cut_to(text, len(bound)) for text in texts], object)
        return compare(dates, _cut_to(bound, len(bound))) & ((dates != "") | is_equality)
    if is_equality and not (present and not undated and _ANY_DATE.fullmatch(bound)):
        return compare(texts, bound)
    if _ANY_DATE.fullmatch(bound) or any(map(_ANY_DATE.fullmatch, present)):
        odd = undated[0] if undated else bound
        raise InputError(f"data.where compares dates in {name!r}, so write them like 2024-01-31, not {odd[:40]!r}.")
    if value == bound and all(_NUMBER.fullmatch(text.replace(",", ".")) for text in texts if text):
        raise InputError(f"data.where compares the numbers in {name!r} with {value!r}, which isn't a number.")
    return compare(texts, bound) & (texts != "")


def _cut_to(date: str, length: int) -> str:
    """The date at the precision of one of that length, so that a day covers all its hours, and a month its days."""
    written = re.sub("[/.]", "-", date[:10]) + date[10:].replace("T", " ")
    return (written + "0000-01-01 00:00:00.000000"[len(written) :])[:length]


def _unquoted(term: str) -> str:
    return term[1:-1] if term[0] in "'\"" else term
