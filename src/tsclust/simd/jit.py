"""The decorators that compile kernels with numba."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock
from numba.core.sigutils import normalize_signature
from numba.extending import register_jitable

from tsclust.simd.cache import KernelCache
from tsclust.simd.compiler import KernelCompiler
from tsclust.simd.loading import load_directly

Function = TypeVar("Function", bound=Callable[..., Any])

CPU_FEATURES = numba.config.CPU_FEATURES
if CPU_FEATURES is None:
    CPU_FEATURES = binding.get_host_cpu_features().flatten()
HAS_AVX512 = "+avx512bw" in CPU_FEATURES

# Kernels allocate nothing, so they need no reference counts, which threads would fight over.
# There is no fastmath: it reorders sums and assumes that there are no infinities.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": KernelCompiler}


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause the garbage collector, which would add a tenth to the time of compiling."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def kernel(function: Function) -> Function:
    """Compile on first use, for calls from Python. A kernel releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = cache = KernelCache(function)
    compile_or_load = dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        with global_compiler_lock, _without_collection(), cache.turn(normalize_signature(signature)[0]):
            return compile_or_load(signature)

    dispatcher.compile = compile_in_turn
    load_directly(dispatcher, cache)
    return dispatcher


def inline(function: Function) -> Function:
    """Mark a part of a kernel, which is compiled into its callers."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
