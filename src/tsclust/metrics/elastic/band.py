"""The recurrence of DTW and MSM. It is serial within a pair, so each vector lane holds another pair.

Row i of a cost matrix is a centroid's step, and column j a sample's. Only one row is kept, and updated
in place: `row[j + 1]` is cell (i, j). No operation is fused or reordered, so a pair has the same bits
in any lane, beside any other pairs, on any CPU.

A `penalty` of None selects DTW, and a number MSM. The arrays of lanes have a channel axis only if there
are several channels. Numba compiles each of those cases apart, so none pays for another.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.costs import cheaper
from tsclust.compiled.jit import inline, kernel
from tsclust.compiled.lanes import (
    SQUARE,
    Vector,
    bits_of,
    larger,
    load,
    load_first,
    magnitude,
    prefetch,
    smaller,
    splat,
    store,
    transpose,
    where,
)


class Series(NamedTuple):
    """Samples or centroids as they are stored, in the working precision."""

    values: Array  # (count, steps x channels), NaN past the end
    lengths: Array  # (count,) int32
    origin: Array  # subtracted from a row as it is loaded: padded to whole squares


class Workspace(NamedTuple):
    """One thread's arrays, in the working precision. The last axis of the first four is the lanes."""

    samples: Array  # (steps[, channels], lanes), with room for a square more
    centroids: Array
    row: Array  # (steps + 1, lanes)
    fence: Array  # (offsets, lanes): 0 where j - i is in the lane's own band, else infinity
    square: Array  # (SQUARE, SQUARE)
    loaded: Array  # (2, lanes) int32: which sample and centroid each lane holds


class Band(NamedTuple):
    """What the lanes' bands cover together: -below <= j - i <= above, and j < longest."""

    below: int
    above: int
    longest: int
    is_fenced: bool  # the lanes differ in length


@inline
def channel_count(lanes: Array) -> int:
    return 1 if lanes.ndim == 2 else lanes.shape[1]


@inline
def _load_lanes(series: Series, picks: Array, first: int, work: Workspace, side: int) -> tuple[int, int]:
    """Transpose the series listed from `picks[first]` into lanes. Returns their least and most length."""
    target, loaded = (work.centroids if side else work.samples), work.loaded[side]
    lanes, columns = len(loaded), series.values.shape[1]
    shortest, longest, is_loaded = 2**31, 0, True
    for lane in range(lanes):
        pick = picks[min(first + lane, len(picks) - 1)]
        shortest, longest = min(shortest, series.lengths[pick]), max(longest, series.lengths[pick])
        is_loaded &= loaded[lane] == pick
        loaded[lane] = pick
    for group in range(0, 0 if is_loaded else lanes, SQUARE):
        for column in range(0, longest * channel_count(target), SQUARE):
            origin = load(series.origin, column, SQUARE)
            for lane in range(SQUARE):
                index = loaded[group + lane] * columns + column
                prefetch(series.values, index + 4 * SQUARE)
                value = load_first(series.values, index, columns - column, SQUARE)
                store(work.square, lane * SQUARE, where(value == value, value - origin, 0))
            transpose(work.square, 0, SQUARE, target, column * lanes + group, lanes)
    return shortest, longest


@inline
def load_pairs(
    samples: Series, centroids: Series, rows: Array, clusters: Array, first: int, radius: int, work: Workspace
) -> Band:
    """Put the pairs from `first` into the lanes. Spare lanes repeat the last pair."""
    shortest = longest = 0
    for side in (1, 0):
        shortest, longest = _load_lanes(
            centroids if side else samples, clusters if side else rows, first, work, side
        )
    steps = centroids.lengths[0]
    below, above = (
        min(radius + max(0, steps - shortest), steps),
        min(radius + max(0, longest - steps), longest),
    )
    if shortest < longest:
        lanes = work.row.shape[1]
        for lane in range(lanes):
            work.row[0, lane] = samples.lengths[work.loaded[0, lane]] - steps
        excess = load(work.row, 0, work.samples)
        for offset in range(-below, above + 1):
            is_inside = (smaller(excess, 0) - radius <= offset) & (offset <= larger(excess, 0) + radius)
            store(
                work.fence,
                (offset + below) * lanes,
                where(is_inside, splat(0, work.row.dtype, work.samples), np.inf),
            )
    return Band(below, above, longest, shortest < longest)


