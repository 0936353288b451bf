"""Compiles the functions inside a kernel only as far as LLVM's text, since none of them is ever called on its own.

Left to itself, numba optimizes each one and turns it into machine code, and then does so again in each of its callers.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _ForLinking(JITCodeLibrary):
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
        # numba finds the code by its entry point, which must be a built-in of its own. This one is never called.
        key = [function].copy
        state.targetctx.insert_user_function(key, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=key)
