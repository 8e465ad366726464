"""Finds each sample's nearest landmarks, under any metric."""

import math
from collections.abc import Callable

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import load, padded, store, where

FEWEST_ROWS, RUN_ROWS = 512, 4096  # of a thread's run
WIDTH = 8  # This many entries of a list move at a time.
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
        # Each thread takes whole runs if they are long enough. Otherwise the metric divides each run.
        is_divided = len(values) >= FEWEST_ROWS * pool.size > FEWEST_ROWS and block.grid.device.kind == "cpu"
        threads = pool.size if is_divided else 1
        runs = padded(math.ceil(len(values) / RUN_ROWS), threads)

        def work(_: int, start: int, stop: int) -> None:
            grid = block.grid.alone(1) if is_divided else block.grid
            for number in range(start, stop):
                first = len(values) * number // runs
                run = values[first : len(values) * (number + 1) // runs]
                measured = metric.on(Block.whole(grid, run, channels=block.channels))
                numbers, costs = _nearest(measured, landmarks, count)
                own = slice(rows.start + first, rows.start + first + len(run))
                visit(own, numbers, metric.distances(costs))

        if is_divided:
            pool.spread(work, runs, len(values) / runs * len(landmarks) * metric.pair_work)
        else:
            work(0, 0, runs)


def _nearest(metric: Metric, landmarks: Array, count: int) -> tuple[Array, Array]:
    """Return the numbers and costs of the nearest landmarks, for a block that is one run.

    The landmarks are in random order, and are measured in growing groups. The nearest so far set the limits
    with which the metric prunes the next group.
    """
    # Each list follows one entry that nothing displaces, and is padded to whole vectors.
    shape = metric.block.count, 1 + padded(count, WIDTH)
    numbers, costs = np.zeros(shape, np.int32), np.full(shape, np.inf)
    costs[:, 0] = -np.inf
    assigner, first = metric.assigner(), 0
    has_own_lengths = traits_of(metric.parameters.metric).takes_unequal_lengths
    while first < len(landmarks):
        group = landmarks[first : first + min(max(4 * count, 2 * first), LARGEST_GROUP)].astype(np.float64)
        limits = costs[:, count].copy()
        if has_own_lengths or first < count:
            nearer = CandidateGains.in_table(metric.to_samples(group, limits if first else None), limits)
        else:
            nearer = assigner.candidate_gains(metric.as_centroids(group), limits)
        _insert(nearer, first, numbers, costs)
        first += len(group)
    return numbers[:, 1 : count + 1], costs[:, 1 : count + 1]


@kernel
def _insert(nearer: CandidateGains, first: int, numbers: Array, costs: Array) -> None:
    """Insert pairs into their rows' sorted lists, and drop the last. Their landmarks count from `first`."""
    length = costs.shape[1]
    for landmark in range(len(nearer.starts) - 1):
        number = np.int32(first + landmark)
        for pair in range(nearer.starts[landmark], nearer.starts[landmark + 1]):
            cost, start = nearer.costs[pair], nearer.rows[pair] * length
            for place in range(start + length - WIDTH, start, -WIDTH):
                before, own = load(costs, place - 1, WIDTH), load(costs, place, WIDTH)
                moves, stays = before > cost, own <= cost
                store(costs, place, where(moves, before, where(stays, own, cost)))
                others = where(stays, load(numbers, place, WIDTH), number)
                store(numbers, place, where(moves, load(numbers, place - 1, WIDTH), others))
