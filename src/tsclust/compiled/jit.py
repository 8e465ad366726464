"""Compiles kernels with numba, into a cache that many ranks can share safely."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from llvmlite import binding
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

CPU_FEATURES = numba.config.CPU_FEATURES
if CPU_FEATURES is None:
    CPU_FEATURES = binding.get_host_cpu_features().flatten()
HAS_AVX512 = "+avx512bw" in CPU_FEATURES

KERNEL_LAYERS = ("compiled", "parallel", "metrics", "clustering")

# Kernels allocate nothing, so they need no reference counts, which threads would fight over.
# There is no fastmath: it reorders sums and assumes that there are no infinities.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def _cache_folder() -> Path:
    """A folder for this code on this type of CPU. Numba alone would miss an edit to a kernel's callee."""
    package = Path(__file__).parents[1]
    sources = [
        path.read_bytes() for layer in KERNEL_LAYERS for path in sorted((package / layer).rglob("*.py"))
    ]
    name = _digest(numba.__version__, numba.config.CPU_NAME, CPU_FEATURES, str(package), sources)
    folder = Path(os.environ.get("TSCLUST_CACHE_DIR") or platformdirs.user_cache_dir("tsclust")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # The home is read-only: compile for this process alone. Code is never loaded from a shared /tmp.
        import atexit
        import shutil

        folder = Path(tempfile.mkdtemp(prefix="tsclust-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, and SciPy: a third of a small job's time."""
        return self._load_overload(signature, context)


def _compile_in_turn(dispatcher: Any, name: str) -> None:
    """Let one process compile while the others wait: racing writers corrupt numba's cache."""
    compile_or_load = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        edited = Path(dispatcher.py_func.__code__.co_filename).stat().st_mtime  # numba goes by this too
        ready = _cache_folder() / f"{name}.{_digest(str(signature), edited)}.ready"
        if ready.exists():
            return compile_or_load(signature)
        from filelock import FileLock

        with global_compiler_lock, FileLock(_cache_folder() / f"{name}.lock"):
            compiled = compile_or_load(signature)
            ready.touch()
        return compiled

    dispatcher.compile = compile_once


def kernel(function: Function) -> Function:
    """Compile on first use, for calls from Python. A kernel releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder())
    try:
        dispatcher._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    _compile_in_turn(dispatcher, f"{function.__module__}.{function.__name__}")
    return dispatcher


def inline(function: Function) -> Function:
    """A part of a kernel, compiled into its callers."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
