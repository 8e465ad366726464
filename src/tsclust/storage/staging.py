"""Files that appear whole or not at all: written aside, flushed to disk, then renamed."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tsclust.errors import UserError

ASIDE_SUFFIX = ".tsclust-partial"


@contextmanager
def staged(*targets: Path) -> Iterator[list[Path]]:
    """Yield a temporary path for each target. On success they are renamed in order; on failure, removed."""
    asides = [target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}{ASIDE_SUFFIX}") for target in targets]
    try:
        yield asides
        for aside in asides:
            with aside.open("rb") as file:
                os.fsync(file.fileno())
        for aside, target in zip(asides, targets, strict=True):
            aside.replace(target)
    finally:
        for aside in asides:
            aside.unlink(missing_ok=True)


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
