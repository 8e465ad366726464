"""Puts barycentres on their members' timing, to be shown as typical curves.

A warping distance hardly notices a warp of the centroid, so DBA lets a dip drift away from the members' day.
Here each step of a centroid moves to the mean of the times that its members align to it, and the curve is
interpolated back onto whole steps. Times count from a series' start, so the curve of members that are longer
than the centroid is cut off, and that of shorter ones keeps its last value.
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
    times = _summed_times(members, centroids, labels, value_range).reshape(k, 2, steps, -1)
    curves = centroids.reshape(k, steps, -1).copy()
    masses = times[:, 0, 0, 0]  # every path starts at the step 1
    for cluster in np.flatnonzero(masses > 0):
        for channel in range(block.channels):
            mean_times = times[cluster, :, :, channel].mean(axis=0) / masses[cluster] - 1
            curves[cluster, :, channel] = np.interp(np.arange(steps), mean_times, curves[cluster, :, channel])
    return curves.reshape(k, -1)


def _summed_times(pairs: Pairs, centroids: Array, labels: Array, value_range: ValueRange) -> Array:
    """Sum the first and the last steps aligned to each value, (k, 2, width). Collective."""
    block, series = pairs.block, pairs.centroids(centroids)
    sums = AlignedSums(pairs, len(centroids), value_range, of_times=True)
    weights = block.weighted(np.ones(block.count))
    for rows, values in block.chunks():
        places = np.arange(len(values), dtype=np.int32)
        sums.add(pairs.samples(rows, values), series, places, labels[rows], weights[rows])
    return sums.totals(block.grid.sample_group.allreduce(sums.digits()))
