"""Measures whether two clusters are pieces of one continuous curve.

Under a metric for series, one behaviour often forms a bent curve, along which the phase or the period
changes. Its pieces can have a high silhouette and a high separation, since those compare whole clusters.
Only the nearest neighbours show that no gap lies between them.
"""

from collections.abc import Mapping

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.parallel.block import Block
from tsclust.scores.sampling import FEWEST_MEMBERS, sampled_rows

MOST_SAMPLES = 256
THIN = 0.45  # On a curve, the nearest neighbour is at less than this share of the median distance.


def continuities(metric: Metric, labelings: Mapping[int, Array]) -> dict[int, float]:
    """Return, by k, the `continuity` of the clusters, given the labels of the local rows. Collective."""
    block = metric.block
    group = block.grid.sample_group
    positions = np.flatnonzero(group.allgatherv(block.weighted(np.ones(block.count))))
    positions = positions[sampled_rows(len(positions), MOST_SAMPLES, 0)]
    values = block.gather(positions)
    _, rows = block.locate(positions)
    own = Block.whole(block.grid, block.take(rows), channels=block.channels)
    costs = group.allgatherv(np.ascontiguousarray(metric.on(own).to_samples(values).T))
    distances = metric.distances(costs.clip(0))
    np.fill_diagonal(distances, np.inf)
    ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1)
    return {
        k: continuity(distances, ranks, group.allgatherv(labels[rows])) for k, labels in labelings.items()
    }


def continuity(distances: Array, ranks: Array, labels: Array) -> float:
    """Return the most links between two clusters that form a thin set, as a share of those on an even line.

    Two samples are linked if each is among the other's nearest, as many as half its cluster. Two adjacent
    pieces of a line, with n evenly spaced members each, then have about n² / 32 links. `distances` is
    (samples, samples) with an infinite diagonal, and `ranks` gives each one's place within its row.
    """
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    is_near = ranks < counts[labels, None] / 2
    first, second = np.nonzero(is_near & is_near.T)
    links = np.zeros((len(counts), len(counts)))
    np.add.at(links, (labels[first], labels[second]), 1)
    smaller = np.minimum(counts[:, None], counts)
    shares = np.triu(np.where(smaller >= FEWEST_MEMBERS, links * 32 / smaller**2, 0), 1)
    for pair in sorted(np.argwhere(shares).tolist(), key=lambda pair: -shares[tuple(pair)]):
        members = np.flatnonzero(np.isin(labels, pair))
        among = distances[np.ix_(members, members)]
        # In many noisy dimensions all distances are alike, so that real groups have links too.
        if np.median(among.min(axis=1)) < THIN * np.median(among):
            return float(shares[tuple(pair)])
    return 0.0
