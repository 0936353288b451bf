"""Compiles a function for given arguments, once per machine, and explains in a few lines when it can't."""

import threading
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target

from mmreg.engine.failures import explain
from mmreg.engine.translate import OPTIONS, digest, translate
from mmreg.engine.vectors import assembling
from mmreg.errors import MmregWarning, PluginError

_dispatchers: dict[str, Any] = {}
_lock = threading.Lock()
_target: Any = None
_assembled: Any = None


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

    Calls don't check their arguments' types again. `owner` is who gets the blame if it can't be compiled. The same
    code serves whichever of the other arguments' arrays the argument `apart` holds.
    """
    try:
        signature = tuple(numba.typeof(argument) for argument in (*fixed, *later))
        translation = translate(function, allocates)
        (plan, leaves) = _flattened(fixed, apart)
        key = digest(translation.fingerprint, [_describe_type(kind) for kind in signature], plan, _toolchain())
        with _lock:
            if key not in _dispatchers:
                plan += tuple(range(len(leaves), len(leaves) + len(later)))
                assembled = assembling(numba.types.Tuple(signature), plan)
                scope = {"__name__": __name__, "_target": translation.value, "_assembled": assembled}
                entry = FunctionType(_entry.__code__, scope)
                entry.__qualname__ = f"{function.__name__}_{key}"
                cache = translation.cacheable and all(map(_is_importable, signature))
                flat = numba.typeof((*leaves, *later))
                # Code that counts references to its arguments is slower to compile and to call.
                counted = allocates or hasattr(function, "mmreg_allocates") or not all(map(_is_plain, flat))
                _dispatchers[key] = _compile(entry, (flat,), counted, cache)
    except Exception as error:  # numba fails with errors of every kind
        raise PluginError(f"{owner} can't be compiled: {explain(error, function)}") from None
    [compiled] = _dispatchers[key].overloads.values()
    call = compiled.entry_point
    return lambda *args: call(leaves + args)


def _compile(entry: FunctionType, signature: tuple[Any, ...], counts_references: bool, cache: bool) -> Any:
    """A cache that is damaged is rebuilt, and one that can't be written costs only time."""
    dispatcher = numba.njit(entry, nogil=True, **OPTIONS | {"_nrt": counts_references})
    if not cache:
        dispatcher.compile(signature)
        return dispatcher
    try:
        dispatcher.enable_caching()
        try:
            dispatcher.compile(signature)
        except (NumbaError, OSError):
            raise
        except Exception:  # unpickling fails with errors of every kind
            dispatcher.recompile()  # this empties the kernel's cache
            dispatcher.compile(signature)
    except NumbaError:
        raise
    except Exception:
        dispatcher = dispatcher if dispatcher.overloads else _compile(entry, signature, counts_references, False)
        message = "Compiled code can't be cached, so every run compiles it. Set NUMBA_CACHE_DIR to a writable folder."
        warnings.warn(message, MmregWarning, stacklevel=2)
    return dispatcher


def _toolchain() -> tuple[Any, ...]:
    """With the CPU, since machines of several kinds may share one home folder."""
    cpu = cpu_target.target_context.codegen().magic_tuple()
    return numba.__version__, np.__version__, sorted(OPTIONS["fastmath"]), OPTIONS["error_model"], cpu


def _flattened(fixed: tuple[Any, ...], apart: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """(the arguments with a position for each leaf, the leaves). An array that comes again is passed only once.

    That makes calls and compiling quicker, and lets LLVM find a site's rows once for all the terms.
    """
    leaves: list[Any] = []
    return _place(fixed, apart, leaves, {}), tuple(leaves)


def _place(value: Any, apart: Any, leaves: list[Any], known: dict[Any, int] | None) -> Any:
    """Not a closure: one that calls itself would keep a finished fit's arrays alive until the collector ran."""
    if isinstance(value, tuple):
        return tuple(_place(item, apart, leaves, None if item is apart else known) for item in value)
    position = len(leaves)
    if known is not None and isinstance(value, np.ndarray):
        position = known.setdefault(_identity(value), position)
    if position == len(leaves):
        leaves.append(value)
    return position


def _identity(array: np.ndarray) -> Any:
    if not array.size:
        return id(array)
    return array.ctypes.data, array.shape, array.strides, array.dtype, array.flags.writeable


def _is_plain(kind: Any) -> bool:
    if _is_tuple(kind):
        return all(map(_is_plain, kind))
    return isinstance(kind, numba.types.Array | numba.types.Number | numba.types.Boolean | numba.types.NoneType)


def _is_tuple(kind: Any) -> bool:
    return isinstance(kind, numba.types.BaseTuple)


def _describe_type(kind: Any) -> Any:
    """numba's name for a named tuple leaves out the fields' names, which decide what the code reads."""
    if _is_tuple(kind):
        named = getattr(kind, "instance_class", tuple)
        return named.__module__, named.__qualname__, getattr(named, "_fields", ()), [_describe_type(t) for t in kind]
    return str(kind)


def _is_importable(kind: Any) -> bool:
    """A state class made in a notebook or a function is a new type each time, so a cached kernel would never match."""
    if not _is_tuple(kind):
        return True
    named = getattr(kind, "instance_class", tuple)
    return named.__module__ != "__main__" and "<locals>" not in named.__qualname__ and all(map(_is_importable, kind))
