"""LB_Keogh (Keogh and Ratanamahatana, 2005): a lower bound from the envelope around a centroid.

Bounds are on distances: the root of a DTW cost, and an MSM cost as it is.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic.loading import Series
from tsclust.metrics.elastic.recurrence import Recurrence, is_msm
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    aligned,
    bits_of,
    larger,
    load,
    load_first,
    lowest_bit,
    multiply_add,
    padded,
    prefetch,
    smaller,
    splat,
    store_first,
    total,
)

WIDTH = 16
LENGTH_CLASSES = 16
PREFETCHED = 512  # values of a row; the CPU finds the rest by itself


class Envelopes(NamedTuple):
    """The range of the centroid values that each step of a sample can be aligned to.

    The band widens with the difference in length, so there is one envelope for each class of lengths.
    """

    ranges: Array  # (classes, k, 2, padded width): lowest and highest
    class_of_length: Array


def make_envelopes(centroids: Array, radius: int, lengths: Array) -> Envelopes:
    """Return the envelopes of (k, steps, channels) centroids, for samples of the ascending `lengths`."""
    k, steps, channels = centroids.shape
    longest, grain = int(lengths[-1]), -(-int(lengths[-1] - lengths[0] + 1) // LENGTH_CLASSES)
    class_of_length = np.zeros(longest + 1, np.int32)
    class_of_length[lengths] = np.unique((lengths - lengths[0]) // grain, return_inverse=True)[1]
    ranges = aligned((class_of_length.max() + 1, k, 2, padded(longest * channels, WIDTH)), centroids.dtype)
    ranges[:, :, 0], ranges[:, :, 1] = -np.inf, np.inf
    for index, bounds in enumerate(ranges):
        members = lengths[class_of_length[lengths] == index]
        before = min(radius + max(0, int(members[-1]) - steps), longest)
        window = before + 1 + min(radius + max(0, steps - int(members[0])), steps)
        # Step j's window starts at j here. Repeating the end values changes no extreme.
        extended = centroids[:, np.arange(-before, longest + window - 1 - before).clip(0, steps - 1)]
        extremes, covered = np.stack([-extended, extended], axis=1), 1
        while covered < window:
            shift = min(covered, window - covered)
            extremes, covered = np.maximum(extremes[:, :, :-shift], extremes[:, :, shift:]), covered + shift
        extremes[:, 0] *= -1
        extremes[:, :, 0] = centroids[:, None, 0]  # every path has both corners
        if len(members) == 1:
            extremes[:, :, members[0] - 1] = centroids[:, None, -1]
        bounds[:, :, : longest * channels] = extremes.reshape(k, 2, -1)
    return Envelopes(ranges, class_of_length)


@inline
def _keogh(samples: Series, row: int, ranges: Array, centroid: int, recurrence: Recurrence) -> float:
    """Return one pair's bound. Under MSM a step costs at least its distance outside, or the penalty."""
    columns, width, cost = samples.values.shape[1], ranges.shape[2], splat(0, ranges.dtype, WIDTH)
    for column in range(0, min(width, columns), WIDTH):
        stored = load_first(samples.values, row * columns + column, columns - column, WIDTH)
        value = stored - load(samples.origin, column, WIDTH)
        lowest = load(ranges, 2 * centroid * width + column, WIDTH)
        highest = load(ranges, (2 * centroid + 1) * width + column, WIDTH)
        outside = larger(larger(value - highest, lowest - value), 0)  # 0 for NaN, past the end
        if is_msm(recurrence):
            cost = cost + smaller(outside, recurrence.penalty)
        else:
            cost = multiply_add(outside, outside, cost)
    return total(cost) if is_msm(recurrence) else np.sqrt(total(cost))


@kernel
def screen(
    samples: Series,
    start: int,
    stop: int,
    envelopes: Envelopes,
    recurrence: Recurrence,
    drifts: Array,
    reach: Array,
    shrink: float,
    lower: Array,
    near: Array,
    clusters: Array,
) -> tuple[int, int]:
    """List the rows and the clusters of the pairs whose distance may be within their row's `reach`, from
    place `start` x k.

    `lower`, (rows, k), falls by the drifts, and is raised by LB_Keogh where it does not suffice. Returns
    where the list ends, and how many LB_Keogh ruled out.
    """
    k, columns, end, ruled_out = len(drifts), samples.values.shape[1], start * len(drifts), 0
    for row in range(start, stop):
        ranges, begin = envelopes.ranges[envelopes.class_of_length[samples.lengths[row]]], end
        for column in range(0, min(columns, PREFETCHED), WIDTH):
            prefetch(samples.values, (row + 2) * columns + column)
        for first in range(0, k, WIDTH):
            index, left = row * k + first, min(k - first, WIDTH)
            fallen = load_first(lower, index, left, WIDTH) - load_first(drifts, first, left, WIDTH)
            fallen = larger(fallen * shrink, 0)
            store_first(lower, index, left, fallen)
            unproven = bits_of(fallen <= reach[row]) & ((1 << left) - 1)
            while unproven:
                clusters[np.uint64(end)] = first + lowest_bit(unproven)
                end, unproven = end + 1, unproven & (unproven - 1)
        # Measuring is apart from listing, so that no pair waits to learn where the one before went.
        asked, bounds, end = clusters[begin:end], lower[row], begin
        for centroid in asked:
            bound = _keogh(samples, row, ranges, centroid, recurrence) * shrink
            bounds[np.uint64(centroid)] = max(bounds[np.uint64(centroid)], bound)
        for centroid in asked:
            if bounds[np.uint64(centroid)] <= reach[row]:
                near[np.uint64(end)], clusters[np.uint64(end)], end = row, centroid, end + 1
        ruled_out += len(asked) - (end - begin)
    return end, ruled_out
