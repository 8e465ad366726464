"""Computes the indices of Calinski and Harabasz (1974) and of Davies and Bouldin (1979), with weights."""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import sums_and_maxima
from tsclust.clustering.medoids.metric import without_medoids
from tsclust.clustering.members import Members
from tsclust.metrics.base import Metric, ValueRange
from tsclust.parallel.block import PIECE_VALUES, Block
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.grid import even_part
from tsclust.parallel.group import Group
from tsclust.simd.jit import kernel


class VarianceIndices(NamedTuple):
    """The two indices, each None where it is not defined."""

    calinski_harabasz: float | None = None
    davies_bouldin: float | None = None


def cluster_means(
    metric: Metric, value_range: ValueRange, centroids: Array, labels: Array
) -> tuple[Array, Array]:
    """Return the means of the labelled clusters, (k, width), and each local row's distance to its own.

    They differ from the centroids if the last assignment moved any sample. Collective.
    """
    k = len(centroids)
    metric = without_medoids(metric)
    centroid_rule = metric.centroid_rule(k, value_range)
    _, totals = Members(metric.block, k).merge(centroid_rule, centroids, labels)
    means = centroid_rule.update(centroids, totals)
    return means, metric.distances(metric.costs(means, labels))


def variance_indices(metric: Metric, means: Array, labels: Array, distances: Array) -> VarianceIndices:
    """Return both indices, given the clusters' means and each local row's distance to its own. Collective."""
    block = metric.block
    group = block.grid.sample_group
    amounts = block.weighted(np.ones(block.count)), block.weighted(distances)
    (masses, distance_sums), _ = sums_and_maxima(amounts, labels, len(means), group)
    is_filled = masses > 0
    k = int(np.count_nonzero(is_filled))
    if not 1 < k < block.sample_count:
        return VarianceIndices()
    means = means[is_filled]
    masses = masses[is_filled]
    within = exact_sum(block.weighted(distances**2), group)
    between = math.fsum(masses * ((means - np.average(means, axis=0, weights=masses)) ** 2).sum(axis=1))
    ratio = between / within * (block.sample_count - k) / (k - 1) if within else math.inf
    return VarianceIndices(
        calinski_harabasz=ratio if ratio < math.inf else None,
        davies_bouldin=_davies_bouldin(metric, means, distance_sums[is_filled] / masses),
    )


def _davies_bouldin(metric: Metric, means: Array, spreads: Array) -> float:
    """Return the index from each cluster's mean distance. Ranks and threads divide the pairs. Collective."""
    grid = metric.block.grid
    k, width = means.shape
    group = grid.world if k * k * width > PIECE_VALUES else Group()  # Few pairs do not repay a collective.
    own = even_part(k, group)
    block_of_means = Block.whole(grid.alone(1), means, channels=metric.block.channels)
    step = max(32, PIECE_VALUES // k)
    worst_ratios = np.zeros(k)

    def work(_: int, start: int, stop: int) -> None:
        among_means = metric.on(block_of_means)
        for first in own[start:stop:step]:
            rows = slice(first, min(first + step, own.start + stop))
            _find_worst_ratios(among_means.matrix(means, rows), spreads, first, worst_ratios)

    grid.pool.spread(work, len(own), k * width / 4, 64)
    return float(group.allreduce(worst_ratios, "max").mean())


@kernel
def _find_worst_ratios(distances: Array, spreads: Array, first: int, worst_ratios: Array) -> None:
    """Find each cluster's greatest ratio of two spreads to the distance between the means.

    `distances` has a row for each cluster from `first` on, and a column for every cluster.
    """
    for row in range(len(distances)):
        ratio = 0.0
        own = spreads[first + row]
        for other, distance in enumerate(distances[row]):
            if distance > 0 and own + spreads[other] > ratio * distance * (1 - 1e-9):  # spares most divisions
                ratio = max(ratio, (own + spreads[other]) / distance)
        worst_ratios[first + row] = ratio
