"""Puts each reading in its place among the samples, a window of them at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.tables.readings import Part, Readings
from tsclust.io.input.tables.table import ahead

WINDOW_VALUES = 2**26


class Reading(NamedTuple):
    table: str
    row: int
    sample: int
    time: float


class Placing:
    """Readings as an array of `shape` (samples, steps, channels). `steps_of` gives each reading's step."""

    def __init__(
        self, readings: Readings, steps_of: Callable[[Part], Array], shape: tuple[int, int, int]
    ) -> None:
        self._readings, self._steps_of, self.shape = readings, steps_of, shape
        self.filled = self.merged = 0

    def windows(
        self, duplicates: str, complain: Callable[[Reading, Reading], UserError]
    ) -> Iterator[tuple[int, Array]]:
        """Runs of samples, each with the number of its first."""
        count, length, channels = self.shape
        size = max(WINDOW_VALUES // (length * channels), 1)
        for start, readings in zip(range(0, count, size), self._readings.split(count, size), strict=True):
            cells = min(size, count - start) * length * channels
            values, placed = self._fill(readings, start, cells, duplicates)
            filled = cells - int(np.count_nonzero(np.isnan(values)))
            if placed > filled and duplicates == "error":
                raise complain(*self._first_clash(readings, start, cells))
            self.filled += filled
            self.merged += placed - filled
            yield start, values.reshape(-1, length, channels)
            del values  # two windows might not fit

    def _cells(self, part: Part, start: int) -> Array:
        """Of each value, in the window that begins with sample `start`."""
        _, length, channels = self.shape
        steps = (part.samples.astype(np.int64) - start) * length + self._steps_of(part)
        return steps[..., None] if channels == 1 else steps[..., None] * channels + np.arange(channels)

    def _held(self, readings: Readings, start: int, with_times: bool = False) -> Iterator[list[Array]]:
        """By part, without the gaps: the cells, the values, and perhaps the times."""
        for part in readings:
            entries = [self._cells(part, start), part.values]
            if with_times:
                entries.append(np.broadcast_to(part.by_reading(part.times)[..., None], part.values.shape))
            gaps = np.isnan(part.values)
            yield [each[~gaps] for each in entries] if gaps.any() else [each.ravel() for each in entries]

    def _fill(self, readings: Readings, start: int, size: int, duplicates: str) -> tuple[Array, int]:
        window, placed = np.full(size, 0.0 if duplicates == "mean" else np.nan), 0
        # The count of each cell's readings, or the time of the one that it holds.
        ledger = np.full(
            size * (duplicates != "error"), {"first": np.inf, "last": -np.inf}.get(duplicates, 0.0)
        )
        for cells, values, *rest in ahead(self._held(readings, start, duplicates in ("first", "last"))):
            placed += len(cells)
            if duplicates == "error":
                window[cells] = values
            elif duplicates == "mean":
                np.add.at(window, cells, values.astype(np.float64))
                np.add.at(ledger, cells, 1.0)
            else:  # by time, and among equal times by the order of the rows
                before, times = ledger[cells], rest[0]
                (np.minimum if duplicates == "first" else np.maximum).at(ledger, cells, times)
                wins = np.flatnonzero(times == ledger[cells])
                wins = wins[times[wins] < before[wins]] if duplicates == "first" else wins[::-1]
                wins = wins[np.unique(cells[wins], return_index=True)[1]]
                window[cells[wins]] = values[wins]
        if duplicates == "mean":
            with np.errstate(invalid="ignore"):
                window /= ledger
        return window, placed

    def _first_clash(self, readings: Readings, start: int, size: int) -> tuple[Reading, Reading]:
        """Two readings of one cell."""
        counts = np.zeros(size, np.int64)
        for cells, _ in self._held(readings, start):
            np.add.at(counts, cells, 1)
        cell = np.argmax(counts > 1)
        found = (
            _reading(part, int(at) // self.shape[2])
            for part in self._readings
            for at in np.flatnonzero((self._cells(part, start) == cell) & ~np.isnan(part.values))
        )
        return next(found), next(found)


def _reading(part: Part, position: int) -> Reading:
    assert part.origin
    one, row = part[np.array([position])], int(np.unravel_index(position, part.shape)[0])
    return Reading(*part.origin.place(row), int(one.samples[0]), float(one.by_reading(one.times)[0]))
