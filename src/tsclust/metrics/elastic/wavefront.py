"""Fills one pair's DTW or MSM matrix as a SIMD wavefront, along its anti-diagonals.

It serves long series that are too few to fill the lanes with pairs, or whose paths would not fit in memory.
As in Wozniak, "Using video-oriented instructions to speed up sequence comparison" (1997), the lanes hold a
*stripe* of consecutive rows, each a column behind the row above, so that they need not wait for one
another: at time t, lane l is at column t - l. Every cell has the operations of `band`, and so its bits.

A path is kept as back pointers (`pointers`), two bits a cell. If those are too many, only the row above each
*segment* of stripes is kept, and the segment is filled again on the way back (checkpointing: Grice, Hughey
and Speck, 1997).
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic.band import columns_of, path_count, with_edits
from tsclust.metrics.elastic.loading import Band, Series, band_of
from tsclust.metrics.elastic.recurrence import Recurrence, is_msm
from tsclust.simd.costs import cheaper, lane_count, last_lane, push_lane, push_less, squared
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import aligned, larger, load, series_width, smaller, splat, store, where

POINTER_BYTES = 2**25  # One thread's back pointers may take this much.


class Wavefront(NamedTuple):
    """One thread's arrays for the wavefront. A series has a vector's width of room at either end."""

    sample: Array  # (channels, steps), last step first
    centroid: Array
    edge: Array  # (steps,): the row above the stripe
    lanes: Array  # (2, lanes): their numbers, and the stripe's last cells

    @staticmethod
    def of(dtype: np.dtype, steps: int, channels: int) -> "Wavefront":
        """Allocate the arrays for series of at most `steps` steps, in the working precision."""
        lanes = series_width(dtype, False)
        series = channels, steps + 2 * lanes
        front = Wavefront(
            sample=aligned(series, dtype),
            centroid=aligned(series, dtype),
            edge=aligned(series[1:], dtype),
            lanes=aligned((2, lanes), dtype),
        )
        front.lanes[0] = np.arange(lanes)
        return front

    def traceback(self, steps: int, band: int) -> tuple[Array, Array]:
        """Allocate the back pointers of one segment, and the row above each segment.

        Their shapes are (stripes, words, 2, lanes) and (segments, steps). `band` is the band's width in
        cells.
        """
        lanes, size = self.lanes.shape[1], self.edge.itemsize
        stripes = math.ceil(steps / lanes)
        words = math.ceil((band + 2 * lanes) / (8 * size))
        height = min(stripes, max(POINTER_BYTES // (2 * words * lanes * size), math.isqrt(stripes // 4), 1))
        edges = np.empty((math.ceil(stripes / height), len(self.edge)), self.edge.dtype)
        return aligned((height, words, 2, lanes), f"u{size}"), edges


@inline
def _times(band: Band, top: int, steps: int, lanes: int) -> tuple[int, int]:
    """Return the times at which the stripe that begins at row `top` starts and stops."""
    height = min(lanes, steps - top)
    return columns_of(band, top)[0], columns_of(band, top + height - 1)[1] + height - 1


@inline
def _fill_stripe(
    band: Band,
    top: int,
    steps: int,
    channel: int,
    recurrence: Recurrence,
    front: Wavefront,
    pointers: Array | None,
) -> None:
    """Fill the stripe that begins at row `top`, and leave its last row in `front.edge`.

    Its back pointers are laid out as those of a row are in `band`, by time in place of column.
    """
    like = front.lanes  # Its type gives every vector its width.
    lanes = lane_count(like)
    stride = front.sample.shape[1]
    start, stop = _times(band, top, steps, lanes)
    lane = load(like, 0, like)
    # Each lane is inside the band from the time at which it opens until it closes.
    opens = larger(lane + (top - band.below), 0) + lane
    closes = smaller(lane + (top + band.above + 1), band.longest) + lane
    row = channel * stride + lanes + top
    point = load(front.centroid, row, like)
    cell = splat(np.inf, like.dtype, like)
    rise = point - load(front.centroid, row - 1, like)
    above = push_lane(cell, front.edge[lanes + start - 1])
    span = stop if pointers is None else 8 * pointers.itemsize
    for word, begin in enumerate(range(start, stop, span)):
        if pointers is not None:
            lefts = ups = splat(0, pointers.dtype, like)
        for t in range(begin, min(stop, begin + span)):
            column = channel * stride + lanes + band.longest - 1 - t
            value = load(front.sample, column, like)
            diagonal, left = above, cell
            above = up = push_lane(cell, front.edge[np.uint64(lanes + t)])
            if not is_msm(recurrence):
                cost = squared(point - value)
                for other in range(1, len(front.sample)):
                    value = load(front.sample, column + other * stride, like)
                    cost = cost + squared(load(front.centroid, row + other * stride, like) - value)
            else:
                fall = load(front.sample, column + 1, like) - value
                penalty = splat(recurrence.penalty, like.dtype, like)
                diagonal, up, left = with_edits((diagonal, up, left), point - value, rise, fall, penalty)
            if pointers is not None:
                lefts, ups = push_less(lefts, left, cheaper(diagonal, up)), push_less(ups, up, diagonal)
            fence = where((opens <= t) & (closes > t), splat(0, like.dtype, like), np.inf)
            cell = cheaper(cheaper(diagonal, left), up) + (fence if is_msm(recurrence) else cost + fence)
            front.edge[np.uint64(t + 1)] = last_lane(cell)
        if pointers is not None:
            store(pointers, 2 * word * lanes, lefts)
            store(pointers, (2 * word + 1) * lanes, ups)
    store(like, lanes, cell)


@inline
def _load_pair(
    samples: Series, centroids: Series, row: int, cluster: int, radius: int, front: Wavefront
) -> Band:
    """Copy one sample and one centroid into the thread's arrays, and return their band."""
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
def _start_matrix(front: Wavefront) -> None:
    """Set the row above the matrix: zero before the first column, and infinity elsewhere."""
    for column in range(len(front.edge)):
        front.edge[column] = 0 if column == lane_count(front.lanes) - 1 else np.inf


