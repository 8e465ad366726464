"""Finds the centroids that are least needed, and the clusters that would gain most from a second one.

The loss of removing a centroid is its utility in Fritzke, "The LBG-U Method for Vector Quantization" (1997).
The gain of splitting a cluster comes from two-means. Both are measured through the metric's interfaces alone.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_sums, sums_and_maxima
from tsclust.clustering.members import Members
from tsclust.clustering.notable_members import highest_members
from tsclust.metrics.base import Metric, ValueRange

NEIGHBOURS = 16  # A removed centroid's members are taken to go to one of so many nearby centroids.
HEIR_SHARE = 0.15  # A neighbour that would take this share of the members must itself stay.
CUTS = 16  # A cluster is first cut at the best of this many places on a line through it.
SPLIT_UPDATES = 3
# Lloyd's algorithm then wins back part of the loss, so a gain of this share of it is worth a trial.
LEAST_GAIN = 0.4


class Swap(NamedTuple):
    """The centroids of two clusters are replaced by the two `halves` of one of them, (2, width)."""

    removed: int
    split: int
    halves: Array


def swapped(centroids: Array, swaps: list[Swap]) -> Array:
    """Return the centroids after some swaps."""
    centroids = centroids.copy()
    for swap in swaps:
        centroids[[swap.split, swap.removed]] = swap.halves
    return centroids


def promising_swaps(metric: Metric, value_range: ValueRange, centroids: Array, labels: Array) -> list[Swap]:
    """Return swaps that can be made together, the most promising first. Collective."""
    clusters = _Clusters(metric, centroids, labels)
    if clusters.central.min() < 0:  # A cluster has no weight.
        return []
    losses, heirs = clusters.removal_losses()
    gains, halves = clusters.split_gains(value_range)
    return [
        Swap(removed=removed, split=split, halves=halves[split])
        for removed, split in _paired(losses, heirs, gains)
    ]


def _paired(losses: Array, heirs: list[set[int]], gains: Array) -> list[tuple[int, int]]:
    """Pair the least losses with the greatest gains. No cluster is used twice, and no heir is removed."""
    pairs: list[tuple[int, int]] = []
    removed: set[int] = set()
    staying: set[int] = set()
    cheapest = np.argsort(losses, kind="stable").tolist()[::-1]
    for split in np.argsort(-gains, kind="stable").tolist():
        if split in removed:
            continue
        while cheapest and (cheapest[-1] in staying or heirs[cheapest[-1]] & removed):
            cheapest.pop()
        free = (each for each in reversed(cheapest) if each != split and each not in staying)
        choice = next((each for each in free if not heirs[each] & removed), None)
        if choice is None or gains[split] <= LEAST_GAIN * losses[choice]:
            if cheapest and cheapest[-1] == split:  # It may still be worth removing.
                continue
            break
        pairs.append((choice, split))
        removed.add(choice)
        staying |= {choice, split, *heirs[choice]}
    return pairs


class _Clusters:
    """The clusters of one assignment. Construction and all methods are collective."""

    def __init__(self, metric: Metric, centroids: Array, labels: Array) -> None:
        self._metric = metric
        self._block = metric.block
        self._group = metric.block.grid.sample_group
        self._centroids = centroids
        self._k = len(centroids)
        self._labels = labels
        self._weights = metric.block.weighted(np.ones(len(labels)))
        self._counted = np.where(self._weights > 0, labels, np.int32(-1))
        self._costs = metric.costs(centroids, labels)
        self.central = self._highest(-self._costs)

    def removal_losses(self) -> tuple[Array, list[set[int]]]:
        """Return how much inertia each centroid saves, (k,), and the clusters that would get its members."""
        neighbours = self._neighbours()
        count = neighbours.shape[1]
        costs = np.array([self._metric.costs(self._centroids, each[self._labels]) for each in neighbours.T])
        losses = self._sums((costs.min(axis=0) - self._costs).clip(0))
        places = (self._labels * count + costs.argmin(axis=0))[self._weights > 0]
        taken = self._group.allreduce(np.bincount(places, minlength=self._k * count)).reshape(self._k, count)
        is_heir = taken >= HEIR_SHARE * taken.sum(axis=1, keepdims=True)
        return losses, [set(row[marks].tolist()) for row, marks in zip(neighbours, is_heir, strict=True)]

    def split_gains(self, value_range: ValueRange) -> tuple[Array, Array]:
        """Return how much inertia a split would save in each cluster, (k,), and its halves, (k, 2, width)."""
        k, labels, metric = self._k, self._labels, self._metric
        remoteness = self._costs.copy()
        remoteness[self._block.locate(self.central)[1]] = -1
        farthest = self._highest(remoteness)
        divisible = np.flatnonzero(farthest != self.central)
        ends = np.concatenate([self.central, farthest[divisible]])
        halves = metric.as_centroids(self._block.gather(ends))
        seconds = np.arange(k, dtype=np.int32)  # A cluster that cannot be split is its own second half.
        seconds[divisible] = np.arange(k, len(ends))
        second_labels = seconds[labels]
        is_second = self._beyond_best_cut(metric.costs(halves, labels) - metric.costs(halves, second_labels))
        centroid_rule = metric.centroid_rule(len(ends), value_range)
        members = Members(self._block, len(ends))
        held, end_rows = self._block.locate(ends)
        end_labels = np.flatnonzero(held)
        for _ in range(SPLIT_UPDATES):
            sides = np.where(is_second, second_labels, labels)
            _, totals = members.merge(centroid_rule, halves, sides)
            if not totals.counts.all():  # Where a half is empty, each half takes the row that it began as.
                is_whole = (totals.counts[:k] == 0) | (totals.counts[seconds] == 0)
                is_moved = is_whole[labels[end_rows]]
                sides[end_rows[is_moved]] = end_labels[is_moved]
                _, totals = members.merge(centroid_rule, halves, sides)
            halves = centroid_rule.update(halves, totals)
            first, second = metric.costs(halves, labels), metric.costs(halves, second_labels)
            is_second = second < first
        gains = self._sums(self._costs) - self._sums(np.minimum(first, second))
        return np.where(seconds >= k, gains, 0), np.stack([halves[:k], halves[seconds]], axis=1)

    def _neighbours(self) -> Array:
        """Return the other centroids that are nearest to each cluster's central member, as int32."""
        k = self._k
        if k <= NEIGHBOURS + 1:
            return ((np.arange(k)[:, None] + np.arange(1, k)) % k).astype(np.int32)
        rows = np.sort(self._block.locate(self.central)[1])
        metric = self._metric.on(self._block.subset(rows, None))
        neighbours = np.zeros((k, NEIGHBOURS), np.int32)
        for run in metric.runs(k):
            table, own = metric.table(self._centroids, run), self._labels[rows[run]]
            places = np.arange(len(own))
            table[own, places] = np.inf
            for column in neighbours.T:
                column[own] = nearest = table.argmin(axis=0)
                table[nearest, places] = np.inf
        return self._group.allreduce(neighbours)

    def _beyond_best_cut(self, positions: Array) -> Array:
        """Cut each cluster where that best divides its rows' positions on a line (Otsu, 1979).

        Return a mask of the rows above their cluster's cut.
        """
        k, labels = self._k, self._labels
        both_ways = [(-positions).clip(0), positions.clip(0)]
        _, (below, above) = sums_and_maxima(both_ways, self._counted, k, self._group)
        scales = CUTS / np.maximum(below + above, 1e-300)
        within = np.clip(positions + below[labels], 0, (below + above)[labels])
        bins = np.minimum(within * scales[labels], CUTS - 1).astype(np.int32)
        masses = cluster_sums(self._weights, labels * CUTS + bins, k * CUTS, self._group).reshape(k, CUTS)
        masses /= masses.sum(axis=1, keepdims=True)
        shares, moments = masses.cumsum(axis=1), (masses * np.arange(CUTS)).cumsum(axis=1)
        variances = (moments[:, -1:] * shares - moments) ** 2 / np.maximum(shares * (1 - shares), 1e-12)
        return bins > variances[:, :-1].argmax(axis=1)[labels]

    def _highest(self, scores: Array) -> Array:
        """Return the global row of each cluster's highest score among its rows of some weight, or -1."""
        _, rows = highest_members(scores, self._counted, (self._k, 1), self._block.rows.start, self._group)
        return rows[:, 0]

    def _sums(self, amounts: Array) -> Array:
        return cluster_sums(self._block.weighted(amounts), self._labels, self._k, self._group)
