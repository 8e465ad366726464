"""Divides the rows among ranks of unequal speed, or rows of unequal cost. The result stays the same."""

import time
from collections.abc import Sequence

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.parallel.exact import GroupSums
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group

MEASURING_SECONDS = 0.1
TRIAL_SHAPE = (512, 256)  # stays in a core's cache
TRIAL_ROWS = 4096


def rank_shares(choice: str | Sequence[float], grid: Grid) -> Array:
    """A positive number for each sample block. Collective."""
    blocks = grid.sample_group.size
    if not isinstance(choice, str):
        if len(choice) != blocks:
            raise UserError(
                f"parallel.rank_shares has {len(choice)} numbers, but the samples are split into {blocks} "
                f"block{'s' * (blocks > 1)}. Give one number for each, or `even` or `measured`."
            )
        return np.array(choice) / max(choice)
    if choice == "even" or blocks == 1:
        return np.ones(blocks)
    # Ranks that share rows go at the pace of the slowest.
    return np.array(grid.sample_group.allgather(min(grid.attribute_group.allgather(_speed(grid)))))


def _speed(grid: Grid) -> float:
    """Trials a second by the clock, with all ranks and threads at work as they will be. Collective."""
    values, rows = np.ones(TRIAL_SHAPE, np.float32), np.arange(TRIAL_ROWS, dtype=np.int32) % TRIAL_SHAPE[0]
    moves, trials = (rows, rows % 2, 1 - rows % 2), [0] * grid.pool.size

    def work(worker: int, until: float) -> None:
        sums = GroupSums(2, np.ones(TRIAL_SHAPE[1]), 2, len(rows))
        while not trials[worker] or time.perf_counter() < until:
            sums.move(values, *moves, None)
            trials[worker] += 1

    work(0, until=0)  # loads the kernel
    grid.world.allgather(None)
    started = time.perf_counter()
    grid.pool.spread(lambda worker, _, __: work(worker, started + MEASURING_SECONDS), grid.pool.size, 1e9)
    return sum(trials) / (time.perf_counter() - started)


def part_by_count(count: int, shares: Array, group: Group) -> range:
    """This rank's part of `range(count)`."""
    ends = np.cumsum([0, *shares])
    cuts = np.rint(ends / ends[-1] * count).astype(np.int64)
    return range(*cuts[group.rank : group.rank + 2].tolist())


def part_by_work(work: Array, shares: Array, group: Group) -> range:
    """This rank's new rows, given the positive work of each of its present ones. Collective."""
    totals = group.allgather(float(work.sum()))
    middles = sum(totals[: group.rank]) + np.cumsum(work) - work / 2
    ends = np.cumsum([0, *shares])
    cuts = group.allreduce(np.searchsorted(middles, ends / ends[-1] * sum(totals)))
    return range(*cuts[group.rank : group.rank + 2].tolist())
