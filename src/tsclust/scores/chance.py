"""Finds the scores that data without groups can reach, by clustering reference data that is like the input.

The work is bounded: the references imitate a few hundred samples, and the ranks divide them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.parallel.blas import one_blas_thread
from tsclust.parallel.block import Block
from tsclust.parallel.grid import even_part
from tsclust.scores.reference import ByAttributes, ByComponents, Reference
from tsclust.scores.relational import relational_labels
from tsclust.scores.sampling import SAMPLES_A_CLUSTER, WORK, sampled_rows
from tsclust.scores.silhouette import silhouettes_in

KINDS = (ByAttributes, ByComponents)
DRAWS = 8  # of each kind
FEWEST_SAMPLES = 64
MOST_SAMPLES = 400
MOST_VALUES = 60_000  # of a reference, unless it would have too few samples
SEEDED_SAMPLES = 600  # A reference gets as many restarts as seed about this many samples in all.
DEVIATIONS = 2.25  # The silhouette's level lies so many standard deviations above the references' mean.
# It is then raised by a share and an amount, since no reference imitates its data exactly.
RELATIVE_EXCESS = 0.03
LEAST_EXCESS = 0.003


class Chance(NamedTuple):
    """About the most that data without groups scores with some number of clusters."""

    silhouette: float
    separation: float


def chance_levels(metric: Metric, ks: Sequence[int]) -> list[Chance]:
    """Return the level for each k above 1, for data like the metric's samples. Collective.

    Samples without weight are left out, and the others count alike.
    """
    block = metric.block
    values, is_whole = _imitated(metric)
    if len(values) < 3 or not np.any(np.nan_to_num(values) != np.nan_to_num(values[0])):
        return [Chance(silhouette=0.0, separation=0.0)] * len(ks)
    most = len(values) - 1 if is_whole else len(values) // SAMPLES_A_CLUSTER
    tried = sorted({min(k, most) for k in ks})
    alone = block.grid.alone(1)
    alone.pool = block.grid.pool
    own = even_part(len(KINDS) * DRAWS, block.grid.world)
    found = np.empty((len(own), len(tried), 2))
    with one_blas_thread():
        references = {
            kind: Reference(values, block.channels, KINDS[kind]) for kind in {n // DRAWS for n in own}
        }
        for place, number in enumerate(own):
            drawn = references[number // DRAWS].draw(np.random.default_rng(number)).astype(block.dtype)
            found[place] = _scores(
                metric.on(Block.whole(alone, drawn, channels=block.channels)), tried, number
            )
    by_kind = block.grid.world.allgatherv(found).reshape(len(KINDS), DRAWS, len(tried), 2)
    # With the draws as the last axis, NumPy adds them in one order, however many values of k there are.
    silhouettes = np.ascontiguousarray(by_kind[..., 0].transpose(0, 2, 1))
    levels = (silhouettes.mean(axis=2) + DEVIATIONS * silhouettes.std(axis=2, ddof=1)).max(axis=0)
    # One reference with a chance gap would inflate a standard deviation, so the separation goes by rank.
    second_highest = np.sort(by_kind[..., 1].reshape(-1, len(tried)), axis=0)[-2]
    by_k = {
        k: Chance(
            silhouette=min(1.0, silhouette + RELATIVE_EXCESS * abs(silhouette) + LEAST_EXCESS),
            separation=max(0.0, separation),
        )
        for k, silhouette, separation in zip(tried, levels.tolist(), second_highest.tolist(), strict=True)
    }
    return [by_k[min(k, most)] for k in ks]


def _imitated(metric: Metric) -> tuple[Array, bool]:
    """Return the samples that the references imitate, and whether they are all there are. Collective."""
    block = metric.block
    positions = np.flatnonzero(block.grid.sample_group.allgatherv(block.weighted(np.ones(block.count))))
    affordable = min(
        math.isqrt(int(WORK / (len(KINDS) * DRAWS) / metric.pair_work)), MOST_VALUES // block.width
    )
    size = min(max(FEWEST_SAMPLES, affordable), MOST_SAMPLES)
    values = block.gather(positions[sampled_rows(len(positions), size, 0)])
    if not np.isnan(values[:, -1]).any() and metric.parameters.length == block.length:
        values = metric.as_centroids(values)  # without the level or the scale, if the metric ignores them
    return values, size >= len(positions)


def _scores(metric: Metric, ks: Sequence[int], number: int) -> Array:
    """Cluster one reference, which is the metric's whole block.

    Return (ks, 2) silhouettes and separations.
    """
    count = metric.block.count
    costs = metric.to_samples(metric.block.gather(np.arange(count)))
    costs = (costs + costs.T).clip(0) / (2 * costs.max() or 1.0)
    np.fill_diagonal(costs, 0)
    restarts = min(SEEDED_SAMPLES // count + 1, 10)
    labelings = [relational_labels(costs, k, restarts, np.random.default_rng([number, k])) for k in ks]
    found = silhouettes_in(metric.block, metric.distances(costs), labelings)
    return np.array([(each.score, each.separation or -1.0) if each else (0.0, -1.0) for each in found])
