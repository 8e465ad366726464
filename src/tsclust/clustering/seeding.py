"""Chooses the first centroids, at random or by greedy k-means++ (Arthur and Vassilvitskii, 2007).

Every rank makes the same draws, and they land by global row.
"""

import math

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.seeding_rounds import Proposals, choose_proposals
from tsclust.clustering.weighted_sampler import WeightedSampler
from tsclust.metrics.base import Metric
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum
from tsclust.preprocess.validation import too_few_distinct

SMALLEST_SAMPLE = 16_384
ROWS_A_CLUSTER = 40
MOST_ROUNDS = 5
PROPOSALS = 96  # of one round
# With more clusters than this, a round has a proposal for every two centroids so far, up to a limit.
# Few of those are rejected, and the ranks meet far less often.
MANY_CLUSTERS, MOST_PROPOSALS = 1000, 512


def random_samples(metric: Metric, k: int, random: np.random.Generator) -> Array:
    """Return k different samples, drawn by weight, as centroids. Collective."""
    block = metric.block
    masses = block.weighted(np.ones(block.count))
    chosen: dict[int, None] = {}
    while len(chosen) < k:
        drawn = WeightedSampler(block, masses).draw(k - len(chosen), random)
        block.grid.sample_group.allreduce(drawn, "max")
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
    drawn = block.locate(WeightedSampler(block, masses).draw(size, random))[1]
    rows, repeats = np.unique(drawn, return_counts=True)
    weights = repeats * (exact_sum(masses, block.grid.sample_group) / size) / masses[rows]
    return block.subset(rows, weights if block.weights is None else weights * block.weights[rows])


def _greedy(metric: Metric, k: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Return up to k centroids, fewer if they leave no cost, and the weighted costs to them.

    Each round draws the proposals for many steps, and measures them at once.
    """
    block, group = metric.block, metric.block.grid.sample_group
    trial_count = 2 + int(math.log(k))
    weights = block.weighted(np.ones(block.count))
    first = metric.as_centroids(block.gather(WeightedSampler(block, weights).draw(1, random)))
    chosen, count, costs = [first], 1, metric.costs(first, np.zeros(block.count, np.int32))
    sampler = None
    while count < k and (sampler := WeightedSampler(block, costs * weights, sampler)).total:
        most = max(PROPOSALS, min(count // 2, MOST_PROPOSALS) if k > MANY_CLUSTERS else 0)
        positions = sampler.draw(min(trial_count * min(count, k - count + 1), most), random)
        samples = metric.as_centroids(block.gather(positions))
        proposals = Proposals(
            rows=positions - block.rows.start,
            candidate_gains=metric.assigner().candidate_gains(samples, costs),
            fractions=random.random(len(positions)),
            scales=weights * sampler.scale,
        )
        winners, costs = choose_proposals(proposals, costs, trial_count, k - count, group)
        chosen.append(samples[winners])
        count += len(winners)
    return np.concatenate(chosen), costs * weights
