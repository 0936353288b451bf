"""The base of everything that users configure: each setting is declared once, as an annotated field."""

import ast
import inspect
import math
import textwrap
from collections.abc import Collection
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import lru_cache
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator

from mmreg.errors import InputError

_HELP_WIDTH = 100  # characters


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class Settings(BaseEstimator):
    """Turns annotated fields into the constructor, from which come scikit-learn's parameters and Hydra's schema."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(cls, kw_only=True, eq=False, repr=False)
        cls.__doc__ = _Help(cls.__doc__ or "")  # type: ignore[assignment]


class _Help:
    """A class's docstring, followed by its settings' docstrings. They are read from the source, and only on demand."""

    def __init__(self, summary: str) -> None:
        self.summary = inspect.cleandoc(summary)

    def __get__(self, instance: Any, cls: type) -> str:
        docstrings: dict[str, str] = {}
        for parent in reversed(cls.__mro__):
            docstrings |= _field_docstrings(parent)
        entries = [_help_entry(setting, docstrings.get(setting.name, "")) for setting in fields(cls)]
        if not entries:
            return self.summary
        return "\n".join([self.summary, "", "Parameters", "----------", *entries])


def summary_of(cls: type[Settings]) -> str:
    """The class's own docstring, without its settings', for which the source would have to be parsed."""
    docstring = vars(cls)["__doc__"]
    return docstring.summary if isinstance(docstring, _Help) else docstring or ""


def _help_entry(setting: Field[Any], docstring: str) -> str:
    heading = setting.name if setting.default is MISSING else f"{setting.name} : default {setting.default!r}"
    text = textwrap.indent(textwrap.fill(docstring, _HELP_WIDTH), "    ")
    return f"{heading}\n{text}"


@lru_cache
def _field_docstrings(cls: type) -> dict[str, str]:
    """By name, the string that follows each annotated field in a class's own body."""
    if not issubclass(cls, Settings):
        return {}
    try:
        module: Any = ast.parse(textwrap.dedent(inspect.getsource(cls)))
    except (OSError, TypeError, SyntaxError):  # a class typed at a prompt has no source
        return {}
    docstrings = {}
    for setting, text in pairwise(module.body[0].body):
        if isinstance(setting, ast.AnnAssign) and isinstance(text, ast.Expr) and isinstance(text.value, ast.Constant):
            words = str(text.value.value).split()
            docstrings[ast.unparse(setting.target)] = " ".join(words)
    return docstrings


def changed_settings(settings: Settings) -> list[str]:
    """The names of the settings that aren't at their defaults."""

    def plain(value: Any) -> Any:
        return tuple(value) if isinstance(value, list | np.ndarray) else value

    return [each.name for each in fields(settings) if plain(getattr(settings, each.name)) != each.default]


def require_whole(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")


def require_positive(name: str, value: Any, *, or_auto: bool = False) -> None:
    if or_auto and is_auto(value):
        return
    if not _is_finite_number(value) or float(value) <= 0:
        choices = 'a number above 0 or "auto"' if or_auto else "a number above 0"
        raise InputError(f"{name} must be {choices}, not {value!r}.")


def _is_finite_number(value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    try:
        return math.isfinite(value)
    except OverflowError:  # an integer beyond the range of floats
        return False


def require_switch(name: str, value: Any, *, or_auto: bool = False) -> None:
    if or_auto and is_auto(value):
        return
    if not isinstance(value, bool | np.bool_):
        choices = 'true, false or "auto"' if or_auto else "true or false"
        raise InputError(f"{name} must be {choices}, not {value!r}.")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} can't be {value!r}. Choose from: {', '.join(choices)}.")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
