"""Scatters readings into the array of samples, a window of samples at a time, and merges duplicates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.tables.clock_changes import HOUR, is_repeated
from tsclust.io.input.tables.readings import Part, Readings
from tsclust.io.input.tables.table import ahead

WINDOW_VALUES = 2**26


class Clash(NamedTuple):
    """The first two readings of a cell that has several."""

    sample: int
    channel: int
    times: list[float]


class _Window(NamedTuple):
    """The readings of consecutive samples from `start`, which have `size` cells in all."""

    readings: Readings
    start: int
    size: int


class _Repeats(NamedTuple):
    """Values at steps that a clock change repeats. `neighbours` are the cells an hour before and after."""

    cells: Array
    values: Array
    times: Array
    neighbours: Array


class Placing:
    """Arranges readings as an array of `shape` (samples, steps, channels).

    `steps_of` gives the step of each reading. If the times are local to a `zone`, the two passes of a step
    that its clocks repeat are averaged, and are no error. A step of several hours is never repeated.
    """

    def __init__(
        self,
        readings: Readings,
        steps_of: Callable[[Part], Array],
        shape: tuple[int, int, int],
        zone: str | None = None,
    ) -> None:
        self._readings, self._steps_of, self.shape, self._zone = readings, steps_of, shape, zone
        self.filled = 0  # cells that have a value
        self.clash: Clash | None = None  # It ends the windows, if duplicates are an error.
        self.merged = 0  # values beyond the first of their cell

    def windows(self, duplicates: str) -> Iterator[Array]:
        """Yield consecutive runs of samples, each of shape (samples, steps, channels)."""
        count, length, channels = self.shape
        height = max(WINDOW_VALUES // (length * channels), 1)
        runs = self._readings.split(count, height) if count else []
        for start, readings in zip(range(0, count, height), runs, strict=True):
            size = min(height, count - start) * length * channels
            window = _Window(readings=readings, start=start, size=size)
            averaged = 0
            if duplicates == "error":
                values, placed, averaged = self._scattered(window)
            elif duplicates in ("mean", "sum"):
                values, placed = self._added(window, is_mean=duplicates == "mean")
            else:
                values, placed = self._picked(window, is_first=duplicates == "first")
            filled = size - int(np.count_nonzero(np.isnan(values)))
            if placed - averaged > filled and duplicates == "error":
                self.clash = self._first_clash(window)
                return
            self.filled += filled
            self.merged += placed - filled
            yield values.reshape(-1, length, channels)
            del values  # two windows might not fit

    def _cells(self, part: Part, start: int) -> Array:
        """Return each value's position in the window that begins with sample `start`."""
        _, length, channels = self.shape
        steps = (part.samples.astype(np.int64) - start) * length + self._steps_of(part)
        return steps[..., None] if channels == 1 else steps[..., None] * channels + np.arange(channels)

    def _entries(
        self, window: _Window, by_time: Callable[[Array], Array] | None = None
    ) -> Iterator[list[Array]]:
        """Yield each part's cells and values without the gaps, then `by_time` of their times if given."""
        for part in window.readings:
            entries = [self._cells(part, window.start), part.values]
            if by_time:
                by_reading = part.by_reading(by_time(part.times))
                entries.append(np.broadcast_to(by_reading[..., None], part.values.shape))
            gaps = np.isnan(part.values)
            yield [each[~gaps] for each in entries] if gaps.any() else [each.ravel() for each in entries]

    def _is_in_repeated_hour(self, times: Array) -> Array:
        if self._zone is None:
            return np.zeros(times.shape, bool)
        return is_repeated(times.ravel(), self._zone).reshape(times.shape)

    def _scattered(self, window: _Window) -> tuple[Array, int, int]:
        """Return the window's values, the count of values placed, and that of pairs averaged."""
        filled = np.full(window.size, np.nan)
        placed = 0
        twice = []  # the cells and values of the repeated hour
        entries = self._entries(window, self._is_in_repeated_hour if self._zone else None)
        for cells, values, *flags in ahead(entries):
            placed += len(cells)
            filled[cells] = values
            twice += [(cells[is_twice], values[is_twice]) for is_twice in flags]
        if not twice:
            return filled, placed, 0
        distinct, counts, means = _means_by_cell(*map(np.concatenate, zip(*twice, strict=True)))
        filled[distinct] = means
        return filled, placed, int((counts > 1).sum())

    def _added(self, window: _Window, is_mean: bool) -> tuple[Array, int]:
        """Return each cell's sum or mean, and the count of values placed. A cell without any is a gap."""
        sums, counts = np.zeros(window.size), np.zeros(window.size)
        placed = 0
        for cells, values in ahead(self._entries(window)):
            placed += len(cells)
            np.add.at(sums, cells, values.astype(np.float64))
            np.add.at(counts, cells, 1.0)
        if not is_mean:
            doubled = self._doubled_cells(window, counts)
            np.minimum(counts, 1.0, out=counts)
            counts[doubled] = 2.0
        with np.errstate(invalid="ignore"):
            sums /= counts
        return sums, placed

    def _repeats(self, window: _Window) -> Iterator[_Repeats]:
        """Yield each part's values at the steps that the clocks repeat whole."""
        _, length, channels = self.shape
        for whole in window.readings if self._zone else ():
            if not (is_twice := self._is_in_repeated_hour(whole.times)).any():
                continue
            part = whole[np.flatnonzero(np.broadcast_to(whole.by_reading(is_twice), whole.shape))]
            steps = self._steps_of(part)[:, None]
            around = np.column_stack(
                [self._steps_of(replace(part, times=part.times + by)) for by in (-HOUR, HOUR)]
            )
            is_short = (around != steps).all(axis=1, keepdims=True)
            rows, columns = np.nonzero(is_short & ~np.isnan(part.values))
            cells = self._cells(part, window.start)[rows, columns]
            yield _Repeats(
                cells=cells,
                values=part.values[rows, columns],
                times=part.by_reading(part.times)[rows],
                neighbours=cells[:, None] + (around.clip(0, length - 1) - steps)[rows] * channels,
            )

    def _doubled_cells(self, window: _Window, counts: Array) -> Array:
        """Return the cells that hold both passes of a repeated step, given each cell's count of values.

        They have more values than a cell an hour away. Some files keep one pass only.
        """
        found = [np.empty(0, np.int64)]
        for repeats in self._repeats(window):
            is_usable = (counts[repeats.neighbours] > 0) & (repeats.neighbours != repeats.cells[:, None])
            fewest = np.where(is_usable, counts[repeats.neighbours], np.inf).min(axis=1)
            found.append(repeats.cells[counts[repeats.cells] > np.where(is_usable.any(axis=1), fewest, 1)])
        return np.concatenate(found)

    def _picked(self, window: _Window, is_first: bool) -> tuple[Array, int]:
        """Return each cell's first or last value, by time and then by row, and the count of values placed."""
        filled = np.full(window.size, np.nan)
        best_times = np.full(window.size, np.inf if is_first else -np.inf)
        placed = 0
        for cells, values, times in ahead(self._entries(window, np.asarray)):
            placed += len(cells)
            before = best_times[cells]
            (np.minimum if is_first else np.maximum).at(best_times, cells, times)
            wins = np.flatnonzero(times == best_times[cells])
            wins = wins[times[wins] < before[wins]] if is_first else wins[::-1]
            wins = wins[np.unique(cells[wins], return_index=True)[1]]
            filled[cells[wins]] = values[wins]
        if repeats := list(self._repeats(window)):
            cells, values, times, _ = map(np.concatenate, zip(*repeats, strict=True))
            is_picked = times == best_times[cells]
            distinct, counts, means = _means_by_cell(cells[is_picked], values[is_picked])
            filled[distinct[counts == 2]] = means[counts == 2]
        return filled, placed

    def _first_clash(self, window: _Window) -> Clash:
        """Return the first cell with two readings. Those of the repeated hour count half."""
        counts = np.zeros(window.size)
        for cells, _, is_twice in self._entries(window, self._is_in_repeated_hour):
            np.add.at(counts, cells, np.where(is_twice, 0.5, 1.0))
        cell = int(np.argmax(counts > 1))
        times = (time for cells, _, own in self._entries(window, np.asarray) for time in own[cells == cell])
        _, length, channels = self.shape
        sample = window.start + cell // (length * channels)
        return Clash(sample=sample, channel=cell % channels, times=[float(next(times)), float(next(times))])


def _means_by_cell(cells: Array, values: Array) -> tuple[Array, Array, Array]:
    """Return the different cells, with the count and the mean of each one's values."""
    distinct, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return distinct, counts, np.bincount(which, values) / counts
