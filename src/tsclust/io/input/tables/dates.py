"""Parses dates in the spellings that people use, with their clock times and offsets from UTC."""

import itertools

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.tables.cells import WEEKDAY
from tsclust.io.input.tables.clock_changes import DAY, as_times

YEAR_1000 = float(np.datetime64("1000-01-01", "us").astype(np.int64))
DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y %m %d", "%Y%m%d", "%Y年%m月%d日", "%d.%m.%y", "%d.%m.%Y"),
    *("%d %B %Y", "%d. %B %Y", "%d-%B-%y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
)
PERIODS = (
    *("%Y-%m", "%Y/%m", "%Y %m", "%Y%m", "%m/%Y", "%B %Y", "%B-%y", "%B-%Y", "%Y %B", "%Y-%B"),
    "%G-W%V-%u",
)
ORDERED = {
    "day-first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"),
    "month-first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"),
}
_HOURS = ("%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z", "%H:%M%#z")
CLOCKS = ("", " %I:%M:%S %p", " %I:%M %p", *(joint + clock for joint in " T" for clock in _HOURS))
# These rewritings bring other spellings to one of the formats.
_RESPELLINGS = (
    (r" ?(?:UTC|GMT)$| (Z|[-+]\d\d:?\d\d)$", "$1"),
    (rf"(?i)^{WEEKDAY}", ""),
    (r"(\d), (\d\d?:)", "$1 $2"),
    (r"(:\d\d),(\d)", "$1.$2"),
    (r"(\d)(?:st|nd|rd|th)\b|(Sep)t\b", "$1$2"),
    (r"^(\d\d?)\. (\d\d?)\. (\d{4})", "$1.$2.$3"),
    (r"^(\d\d?)([A-Za-z]{3})(\d{4}):?", "$1-$2-$3 "),  # as SAS and Stata write it
    (r" $", ""),
    (r"^(\d{8})(\d\d)(\d\d)(\d\d)$", "$1 $2:$3:$4"),
    (r"^(\d{8})(\d\d)(\d\d)$", "$1 $2:$3"),
    (r"^(\d{8})(\d\d)$", "$1 $2"),
    (r"^(\d{4})M(\d\d?)$", "$1-$2"),
    (r"^(\S{8,10}) (\d\d?)$", "$1 $2:00"),  # a column of dates and one of hours
    (r"^(Q[1-4])[- ](\d{4})$", "$2$1"),
    *((rf"^(\d{{4}})[- ]?Q{quarter + 1}$", f"$1-{3 * quarter + 1}") for quarter in range(4)),
    (r"^(\d{4})[-/ ](\d)$", "$1-0$2"),
    (r"^(\d{4}-W\d\d?)$", "$1-1"),
)
_END_OF_DAY = r"([ T])24:00((?::00)?(?:Z|[-+]\d\d:?\d\d)?)$"
_OFFSET = r":\d\d(?:\.\d+)?(?: [AP]M)? ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"


class DateParser:
    """Remembers the formats that it has met. `order` says how to read 01/02/2024."""

    def __init__(self, order: str | None) -> None:
        dates = DATES + ORDERED.get(order or "", ())
        self._candidates = [date + clock for date, clock in itertools.product(dates, CLOCKS)] + list(PERIODS)
        self._formats: list[str] = []

    @property
    def has_met_offsets(self) -> bool:
        return any(form.endswith("%#z") for form in self._formats)

    def parse(self, text: pl.Series) -> Array:
        """Return microseconds since 1970, or NaN for what is no date. Times with an offset come in UTC."""
        if not self._formats and len(text) > 100:
            self.parse(text[:100])  # to learn the usual format
        times = _parse(text, self._formats[0]) if self._formats else np.full(len(text), np.nan)
        unread = np.flatnonzero(np.isnan(times) & text.is_not_null().to_numpy())
        if not len(unread):
            return times
        rest = text.gather(unread)
        for pattern, spelling in _RESPELLINGS:
            rest = rest.str.replace(pattern, spelling)
        next_day = unread[rest.str.contains(_END_OF_DAY).to_numpy()]
        rest = rest.str.replace(_END_OF_DAY, "${1}00:00${2}")
        # A column may mix spellings. Each round learns that of the first date still unread.
        while len(unread) and (form := self._format_of(rest[:1])):
            times[unread] = _parse(rest, form)
            failed = np.isnan(times[unread])
            unread, rest = unread[failed], rest.filter(failed)
        times[next_day] += DAY
        return times

    def _format_of(self, date: pl.Series) -> str | None:
        for form in self._formats + self._candidates:
            if not np.isnan(_parse(date, form)[0]):
                if form not in self._formats:
                    self._formats.append(form)
                return form
        return None


def written_offsets(text: pl.Series) -> Array:
    """Return each cell's offset from UTC in microseconds, or NaN where it states none."""
    written = text.head(1).str.extract(_OFFSET)
    is_uniform = written.count() == 1 and text.str.ends_with(written[0]).all()
    if not is_uniform:
        written = text.str.extract(_OFFSET)
    digits = written.str.replace("Z|UTC|GMT", "+00").str.replace(":", "").str.pad_end(5, "0")
    hours_and_minutes = digits.cast(pl.Float64).to_numpy()
    minutes = np.trunc(hours_and_minutes / 100) * 60 + np.fmod(hours_and_minutes, 100)
    return np.broadcast_to(minutes * 60e6, len(text))


def _parse(text: pl.Series, form: str) -> Array:
    dates = pl.first().str.to_datetime(form, time_unit="us", strict=False, cache=False)
    # The streaming engine shares many rows among its threads.
    query = text.to_frame().lazy().select(dates)
    found = query.collect(engine="streaming" if len(text) > 10_000 else "in-memory")
    times = as_times(found.to_series())
    return np.where(times >= YEAR_1000, times, np.nan)  # %Y takes 24 too