@inline
def start_matrix(band: Band, work: Workspace) -> None:
    row = work.row
    for column in range(band.longest + 1):
        store(row, column * row.shape[1], splat(np.inf if column else 0.0, row.dtype, work.samples))


@inline
def _beyond(difference: Vector, step: Vector) -> Vector:
    """How far a point lies outside the span of two others, given its differences from them."""
    return magnitude(smaller(larger(difference, smaller(step, 0)), larger(step, 0)))


@inline
def fill_rows(
    band: Band,
    start: int,
    stop: int,
    channel: int,
    penalty: float | None,
    work: Workspace,
    turns: Array | None,
) -> None:
    """Advance `work.row` through the rows from `start`. MSM does one channel; DTW, all on one path.

    `turns[i - start, j - first column]` gets two lane masks: came diagonally; else, came from above.
    """
    lanes, channels = work.row.shape[1], channel_count(work.samples)
    stride = channels * lanes
    for i in range(start, stop):
        first, end = max(0, i - band.below), min(band.longest, i + band.above + 1)
        point = load(work.centroids, i * stride + channel * lanes, work.samples)
        diagonal, left = (
            load(work.row, first * lanes, work.samples),
            splat(np.inf, work.row.dtype, work.samples),
        )
        store(work.row, 0, left)
        if penalty is not None:
            rise = point - load(work.centroids, max(i - 1, 0) * stride + channel * lanes, work.samples)
            previous = load(work.samples, max(first - 1, 0) * stride + channel * lanes, work.samples)
        for j in range(first, end):
            value = load(work.samples, j * stride + channel * lanes, work.samples)
            difference, stored = point - value, load(work.row, (j + 1) * lanes, work.samples)
            if penalty is None:
                cost, up = difference * difference, stored
                for other in range(1, channels):
                    difference = load(work.centroids, i * stride + other * lanes, work.samples) - load(
                        work.samples, j * stride + other * lanes, work.samples
                    )
                    cost = cost + difference * difference
            else:
                diagonal = diagonal + magnitude(difference)
                up = stored + (_beyond(difference, rise) + penalty)
                left = left + (_beyond(difference, previous - value) + penalty)
                previous = value
            cell = cheaper(cheaper(diagonal, up), left)
            if turns is not None:
                index = np.uint64(i - start), np.uint64(j - first)
                turns[index[0], index[1], 0] = bits_of(diagonal == cell)
                turns[index[0], index[1], 1] = bits_of(up == cell)
            if penalty is None:
                cell = cell + cost
            if band.is_fenced:
                cell = cell + load(work.fence, (j - i + band.below) * lanes, work.samples)
            store(work.row, (j + 1) * lanes, cell)
            diagonal, left = stored, cell


@inline
def path_count(penalty: float | None, work: Workspace) -> int:
    return 1 if penalty is None else channel_count(work.samples)


@kernel
def pair_costs(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    penalty: float | None,
    work: Workspace,
    costs: Array,
) -> None:
    """Add the cost of each pair of `rows` and `clusters` to `costs`."""
    lanes = work.row.shape[1]
    for first in range(0, len(rows), lanes):
        band = load_pairs(samples, centroids, rows, clusters, first, radius, work)
        for channel in range(path_count(penalty, work)):
            start_matrix(band, work)
            fill_rows(band, 0, centroids.lengths[0], channel, penalty, work, None)
            for lane in range(min(lanes, len(rows) - first)):
                costs[first + lane] += work.row[samples.lengths[rows[first + lane]], lane]
