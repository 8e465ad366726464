"""Keeps readings on disk until the time grid is known, then puts each in its place."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError

WINDOW_VALUES = 2**26  # of the samples, placed in one pass over the readings


@dataclass
class Part:
    """Readings of one table. `values` is (readings, channels); the other arrays have an entry a reading."""

    table: str
    rows: Array
    samples: Array
    times: Array
    values: Array

    @classmethod
    def of_matrix(cls, table: str, rows: Array, samples: Array, times: Array, values: Array) -> "Part":
        """A reading for each cell of `values`, against which `samples` and `times` broadcast."""
        labels = (np.broadcast_to(label, values.shape).ravel() for label in (rows[:, None], samples, times))
        return cls(table, next(labels), next(labels), next(labels), values.reshape(-1, 1))

    def __getitem__(self, chosen: Array) -> "Part":
        return Part(
            self.table, self.rows[chosen], self.samples[chosen], self.times[chosen], self.values[chosen]
        )


class Readings:
    """`scratch` is an unnamed temporary file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._starts: list[int] = []
        self.count = 0
        self.renumbering: Array | None = None  # from the samples' numbers as added to their final ones

    def add(self, part: Part) -> None:
        if len(part.rows):
            self._starts.append(self._scratch.tell())
            pickle.dump(part, self._scratch, protocol=5)
            self.count += len(part.rows)

    def __iter__(self) -> Iterator[Part]:
        for start in self._starts:
            self._scratch.seek(start)
            part = pickle.load(self._scratch)
            if self.renumbering is not None:
                part.samples = self.renumbering[part.samples]
            yield part


class Placing:
    """Readings as an array of `shape` (samples, steps, channels). `steps_of` gives each reading's step."""

    def __init__(
        self, readings: Readings, steps_of: Callable[[Part], Array], shape: tuple[int, int, int]
    ) -> None:
        self._readings, self._steps_of, self.shape = readings, steps_of, shape
        self.filled = self.merged = 0

    def windows(
        self, duplicates: str, complain: Callable[[list[Part]], UserError]
    ) -> Iterator[tuple[int, Array]]:
        """Runs of samples, each with the number of its first."""
        count, length, channels = self.shape
        size = max(WINDOW_VALUES // (length * channels), 1)
        for start in range(0, count, size):
            samples = range(start, min(start + size, count))
            values, placed = self._fill(samples, duplicates)
            filled = np.count_nonzero(~np.isnan(values))
            if placed > filled and duplicates == "error":
                raise complain(self._first_clash(samples))
            self.filled += int(filled)
            self.merged += placed - int(filled)
            yield start, values.reshape(-1, length, channels)

    def _cells(self, samples: range) -> Iterator[tuple[Part, Array, Array]]:
        """By part and channel: the readings that hold a value, their cells in the window, the values."""
        count, length, channels = self.shape
        for part in self._readings:
            if len(samples) < count:
                part = part[np.flatnonzero((part.samples >= samples.start) & (part.samples < samples.stop))]
            for channel in range(channels):
                gaps = np.isnan(part.values[:, channel])
                held = part[~gaps] if gaps.any() else part
                steps = (held.samples.astype(np.int64) - samples.start) * length + self._steps_of(held)
                yield held, steps * channels + channel, held.values[:, channel]

    def _fill(self, samples: range, duplicates: str) -> tuple[Array, int]:
        size, placed = len(samples) * self.shape[1] * self.shape[2], 0
        window = np.full(size, 0.0 if duplicates == "mean" else np.nan)
        # The count of each cell's readings, or the time of the one that it holds.
        ledger = np.full(
            size * (duplicates != "error"), {"first": np.inf, "last": -np.inf}.get(duplicates, 0.0)
        )
        for part, cells, values in self._cells(samples):
            placed += len(cells)
            if duplicates == "error":
                window[cells] = values
            elif duplicates == "mean":
                np.add.at(window, cells, values.astype(np.float64))
                np.add.at(ledger, cells, 1.0)
            else:  # by time, and among equal times by the order of the rows
                before = ledger[cells]
                (np.minimum if duplicates == "first" else np.maximum).at(ledger, cells, part.times)
                wins = np.flatnonzero(part.times == ledger[cells])
                wins = wins[part.times[wins] < before[wins]] if duplicates == "first" else wins[::-1]
                wins = wins[np.unique(cells[wins], return_index=True)[1]]
                window[cells[wins]] = values[wins]
        if duplicates == "mean":
            with np.errstate(invalid="ignore"):
                window /= ledger
        return window, placed

    def _first_clash(self, samples: range) -> list[Part]:
        """Two readings of one cell."""
        counts = np.zeros(len(samples) * self.shape[1] * self.shape[2], np.int64)
        for _, cells, _ in self._cells(samples):
            np.add.at(counts, cells, 1)
        cell = np.argmax(counts > 1)
        found = (
            part[np.array([at])]
            for part, cells, _ in self._cells(samples)
            for at in np.flatnonzero(cells == cell)
        )
        return [next(found), next(found)]
