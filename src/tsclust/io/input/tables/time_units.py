"""Brings labels of time in several units, such as `30 min` and `2 h`, to one unit."""

import numpy as np
import polars as pl

from tsclust.arrays import Array

# Each has the lengths of units that are whole multiples of each other. A month is no number of days.
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 604_800),
}
_MONTHS = {
    **dict.fromkeys(("mo", "month", "months"), 1),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 12),
}


def units_of(labels: pl.Series) -> list[str]:
    """Return the units that the labels name, the shortest first."""
    named = set(_words(labels))
    return [unit for unit in (*_SECONDS, *_MONTHS) if unit in named]


def in_unit(numbers: Array, labels: pl.Series, unit: str) -> Array:
    """Return the labels' numbers in this unit, or NaN where a label's own unit cannot be converted."""
    lengths = _SECONDS if unit in _SECONDS else _MONTHS
    known = {word: float(lengths.get(word, np.nan)) for word in (*_SECONDS, *_MONTHS)}
    own = _words(labels).replace_strict(known, default=lengths[unit], return_dtype=pl.Float64).to_numpy()
    return np.where(own == lengths[unit], numbers, numbers * own / lengths[unit])


def _words(labels: pl.Series) -> pl.Series:
    return labels.str.extract(r"\p{L}+", 0).str.to_lowercase()
