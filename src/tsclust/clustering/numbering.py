"""Counts the clusters' members, and renumbers the clusters from the largest to the smallest."""

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.group import Group
from tsclust.simd.jit import kernel


def counts_and_order(labels: Array, k: int, first: int, group: Group) -> tuple[Array, Array]:
    """Return each cluster's size, and the clusters by falling size and then by first member. Collective.

    Both are (k,). No label may be -1, and this rank's rows begin at the global row `first`.
    """
    counts = np.zeros(k, np.int64)
    first_members = np.full(k, 2**62)
    _count_members(labels, first, counts, first_members)
    group.allreduce(counts)
    group.allreduce(first_members, "min")
    return counts, np.lexsort((first_members, -counts))


@kernel
def _count_members(labels: Array, first: int, counts: Array, first_members: Array) -> None:
    for row in range(len(labels) - 1, -1, -1):
        label = np.uint32(labels[row])
        counts[label] += 1
        first_members[label] = first + row


def renumbered(labels: Array, numbers: Array) -> Array:
    """Return `numbers[labels]` as int32, without NumPy's 64-bit copy of the labels. No label may be -1."""
    found = np.empty(len(labels), np.int32)
    _look_up(labels, numbers, found)
    return found


@kernel
def _look_up(labels: Array, numbers: Array, found: Array) -> None:
    for row in range(len(labels)):
        found[row] = numbers[np.uint32(labels[row])]
