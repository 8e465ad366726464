"""Picks the members that show clusters which were found in an embedding."""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.notable_members import highest_members
from tsclust.metrics.elastic.pairs import block_lengths, series_lengths
from tsclust.parallel.block import Block


def cheapest_members(block: Block, costs: Array, labels: Array, k: int) -> Array:
    """Return each cluster's sample of some weight that has the least cost, as (k, width). Collective."""
    scores = -costs if block.weights is None else np.where(block.weights > 0, -costs, -np.inf)
    _, rows = highest_members(scores, labels, (k, 1), block.rows.start, block.grid.sample_group)
    return block.gather(np.maximum(rows[:, 0], 0))  # An empty cluster gets the first sample.


def central_series(block: Block, costs: Array, labels: Array, k: int) -> Array:
    """Return the `cheapest_members` at the samples' median length, as (k, steps x channels). Collective.

    A longer member is cut. A shorter one holds its last value, and is taken only if all its cluster is short.
    """
    lengths, group = block_lengths(block), block.grid.sample_group
    counts = group.allreduce(np.bincount(lengths, minlength=block.length + 1))
    median = int(np.searchsorted(counts.cumsum(), block.sample_count / 2))
    (dearest,) = group.allreduce(np.array([costs.max(initial=0)]), "max")
    members = cheapest_members(block, costs + 2 * dearest * (lengths < median), labels, k)
    steps = np.minimum(np.arange(median), series_lengths(members, block.channels)[:, None] - 1)
    return members.reshape(k, block.length, -1)[np.arange(k)[:, None], steps].reshape(k, -1)
