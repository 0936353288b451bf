"""How topic shares depend on covariates, other things equal: coefficients, contrasts and curves."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.errors import InputError
from mmreg.evaluation.arrays import upper_quantile
from mmreg.evaluation.covariates import Covariates
from mmreg.evaluation.curve_test import Curve, p_level
from mmreg.evaluation.intervals import Sample, verdicts
from mmreg.evaluation.regression import Figures, Regression

_MOST_LINES = 4
_POINTS = 60
_GAPS_IN_A_RANGE = 15


class _Step(NamedTuple):
    column: str
    value: str
    versus: str
    ends: tuple[Any, Any]


class _Line(NamedTuple):
    """One curve along a column: for all the documents, or `within` those that have the `settings`."""

    within: str
    settings: dict[str, Any]
    values: pd.Series


class Effects:
    """Tables of the regression of a sample, which has a row for each row of the covariates' table.

    A verdict allows for every topic, and for every row that answers the same question, such as a category's values.
    """

    def __init__(self, covariates: Covariates, sample: Sample, level: float = 0.95) -> None:
        upper_quantile(level)
        used = sample.take(covariates.rows)
        if not used.units.any():
            raise InputError("Every row is in the same cluster, or a copy of one text, and intervals need several.")
        self._covariates = covariates
        self._sample = used
        self._level = level
        self._fit = Regression(covariates.matrix, used)
        self._n_topics = used.shares.shape[1]
        self._n_tests = used.n_tests

    def coefficients(self) -> pd.DataFrame:
        """Each column's slope in share. One that is a contrast under another name has that contrast's figures."""
        terms = self._covariates.design.terms
        figures = self._fit.straight_line()
        for step in (step for steps in self._steps().values() for step in steps):
            low, high = self._covariates.designs_if([{step.column: end} for end in step.ends])
            moved = np.flatnonzero(np.abs(high - low).max(axis=0) > 0)
            lengths = (high - low)[:, moved]
            if len(moved) == 1 and np.allclose(lengths, lengths[0], atol=0):
                slope = self._fit.means([low, high]).combined(np.array([[-1, 1]]) / lengths[0])
                figures.values[moved] = slope.values
                figures.gradients[moved] = slope.gradients
        return self._tested(list(terms), figures, list(terms.values()), np.inf)

    def contrasts(self) -> pd.DataFrame:
        """The mean change in share from one value of a column to another, and how that differs by a second column."""
        steps = self._steps()
        found: list[tuple[_Step, ...]] = [(step,) for name in steps for step in steps[name]]
        for pair in dict.fromkeys(map(tuple, self._covariates.formula.terms.values())):
            if len(pair) == 2 and set(pair) <= steps.keys():
                found += product(*(steps[name][:_MOST_LINES] for name in pair))
        if not found:
            return pd.DataFrame({"topic": np.zeros(0, int)})
        figures = Figures.joined(map(self._contrast, found))
        terms = [" × ".join(f"{step.column}: {step.value} vs {step.versus}" for step in each) for each in found]
        questions = [tuple(step.column for step in each) for each in found]
        n_steps = np.array([[len(each)] for each in found])  # a difference of two differences can be as large as 2
        parts = pd.DataFrame([self._parts(each) for each in found] * self._n_topics)
        return self._tested(terms, figures, questions, n_steps).join(parts)

    def curves(self) -> pd.DataFrame:
        """The mean share along each continuous column, and apart for each value of a category that it interacts with.

        The p-values test that a whole curve is level. A row with no estimate marks a gap in the data.
        """
        parts = []
        for name in filter(self._covariates.is_continuous, self._covariates.table):
            lines = list(self._lines(name))
            parts += [self._curve(name, line, len(lines)) for line in lines]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame({"topic": np.zeros(0, int)})

    def _steps(self) -> dict[str, list[_Step]]:
        covariates = self._covariates
        steps = {}
        for name in covariates.table:
            if not covariates.formula.is_curved(name):
                baseline, *values = covariates.choices(name)
                versus, *labels = covariates.written(name, [baseline, *values])
                labelled = zip(labels, values, strict=True)
                steps[name] = [_Step(name, label, versus, (baseline, value)) for label, value in labelled]
        return steps

    def _contrast(self, steps: tuple[_Step, ...]) -> Figures:
        cases = []
        signs = []
        for corner in product((0, 1), repeat=len(steps)):
            cases.append({step.column: step.ends[end] for step, end in zip(steps, corner, strict=True)})
            signs.append((-1) ** corner.count(0))
        return self._fit.means(self._covariates.designs_if(cases)).combined(np.array([signs]))

    def _parts(self, steps: tuple[_Step, ...]) -> dict[str, Any]:
        first = steps[0]
        other = steps[1] if len(steps) > 1 else _Step("", "", "", (None, None))
        return {
            "column": first.column,
            "value": first.value,
            "versus": first.versus,
            "other_column": other.column,
            "other_value": other.value,
            "other_versus": other.versus,
            "others_equal": self._covariates.table.shape[1] > len(steps),
        }

    def _tested(self, terms: list[str], figures: Figures, questions: Sequence[Any], largest: Any) -> pd.DataFrame:
        n_rows = Counter(questions)
        n_tests = self._n_tests * np.array([[n_rows[question]] for question in questions])
        columns = self._fit.estimates(figures).as_differences(self._level, n_tests, largest)
        return self._by_topic({"term": np.array(terms, object)[:, None], **columns})

    def _lines(self, name: str) -> Iterator[_Line]:
        covariates = self._covariates
        table = covariates.table
        partners = (other for term in covariates.formula.terms.values() if name in term for other in term)
        other = next((each for each in partners if table[each].nunique() <= _MOST_LINES), name)
        if other == name or covariates.is_continuous(other):
            yield _Line("", {}, table[name])
            return
        values = covariates.choices(other)
        for label, value in zip(covariates.written(other, values), values, strict=True):
            yield _Line(f"{other}: {label}", {other: value}, table[name][table[other] == value])

    def _curve(self, name: str, line: _Line, n_lines: int) -> pd.DataFrame:
        covariates = self._covariates
        points = curve_points(line.values)
        known = np.flatnonzero(~np.isnan(points))
        mean_rows = []
        parts = []
        for design in covariates.designs_if([line.settings | {name: point} for point in points[known]]):
            mean_rows.append(design.mean(axis=0))
            parts.append(self._fit.means([design]))
        means = Figures.joined(parts)
        columns = {}
        for key, figures in self._fit.estimates(means).as_shares(self._level).items():
            columns[key] = np.full((len(points), self._n_topics), np.nan)
            columns[key][known] = figures
        written = np.full(len(points), None, object)
        written[known] = covariates.written(name, points[known]) if name in covariates.design.dates else points[known]
        rows = covariates.table.index.isin(line.values.index)
        curve = Curve(line.values.to_numpy(), rows, points[known], np.array(mean_rows), means)
        p_values = p_level(curve, self._fit, covariates.matrix, self._sample)
        tests = verdicts(p_values, self._level, self._n_tests * n_lines)
        others_equal = covariates.table.shape[1] > 1 + len(line.settings)
        labels = {"column": name, "within": line.within, "value": written[:, None]}
        return self._by_topic(labels | columns | tests | {"others_equal": others_equal})

    def _by_topic(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """A table of rows × topics arrays, or of what broadcasts to those, with one topic's rows after another's."""
        columns = {"topic": np.arange(self._n_topics), **columns}
        arrays = np.broadcast_arrays(*columns.values())
        return pd.DataFrame({name: array.T.ravel() for name, array in zip(columns, arrays, strict=True)})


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
