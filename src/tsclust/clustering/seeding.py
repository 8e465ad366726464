"""Chooses the first centroids, at random or by greedy k-means++ (Arthur and Vassilvitskii, 2007).

Every rank makes the same draws, and they land by global row.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum
from tsclust.preprocess.validation import too_few_distinct
from tsclust.simd.jit import kernel

SMALLEST_SAMPLE = 16_384
ROWS_A_CLUSTER = 40
MOST_ROUNDS = 5
MOST_PROPOSALS = 96


@kernel
def _accumulate_weights(masses: Array, scale: float, ends: Array) -> int:
    """Fill `ends` with the running sum of the masses as integer weights, and return their total."""
    total = 0
    for row in range(len(masses)):
        ends[row] = total = total + int(masses[row] * scale)
    return total


@kernel
def _find_rows(draws: Array, first_unit: int, ends: Array, first_row: int) -> None:
    """Replace each draw by the global row whose weight covers it, or by 0 if another rank has that row."""
    for index in range(len(draws)):
        draw, low, high = draws[index] - first_unit, 0, len(ends)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ends[middle] <= draw else (low, middle)
        draws[index] = first_row + low if draw >= 0 and low < len(ends) else 0


class _WeightedSampler:
    """Draws global rows in proportion to their masses, which become integer weights. Collective."""

    def __init__(self, block: Block, masses: Array) -> None:
        self._block, group = block, block.grid.sample_group
        heaviest = group.allreduce(np.maximum.reduce(masses, keepdims=True, initial=0.0), "max")[0]
        self.scale = 2.0 ** min(62 - block.sample_count.bit_length() - math.frexp(heaviest)[1], 1000)
        self._ends = np.empty(len(masses), np.int64)
        totals = group.allgather(_accumulate_weights(masses, self.scale, self._ends))
        self._first, self.total = sum(totals[: group.rank]), sum(totals)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Return global rows, drawn with replacement."""
        drawn = random.integers(self.total, size=count)
        _find_rows(drawn, self._first, self._ends, self._block.rows.start)
        return self._block.grid.sample_group.allreduce(drawn)


def random_samples(metric: Metric, k: int, random: np.random.Generator) -> Array:
    """Return k different samples, drawn by weight, as centroids. Collective."""
    block = metric.block
    masses = block.weighted(np.ones(block.count))
    chosen: dict[int, None] = {}
    while len(chosen) < k:
        drawn = _WeightedSampler(block, masses).draw(k - len(chosen), random)
        chosen |= dict.fromkeys(drawn.tolist())
        masses[block.locate(drawn)[1]] = 0
    return metric.as_centroids(block.gather(np.array(list(chosen))))


def plus_plus(metric: Metric, k: int, random: np.random.Generator) -> Array:
    """Return k centroids by greedy k-means++. Collective.

    Large data is seeded on a weighted sample. A first sample, drawn by weight, gives rough centroids.
    The next is drawn also by the cost to those, over all rows, and evenly from their clusters, so that it
    holds any small far cluster. That is repeated while most of the cost proves to be in such clusters.
    """
    block, group = metric.block, metric.block.grid.sample_group
    size = max(SMALLEST_SAMPLE, ROWS_A_CLUSTER * k)
    if block.sample_count <= 2 * size:
        return _complete(_greedy(metric, k, random)[0], k)
    weights = block.weighted(np.ones(block.count))
    masses = weights / exact_sum(weights, group)
    centroids, _ = _greedy(metric.on(_sample(block, masses, size, random)), k, random)
    for _ in range(MOST_ROUNDS):
        labels, costs = _nearest(metric, centroids)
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


def _nearest(metric: Metric, centroids: Array) -> tuple[Array, Array]:
    """Return each row's label and weighted cost."""
    assigner = metric.assigner()
    labels = assigner.assign(centroids)
    return labels, metric.block.weighted(assigner.costs(centroids, labels))


def _complete(centroids: Array, k: int) -> Array:
    if len(centroids) < k:
        raise too_few_distinct(len(centroids), k, " under this metric")
    return centroids


def _sample(block: Block, masses: Array, size: int, random: np.random.Generator) -> Block:
    """Return rows drawn by mass, weighted so that their inertia estimates that of all rows."""
    drawn = block.locate(_WeightedSampler(block, masses).draw(size, random))[1]
    rows, repeats = np.unique(drawn, return_counts=True)
    weights = repeats * (exact_sum(masses, block.grid.sample_group) / size) / masses[rows]
    return block.subset(rows, weights if block.weights is None else weights * block.weights[rows])