@kernel
def wavefront_costs(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    recurrence: Recurrence,
    front: Wavefront,
    costs: Array,
) -> None:
    """Add the cost of each pair of `rows` and `clusters` to `costs`, with the bits of `band.pair_costs`."""
    lanes, steps = lane_count(front.lanes), centroids.lengths[0]
    for pair in range(len(rows)):
        band = _load_pair(samples, centroids, rows[pair], clusters[pair], radius, front)
        for path in range(path_count(recurrence, len(front.sample))):
            _start_matrix(front)
            for top in range(0, steps, lanes):
                _fill_stripe(band, top, steps, path, recurrence, front, None)
            costs[pair] += front.lanes[1, (steps - 1) % lanes]


@inline
def _walk_stripe(
    band: Band,
    top: int,
    steps: int,
    last: int,
    channels: range,
    front: Wavefront,
    pointers: Array,
    of_times: bool,
    sums: Array,
) -> int:
    """Follow the path up from column `last` of the stripe's last row, and fill its rows' sums.

    Return the column at which the path reaches the stripe above.
    """
    lanes = lane_count(front.lanes)
    bits = 8 * pointers.itemsize
    count = len(front.sample)
    start, stop = _times(band, top, steps, lanes)
    for lane in range(min(lanes, steps - top) - 1, -1, -1):
        first, end = columns_of(band, top + lane)
        j = last = min(max(last, first), end - 1)  # a cost that overflowed has no path
        while True:
            word = (j + lane - start) // bits
            bit = min(start + (word + 1) * bits, stop) - 1 - (j + lane)
            if j == first or not np.int64(pointers[word, 0, lane]) >> bit & 1:
                break
            j -= 1
        for channel in channels:
            total = sums.dtype.type(0)
            place = (top + lane) * count + channel
            for column in range(j, last + 1):
                total += front.sample[channel, lanes + band.longest - 1 - column]
            sums[place] = j + 1 if of_times else total
            sums[len(sums) // 2 + place] = last + 1 if of_times else last + 1 - j
        last = j if np.int64(pointers[word, 1, lane]) >> bit & 1 else j - 1
    return last


@kernel
def wavefront_align(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    recurrence: Recurrence,
    front: Wavefront,
    traceback: tuple[Array, Array],
    of_times: bool,
    sums: Array,
    costs: Array,
) -> None:
    """Add each pair's cost to `costs`, and fill its row of `sums`, with the bits of `paths.align`.

    The first half of a row of `sums` totals the sample's values that are aligned to each centroid step, and
    the second half counts them.
    """
    pointers, edges = traceback
    lanes = lane_count(front.lanes)
    steps = centroids.lengths[0]
    height = len(pointers) * lanes
    paths = path_count(recurrence, len(front.sample))
    for pair in range(len(costs)):
        band = _load_pair(samples, centroids, rows[pair], clusters[pair], radius, front)
        for path in range(paths):
            _start_matrix(front)
            last = band.longest - 1
            channels = range(path, len(front.sample), paths)
            for visit in range(2 * len(edges) - 1):  # down the segments, and up again
                segment = min(visit, 2 * len(edges) - 2 - visit)
                is_again = visit >= len(edges)
                source, target = (edges[segment], front.edge) if is_again else (front.edge, edges[segment])
                for column in range(len(source)):
                    target[column] = source[column]
                stripes = -(-min(height, steps - segment * height) // lanes)
                for stripe in range(stripes):
                    top = segment * height + stripe * lanes
                    _fill_stripe(band, top, steps, path, recurrence, front, pointers[stripe])
                if visit == len(edges) - 1:
                    costs[pair] += front.lanes[1, (steps - 1) % lanes]
                for stripe in range(stripes - 1 if visit >= len(edges) - 1 else -1, -1, -1):
                    top = segment * height + stripe * lanes
                    last = _walk_stripe(
                        band, top, steps, last, channels, front, pointers[stripe], of_times, sums[pair]
                    )
