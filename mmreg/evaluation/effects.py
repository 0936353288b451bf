"""How topic shares depend on covariates, other things equal: coefficients, contrasts and curves."""

import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.column_types import as_dates
from mmreg.data.formula import Design, Formula
from mmreg.data.inputs import Column, TrainingRows, name_of
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation.arrays import upper_quantile
from mmreg.evaluation.regression import Regression, least_squares

_MOST_LEVELS = 12
_MOST_LINES = 4
_MOST_AVERAGED = 2000
_POINTS = 60
_GAPS_IN_A_RANGE = 15
_FEW_CLUSTERS = 10


class Covariates:
    """A formula on the rows of a table that it can use. Making one finds every fault that needs no topics."""

    def __init__(self, formula: str, table: pd.DataFrame, clusters: Any = None, has_words: Any = None) -> None:
        self.formula = Formula.parse(formula)
        self.n_rows = len(table)
        self.rows = np.ones(len(table), bool) if has_words is None else np.array(has_words)
        self.left_out = [] if self.rows.all() else [f"{(~self.rows).sum():,} rows with no known word"]
        codes = None if clusters is None else cluster_codes(clusters)
        if codes is not None and (lacking := self.rows & (codes < 0)).any():
            self.left_out.append(f"{lacking.sum():,} rows with nothing to cluster by")
            self.rows &= ~lacking
        self.design = Design.learn(formula, table := table[self.rows])
        matrix, unusable = self.design.apply(table)
        self.left_out += [unusable] if unusable else []
        if redundancy := self.design.redundancy(matrix):
            raise InputError(f"{redundancy} Change the formula. {self.note_on_rows()}".strip())
        self.rows[self.rows] = usable = ~np.isnan(matrix[:, 0])
        self.matrix = matrix[usable]
        self.table = self.design.read(table)[0][usable]
        self.clusters = None if codes is None else codes[self.rows]
        self.n_clusters = 0 if self.clusters is None else len(np.unique(self.clusters))
        if self.n_clusters == 1:
            raise InputError("Every row is in the same cluster, and errors need several.")

    def note_on_rows(self) -> str:
        return f"Effects leave out {', and '.join(self.left_out)}." if self.left_out else ""

    def warn(self) -> None:
        if self.left_out:
            warnings.warn(self.note_on_rows(), MmregWarning, stacklevel=3)
        if 0 < self.n_clusters < _FEW_CLUSTERS:
            message = f"With only {self.n_clusters} clusters, the intervals are wide and rough."
            warnings.warn(message, MmregWarning, stacklevel=3)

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

    def average_row(self, settings: dict[str, Any]) -> np.ndarray:
        """The design's mean row if every document had these values, and kept its others."""
        table = self.table.sample(min(len(self.table), _MOST_AVERAGED), random_state=0)
        if len(settings) == table.shape[1]:
            table = table[:1]
        changed = {name: pd.Series(value, table.index, table[name].dtype) for name, value in settings.items()}
        return self.design.matrix(pd.DataFrame(dict(table.items()) | changed)).mean(axis=0)


class _Step(NamedTuple):
    column: str
    value: str
    versus: str
    ends: tuple[Any, Any]


