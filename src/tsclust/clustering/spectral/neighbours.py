"""Finds each sample's nearest landmarks, under any metric."""

from collections.abc import Callable

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel

RUN_ROWS = 4096
LARGEST_GROUP = 512  # of landmarks, which bounds the table of one run


def visit_nearest(
    metric: Metric, landmarks: Array, count: int, visit: Callable[[slice, Array, Array], None]
) -> None:
    """Call `visit(local rows, numbers, distances)` on the threads, with the rows' `count` nearest landmarks.

    Both arrays are (rows, count), nearest first; of equals, the lower number comes first. `landmarks` holds
    at least `count` whole samples.
    """
    block, pool = metric.block, metric.block.grid.pool
    for rows, values in block.chunks():
        # Each thread takes whole runs if there are enough. Otherwise the metric divides each run.
        is_divided = len(values) >= RUN_ROWS * pool.size > RUN_ROWS and block.grid.device.kind == "cpu"

        def work(_: int, start: int, stop: int) -> None:
            grid = block.grid.alone(1) if is_divided else block.grid
            for first in range(start, stop, RUN_ROWS):
                run = values[first : min(first + RUN_ROWS, stop)]
                measured = metric.on(Block.whole(grid, run, channels=block.channels))
                numbers, costs = _nearest(measured, landmarks, count)
                own = slice(rows.start + first, rows.start + first + len(run))
                visit(own, numbers, metric.distances(costs))

        if is_divided:
            pool.spread(work, len(values), len(landmarks) * metric.pair_work, RUN_ROWS)
        else:
            work(0, 0, len(values))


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
