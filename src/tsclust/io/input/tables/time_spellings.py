"""Tells how a column spells its times, and reads the spellings that need no time zone or order of dates."""

import re
from typing import Literal

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.naming import CALENDAR, words_of
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.dates import DateParser

Unit = Literal["number", "date", "clock"]  # dates and times of day are counted in microseconds

_DATE_WORDS = frozenset({"date", "datetime", "datum", "fecha", "日期"})
_DIGITS_ONLY = r"^(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d(([01]\d|2[0-4])([0-5]\d){0,2})?)?$"  # 202401311800
_YEAR_AND_WEEK = r"^((?:19|20)\d\d)([0-5]\d)$"
_CLOCK = r"(?i)^(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?(?: ?- ?\d\d?:\d\d)?$"


def mostly(flags: pl.Series | Array, share: float = 0.5) -> bool:
    return bool(flags.sum() > share * len(flags))


def are_serial_dates(name: str, text: pl.Series) -> bool:
    """Return whether numbers count days as a spreadsheet does, by their column's name or their fractions.

    Clock times give endless fractions that lie on whole minutes, such as .9166666667 for 22:00.
    """
    if not mostly(text.str.contains(r"^[2-6]\d{4}([.,]\d+)?$"), 0.99):
        return False
    if _DATE_WORDS.intersection(words_of(name)):
        return True
    minutes = read_numbers(text) * 1440
    is_on_minute = np.abs(minutes - np.rint(minutes)) < 0.001
    return bool(text.str.contains(r"\d{6}$").any()) and mostly(is_on_minute, 0.99)


def are_years_and_weeks(name: str, text: pl.Series) -> bool:
    """Return whether a column that is named for weeks has ISO weeks such as 202405."""
    is_named = re.search(r"(?i)week|wk|kw|woche", name)
    return (
        bool(is_named)
        and mostly(text.str.contains(_YEAR_AND_WEEK), 0.99)
        and not np.isnan(read_weeks(text)).any()
    )


def read_weeks(text: pl.Series) -> Array:
    return DateParser(None).parse(text.str.replace(_YEAR_AND_WEEK, "${1}-W${2}"))


def unit_of(dtype: pl.DataType, text: pl.Series) -> Unit:
    if dtype == pl.Duration or mostly(text.str.contains(_CLOCK)):
        return "clock"
    is_dated = (
        mostly(cells.kinds_of(text) == Kind.TIME)
        or mostly(text.str.contains(r"^\d{4} \w|^(19|20)\d{6} \d"))
        or mostly(text.str.contains(_DIGITS_ONLY), 0.99)
    )
    return "date" if is_dated else "number"


def unix_tick(text: pl.Series) -> float | None:
    """Return the microseconds in a unit of these numbers, if they are Unix times from 1973 to 2286."""
    numbers = read_numbers(text)
    for tick in (1e6, 1e3, 1.0, 1e-3):
        if mostly((numbers * tick >= 1e14) & (numbers * tick < 1e16), 0.99):
            return tick
    return None


def read_numbers(text: pl.Series) -> Array:
    """Read numbers, and labels: `Day 3`, `wk3` and `March` are all 3."""
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if not number.has_nulls():
        return number.to_numpy()
    label = text.str.extract(r"^(?:[\p{L}_ .#]+?)?(-?[0-9]+(?:\.[0-9]+)?)[\p{L}_ ]*$").cast(pl.Float64)
    named = text.str.to_lowercase().replace_strict(CALENDAR, default=None, return_dtype=pl.Float64)
    return number.fill_null(label).fill_null(named).to_numpy()


def read_clocks(text: pl.Series) -> Array:
    """Read times of day. A span such as 00:15-00:30 counts as its start."""
    hours, minutes, seconds, half = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (
        part.cast(pl.Float64, strict=False).to_numpy() for part in (hours, minutes, seconds.fill_null("0"))
    )
    is_afternoon = (half.str.to_lowercase() == "pm").fill_null(False).to_numpy()
    hour = np.where(half.is_null().to_numpy(), hour, hour % 12 + 12 * is_afternoon)
    return np.rint(((hour * 60 + minute) * 60 + second) * 1e6)
