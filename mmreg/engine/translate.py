"""Turns plain Python into numba functions, and fingerprints everything that decides what they compute.

numba's own cache watches one source file, so an edited helper or captured value would go unnoticed. Here a function
is copied with every function that it mentions translated in turn, and is named after a hash of all of them.
"""

import dis
import functools
import hashlib
import uuid
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
from numba.extending import is_jitted

from mmreg.engine import vectors
from mmreg.engine.inlining import InlineOnly
from mmreg.errors import PluginError

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: Any = {
    "error_model": "numpy",
    # Not "nnan" or "ninf": the samplers look for NaN, and a forbidden move weighs -inf.
    "fastmath": {"arcp", "contract", "nsz", "reassoc"},
    "no_cfunc_wrapper": True,
}
_KNOWN_TO_NUMBA = {"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator", "random", "scipy"}
_VECTORS_SOURCE = Path(vectors.__file__).read_bytes()
_PROCESS = uuid.uuid4().hex
_dispatchers: dict[str, Any] = {}
_opaque_objects: dict[int, Any] = {}


class Translation(NamedTuple):
    value: Any
    fingerprint: str
    cacheable: bool = True


def allocating(function: Function) -> Function:
    """Let a function that runs inside a sweep, and all that it calls, create arrays. Without this it runs faster."""
    if isinstance(function, FunctionType) or is_jitted(function):
        vars(function)["mmreg_allocates"] = True
    return function


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def translate(value: Any, allocates: bool, callers: tuple[Any, ...] = (), names: tuple[str, ...] = ()) -> Translation:
    """What compiled code should see in place of `value`. `names` are the attributes that it may look up there."""
    if is_jitted(value):
        source: Any = value.py_func
        return _translate_function(source, allocates or hasattr(value, "mmreg_allocates"), callers)
    if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic | np.dtype):
        return Translation(value, repr(value))
    if isinstance(value, list) and all(isinstance(item, int | float | np.number) for item in value):
        value = np.array(value)
    if isinstance(value, np.ndarray):
        frozen = value.copy()
        small = frozen.nbytes <= 10**6  # numba refers to a larger one by its address in this process
        return Translation(frozen, digest(value.dtype, value.shape, hashlib.sha256(frozen.tobytes()).digest()), small)
    if isinstance(value, tuple):
        items = [translate(item, allocates, callers) for item in value]
        rebuilt = getattr(value, "_make", tuple)(item.value for item in items)
        return _combine(rebuilt, items, getattr(value, "_fields", ()))
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
    if isinstance(value, np.ufunc) or (home.partition(".")[0] in _KNOWN_TO_NUMBA and _is_library_object(value)):
        return Translation(value, digest(home, getattr(value, "__name__", None) or repr(value)))
    if home == vectors.__name__:
        return Translation(value, digest(_VECTORS_SOURCE, value.__name__))
    if isinstance(value, FunctionType):
        return _translate_function(value, allocates, callers)
    if isinstance(value, ModuleType | SimpleNamespace) or (is_dataclass(value) and hasattr(value, "__dict__")):
        return _translate_namespace(value, allocates, callers, names)
    # There is no telling what this computes, so trust it only while this very object lives.
    _opaque_objects[id(value)] = value
    return Translation(value, digest(_PROCESS, id(value)), cacheable=False)


def _is_library_object(value: Any) -> bool:
    """False for what users make with a library, such as the result of `numba.vectorize`."""
    return not hasattr(value, "__wrapped__") or value.__wrapped__.__module__.partition(".")[0] in _KNOWN_TO_NUMBA


def _translate_function(function: FunctionType, allocates: bool, callers: tuple[Any, ...]) -> Translation:
    code, default_values = _without_keyword_only(function)
    if function in callers:
        raise PluginError(f"{function.__name__} calls itself ({code.co_filename}, line {code.co_firstlineno}).")
    allocates = allocates or hasattr(function, "mmreg_allocates")
    names = tuple(name for inner in _nested(code) for name in inner.co_names)

    def inner(value: Any) -> Translation:
        return translate(value, allocates, (*callers, function), names)

    scope = {name: inner(function.__globals__[name]) for name in _global_names(code) if name in function.__globals__}
    cells = [inner(cell.cell_contents) for cell in function.__closure__ or ()]
    defaults = [inner(value) for value in default_values]
    whole = _combine(None, [*scope.values(), *cells, *defaults], _describe(code), list(scope), allocates)
    if whole.fingerprint not in _dispatchers:
        copy = FunctionType(
            code,
            {"__name__": __name__} | {name: item.value for name, item in scope.items()},
            argdefs=tuple(item.value for item in defaults),
            closure=tuple(CellType(item.value) for item in cells),
        )
        # Symbols from cached kernels meet in one process, and the linker takes equal names for equal code.
        copy.__qualname__ = f"{function.__name__}_{whole.fingerprint}"
        options = OPTIONS | {"_nrt": allocates, "forceinline": True, "no_cpython_wrapper": True}
        _dispatchers[whole.fingerprint] = numba.njit(copy, pipeline_class=InlineOnly, **options)
    return whole._replace(value=_dispatchers[whole.fingerprint])


def _without_keyword_only(function: FunctionType) -> tuple[CodeType, tuple[Any, ...]]:
    """The code and its defaults, with keyword-only arguments made ordinary ones, since numba misplaces them."""
    code = function.__code__
    keywords = function.__kwdefaults__ or {}
    n_arguments = code.co_argcount + code.co_kwonlyargcount
    added = [keywords.get(name) for name in code.co_varnames[code.co_argcount : n_arguments]]
    return code.replace(co_argcount=n_arguments, co_kwonlyargcount=0), (*(function.__defaults__ or ()), *added)


def _translate_namespace(space: Any, allocates: bool, callers: tuple[Any, ...], names: tuple[str, ...]) -> Translation:
    """A module that holds the attributes in use, so that `helpers.f(x)` and `self.power` work as `f(x)` and 2 do."""
    attributes = vars(space)
    callers = (*callers, space)
    used = {
        name: translate(attributes[name], allocates, callers, names)
        for name in dict.fromkeys(names)
        if name in attributes
        and (isinstance(attributes[name], FunctionType) or not _is_among(attributes[name], callers))
    }
    stand_in = ModuleType(getattr(space, "__name__", type(space).__name__))
    vars(stand_in).update({name: item.value for name, item in used.items()})
    return _combine(stand_in, list(used.values()), list(used))


def _is_among(value: Any, others: tuple[Any, ...]) -> bool:
    return any(value is other for other in others)


def _combine(value: Any, parts: list[Translation], *extras: Any) -> Translation:
    fingerprint = digest([part.fingerprint for part in parts], extras)
    return Translation(value, fingerprint, all(part.cacheable for part in parts))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@functools.cache
def _global_names(code: CodeType) -> list[str]:
    steps = (step for inner in _nested(code) for step in dis.get_instructions(inner))
    return sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})


def _describe(code: CodeType) -> list[Any]:
    """Bytecode rather than source: it is what runs, even after the file changes, and a notebook's has no file."""
    return [
        (
            inner.co_code,
            inner.co_names,
            inner.co_varnames,
            inner.co_argcount,
            [constant for constant in inner.co_consts if not isinstance(constant, CodeType)],
        )
        for inner in _nested(code)
    ]
