"""Flushes a cache file to disk on a thread, while the job already reads it from the system's memory.

A marker file beside it is on disk before the file has its name, and is removed only after the flush. A file
that a crash has left incomplete therefore always has a marker.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tsclust.io.atomic import flush, flush_folder


class CacheFolder:
    """A folder that takes files without waiting for the disk. Call `wait` before giving it up."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pending: list[Future[None]] = []

    def publish(self, written: Path, target: Path) -> None:
        """Rename a written file to `target` in this folder, and begin to flush it."""
        _marker_of(target).touch()
        flush_folder(self.path)
        target.unlink(missing_ok=True)  # ext4 would write the data out in a rename that replaces a file.
        written.replace(target)
        executor = ThreadPoolExecutor(1)
        self._pending.append(executor.submit(_flush_and_unmark, target))
        executor.shutdown(wait=False)

    def wait(self) -> None:
        """Wait until the files are on disk. Raise the `OSError` of a flush that failed, once."""
        while self._pending:
            self._pending.pop().result()


def is_unflushed(target: Path) -> bool:
    """Return whether a file may be incomplete, since its flush never ended."""
    return _marker_of(target).exists()


def unmark(target: Path) -> None:
    """Record that the file which now has this name is on disk."""
    _marker_of(target).unlink(missing_ok=True)


def _marker_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.unflushed")


def _flush_and_unmark(target: Path) -> None:
    try:
        flush(target)
    except FileNotFoundError:  # The user has deleted the file, as they may.
        pass
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target.parent)) from None
    flush_folder(target.parent)
    unmark(target)
