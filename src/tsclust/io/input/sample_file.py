"""Writes the sample file: `/samples` (sample, time[, channel]) and the datasets that describe it."""

from collections.abc import Iterator, Mapping, Sequence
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


class SampleWriter:
    """Describes the samples of a file, and fills its datasets of `count` rows on one rank."""

    def __init__(self, file: h5py.File, count: int = 0) -> None:
        self._file = file
        self._count = count

    def write_rows(self, name: str, start: int, rows: Array) -> None:
        """Write some rows of a dataset, which is created on first use."""
        if name not in self._file:
            self._file.create_dataset(name, (self._count, *rows.shape[1:]), rows.dtype)
        self._file[name][start : start + len(rows)] = rows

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


@contextmanager
def sample_writer(path: Path, count: int) -> Iterator[SampleWriter]:
    """Yield a writer, whose file appears at `path` only once the block has ended without an error."""
    with staged(path) as (aside,), new_hdf5(aside, rdcc_nbytes=0) as file:
        yield SampleWriter(file, count)


def describe_copy(path: Path, source: Source, marks: Mapping[str, str]) -> None:
    """Give a file that holds the samples of `source` its axes, and these marks."""
    with new_hdf5(path, is_begun=True) as file:
        writer = SampleWriter(file)
        writer.name_axes(source.attribute_names, source.channel_names, source.times, source.is_time_axis)
        writer.describe(**source.table_columns.as_marks() | dict(marks))


def read_mark(path: Path, name: str) -> Any:
    """Return what `describe` stored under a name, or None if the file or the name is not there."""
    try:
        with open_for_reading(path) as file:
            return file.attrs.get(name)
    except OSError:
        return None
