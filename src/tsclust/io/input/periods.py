"""Presents each period of each series as a sample.

The values are read from the series when they are needed.
"""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import listing
from tsclust.io.hdf5 import reading
from tsclust.io.input.placement import Placement, around_clock_changes, cut_into_periods
from tsclust.io.input.source import LARGEST_PIECE, PIECE_VALUES, Source
from tsclust.io.input.tiles import runs
from tsclust.parallel.threads import SINGLE_THREAD, ThreadPool
from tsclust.settings import InputSettings

ID_SEPARATOR = b" / "


def arranged(series: Source, settings: InputSettings) -> Source:
    """Return the samples that `input.period` and, for an array, `input.timezone` make of the series."""
    if settings.period is not None:
        return Periods(series, settings)
    if series.has_zone and (placement := around_clock_changes(series)):
        return PlacedSeries(series, placement)
    return series


class PlacedSeries(Source):
    """A view of the `series` through a placement.

    Row `r` is period `r % P` of series `r // P`, of P periods.
    """

    def __init__(self, series: Source, placement: Placement) -> None:
        vars(self).update(vars(series))  # the file, its channels and its type stay as they are
        self.series = series
        self.placement = placement
        self.period_count, self.length = placement.steps.shape
        self.sample_count = series.sample_count * self.period_count
        self.attribute_names = placement.slot_names
        self.times = placement.slot_times
        self.time_name = placement.time_name
        self.is_time_axis = True
        self._steps = np.arange(self.length)
        self._channels = np.arange(self.channels)

    def least_piece(self, most_values: float = LARGEST_PIECE) -> int:
        least = self.series.least_piece(most_values)
        return 1 if least == 1 else least * self.period_count

    def bytes_at(self, row: int) -> tuple[Path, int] | None:
        return None

    def read(self, rows: range, steps: range, pool: ThreadPool = SINGLE_THREAD) -> Array:
        values = np.empty((len(rows), len(steps) * self.channels), self.dtype)
        columns = slice(steps.start * self.channels, steps.stop * self.channels)
        for series, periods in self._boxes(rows if steps else range(0)):
            start = series.start * self.period_count + periods.start - rows.start
            # Several series are in one box only with all their periods, so these rows form a rectangle.
            height = self.period_count if len(series) > 1 else len(periods)
            box = values[start : start + len(series) * height].reshape(len(series), height, -1)
            step = max(PIECE_VALUES // (len(series) * self.placement.steps.shape[1] * self.channels), 1)
            for first in range(0, height, step):
                part = slice(first, first + step)
                box[:, part] = self._read_periods(series, periods[part], pool)[:, :, columns]
        return values

    def take(self, rows: Array) -> Array:
        values = np.empty((len(rows), self.length * self.channels), self.dtype)
        owners, periods = np.divmod(rows, self.period_count)
        for part in runs(owners, self._series_a_piece()) if len(rows) else []:
            whole, places = self._whole_series(owners[part])
            origins = places[:, None] * self.series.length
            values[part] = self._placed(whole.reshape(1, -1, self.series.channels), periods[part], origins)[0]
        return values

    def _series_a_piece(self) -> int:
        return max(PIECE_VALUES // (self.series.length * self.series.channels), self.series.least_piece())

    def _whole_series(self, wanted: Array) -> tuple[Array, Array]:
        """Return (series, steps x channels) that hold some rising series, and the index of each there."""
        first, last = int(wanted[0]), int(wanted[-1])
        if place := self.series.bytes_at(first):  # Of a mapped file, only the pages that are used are read.
            shape = (last + 1 - first, self.series.length * self.series.channels)
            with self._watch.explaining_failures(), reading(self.path):
                return np.asarray(np.memmap(place[0], self.dtype, "r", place[1], shape)), wanted - first
        distinct, places = np.unique(wanted, return_inverse=True)
        return self.series.take(distinct), places

    def _boxes(self, rows: range) -> Iterator[tuple[range, range]]:
        """Split rows into runs of whole series, and at the ends, runs of one series' periods."""
        count, start = self.period_count, rows.start
        most = self._series_a_piece()
        while start < rows.stop:
            first, offset = divmod(start, count)
            whole = 0 if offset else min((rows.stop - start) // count, most - first % most)
            periods = range(count) if whole else range(offset, min(count, offset + rows.stop - start))
            series = range(first, first + max(whole, 1))
            yield series, periods
            start += len(series) * len(periods)

    def _read_periods(self, series: range, periods: range, pool: ThreadPool) -> Array:
        """Return the values as (series, periods, steps x channels)."""
        tables = (self.placement.steps, self.placement.second_steps)
        cells = np.concatenate([each[periods.start : periods.stop] for each in tables if each is not None])
        span = range(int(cells[cells >= 0].min()), int(cells.max()) + 1)
        values = self.series.read(series, span, pool).reshape(len(series), len(span), -1)
        return self._placed(values, np.arange(periods.start, periods.stop), np.array(-span.start))

    def _placed(self, values: Array, periods: Array, origins: Array) -> Array:
        """Return (series, periods, steps x channels) from the (series, time, channels) of the file.

        A period's steps lie in `values` at their own numbers plus its entry in `origins`.
        """
        steps = self.placement.steps[periods][:, self._steps]
        placed = values.take(steps + origins, axis=1, mode="clip")
        placed[:, steps < 0] = np.nan
        if self.placement.second_steps is not None:
            second_steps = self.placement.second_steps[periods][:, self._steps]
            is_twice = second_steps >= 0
            one, other = placed[:, is_twice], values[:, (second_steps + origins)[is_twice]]
            mean = one / 2 + other / 2
            placed[:, is_twice] = np.where(np.isnan(mean), np.fmax(one, other), mean)
        if self._channels.tolist() != list(range(self.series.channels)):
            placed = placed[..., self._channels]
        return placed.reshape(len(values), len(periods), -1)

    def _place_of_sample(self, row: int) -> str:
        return self.series.place(row)


class PeriodCounts(NamedTuple):
    """The number of periods that have no reading, and of those whose readings are all zero."""

    empty: int
    all_zero: int


class Periods(PlacedSeries):
    """The periods of the `series`.

    Unless `input.zero_periods` keeps them, those of only zeros read as gaps.
    """

    def __init__(self, series: Source, settings: InputSettings) -> None:
        assert settings.period is not None
        super().__init__(series, cut_into_periods(series, settings.period))
        self.hides_zeros = settings.zero_periods == "drop"
        self._period_names = np.array([name.encode() for name in self.placement.period_names])
        wanted, unwanted = (
            list(filter(settings.names_period_steps, entries))
            for entries in (settings.attributes or [], settings.exclude)
        )
        self._narrow(self._choose_steps(wanted, unwanted), range(self.channels))
        starts = listing(self.placement.period_names, 3)
        self.notes = [
            *series.notes,
            f"periods: {self.period_count:,} for each of {series.sample_count:,} series, starting at "
            f"{starts}",
        ]

    def id_parts(self, rows: range) -> dict[str, Array]:
        series, owners = self._series_of(rows)
        periods = np.arange(rows.start, rows.stop) % self.period_count
        return {"series": self.series.ids(series)[owners], "period": self._period_names[periods]}

    def ids(self, rows: range) -> Array:
        parts = self.id_parts(rows)
        return np.strings.add(np.strings.add(parts["series"], ID_SEPARATOR), parts["period"])

    def weights(self, rows: range) -> Array | None:
        series, owners = self._series_of(rows)
        return None if (weights := self.series.weights(series)) is None else weights[owners]

    def classes(self, rows: range) -> Array | None:
        series, owners = self._series_of(rows)
        return None if (classes := self.series.classes(series)) is None else classes[owners]

    def with_zeros(self) -> "Periods":
        """Return these periods, with those of only zeros read as they are stored."""
        as_stored = copy.copy(self)
        as_stored.hides_zeros = False
        return as_stored

    def entries(self, dataset: str, rows: range) -> Array:
        series, owners = self._series_of(rows)
        return self.series.entries(dataset, series)[owners]

    def count_blank(self, rows: Array) -> PeriodCounts:
        """Return how many of some rising rows have no reading, and how many are left out for their zeros."""
        as_stored = self.with_zeros()
        empty = all_zero = 0
        step = max(PIECE_VALUES // (self.length * self.channels), 1)
        for start in range(0, len(rows), step):
            greatest = np.fmax.reduce(np.abs(as_stored.take(rows[start : start + step])), axis=1)
            empty += int(np.isnan(greatest).sum())
            all_zero += int((greatest == 0).sum()) if self.hides_zeros else 0
        return PeriodCounts(empty=empty, all_zero=all_zero)

    def _series_of(self, rows: range) -> tuple[range, Array]:
        """Return the series to which some rows belong, and each row's index among them."""
        first = rows.start // self.period_count
        series = range(first, -(-rows.stop // self.period_count) if rows else first)
        return series, np.arange(rows.start, rows.stop) // self.period_count - first

    def _placed(self, values: Array, periods: Array, origins: Array) -> Array:
        placed = super()._placed(values, periods, origins)
        if self.hides_zeros:
            # One value rules out most periods, which spares a look at their others.
            candidates = np.nonzero(~(np.abs(placed[:, :, placed.shape[2] // 2]) > 0))
            is_zero = ~(np.abs(placed[candidates]) > 0).any(axis=1)
            placed[candidates[0][is_zero], candidates[1][is_zero]] = np.nan
        return placed

    def _place_of_sample(self, row: int) -> str:
        series, period = divmod(row, self.period_count)
        return f"{self.series.place(series)}, period {self.placement.period_names[period]}"
