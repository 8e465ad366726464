"""Detects that an input file was changed, replaced or removed while a job was reading it."""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tsclust.errors import UserError
from tsclust.io.atomic import remove_unfinished

SIGACTION_BYTES = 512  # room for a `struct sigaction` on any system


class InputChanged(UserError):
    """An input file is no longer what the job began to read."""


class FileWatch:
    """Remembers the status of some files. Add each file before it is first read."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._statuses: dict[Path, os.stat_result | None] = {}
        self.add(paths)

    def add(self, paths: Iterable[Path]) -> None:
        """Watch these files too. One that is already watched keeps its first status."""
        for path in map(Path.absolute, paths):
            self._statuses.setdefault(path, _status(path))

    def check(self) -> None:
        """Raise `InputChanged` if any of the files has changed. It costs one `stat` a file."""
        for path, earlier in self._statuses.items():
            if _differs(earlier, _status(path)):
                raise InputChanged(
                    f"The input changed while it was being read: {path}. "
                    "Run the command again once nothing is writing to that file."
                ) from None

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Raise `InputChanged` in place of any failure of the body, if a file has changed by then."""
        try:
            yield
        except Exception:
            self.check()
            raise

    @contextmanager
    def explaining_bus_errors(self) -> Iterator[None]:
        """End the process with the message of `InputChanged` if a memory-mapped file is cut short.

        The kernel that reads the lost page gets SIGBUS. A handler from Python's `signal` module would run
        only after that kernel had returned, which it never does, so this one is installed through libc.
        """
        if not hasattr(signal, "SIGBUS"):  # Windows lets nobody cut a mapped file.
            yield
            return
        libc = ctypes.CDLL(None)
        earlier = ctypes.create_string_buffer(SIGACTION_BYTES)
        one_thread = threading.Lock()

        @ctypes.CFUNCTYPE(None, ctypes.c_int)
        def handle(number: int) -> None:
            with one_thread:
                try:
                    self.check()
                except InputChanged as error:
                    print(f"tsclust: error: {error}", file=sys.stderr, flush=True)
                    remove_unfinished()
                    os._exit(2)
                libc.sigaction(number, earlier, None)  # the fault has another cause, and now recurs

        libc.sigaction(signal.SIGBUS, None, earlier)
        libc.signal(signal.SIGBUS, handle)
        try:
            yield
        finally:
            libc.sigaction(signal.SIGBUS, earlier, None)


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _differs(earlier: os.stat_result | None, later: os.stat_result | None) -> bool:
    if earlier is None or later is None:
        return earlier is not later

    def moved(*fields: str) -> bool:
        return any(getattr(earlier, field) != getattr(later, field) for field in fields)

    # The change time reveals an edit whose modification time was put back, but chmod and ln move it too.
    is_disguised_edit = moved("st_ctime_ns") and not moved("st_mode", "st_uid", "st_gid", "st_nlink")
    return moved("st_ino", "st_size", "st_mtime_ns") or is_disguised_edit