class Effects:
    """Tables of the regression of `shares`, which has a row for each row of the covariates' table."""

    def __init__(self, covariates: Covariates, shares: np.ndarray, level: float = 0.95) -> None:
        upper_quantile(level)
        self._covariates = covariates
        self._level = level
        self.fit: Regression = least_squares(covariates.matrix, shares[covariates.rows], covariates.clusters)
        self._n_tests = shares.shape[1] if shares.shape[1] > 2 else 1  # of two topics, one is the other's mirror

    def coefficients(self) -> pd.DataFrame:
        names = list(self._covariates.design.terms)
        return self._tested(names, np.eye(len(names)))

    def contrasts(self) -> pd.DataFrame:
        """The mean change in share from one value of a column to another, and how that differs by a second column."""
        covariates = self._covariates
        steps = {name: self._steps(name) for name in covariates.table if not covariates.formula.is_curved(name)}
        found: list[tuple[_Step, ...]] = [(step,) for name in steps for step in steps[name]]
        for pair in dict.fromkeys(map(tuple, covariates.formula.terms.values())):
            if len(pair) == 2 and set(pair) <= steps.keys():
                found += product(*(steps[name][:_MOST_LINES] for name in pair))
        rows = np.zeros((len(found), len(self.fit.coef)))
        for row, contrast in zip(rows, found, strict=True):
            for corner in product((0, 1), repeat=len(contrast)):
                settings = {step.column: step.ends[end] for step, end in zip(contrast, corner, strict=True)}
                row += (-1) ** corner.count(0) * covariates.average_row(settings)
        terms = [" × ".join(f"{step.column}: {step.value} vs {step.versus}" for step in each) for each in found]
        parts = [[*each[0][:3], *(each[1][:3] if each[1:] else [""] * 3)] for each in found]
        names = [prefix + name for prefix in ("", "other_") for name in _Step._fields[:3]]
        return self._tested(terms, rows).join(pd.DataFrame(parts * self.fit.coef.shape[1], columns=names))

    def curves(self) -> pd.DataFrame:
        """The mean share along each continuous column, and apart for each value of a category that it interacts with.

        The p-values test that a whole curve is level. A row with no estimate marks a gap in the data.
        """
        covariates = self._covariates
        parts = [self._curve("", "", {}, np.zeros(0))]
        for name in filter(covariates.is_continuous, covariates.table):
            for within, settings, rows in self._lines(name):
                parts.append(self._curve(name, within, settings, curve_points(covariates.table[name][rows])))
        return pd.concat(parts[1:] or parts, ignore_index=True)

    def _steps(self, name: str) -> list[_Step]:
        baseline, *values = self._covariates.choices(name)
        versus, *labels = self._covariates.written(name, [baseline, *values])
        return [_Step(name, label, versus, (baseline, value)) for label, value in zip(labels, values, strict=True)]

    def _lines(self, name: str) -> Iterator[tuple[str, dict[str, Any], Any]]:
        covariates = self._covariates
        partners = (other for term in covariates.formula.terms.values() if name in term for other in term)
        other = next((each for each in partners if covariates.table[each].nunique() <= _MOST_LINES), name)
        if other == name or covariates.is_continuous(other):
            yield "", {}, slice(None)
            return
        values = covariates.choices(other)
        for label, value in zip(covariates.written(other, values), values, strict=True):
            yield f"{other}: {label}", {other: value}, covariates.table[other] == value

    def _curve(self, name: str, within: str, settings: dict[str, Any], points: np.ndarray) -> pd.DataFrame:
        covariates = self._covariates
        known = ~np.isnan(points)
        n_topics = self.fit.coef.shape[1]
        rows = np.full((len(points), len(self.fit.coef)), np.nan)
        for at in np.flatnonzero(known):
            rows[at] = covariates.average_row(settings | {name: points[at]})
        values, errors = self.fit.estimates(rows)
        defined = rows[~np.isnan(rows[:, 0])]
        p_values = self.fit.p_all_zero(defined[1:] - defined[:1])
        written = np.full(len(points), None, object)
        written[known] = covariates.written(name, points[known]) if name in covariates.design.dates else points[known]
        margins = self.fit.margin(errors, self._level)
        table = pd.DataFrame({"topic": np.repeat(range(n_topics), len(points)), "column": name, "within": within})
        return table.assign(
            value=np.tile(written, n_topics),
            estimate=values.T.ravel(),
            lower=(values - margins).T.ravel(),
            upper=(values + margins).T.ravel(),
            **self.verdicts(np.repeat(p_values, len(points))),
        )

    def _tested(self, terms: list[str], combinations: np.ndarray) -> pd.DataFrame:
        values, errors = (each.T.ravel() for each in self.fit.estimates(combinations))
        alone, together = (self.fit.margin(errors, 1 - (1 - self._level) / n) for n in (1, self._n_tests))
        n_topics = self.fit.coef.shape[1]
        table = pd.DataFrame({"topic": np.repeat(range(n_topics), len(terms)), "term": terms * n_topics})
        return table.assign(
            estimate=values,
            std_error=errors,
            lower=values - alone,
            upper=values + alone,
            lower_adjusted=values - together,
            upper_adjusted=values + together,
            **self.verdicts(self.fit.p_values(values, errors)),
        )

    def verdicts(self, p_values: np.ndarray) -> dict[str, np.ndarray]:
        adjusted = np.minimum(p_values * self._n_tests, 1)
        return {"p_value": p_values, "p_adjusted": adjusted, "differs": adjusted < 1 - self._level}


def cluster_codes(values: Any) -> np.ndarray:
    """A number for each row's cluster, or -1 if it has none."""
    cells = Column("cluster_by").check(values, len(values), "document", TrainingRows(np.zeros(0), 0))
    return pd.factorize(cells)[0]


def curve_points(values: pd.Series) -> np.ndarray:
    """Values that occur, spread over their range, with a NaN in each gap that is wide for this column."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return distinct
    steps = np.diff(distinct)
    gaps = np.flatnonzero(steps > max(1.5 * np.median(steps), steps.sum() / _GAPS_IN_A_RANGE))
    spread = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], _POINTS))
    chosen = np.unique([*spread, *gaps, *(gaps + 1)])
    return np.insert(distinct[chosen], np.searchsorted(chosen, gaps + 1), np.nan)
