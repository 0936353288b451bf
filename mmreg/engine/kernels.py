"""Compiles a function for given arguments, once per machine, and explains in a few lines when it can't."""

import threading
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target

from mmreg.engine.failures import explain
from mmreg.engine.kept_kernels import kernels_in_use
from mmreg.engine.translate import OPTIONS, Translation, digest, translate
from mmreg.engine.vectors import assembling
from mmreg.errors import MachineWarning, PluginError

_dispatchers: dict[str, Any] = {}  # by the hash of a kernel's code, argument types and toolchain
_lock = threading.Lock()
# Placeholders for the globals of `_entry`. Each kernel's copy of it has globals of its own.
_target: Any = None
_assembled: Any = None


class _Arguments(NamedTuple):
    """A kernel's arguments, as its compiled entry takes them: in one flat tuple, with each array only once.

    That makes calls and compiling quicker, and lets LLVM find a site's rows once for all the terms.
    """

    leaves: tuple[Any, ...]
    """The arrays and numbers in the fixed arguments."""
    plan: tuple[Any, ...]
    """The fixed arguments, with each leaf replaced by its position in `leaves`."""
    later: tuple[Any, ...]
    """Examples of the arguments that each call gives, which follow the leaves."""
    types: tuple[Any, ...]
    """numba's type for each argument, fixed and later."""


def _entry(args: tuple[Any, ...]) -> Any:
    """Copied for each kernel with its own `_target`. numba can cache this, which it can't do for a closure."""
    return _target(*_assembled(args))


def compile_kernel(
    function: Callable[..., Any],
    *fixed: Any,
    later: tuple[Any, ...] = (),
    owner: str = "mmreg",
    allocates: bool = True,
    apart: Any = None,
) -> Callable[..., Any]:
    """`function`, compiled, with its first arguments fixed. `later` has examples of the arguments still to come.

    Calls don't check their arguments' types again. `owner` is blamed if the function can't be compiled. `allocates`
    lets it create arrays.

    The compiled code depends on which arguments hold the same array. `apart` names one of the fixed arguments to leave
    out of that, so that one kernel serves whichever arrays it holds.
    """
    leaves: list[Any] = []
    plan = _place(fixed, apart, leaves, {})
    bound = tuple(leaves)

    def build() -> Callable[..., Any]:
        types = tuple(numba.typeof(argument) for argument in (*fixed, *later))
        return _entry_point(function, _Arguments(bound, plan, later, types), allocates)

    kept = kernels_in_use.get()
    try:
        call = kept.find(function, (fixed, later), (plan, allocates), build) if kept else build()
    except Exception as error:  # numba fails with errors of every kind
        raise PluginError(f"{owner} can't be compiled: {explain(error, function)}") from None
    return lambda *args: call(bound + args)


def _entry_point(function: Callable[..., Any], arguments: _Arguments, allocates: bool) -> Callable[..., Any]:
    """The compiled code, which takes the arguments as one flat tuple."""
    translation = translate(function, allocates)
    described_types = [_describe_type(kind) for kind in arguments.types]
    key = digest(translation.fingerprint, described_types, arguments.plan, _toolchain())
    with _lock:
        if key not in _dispatchers:
            may_allocate = allocates or hasattr(function, "mmreg_allocates")
            _dispatchers[key] = _new_kernel(f"{function.__name__}_{key}", translation, arguments, may_allocate)
    [compiled] = _dispatchers[key].overloads.values()
    return compiled.entry_point


def _new_kernel(name: str, translation: Translation, arguments: _Arguments, allocates: bool) -> Any:
    """A compiled copy of `_entry`, which puts the arguments together again and calls the translated function."""
    flat = (*arguments.leaves, *arguments.later)
    later_positions = range(len(arguments.leaves), len(flat))
    assembled = assembling(numba.types.Tuple(arguments.types), (*arguments.plan, *later_positions))
    scope = {"__name__": __name__, "_target": translation.value, "_assembled": assembled}
    entry = FunctionType(_entry.__code__, scope)
    entry.__qualname__ = name
    flat_type = numba.typeof(flat)
    # Code that counts references to its arguments is slower to compile and to call.
    counts_references = allocates or not _is_plain(flat_type)
    options = OPTIONS | {"nogil": True, "_nrt": counts_references}
    if translation.cacheable and all(map(_is_importable, arguments.types)):
        return _compile_with_cache(entry, (flat_type,), options)
    return _compile(entry, (flat_type,), options)


