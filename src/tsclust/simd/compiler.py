"""Numba's compiler, less two rounds of optimisation that only its own reference counts and large IR need.

Kernels count no references, and the full round that follows repeats all else that those two do.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OnceOptimised(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self.codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(Compiler):
    """The `pipeline_class` of kernels and of their parts."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _OnceOptimised(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
