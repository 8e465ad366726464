"""Draws the sample of rows on which silhouettes are computed, so that their cost stays bounded."""

import math
from collections.abc import Sequence

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.clustering.notable_members import highest_members
from tsclust.parallel.block import Block

WORK = 1.2e9  # for all pairs of the sample, in the unit of `pair_work`
FEWEST_SAMPLES = 300
MOST_SAMPLES = 2000  # unless a sweep over large k needs more
SAMPLES_A_CLUSTER = 4
FEWEST_MEMBERS = 5  # a cluster's separation is judged only if the sample has this many of its members


def sample_size(pair_work: float, ks: Sequence[int]) -> int:
    """Return how many rows to draw, given the work of one distance and the values of k to be scored."""
    affordable = min(max(FEWEST_SAMPLES, math.isqrt(int(WORK / pair_work))), MOST_SAMPLES)
    if len(ks) == 1 and ks[0] > MOST_SAMPLES / 8:
        return affordable
    return max(affordable, SAMPLES_A_CLUSTER * max(ks))


def sampled_rows(sample_count: int, size: int, seed: int) -> Array:
    """Return up to `size` distinct global rows, in ascending order."""
    return np.sort(np.random.default_rng(seed).choice(sample_count, min(size, sample_count), replace=False))


def rows_of_missed_clusters(
    block: Block, clustering: Clustering, sampled_labels: Array, size: int
) -> dict[int, float]:
    """Return the first global rows of each cluster that a sample of this size nearly missed. Collective.

    Each maps to its weight beside that of a drawn row. `sampled_labels` are of this rank's drawn rows.
    """
    group = block.grid.sample_group
    counts = clustering.counts
    seen = group.allreduce(np.bincount(sampled_labels, minlength=len(counts)))
    missed = np.flatnonzero(seen < np.minimum(counts, FEWEST_MEMBERS))
    if not len(missed):
        return {}
    shape = len(counts), FEWEST_MEMBERS
    _, first_rows = highest_members(np.zeros(block.count), clustering.labels, shape, block.rows.start, group)
    weights = np.minimum(counts * size / block.sample_count / FEWEST_MEMBERS, 1)
    return {row: weights[cluster] for cluster in missed for row in first_rows[cluster].tolist() if row >= 0}
