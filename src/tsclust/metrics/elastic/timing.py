"""Puts barycentres on their members' timing, to be shown as typical curves.

A warping distance hardly notices a warp of the centroid, so DBA lets a dip drift away from the members' day.
Here each step of a centroid moves to the mean of the times that its members align to it, and the curve is
interpolated back onto whole steps.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import ValueRange
from tsclust.metrics.elastic.alignment import AlignedSums
from tsclust.metrics.elastic.pairs import Pairs
from tsclust.metrics.timed_members import timed_members


def on_members_timing(pairs: Pairs, centroids: Array, labels: Array, value_range: ValueRange) -> Array:
    """Return the (k, width) typical curves. An empty cluster's is its centroid. Collective."""
    k, steps = len(centroids), pairs.parameters.length
    block, labels = timed_members(pairs.block, labels, k)
    members = Pairs(block, pairs.parameters, pairs.recurrence)
    times = _aligned_totals(members, centroids, labels, value_range, True).reshape(k, 2, steps, -1)
    curves = centroids.reshape(k, steps, -1).copy()
    masses = times[:, 0, 0, 0]  # every path starts at the step 1
    for cluster in np.flatnonzero(masses > 0):
        for channel in range(block.channels):
            first, last = times[cluster, :, :, channel] / masses[cluster] - 1
            curves[cluster, :, channel] = _resampled(curves[cluster, :, channel], first, last)
    return curves.reshape(k, -1)


def _resampled(values: Array, first: Array, last: Array) -> Array:
    return np.interp(np.arange(len(values)), (first + last) / 2, values)


def _aligned_totals(
    pairs: Pairs, centroids: Array, labels: Array, value_range: ValueRange, of_times: bool
) -> Array:
    """Return the (k, 2, width) totals of `AlignedSums` over all ranks. Collective."""
    block, series = pairs.block, pairs.centroids(centroids)
    sums, weights = (
        AlignedSums(pairs, len(centroids), value_range, of_times),
        block.weighted(np.ones(block.count)),
    )
    for rows, values in block.chunks():
        places = np.arange(len(values), dtype=np.int32)
        sums.add(pairs.samples(rows, values), series, places, labels[rows], weights[rows])
    return sums.totals(block.grid.sample_group.allreduce(sums.digits()))
