"""The base of everything that users configure: each setting is declared once, as an annotated field."""

import ast
import inspect
import math
import textwrap
from collections.abc import Collection
from dataclasses import MISSING, dataclass, field, fields
from functools import lru_cache
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator

from mmreg.errors import InputError


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class Settings(BaseEstimator):
    """Turns annotated fields into the constructor, from which come scikit-learn's parameters and Hydra's schema."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(cls, kw_only=True, eq=False, repr=False)
        cls.__doc__ = _Help(cls.__doc__ or "")  # type: ignore[assignment]


class _Help:
    """A class's docstring, followed by those of its settings. It reads the source, so it is made on demand."""

    def __init__(self, summary: str) -> None:
        self._summary = inspect.cleandoc(summary)

    def __get__(self, instance: Any, cls: type) -> str:
        texts = {name: text for parent in reversed(cls.__mro__) for name, text in _field_docstrings(parent).items()}
        lines = [
            f"{each.name}{'' if each.default is MISSING else f' : default {each.default!r}'}\n"
            + textwrap.indent(textwrap.fill(texts.get(each.name, ""), 100), "    ")
            for each in fields(cls)
        ]
        return "\n".join([self._summary, "", "Parameters", "----------", *lines]) if lines else self._summary


@lru_cache
def _field_docstrings(cls: type) -> dict[str, str]:
    try:
        body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body if issubclass(cls, Settings) else []  # type: ignore[attr-defined]
    except (OSError, TypeError, SyntaxError):  # a class typed at a prompt has no source
        return {}
    return {
        ast.unparse(setting.target): " ".join(str(text.value.value).split())
        for setting, text in pairwise(body)
        if isinstance(setting, ast.AnnAssign) and isinstance(text, ast.Expr) and isinstance(text.value, ast.Constant)
    }


def changed_settings(settings: Settings) -> list[str]:
    """The names of those that aren't at their defaults."""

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
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        choices = 'a number above 0 or "auto"' if or_auto else "a number above 0"
        raise InputError(f"{name} must be {choices}, not {value!r}.")


def require_switch(name: str, value: Any, *, or_auto: bool = False) -> None:
    if not isinstance(value, bool | np.bool_) and not (or_auto and is_auto(value)):
        choices = 'true, false or "auto"' if or_auto else "true or false"
        raise InputError(f"{name} must be {choices}, not {value!r}.")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} can't be {value!r}. Choose from: {', '.join(choices)}.")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
