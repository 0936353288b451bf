"""Reads a formula such as `rating + bs(day, df=10)`.

formulaic expands the formula into terms, each a product of *factors*. A formula may come from a saved file, so every
factor is checked to be nothing but columns, constants, arithmetic and the functions listed here.
"""

import ast
import keyword
import operator
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from mmreg.errors import InputError

CURVES = ("bs", "cr", "cc", "poly")
MATHS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
_FUNCTIONS = (*CURVES, "C", "contr.treatment", "I", "center", "scale", *MATHS)
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_MOST_DEGREES = 100  # each degree of freedom is a column of the matrix
_EXAMPLE = 'Write one like "treatment * party + bs(day, df=10)", with `backticks` around names that have spaces.'
_STRING_OR_QUOTED_NAME = re.compile(r""""[^"]*"|'[^']*'|`(?P<name>[^`]+)`""")
_ALIAS = re.compile(r"_quoted_\d+_")


class Factor(NamedTuple):
    label: str
    """How the factor is written in the names of the matrix's columns."""
    code: ast.expr


class Use(NamedTuple):
    """One place where a formula reads a column."""

    column: str
    functions: tuple[str, ...]
    """The functions around the column there, outermost first."""

    @property
    def is_category(self) -> bool:
        return self.functions[-1:] == ("C",)


@dataclass(frozen=True)
class Formula:
    """A formula that has been checked. Make one with `Formula.parse`."""

    text: str
    factors: dict[str, list[Factor]]
    """Each term's factors. The intercept is left out."""
    aliases: dict[str, str]
    """The column that each alias stands for. formulaic confuses names in backticks, so it is given aliases."""

    @classmethod
    def parse(cls, text: Any) -> "Formula":
        if not isinstance(text, str):
            raise InputError(f"The formula must be text, not {text!r:.60}. {_EXAMPLE}")
        if "`1`" in text:
            raise InputError("A formula takes a column called 1 for the intercept. Rename the column.")
        aliased, aliases = _with_aliases(text)
        factors = {}
        for term in _expand(aliased, aliases, text):
            own = [_read_factor(factor, aliases) for factor in term.factors]
            factors[_name_of_term(own)] = own
        has_intercept = factors.pop("1", None) is not None
        formula = cls(text, factors, aliases)
        if not formula.columns or not has_intercept:  # listing the columns checks every factor
            raise InputError(f"The formula {text!r} must name a column, and keep its intercept. {_EXAMPLE}")
        return formula

    @property
    def terms(self) -> dict[str, list[str]]:
        """The columns that each term reads."""
        return {term: _distinct_columns(self._uses_in(factors)) for term, factors in self.factors.items()}

    @property
    def columns(self) -> list[str]:
        return _distinct_columns(self._uses())

    def uses_of(self, column: str) -> list[Use]:
        return [use for use in self._uses() if use.column == column]

    def is_curved(self, column: str) -> bool:
        return any(function in CURVES for use in self.uses_of(column) for function in use.functions)

    def baseline(self, column: str) -> Any:
        """The category that `contr.treatment` names for a column, or None."""
        for call in self.calls(["C"]):
            if self.column_of(call.args[0]) != column:
                continue
            given = [argument for each in _calls_in(call, ["contr.treatment"]) for argument in _arguments(each)]
            if given and isinstance(given[0], ast.Constant):
                return given[0].value
        return None

    def calls(self, functions: Collection[str]) -> Iterator[ast.Call]:
        """Every call of one of these functions."""
        for factors in self.factors.values():
            for factor in factors:
                yield from _calls_in(factor.code, functions)

    def column_of(self, node: ast.expr) -> str | None:
        """The column that a node names, or None if the node is anything but a name."""
        return self.aliases.get(node.id, node.id) if isinstance(node, ast.Name) else None

    def written(self, node: ast.expr) -> str:
        """A part of a factor, as a user would write it."""
        return _without_aliases(ast.unparse(node), self.aliases)

    def refuse_lost_arithmetic(self) -> None:
        """Refuse `x**2`, `x * x` and `x - y`. They look like arithmetic, but between terms each is merely x."""
        from formulaic.parser import DefaultFormulaParser

        aliased, _ = _with_aliases(self.text)
        for node in _operations(DefaultFormulaParser().get_ast(aliased)):
            symbol = node.operator.symbol
            left, right = (_operands(side) for side in node.args)
            if symbol in ("**", "^") and len(left) == 1:
                meant = f"{min(left)}**{min(right)}"
            elif symbol in ("*", ":") and len(left) == 1 and left == right:
                meant = f"{min(left)}**2"
            elif symbol == "-" and not right <= left:
                meant = f"... - {min(right - left)}"
            else:
                continue
            advice = f"For arithmetic, write I({_without_aliases(meant, self.aliases)})."
            if symbol == "-":
                advice += " Put `backticks` around a name that has a hyphen."
            raise InputError(f"In the formula {self.text!r}, {symbol} acts on terms, and so does nothing. {advice}")

    def _uses(self) -> list[Use]:
        return [use for factors in self.factors.values() for use in self._uses_in(factors)]

    def _uses_in(self, factors: list[Factor]) -> list[Use]:
        return [use for factor in factors for use in self._uses_under(factor.code, ())]

    def _uses_under(self, node: ast.expr, functions: tuple[str, ...]) -> Iterator[Use]:
        parts = _allowed_parts(node)
        if parts is None:
            raise InputError(
                f"A formula can't have {self.written(node)[:60]}. It takes columns, arithmetic on them, comparisons, "
                f"and the functions {', '.join(_FUNCTIONS)}. C takes a plain column, and df is at most {_MOST_DEGREES}."
                " Put `backticks` around a name that has a dot."
            )
        column = self.column_of(node)
        if column is not None:
            yield Use(column, functions)
        if isinstance(node, ast.Call):
            functions = (*functions, ast.unparse(node.func))
        for part in parts:
            yield from self._uses_under(part, functions)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")[:300]


