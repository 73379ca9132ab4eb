"""Compiling a kernel as a part of the kernel that calls it.

Numba optimises each function together with all that it calls, and makes machine code and wrappers
for it. So code that lies five calls deep is compiled five times. A part stays LLVM source, and only
the kernel that Python calls is optimised. This relies on Numba's internals: see pyproject.toml.
"""

import copy
from collections.abc import Callable
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload


class _Source(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Only a whole kernel asks for this. It gets the part with all that that calls."""
        # LLVM links only what is called so far, so callers must come first.
        own, *others = map(
            JITCodeLibrary._get_module_for_linking, reversed(_callees_first(self, {}))
        )
        whole = own.clone()
        for module in others:
            whole.link_in(module, preserve=True)
        return whole


def _callees_first(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    if library not in found:
        for callee in library._linking_libraries if isinstance(library, _Source) else ():
            _callees_first(callee, found)
        found[library] = None
    return found


class _PartCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        codegen = copy.copy(target.codegen())
        codegen.set_env = lambda *_: None  # It would write into machine code, and there is none.
        super().__init__(typing, target, _Source(codegen, "part"), *others)

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        result = super().compile_extra(function)
        returned = result.target_context.data_model_manager[result.signature.return_type]
        if returned.contains_nrt_meminfo() and not self.state.flags.nrt:
            raise TypeError(f"{function.__name__} counts no references, so it may return no array.")
        return result


def call_as_part(name: Callable[..., Any], function: Callable[..., Any], **options: Any) -> None:
    """Inside kernels, a call of `name` runs `function`."""
    options |= {"pipeline_class": _PartCompiler}
    overload(name, jit_options=options, strict=False)(lambda *_, **__: function)
