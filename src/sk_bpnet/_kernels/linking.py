"""Optimise each kernel once, as a whole.

numba would optimise each helper with all its callees and make machine code of it, and so again at
each level of calls. That took a third of the first fit's wait.
"""

from llvmlite.binding import Linkage, ModuleRef
from numba.core.base import BaseContext
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: ModuleRef) -> None:
        """Pass over the declarations, for each of which numba would set up an optimiser."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _HelperLibrary(_Library):
    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy for the callers
        self._finalized = False
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = Linkage.available_externally  # so it gets no machine code


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                # So its unused arguments can go. An internal one would leave a symbol, to which
                # other compiled code in the process could be linked with the full arguments.
                function.linkage = Linkage.private
        super()._optimize_final_module()


class HelperCompiler(Compiler):  # type: ignore[misc]
    """The pipeline for a function that only compiled code calls."""

    def __init__(self, typing: object, target: BaseContext, _: None, *others: object) -> None:
        super().__init__(typing, target, _HelperLibrary(target.codegen(), "helper"), *others)


class KernelCompiler(Compiler):  # type: ignore[misc]
    """The pipeline for a function that Python calls."""

    def __init__(self, typing: object, target: BaseContext, _: None, *others: object) -> None:
        library = _KernelLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)
