"""Chooses the members whose timing a cluster's typical curve takes, alike on any ranks."""

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block

TIMED_MEMBERS = 2000  # of a cluster: their mean time is within about 2% of the spread of all members' times
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, whose multiples spread evenly


def timed_members(block: Block, labels: Array, k: int) -> tuple[Block, Array]:
    """Return a block of each cluster's members, thinned to about TIMED_MEMBERS, and their labels. Collective.

    A member is chosen by its global row. Members of no weight are left out.
    """
    has_weight = block.weighted(np.ones(block.count)) > 0
    counts = block.grid.sample_group.allreduce(np.bincount(labels[has_weight], minlength=k))
    if counts.max() <= TIMED_MEMBERS:
        return block, labels
    draws = np.arange(block.rows.start, block.rows.stop, dtype=np.uint64) * GOLDEN / 2.0**64
    rows = np.flatnonzero(has_weight & (draws * counts[labels] <= TIMED_MEMBERS))
    return block.subset(rows, None if block.weights is None else block.weights[rows]), labels[rows]
