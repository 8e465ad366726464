"""Divides the ranks into teams, each of which holds all the samples, to run independent fits side by side.

Small data gains little from dividing its rows, since an iteration has a fixed cost on every rank. A fit has
the same bits on any ranks, so the choice of teams changes only the time.
"""

import copy
import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from tsclust.errors import UserError
from tsclust.metrics.base import Metric
from tsclust.metrics.distance import Distance
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.group import Group
from tsclust.parallel.memory import ROW_BYTES

Outcome = TypeVar("Outcome")

MOST_BYTES = 2**26  # A rank holds at most this much of a team's copy of the samples.
PIECE_BYTES = 2**24  # The samples are copied in pieces of this size.
# A rough model of the seconds of one iteration. Only the proportions matter.
ROW_SECONDS = 5e-9
PAIR_SECONDS = 2e-11  # for each unit of a metric's `pair_work`, after pruning
FIXED_SECONDS = 1.5e-4  # on every rank, however few rows it has
LEVEL_SECONDS = 3e-5  # for each level of a reduction tree
UNEVENNESS = 0.4  # The last team ends later than the average one by about this share of a fit.
LEAST_GAIN = 1.15  # Teams must promise this speed-up, to repay copying the samples and assigning again.

_TEAM_GRIDS: WeakKeyDictionary[Grid, dict[int, Grid]] = WeakKeyDictionary()  # MPI has few communicators.


def fit_work(distance: Distance, k: int) -> float:
    """Estimate the seconds that one rank would spend on all the rows in one iteration with k clusters."""
    return distance.block.sample_count * (ROW_SECONDS + PAIR_SECONDS * distance.pair_work * (k + 8))


