"""Fills the cost matrices of DTW and MSM. The recurrence is serial, so each SIMD lane holds another pair.

Row i of a cost matrix is a centroid's step, and column j a sample's. Only one row is kept, and updated
in place: `row[j + 1]` is cell (i, j). No operation is fused or reordered, so a pair has the same bits
in any lane, beside any other pairs, on any CPU.

Numba compiles DTW and MSM apart, as it does one channel and several, and floats and int16, so that none
pays for another.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic.loading import (
    TILE_ROWS,
    Band,
    Rounding,
    Series,
    Workspace,
    channel_count,
    load_pairs,
)
from tsclust.metrics.elastic.recurrence import Recurrence, is_msm
from tsclust.simd.costs import apart, cheaper, lane_count, plus, push_less, squared
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import SQUARE, Vector, larger, load, magnitude, prefetch, smaller, splat, store

TILE_BYTES = 2**15  # of a tile's columns: they stay in the first-level cache while its rows pass


@inline
def columns_of(band: Band, i: int) -> tuple[int, int]:
    """Return a row's first column in the band, and the one after its last."""
    return max(0, i - band.below), min(band.longest, i + band.above + 1)


@inline
def _beyond(difference: Vector, step: Vector) -> Vector:
    """Return how far a point lies outside the span of two others, given its differences from them."""
    return magnitude(smaller(larger(difference, smaller(step, 0)), larger(step, 0)))


@inline
def with_edits(
    ways: tuple[Vector, Vector, Vector], difference: Vector, rise: Vector, fall: Vector, penalty: Vector
) -> tuple[Vector, Vector, Vector]:
    """Return the cells on the diagonal, above and to the left, each plus MSM's cost of going on from it.

    `rise` is the centroid's change since its step before, and `fall` is the negative of the sample's.
    """
    return (
        plus(ways[0], magnitude(difference)),
        plus(ways[1], _beyond(difference, rise) + penalty),
        plus(ways[2], _beyond(difference, fall) + penalty),
    )


@inline
def _fill_stretch(
    band: Band,
    i: int,
    columns: range,
    diagonal: Vector,
    left: Vector,
    channel: int,
    recurrence: Recurrence,
    work: Workspace,
    pointers: Array | None,
    word: int,
) -> tuple[Vector, Vector]:
    """Fill some columns of row i, given the cells on the diagonal and to the left of the first.

    Return those two cells for the next column. MSM fills one channel, and DTW all channels on one path.
    """
    lanes, channels, like = lane_count(work.samples), channel_count(work.samples), work.samples
    stride = channels * lanes
    point = load(work.centroids, i * stride + channel * lanes, like)
    if is_msm(recurrence):
        rise = point - load(work.centroids, max(i - 1, 0) * stride + channel * lanes, like)
        previous = load(work.samples, max(columns.start - 1, 0) * stride + channel * lanes, like)
    if pointers is not None:
        lefts = ups = splat(0, pointers.dtype, like)
    for j in range(columns.start, columns.stop):
        value, stored = (
            load(work.samples, j * stride + channel * lanes, like),
            load(work.row, (j + 1) * lanes, like),
        )
        if not is_msm(recurrence):
            cost, up = squared(point - value), stored
            for other in range(1, channels):
                value = load(work.samples, j * stride + other * lanes, like)
                cost = plus(cost, squared(load(work.centroids, i * stride + other * lanes, like) - value))
        else:
            ways, penalty = (diagonal, stored, left), load(work.constants, lanes, like)
            diagonal, up, left = with_edits(ways, point - value, rise, previous - value, penalty)
            previous = value
        cell = apart(cheaper(diagonal, up))  # only `left` has to be waited for
        if pointers is not None:
            lefts, ups = push_less(lefts, left, cell), push_less(ups, up, diagonal)
        cell = cheaper(cell, left)
        if not is_msm(recurrence):
            cell = plus(cell, cost)
        if work.fence.ndim == 2 and band.is_fenced:
            cell = plus(cell, load(work.fence, (j - i + band.below) * lanes, like))
        store(work.row, (j + 1) * lanes, cell)
        diagonal, left = stored, cell
    if pointers is not None:
        store(pointers, 2 * word * lanes, lefts)
        store(pointers, (2 * word + 1) * lanes, ups)
    return diagonal, left


