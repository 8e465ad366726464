"""Load balancing: divides the rows among ranks of unequal speed, or rows of unequal cost.

How the rows are divided never changes the result.
"""

import time
from collections.abc import Sequence

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.parallel.exact import GroupSums
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group

MEASURING_SECONDS = 0.1
TRIAL_SHAPE = (512, 256)  # stays in a core's cache
TRIAL_ROWS = 4096


def rank_shares(choice: str | Sequence[float], grid: Grid) -> Array:
    """Return a positive share of the work for each rank of the sample group. Collective."""
    blocks = grid.sample_group.size
    if not isinstance(choice, str):
        if len(choice) != blocks:
            noun = "block" if blocks == 1 else "blocks"
            raise UserError(
                Key("parallel.rank_shares"),
                f" has {len(choice)} numbers, but the samples are split into {blocks} {noun}. "
                "Give one number for each, or set ",
                Remedy({"parallel.rank_shares": "even"}),
                " or ",
                Remedy({"parallel.rank_shares": "measured"}),
                ".",
            )
        return np.array(choice) / max(choice)
    if choice == "even" or blocks == 1:
        return np.ones(blocks)
    # Ranks that share rows go at the pace of the slowest.
    slowest = grid.attribute_group.allreduce(np.array([_speed(grid)], np.float64), "min")
    return grid.sample_group.allgatherv(slowest)


def _speed(grid: Grid) -> float:
    """Time a small trial on all ranks and threads at once, and return the trials a second. Collective."""
    values = np.ones(TRIAL_SHAPE, np.float32)
    rows = np.arange(TRIAL_ROWS, dtype=np.int32) % TRIAL_SHAPE[0]
    sources, targets = rows % 2, 1 - rows % 2
    trials = [0] * grid.pool.size

    def work(worker: int, until: float) -> None:
        sums = GroupSums(2, np.ones(TRIAL_SHAPE[1]), 2, len(rows))
        while not trials[worker] or time.perf_counter() < until:
            sums.move(values, rows, sources, targets, None)
            trials[worker] += 1

    work(0, until=0)  # This loads the kernel.
    grid.world.barrier()
    started = time.perf_counter()
    grid.pool.spread(lambda worker, _, __: work(worker, started + MEASURING_SECONDS), grid.pool.size, 1e9)
    return sum(trials) / (time.perf_counter() - started)


def part_by_count(count: int, shares: Array, group: Group) -> range:
    """Return this rank's part of `range(count)`, in proportion to its share."""
    ends = np.cumsum([0, *shares])
    cuts = np.rint(ends / ends[-1] * count).astype(np.int64)
    return range(*cuts[group.rank : group.rank + 2].tolist())


def part_by_work(work: Array, shares: Array, group: Group) -> range:
    """Return this rank's new rows, given the positive `work`, (rows,), of its present ones. Collective.

    A row goes to the rank whose share of the running total of all work holds the row's midpoint.
    """
    own = np.array([work.sum()], np.float64)
    middles = group.exscan(own)[0] + np.cumsum(work) - work / 2
    total = group.allreduce(own)[0]
    ends = np.cumsum([0, *shares])
    cuts = group.allreduce(np.searchsorted(middles, ends / ends[-1] * total))
    return range(*cuts[group.rank : group.rank + 2].tolist())
