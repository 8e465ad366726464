"""Finds each cluster's medoid without the distances between all its members.

Members are ranked by their distances to a few common members, as in Baharav and Tse (2019), and the best of
them are measured in full. On small data all members are common ones, which makes the medoid exact.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_sums
from tsclust.clustering.notable_members import highest_members
from tsclust.metrics.base import Metric
from tsclust.metrics.centroid_rule import CentroidRule, Totals
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import mix

CANDIDATES = 2000  # About so many members of a larger cluster stand for it.
FEWEST_COMMON = 24
MOST_COMMON = 1000
WORK = 4e7  # of the ranking, in the unit of `pair_work`, unless the fewest common members take more
PAIR_OVERHEAD = 20  # in the same unit
FINALISTS = 12


def _draws(rows: Array) -> Array:
    """Return a number in (0, 1] for each global row, which is the same in every call."""
    return (mix(rows.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)) + 1.0) / 2.0**64


def _highest(block: Block, scores: Array, labels: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Return the `highest_members` among the rows of some weight. Collective."""
    counted = labels if block.weights is None else np.where(block.weights > 0, labels, np.int32(-1))
    return highest_members(scores, counted, shape, block.rows.start, block.grid.sample_group)


def _members_at(metric: Metric, rows: Array, others: Array) -> Array:
    """Return, as centroids, the samples at these global rows, or at the others where they are -1."""
    return metric.as_centroids(metric.block.gather(np.where(rows >= 0, rows, others)))


def _losses(metric: Metric, medoids: Array, labels: Array) -> Array:
    """Return each cluster's weighted sum of distances to its medoid. Collective."""
    block = metric.block
    return cluster_sums(
        block.weighted(metric.costs(medoids, labels)), labels, len(medoids), block.grid.sample_group
    )


def _best_members(metric: Metric, labels: Array, k: int, largest: int) -> Array:
    """Return each cluster's best member that is found, as (k, width). None has over `largest`. Collective."""
    block = metric.block
    affordable = int(WORK / block.sample_count / (metric.pair_work + PAIR_OVERHEAD))
    count = min(max(FEWEST_COMMON, affordable), MOST_COMMON, largest)
    # Priority sampling (Duffield, Lund and Thorup, 2007) gives the common members and their weights.
    priorities = block.weighted(1 / _draws(np.arange(block.rows.start, block.rows.stop)))
    found, common = _highest(block, priorities, labels, (k, count + 1))
    found = np.where(common >= 0, found, 0)
    weights = np.where(common >= 0, np.maximum(found * _draws(common.clip(0)), found[:, -1:]), 0)
    estimates = np.zeros(block.count)
    for column in range(count):
        costs = metric.costs(_members_at(metric, common[:, column], common[:, 0]), labels)
        estimates += weights[labels, column] * costs
    _, finalists = _highest(block, -estimates, labels, (k, 1 if count == largest else FINALISTS))
    members = np.array([_members_at(metric, rows, finalists[:, 0]) for rows in finalists.T])
    losses = np.array([_losses(metric, each, labels) for each in members])
    return members[losses.argmin(axis=0), np.arange(k)]


class MedoidRule(CentroidRule):
    """Replaces each medoid by a member with a lower sum of distances, if one is found."""

    may_cycle = True  # Size limits can take a medoid out of its own cluster.

    def __init__(self, metric: Metric) -> None:
        self._metric = metric

    def update(self, centroids: Array, totals: Totals) -> Array:
        metric = self._metric
        labels = totals.labels
        k = len(centroids)
        largest = int(totals.counts.max())
        if largest > 2 * CANDIDATES:
            best = _best_members(*self._candidates(labels, k), k, largest)
        else:
            best = _best_members(metric, labels, k, largest)
        # The nearest member is the medoid itself, unless the centroids were given.
        _, nearest = _highest(metric.block, -metric.costs(centroids, labels), labels, (k, 1))
        held = _members_at(metric, nearest[:, 0], nearest[:, 0])
        is_better = _losses(metric, best, labels) < _losses(metric, held, labels)
        return np.where(is_better[:, None], best, held)

    def _candidates(self, labels: Array, k: int) -> tuple[Metric, Array]:
        """Return the metric on a weighted sample of each cluster, and the sample's labels. Collective."""
        block = self._metric.block
        weights = block.weighted(np.ones(block.count))
        masses = cluster_sums(weights, labels, k, block.grid.sample_group)
        chances = np.minimum(weights / masses[labels] * CANDIDATES, 1)
        rows = np.flatnonzero(_draws(np.arange(block.rows.start, block.rows.stop)) <= chances)
        return self._metric.on(block.subset(rows, weights[rows] / chances[rows])), labels[rows]