@inline
def fill_matrix(
    band: Band,
    steps: int,
    channel: int,
    recurrence: Recurrence,
    work: Workspace,
    pointers: Array | None,
    samples: Series,
    ahead: Array,
) -> None:
    """Leave the last row in `work.row`. Meanwhile the samples listed `ahead` are fetched from memory.

    The back pointers, `pointers[i, word]`, get two bits for each of as many cells as a lane has bits, the
    last cell lowest: whether it is best reached from the left and, if not, whether from above.
    """
    lanes, like, width = lane_count(work.samples), work.samples, samples.values.shape[1]
    infinity, place = load(work.constants, 0, like), 0
    for column in range(band.longest + 1):
        store(work.row, column * lanes, infinity if column else splat(0, like.dtype, like))
    span = max(4, TILE_BYTES // ((1 + channel_count(like)) * lanes * like.itemsize))
    span = span if pointers is None and band.below + band.above > span * 3 // 2 else band.longest
    for top in range(0, steps, TILE_ROWS):
        bottom = min(steps, top + TILE_ROWS)
        while place < bottom * channel_count(like) and place < width:
            for row in ahead:
                prefetch(samples.values, row * width + place)
            place += SQUARE
        edge = columns_of(band, top)[0]
        while edge < columns_of(band, bottom - 1)[1]:
            for i in range(top, bottom):
                (first, end), kept = columns_of(band, i), 2 * (i - top) * lanes
                if first < edge:
                    diagonal, left = load(work.edge, kept, like), load(work.edge, kept + lanes, like)
                else:
                    diagonal, left = load(work.row, first * lanes, like), infinity
                    store(work.row, 0, infinity)
                start, stop, word = max(first, edge), min(end, edge + span), 0
                while start < stop:
                    columns = range(start, stop)
                    if pointers is not None:
                        columns = range(start, min(stop, start + 8 * pointers.itemsize))
                        word = i * pointers.shape[1] + (start - first) // (8 * pointers.itemsize)
                    ways = _fill_stretch(
                        band, i, columns, diagonal, left, channel, recurrence, work, pointers, word
                    )
                    (diagonal, left), start = ways, columns.stop
                if stop < end:
                    store(work.edge, kept, diagonal)
                    store(work.edge, kept + lanes, left)
            edge += span


@inline
def path_count(recurrence: Recurrence, channels: int) -> int:
    """Return how many paths a pair has: MSM takes one for each channel."""
    return channels if is_msm(recurrence) else 1


@inline
def add_costs(samples: Series, rounding: Rounding | None, work: Workspace, costs: Array) -> None:
    """Add the costs of a finished matrix, for as many lanes as there are `costs`."""
    for lane in range(min(lane_count(work.samples), len(costs))):
        cost = work.row[samples.lengths[work.loaded[0, lane]], lane]
        costs[lane] += cost if rounding is None else np.uint16(cost)


@kernel
def pair_costs(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    recurrence: Recurrence,
    rounding: Rounding | None,
    work: Workspace,
    costs: Array,
) -> None:
    """Add the cost of each pair of `rows` and `clusters` to `costs`."""
    lanes = lane_count(work.samples)
    for first in range(0, len(rows), lanes):
        band = load_pairs(samples, centroids, rows, clusters, first, radius, rounding, work)
        ahead = rows[first + lanes : first + 2 * lanes]
        if rounding is not None and is_msm(recurrence):
            for lane, scale in enumerate(rounding.scales[first : first + lanes]):
                work.constants[1, lane] = int(min(recurrence.penalty * scale, rounding.largest))
        for channel in range(path_count(recurrence, channel_count(work.samples))):
            fill_matrix(band, centroids.lengths[0], channel, recurrence, work, None, samples, ahead)
            add_costs(samples, rounding, work, costs[first:])
