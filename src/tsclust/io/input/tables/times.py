"""Reads a column of times: numbers, labels such as wk3, dates, or times of day."""

import re
from functools import cached_property

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Remedy, UserError
from tsclust.io.input.tables import cells, clock_changes
from tsclust.io.input.tables.clock_changes import DAY, HOUR, as_times
from tsclust.io.input.tables.date_order import NEEDS_ORDER, OrderEvidence
from tsclust.io.input.tables.dates import DateParser, written_offsets
from tsclust.io.input.tables.time_spellings import (
    Unit,
    are_serial_dates,
    are_years_and_weeks,
    mostly,
    read_clocks,
    read_numbers,
    read_weeks,
    unit_of,
    unix_tick,
)
from tsclust.io.input.tables.time_units import in_unit, units_of
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings

SPREADSHEET_1970 = 25_569  # the serial number of that year's first day
_DATE_AND_HOUR = r"^(\d{8}|\d+[-/. ]\w+[-/. ]\d+) (\d\d?)$"


class TimeReader:
    """Turns one time column into float64. Dates come as the local wall clock shows them.

    `head` is the start of the column. `order` may be left open until a date needs it. Of the `settings`,
    the reader heeds the time zone, and whether the step or the period goes by local days.
    """

    def __init__(self, head: pl.Series, order: str | None, settings: InputSettings | None = None) -> None:
        self.order = order
        self._head = head
        self._zone = settings.timezone if settings else None
        has_long_steps = settings and re.search(r"[0-9] ?(d|w|mo|q|y)$", settings.step or "")
        self._is_by_day = bool(has_long_steps or (settings and isinstance(settings.period, str)))
        self._where = settings.path if settings else head.name
        text = cells.as_text(head.head(1000)).drop_nulls()
        self._is_serial = are_serial_dates(head.name, text)
        self._has_weeks = are_years_and_weeks(head.name, text)
        self.unit: Unit = "date" if self._is_serial or self._has_weeks else unit_of(head.dtype, text)
        self._label_units = units_of(text) if self.unit == "number" else []
        self._unix_tick = unix_tick(text) if self._zone and self.unit == "number" else None
        if self._unix_tick:
            self.unit = "date"
        self.needs_order = order is None and bool(text.str.contains(NEEDS_ORDER).any())
        self._has_hour_column = self.unit == "date" and mostly(text.str.contains(_DATE_AND_HOUR), 0.99)
        self.needs_hours = self._has_hour_column and bool(self._zone or self._is_by_day)
        self._first_hour = 0  # the number of the hour that starts at midnight
        self._counted_days = np.empty(0)  # the days of a clock change whose hours are counted through

    def find_order(self, evidence: OrderEvidence, where: str) -> None:
        """Take the order of day and month that a whole column has shown, or ask for it."""
        order, example = evidence
        if order:
            self.order = order
            return
        if example:
            raise UserError(
                f"{where}: no date tells whether {example!s} starts with the day or the month. "
                "Say which with ",
                Remedy({"input.dates": "day-first"}),
                " or ",
                Remedy({"input.dates": "month-first"}),
                ".",
            )
        self.order = "day-first"

    def find_hours(self, spellings: pl.Series) -> None:
        """Learn how the hours are numbered, from the distinct cells of a column of dates with hour numbers.

        They may run from 0 or from 1. On the day of a clock change they may follow the clock, or be
        counted through to 23 or 25 hours.
        """
        days, hours = self._days_and_hours(spellings)
        is_read = ~np.isnan(days)
        days, hours = days[is_read], hours[is_read]
        self._first_hour = int(not (hours == 0).any() and (hours >= 24).any())
        if self._zone:
            distinct, which = np.unique(days, return_inverse=True)
            counts = np.zeros(len(distinct))
            np.maximum.at(counts, which, hours - self._first_hour + 1)
            lengths = clock_changes.day_lengths(distinct, self._zone)
            self._counted_days = distinct[(lengths != 24) & (counts == lengths)]

    def follow_root(self, world: Group) -> None:
        """Read dates as the root's head suggests. Other ranks need only its first 1,000 rows. Collective."""
        if self.unit != "date":
            return
        is_parsed = not (self._is_serial or self._unix_tick or self._has_hour_column)
        if world.is_root and is_parsed and self._head.dtype not in (pl.Date, pl.Datetime):
            self._parser.parse(cells.as_text(self._head.head(100)))  # It learns the usual format.
        learned = (self._shown_offset, self._parser) if world.is_root else None
        self._shown_offset, self._parser = world.broadcast_object(learned) or (None, self._parser)

    def read(self, column: pl.Series) -> Array:
        """Return the time of each cell, or NaN where it holds none."""
        times, codes = self.coded(column)
        return times if codes is None else times[codes]

    def coded(self, column: pl.Series) -> tuple[Array, Array | None]:
        """Return the time of each cell and None; or that of each distinct spelling, and each cell's code."""
        if column.dtype in (pl.Date, pl.Datetime):
            return self._local(*self._stored(column)), None
        if column.dtype == pl.Duration:
            return column.dt.total_microseconds().cast(pl.Float64).to_numpy(), None
        if column.dtype.is_numeric() and self.unit == "number":
            return column.cast(pl.Float64).to_numpy(), None
        column = column if column.dtype == pl.String else cells.as_text(column)
        # So few repeats in a sample show that there are too many spellings to gain from coding them.
        if len(column) > 2**16 and column.sample(2**13, seed=0).n_unique() > 0.98 * 2**13:
            return self._spelled(column), None
        categories = pl.Categories.random()
        coded = (column.fill_null("") if column.has_nulls() else column).cast(pl.Categorical(categories))
        times = self._spelled(categories.to_series())
        return times, coded.to_physical().to_numpy().astype(np.min_scalar_type(len(times)))

    @property
    def reading_note(self) -> str | None:
        """How the cells were understood, where that is not plain from them."""
        if self._is_serial:
            return "times are a spreadsheet's serial numbers of dates"
        if self._has_weeks:
            return "times are years with ISO weeks"
        if len(self._label_units) > 1:
            return f"times have several units, and are counted in the shortest ({self._label_units[0]})"
        return None

    @property
    def zone_note(self) -> str | None:
        """The zone in which dates are shown, if they have one."""
        if self._zone or self.unit != "date" or self._unix_tick or self._is_serial:
            return self._zone and f"local times of {self._zone}"
        offsets = self._head_offsets
        if len(offsets) > 1:
            shown = "local dates" if self._shown_offset is None else "UTC (input.timezone shows local times)"
            return f"times have several offsets, and are shown as {shown}"
        if not offsets.any():
            return None
        hours, minutes = divmod(round(abs(offsets[0]) / 60e6), 60)
        return f"local times at UTC{'+' if offsets[0] > 0 else '-'}{hours:02}:{minutes:02}"

    @property
    def stated_offset(self) -> tuple[float, float] | None:
        """A time of the head in UTC, and the offset that the file states for it, if it states any."""
        if self.unit != "date" or self._unix_tick or self._is_serial:
            return None
        times, offsets = self._head_instants
        return (float(times[0]), float(offsets[0])) if len(times) else None

    @cached_property
    def _parser(self) -> DateParser:
        return DateParser(self.order)

    @cached_property
    def _head_instants(self) -> tuple[Array, Array]:
        """The head's distinct times that state an offset, in UTC, and their offsets."""
        if self._head.dtype in (pl.Date, pl.Datetime):
            is_local = getattr(self._head.dtype, "time_zone", None) not in (None, "UTC")
            times, offsets = self._stored(self._head.unique() if is_local else self._head.head(1))
        elif np.isnan(written_offsets(cells.as_text(self._head.head(1000)))).all():
            return np.empty(0), np.empty(0)
        else:
            text = cells.as_text(self._head.unique(maintain_order=True))
            times, offsets = self._parser.parse(text), written_offsets(text)
        if offsets is None:
            return np.empty(0), np.empty(0)
        is_stated = ~np.isnan(times + offsets)
        return times[is_stated], offsets[is_stated]

    @cached_property
    def _head_offsets(self) -> Array:
        return np.unique(self._head_instants[1])

    @cached_property
    def _shown_offset(self) -> float | None:
        """The offset at which all times are shown, or None if each keeps its own.

        Several offsets are brought to UTC, which keeps the readings evenly spaced. Readings by the day
        keep their own instead, so that they keep their dates.
        """
        if len(self._head_offsets) <= 1:
            return None if self._is_by_day else float(self._head_offsets.sum())
        times, offsets = self._head_instants
        is_daily = np.ptp((times + offsets) % DAY) == 0
        return None if self._is_by_day or is_daily else 0.0

    def _stored(self, column: pl.Series) -> tuple[Array, Array | None]:
        """Return the times of a typed column and, if it has a zone, their offsets from UTC."""
        times = as_times(column)
        zone = getattr(column.dtype, "time_zone", None)
        if zone is None:
            return times, None
        if zone == "UTC":
            return times, np.broadcast_to(0.0, len(times))
        return times, as_times(column.dt.replace_time_zone(None)) - times

    def _local(self, times: Array, offsets: Array | None) -> Array:
        """Bring the times that state an offset from UTC to the wall clock. The others are local already."""
        if offsets is None:
            return times
        if self._zone:
            local = clock_changes.wall_clock(times, self._zone)
        elif self._shown_offset == 0:
            return times
        else:
            local = times + (offsets if self._shown_offset is None else self._shown_offset)
        return np.where(np.isnan(offsets), times, local)

    def _spelled(self, text: pl.Series) -> Array:
        text = cells.as_text(text)
        if self._is_serial:
            return np.rint((read_numbers(text) - SPREADSHEET_1970) * 86_400) * 1e6
        if self._unix_tick:
            return self._local(np.rint(read_numbers(text) * self._unix_tick), np.zeros(len(text)))
        if self._has_weeks:
            return read_weeks(text)
        if self._label_units:
            return in_unit(read_numbers(text), text, self._label_units[0])
        if self.unit != "date":
            return read_numbers(text) if self.unit == "number" else read_clocks(text)
        if self._has_hour_column:
            return self._numbered_hours(text)
        times = self._parser.parse(text)
        is_shifted = self._zone or (self._parser.has_met_offsets and self._shown_offset != 0)
        return self._local(times, written_offsets(text) if is_shifted else None)

    def _days_and_hours(self, text: pl.Series) -> tuple[Array, Array]:
        dates, hours = text.str.extract_groups(_DATE_AND_HOUR).struct.unnest()
        return self._parser.parse(dates), hours.cast(pl.Float64, strict=False).to_numpy()

    def _numbered_hours(self, text: pl.Series) -> Array:
        days, hours = self._days_and_hours(text)
        elapsed = (hours - self._first_hour) * HOUR
        times = days + elapsed
        is_counted = np.isin(days, self._counted_days)
        if self._zone and is_counted.any():
            instants = clock_changes.day_starts(days[is_counted], self._zone) + elapsed[is_counted]
            times[is_counted] = clock_changes.wall_clock(instants, self._zone)
        is_beyond = (hours > 24) & ~is_counted
        for position in np.flatnonzero(is_beyond & (hours == 25) & ~np.isnan(days))[:1]:
            if zone := clock_changes.zone_with_long_day(days[position]):
                date = text[int(position)].rpartition(" ")[0]
                cause = f"but not in {self._zone}" if self._zone else "as on the day of a clock change"
                raise UserError(
                    f"{self._where}: {date} has 25 hours, {cause}. ",
                    *clock_changes.name_the_zone(zone),
                    ".",
                )
        times[is_beyond] = np.nan
        others = np.flatnonzero(np.isnan(hours))
        times[others] = self._parser.parse(text.gather(others))
        return times
