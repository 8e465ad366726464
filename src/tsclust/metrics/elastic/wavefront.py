"""One pair at a time, for long series that are too few to fill the lanes, or whose paths would not fit.

The lanes hold a stripe of consecutive rows, each a column behind the row above, so that they need not wait
for one another: at time t, lane l is at column t - l. Every cell has the operations of `band`, and its bits.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic.band import columns_of, path_count, with_edits
from tsclust.metrics.elastic.loading import Band, Series, band_of
from tsclust.simd.costs import cheaper, lane_count, last_lane, push_lane, push_less, squared
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import aligned, larger, load, series_width, smaller, splat, store, where

TURN_BYTES = 2**25


class Front(NamedTuple):
    """One thread's arrays, in the working precision. A series has a lane's worth of room at either end."""

    sample: Array  # (channels, steps), last step first
    centroid: Array
    edge: Array  # (steps,): the row above the stripe
    lanes: Array  # (2, lanes): their numbers, and the stripe's last cells

    @staticmethod
    def of(dtype: np.dtype, steps: int, channels: int) -> "Front":
        lanes = series_width(dtype, False)
        series = channels, steps + 2 * lanes
        front = Front._make(aligned(shape, dtype) for shape in (series, series, series[1:], (2, lanes)))
        front.lanes[0] = np.arange(lanes)
        return front

    def trail(self, steps: int, band: int) -> tuple[Array, Array]:
        """Room for the turns of a segment of stripes, and for the edge above each segment. All segments
        but the last are filled twice."""
        lanes, size = self.lanes.shape[1], self.edge.itemsize
        stripes, words = math.ceil(steps / lanes), math.ceil((band + 2 * lanes) / (8 * size))
        height = min(stripes, max(TURN_BYTES // (2 * words * lanes * size), math.isqrt(stripes // 4), 1))
        edges = np.empty((math.ceil(stripes / height), len(self.edge)), self.edge.dtype)
        return aligned((height, words, 2, lanes), f"u{size}"), edges


@inline
def _times(band: Band, top: int, steps: int, lanes: int) -> tuple[int, int]:
    """When a stripe starts and stops."""
    height = min(lanes, steps - top)
    return columns_of(band, top)[0], columns_of(band, top + height - 1)[1] + height - 1


@inline
def _fill_stripe(
    band: Band, top: int, steps: int, channel: int, penalty: float | None, front: Front, turns: Array | None
) -> None:
    """Its turns are laid out as a row's are in `band`, by time in place of column."""
    like, lanes, stride = front.lanes, lane_count(front.lanes), front.sample.shape[1]
    (start, stop), lane, infinity = _times(band, top, steps, lanes), load(like, 0, like), np.inf
    opens = larger(lane + (top - band.below), 0) + lane
    closes = smaller(lane + (top + band.above + 1), band.longest) + lane
    row = channel * stride + lanes + top
    point, cell = load(front.centroid, row, like), splat(infinity, like.dtype, like)
    rise, above = point - load(front.centroid, row - 1, like), push_lane(cell, front.edge[lanes + start - 1])
    span = stop if turns is None else 8 * turns.itemsize
    for word, begin in enumerate(range(start, stop, span)):
        if turns is not None:
            lefts = ups = splat(0, turns.dtype, like)
        for t in range(begin, min(stop, begin + span)):
            column = channel * stride + lanes + band.longest - 1 - t
            value, diagonal, left = load(front.sample, column, like), above, cell
            above = up = push_lane(cell, front.edge[np.uint64(lanes + t)])
            if penalty is None:
                cost = squared(point - value)
                for other in range(1, len(front.sample)):
                    value = load(front.sample, column + other * stride, like)
                    cost = cost + squared(load(front.centroid, row + other * stride, like) - value)
            else:
                fall, price = load(front.sample, column + 1, like) - value, splat(penalty, like.dtype, like)
                diagonal, up, left = with_edits((diagonal, up, left), point - value, rise, fall, price)
            if turns is not None:
                lefts, ups = push_less(lefts, left, cheaper(diagonal, up)), push_less(ups, up, diagonal)
            fence = where((opens <= t) & (closes > t), splat(0, like.dtype, like), infinity)
            cell = cheaper(cheaper(diagonal, left), up) + (cost + fence if penalty is None else fence)
            front.edge[np.uint64(t + 1)] = last_lane(cell)
        if turns is not None:
            store(turns, 2 * word * lanes, lefts)
            store(turns, (2 * word + 1) * lanes, ups)
    store(like, lanes, cell)


