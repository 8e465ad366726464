"""Measures where a table's readings lie in time, and how they are spaced."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.tables.clock_changes import DAY
from tsclust.io.input.tables.ids import SampleIds
from tsclust.io.input.tables.readings import Part, Readings

STUDIED_READINGS = 2**20  # whose spacing suggests the step


@dataclass
class Extent:
    """Where the readings lie in time."""

    earliest: float
    latest: float
    firsts: Array  # the first time with a value of each of this rank's samples, if they are aligned
    earlier: Array  # some times, and in `later` the next one of the same sample
    later: Array


def extent_of(readings: Readings, ids: SampleIds, finds_firsts: bool) -> Extent:
    """Return the extent of all ranks' readings, given those of this rank's samples. Collective."""
    world = ids.world
    firsts = np.full(len(ids.own), np.inf)
    earliest, latest = np.inf, -np.inf
    stride = 1 + readings.count // STUDIED_READINGS
    is_studied = np.arange(ids.own.start, ids.own.stop) % stride == 0
    if readings.renumbering is not None and len(is_studied):
        is_studied = is_studied[readings.renumbering]
    studied = []
    count = 0
    for part in readings:
        earliest, latest = min(earliest, part.times.min()), max(latest, part.times.max())
        if finds_firsts:
            times = np.where(np.isnan(part.values).all(axis=-1), np.inf, part.by_reading(part.times))
            np.minimum.at(firsts, np.broadcast_to(part.samples, part.shape).ravel(), times.ravel())
        if count <= 2 * STUDIED_READINGS:
            studied.append(_chosen(part, is_studied))
            count += len(studied[-1].values)
    if world.total(count) > 2 * STUDIED_READINGS:
        most = max(2 * STUDIED_READINGS * stride // max(ids.count, stride), 2)
        studied = list(_first_of_each(readings, is_studied, np.full(len(ids.own), most)))
    earlier, later = map(world.allgatherv, _successive(studied))
    earliest, latest = world.allreduce(np.array([earliest, -latest]), "min") * (1, -1)
    return Extent(
        earliest=earliest, latest=latest, firsts=np.minimum(firsts, latest), earlier=earlier, later=later
    )


def _chosen(part: Part, is_chosen: Array) -> Part:
    """Return the readings of some samples. `is_chosen` is indexed by `part.numbers`."""
    return part[np.flatnonzero(np.broadcast_to(is_chosen.take(part.numbers), part.shape))]


def _first_of_each(readings: Readings, is_chosen: Array, room: Array) -> Iterator[Part]:
    """Yield the first readings of each chosen sample, as many as it has `room` for."""
    for whole in readings:
        part = _chosen(whole, is_chosen)
        part = part[np.flatnonzero(room.take(part.samples) > 0)]
        order = np.argsort(part.samples, kind="stable")
        samples = part.samples[order]
        is_kept = np.arange(len(samples)) - np.searchsorted(samples, samples) < room[samples]
        np.subtract.at(room, samples, 1)
        yield part[order[is_kept]]


def _successive(parts: list[Part]) -> tuple[Array, Array]:
    """Return the pairs of times that follow each other within a sample."""
    if not parts:
        return np.empty(0), np.empty(0)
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
