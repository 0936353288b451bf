"""Formulas such as `rating + bs(day, df=10)`, and the design matrices that they make of a table of covariates.

formulaic evaluates a formula's parts as Python. A formula may come from a saved file, so each part is first checked to
be nothing but columns, constants, arithmetic and the functions listed here.
"""

import ast
import warnings
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.column_types import as_years, natural_order, typed
from mmreg.data.inputs import name_of
from mmreg.errors import InputError

_CURVES = ("bs", "cr", "cc", "poly")
_MATHS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
_FUNCTIONS = (*_CURVES, "C", "contr.treatment", "I", "center", "scale", *_MATHS)
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr)
_MOST_DEGREES = 100
_MOST_CELLS = 2**28
_DEPENDENT = 1e-8
_MOST_NUMBERED = 15  # categories whose names are all numbers, before they look like a mistake


@dataclass(frozen=True)
class Formula:
    """A formula that has been checked. Make one with `Formula.parse`."""

    text: str
    terms: dict[str, list[str]]
    """The columns that each term reads."""
    uses: dict[str, set[str]]
    """By column, the functions that it is passed through."""
    baselines: dict[str, Any]
    """By column, the category that `contr.treatment` names."""

    @classmethod
    def parse(cls, text: Any) -> "Formula":
        import formulaic  # slow to import, and most runs have no formula
        from formulaic.utils.code import sanitize_variable_names

        example = 'Write one like "treatment * party + bs(day, df=10)", with `backticks` around names that have spaces.'
        try:
            parsed = formulaic.Formula(text) if isinstance(text, str) else None
        except Exception as error:  # formulaic lets several of Python's own errors through
            raise InputError(f"Can't read the formula {text!r}: {_first_line(error)}. {example}") from None
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise InputError(f"The formula must be text with one side, since the shares are the outcome. {example}")
        terms: dict[str, list[str]] = {}
        uses: dict[str, set[str]] = {}
        baselines: dict[str, Any] = {}
        if "`1`" in text:
            raise InputError("A formula takes a column called 1 for the intercept. Rename the column.")
        for term in parsed:
            found = []
            for factor in term.factors:
                if factor.eval_method.value == "lookup":
                    found.append((factor.expr, set[str]()))
                elif factor.eval_method.value == "python":
                    aliases: dict[str, str] = {}
                    code = ast.parse(sanitize_variable_names(factor.expr, {}, aliases), mode="eval")
                    found += [(aliases.get(name, name), calls) for name, calls in _columns_in(code.body, set())]
                    baselines |= {aliases.get(name, name): base for name, base in _baselines_in(code.body)}
            terms[str(term)] = list(dict.fromkeys(name for name, _ in found))
            for name, calls in found:
                uses.setdefault(name, set()).update(calls)
        if terms.pop("1", None) is None or not uses:
            raise InputError(f"The formula {text!r} must name a column, and keep its intercept. {example}")
        return cls(text, terms, uses, baselines)

    @property
    def columns(self) -> list[str]:
        return list(self.uses)

    def is_curved(self, column: str) -> bool:
        return not self.uses[column].isdisjoint(_CURVES)


def _columns_in(node: ast.expr, calls: set[str]) -> Iterator[tuple[str, set[str]]]:
    """Each column in an expression, with the functions around it. Anything that could run other code is refused."""
    match node:
        case ast.Name(id=name) if not name.startswith("__"):
            yield name, calls
            return
        case ast.Constant(value=str(text)) if not set(text) & set("\"'\\\n\r"):  # formulaic pastes it into code
            return
        case ast.Constant(value=bool() | int() | float() | None):
            return
        case ast.UnaryOp(operand=operand):
            parts = [operand]
        case ast.BinOp(left=left, op=op, right=right) if isinstance(op, _OPERATORS) and _is_arithmetic(node):
            parts = [left, right]
        case ast.Compare(left=left, comparators=others):
            parts = [left, *others]
        case ast.List(elts=parts):
            pass
        case ast.Call(func=function, args=arguments, keywords=keywords) if _is_known_call(node):
            parts = [*arguments, *(keyword.value for keyword in keywords)]
            calls = calls | {ast.unparse(function)}
        case _:
            raise InputError(
                f"A formula can't have {ast.unparse(node)[:60]}. It takes columns, arithmetic on them, comparisons, "
                f"and the functions {', '.join(_FUNCTIONS)}. C takes a plain column, and df is at most {_MOST_DEGREES}."
                " Put `backticks` around a name that has a dot."
            )
    for part in parts:
        yield from _columns_in(part, calls)


