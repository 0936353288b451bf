"""The columns by which a reader can filter the page's documents."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mmreg.app.config import Config, as_list
from mmreg.app.datasets.inputs import listed
from mmreg.app.report.style import told_apart
from mmreg.data.column_types import natural_order
from mmreg.data.corpus import Corpus
from mmreg.data.formula import Formula
from mmreg.data.inputs import Lists, Table
from mmreg.data.readers.table import find_column, missing_column
from mmreg.errors import InputError
from mmreg.estimator.model import Model

_MOST_OPTIONS = 200
_MOST_LEVELS = 12  # numbers or dates with more values are filtered by a range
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


def of_corpus(corpus: Corpus, rows: np.ndarray, config: Config, model: Model) -> list[Filter]:
    """The filters of `report.columns`. By default: the columns that the run's other settings name."""
    columns = {str(name): cells.iloc[rows].tolist() for name, cells in corpus.columns.items()}
    if corpus.labels is not None:
        columns[corpus.target_name] = [corpus.labels[row] or "" for row in rows]
    chosen = config["report"]["columns"]
    if chosen is not None:
        names = named(corpus, chosen)
    else:
        names = _among(list(columns), [corpus.target_name, *_columns_used(config["data"], model)])
    by = _among(names, as_list(config["data"]["by"]))
    return [_filter(name, columns[name], corpus, is_grouped=name in by) for name in names]


def _columns_used(data: Config, model: Model) -> list[str]:
    names = [*as_list(data["by"]), *as_list(data["keep"]), *as_list(data["groupings"])]
    if data["formula"]:
        names += Formula.parse(data["formula"]).columns
    for each in model.needs():
        if isinstance(each, Table):
            names += each.columns or ()
    return names


def choice(name: str, cells: Iterable[Sequence[str]]) -> Filter:
    """A filter on the groups that each row is in. With too many for a menu, the reader types a part of one."""
    cells = list(cells)
    groups = {group for cell in cells for group in cell}
    if len(groups) > _MOST_OPTIONS:
        return Filter(name, "text", [", ".join(cell)[:_LONGEST_CELL] or None for cell in cells])
    options = list(natural_order(sorted(groups)))
    position_of = {group: at for at, group in enumerate(options)}

    def positions(cell: Sequence[str]) -> int | list[int] | None:
        found = [position_of[group] for group in cell]
        if len(found) == 1:
            return found[0]
        return found or None

    return Filter(name, "choice", list(map(positions, cells)), told_apart(options, _LONGEST_CELL))


def _filter(name: str, cells: list[str], corpus: Corpus, is_grouped: bool) -> Filter:
    """A cell of a column in `data.by` may list several groups."""
    distinct = list(dict.fromkeys(cells))
    if len(distinct) > _MOST_LEVELS:
        with suppress(InputError):  # amounts and dates that can't be read are still texts
            values = corpus.values(distinct, name).set_axis(distinct).dropna()
            if values.dtype.kind == "f":
                numbers = values[np.isfinite(values)].to_dict()
                return Filter(name, "number", [numbers.get(cell) for cell in cells])
            if values.dtype.kind == "M":
                dates = values.dt.strftime("%Y-%m-%d").to_dict()
                return Filter(name, "date", [dates.get(cell) for cell in cells])
    if is_grouped:
        groups = dict(zip(distinct, Lists(name).convert(list(map(listed, distinct))), strict=True))
        return choice(name, [groups[cell] for cell in cells])
    return choice(name, [() if group is None else (group,) for group in corpus.categories(cells)])


def _names(corpus: Corpus) -> list[str]:
    names = list(map(str, corpus.columns))
    return names if corpus.labels is None else [corpus.target_name, *names]


def _among(known: list[str], names: Iterable[str]) -> list[str]:
    """Those of the names that are known, each once and in its known spelling."""
    positions = [find_column(known, name) for name in names]
    return list(dict.fromkeys(known[at] for at in positions if at is not None))
