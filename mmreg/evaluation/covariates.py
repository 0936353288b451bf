"""A formula's design on the rows of a table that it can use, and on those rows with some values changed."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.column_types import as_dates
from mmreg.data.formula import Design, Formula
from mmreg.data.inputs import name_of
from mmreg.errors import InputError, MmregWarning

_MOST_LEVELS = 12
_MOST_AVERAGED = 2000
_CELLS_AT_ONCE = 2**20


class Covariates:
    """Making one finds every fault that needs no topics. `rows` is a mask of the table's rows that may be used."""

    def __init__(self, formula: str, table: pd.DataFrame, rows: np.ndarray | None = None) -> None:
        self.formula = Formula.parse(formula)
        self.rows = np.ones(len(table), bool) if rows is None else rows.copy()
        table = table[self.rows]
        self.design = Design.learn(formula, table)
        matrix, unusable = self.design.apply(table)
        self._note = f"Effects leave out {unusable}." if unusable else ""
        if redundancy := self.design.redundancy(matrix):
            raise InputError(f"{redundancy} Change the formula. {self._note}".strip())
        is_usable = ~np.isnan(matrix[:, 0])
        self.rows[self.rows] = is_usable
        self.matrix = matrix[is_usable]
        self.table = self.design.read(table)[0][is_usable]
        self._averaged = self.table.sample(min(len(self.table), _MOST_AVERAGED), random_state=0)

    def warn(self) -> None:
        if self._note:
            warnings.warn(self._note, MmregWarning, stacklevel=3)

    def choices(self, column: str) -> list[Any]:
        """The values to compare: a category's baseline and its commonest others, or a number's two ends."""
        if column not in self.design.levels:
            return [self.table[column].min(), self.table[column].max()]
        baseline, *others = self.design.levels[column]
        commonest = self.table[column].value_counts().drop(baseline).nlargest(_MOST_LEVELS).index
        return [baseline, *(level for level in others if level in commonest)]

    def is_continuous(self, column: str) -> bool:
        return column in self.design.ranges and self.table[column].nunique() > 2

    def written(self, column: str, values: Any) -> list[str]:
        if column in self.design.dates:
            return as_dates(values)
        return [f"{value:.10g}" if isinstance(value, float) else name_of(value) for value in values]

    def designs_if(self, cases: Sequence[Mapping[str, Any]]) -> Iterator[np.ndarray]:
        """For each case, the design of a sample of the documents, if each had its values and kept its others.

        All the cases set the same columns.
        """
        table = self._averaged[:1] if len(cases[0]) == self.table.shape[1] else self._averaged
        step = 1 + _CELLS_AT_ONCE // (len(table) * self.matrix.shape[1])
        for first in range(0, len(cases), step):
            batch = cases[first : first + step]
            stacked = pd.concat([table] * len(batch), ignore_index=True)
            for name in batch[0]:
                values = pd.Series([case[name] for case in batch], dtype=table[name].dtype)
                stacked[name] = values.repeat(len(table)).array
            yield from np.split(self.design.matrix(stacked), len(batch))
