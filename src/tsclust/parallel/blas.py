"""Holds NumPy's BLAS to one thread, since the bits of its results depend on the number of threads."""

from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """Return a context in which BLAS has one thread."""
    return _libraries().limit(limits=1)


@cache
def _libraries() -> "ThreadpoolController":
    """Find the loaded BLAS libraries, which takes some milliseconds."""
    from threadpoolctl import ThreadpoolController  # Jobs that use no BLAS need not wait for it.

    return ThreadpoolController().select(user_api="blas")
