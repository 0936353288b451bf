"""A corpus's columns by name, and the filter that `data.where` describes."""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.corpus import Corpus
from mmreg.data.numerals import parse_numbers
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


def columns_of(corpus: Corpus) -> dict[str, list[str]]:
    target = {} if corpus.labels is None else {corpus.target_name: [label or "" for label in corpus.labels]}
    texts = {"text": corpus.documents} if isinstance(corpus.documents, list) else {}
    return {"id": corpus.ids} | texts | target | {name: list(cells) for name, cells in corpus.columns.items()}


def column(corpus: Corpus, name: str, setting: str) -> list[str]:
    columns = columns_of(corpus)
    if (index := find_column(list(columns), name)) is None:
        raise missing_column(corpus.name, setting, name, list(columns))
    return list(columns.values())[index]


def matching_rows(corpus: Corpus, where: str) -> np.ndarray:
    """A mask of the rows that satisfy comparisons such as `stars <= 2`, joined by `and` (binds tighter) and `or`."""
    chosen, clause, position = np.zeros(len(corpus), bool), np.ones(len(corpus), bool), 0
    while True:
        if not (condition := _CONDITION.match(where, position)):
            raise InputError(
                f"Can't read data.where={where!r}. Write comparisons of a column with a value, joined by and or or, "
                f"as in: stars <= 2 and department == Dresses. The signs are: {' '.join(_COMPARISONS)}"
            )
        name, sign, value, joiner = condition.groups()
        clause &= _compare(corpus, _unquoted(name), _COMPARISONS[sign], value)
        if (joiner or "or").lower() == "or":
            chosen, clause = chosen | clause, np.ones(len(corpus), bool)
        if not joiner:
            return chosen
        position = condition.end()


def _compare(corpus: Corpus, name: str, compare: Callable[[Any, Any], Any], value: str) -> np.ndarray:
    """Compare as numbers if `value` is an unquoted number, or else as text. Empty cells fail <, <=, > and >=."""
    cells = column(corpus, name, "data.where")
    if _NUMBER.fullmatch(value):
        try:
            numbers = parse_numbers(cells, corpus.decimal, corpus.semicolons, lambda row: f"the column {name!r}")
        except InputError as error:
            raise InputError(f'data.where compares a number with {error} To compare text, write "{value}".') from None
        return compare(numbers, float(value))
    texts = pd.Series(cells, dtype=object).str.strip().to_numpy()
    if compare in (operator.eq, operator.ne):
        return compare(texts, _unquoted(value))
    if value == _unquoted(value) and all(_NUMBER.fullmatch(text.replace(",", ".")) for text in texts if text):
        raise InputError(f"data.where compares the numbers in {name!r} with {value!r}, which isn't a number.")
    return compare(texts, _unquoted(value)) & (texts != "")


def _unquoted(term: str) -> str:
    return term[1:-1] if term[0] in "'\"" else term
