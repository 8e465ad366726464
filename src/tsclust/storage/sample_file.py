"""Writes the sample file: `/samples` (sample, time[, channel]) and the datasets that describe it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from tsclust.arrays import Array
from tsclust.storage.staging import staged


class SampleWriter:
    """Fills datasets of `count` rows, a run of rows at a time."""

    def __init__(self, file: h5py.File, count: int) -> None:
        self._file = file
        self._count = count

    def write_rows(self, name: str, start: int, rows: Array) -> None:
        if name not in self._file:
            self._file.create_dataset(name, (self._count, *rows.shape[1:]), rows.dtype)
        self._file[name][start : start + len(rows)] = rows

    def describe(self, **attributes: Any) -> None:
        self._file.attrs.update(attributes)


@contextmanager
def sample_writer(path: Path, count: int) -> Iterator[SampleWriter]:
    """The file appears at `path` only once the block has ended without an error."""
    with staged(path) as (aside,), h5py.File(aside, "w", locking=False) as file:
        yield SampleWriter(file, count)
