"""Loads a cached kernel's machine code for calls from Python, several times sooner than numba does.

Numba also parses and scans the kernel's LLVM bitcode, which only a kernel that calls it needs. Every rank
loads dozens of kernels, so on many ranks that would be a large part of a job.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import _dynfunc
from numba.core.compiler_lock import global_compiler_lock

from tsclust.simd.cache import KernelCache


def _entry_point(context: Any, stored: tuple) -> Callable[..., Any]:
    """Return the Python function of a compile result, as numba has reduced it for pickling."""
    (_, _, (object_code, _)), description, environment, *_, environments = stored
    codegen = context.codegen()
    engine = codegen._engine._ee
    engine.add_object_file(binding.ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    for each in (environment, *environments):
        codegen.set_env(each.env_name, each)
    address = engine.get_function_address(description.llvm_cpython_wrapper_name)
    module = description.lookup_module()
    return _dynfunc.make_function(module, description.qualname, "", address, environment, environments)


def load_directly(dispatcher: Any, cache: KernelCache) -> None:
    """Make a numba dispatcher try the cached machine code first, when Python calls it with new types."""
    compile_for_arguments, insert = dispatcher._compile_for_args, dispatcher._insert
    entry_points: dict[tuple[int, ...], Callable[..., Any]] = {}

    def insert_once(codes: list[int], entry_point: Callable[..., Any], is_object_mode: bool) -> None:
        """Numba loads a kernel again for another kernel's call, and two equal overloads are ambiguous."""
        if tuple(codes) not in entry_points:
            entry_points[tuple(codes)] = entry_point
            insert(codes, entry_point, is_object_mode)

    def load_or_compile(*arguments: Any) -> Callable[..., Any]:
        with global_compiler_lock:
            argument_types = tuple(map(dispatcher.typeof_pyval, arguments))
            codes = [kind._code for kind in argument_types]
            if tuple(codes) not in entry_points and (stored := cache.read(argument_types)):
                insert_once(codes, _entry_point(dispatcher.targetctx, stored), False)
        return entry_points.get(tuple(codes)) or compile_for_arguments(*arguments)

    dispatcher._insert = insert_once
    dispatcher._compile_for_args = load_or_compile
