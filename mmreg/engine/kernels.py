"""Compiles a function for given arguments, once per machine, and explains in a few lines when it can't."""

import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target

from mmreg.engine.arguments import Arguments
from mmreg.engine.failures import explain
from mmreg.engine.inlining import Kernel, is_plain
from mmreg.engine.kept_kernels import kernels_in_use
from mmreg.engine.translate import OPTIONS, digest, translate
from mmreg.errors import MachineWarning, PluginError

_dispatchers: dict[str, Any] = {}  # by the hash of a kernel's code, argument types and toolchain
_ARGUMENTS_SOURCE = digest(Path(__file__).with_name("arguments.py").read_bytes())
_lock = threading.Lock()
# Placeholders for the globals of `_entry`. Each kernel's copy of it has globals of its own.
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

    Calls don't check their arguments' types again. `owner` is blamed if the function can't be compiled. `allocates`
    lets it create arrays.

    The compiled code depends on which arguments hold the same array. `apart` names one of the fixed arguments to leave
    out of that, so that one kernel serves whichever arrays it holds.
    """
    arguments = Arguments(fixed, apart)

    def build() -> Callable[..., Any]:
        types = tuple(numba.typeof(argument) for argument in (*fixed, *later))
        return _entry_point(function, arguments, later, types, allocates)

    kept = kernels_in_use.get()
    try:
        call = kept.find(function, (fixed, later), (arguments.plan, allocates), build) if kept else build()
    except Exception as error:  # numba fails with errors of every kind
        raise PluginError(f"{owner} can't be compiled: {explain(error, function)}") from None
    return lambda *args: call(arguments.passed + args)


def _entry_point(
    function: Callable[..., Any], arguments: Arguments, later: tuple[Any, ...], types: tuple[Any, ...], allocates: bool
) -> Callable[..., Any]:
    """The compiled code, which takes the arguments as one flat tuple."""
    translation = translate(function, allocates)
    described_types = [_describe_type(kind) for kind in types]
    key = digest(translation.fingerprint, described_types, arguments.plan, _toolchain())
    with _lock:
        if key not in _dispatchers:
            entry = _new_entry(f"{function.__name__}_{key}", translation.value, arguments.assembling(types))
            may_allocate = allocates or hasattr(function, "mmreg_allocates")
            # Code that counts references to its arguments is slower to compile and to call.
            counts_references = may_allocate or not all(map(is_plain, types))
            options = OPTIONS | {"nogil": True, "_nrt": counts_references, "pipeline_class": Kernel}
            is_cacheable = translation.cacheable and all(map(_is_importable, types))
            compile_entry = _compile_with_cache if is_cacheable else _compile
            _dispatchers[key] = compile_entry(entry, (numba.typeof(arguments.passed + later),), options)
    [compiled] = _dispatchers[key].overloads.values()
    return compiled.entry_point


def _new_entry(name: str, target: Any, assembled: Callable[..., Any]) -> FunctionType:
    """A copy of `_entry`, which puts the arguments together again and calls the translated function."""
    entry = FunctionType(_entry.__code__, {"__name__": __name__, "_target": target, "_assembled": assembled})
    entry.__qualname__ = name
    return entry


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
    return (
        numba.__version__,
        np.__version__,
        sorted(OPTIONS["fastmath"]),
        OPTIONS["error_model"],
        cpu,
        _ARGUMENTS_SOURCE,
    )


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
