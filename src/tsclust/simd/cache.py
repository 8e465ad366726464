"""Keeps compiled kernels on disk, in a folder that any number of ranks and versions can share.

Numba's own cache misses an edit to a kernel's callee, and racing writers corrupt its index. Here each kernel
and signature has one file, named by a hash of all that shapes its machine code. The file appears by a rename
and carries a checksum, so a damaged one is compiled again. If it cannot be written, the process goes on with
the kernel in memory.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

FILE_FORMAT = 1  # Raise it when the content of a kernel's file changes.
CHECKSUM_BYTES = hashlib.sha256().digest_size
LOCK_SECONDS = 60  # After this long, a waiting process compiles the kernel for itself.


class KernelCache(NullCache):
    """The compiled forms of one function. Numba's dispatcher calls `load_overload` and `save_overload`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def read(self, argument_types: Any) -> tuple | None:
        """Return the stored parts of a compile result, or None if they are missing or damaged."""
        try:
            content = self._path(argument_types).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        return pickle.loads(payload)

    def load_overload(self, argument_types: Any, context: Any) -> CompileResult | None:
        stored = self.read(argument_types)
        return stored and CompileResult._rebuild(context, *stored)

    def save_overload(self, argument_types: Any, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals:  # Its code holds addresses of this process.
            return
        path, payload = self._path(argument_types), serialize.dumps(compiled._reduce())
        partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
        try:
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(path)
        except OSError:
            with suppress(OSError):
                partial.unlink()

    @contextmanager
    def turn(self, argument_types: Any) -> Iterator[None]:
        """Let one process compile a missing kernel while the others wait to load it.

        The lock only saves work. Where the file system has no locks, each process compiles for itself: a
        marker file in their place could outlive its holder, and would then delay every later job.
        """
        path = self._path(argument_types)
        with ExitStack() as stack:
            if not os.access(path, os.R_OK):
                from filelock import FileLock

                with suppress(OSError, NotImplementedError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    lock = FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS, fallback_to_soft=False)
                    stack.enter_context(lock)
            yield

    def _path(self, argument_types: Any) -> Path:
        function = self._function
        name = _digest(_compiler(), _code_digest(function), [_type_layout(kind) for kind in argument_types])
        return _folder() / f"{function.__module__}.{function.__name__}.{name}.nbc"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def _folder() -> Path:
    return Path(os.environ.get("TSCLUST_CACHE_DIR") or platformdirs.user_cache_dir("tsclust")) / "kernels"


@cache
def _compiler() -> str:
    """Hash what all kernels depend on: the versions, the CPU, the options and the vector operations."""
    from llvmlite import binding

    own = Path(__file__)
    sources = [path.read_bytes() for path in sorted(own.parent.glob("*.py")) if path != own]
    cpu = (
        numba.config.CPU_NAME or binding.get_host_cpu_name(),
        numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten(),
    )
    checks = numba.config.BOUNDSCHECK, numba.config.OPT
    versions = FILE_FORMAT, sys.version, sys.platform, numba.__version__, np.__version__
    return _digest(versions, cpu, checks, sources)


def _type_layout(kind: Any) -> object:
    """Describe a numba type. Its name alone would leave out the fields of a named tuple."""
    if not isinstance(kind, numba.types.BaseTuple):
        return str(kind)
    return _describe(getattr(kind, "instance_class", None)), [_type_layout(item) for item in kind]


@cache
def _code_digest(function: FunctionType) -> str:
    """Hash a function's bytecode, with the constants and callees that it names. Kernels never recurse."""
    names = sorted(_names_in(function.__code__))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for module in [value for value in used.values() if isinstance(value, ModuleType)]:
        if module.__name__.startswith("tsclust."):
            used |= {
                f"{module.__name__}.{name}": vars(module)[name] for name in names if name in vars(module)
            }
    used = {name: _describe(value) for name, value in used.items() if value is not function}
    cells = [_describe(cell.cell_contents) for cell in function.__closure__ or ()]
    return _digest(_describe(function.__code__), _describe(function.__defaults__), used, cells)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _describe(value: Any) -> object:
    """Return a stand-in for a value that a kernel uses, whose `repr` is the same in every process."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType) and value.__module__.startswith("tsclust."):
        return _code_digest(value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_argcount, value.co_names, _describe(value.co_consts)
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_describe(item) for item in value]
    if hasattr(value, "__name__"):
        return getattr(value, "__module__", ""), value.__name__, getattr(value, "_fields", ())
    return value
