"""The silhouette, under any metric: exact on small data, and that of a fixed-size sample on large."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel

WORK = 1.2e9  # for all pairs of the sample, in `Metric.pair_work`
FEWEST, MOST = 300, 2000  # samples, unless a sweep over large k needs more
SAMPLES_A_CLUSTER = 4
FEWEST_MEMBERS = 5  # of a cluster whose separation can be judged
GATHERED = 250  # samples at a time


class Silhouette(NamedTuple):
    """`chance` is about the most that samples without groups would score. `separation` is above zero if
    a gap parts every cluster from the others, and None if too many clusters are too small to tell."""

    score: float
    chance: float
    separation: float | None


def sample_size(pair_work: float, ks: Sequence[int]) -> int:
    affordable = min(max(FEWEST, math.isqrt(int(WORK / pair_work))), MOST)
    return max(affordable, SAMPLES_A_CLUSTER * max(ks)) if len(ks) > 1 or max(ks) <= MOST / 8 else affordable


def sampled_rows(samples: int, size: int, seed: int) -> Array:
    """Global rows, ascending."""
    return np.sort(np.random.default_rng(seed).choice(samples, min(size, samples), replace=False))


@kernel
def _add_distances(table: Array, weights: Array, labels: Array, sums: Array) -> None:
    """Add the first, second and fourth power of each gathered sample's distances to its cluster's sums."""
    for other in range(len(table)):
        weight, cluster = weights[other], sums[labels[other]]
        for row in range(table.shape[1]):
            square = table[other, row] ** 2
            cluster[0, row] += weight * table[other, row]
            cluster[1, row] += weight * square
            cluster[2, row] += weight * square * square


def silhouettes(metric: Metric, labelings: Sequence[Array], is_whole: bool) -> list[Silhouette | None]:
    """One for each labeling of the metric's rows, or None if it has one cluster, or too many for a block
    that is only a sample. A weight counts a sample that much in every mean. Collective."""
    block, group = metric.block, metric.block.grid.sample_group
    weights = np.concatenate(group.allgather(block.weighted(np.ones(block.count))))
    everyone = [np.unique(np.concatenate(group.allgather(own)), return_inverse=True)[1] for own in labelings]
    most = block.sample_count - 1 if is_whole else block.sample_count / 3
    sums = {
        index: np.zeros((labels.max() + 1, 3, block.count))
        for index, labels in enumerate(everyone)
        if 1 < len(np.unique(labels[weights > 0])) <= most
    }
    unit = 0.0
    for start in range(0, block.sample_count if sums else 0, GATHERED):
        part = slice(start, start + GATHERED)
        table = metric.distances(metric.to_samples(block.gather(np.arange(block.sample_count)[part])))
        unit = unit or group.allreduce(np.array([table.max(initial=0)]), "max")[0]
        table /= unit or 1  # keeps fourth powers in range
        for index, own in sums.items():
            _add_distances(table, weights[part], everyone[index][part], own)
    with np.errstate(divide="ignore", invalid="ignore"):
        return [
            _judged(block, sums[index], labels, weights) if index in sums else None
            for index, labels in enumerate(everyone)
        ]


def _judged(block: Block, sums: Array, labels: Array, weights: Array) -> Silhouette:
    """`sums` are of this rank's rows; `labels` and `weights` are of all."""
    masses, rows = np.bincount(labels, weights), slice(block.rows.start, block.rows.stop)
    cells = labels[rows], slice(None), np.arange(block.count)
    fellows = masses[labels[rows]] - weights[rows]

    def of_all(own: Array) -> Array:
        """Zero for a row that is alone in its cluster."""
        return np.concatenate(block.grid.sample_group.allgather(np.where(fellows > 0, np.nan_to_num(own), 0)))

    def cluster_means(amounts: Array) -> Array:
        return np.bincount(labels, amounts * weights) / masses

    inner = sums[cells].T / fellows
    outer = np.where(masses[:, None, None] > 0, sums / masses[:, None, None], np.inf)
    outer[cells] = np.inf
    nearest = outer[:, 0].min(axis=0)
    widths, squares, fourths = map(of_all, ((nearest - inner[0]) / np.maximum(nearest, inner[0]), *inner[1:]))
    score, square, fourth = (float(np.average(each, weights=weights)) for each in (widths, squares, fourths))

    # Less half the mean square within it, the mean square to a cluster's members is that to its centre.
    variances = np.nan_to_num(cluster_means(squares)) / 2
    margins = of_all((outer[:, 1] - variances[:, None]).min(axis=0) - inner[1] + variances[labels[rows]])
    middles = cluster_means(margins)
    spreads = np.sqrt(cluster_means((margins - middles[labels]) ** 2))
    return Silhouette(
        score, _chance(square, fourth), _separation(middles, spreads, np.bincount(labels, weights > 0))
    )


def _chance(square: float, fourth: float) -> float:
    """From the mean second and fourth power of the distances within clusters.

    Cutting up a shapeless cloud scores about 0.63 on a line, 0.42 in a plane, and toward 0 in many
    dimensions. In d dimensions, squared distances have a variance of about 2 / d of their squared mean.
    """
    return min(0.68, 0.12 + (fourth / square**2 - 1) / 2) if square**2 > 0 else 0.0


def _separation(middles: Array, spreads: Array, members: Array) -> float | None:
    """From each cluster's mean and standard deviation of its members' margins to the nearest border.

    A piece cut from a cloud has members right up to its border: margins spread evenly from zero have a
    mean of 1.73 deviations, and bell-shaped ones fewer. Few members can reach more by chance.
    """
    is_judged = members >= FEWEST_MEMBERS
    if members[is_judged].sum() < 0.9 * members.sum():
        return None
    deviations = np.nan_to_num(middles / spreads).clip(-100, 100)
    return float((deviations - 1.9 - 2.5 / np.sqrt(members))[is_judged].min())