def _baselines_in(node: ast.expr) -> Iterator[tuple[str, Any]]:
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[ast.Name(id=name), *_]):
            for call in ast.walk(node):
                if isinstance(call, ast.Call) and ast.unparse(call.func) == "contr.treatment":
                    given = [*call.args, *(keyword.value for keyword in call.keywords)]
                    yield from ((name, each.value) for each in given if isinstance(each, ast.Constant))


def _is_arithmetic(node: ast.BinOp) -> bool:
    """On a column, since constants alone could make a vast number or text."""
    inside = list(ast.walk(node))
    return any(isinstance(each, ast.Name) for each in inside) and not isinstance(node.left, ast.List)


def _is_known_call(call: ast.Call) -> bool:
    name = ast.unparse(call.func)
    names = [keyword.arg or "_" for keyword in call.keywords]
    sizes = [*call.args[1:], *(each.value for each in call.keywords if each.arg in ("df", "degree"))]
    numbers = [each.value for each in sizes if isinstance(each, ast.Constant) and isinstance(each.value, int | float)]
    return (
        (name in _FUNCTIONS or name.removeprefix("np.") in _MATHS)
        and not any(each.startswith("_") for each in names)
        and (name != "C" or (bool(call.args) and isinstance(call.args[0], ast.Name)))
        and max(numbers, default=0) <= _MOST_DEGREES
    )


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

    @classmethod
    def learn(cls, text: str, covariates: pd.DataFrame) -> "Design":
        formula = Formula.parse(text)
        table = _typed_columns(formula, covariates)
        if (complete := table.dropna()).empty:
            raise InputError(f"No row has a value for all of: {', '.join(table)}.")
        levels = {}
        ranges = {}
        for name, column in complete.items():
            if column.dtype.kind in "fM" and "C" not in formula.uses[name]:
                numbers = as_years(column) if column.dtype.kind == "M" else column
                ranges[name] = [float(numbers.min()), float(numbers.max())]
            else:
                found = _levels(column, formula.uses[name])
                baseline = formula.baselines.get(name)
                levels[name] = sorted(found, key=lambda level: level != baseline)
        if len(table) * sum(map(len, levels.values())) > _MOST_CELLS:
            name = max(levels, key=lambda each: len(levels[each]))
            raise InputError(f"{name!r} has {len(levels[name]):,} categories, which is too many for a formula.")
        design = cls(text, levels, ranges, [name for name in ranges if table[name].dtype.kind == "M"])
        spec = design._evaluate(design.read(covariates)[0].dropna()).model_spec
        owners = {spec.column_names[at]: str(term) for term, places in spec.term_indices.items() for at in places}
        return replace(design, state=dict(spec.transform_state), terms=owners)

    def read(self, covariates: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The formula's columns as numbers and categories, with NaN for what is unusable, and the reasons for that."""
        formula = Formula.parse(self.formula)
        reasons = []
        table = _typed_columns(formula, covariates)
        for name, column in list(table.items()):
            if n_missing := column.isna().sum():
                reasons.append(f"{name!r} is missing in {n_missing:,}")
            if name in self.levels:
                written = column.astype(object).map(name_of, na_action="ignore")
                codes = pd.Index(map(name_of, self.levels[name]), dtype=object).get_indexer(written)
                table[name] = pd.Categorical.from_codes(codes, self.levels[name])
                if len(unseen := written[column.notna() & (codes < 0)]):
                    reasons.append(
                        f"{name!r} has an unseen category in {len(unseen):,}, such as {unseen.iloc[0]!r:.40}"
                    )
                continue
            if n_missing < len(column) and column.dtype.kind != ("M" if name in self.dates else "f"):
                raise InputError(f"{name!r} must hold {'dates' if name in self.dates else 'numbers'}, as in training.")
            numbers = as_years(column) if column.dtype.kind == "M" else column.astype(float)
            # A spline says nothing beyond its ends, so it stays level there.
            table[name] = numbers.clip(*self.ranges[name]) if formula.is_curved(name) else numbers
        return table, reasons

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """Rows × `terms` for a table from `read`, with the intercept first. A row that can't be used is all NaN."""
        matrix = np.full((len(table), len(self.terms)), np.nan)
        complete = table.notna().all(axis=1).to_numpy()
        if complete.any():
            matrix[complete] = self._evaluate(table[complete])
        matrix[~np.isfinite(matrix).all(axis=1)] = np.nan
        return matrix

    def apply(self, covariates: pd.DataFrame) -> tuple[np.ndarray, str | None]:
        """The `matrix` of any table, and if some rows can't be used, the start of a sentence on how many and why."""
        table, reasons = self.read(covariates)
        matrix = self.matrix(table)
        unusable = np.isnan(matrix[:, 0])
        if n_undefined := (unusable & table.notna().all(axis=1)).sum():
            reasons.append(f"the formula isn't finite in {n_undefined:,}")
        return matrix, f"{unusable.sum():,} of {len(table):,} rows ({'; '.join(reasons)})" if reasons else None

    def redundancy(self, matrix: np.ndarray) -> str | None:
        """A sentence on the first column that is constant, or that follows from the ones before it."""
        names = list(self.terms)
        rows = matrix[~np.isnan(matrix[:, 0])]
        if lone := [name for name, values in (self.levels | self.ranges).items() if len(set(values)) == 1]:
            return f"{lone[0]!r} is constant in the {len(rows):,} rows that can be used."
        if len(rows) <= len(names):
            return f"The formula makes {len(names):,} columns, which is too many for {len(rows):,} rows."
        centred = rows[:, 1:] - rows[:, 1:].mean(axis=0)
        if (constant := np.ptp(centred, axis=0) == 0).any():
            return f"{names[1 + constant.argmax()]!r} is constant in the {len(rows):,} rows that can be used."
        triangle: Any = np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")
        if not (dependent := np.abs(triangle.diagonal()) < _DEPENDENT).any():
            return None
        at = dependent.argmax()
        weights = np.linalg.solve(triangle[:at, :at], triangle[:at, at])
        others = dict.fromkeys(self.terms[names[1 + each]] for each in np.flatnonzero(np.abs(weights) > 1e-6))
        return f"{names[1 + at]!r} is collinear with {', '.join(others)}, so their effects can't be told apart."

    def _evaluate(self, table: pd.DataFrame) -> Any:
        from formulaic import ModelSpec

        spec = ModelSpec.from_spec(
            self.formula, transform_state=deepcopy(self.state), na_action="ignore", output="numpy"
        )
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                return spec.get_model_matrix(table, context={name: getattr(np, name) for name in _MATHS})
        except Exception as error:
            hint = " Dates count in years, such as 2024.5." if self.dates else ""
            message = f"The formula {self.formula!r} doesn't fit the data: {_first_line(error)}.{hint}"
            raise InputError(message) from None


def _typed_columns(formula: Formula, covariates: pd.DataFrame) -> pd.DataFrame:
    names = [str(name) for name in covariates.columns]
    for name in formula.columns:
        if names.count(name) != 1:
            listed = ", ".join(names[:30])
            raise InputError(f"The formula needs one column {name!r}, and the covariates have: {listed}.")
    table = covariates.set_axis(names, axis=1).reset_index(drop=True)
    return pd.DataFrame({name: typed(table[name]) for name in formula.columns})


def _levels(column: pd.Series, calls: set[str]) -> list[Any]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = column.cat.remove_unused_categories().cat.categories.tolist()
    else:
        values = natural_order(column)
        is_number = pd.to_numeric(column, errors="coerce").notna()
        if "C" not in calls and 0.5 < is_number.mean() < 1:
            raise InputError(
                f"{column.name!r} holds numbers, but not in {(~is_number).sum():,} row(s), such as "
                f"{column[~is_number].iloc[0]!r:.40}. Blank those, or write C({column.name}) for categories."
            )
        if "C" not in calls and is_number.all() and len(values) > _MOST_NUMBERED:
            raise InputError(
                f"{column.name!r} holds {len(values):,} different numbers, written as text. Convert them with "
                f"pandas.to_numeric, or write C({column.name}) for categories."
            )
    plain = [int(each) if isinstance(each, float) and each.is_integer() else each for each in values]
    return list({name_of(each): each if isinstance(each, int | float) else str(each) for each in plain}.values())


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")[:300]
