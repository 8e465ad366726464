"""Reads the chosen samples of an array file in place, by hyperslab."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.hdf5 import reading
from tsclust.io.input.array_file import ArrayFile
from tsclust.io.input.axes import Axes
from tsclust.io.input.axis_names import read_axis_names
from tsclust.io.input.changes import FileWatch
from tsclust.io.input.chosen_samples import ChosenSamples
from tsclust.io.input.formats import Location, locate
from tsclust.io.input.hdf5_file import Hdf5File
from tsclust.io.input.maps import Map, read_map
from tsclust.io.input.npy_file import NpyFile
from tsclust.io.input.selection import Names
from tsclust.io.input.table_columns import MARK, TableColumns
from tsclust.io.input.tiles import gather, read_bytes
from tsclust.parallel.threads import SINGLE_THREAD, ThreadPool
from tsclust.settings import InputSettings

PIECE_VALUES = 2**22  # read at a time in a pass over the samples
LARGEST_PIECE = 2**25  # even if each chunk of the file is then read several times


class Source:
    """The chosen samples of one file. Rows, time steps and channels count from 0 among those chosen.

    `dtype` is `input.dtype`; else float32 where that holds the stored values exactly, and float64 otherwise.
    `attribute_names`, `channel_names` and `times` (float64 or datetime64) are None unless the file has them.
    `is_time_axis` is false only if the attributes have names, and those are no times.
    `categories` name the columns of a table that have an attribute for each level.
    `files` are all the files that were read, and `notes` say how.
    `origin` names the table of which this file is a conversion. `label` is that, or else the file's path.
    If one rank `checks_whole` that no part of the file is missing, the others need not.
    """

    def __init__(
        self,
        settings: InputSettings,
        origin: str | None = None,
        files: Sequence[Path] = (),
        checks_whole: bool = True,
    ) -> None:
        settings = settings.of_series
        location = locate(settings)
        self.path = location.files[0]
        self.label = origin or str(self.path)
        self._is_converted = origin is not None
        self._watch = FileWatch([self.path])
        with self._watch.explaining_failures(), reading(self.path):
            self._file = _open_array_file(location, settings, checks_whole)
            self._axes = Axes(self._file, settings.axes, has_periods=settings.period is not None)
            self._samples = ChosenSamples(self._file, self._axes, settings)
            time_dataset = settings.time[0] if settings.time else None
            names = read_axis_names(self._file, self._axes, time_dataset, settings.timezone)
            self.notes = self._describe(settings) + ([names.zone_note] if names.zone_note else [])
        self._watch.add(self._file.files)
        self.files = [*files, *self._file.files]
        self.dtype = np.dtype(settings.dtype or self._file.dtype)
        self.sample_count = len(self._samples.positions)
        self.series_count = self.sample_count  # which stays as it is when the series are cut into periods
        self.is_map = len(self._axes.sample_shape) > 1
        self.length, self.channels = self._axes.shape[1:]
        self.has_channel_axis = "channel" in self._axes.roles
        self.attribute_names = names.attributes
        self.channel_names = names.channels
        self.times = names.times
        self.time_name = names.time_name
        self.is_time_axis = names.is_time_axis
        self.table_columns = TableColumns.from_mark(self._file.mark(MARK))
        self.categories = list(self.table_columns.levels)
        self.has_zone = names.zone_note is not None  # its times are local, and may skip or repeat an hour
        self._steps = np.arange(self.length)
        self._channels = np.arange(self.channels)
        self._is_whole = True  # it has all the file's steps and channels, in their order
        if settings.attributes or settings.exclude:
            self._narrow(self._choose_steps(settings.attributes, settings.exclude), range(self.channels))

    @property
    def shape_in_words(self) -> str:
        """The shape and type for a message, such as "90 samples x 7 time steps, float32"."""
        channels = f" x {self.channels:,} channels" if self.channels > 1 else ""
        noun = "time steps" if self.is_time_axis else "attributes"
        return f"{self.sample_count:,} samples x {self.length:,} {noun}{channels}, {self.dtype}"

    @property
    def steps(self) -> Array:
        """The chosen time steps' positions in the file."""
        return self._steps

    @property
    def column_positions(self) -> Array:
        """The positions by which settings choose the steps. A table's positions count all its columns."""
        if self._is_converted and self._file.has("table_columns"):
            return self._file.labels("table_columns", None, self._axes.shape[1])[:][self._steps]
        return self._steps

    def check_unchanged(self) -> None:
        """Raise `InputChanged` if a file that holds the samples has changed since it was opened."""
        self._watch.check()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Report a failure of the body, or SIGBUS, as `InputChanged` if the input has changed by then."""
        with self._watch.explaining_failures(), self._watch.explaining_bus_errors():
            yield

    def narrowed(self, steps: Sequence[int], channels: Sequence[int]) -> "Source":
        """Return these samples with only the given steps and channels, in the given order."""
        narrowed = copy.copy(self)
        narrowed._narrow(list(steps), list(channels))
        return narrowed

    def least_piece(self, most_values: float = LARGEST_PIECE) -> int:
        """Return the fewest rows to read at a time so that a chunk of the file is seldom read twice."""
        most = int(most_values // (self.length * self.channels)) if self._file.chunk else 1
        return max(min(self._axes.grain_rows, most), 1)

    def pieces(self) -> Iterator[range]:
        """Yield all the rows, in runs that are small enough to read at once."""
        least = self.least_piece()
        size = max(PIECE_VALUES // (self.length * self.channels * least), 1) * least
        for start in range(0, self.sample_count, size):
            yield range(start, min(start + size, self.sample_count))

    def read(self, rows: range, steps: range, pool: ThreadPool = SINGLE_THREAD) -> Array:
        """Return a hyperslab as (rows, steps x channels), in `dtype`."""
        shape = (len(rows), len(steps) * self.channels)
        if not (rows and steps):
            return np.empty(shape, self.dtype)
        with self._watch.explaining_failures():
            if len(steps) == self.length and (place := self.bytes_at(rows.start)):
                with reading(self.path):
                    return read_bytes(*place, np.empty(shape, self.dtype), pool)
            positions = self._samples.positions[rows.start : rows.stop]
            chosen = self._steps[steps.start : steps.stop]
            return gather(self._axes, positions, chosen, self._channels, self.dtype, pool).reshape(shape)

    def take(self, rows: Array) -> Array:
        """Return a few whole samples as (rows, steps x channels). The rows must rise."""
        if not len(rows):
            return self.read(range(0), range(self.length))
        with self._watch.explaining_failures():
            positions = self._samples.positions_of(rows)
            found = gather(self._axes, positions, self._steps, self._channels, self.dtype, SINGLE_THREAD)
        return found.reshape(len(rows), -1)

    def bytes_at(self, row: int) -> tuple[Path, int] | None:
        """Return the file and offset of a row, if the rows from there on lie just as `read` gives them."""
        place, positions = self._file.plain_bytes, self._samples.positions
        is_as_stored = self._is_whole and self._axes.is_plain and self.dtype == self._file.dtype
        if not (place and is_as_stored and isinstance(positions, range)):
            return None
        path, offset = place
        if offset % self.dtype.itemsize:
            return None
        return path, offset + positions[row] * self.length * self.channels * self.dtype.itemsize

    def ids(self, rows: range) -> Array:
        """Return the samples' names as UTF-8 bytes of one width. Without names, their positions serve."""
        return self._samples.ids(rows)

    def id_parts(self, rows: range) -> dict[str, Array]:
        """Return the parts of the ids that are columns of `labels.csv`, as UTF-8 bytes. Periods have two."""
        return {}

    def read_map(self) -> Map:
        """Return the sample axes with their coordinates."""
        with reading(self.path):
            return read_map(self._file, self._axes.of("sample"))

    def positions(self, series: range) -> Array:
        """Return the positions of some series among all those of the file."""
        return self._samples.positions_of(np.arange(series.start, series.stop))

    def weights(self, rows: range) -> Array | None:
        """Return the samples' weights as float64, if they have any."""
        return self._samples.weights(rows)

    def classes(self, rows: range) -> Array | None:
        """Return the true groups, which labelled and generated data come with."""
        return self._samples.classes(rows)

    def entries(self, dataset: str, rows: range) -> Array:
        """Return the samples' entries in another dataset, such as a described column."""
        return self._samples.entries(dataset, rows)

    def place(self, row: int, column: int | None = None) -> str:
        """Return words for a message that say where a sample, or one of its values, is."""
        words = self._place_of_sample(row)
        if column is None:
            return words
        step, channel = divmod(column, self.channels)
        if self._is_converted and self.attribute_names:
            words += f", {'attribute' if self.times is None else 'time'} {self.attribute_names[step]}"
        else:
            words += f", attribute {self._steps[step]}"
            words += f" ({self.attribute_names[step]})" if self.attribute_names else ""
        if self.has_channel_axis:
            words += f", channel {(self.channel_names or self._channels)[channel]}"
        return words

    def _place_of_sample(self, row: int) -> str:
        name = f"id {self.ids(range(row, row + 1))[0].decode(errors='replace')}"
        number = (
            self._samples.table_row(row) if self._is_converted else self._samples.positions[row : row + 1][0]
        )
        if number is None:
            return f"{self.label}, {name}"
        return (
            f"{self.label}, row {number} ({name})"
            if self._samples.has_names
            else f"{self.label}, row {number}"
        )

    def _describe(self, settings: InputSettings) -> list[str]:
        if self._is_converted:
            return self._file.mark("reading").splitlines()
        notes = [
            f"{self.path}: {self._file.description}, as {' x '.join(self._axes.roles)}",
            *self._file.notes,
        ]
        if weights := self._samples.weight_name:
            hint = "" if settings.weight else " (input.weight=none ignores them)"
            notes.append(f"weights: {weights}{hint}")
        return notes

    def _choose_steps(self, wanted: Sequence[int | str] | None, unwanted: Sequence[int | str]) -> list[int]:
        names = Names(self.attribute_names, self.length, self.label, "attribute")
        excluded = set(names.choose(unwanted, "input.exclude"))
        chosen = names.choose(wanted or [":"], "input.attributes")
        if steps := [step for step in chosen if step not in excluded]:
            return steps
        advice = " leaves no attribute. Exclude fewer, or none with "
        raise UserError(Key("input.exclude"), advice, Remedy({"input.exclude": []}), ".")

    def _narrow(self, steps: Sequence[int], channels: Sequence[int]) -> None:
        self._is_whole &= [*steps] == [*range(self.length)] and [*channels] == [*range(self.channels)]
        self._steps, self._channels = self._steps[steps], self._channels[channels]
        self.length, self.channels = len(steps), len(channels)
        self.times = None if self.times is None else self.times[steps]
        if self.attribute_names:
            self.attribute_names = [self.attribute_names[step] for step in steps]
        if self.channel_names:
            self.channel_names = [self.channel_names[channel] for channel in channels]


def _open_array_file(location: Location, settings: InputSettings, checks_whole: bool) -> ArrayFile:
    path = location.files[0]
    if location.format == "netcdf3":
        from tsclust.io.input.netcdf3_file import Netcdf3File  # the netCDF library is slow to load

        return Netcdf3File(path, settings)
    return NpyFile(path, settings) if location.format == "npy" else Hdf5File(path, settings, checks_whole)
