"""Reads a time coordinate of the CF conventions, such as "hours since 1900-1-1 -6:00", with cftime."""

import re
import warnings
from datetime import timedelta

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.variables import Variable, text_attribute

SAMPLE_FILE_UNITS = "microseconds since 1970-01-01"
REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")
MICROSECOND = timedelta(microseconds=1)
SECOND = 10**6  # in microseconds


def is_time_coordinate(variable: Variable) -> bool:
    """Return whether a coordinate's name or units say that it holds times."""
    return variable.name.lower().endswith("time") or " since " in text_attribute(variable, "units").lower()


def decode_times(numbers: Array, variable: Variable) -> Array:
    """Return datetime64 in UTC for times that count from a date of the real calendar, else float64."""
    units = text_attribute(variable, "units")
    calendar = text_attribute(variable, "calendar").strip().lower() or "standard"
    if units == SAMPLE_FILE_UNITS and calendar in REAL_CALENDARS:
        return numbers.astype(np.int64).astype("M8[us]")
    if " since " not in units.lower() or calendar not in REAL_CALENDARS:
        return numbers.astype(np.float64)
    counts = numbers.astype(np.longdouble)
    if re.match("nanoseconds? ", units):  # xarray writes these, and cftime has no unit so small
        units, counts = units.replace("nano", "micro", 1), counts / 1000
    first = int(counts[0])
    try:
        start, unit = _start_and_unit(first, units, calendar)
    except (ValueError, TypeError, OverflowError):  # such as "months since", which have no fixed length
        return numbers.astype(np.float64)
    microseconds = start + np.rint((counts - first) * unit).astype(np.int64)
    if unit >= SECOND:  # as in cftime, a time one microsecond from a whole second is a rounding error
        microseconds[microseconds % SECOND == 1] -= 1
        microseconds[microseconds % SECOND == SECOND - 1] += 1
    return microseconds.astype("M8[us]")


def _start_and_unit(count: int, units: str, calendar: str) -> tuple[int, int]:
    """Return the time of one count since 1970, and the length of a unit, both in microseconds.

    The other times follow from these, which spares a Python object for each.
    """
    import cftime

    with warnings.catch_warnings(action="ignore", category=cftime.CFWarning):
        start, following = cftime.num2date([count, count + 1], units, calendar)
        epoch = cftime.datetime(1970, 1, 1, calendar=start.calendar, has_year_zero=start.has_year_zero)
        return (start - epoch) // MICROSECOND, (following - start) // MICROSECOND
