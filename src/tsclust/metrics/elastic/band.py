"""The recurrence of DTW and MSM. It is serial within a pair, so each vector lane holds another pair.

Row i of a cost matrix is a centroid's step, and column j a sample's. Only one row is kept, and updated
in place: `row[j + 1]` is cell (i, j). No operation is fused or reordered, so a pair has the same bits
in any lane, beside any other pairs, on any CPU.

A `penalty` of None selects DTW, and a number MSM. Numba compiles each of those apart, as it does one channel
and several, and floats and int16, so that none pays for another.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.costs import apart, cheaper, lane_count, plus, push_sign, squared
from tsclust.compiled.jit import inline, kernel
from tsclust.compiled.lanes import Vector, larger, load, magnitude, prefetch, smaller, splat, store
from tsclust.metrics.elastic.loading import Band, Rounding, Series, Workspace, channel_count, load_pairs

AHEAD = 4


@inline
def start_matrix(band: Band, work: Workspace) -> None:
    row = work.row
    store(row, 0, splat(0, row.dtype, work.samples))
    for column in range(1, band.longest + 1):
        store(row, column * lane_count(work.samples), load(work.prices, 0, work.samples))


@inline
def columns_of(band: Band, i: int) -> tuple[int, int]:
    """A row's first column, and the one after its last."""
    return max(0, i - band.below), min(band.longest, i + band.above + 1)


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
    samples: Series,
    ahead: Array,
) -> None:
    """Advance `work.row` through the rows from `start`. MSM does one channel; DTW, all on one path.

    `turns[i - start, word]` gets two bits for each cell of as many columns as a lane has bits, the last
    column lowest: whether the cell is best reached from the left and, if not, whether from above.
    """
    lanes, channels, like = lane_count(work.samples), channel_count(work.samples), work.samples
    stride, span = channels * lanes, band.longest if turns is None else 8 * turns.itemsize
    width = samples.values.shape[1]
    lane = place = 0
    for i in range(start, stop):
        for _ in range(AHEAD * lanes // 64):
            if lane < len(ahead):
                prefetch(samples.values, ahead[lane] * width + place)
                place += 16
                if place >= width:
                    lane, place = lane + 1, 0
        first, end = columns_of(band, i)
        point = load(work.centroids, i * stride + channel * lanes, like)
        diagonal, left = load(work.row, first * lanes, like), load(work.prices, 0, like)
        store(work.row, 0, left)
        if penalty is not None:
            rise = point - load(work.centroids, max(i - 1, 0) * stride + channel * lanes, like)
            previous = load(work.samples, max(first - 1, 0) * stride + channel * lanes, like)
        if turns is not None:
            word = (i - start) * turns.shape[1] * 2 * lanes
        while first < end:
            if turns is not None:
                lefts = ups = splat(0, turns.dtype, like)
            for j in range(first, min(first + span, end)):
                value = load(work.samples, j * stride + channel * lanes, like)
                difference, stored = point - value, load(work.row, (j + 1) * lanes, like)
                if penalty is None:
                    cost, up = squared(difference), stored
                    for other in range(1, channels):
                        value = load(work.samples, j * stride + other * lanes, like)
                        cost = plus(
                            cost, squared(load(work.centroids, i * stride + other * lanes, like) - value)
                        )
                else:
                    price = load(work.prices, lanes, like)
                    diagonal = plus(diagonal, magnitude(difference))
                    up = plus(stored, _beyond(difference, rise) + price)
                    left = plus(left, _beyond(difference, previous - value) + price)
                    previous = value
                cell = apart(cheaper(diagonal, up))  # only `left` has to be waited for
                if turns is not None:
                    lefts, ups = push_sign(lefts, left - cell), push_sign(ups, up - diagonal)
                cell = cheaper(cell, left)
                if penalty is None:
                    cell = plus(cell, cost)
                if work.fence.ndim == 2 and band.is_fenced:
                    cell = plus(cell, load(work.fence, (j - i + band.below) * lanes, like))
                store(work.row, (j + 1) * lanes, cell)
                diagonal, left = stored, cell
            if turns is not None:
                store(turns, word, lefts)
                store(turns, word + lanes, ups)
                word += 2 * lanes
            first += span


@inline
def path_count(penalty: float | None, work: Workspace) -> int:
    return 1 if penalty is None else channel_count(work.samples)


@inline
def add_costs(samples: Series, rounding: Rounding | None, work: Workspace, costs: Array) -> None:
    """Those of a finished matrix, for as many lanes as there are `costs`."""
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
    penalty: float | None,
    rounding: Rounding | None,
    work: Workspace,
    costs: Array,
) -> None:
    """Add the cost of each pair of `rows` and `clusters` to `costs`."""
    lanes = lane_count(work.samples)
    for first in range(0, len(rows), lanes):
        band = load_pairs(samples, centroids, rows, clusters, first, radius, rounding, work)
        if rounding is not None and penalty is not None:
            for lane, scale in enumerate(rounding.scales[first : first + lanes]):
                work.prices[1, lane] = int(min(penalty * scale, rounding.largest))
        for channel in range(path_count(penalty, work)):
            start_matrix(band, work)
            ahead = rows[first + lanes : first + 2 * lanes]
            fill_rows(band, 0, centroids.lengths[0], channel, penalty, work, None, samples, ahead)
            add_costs(samples, rounding, work, costs[first:])
