"""The private parts of numba that the engine leans on. Run these before raising the bound on numba or llvmlite.

If numba renamed a method that `engine/inlining.py` overrides, every result would stay right and compiling would
silently take far longer. So the tests check that the overrides still take effect, and not only that the names exist.
"""

import inspect
import uuid

import numba
import numpy as np
import pytest
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.datamodel import ArgPacker
from numba.core.lowering import Lower
from numba.core.registry import cpu_target

from mmreg.engine import inlining
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.translate import translate

CHANGED = f"numba {numba.__version__} has changed a private part that mmreg/engine uses"
OVERRIDES = [
    (inlining._OptimizedOnce, JITCodeLibrary, "_optimize_functions"),
    (inlining._OptimizedOnce, JITCodeLibrary, "_optimize_final_module"),
    (inlining._ForLinking, JITCodeLibrary, "finalize"),
    (inlining._TakingWhole, Lower, "setup_function"),
    (inlining._TakingWhole, Lower, "extract_function_arguments"),
    (inlining._WholeArguments, ArgPacker, "as_arguments"),
    (inlining.Kernel, Compiler, "compile_extra"),
    (inlining.InlineOnly, Compiler, "compile_extra"),
]


@pytest.fixture
def nested_functions(tmp_path, monkeypatch):
    """(a function, one that it calls), which neither this process nor any cache has compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    unique = uuid.uuid4().int % 2**52

    def inner(values):
        return values[0] + unique - unique

    def outer(values):
        return 2 * inner(values)

    return outer, inner


def record_calls(monkeypatch, cls, name):
    """The list to which each call of the method adds the object that it was called on."""
    called_on = []
    method = getattr(cls, name)

    def recording(self, *arguments):
        called_on.append(self)
        return method(self, *arguments)

    monkeypatch.setattr(cls, name, recording)
    return called_on


def test_numba_calls_every_override_with_the_arguments_that_it_takes(nested_functions, monkeypatch):
    calls = {}
    for ours, theirs, name in OVERRIDES:
        assert hasattr(theirs, name), f"{CHANGED}: {name} is gone"
        n_ours, n_theirs = (len(inspect.signature(getattr(cls, name)).parameters) for cls in (ours, theirs))
        assert n_ours == n_theirs, f"{CHANGED}: {name} takes other arguments"
        calls[name] = record_calls(monkeypatch, ours, name)
    outer, _ = nested_functions
    assert compile_kernel(outer, np.array([21]), allocates=False)() == 42
    for name, called_on in calls.items():
        assert called_on, f"{CHANGED}: {name} is no longer called"


def test_only_the_kernel_becomes_machine_code(nested_functions, monkeypatch):
    finalized = record_calls(monkeypatch, JITCodeLibrary, "_finalize_specific")
    outer, _ = nested_functions
    compile_kernel(outer, np.array([21]))
    ours = [library.name for library in finalized if library.name.startswith(("outer_", "inner_"))]
    assert [name.partition("_")[0] for name in ours] == ["outer"], f"{CHANGED}: it made machine code of {ours}"


def test_a_function_that_may_not_allocate_is_compiled_without_numba_s_runtime(nested_functions):
    assert "nrt" in Flags.options, f"{CHANGED}: the option _nrt is gone"
    outer, inner = nested_functions
    compile_kernel(outer, np.array([21]), allocates=False)
    [compiled] = translate(inner, allocates=False).value.overloads.values()
    assert not compiled.target_context.enable_nrt, f"{CHANGED}: the option _nrt has no effect"


def test_arrays_of_every_layout_arrive_as_they_are():
    def read(state, scale=1):
        strided, flag, by_column, nothing, records = state
        return scale * (strided[1, 2] + flag + by_column[2, 1] + by_column.size + len(nothing) + records[1].count)

    def evens(values):
        for position in range(0, len(values), 2):
            yield values[position]

    def kernel(state, backwards, later):
        return read(state) + read(state, 1000), np.concatenate((backwards, later)).argmax(), next(evens(backwards))

    table = np.arange(48).reshape(6, 8)
    records = np.array([(1, 2), (3, 400)], [("flag", np.uint8), ("count", np.int32)]).view(np.recarray)
    fixed = (table[1::2, ::3], True, np.asfortranarray(table, np.int16), np.zeros((0, 3)), records), table[0, ::-1]
    later = np.array([2, 9])
    assert compile_kernel(kernel, *fixed, later=(later,))(later) == kernel(*fixed, later)


def test_numba_names_the_cpu_that_it_compiles_for():
    parts = cpu_target.target_context.codegen().magic_tuple()
    assert [type(part) for part in parts] == [str, str, str], f"{CHANGED}: expected (triple, CPU, features)"
