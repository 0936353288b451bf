"""Finds a compiled kernel again by the outline of a call, for a fitted model that is asked the same thing many times.

Translating a function and typing its arguments take far longer than sampling one document does.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import is_jitted

_MOST_KEPT = 256  # a plugin that captures a new number in every call mustn't fill the memory


class _Kept(NamedTuple):
    compiled: Callable[..., Any]
    function: Callable[..., Any]
    """Kept alive, so that no later object gets an id that is in the outline."""


class _NoOutline(Exception):
    """A function has captured something whose content could change unseen, such as an array."""


class KeptKernels:
    """Globals aren't read again: a kernel stays as it was when its model first used it."""

    def __init__(self) -> None:
        self._by_outline: dict[Hashable, _Kept] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Within the block, and on this thread, `compile_kernel` looks here first."""
        token = kernels_in_use.set(self)
        try:
            yield
        finally:
            kernels_in_use.reset(token)

    def find(
        self, function: Callable[..., Any], arguments: Any, options: Hashable, build: Callable[[], Callable[..., Any]]
    ) -> Callable[..., Any]:
        """What `build` gave for an earlier call with the same code, types of `arguments` and `options`."""
        try:
            outline = _outline_of_code(function), _outline_of_types(arguments), options
        except _NoOutline:
            return build()
        if outline in self._by_outline:
            return self._by_outline[outline].compiled
        compiled = build()
        if len(self._by_outline) < _MOST_KEPT:
            self._by_outline[outline] = _Kept(compiled, function)
        return compiled


kernels_in_use: ContextVar[KeptKernels | None] = ContextVar("kernels_in_use", default=None)


def _outline_of_code(value: Any) -> Any:
    """Equal for two closures that are made by the same code from the same functions and numbers."""
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        captured = (*cells, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        return id(value.__code__), id(value.__globals__), tuple(vars(value)), *map(_outline_of_code, captured)
    if value is None or isinstance(value, int | float | str | np.number):
        return type(value), repr(value)
    if is_jitted(value):
        return id(value)
    raise _NoOutline


def _outline_of_types(value: Any) -> Hashable:
    """Equal only for values that have the same type in numba."""
    if type(value) is np.ndarray:
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_outline_of_types, value)
    return numba.typeof(value)