def _with_aliases(text: str) -> tuple[str, dict[str, str]]:
    """The formula with a plain name for each one in backticks, and the column that each alias stands for."""
    alias_of: dict[str, str] = {}

    def plain_name(match: re.Match[str]) -> str:
        name = match["name"]
        if name is None:
            return match[0]
        if name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("_"):
            return f" {name} "
        alias_of.setdefault(name, f"_quoted_{len(alias_of)}_")
        return f" {alias_of[name]} "

    aliased = _STRING_OR_QUOTED_NAME.sub(plain_name, text)
    return aliased, {alias: name for name, alias in alias_of.items()}


def _without_aliases(text: str, aliases: dict[str, str]) -> str:
    return _ALIAS.sub(lambda alias: f"`{aliases.get(alias[0], alias[0])}`", text)


def _expand(aliased: str, aliases: dict[str, str], text: str) -> Any:
    import formulaic  # slow to import, and most runs have no formula

    try:
        terms = formulaic.Formula(aliased)
    except Exception as error:  # formulaic lets several of Python's own errors through
        reason = _ALIAS.sub(lambda alias: aliases.get(alias[0], alias[0]), first_line(error))
        raise InputError(f"Can't read the formula {text!r}: {reason}. {_EXAMPLE}") from None
    if not isinstance(terms, formulaic.SimpleFormula):
        raise InputError(f"The formula must be text with one side, since the shares are the outcome. {_EXAMPLE}")
    return terms


def _read_factor(factor: Any, aliases: dict[str, str]) -> Factor:
    if factor.eval_method.value == "lookup":
        return Factor(aliases.get(factor.expr, factor.expr), ast.Name(factor.expr))
    return Factor(_without_aliases(factor.expr, aliases), ast.parse(factor.expr, mode="eval").body)


def _name_of_term(factors: list[Factor]) -> str:
    labels = [f"`{factor.label}`" if ":" in factor.label else factor.label for factor in factors]
    return ":".join(labels)


def _distinct_columns(uses: list[Use]) -> list[str]:
    return list(dict.fromkeys(use.column for use in uses))


def _allowed_parts(node: ast.expr) -> list[ast.expr] | None:
    """The expressions directly inside a node, or None if a formula may not have such a node."""
    match node:
        case ast.Name() | ast.Constant(value=str() | bool() | int() | float() | None):
            return []
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in OPERATORS:
            return [operand]
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATORS and _is_on_a_column(node):
            return [left, right]
        case ast.Compare(left=left, ops=signs, comparators=others) if all(type(sign) in OPERATORS for sign in signs):
            return [left, *others]
        case ast.List(elts=items):
            return items
        case ast.Call() if _is_known_call(node):
            return _arguments(node)
    return None


def _is_on_a_column(node: ast.BinOp) -> bool:
    """Arithmetic on constants alone could make a vast number, list or text."""
    has_column = any(isinstance(part, ast.Name) for part in ast.walk(node))
    return has_column and not isinstance(node.left, ast.List)


def _is_known_call(call: ast.Call) -> bool:
    name = ast.unparse(call.func)
    if name not in _FUNCTIONS and name.removeprefix("np.") not in MATHS:
        return False
    if any(named.arg is None or named.arg.startswith("_") for named in call.keywords):
        return False
    if name == "C":
        return bool(call.args) and isinstance(call.args[0], ast.Name)
    if name == "contr.treatment":
        return True
    if not call.args:
        return False
    sizes = [*call.args[1:], *(named.value for named in call.keywords if named.arg in ("df", "degree"))]
    return name not in CURVES or not any(map(_is_too_many_degrees, sizes))


def _is_too_many_degrees(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float) and node.value > _MOST_DEGREES


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(named.value for named in call.keywords)]


def _calls_in(node: ast.expr, functions: Collection[str]) -> list[ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Call) and ast.unparse(part.func) in functions]


def _operations(node: Any) -> Iterator[Any]:
    """The nodes of formulaic's syntax tree that have an operator between two sides."""
    sides = getattr(node, "args", [])
    if len(sides) == 2:
        yield node
    for side in sides:
        yield from _operations(side)


def _operands(node: Any) -> set[str]:
    """The factors and numbers under a node of formulaic's syntax tree."""
    if hasattr(node, "args"):
        return {operand for side in node.args for operand in _operands(side)}
    return {str(node)}
