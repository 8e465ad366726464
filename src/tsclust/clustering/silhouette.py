"""The silhouette, under any metric: exact on small data, and that of a fixed-size sample on large."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import kernel
from tsclust.metrics.base import Metric
from tsclust.parallel.exact import exact_sum

WORK = 1.2e9  # for all pairs of the sample, in `Metric.pair_work`
FEWEST, MOST = 300, 2000  # samples, unless a sweep over large k needs more
SAMPLES_A_CLUSTER = 4
GATHERED = 250  # samples at a time


class Silhouette(NamedTuple):
    """`chance` is about the most that samples without groups would score."""

    score: float
    chance: float


def sample_size(pair_work: float, ks: Sequence[int]) -> int:
    affordable = min(max(FEWEST, math.isqrt(int(WORK / pair_work))), MOST)
    return max(affordable, SAMPLES_A_CLUSTER * max(ks)) if len(ks) > 1 or max(ks) <= MOST / 8 else affordable


def sampled_rows(samples: int, size: int, seed: int) -> Array:
    """Global rows, ascending."""
    return np.sort(np.random.default_rng(seed).choice(samples, min(size, samples), replace=False))


@kernel
def _add_distances(
    table: Array, weights: Array, labels: Array, own: Array, sums: Array, powers: Array
) -> None:
    """Add each gathered sample's distances to its cluster's `sums`, and to the `powers` of its members."""
    for other in range(len(table)):
        weight, cluster = weights[other], sums[labels[other]]
        for row in range(len(own)):
            cluster[row] += weight * table[other, row]
            square = table[other, row] ** 2 if own[row] == labels[other] else 0.0
            powers[0, row] += weight * square
            powers[1, row] += weight * square * square


def silhouettes(metric: Metric, labelings: Sequence[Array], is_whole: bool) -> list[Silhouette | None]:
    """One for each labeling of the metric's rows, or None if it has one cluster, or too many for a block
    that is only a sample. A weight counts a sample that much in every mean. Collective."""
    block, group = metric.block, metric.block.grid.samples
    own_weights = block.weighted(np.ones(block.count))
    weights = np.concatenate(group.allgather(own_weights))
    everyone = [np.unique(np.concatenate(group.allgather(own)), return_inverse=True)[1] for own in labelings]
    owns = [labels[block.rows.start : block.rows.stop] for labels in everyone]
    masses = [np.bincount(labels, weights) for labels in everyone]
    most = block.samples - 1 if is_whole else block.samples / 3
    scored = [index for index, mass in enumerate(masses) if 1 < np.count_nonzero(mass) <= most]
    sums = {
        index: (np.zeros((len(masses[index]), block.count)), np.zeros((2, block.count))) for index in scored
    }
    unit = 0.0
    for start in range(0, block.samples if scored else 0, GATHERED):
        part = slice(start, start + GATHERED)
        table = metric.distances(metric.to_samples(block.gather(np.arange(block.samples)[part])))
        unit = unit or group.allreduce(np.array([table.max(initial=0)]), "max")[0]
        table /= unit or 1  # keeps fourth powers in range
        for index in scored:
            _add_distances(table, weights[part], everyone[index][part], owns[index], *sums[index])

    def mean(amounts: Array) -> float:
        return exact_sum(amounts * own_weights, group) / math.fsum(weights)

    found: list[Silhouette | None] = [None] * len(labelings)
    for index, (totals, powers) in sums.items():
        mass, cells = masses[index], (owns[index], np.arange(block.count))
        fellows = mass[owns[index]] - own_weights
        with np.errstate(divide="ignore", invalid="ignore"):
            inner, outer = (
                totals[cells] / fellows,
                np.where(mass[:, None] > 0, totals / mass[:, None], np.inf),
            )
            outer[cells] = np.inf
            nearest = outer.min(axis=0)
            widths = np.where(fellows > 0, np.nan_to_num((nearest - inner) / np.maximum(nearest, inner)), 0)
            second, fourth = (mean(np.where(fellows > 0, power / fellows, 0)) for power in powers)
        found[index] = Silhouette(mean(widths), _chance(second, fourth))
    return found


def _chance(second: float, fourth: float) -> float:
    """From the mean second and fourth power of the distances within clusters.

    Cutting up a shapeless cloud scores about 0.63 on a line, 0.42 in a plane, and toward 0 in many
    dimensions. In d dimensions, squared distances have a variance of about 2 / d of their squared mean.
    """
    return min(0.68, 0.12 + (fourth / second**2 - 1) / 2) if second**2 > 0 else 0.0
