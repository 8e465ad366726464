"""An array of samples in a file, read in place by hyperslab."""

import copy
import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError, listing
from tsclust.io.hdf5 import reading
from tsclust.io.input.array_file import ArrayFile, NpyFile
from tsclust.io.input.axes import Axes
from tsclust.io.input.changes import FileWatch
from tsclust.io.input.flagged import STRETCH, FlaggedRows
from tsclust.io.input.formats import locate
from tsclust.io.input.hdf5_file import Hdf5File
from tsclust.io.input.naming import as_ids, decoded, digits_of, names_tell_time, time_labels
from tsclust.io.input.selection import Names, position_range
from tsclust.io.input.tiles import gather, read_bytes, runs, span_of
from tsclust.parallel.threads import SINGLE_THREAD, ThreadPool
from tsclust.settings import InputSettings

PIECE_VALUES = 2**22  # read at a time in a pass over the samples
LARGEST_PIECE = 2**25  # even if each chunk of the file is then read several times


class Source:
    """The chosen samples of one file. Rows, time steps and channels count from 0 among those chosen.

    `dtype` is `input.dtype`; else float32 where that holds the stored values exactly, and float64 otherwise.
    `attribute_names`, `channel_names` and `times` (float64 or datetime64) are None unless the file has them.
    `is_time_axis` is false only if the attributes have names, and those are no times.
    `files` are all the files that were read, and `notes` say how.
    `origin` names the table of which this file is a conversion; messages then point to that table.
    """

    attribute_names: list[str] | None
    channel_names: list[str] | None
    times: Array | None

    def __init__(
        self, settings: InputSettings, origin: str | None = None, files: Sequence[Path] = ()
    ) -> None:
        location = locate(settings)
        self.path, self._origin = location.files[0], origin
        self._watch = FileWatch([self.path])
        with reading(self.path):
            self._file: ArrayFile = (
                NpyFile(self.path) if location.format == "npy" else Hdf5File(self.path, settings)
            )
            self._axes = Axes(self._file, settings.axes)
            self.files = [*files, *self._file.files]
            self.dtype = np.dtype(settings.dtype or self._file.dtype)
            self.has_channel_axis = "channel" in self._axes.roles
            self.notes = [f"{self.path}: {self._file.description}, as {' x '.join(self._axes.roles)}"]
            if origin:
                self.notes = self._file.mark("reading").splitlines()
            self._rows = self._choose_rows(settings.rows)
            self.sample_count = len(self._rows)
            self._open_vectors(settings)
            self._name_axes(settings)
        self._watch.add(self._file.files)
        self._steps, self._channels = (np.arange(side) for side in self._axes.shape[1:])
        self.length, self.channels = self._axes.shape[1:]
        self._is_whole = True
        if settings.attributes or settings.exclude:
            names = Names(self.attribute_names, self.length, origin or self.path, "attribute")
            excluded = set(names.choose(settings.exclude, "input.exclude"))
            chosen = names.choose(settings.attributes or [":"], "input.attributes")
            if not (steps := [step for step in chosen if step not in excluded]):
                raise UserError("input.exclude leaves no attribute. Exclude fewer.")
            self._narrow(steps, range(self.channels))

    @property
    def shape_in_words(self) -> str:
        """The shape in words."""
        channels = f" x {self.channels:,} channels" * (self.channels > 1)
        noun = "time steps" if self.is_time_axis else "attributes"
        return f"{self.sample_count:,} samples x {self.length:,} {noun}{channels}, {self.dtype}"

    @property
    def steps(self) -> Array:
        """The chosen time steps' positions in the file."""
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
        """The rows to read at a time, at the least, so that a chunk of the file is seldom read twice."""
        most = int(most_values // (self.length * self.channels)) if self._file.chunk else 1
        return max(min(self._axes.grain_rows, most), 1)

    def read(self, rows: range, steps: range, pool: ThreadPool = SINGLE_THREAD) -> Array:
        """The hyperslab as (rows, steps x channels), in `dtype`."""
        shape = (len(rows), len(steps) * self.channels)
        if not (rows and steps):
            return np.empty(shape, self.dtype)
        if len(steps) == self.length and (place := self.bytes_at(rows.start)):
            with reading(self.path):
                return read_bytes(*place, np.empty(shape, self.dtype), pool)
        stored, chosen = self._rows[rows.start : rows.stop], self._steps[steps.start : steps.stop]
        return gather(self._axes, stored, chosen, self._channels, self.dtype, pool).reshape(shape)

    def bytes_at(self, row: int) -> tuple[Path, int] | None:
        """The file and offset of a row, if the rows from there on lie just as `read` would give them."""
        place, rows, size = self._file.plain_bytes, self._rows, self.dtype.itemsize
        is_as_stored = self._is_whole and self._axes.is_plain and self.dtype == self._file.dtype
        if not (place and is_as_stored and isinstance(rows, range)) or place[1] % size:
            return None
        return place[0], place[1] + rows[row] * self.length * self.channels * size

    def take(self, rows: Array) -> Array:
        """A few whole samples, by rising row."""
        if not len(rows):
            return self.read(range(0), range(self.length))
        if isinstance(self._rows, range):
            stored = rows + self._rows.start
        else:
            near = (rows[part] for part in runs(rows, STRETCH))
            stored = np.concatenate([self._rows[own[0] : own[-1] + 1][own - own[0]] for own in near])
        found = gather(self._axes, stored, self._steps, self._channels, self.dtype, SINGLE_THREAD)
        return found.reshape(len(rows), -1)

    def pieces(self) -> Iterator[range]:
        """All the rows, in runs that are small enough to read at once."""
        least = self.least_piece()
        size = max(PIECE_VALUES // (self.length * self.channels * least), 1) * least
        return (
            range(start, min(start + size, self.sample_count)) for start in range(0, self.sample_count, size)
        )

    def weights(self, rows: range) -> Array | None:
        return None if self._weights is None else self._entries(self._weights, rows).astype(np.float64)

    def classes(self, rows: range) -> Array | None:
        """The true groups, which labelled and generated data come with."""
        return None if self._classes is None else self._entries(self._classes, rows)

    def ids(self, rows: range) -> Array:
        """The samples' names as UTF-8 bytes of fixed width. Without names, their positions in the file."""
        if self._ids is not None:
            return as_ids(self._entries(self._ids, rows), self.path)
        stored = self._rows[rows.start : rows.stop]
        positions = np.arange(stored.start, stored.stop) if isinstance(stored, range) else stored
        if not self._coordinates:
            return digits_of(positions, len(str(self._axes.shape[0])))
        indices = np.unravel_index(positions, self._axes.sample_shape)
        parts = [labels[index] for labels, index in zip(self._coordinates, indices, strict=True)]
        return as_ids(functools.reduce(np.strings.add, parts), self.path)

    def place(self, row: int, column: int | None = None) -> str:
        """Where a sample, or one of its values, is: in words for a message."""
        one = range(row, row + 1)
        name = f"id {self.ids(one)[0].decode(errors='replace')}"
        if self._origin and self._table_rows is None:
            words = f"{self._origin}, {name}"
        else:
            number = self._entries(self._table_rows, one)[0] if self._origin else self._rows[row : row + 1][0]
            words = f"{self._origin or self.path}, row {number}"
            words += f" ({name})" if self._ids is not None or self._coordinates else ""
        if column is None:
            return words
        step, channel = divmod(column, self.channels)
        if self._origin and self.attribute_names:
            words += f", {'attribute' if self.times is None else 'time'} {self.attribute_names[step]}"
        else:
            words += f", attribute {self._steps[step]}"
            words += f" ({self.attribute_names[step]})" if self.attribute_names else ""
        if self.has_channel_axis:
            words += f", channel {(self.channel_names or self._channels)[channel]}"
        return words

    def matching(self, attributes: Sequence[str] | None, channels: Sequence[str] | None) -> "Source":
        """These samples with just the named attributes and channels, in that order. Missing ones are refused.

        An axis stays as it is where either side has no names. So do dates that lack some of those asked
        for: a later period is compared step by step.
        """
        has_dates = self.times is not None and self.times.dtype.kind == "M"
        if has_dates and not set(attributes or ()) <= set(self.attribute_names or ()):
            attributes = None
        matched = copy.copy(self)
        matched._narrow(
            self._match(attributes, self.attribute_names, self.length, "attribute"),
            self._match(channels, self.channel_names, self.channels, "channel"),
        )
        return matched

    def _match(
        self, wanted: Sequence[str] | None, own: list[str] | None, count: int, noun: str
    ) -> Sequence[int]:
        if not wanted or not own or list(wanted) == own or (noun == "channel" and len(wanted) == count == 1):
            return range(count)
        where = self._origin or self.path
        names = Names(own, count, where, noun)
        if missing := [name for name in wanted if names.find(name) is None]:
            raise UserError(
                f"{where} lacks {noun}s that the clusters were fitted on: {listing(missing)}. Add them."
            )
        return [names.position(name, noun) for name in wanted]

    def _narrow(self, steps: Sequence[int], channels: Sequence[int]) -> None:
        self._is_whole &= [*steps] == [*range(self.length)] and [*channels] == [*range(self.channels)]
        self._steps, self._channels = self._steps[steps], self._channels[channels]
        self.length, self.channels = len(steps), len(channels)
        self.times = None if self.times is None else self.times[steps]
        if self.attribute_names:
            self.attribute_names = [self.attribute_names[step] for step in steps]
        if self.channel_names:
            self.channel_names = [self.channel_names[channel] for channel in channels]

    def _choose_rows(self, choice: str | None) -> range | FlaggedRows:
        count = self._axes.shape[0]
        rows: range | FlaggedRows = range(count)
        if ends := position_range(choice):
            rows = range(count)[ends]
        elif choice:
            rows = FlaggedRows(self._file.vector(choice, "input.rows", count, "samples"))
            if not rows.is_boolean:
                raise UserError(f"input.rows: {choice} in {self.path} holds more than true and false.")
        if not len(rows):
            raise UserError(f"input.rows: {choice} chooses none of the {count:,} samples.")
        return rows

    def _open_vectors(self, settings: InputSettings) -> None:
        file, count = self._file, self._axes.shape[0]

        def vector(name: str | None, key: str) -> Any:
            return None if name is None else file.vector(name, key, count, "samples")

        if settings.id and len(settings.id) > 1:
            raise UserError(f"input.id: name one dataset of {self.path}.")
        labels = [file.coordinate(axis) for axis in self._axes.of("sample")]
        found = ["ids"] if file.has("ids") else labels if len(labels) == 1 else []
        self._ids = vector(next(iter(found if settings.id is None else settings.id), None), "input.id")
        self._coordinates: list[Array] = []
        if settings.id is None and self._ids is None and all(labels):  # a point of a map: lat=50 lon=7.5
            for name, side in zip(map(str, labels), self._axes.sample_shape, strict=True):
                values = decoded(file.vector(name, "input.id", side, "positions")[:], self.path)
                lead = " " * bool(self._coordinates)
                self._coordinates.append(np.array([f"{lead}{name}={value}".encode() for value in values]))
        weight = settings.weight or ("weights" if file.mark("is_weighted") else "none")
        self._weights = vector(None if weight == "none" else weight, "input.weight")
        if self._weights is not None and self._weights.dtype.kind not in "biuf":
            raise UserError(f"input.weight: {weight} does not hold numbers.")
        if self._weights is not None and not self._origin:
            self.notes.append(
                f"weights: {weight}" + " (input.weight=none ignores them)" * (not settings.weight)
            )
        self._classes = vector("classes" if file.has("classes", count) else None, "classes")
        self._table_rows = vector("table_rows" if file.has("table_rows", count) else None, "table_rows")

    def _name_axes(self, settings: InputSettings) -> None:
        file, (_, length, channels) = self._file, self._axes.shape

        def names(own: str, role: str, count: int) -> list[str] | None:
            name = own if file.has(own, count) else next(map(file.coordinate, self._axes.of(role)), None)
            return decoded(file.vector(name, own, count, own)[:], self.path) if name else None

        scale = file.coordinate(file.time_axis) if file.time_axis in self._axes.of("time") else None
        time = settings.time[0] if settings.time else "times" if file.has("times", length) else scale
        self.times = file.times(time, "input.time", length) if time else None
        self.time_name = file.mark("time_name") or ("" if time in (None, "times") else time)
        if self.times is None or file.has("attributes", length):
            self.attribute_names = names("attributes", "time", length)
        else:
            self.attribute_names = time_labels(self.times)
        self.channel_names = names("channels", "channel", channels)
        self.is_time_axis = self.times is not None or not self.attribute_names
        if not self.is_time_axis:
            marked = file.mark("is_time_axis")
            self.is_time_axis = (
                names_tell_time(self.attribute_names or ()) if marked is None else bool(marked)
            )

    def _entries(self, vector: Any, rows: range) -> Array:
        if not rows:
            return vector[0:0]
        span, picks = span_of(self._rows[rows.start : rows.stop])
        with reading(self.path):
            return vector[span] if picks is None else vector[span][picks]
