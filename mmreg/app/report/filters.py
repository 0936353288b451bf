"""The columns by which a reader can filter the page's documents."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.app.config import Config, as_list
from mmreg.app.datasets.inputs import listed, numbers_or_texts
from mmreg.app.report.style import told_apart
from mmreg.data.column_types import natural_order, typed
from mmreg.data.corpus import Corpus
from mmreg.data.formula import Formula
from mmreg.data.inputs import Lists
from mmreg.data.numerals import is_missing
from mmreg.data.readers.table import find_column, missing_column
from mmreg.errors import InputError

_MOST_COLUMNS = 8
_MOST_CATEGORIES = 30
_MOST_OPTIONS = 200
_MOST_LEVELS = 12
_LONGEST_CELL = 200


class Filter(NamedTuple):
    name: str
    kind: str
    """"choice", "number", "date" or "text"."""
    cells: list[Any]
    """For each sampled row. A choice's cell is a position in `options`, or a list of them. A blank one is None."""
    options: Sequence[str] = ()


def named(corpus: Corpus, names: str | Sequence[str]) -> list[str]:
    """The columns as the corpus spells them."""
    known = _names(corpus)
    for name in as_list(names):
        if find_column(known, name) is None:
            raise missing_column(corpus.name, "report.columns", name, known)
    return _among(known, as_list(names))


def of_corpus(corpus: Corpus, rows: np.ndarray, config: Config) -> list[Filter]:
    """Those of `report.columns`. By default: the target, the columns that the run names, and those of few values."""
    columns = {str(name): cells.iloc[rows].tolist() for name, cells in corpus.columns.items()}
    if corpus.labels is not None:
        columns[corpus.target_name] = [corpus.labels[row] or "" for row in rows]
    if (chosen := config["report"]["columns"]) is not None:
        names = named(corpus, chosen)
    else:
        data = config["data"]
        formula = config["data"]["formula"] or config["model"].get("formula")
        used = [corpus.target_name, *as_list(data["by"]), *as_list(data["keep"]), *as_list(data["groupings"])]
        names = _among(list(columns), [*used, *(Formula.parse(formula).columns if formula else ())])
        most = min(_MOST_CATEGORIES, len(rows) // 2)
        few = [name for name, cells in columns.items() if name not in names and 1 < len(set(cells)) <= most]
        names += few[: max(0, _MOST_COLUMNS - len(names))]
    by = _among(names, as_list(config["data"]["by"]))
    return [_filter(name, columns[name], corpus, name in by) for name in names]


def choice(name: str, cells: Iterable[Sequence[str]]) -> Filter:
    """A filter on the groups that each row is in. With too many for a menu, the reader types a part of one."""
    cells = list(cells)
    if len(groups := {group for cell in cells for group in cell}) > _MOST_OPTIONS:
        return Filter(name, "text", [", ".join(cell)[:_LONGEST_CELL] or None for cell in cells])
    number_of = {group: at for at, group in enumerate(natural_order(sorted(groups)))}
    codes = [number_of[cell[0]] if len(cell) == 1 else [number_of[group] for group in cell] or None for cell in cells]
    return Filter(name, "choice", codes, told_apart(list(number_of), _LONGEST_CELL))


def _filter(name: str, cells: list[str], corpus: Corpus, is_grouped: bool) -> Filter:
    """A cell of a column in `data.by` may list several groups."""
    distinct = list(dict.fromkeys(cells))
    are_codes = any(len(cell) > 2 and cell[0] == "0" and cell.isdecimal() for cell in distinct)  # such as 007
    if len(distinct) > _MOST_LEVELS and not are_codes:
        with suppress(InputError):  # dates that can't be read are still texts
            values = typed(pd.Series(numbers_or_texts(distinct, corpus), distinct, name=name)).dropna()
            if values.dtype.kind == "f":
                return Filter(name, "number", list(map(values[np.isfinite(values)].to_dict().get, cells)))
            if values.dtype.kind == "M":
                return Filter(name, "date", list(map(values.dt.strftime("%Y-%m-%d").to_dict().get, cells)))
    if is_grouped:
        groups = dict(zip(distinct, Lists(name).convert(list(map(listed, distinct))), strict=True))
    else:
        groups = {cell: () if is_missing(cell) else (cell.strip(),) for cell in distinct}
    return choice(name, map(groups.__getitem__, cells))


def _names(corpus: Corpus) -> list[str]:
    return [*[corpus.target_name] * (corpus.labels is not None), *map(str, corpus.columns)]


def _among(known: list[str], names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(known[at] for name in names if (at := find_column(known, name)) is not None))
