"""Writes the sample file: `/samples` (sample, time[, channel]) and the datasets that describe it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.io.atomic import new_hdf5, staged
from tsclust.io.hdf5 import open_for_reading
from tsclust.io.input.cf_times import SAMPLE_FILE_UNITS
from tsclust.io.input.naming import LONGEST_ID
from tsclust.io.input.source import Source

CONVERTED = "converted-input.h5"  # a table's sample file, in the output folder
CHUNK_BYTES = 2**20


class SampleWriter:
    """Fills datasets of `count` rows, a run of rows at a time. Without a count they grow as rows come."""

    def __init__(self, file: h5py.File, count: int | None, uncached: Path | None) -> None:
        self._file = file
        self._count = count
        self._uncached = uncached

    def write_rows(self, name: str, start: int, rows: Array) -> None:
        """Write some rows of a dataset, which is created on first use."""
        if name not in self._file and self._count is None:
            chunk = (min(max(CHUNK_BYTES // rows[:1].nbytes, 1), max(len(rows), 64)), *rows.shape[1:])
            growing = {"maxshape": (None, *rows.shape[1:]), "chunks": chunk, "fill_time": "never"}
            self._file.create_dataset(name, rows.shape, rows.dtype, **growing)
        elif name not in self._file:
            self._file.create_dataset(name, (self._count, *rows.shape[1:]), rows.dtype)
        if name == "weights":
            self.describe(is_weighted=True)
        dataset = self._file[name]
        if self._count is None:
            dataset.resize(start + len(rows), axis=0)
        dataset[start : start + len(rows)] = rows
        if self._uncached:
            with self._uncached.open("rb") as stream:
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def written(self, name: str) -> Any:
        """Return a dataset as far as it has been written, or None if there is none of that name."""
        return self._file.get(name)

    def describe(self, **attributes: Any) -> None:
        """Store attributes of the whole file."""
        self._file.attrs.update(attributes)

    def name_axes(
        self,
        attributes: Sequence[str] | None,
        channels: Sequence[str] | None = None,
        times: Array | None = None,
        is_time_axis: bool = True,
    ) -> None:
        """Store the names of the steps and channels, and the times."""
        for name, names in (("attributes", attributes), ("channels", channels)):
            if names:
                self._file[name] = np.array([text.encode()[:LONGEST_ID] for text in names])
        if times is not None and times.dtype.kind == "M":
            self._file["times"] = times.astype("M8[us]").view(np.int64)
            self._file["times"].attrs["units"] = SAMPLE_FILE_UNITS
        elif times is not None:
            self._file["times"] = times
        self.describe(is_time_axis=is_time_axis)

    def copy(self, source: Source) -> None:
        """Write the chosen part of another file."""
        width = max(source.ids(rows).itemsize for rows in source.pieces())
        shape = (-1, source.length, source.channels) if source.has_channel_axis else (-1, source.length)
        for rows in source.pieces():
            for name, entries in {
                "samples": source.read(rows, range(source.length)).reshape(shape),
                "ids": source.ids(rows).astype(f"S{width}"),
                "weights": source.weights(rows),
                "classes": source.classes(rows),
            }.items():
                if entries is not None:
                    self.write_rows(name, rows.start, entries)
        self.name_axes(source.attribute_names, source.channel_names, source.times, source.is_time_axis)


@contextmanager
def sample_writer(path: Path, count: int | None = None, cached: bool = True) -> Iterator[SampleWriter]:
    """Yield a writer, whose file appears at `path` only once the block has ended without an error.

    Unless `cached`, rows go to disk as they come and leave the system's file cache, which is faster
    than filling it, where nothing reads the file next.
    """
    with staged(path) as (aside,), new_hdf5(aside, rdcc_nbytes=0) as file:
        yield SampleWriter(file, count, None if cached or not hasattr(os, "posix_fadvise") else aside)


def read_mark(path: Path, name: str) -> Any:
    """Return what `describe` stored under a name, or None if the file or the name is not there."""
    try:
        with open_for_reading(path) as file:
            return file.attrs.get(name)
    except OSError:
        return None
