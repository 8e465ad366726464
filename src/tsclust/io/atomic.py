"""Files that appear whole or not at all: written aside, flushed to disk, then renamed."""

import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py

from tsclust.errors import UserError

ASIDE_SUFFIX = ".tsclust-partial"


@contextmanager
def staged(*targets: Path) -> Iterator[list[Path]]:
    """Yield a temporary path for each target. On success they are renamed in order; on failure, removed."""
    asides = [target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}{ASIDE_SUFFIX}") for target in targets]
    try:
        yield asides
        for aside in asides:
            _flush(aside)
        for aside, target in zip(asides, targets, strict=True):
            aside.replace(target)
        with suppress(OSError):  # not every file system can flush a folder
            _flush(targets[-1].parent)
    finally:
        for aside in asides:
            aside.unlink(missing_ok=True)


class _Forbearing(io.FileIO):
    """Keeps a failed write to itself: HDF5 cannot close a file after one, and crashes as Python exits."""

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
def new_hdf5(path: Path, **options: Any) -> Iterator[h5py.File]:
    """Create a file to write to. A full disk raises a plain OSError, as it is closed."""
    with _Forbearing(path, "w+") as stream:
        with h5py.File(stream, "w", **options) as file:
            yield file
        if stream.failure:
            raise stream.failure


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sweep(target: Path) -> None:
    """Remove what a killed job left aside for this file."""
    for leftover in target.parent.glob(f".{target.name}.*{ASIDE_SUFFIX}"):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()


def check_target(target: Path, overwrite: bool) -> None:
    """Make sure that a command may create this file, and make its folder."""
    if target.is_dir():
        raise UserError(f"{target} is a folder. Name a file, such as {target / 'samples.h5'}.")
    if target.exists() and not overwrite:
        raise UserError(f"{target} exists. Choose another name, or add --overwrite to replace it.")
    make_writable_folder(target.parent, "The folder")


def make_writable_folder(folder: Path, role: str) -> None:
    probe = folder / f".{uuid.uuid4().hex[:8]}{ASIDE_SUFFIX}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{role} {folder} cannot be written: {error.strerror}. Choose another.") from None
