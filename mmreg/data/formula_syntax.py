"""Reads a formula such as `rating + bs(day, df=10)`.

A formula may come from a saved file, so each of its parts is checked to be nothing but columns, constants, arithmetic
and the functions listed here.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mmreg.errors import InputError

_CURVES = ("bs", "cr", "cc", "poly")
MATHS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
_FUNCTIONS = (*_CURVES, "C", "contr.treatment", "I", "center", "scale", *MATHS)
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr)
_MOST_DEGREES = 100  # each degree of freedom is a column of the matrix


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
            raise InputError(f"Can't read the formula {text!r}: {first_line(error)}. {example}") from None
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
        (name in _FUNCTIONS or name.removeprefix("np.") in MATHS)
        and not any(each.startswith("_") for each in names)
        and (name != "C" or (bool(call.args) and isinstance(call.args[0], ast.Name)))
        and max(numbers, default=0) <= _MOST_DEGREES
    )


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")[:300]
