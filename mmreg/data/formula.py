"""The design matrix that a formula makes of a table of covariates."""

import ast
import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.categories import respell, unify
from mmreg.data.column_types import as_years, natural_order, typed
from mmreg.data.formula_factors import FactorEvaluator, states_by_written_call
from mmreg.data.formula_syntax import Formula, first_line
from mmreg.data.inputs import name_of
from mmreg.errors import InputError

_MOST_CELLS = 2**28  # 2 GB of floats
_DEPENDENT = 1e-8  # a column of length 1 follows from others if they leave less than this of it
_LEAST_WEIGHT = 1e-6  # a smaller part in a collinearity is rounding
_MOST_NUMBERED = 15  # categories whose names are all numbers, before they look like a mistake


class _Evaluated(NamedTuple):
    matrix: np.ndarray
    terms: dict[str, str]  # by column of the matrix, the term that it belongs to


@dataclass(frozen=True)
class Design:
    """A formula with what it learnt from a table, so that it treats new rows alike. `vars()` of it is plain data."""

    formula: str
    levels: dict[str, list[Any]]
    """Each category's values. The first is the baseline."""
    ranges: dict[str, list[float]]
    """Each number's or date's lowest and highest value. Dates are in years."""
    dates: list[str]
    state: dict[str, Any] = field(default_factory=dict)
    """Knots, means and the like."""
    terms: dict[str, str] = field(default_factory=dict)
    """By column of the matrix, the formula's term that it belongs to."""
    level_numbers: dict[str, list[float]] = field(default_factory=dict)
    """For a column that is a category inside C and a number elsewhere, the number that each of its `levels` is."""
    version: int = 1
    """`learn` makes version 2. Saved designs that lack this field are of version 1, which matches categories by their
    exact spelling, holds a curve's columns within `ranges` in every term, and has other keys in `state`."""

    @classmethod
    def learn(cls, text: str, covariates: pd.DataFrame) -> "Design":
        formula = Formula.parse(text)
        formula.refuse_lost_arithmetic()
        table = _typed_columns(formula, covariates)
        complete = table.dropna()
        if complete.empty:
            raise InputError(f"No row has a value for all of: {', '.join(table)}.")
        levels = {}
        ranges = {}
        level_numbers = {}
        for name, column in complete.items():
            inside_c = [use.is_category for use in formula.uses_of(name)]
            if _is_quantity(column) and not any(inside_c):
                numbers = _as_numbers(column)
                ranges[name] = [float(numbers.min()), float(numbers.max())]
                continue
            levels[name] = _levels(column, formula)
            if _is_quantity(column) and not all(inside_c):
                number_of = dict(zip(map(name_of, column), _as_numbers(column).tolist(), strict=True))
                level_numbers[name] = [number_of[name_of(level)] for level in levels[name]]
        _refuse_too_many_levels(levels, len(table))
        dates = [name for name in ranges if table[name].dtype.kind == "M"]
        return cls(text, levels, ranges, dates, level_numbers=level_numbers, version=2)._with_state(covariates)

    def read(self, covariates: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The formula's columns as numbers and categories, with NaN for what is unusable, and the reasons for that."""
        formula = Formula.parse(self.formula)
        reasons = []
        table = _typed_columns(formula, covariates)
        for name, column in list(table.items()):
            if n_missing := column.isna().sum():
                reasons.append(f"{name!r} is missing in {n_missing:,}")
            if name in self.levels:
                table[name] = self._read_categories(column)
                unseen = column[column.notna() & table[name].isna()]
                if len(unseen):
                    example = name_of(unseen.iloc[0])
                    reasons.append(f"{name!r} has an unseen category in {len(unseen):,}, such as {example!r:.40}")
            else:
                table[name] = self._read_numbers(column, formula)
        return table, reasons

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """Rows × `terms` for a table from `read`, with the intercept first. A row that can't be used is all NaN."""
        matrix = np.full((len(table), len(self.terms)), np.nan)
        complete = table.notna().all(axis=1).to_numpy()
        if complete.any():
            matrix[complete] = self._evaluate(table[complete], deepcopy(self.state)).matrix
        matrix[~np.isfinite(matrix).all(axis=1)] = np.nan
        return matrix

    def apply(self, covariates: pd.DataFrame) -> tuple[np.ndarray, str | None]:
        """The `matrix` of any table, and if some rows can't be used, the start of a sentence on how many and why."""
        table, reasons = self.read(covariates)
        matrix = self.matrix(table)
        unusable = np.isnan(matrix[:, 0])
        is_complete = table.notna().all(axis=1)
        if n_undefined := (unusable & is_complete).sum():
            reasons.append(f"the formula isn't finite in {n_undefined:,}")
        if not reasons:
            return matrix, None
        return matrix, f"{unusable.sum():,} of {len(table):,} rows ({'; '.join(reasons)})"

    def redundancy(self, matrix: np.ndarray) -> str | None:
        """A sentence on the first column that is constant, or that follows from the ones before it."""
        rows = matrix[~np.isnan(matrix[:, 0])]
        is_constant = f"is constant in the {len(rows):,} rows that can be used."
        for name, values in (self.levels | self.ranges).items():
            if len(set(values)) == 1:
                return f"{name!r} {is_constant}"
        if len(rows) <= len(self.terms):
            return f"The formula makes {len(self.terms):,} columns, which is too many for {len(rows):,} rows."
        names = list(self.terms)[1:]
        centred = rows[:, 1:] - rows[:, 1:].mean(axis=0)
        for name, spread in zip(names, np.ptp(centred, axis=0), strict=True):
            if spread == 0:
                return f"{name!r} {is_constant}"
        return self._collinearity(centred, names)

    def _collinearity(self, centred: np.ndarray, names: list[str]) -> str | None:
        triangle: Any = np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")
        is_dependent = np.abs(triangle.diagonal()) < _DEPENDENT
        if not is_dependent.any():
            return None
        first = is_dependent.argmax()
        weights = np.linalg.solve(triangle[:first, :first], triangle[:first, first])
        involved = np.flatnonzero(np.abs(weights) > _LEAST_WEIGHT)
        others = dict.fromkeys(self.terms[names[column]] for column in involved)
        return f"{names[first]!r} is collinear with {', '.join(others)}, so their effects can't be told apart."

    def _read_categories(self, column: pd.Series) -> pd.Categorical:
        levels = self.levels[column.name]
        written = column.astype(object).map(name_of, na_action="ignore")
        known = [name_of(level) for level in levels]
        if self.version > 1:
            written = respell(written, known)
        elif column.dtype.kind == "M":  # version 1 took dates such as 02jan2024 for names
            known = list(map(name_of, typed(pd.Series(levels, dtype=object, name=column.name))))
        code_of = {name: code for code, name in enumerate(known)}
        return pd.Categorical.from_codes([code_of.get(name, -1) for name in written], levels)

    def _read_numbers(self, column: pd.Series, formula: Formula) -> pd.Series:
        name = column.name
        kind, noun = ("M", "dates") if name in self.dates else ("f", "numbers")
        if kind == "f" and column.dtype == object:  # codes or versions, which were numbers to this design
            with suppress(ValueError):
                column = column.astype(float)
        if column.notna().any() and column.dtype.kind != kind:
            raise InputError(f"{name!r} must hold {noun}, as in training.")
        numbers = _as_numbers(column)
        if self.version == 1 and formula.is_curved(name):
            return numbers.clip(*self.ranges[name])
        return numbers

    def _with_state(self, covariates: pd.DataFrame) -> "Design":
        table, _ = self.read(covariates)
        state: dict[str, Any] = {}
        terms = self._evaluate(table.dropna(), state).terms
        return replace(self, state=state, terms=terms)

    def _evaluate(self, table: pd.DataFrame, state: dict[str, Any]) -> _Evaluated:
        """The matrix of a table that has no missing value. What `state` lacks is learnt, and added to it."""
        formula = Formula.parse(self.formula)
        if self.version == 1:
            state = states_by_written_call(formula, state)
        table = table.reset_index(drop=True)
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                values, undefined = self._factor_values(formula, table, state)
                evaluated = _multiply_out(formula, values, len(table))
        except InputError:
            raise
        except Exception as error:
            hint = " Dates count in years, such as 2024.5." if self.dates else ""
            message = f"The formula {self.formula!r} doesn't fit the data: {first_line(error)}.{hint}"
            raise InputError(message) from None
        evaluated.matrix[undefined] = np.nan
        return evaluated

    def _factor_values(
        self, formula: Formula, table: pd.DataFrame, state: dict[str, Any]
    ) -> tuple[dict[str, Any], np.ndarray]:
        """Each factor's values by its label, and the rows in which some factor is undefined."""
        outside_c = table.copy()
        for name, numbers in self.level_numbers.items():
            outside_c[name] = np.array(numbers)[table[name].cat.codes]
        values = {}
        undefined = np.zeros(len(table), bool)
        for factors in formula.factors.values():
            for label, code in factors:
                if label not in values:
                    evaluator = FactorEvaluator(formula, table, outside_c, self.dates, state)
                    values[label] = evaluator.evaluate(code)
                    undefined |= evaluator.undefined
        return values, undefined


def _multiply_out(formula: Formula, values: dict[str, Any], n_rows: int) -> _Evaluated:
    """formulaic codes the categories, and multiplies each term's factors."""
    from formulaic import ModelSpec, SimpleFormula
    from formulaic.parser.types import Factor, Term

    terms = [Term([Factor("1", eval_method="literal")])]
    for factors in formula.factors.values():
        methods = {label: "literal" if isinstance(code, ast.Constant) else "lookup" for label, code in factors}
        terms.append(Term([Factor(label, eval_method=method) for label, method in methods.items()]))
    spec = ModelSpec(SimpleFormula(terms), na_action="ignore", output="numpy")
    matrix = spec.get_model_matrix(pd.DataFrame(index=range(n_rows)), context=values)
    names = matrix.model_spec.column_names
    term_of: dict[str, str] = {}
    for term, columns in matrix.model_spec.term_indices.items():
        term_of |= {names[column]: str(term) for column in columns}
    return _Evaluated(np.array(matrix, float), term_of)


def _typed_columns(formula: Formula, covariates: pd.DataFrame) -> pd.DataFrame:
    names = [str(name) for name in covariates.columns]
    for name in formula.columns:
        if names.count(name) != 1:
            listed = ", ".join(names[:30])
            raise InputError(f"The formula needs one column {name!r}, and the covariates have: {listed}.")
    table = covariates.set_axis(names, axis=1).reset_index(drop=True)
    return pd.DataFrame({name: typed(table[name]) for name in formula.columns})


def _is_quantity(column: pd.Series) -> bool:
    """Whether a column from `typed` holds numbers or dates."""
    return column.dtype.kind in "fM"


def _as_numbers(column: pd.Series) -> pd.Series:
    return as_years(column) if column.dtype.kind == "M" else column.astype(float)


def _levels(column: pd.Series, formula: Formula) -> list[Any]:
    """A category's values as plain data, with the baseline first."""
    unified = pd.Series(unify(column), dtype=object, name=column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = respell(column.cat.remove_unused_categories().cat.categories, unified.unique())
    else:
        values = natural_order(unified)
        if not any(use.is_category for use in formula.uses_of(column.name)):
            _refuse_numbers_as_text(unified, len(values))
    by_name = {name_of(value): _plain_level(value) for value in values}
    [baseline] = respell([formula.baseline(column.name)], by_name)
    return sorted(by_name.values(), key=lambda level: level != baseline)


def _plain_level(value: Any) -> int | float | str:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | float) else str(value)


def _refuse_numbers_as_text(column: pd.Series, n_levels: int) -> None:
    is_number = pd.to_numeric(column, errors="coerce").notna()
    if 0.5 < is_number.mean() < 1:
        raise InputError(
            f"{column.name!r} holds numbers, but not in {(~is_number).sum():,} row(s), such as "
            f"{column[~is_number].iloc[0]!r:.40}. Blank those, or write C({column.name}) for categories."
        )
    if is_number.all() and n_levels > _MOST_NUMBERED:
        raise InputError(
            f"{column.name!r} holds {n_levels:,} different numbers, written as text. Convert them with "
            f"pandas.to_numeric, or write C({column.name}) for categories."
        )


def _refuse_too_many_levels(levels: dict[str, list[Any]], n_rows: int) -> None:
    if n_rows * sum(map(len, levels.values())) > _MOST_CELLS:
        name = max(levels, key=lambda each: len(levels[each]))
        raise InputError(f"{name!r} has {len(levels[name]):,} categories, which is too many for a formula.")
