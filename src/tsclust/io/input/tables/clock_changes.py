"""Converts between UTC and the wall clock of a time zone, and finds the hour that a clock change repeats.

Times are float64 microseconds since 1970, and NaN where there is none.
"""

from typing import Literal

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, Part, Remedy

HOUR = 3600e6
DAY = 24 * HOUR
# One zone for each of the common rules and offsets, from which a message takes its example.
EXAMPLE_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago", "America/Sao_Paulo"),
    *("America/Mexico_City", "Asia/Jerusalem", "Africa/Cairo"),
    *("America/Chicago", "America/Denver", "America/Los_Angeles", "America/Halifax", "Australia/Adelaide"),
)


def wall_clock(utc: Array, zone: str) -> Array:
    """Return what the clocks of a zone show at these instants."""
    zoned = _as_datetimes(utc).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return as_times(zoned.dt.replace_time_zone(None))


def is_repeated(local: Array, zone: str) -> Array:
    """Return whether the clocks of a zone show each of these times twice."""
    return _instants(local, zone, "earliest") < _instants(local, zone, "latest")


def day_starts(midnights: Array, zone: str) -> Array:
    """Return the instants at which these local days begin, even where the clocks skip midnight."""
    return np.fmin(_instants(midnights, zone, "earliest"), _instants(midnights + HOUR, zone, "earliest"))


def day_lengths(midnights: Array, zone: str) -> Array:
    """Return the hours in each of these local days."""
    return (day_starts(midnights + DAY, zone) - day_starts(midnights, zone)) / HOUR


def zone_that_repeats(local: float, stated_offset: tuple[float, float] | None = None) -> str | None:
    """Return a zone whose clocks show this time twice, if a common one does.

    `stated_offset` is an instant, with the offset from UTC that the zone must have then.
    """
    zones = [zone for zone in EXAMPLE_ZONES if is_repeated(np.array([local]), zone)[0]]
    if stated_offset is not None:
        instant, offset = stated_offset
        zones = [zone for zone in zones if wall_clock(np.array([instant]), zone)[0] == instant + offset]
    return next(iter(zones), None)


def zone_with_long_day(midnight: float) -> str | None:
    """Return a zone in which this day has 25 hours, if it has in a common one."""
    return next((zone for zone in EXAMPLE_ZONES if day_lengths(np.array([midnight]), zone)[0] > 24), None)


def name_the_zone(example: str) -> list[Part]:
    """Return the parts of a message that ask for the zone."""
    remedy = Remedy({"input.timezone": example})
    return ["Name the zone of the times with ", Key("input.timezone"), ", such as ", remedy]


def as_times(column: pl.Series) -> Array:
    """Return a column of dates or instants as times."""
    return column.dt.epoch("us").cast(pl.Float64).to_numpy()


def _as_datetimes(times: Array) -> pl.Series:
    return pl.Series(times).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def _instants(local: Array, zone: str, ambiguous: Literal["earliest", "latest"]) -> Array:
    """Return the instants of wall-clock times, or NaN for those that the clocks skip."""
    zoned = _as_datetimes(local).dt.replace_time_zone(zone, ambiguous=ambiguous, non_existent="null")
    return as_times(zoned)