@inline
def _load_pair(samples: Series, centroids: Series, row: int, cluster: int, radius: int, front: Front) -> Band:
    length, steps = samples.lengths[row], centroids.lengths[cluster]
    channels, lanes = len(front.sample), lane_count(front.lanes)
    for channel in range(channels):
        for step in range(length):
            value = samples.values[row, step * channels + channel] - samples.origin[channel]
            front.sample[channel, lanes + length - 1 - step] = value
        for step in range(steps):
            front.centroid[channel, lanes + step] = centroids.values[cluster, step * channels + channel]
    return band_of(steps, length, length, radius)


@inline
def _start_matrix(front: Front) -> None:
    for column in range(len(front.edge)):
        front.edge[column] = 0 if column == lane_count(front.lanes) - 1 else np.inf


@kernel
def front_costs(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    penalty: float | None,
    front: Front,
    costs: Array,
) -> None:
    """As `pair_costs`."""
    lanes, steps = lane_count(front.lanes), centroids.lengths[0]
    for pair in range(len(rows)):
        band = _load_pair(samples, centroids, rows[pair], clusters[pair], radius, front)
        for path in range(path_count(penalty, len(front.sample))):
            _start_matrix(front)
            for top in range(0, steps, lanes):
                _fill_stripe(band, top, steps, path, penalty, front, None)
            costs[pair] += front.lanes[1, (steps - 1) % lanes]


@inline
def _walk_stripe(
    band: Band, top: int, steps: int, last: int, channels: range, front: Front, turns: Array, sums: Array
) -> int:
    """Follow the path up from column `last` of the stripe's last row, and fill the rows' sums. Returns the
    column at which it reaches the stripe above."""
    lanes, bits, count = lane_count(front.lanes), 8 * turns.itemsize, len(front.sample)
    start, stop = _times(band, top, steps, lanes)
    for lane in range(min(lanes, steps - top) - 1, -1, -1):
        first, end = columns_of(band, top + lane)
        j = last = min(max(last, first), end - 1)  # a cost that overflowed has no path
        while True:
            word = (j + lane - start) // bits
            bit = min(start + (word + 1) * bits, stop) - 1 - (j + lane)
            if j == first or not np.int64(turns[word, 0, lane]) >> bit & 1:
                break
            j -= 1
        for channel in channels:
            total, place = sums.dtype.type(0), (top + lane) * count + channel
            for column in range(j, last + 1):
                total += front.sample[channel, lanes + band.longest - 1 - column]
            sums[place], sums[len(sums) // 2 + place] = total, last + 1 - j
        last = j if np.int64(turns[word, 1, lane]) >> bit & 1 else j - 1
    return last


@kernel
def front_align(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    penalty: float | None,
    front: Front,
    trail: tuple[Array, Array],
    sums: Array,
    costs: Array,
) -> None:
    """As `align`."""
    (turns, edges), lanes, steps = trail, lane_count(front.lanes), centroids.lengths[0]
    height, paths = len(turns) * lanes, path_count(penalty, len(front.sample))
    for pair in range(len(costs)):
        band = _load_pair(samples, centroids, rows[pair], clusters[pair], radius, front)
        for path in range(paths):
            _start_matrix(front)
            last, channels = band.longest - 1, range(path, len(front.sample), paths)
            for visit in range(2 * len(edges) - 1):  # down the segments, and up again
                segment, is_again = min(visit, 2 * len(edges) - 2 - visit), visit >= len(edges)
                source, target = (edges[segment], front.edge) if is_again else (front.edge, edges[segment])
                for column in range(len(source)):
                    target[column] = source[column]
                stripes = -(-min(height, steps - segment * height) // lanes)
                for stripe in range(stripes):
                    top = segment * height + stripe * lanes
                    _fill_stripe(band, top, steps, path, penalty, front, turns[stripe])
                if visit == len(edges) - 1:
                    costs[pair] += front.lanes[1, (steps - 1) % lanes]
                for stripe in range(stripes - 1 if visit >= len(edges) - 1 else -1, -1, -1):
                    top = segment * height + stripe * lanes
                    last = _walk_stripe(band, top, steps, last, channels, front, turns[stripe], sums[pair])
