"""Computes a formula's factors on a table, with formulaic's transforms.

formulaic's own evaluation isn't used. It gives a repeated call its state only once, shares one state between names
that differ only in punctuation, and lets one infinite value spoil the state for every row.
"""

import ast
import operator
import re
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.categories import respell
from mmreg.data.cycles import calendar_period
from mmreg.data.formula_syntax import CURVES, MATHS, OPERATORS, Formula
from mmreg.errors import InputError

_STATEFUL = (*CURVES, "center", "scale")
_BOUNDS = {"lower_bound", "upper_bound"}


@dataclass
class FactorEvaluator:
    """Evaluates one checked factor. A transform that has no state yet learns it from the rows where it is defined."""

    formula: Formula
    table: pd.DataFrame
    """What C reads."""
    values: pd.DataFrame
    """What everything else reads: the table, but with numbers in the columns that only C makes categories of."""
    dates: list[str]
    states: dict[str, Any]
    """By call, as it is written, what its transform learnt."""
    undefined: np.ndarray = field(init=False)
    """The rows in which a transform was given something that isn't finite."""

    def __post_init__(self) -> None:
        self.undefined = np.zeros(len(self.table), bool)

    def evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                return self.values[self.formula.column_of(node)]
            case ast.Constant(value=value):
                return value
            case ast.List(elts=items):
                return [self.evaluate(item) for item in items]
            case ast.UnaryOp(op=sign, operand=operand):
                return OPERATORS[type(sign)](self.evaluate(operand))
            case ast.BinOp(left=left, op=sign, right=right):
                return OPERATORS[type(sign)](self.evaluate(left), self.evaluate(right))
            case ast.Compare():
                return self._compare(node)
        assert isinstance(node, ast.Call), "Formula.parse allows nothing else"
        return self._call(node)

    def _compare(self, node: ast.Compare) -> Any:
        sides = [self.evaluate(side) for side in (node.left, *node.comparators)]
        for side in sides:
            if isinstance(getattr(side, "dtype", None), pd.CategoricalDtype):
                sides = respell(sides, side.dtype.categories)
        results = [OPERATORS[type(sign)](sides[place], sides[place + 1]) for place, sign in enumerate(node.ops)]
        return reduce(operator.and_, results)

    def _call(self, call: ast.Call) -> Any:
        from formulaic.transforms import TRANSFORMS

        name = ast.unparse(call.func).removeprefix("np.")
        arguments = [self.evaluate(argument) for argument in call.args]
        options = {str(named.arg): self.evaluate(named.value) for named in call.keywords}
        if name in MATHS:
            return getattr(np, name)(*arguments, **options)
        if name == "contr.treatment":
            return TRANSFORMS["contr"].treatment(*arguments, **options)
        if name == "C":
            return self._categories(call, arguments[1:], options)
        if name in _STATEFUL:
            return self._transform(call, arguments[0], arguments[1:], options)
        return TRANSFORMS[name](*arguments, **options)

    def _categories(self, call: ast.Call, arguments: list[Any], options: dict[str, Any]) -> Any:
        from formulaic.transforms import C

        column = self.table[self.formula.column_of(call.args[0])]
        for contrast in (*arguments, *options.values()):
            if hasattr(contrast, "base"):
                [contrast.base] = respell([contrast.base], column.cat.categories)
        if options.get("levels") is not None:
            options["levels"] = respell(options["levels"], column.cat.categories)
        return C(column, *arguments, **options)

    def _transform(self, call: ast.Call, data: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        from formulaic.transforms import TRANSFORMS

        name = ast.unparse(call.func)
        transform = TRANSFORMS[name]
        state = self.states.setdefault(self.formula.written(call), {})
        if np.ndim(data) != 1:  # the columns of a curve
            return transform(data, *arguments, **options, _state=state)
        numbers = _as_floats(data, self.formula.written(call))
        self.undefined |= ~np.isfinite(numbers)
        defined = numbers[~self.undefined]
        if not state:
            state |= self._first_state(call, defined, options)
            transform(defined, *arguments, **options, _state=state)
        if "range" in state:
            numbers = numbers.clip(*state["range"])
        if name == "bs":
            options.setdefault("extrapolation", "clip")
        return transform(np.where(self.undefined, 0, numbers), *arguments, **options, _state=state)

    def _first_state(self, call: ast.Call, defined: np.ndarray, options: dict[str, Any]) -> dict[str, Any]:
        """What a transform must be told before it learns: a cycle's bounds, or the range in which a curve bends."""
        name = ast.unparse(call.func)
        if not len(defined):
            raise InputError(f"{self.formula.written(call.args[0])} isn't finite in any row.")
        if name == "cc":
            return self._cycle_bounds(call, defined, options)
        if name in CURVES and "extrapolation" not in options:
            return {"range": [float(defined.min()), float(defined.max())]}  # a curve says nothing beyond its data
        return {}

    def _cycle_bounds(self, call: ast.Call, defined: np.ndarray, options: dict[str, Any]) -> dict[str, float]:
        if _BOUNDS.issubset(options):
            return {}
        column = self.formula.column_of(call.args[0])
        period = 1 if column in self.dates else calendar_period(column or "", defined)  # dates count in years
        if period is None or _BOUNDS.intersection(options):
            raise InputError(
                f"{self.formula.written(call)} needs to know where its cycle starts and where it starts again. Give "
                "both, as in lower_bound=1, upper_bound=13 for months, or lower_bound=0, upper_bound=360 for degrees."
            )
        start = float(defined.min())
        return {"lower_bound": start, "upper_bound": start + period}


def _as_floats(data: Any, call: str) -> np.ndarray:
    if isinstance(getattr(data, "dtype", None), pd.CategoricalDtype):
        categories = data.dtype.categories
        if categories.dtype.kind not in "biuf":
            raise InputError(f"{call} needs numbers, not categories such as {categories[0]!r:.40}.")
    return np.asarray(data, float)


def states_by_written_call(formula: Formula, states: dict[str, Any]) -> dict[str, Any]:
    """The states of a design of version 1, whose keys have _ for every character that a Python name can't hold."""
    found = {}
    for call in formula.calls(_STATEFUL):
        written = formula.written(call)
        key = re.sub("`([^`]+)`", _as_python_name, written)
        if key in states:
            found[written] = states[key]
    return found


def _as_python_name(quoted: re.Match[str]) -> str:
    name = re.sub(r"\W", "_", quoted[1])
    return f"_{name}" if name[0].isdigit() else name
