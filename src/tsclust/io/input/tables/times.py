"""Reads times as they are written: numbers, labels such as wk3, dates, and times of day."""

import itertools
from collections.abc import Iterable
from typing import Literal

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.naming import CALENDAR, words_of
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind

Unit = Literal["number", "date", "clock"]

DAY = 86_400e6  # dates and times of day are counted in microseconds
YEAR_1000 = float(np.datetime64("1000-01-01", "us").astype(np.int64))
SPREADSHEET_1970 = 25_569  # the serial number of that year's first day
DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y %m %d", "%Y%m%d", "%Y年%m月%d日", "%d.%m.%y", "%d.%m.%Y"),
    *("%d %B %Y", "%d. %B %Y", "%d-%B-%y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
)
MONTHS = (
    "%Y-%m",
    "%Y/%m",
    "%Y %m",
    "%Y%m",
    "%m/%Y",
    "%B %Y",
    "%B-%y",
    "%B-%Y",
    "%Y %B",
    "%Y-%B",
    "%G-W%V-%u",
)
ORDERED = {
    "day-first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"),
    "month-first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"),
}
_HOURS = ("%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z", "%H:%M%#z")
CLOCKS = ("", " %I:%M:%S %p", " %I:%M %p", *(joint + clock for joint in " T" for clock in _HOURS))
_NEEDS_ORDER = r"^(\d\d?)[-/](\d\d?)[-/](?:\d{4}|\d\d)\b"
# Rewritings that bring other spellings to one of the formats.
_RESPELLINGS = (
    (r" ?(?:UTC|GMT)$| (Z|[-+]\d\d:?\d\d)$", "$1"),
    (r"^(\S{8,10}) (\d\d?)$", "$1 $2:00"),  # a column of dates and one of hours
    (r"^(Q[1-4])[- ](\d{4})$", "$2$1"),
    *((rf"^(\d{{4}})[- ]?Q{quarter + 1}$", f"$1-{3 * quarter + 1}") for quarter in range(4)),
    (r"^(\d{4})[-/ ](\d)$", "$1-0$2"),
    (r"^(\d{4}-W\d\d?)$", "$1-1"),
)
_END_OF_DAY = r"[ T]24:00(:00)?$"
_CLOCK = r"(?i)^(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?(?: ?- ?\d\d?:\d\d)?$"


