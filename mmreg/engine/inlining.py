"""Compiles the functions inside a kernel only as far as LLVM's text, since none of them is ever called on its own.

Left to itself, numba optimizes each one and turns it into machine code, and then does so again in each of its callers.

numba has no public way to stop that, so this module overrides private methods. pyproject.toml therefore bounds numba's
version, and tests/engine/test_library_insides.py says what to look at before the bound is raised.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _ForLinking(JITCodeLibrary):
    """Code that can be linked into a kernel, but is neither optimized nor turned into machine code."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InlineOnly(Compiler):
    """A `pipeline_class` for `numba.njit`."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _ForLinking(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        compiled = super().compile_extra(function)
        # numba finds a function's code by its entry point, which must be a built-in that no other function shares.
        # A method of a new list is such a built-in. Nothing calls it.
        entry_point = [function].copy
        state.targetctx.insert_user_function(entry_point, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=entry_point)
