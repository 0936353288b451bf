"""Compiles the functions inside a kernel only as far as LLVM's text, since none of them is ever called on its own.

Left to itself, numba optimizes each one and turns it into machine code, and then does so again in each of its callers.
It also takes every state apart for each call, and puts it together again, which makes most of that text.

numba has no public way to stop that, so this module overrides private methods. pyproject.toml therefore bounds numba's
version, and tests/engine/test_library_insides.py says what to look at before the bound is raised.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, cast

from numba.core import imputils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _OptimizedOnce(JITCodeLibrary):
    """A kernel that counts no references. Of numba's three rounds of optimizing, two serve to remove such counting."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self.codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _ForLinking(_OptimizedOnce):
    """Code that can be linked into a kernel, but is neither optimized nor turned into machine code."""

    def finalize(self) -> None:
        self._finalized = True

    def with_all_that_it_calls(self) -> list[Any]:
        """Each library comes after all its callers, since the linker drops a function that nothing has asked for."""
        last_first = dict.fromkeys(reversed(self._linking_libraries))
        return [self, *reversed(last_first)]


def is_plain(kind: Any) -> bool:
    """Whether a numba type holds only arrays and numbers, and no container that needs its references counted."""
    if isinstance(kind, types.BaseTuple):
        return all(map(is_plain, cast(Iterable[Any], kind)))
    return isinstance(kind, types.Array | types.Number | types.Boolean | types.NoneType)


class _WholeArguments:
    """Stands in for numba's `ArgPacker`, and passes each argument as one value."""

    def __init__(self, context: Any, kinds: Sequence[Any]) -> None:
        self.argument_types = tuple(map(context.get_value_type, kinds))

    def as_arguments(self, builder: Any, values: Sequence[Any]) -> Sequence[Any]:
        return values

    def from_arguments(self, builder: Any, arguments: Sequence[Any]) -> Sequence[Any]:
        return list(arguments)

    def assign_names(self, arguments: Sequence[Any], names: Sequence[str]) -> None:
        pass


def _with_convention(context: Any, description: Any) -> Any:
    """The context in which to declare and call the described function."""
    if not all(map(is_plain, description.argtypes)):
        return context
    return context.subtarget(get_arg_packer=partial(_WholeArguments, context))


class _TakingWhole(Lower):
    """Only the function's own arguments are whole. What it calls of numba's own takes them in numba's way."""

    def setup_function(self, description: Any) -> None:
        usual = self.context
        self.context = _with_convention(usual, description)
        super().setup_function(description)
        self.context = usual

    def extract_function_arguments(self) -> Any:
        convention = _with_convention(self.context, self.fndesc).call_conv
        self.fnargs = convention.decode_arguments(self.builder, self.fndesc.argtypes, self.function)
        return self.fnargs


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringForLinking(NativeLowering):
    _name = "mmreg_lowering_for_linking"
    lowering_class = _TakingWhole


class InlineOnly(Compiler):
    """A `pipeline_class` for `numba.njit`."""

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_LoweringForLinking if each is NativeLowering else each, name) for each, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _ForLinking(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        compiled = super().compile_extra(function)
        # numba finds a function's code by its entry point, which must be a built-in that no other function shares.
        # A method of a new list is such a built-in. Nothing calls it.
        entry_point = [function].copy
        call = _call_of(compiled)
        state.targetctx._defns[entry_point].append(call, call.signature)
        return compiled._replace(entry_point=entry_point)


def _call_of(compiled: Any) -> Any:
    """What lowers a call of the compiled function."""
    usual = imputils.user_function(compiled.fndesc, ())

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return usual(_with_convention(context, compiled.fndesc), builder, signature, arguments)

    vars(call).update(signature=usual.signature, libs=compiled.library.with_all_that_it_calls())
    return call


class Kernel(Compiler):
    """The `pipeline_class` of the function into which the others are inlined."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        if not state.flags.nrt:
            state.library = _OptimizedOnce(state.targetctx.codegen(), function.__qualname__)
            state.library.enable_object_caching()
        return super().compile_extra(function)
