"""Finds each sample's nearest landmarks, under any metric."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.registry import traits_of
from tsclust.simd.jit import kernel

RUN_ROWS = 8192
LARGEST_GROUP = 512  # of landmarks, which bounds the table of one run


def nearest_landmarks(metric: Metric, landmarks: Array, count: int) -> Iterator[tuple[slice, Array, Array]]:
    """Yield runs of local rows, with the numbers of their `count` nearest landmarks and the distances.

    Both are (rows, count), nearest first; of equals, the lower number comes first. `landmarks` holds at
    least `count` whole samples.
    """
    block = metric.block
    for rows, values in block.chunks():
        for start in range(0, len(values), RUN_ROWS):
            run = values[start : start + RUN_ROWS]
            measured = metric.on(replace(block, rows=range(len(run)), values=run, weights=None))
            numbers, costs = _nearest(measured, landmarks, count)
            first = rows.start + start
            yield slice(first, first + len(run)), numbers, metric.distances(costs)


def _nearest(metric: Metric, landmarks: Array, count: int) -> tuple[Array, Array]:
    """Return the numbers and costs of the nearest landmarks, for a block that is one run.

    The landmarks are in random order, and are measured in growing groups. The nearest so far set the limits
    with which the metric prunes the next group.
    """
    numbers = np.zeros((metric.block.count, count), np.int32)
    costs = np.full((metric.block.count, count), np.inf)
    assigner, first = metric.assigner(), 0
    has_own_lengths = traits_of(metric.parameters.metric).takes_unequal_lengths
    while first < len(landmarks):
        group = landmarks[first : first + min(max(4 * count, 2 * first), LARGEST_GROUP)].astype(np.float64)
        limits = costs[:, -1].copy()
        if has_own_lengths or first < count:
            nearer = CandidateGains.in_table(metric.to_samples(group, limits if first else None), limits)
        else:
            nearer = assigner.candidate_gains(metric.as_centroids(group), limits)
        _insert(nearer, first, numbers, costs)
        first += len(group)
    return numbers, costs


@kernel
def _insert(nearer: CandidateGains, first: int, numbers: Array, costs: Array) -> None:
    """Insert pairs into their rows' sorted lists, and drop the last. Their landmarks count from `first`."""
    for landmark in range(len(nearer.starts) - 1):
        for pair in range(nearer.starts[landmark], nearer.starts[landmark + 1]):
            own_numbers, own_costs = numbers[nearer.rows[pair]], costs[nearer.rows[pair]]
            cost, place = nearer.costs[pair], len(own_costs) - 1
            if cost >= own_costs[place]:
                continue
            while place > 0 and cost < own_costs[place - 1]:
                own_costs[place] = own_costs[place - 1]
                own_numbers[place] = own_numbers[place - 1]
                place -= 1
            own_costs[place] = cost
            own_numbers[place] = first + landmark