class TimeReader:
    """Turns one time column into float64. `order` may be left open until a date needs it."""

    def __init__(self, head: pl.Series, order: str | None) -> None:
        self.order = order
        self._formats: list[str] = []
        self._is_serial = False
        text = cells.as_text(head.head(1000)).drop_nulls()
        self.unit: Unit = "number"
        if head.dtype == pl.Duration or _mostly(text.str.contains(_CLOCK)):
            self.unit = "clock"
        elif (
            _mostly(cells.kinds_of(text) == Kind.TIME)
            or _mostly(text.str.contains(r"^\d{4} \w"))
            or _mostly(text.str.contains(r"^(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?$"), 0.99)
        ):
            self.unit = "date"
        elif "date" in words_of(head.name) and _mostly(text.str.contains(r"^[2-6]\d{4}(\.\d+)?$"), 0.99):
            self.unit, self._is_serial = "date", True
        self.needs_order = order is None and bool(text.str.contains(_NEEDS_ORDER).any())

    def find_order(self, columns: Iterable[pl.Series], where: str) -> None:
        """Look for a day after the 12th."""
        example = None
        for column in columns:
            text = cells.as_text(column.unique(maintain_order=True))
            first, second = text.str.extract_groups(_NEEDS_ORDER).struct.unnest().cast(pl.Int64, strict=False)
            days_first, days_second = (first > 12).sum(), (second > 12).sum()
            if days_first or days_second:
                self.order = "day-first" if days_first >= days_second else "month-first"
                return
            example = example or text.filter(first != second).first()
        if example:
            raise UserError(
                f"{where}: no date tells whether {example!s} starts with the day or the month. "
                "Say which with input.dates=day-first or input.dates=month-first."
            )
        self.order = "day-first"

    def read(self, column: pl.Series) -> Array:
        """NaN where a cell holds no time. Times with a zone are brought to UTC."""
        times, codes = self.coded(column)
        return times if codes is None else times[codes]

    def coded(self, column: pl.Series) -> tuple[Array, Array | None]:
        """The time of each cell; or that of each distinct spelling, and each cell's position among those."""
        if column.dtype in (pl.Date, pl.Datetime):
            return column.dt.epoch("us").cast(pl.Float64).to_numpy(), None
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

    def _spelled(self, text: pl.Series) -> Array:
        text = cells.as_text(text)
        if self._is_serial:
            return np.rint((_numbers(text) - SPREADSHEET_1970) * 86_400) * 1e6
        return {"number": _numbers, "clock": _clocks, "date": self._dates}[self.unit](text)

    def _dates(self, text: pl.Series) -> Array:
        if not self._formats and len(text) > 100:
            self._dates(text[:100])  # to learn the usual one
        times = _parse(text, self._formats[0]) if self._formats else np.full(len(text), np.nan)
        unread = np.flatnonzero(np.isnan(times) & text.is_not_null().to_numpy())
        rest = text.gather(unread)
        for pattern, spelling in _RESPELLINGS if len(unread) else ():
            rest = rest.str.replace(pattern, spelling)
        late = unread[rest.str.contains(_END_OF_DAY).to_numpy()]
        rest = rest.str.replace(_END_OF_DAY, "")
        dates = DATES + ORDERED.get(self.order or "", ())
        formats = [date + clock for date, clock in itertools.product(dates, CLOCKS)] + list(MONTHS)
        # A column may mix spellings. Each round learns that of the first date still unread.
        while len(unread):
            fitting = (form for form in self._formats + formats if not np.isnan(_parse(rest[:1], form)[0]))
            if (form := next(fitting, None)) is None:
                break
            self._formats += [form] * (form not in self._formats)
            times[unread] = _parse(rest, form)
            failed = np.isnan(times[unread])
            unread, rest = unread[failed], rest.filter(failed)
        times[late] += DAY
        return times


def _mostly(flags: pl.Series | Array, share: float = 0.5) -> bool:
    return bool(flags.sum() > share * len(flags))


def _parse(text: pl.Series, form: str) -> Array:
    dates = pl.first().str.to_datetime(form, time_unit="us", strict=False, cache=False)
    # The streaming engine shares many rows among its threads.
    found = (
        text.to_frame()
        .lazy()
        .select(dates)
        .collect(engine="streaming" if len(text) > 10_000 else "in-memory")
    )
    times = found.to_series().dt.epoch("us").cast(pl.Float64).to_numpy()
    return np.where(times >= YEAR_1000, times, np.nan)  # %Y takes 24 too


def _numbers(text: pl.Series) -> Array:
    """Also 3 for `Day 3`, `wk3` and `March`."""
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if not number.has_nulls():
        return number.to_numpy()
    label = text.str.extract(r"^(?:[\p{L}_ .#]+?)?(-?[0-9]+(?:\.[0-9]+)?)[\p{L}_ ]*$").cast(pl.Float64)
    named = text.str.to_lowercase().replace_strict(CALENDAR, default=None, return_dtype=pl.Float64)
    return number.fill_null(label).fill_null(named).to_numpy()


def _clocks(text: pl.Series) -> Array:
    """A span such as 00:15-00:30 counts as its start."""
    hours, minutes, seconds, half = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (
        part.cast(pl.Float64, strict=False).to_numpy() for part in (hours, minutes, seconds.fill_null("0"))
    )
    is_afternoon = (half.str.to_lowercase() == "pm").fill_null(False).to_numpy()
    hour = np.where(half.is_null().to_numpy(), hour, hour % 12 + 12 * is_afternoon)
    return np.rint(((hour * 60 + minute) * 60 + second) * 1e6)