class _Proposals(NamedTuple):
    """Samples that may become centroids. Each costs its own row nothing, even if it had to be stretched."""

    rows: Array  # local, and out of range on other ranks
    candidate_gains: CandidateGains
    among: Array  # (proposals + 1, proposals): their rows' costs to every proposal, then so far


@kernel
def _note_among(proposals: _Proposals, costs: Array, is_proposed: Array) -> None:
    """Fill the columns of `among` that belong to this rank's rows."""
    rows, (starts, pair_rows, lower), among = proposals
    for index, row in enumerate(rows):
        if 0 <= row < len(costs):
            is_proposed[row], among[-1, index] = True, costs[row]
            for other in range(len(rows)):
                among[other, index] = costs[row] * (rows[other] != row)
    for other in range(len(rows)):
        for pair in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
            for index in range(len(rows) if is_proposed[np.uint32(pair_rows[pair])] else 0):
                if rows[index] == pair_rows[pair]:
                    among[other, index] = min(among[other, index], lower[pair])


@kernel
def _score_trials(
    proposals: _Proposals,
    thresholds: Array,
    costs: Array,
    scales: Array,
    start: int,
    trials: Array,
    gains: Array,
) -> bool:
    """List the next proposals from `start` whose cost passes their threshold, and by how much each would
    lower the inertia, in integer weights. Return whether there were enough of them."""
    starts, rows, lower = proposals.candidate_gains
    for index in range(len(trials)):
        while start < len(thresholds) and proposals.among[-1, start] < thresholds[start]:
            start += 1
        if start == len(thresholds):
            return False
        own = proposals.rows[start]
        gain = int(costs[own] * scales[own]) if 0 <= own < len(costs) else 0
        for pair in range(np.uint64(starts[start]), np.uint64(starts[start + 1])):
            row = np.uint32(rows[pair])
            gain += int(max(costs[row] - lower[pair], 0.0) * scales[row]) * (row != own)
        trials[index], gains[index] = start, gain
        start += 1
    return True


@kernel
def _accept(proposals: _Proposals, chosen: int, costs: Array) -> None:
    own, (starts, rows, lower), among = proposals.rows[chosen], proposals.candidate_gains, proposals.among
    for pair in range(np.uint64(starts[chosen]), np.uint64(starts[chosen + 1])):
        costs[np.uint32(rows[pair])] = min(costs[np.uint32(rows[pair])], lower[pair])
    if 0 <= own < len(costs):
        costs[own] = 0
    for index in range(among.shape[1]):
        among[-1, index] = min(among[-1, index], among[chosen, index])


def _greedy(metric: Metric, k: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Return up to k centroids, fewer if they leave no cost, and the weighted costs to them.

    Each centroid is the best of a few trials drawn by cost. The proposals for many steps are drawn and
    measured at once. Rejection sampling then accepts each as a trial with the share of its cost that it still
    has, which gives exactly the distribution of a fresh draw.
    """
    block, group = metric.block, metric.block.grid.sample_group
    trial_count = 2 + int(math.log(k))
    trials, gains = np.empty(trial_count, np.int64), np.empty(trial_count, np.int64)
    weights = block.weighted(np.ones(block.count))
    centroids = list(metric.as_centroids(block.gather(_WeightedSampler(block, weights).draw(1, random))))
    costs = metric.costs(centroids[0][None], np.zeros(block.count, np.int32))
    while len(centroids) < k and (sampler := _WeightedSampler(block, costs * weights)).total:
        steps = min(len(centroids), k - len(centroids) + 1)
        positions = sampler.draw(min(trial_count * steps, MOST_PROPOSALS), random)
        samples = metric.as_centroids(block.gather(positions))
        among = np.zeros((len(positions) + 1, len(positions)))
        nearer = metric.assigner().candidate_gains(samples, costs)
        proposals = _Proposals(rows=positions - block.rows.start, candidate_gains=nearer, among=among)
        _note_among(proposals, costs, np.zeros(block.count, np.bool_))
        thresholds = group.allreduce(among)[-1] * random.random(len(positions))
        scales = weights * sampler.scale
        start = 0
        while len(centroids) < k and _score_trials(
            proposals, thresholds, costs, scales, start, trials, gains
        ):
            best, start = int(trials[group.allreduce(gains).argmax()]), int(trials[-1]) + 1
            centroids.append(samples[best].copy())
            _accept(proposals, best, costs)
    return np.array(centroids), costs * weights