def _compile(entry: FunctionType, signature: tuple[Any, ...], options: dict[str, Any]) -> Any:
    dispatcher = numba.njit(entry, **options)
    dispatcher.compile(signature)
    return dispatcher


def _compile_with_cache(entry: FunctionType, signature: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A cache that can't be written costs only time, and a warning."""
    dispatcher = numba.njit(entry, **options)
    try:
        dispatcher.enable_caching()
        _load_or_compile(dispatcher, signature)
    except NumbaError:  # the fault is in the code
        raise
    except Exception:
        if not dispatcher.overloads:
            dispatcher = _compile(entry, signature, options)
        message = "Compiled code can't be cached, so every run compiles it. Set NUMBA_CACHE_DIR to a writable folder."
        warnings.warn(message, MachineWarning, stacklevel=2)
    return dispatcher


def _load_or_compile(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """A cache that is damaged is rebuilt."""
    try:
        dispatcher.compile(signature)
    except (NumbaError, OSError):
        raise
    except Exception:  # unpickling fails with errors of every kind
        dispatcher.recompile()  # this empties the kernel's cache
        dispatcher.compile(signature)


def _toolchain() -> tuple[Any, ...]:
    """All that decides the machine code, besides the function. Machines with different CPUs may share one cache."""
    cpu = cpu_target.target_context.codegen().magic_tuple()
    return numba.__version__, np.__version__, sorted(OPTIONS["fastmath"]), OPTIONS["error_model"], cpu


def _place(value: Any, apart: Any, leaves: list[Any], known: dict[Any, int] | None) -> Any:
    """Append the leaves of `value` to `leaves`, and return `value` with each leaf replaced by its position there.

    `known` has the position of each array so far. Inside `apart` it is None, so that no array there is shared.
    """
    # This is no closure, since one that calls itself would keep a finished fit's arrays alive until the collector ran.
    if isinstance(value, tuple):
        return tuple([_place(item, apart, leaves, None if item is apart else known) for item in value])
    position = len(leaves)
    if known is not None and isinstance(value, np.ndarray):
        if id(value) not in known:  # most arrays come several times, and an address is slow to get
            known[id(value)] = known.setdefault(_identity(value), position)
        position = known[id(value)]
    if position == len(leaves):
        leaves.append(value)
    return position


def _identity(array: np.ndarray) -> Any:
    """A key that two arrays share if they are the same view of the same memory."""
    if not array.size:
        return id(array)
    return array.ctypes.data, array.shape, array.strides, array.dtype, array.flags.writeable


def _is_plain(kind: Any) -> bool:
    """Whether a numba type holds only arrays and numbers, and no container that needs its references counted."""
    if _is_tuple(kind):
        return all(map(_is_plain, kind))
    return isinstance(kind, numba.types.Array | numba.types.Number | numba.types.Boolean | numba.types.NoneType)


def _is_tuple(kind: Any) -> bool:
    return isinstance(kind, numba.types.BaseTuple)


def _describe_type(kind: Any) -> Any:
    """numba's name for a named tuple leaves out the fields' names, which decide what the code reads."""
    if _is_tuple(kind):
        named = getattr(kind, "instance_class", tuple)
        items = [_describe_type(item) for item in kind]
        return named.__module__, named.__qualname__, getattr(named, "_fields", ()), items
    return str(kind)


def _is_importable(kind: Any) -> bool:
    """A state class made in a notebook or a function is a new type each time, so a cached kernel would never match."""
    if not _is_tuple(kind):
        return True
    named = getattr(kind, "instance_class", tuple)
    if named.__module__ == "__main__" or "<locals>" in named.__qualname__:
        return False
    return all(map(_is_importable, kind))
