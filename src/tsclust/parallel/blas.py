"""Holds NumPy's BLAS to one thread, since the bits of its results depend on the number of threads."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


class _Limit:
    """The limit is the whole process's, so it holds until the last of the threads that need it is done."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Give BLAS one thread during the body."""
        with self._lock:
            self._restore.enter_context(_libraries().limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


one_blas_thread = _Limit().held


@cache
def _libraries() -> "ThreadpoolController":
    """Find the loaded BLAS libraries, which takes some milliseconds."""
    from threadpoolctl import ThreadpoolController  # Jobs that use no BLAS need not wait for it.

    return ThreadpoolController().select(user_api="blas")
