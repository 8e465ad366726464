"""Chooses the first centroids. Every rank makes the same draws, and they land by global row."""

import math

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.survey import too_few_distinct
from tsclust.compiled.jit import kernel
from tsclust.metrics.base import Metric
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum

SMALLEST_SAMPLE = 16_384
ROWS_A_CLUSTER = 40
MOST_ROUNDS = 5
MOST_PROPOSALS = 96


@kernel
def _issue_tickets(masses: Array, scale: float, ends: Array) -> int:
    issued = 0
    for row in range(len(masses)):
        ends[row] = issued = issued + int(masses[row] * scale)
    return issued


@kernel
def _find_holders(tickets: Array, first_ticket: int, ends: Array, first_row: int) -> None:
    """Replace each ticket by the global row that holds it, or by 0 if another rank has that row."""
    for index in range(len(tickets)):
        ticket, low, high = tickets[index] - first_ticket, 0, len(ends)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ends[middle] <= ticket else (low, middle)
        tickets[index] = first_row + low if ticket >= 0 and low < len(ends) else 0


class _Lottery:
    """Draws global rows in proportion to their masses, which become whole tickets. Collective."""

    def __init__(self, block: Block, masses: Array) -> None:
        self._block, group = block, block.grid.samples
        heaviest = group.allreduce(np.maximum.reduce(masses, keepdims=True, initial=0.0), "max")[0]
        self.scale = 2.0 ** min(62 - block.samples.bit_length() - math.frexp(heaviest)[1], 1000)
        self._ends = np.empty(len(masses), np.int64)
        totals = group.allgather(_issue_tickets(masses, self.scale, self._ends))
        self._first, self.tickets = sum(totals[: group.rank]), sum(totals)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """With replacement."""
        drawn = random.integers(self.tickets, size=count)
        _find_holders(drawn, self._first, self._ends, self._block.rows.start)
        return self._block.grid.samples.allreduce(drawn)


def random_samples(metric: Metric, k: int, random: np.random.Generator) -> Array:
    """k different rows, drawn by weight. Collective."""
    block = metric.block
    masses = block.weighted(np.ones(block.count))
    chosen: dict[int, None] = {}
    while len(chosen) < k:
        drawn = _Lottery(block, masses).draw(k - len(chosen), random)
        chosen |= dict.fromkeys(drawn.tolist())
        masses[block.locate(drawn)[1]] = 0
    return metric.as_centroids(block.gather(np.array(list(chosen))))


def plus_plus(metric: Metric, k: int, random: np.random.Generator) -> Array:
    """Greedy k-means++. Collective.

    Large data is seeded on a weighted sample. A first sample, drawn by weight, gives rough centroids.
    The next is drawn also by the cost to those, over all rows, and evenly from their clusters, so that it
    holds any small far cluster. That is repeated while most of the cost proves to be in such clusters.
    """
    block, group = metric.block, metric.block.grid.samples
    size = max(SMALLEST_SAMPLE, ROWS_A_CLUSTER * k)
    if block.samples <= 2 * size:
        return _complete(_greedy(metric, k, random)[0], k)
    weights = block.weighted(np.ones(block.count))
    masses = weights / exact_sum(weights, group)
    centroids, _ = _greedy(metric.on(_sample(block, masses, size, random)), k, random)
    for _ in range(MOST_ROUNDS):
        labels = metric.assign(centroids)
        costs = block.weighted(metric.costs(centroids, labels))
        if (inertia := exact_sum(costs, group)) == 0:
            break
        counts = group.allreduce(np.bincount(labels[weights > 0], minlength=k))
        masses += costs / inertia + (weights > 0) / (k * counts.clip(1))[labels]
        centroids, left = _greedy(metric.on(_sample(block, masses, size, random)), k, random)
        if exact_sum(left, group) > inertia / 2 and len(centroids) == k:
            break
    if len(centroids) < k:  # rare values among masses of duplicates
        centroids, _ = _greedy(metric, k, random)
    return _complete(centroids, k)


def _complete(centroids: Array, k: int) -> Array:
    if len(centroids) < k:
        raise too_few_distinct(len(centroids), k, " under this metric")
    return centroids


def _sample(block: Block, masses: Array, size: int, random: np.random.Generator) -> Block:
    """Rows drawn by mass, weighted so that their inertia estimates that of all rows."""
    drawn = block.locate(_Lottery(block, masses).draw(size, random))[1]
    rows, repeats = np.unique(drawn, return_counts=True)
    weights = repeats * (exact_sum(masses, block.grid.samples) / size) / masses[rows]
    return block.subset(rows, weights if block.weights is None else weights * block.weights[rows])


@kernel
def _hold_trials(
    table: Array,
    current: Array,
    hurdles: Array,
    costs: Array,
    scales: Array,
    start: int,
    trials: Array,
    gains: Array,
) -> bool:
    """List the next proposals from `start` that clear their hurdles, and by how many tickets each would
    lower the inertia. Returns whether there were enough of them."""
    for index in range(len(trials)):
        while start < len(hurdles) and current[start] < hurdles[start]:
            start += 1
        if start == len(hurdles):
            return False
        offered, gain = table[start], 0
        for row in range(len(costs)):
            gain += int(max(costs[row] - offered[row], 0.0) * scales[row])
        trials[index], gains[index] = start, gain
        start += 1
    return True


@kernel
def _among_proposals(table: Array, costs: Array, rows: Array, among: Array) -> None:
    """Note the costs of the proposals that are local `rows`: to every proposal, then so far."""
    for index, row in enumerate(rows):
        if 0 <= row < len(costs):
            table[index, row] = 0  # even where a proposal had to be stretched to become a centroid
            for other in range(len(rows)):
                among[other, index] = table[other, row] * (rows[other] != row)
            among[-1, index] = costs[row]


def _greedy(metric: Metric, k: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Up to k centroids, fewer if they leave no cost, and the weighted costs to them.

    Each is the best of a few trials drawn by cost. The proposals for many steps are drawn and measured
    at once. Each then becomes a trial with the share of its cost that it still has, which gives exactly
    the distribution of a fresh draw.
    """
    block, group = metric.block, metric.block.grid.samples
    trial_count = 2 + int(math.log(k))
    trials, gains = np.empty(trial_count, np.int64), np.empty(trial_count, np.int64)
    weights = block.weighted(np.ones(block.count))
    centroids = list(metric.as_centroids(block.gather(_Lottery(block, weights).draw(1, random))))
    costs = metric.costs(centroids[0][None], np.zeros(block.count, np.int32))
    while len(centroids) < k and (lottery := _Lottery(block, costs * weights)).tickets:
        steps = min(len(centroids), k - len(centroids) + 1)
        positions = lottery.draw(min(trial_count * steps, MOST_PROPOSALS), random)
        proposals = metric.as_centroids(block.gather(positions))
        table = metric.table(proposals, slice(None), costs)
        among = np.zeros((len(positions) + 1, len(positions)))
        _among_proposals(table, costs, positions - block.rows.start, among)
        current = group.allreduce(among)[-1]
        hurdles, scales = current * random.random(len(positions)), weights * lottery.scale
        start = 0
        while len(centroids) < k and _hold_trials(
            table, current, hurdles, costs, scales, start, trials, gains
        ):
            best, start = trials[group.allreduce(gains).argmax()], int(trials[-1]) + 1
            centroids.append(proposals[best])
            np.minimum(costs, table[best], out=costs)
            np.minimum(current, among[best], out=current)
    return np.array(centroids), costs * weights
