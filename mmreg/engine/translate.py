"""Turns plain Python into numba functions, and fingerprints everything that decides what they compute.

numba's own cache watches one source file, so an edited helper or captured value would go unnoticed. Here a function
is copied with every function that it mentions translated in turn, and is named after a hash of all of them.

Checkpoints store the fingerprints of users' functions, so a change to what is hashed keeps old ones from resuming.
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

from mmreg.engine import batch_vectors, vectors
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
_WITH_INTRINSICS = {vectors.__name__, batch_vectors.__name__}
_INTRINSICS_SOURCE = Path(vectors.__file__).read_bytes() + Path(batch_vectors.__file__).read_bytes()
_INTRINSICS_DIGEST = hashlib.sha256(_INTRINSICS_SOURCE).hexdigest()
_MOST_EMBEDDED_BYTES = 10**6  # numba refers to a larger array by its address, which holds in one process only
_PROCESS = uuid.uuid4().hex
_dispatchers: dict[str, Any] = {}  # by fingerprint
_opaque_objects: dict[int, Any] = {}  # kept alive, so that no later object gets the id in a fingerprint


class Translation(NamedTuple):
    value: Any
    """What compiled code sees in place of the original."""
    fingerprint: str
    cacheable: bool = True
    """False if the compiled code is valid in this process only."""


def allocating(function: Function) -> Function:
    """Let a function that runs inside a sweep, and all that it calls, create arrays. That slows the function down."""
    if isinstance(function, FunctionType) or is_jitted(function):
        vars(function)["mmreg_allocates"] = True
    return function


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def translate(value: Any, allocates: bool, callers: tuple[Any, ...] = (), names: tuple[str, ...] = ()) -> Translation:
    """What compiled code should see in place of `value`.

    `allocates` lets a function create arrays. `callers` are the functions and modules through which `value` was
    reached, and `names` are the attributes that the last of the callers looks up.
    """
    if is_jitted(value):
        source: Any = value.py_func
        return _translate_function(source, allocates or hasattr(value, "mmreg_allocates"), callers)
    if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic | np.dtype):
        return Translation(value, repr(value))
    if isinstance(value, np.ndarray) or _is_list_of_numbers(value):
        return _translate_array(np.asanyarray(value))
    if isinstance(value, tuple):
        return _translate_tuple(value, allocates, callers)
    module = _module_name(value)
    if _is_known_to_numba(value):
        return Translation(value, digest(module, getattr(value, "__name__", None) or repr(value)))
    if module in _WITH_INTRINSICS:
        return Translation(value, digest(_INTRINSICS_DIGEST, value.__name__))
    if isinstance(value, FunctionType):
        return _translate_function(value, allocates, callers)
    if isinstance(value, ModuleType | SimpleNamespace) or (is_dataclass(value) and hasattr(value, "__dict__")):
        return _translate_namespace(value, allocates, callers, names)
    # There is no telling what this computes, so trust it only while this very object lives.
    _opaque_objects[id(value)] = value
    return Translation(value, digest(_PROCESS, id(value)), cacheable=False)


def _is_list_of_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float | np.number) for item in value)


def _module_name(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return getattr(value, "__module__", None) or ""


def _is_known_to_numba(value: Any) -> bool:
    """Whether `value` belongs to a library that numba compiles by itself."""
    if isinstance(value, np.ufunc):
        return True
    # What users make with a library, such as the result of `numba.vectorize`, wraps a function of their own.
    parts = [value, getattr(value, "__wrapped__", value)]
    packages = {_module_name(part).partition(".")[0] for part in parts}
    return packages <= _KNOWN_TO_NUMBA


def _translate_array(array: np.ndarray) -> Translation:
    """A copy, since the fingerprint must stay true when the user writes to the original."""
    frozen = array.copy()
    content = hashlib.sha256(frozen.tobytes()).digest()
    fingerprint = digest(array.dtype, array.shape, content)
    return Translation(frozen, fingerprint, cacheable=frozen.nbytes <= _MOST_EMBEDDED_BYTES)


def _translate_tuple(original: tuple[Any, ...], allocates: bool, callers: tuple[Any, ...]) -> Translation:
    items = [translate(item, allocates, callers) for item in original]
    make = getattr(original, "_make", tuple)  # a named tuple keeps its class
    rebuilt = make(item.value for item in items)
    return _combine(rebuilt, items, getattr(original, "_fields", ()))


def _translate_function(function: FunctionType, allocates: bool, callers: tuple[Any, ...]) -> Translation:
    """A numba function with the code of `function`, and translations of its globals, closure and defaults."""
    code, default_values = _without_keyword_only(function)
    if function in callers:
        raise PluginError(f"{function.__name__} calls itself ({code.co_filename}, line {code.co_firstlineno}).")
    allocates = allocates or hasattr(function, "mmreg_allocates")
    names = tuple(name for inner in _nested(code) for name in inner.co_names)

    def translated(value: Any) -> Translation:
        return translate(value, allocates, (*callers, function), names)

    global_names = [name for name in _global_names(code) if name in function.__globals__]  # the rest are built-ins
    scope = {name: translated(function.__globals__[name]) for name in global_names}
    cells = [translated(cell.cell_contents) for cell in function.__closure__ or ()]
    defaults = [translated(value) for value in default_values]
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
    keyword_names = code.co_varnames[code.co_argcount : n_arguments]
    defaults = (*(function.__defaults__ or ()), *(keywords.get(name) for name in keyword_names))
    return code.replace(co_argcount=n_arguments, co_kwonlyargcount=0), defaults


def _translate_namespace(space: Any, allocates: bool, callers: tuple[Any, ...], names: tuple[str, ...]) -> Translation:
    """A module that holds the attributes in use, so that `helpers.f(x)` and `self.power` work as `f(x)` and 2 do."""
    attributes = vars(space)
    callers = (*callers, space)
    used = {}
    for name in dict.fromkeys(names):
        if name not in attributes:
            continue
        attribute = attributes[name]
        # Modules may refer to each other in a circle. A function in a circle is recursive, and must reach its error.
        if isinstance(attribute, FunctionType) or not _is_among(attribute, callers):
            used[name] = translate(attribute, allocates, callers, names)
    stand_in = ModuleType(getattr(space, "__name__", type(space).__name__))
    vars(stand_in).update({name: item.value for name, item in used.items()})
    return _combine(stand_in, list(used.values()), list(used))


def _is_among(value: Any, others: tuple[Any, ...]) -> bool:
    return any(value is other for other in others)


def _combine(value: Any, parts: list[Translation], *extras: Any) -> Translation:
    """The translation of a value that is made of `parts`. `extras` is whatever else its fingerprint depends on."""
    fingerprint = digest([part.fingerprint for part in parts], extras)
    return Translation(value, fingerprint, all(part.cacheable for part in parts))


def _nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of every function and comprehension defined in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@functools.cache
def _global_names(code: CodeType) -> list[str]:
    steps = (step for inner in _nested(code) for step in dis.get_instructions(inner))
    return sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})


def _describe(code: CodeType) -> list[Any]:
    """What to hash of the code. Bytecode is what runs, even after the source changes, and a notebook has no file."""
    described = []
    for inner in _nested(code):
        constants = [constant for constant in inner.co_consts if not isinstance(constant, CodeType)]
        described.append((inner.co_code, inner.co_names, inner.co_varnames, inner.co_argcount, constants))
    return described
