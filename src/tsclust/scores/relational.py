"""k-means from the costs between samples alone (Hathaway, Davenport and Bezdek, 1989), by Hartigan's method.

A cluster costs the sum over its pairs, divided by its size. For squared Euclidean distances that is its
inertia. No centroid is formed, so one quick kernel cuts up small reference data under any metric.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import kernel

MOST_PASSES = 20


def relational_labels(costs: Array, k: int, restarts: int, random: np.random.Generator) -> Array:
    """Return the labels of the best of some fits to a symmetric (samples, samples) matrix of costs."""
    count = len(costs)
    sums = np.empty((k, count))
    best = np.zeros(count, np.int64)
    lowest = np.inf
    for draws in random.random((restarts, k)):
        labels = np.zeros(count, np.int64)
        _seed(costs, draws, np.empty(count), labels)
        inertia = _improve(costs, labels, sums, np.zeros(k), np.zeros(k))
        if inertia < lowest:
            best = labels
            lowest = inertia
    return best


@kernel
def _seed(costs: Array, draws: Array, nearest: Array, labels: Array) -> None:
    """Label the samples by the seeds of k-means++, given a uniform draw for each. `nearest` is scratch."""
    count = len(labels)
    seed = int(draws[0] * count)
    for cluster in range(len(draws)):
        total = 0.0
        for row in range(count):
            if cluster == 0 or costs[seed, row] < nearest[row]:
                nearest[row] = costs[seed, row]
                labels[row] = cluster
            total += nearest[row]
        left = total * draws[min(cluster + 1, len(draws) - 1)]
        seed = 0
        while seed < count - 1 and left >= nearest[seed]:
            left -= nearest[seed]
            seed += 1


@kernel
def _improve(costs: Array, labels: Array, sums: Array, sizes: Array, inertias: Array) -> float:
    """Move single samples while that lowers the inertia, and return it.

    `sums`, (k, samples), is scratch for each sample's costs to each cluster's members. The others are zeros.
    """
    count = len(labels)
    for cluster in range(len(sizes)):
        for row in range(count):
            sums[cluster, row] = 0
    for row in range(count):
        own = labels[row]
        sizes[own] += 1
        for other in range(count):
            sums[own, other] += costs[row, other]
    for row in range(count):
        inertias[labels[row]] += sums[labels[row], row] / (2 * sizes[labels[row]])
    for _ in range(MOST_PASSES):
        moves = 0
        for row in range(count):
            own = labels[row]
            if sizes[own] == 1:
                continue
            fall = (sums[own, row] - inertias[own]) / (sizes[own] - 1)
            target = own
            least = fall
            for cluster in range(len(sizes)):
                rise = (sums[cluster, row] - inertias[cluster]) / (sizes[cluster] + 1)
                if rise < least and cluster != own:
                    target = cluster
                    least = rise
            if target != own:
                inertias[own] -= fall
                inertias[target] += least
                sizes[own] -= 1
                sizes[target] += 1
                labels[row] = target
                moves += 1
                for other in range(count):
                    sums[own, other] -= costs[row, other]
                    sums[target, other] += costs[row, other]
        if moves == 0:
            break
    total = 0.0
    for inertia in inertias:
        total += inertia
    return total