def team_count(block: Block, works: Sequence[float], chain: float = 1.0) -> int:
    """Return the number of teams that would finish some fits soonest, given each one's `fit_work`.

    The longest run of fits that must follow one another takes `chain` times the longest fit. Collective.
    """
    ranks = block.grid.world.size
    if ranks == 1 or not works:
        return 1
    total, longest = sum(works), max(works)

    def seconds(count: int) -> float:
        size = ranks // count
        fixed = FIXED_SECONDS + LEVEL_SECONDS * math.log2(size)
        slowest = longest / size + fixed
        average = (total / size + fixed * len(works)) / count
        return max(average + UNEVENNESS * slowest, chain * slowest) * LEAST_GAIN if count > 1 else average

    fewest_ranks = _smallest_team(block)
    return min({1, *(ranks // size for size in range(fewest_ranks, ranks))}, key=lambda n: (seconds(n), n))


def _smallest_team(block: Block) -> int:
    """Return the fewest ranks that have room for a copy of the samples. Collective."""
    grid = block.grid
    if not grid.allows_teams or grid.attribute_group.size > 1 or grid.device.kind != "cpu":
        return grid.world.size
    room = min(MOST_BYTES, block.allowance.copy_bytes / 2) if isinstance(block.values, np.ndarray) else 0
    needed = block.sample_count * (block.width * block.dtype.itemsize + ROW_BYTES)
    return int(grid.world.allreduce(np.array([math.ceil(needed / max(room, 1))]), "max")[0])


def deal(works: Sequence[float], loads: Sequence[float]) -> list[list[int]]:
    """Return the indices of the fits for each team, longest first, given the work that each already has.

    Each fit goes to the team with the least work so far (Graham, 1969).
    """
    queues: list[list[int]] = [[] for _ in loads]
    heap = sorted((load, team) for team, load in enumerate(loads))
    for index in sorted(range(len(works)), key=lambda index: -works[index]):
        load, team = heap[0]
        queues[team].append(index)
        heapq.heapreplace(heap, (load + works[index] + FIXED_SECONDS, team))
    return queues


class Teams:
    """The ranks of a grid, as `count` teams of neighbours. Construction is collective.

    `index` is the number of this rank's team, and `grid` is that team's own grid.
    """

    def __init__(self, grid: Grid, count: int) -> None:
        self.world = grid.world
        self.count = count
        self.index = self.world.rank * count // self.world.size
        known = _TEAM_GRIDS.setdefault(grid, {})
        if count not in known:
            own = known[count] = copy.copy(grid)
            own.world = Group() if count == self.world.size else self.world.split(self.index)
            own.sample_group = own.world
        self.grid = known[count]

    def copy_of(self, block: Block) -> Block:
        """Return all the samples of a block, divided among the ranks of this team. Collective."""
        rows = even_part(block.sample_count, self.grid.world)
        values = np.empty((len(rows), block.width), block.dtype)
        step = max(1, PIECE_BYTES // (block.width * block.dtype.itemsize))
        for start in range(0, block.sample_count, step):
            own = range(max(start, block.rows.start), min(start + step, block.rows.stop))
            joined = self.world.allgatherv(block.take(np.arange(own.start, own.stop) - block.rows.start))
            first, last = max(start, rows.start), min(start + step, rows.stop)
            if first < last:
                values[first - rows.start : last - rows.start] = joined[first - start : last - start]
        weights = block.weights
        if weights is not None:
            weights = self.world.allgatherv(weights)[rows.start : rows.stop].copy()
        spare = block.spare_row_bytes * min(1.0, max(block.count, 1) / max(len(rows), 1))
        return replace(
            block,
            grid=self.grid,
            rows=rows,
            values=values,
            weights=weights,
            owns_values=False,
            allowance=block.allowance._replace(spare_row_bytes=spare),
        )

    def exchange(self, items: list[Outcome]) -> list[Outcome]:
        """Return all teams' items, in the teams' order. A team's ranks give the same ones. Collective."""
        parts = self.world.allgather(items if self.grid.world.is_root else [])
        return [item for part in parts for item in part]


class Copies:
    """A team's copies of some metrics. Metrics that measure one block share one copy of it."""

    def __init__(self, teams: Teams) -> None:
        self._teams = teams
        self._metrics: dict[Metric, Metric] = {}

    @property
    def is_full(self) -> bool:
        """Return whether the copies fill a rank's room. The answer is the same on every rank."""
        blocks = {metric.block for metric in self._metrics}
        size = sum(block.sample_count * block.width * block.dtype.itemsize for block in blocks)
        return len(blocks) > 1 and size * self._teams.count > MOST_BYTES * self._teams.world.size

    def of(self, metric: Metric) -> Metric:
        """Return the metric on the team's copy of its block. Collective."""
        if metric not in self._metrics:
            shared = (own.block for other, own in self._metrics.items() if other.block is metric.block)
            self._metrics[metric] = metric.on(next(shared, None) or self._teams.copy_of(metric.block))
        return self._metrics[metric]

    def keep_only(self, metrics: Iterable[Metric]) -> None:
        """Free the copies of all other metrics."""
        self._metrics = {metric: self._metrics[metric] for metric in metrics if metric in self._metrics}


def side_by_side(
    block: Block, tasks: Sequence[Callable[[Block], Outcome]], works: Sequence[float]
) -> list[Outcome]:
    """Run independent tasks, and return all their outcomes, in order, on every rank. Collective.

    A task gets a block of all the samples, and is collective over that block's grid, which may have fewer
    ranks. Its outcome must be small, picklable and the same on each of those ranks. `works` has each task's
    `fit_work`. If tasks raise a `UserError`, every rank raises that of the first.
    """
    count = team_count(block, works)
    if count == 1:
        return [task(block) for task in tasks]
    teams = Teams(block.grid, count)
    own_block = teams.copy_of(block)
    own: list[tuple[int, Outcome | UserError]] = []
    for index in deal(works, [0.0] * count)[teams.index]:
        try:
            own.append((index, tasks[index](own_block)))
        except UserError as error:
            own.append((index, error))
    outcomes = []
    for _, outcome in sorted(teams.exchange(own), key=lambda pair: pair[0]):
        if isinstance(outcome, UserError):
            raise outcome
        outcomes.append(outcome)
    return outcomes
