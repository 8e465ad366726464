"""Measures where a table's readings lie in time, and how they are spaced."""

from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.tables.clock_changes import DAY
from tsclust.io.input.tables.readings import Part, Readings

STUDIED_READINGS = 2**20  # whose spacing suggests the step


@dataclass
class Extent:
    """Where the readings lie in time."""

    earliest: float
    latest: float
    firsts: Array  # each sample's first time with a value; found only if the samples are aligned
    earlier: Array  # some times, and in `later` the next one of the same sample
    later: Array


def extent_of(readings: Readings, count: int, finds_firsts: bool) -> Extent:
    """Return the extent of the readings of `count` samples, in one pass over them."""
    firsts = np.full(count, np.inf)
    earliest, latest = np.inf, -np.inf
    is_studied = np.arange(count) % (1 + readings.count // STUDIED_READINGS) == 0
    if readings.renumbering is not None:
        is_studied = is_studied[readings.renumbering]
    studied = []
    room = 2 * STUDIED_READINGS
    for part in readings:
        earliest, latest = min(earliest, part.times.min()), max(latest, part.times.max())
        if finds_firsts:
            times = np.where(np.isnan(part.values).all(axis=-1), np.inf, part.by_reading(part.times))
            np.minimum.at(firsts, np.broadcast_to(part.samples, part.shape).ravel(), times.ravel())
        if room > 0:
            chosen = np.flatnonzero(np.broadcast_to(is_studied.take(part.numbers), part.shape))
            studied.append(part[chosen])
            room -= len(chosen)
    earlier, later = _successive(studied)
    return Extent(
        earliest=earliest, latest=latest, firsts=np.minimum(firsts, latest), earlier=earlier, later=later
    )


def _successive(parts: list[Part]) -> tuple[Array, Array]:
    """Return the pairs of times that follow each other within a sample."""
    times, ranks = np.unique(np.concatenate([part.times for part in parts]), return_inverse=True)
    by_part = np.split(ranks, np.cumsum([len(part.times) for part in parts[:-1]], dtype=int))
    # Sample and time in one integer sort many times as fast as the two apart.
    keys = np.concatenate(
        [
            part.samples.astype(np.int64) << 32 | part.by_reading(own)
            for part, own in zip(parts, by_part, strict=True)
        ]
    )
    keys.sort()
    samples, ranks = keys >> 32, keys & (2**32 - 1)
    follows = (samples[1:] == samples[:-1]) & (ranks[1:] > ranks[:-1])
    return times.take(ranks[:-1][follows]), times.take(ranks[1:][follows])


def as_dates(times: Array) -> Array:
    return np.rint(times).astype(np.int64).astype("M8[us]")


def days_of_month(times: Array) -> Array:
    return (as_dates(times) - as_dates(times).astype("M8[M]")).astype("m8[D]").astype(int) + 1


def are_monthly(earlier: Array, later: Array) -> bool:
    """Return whether successive times are on one day of their months, or near their starts or ends."""
    if not len(earlier) or (later - earlier).min() < 25 * DAY:
        return False
    first, second = days_of_month(earlier), days_of_month(later)
    return bool(
        ((first == second) | (np.minimum(first, second) >= 26) | (np.maximum(first, second) <= 4)).all()
    )
