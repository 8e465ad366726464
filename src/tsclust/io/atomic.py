"""Writes files atomically: under a temporary name, flushed to disk, then renamed."""

import io
import os
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py

from tsclust.errors import Key, UserError

ASIDE_SUFFIX = ".tsclust-partial"

# The temporary files and folders of this process, for `remove_unfinished`.
_unfinished: set[Path] = set()
_unfinished_lock = threading.RLock()


@contextmanager
def staged(*targets: Path) -> Iterator[list[Path]]:
    """Yield a temporary path for each target. On success they are renamed in order; on failure, removed."""
    asides = [target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}{ASIDE_SUFFIX}") for target in targets]
    with _unfinished_lock:
        _unfinished.update(asides)
    try:
        yield asides
        for aside in asides:
            flush(aside)
        with _unfinished_lock:  # a signal must not end the process between two renames
            for aside, target in zip(asides, targets, strict=True):
                aside.replace(target)
        for folder in {target.parent for target in targets}:
            flush_folder(folder)
    finally:
        for aside in asides:
            _remove(aside)
        _unfinished.difference_update(asides)


@contextmanager
def scratch_folder(beside: Path | None = None) -> Iterator[Path]:
    """Yield a temporary folder: a hidden one beside the given file, or else one in `TMPDIR`."""
    with _unfinished_lock:
        if beside is None:
            folder = Path(tempfile.mkdtemp(prefix="tsclust-"))
        else:
            folder = Path(tempfile.mkdtemp(ASIDE_SUFFIX, f".{beside.name}.", beside.parent))
        _unfinished.add(folder)
    try:
        yield folder
    finally:
        _close_hdf5_in(folder)
        _remove(folder)
        _unfinished.discard(folder)


def _close_hdf5_in(folder: Path) -> None:
    """Close the folder's HDF5 files, since Windows and NFS remove no file that is open."""
    for handle in h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE):
        if handle.valid and Path(os.fsdecode(handle.name)).is_relative_to(folder):
            h5py.File(handle).close()


@contextmanager
def removed_on_signal(path: Path) -> Iterator[None]:
    """Have `remove_unfinished` remove this file too, if the process ends amid the body."""
    _unfinished.add(path)
    try:
        yield
    finally:
        _unfinished.discard(path)


def remove_unfinished() -> None:
    """Remove this process's temporary files and folders. Call it, from any thread, just before `os._exit`."""
    _unfinished_lock.acquire()  # never released, so that no other thread starts another file
    for path in 2 * list(_unfinished):  # twice, since another thread may still be adding to a folder
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):  # Windows cannot remove an open file. A later job sweeps it.
            path.unlink()


class _DeferredErrorFile(io.FileIO):
    """A file that records a failed write and does not raise it.

    HDF5 cannot close a file after a failed write, and then crashes as Python exits.
    """

    failure: OSError | None = None

    def write(self, content: Any) -> int:
        rest = whole = memoryview(content).cast("B")
        with self._noting_failure():
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        with self._noting_failure():
            super().truncate(size)
        return size or 0

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = OSError(error.errno, error.strerror, str(Path(str(self.name)).parent))


@contextmanager
def new_hdf5(path: Path, is_begun: bool = False, **options: Any) -> Iterator[h5py.File]:
    """Create a file to write to, or add to one that `is_begun`. A full disk raises an OSError in the end."""
    with _DeferredErrorFile(path, "r+" if is_begun else "w+") as stream:
        with h5py.File(stream, "r+" if is_begun else "w", **options) as file:
            yield file
        if stream.failure:
            raise stream.failure


def flush_folder(folder: Path) -> None:
    """Wait until the names in a folder are on disk, on the file systems that can."""
    with suppress(OSError):
        flush(folder)


def flush(path: Path) -> None:
    """Wait until all that this node has written to a file is on disk."""
    # Windows flushes only a file that is open for writing.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def flushing(paths: Iterable[Path]) -> Iterator[None]:
    """Flush files on a thread while the body runs, so that their last flush has little left to wait for."""
    with ThreadPoolExecutor(1) as executor:
        flushes = [executor.submit(flush, path) for path in paths]
        yield
    for each in flushes:
        each.result()


def sweep(target: Path) -> None:
    """Remove the temporary files and folders that a killed job left for this target."""
    for leftover in target.parent.glob(f".{target.name}.*{ASIDE_SUFFIX}"):
        _remove(leftover)


def check_target(target: Path, overwrite: bool) -> None:
    """Make sure that a command may create this file, and make its folder."""
    if target.is_dir():
        raise UserError(f"{target} is a folder. Name a file, such as {target / 'samples.h5'}.")
    if target.exists() and not overwrite:
        raise UserError(f"{target} exists. Choose another name, or add --overwrite to replace it.")
    make_writable_folder(target.parent, "The folder")


def make_writable_folder(folder: Path, role: str | Key) -> None:
    """Create a folder and check that it takes files. `role` begins the message if it does not."""
    probe = folder / f".{uuid.uuid4().hex[:8]}{ASIDE_SUFFIX}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink(missing_ok=True)
    except OSError as error:
        colon = ":" if isinstance(role, Key) else ""
        problem = f"{colon} {folder} cannot be written: {error.strerror}. Choose another."
        raise UserError(role, problem) from None
