"""Finds the members of each cluster that score highest, such as the nearest and the farthest.

A row with the label -1 is in no cluster.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.group import Group
from tsclust.simd.jit import inline, kernel

FARTHEST = 3  # how many of a cluster's farthest members are notable


def notable_members(labels: Array, distances: Array, k: int, first: int, group: Group) -> Array:
    """Return the global rows of each cluster's nearest member and its farthest, (k, 1 + FARTHEST).

    A row is -1 where the members run out. This rank's rows begin at the global row `first`. Collective.
    """
    _, nearest = highest_members(-distances, labels, (k, 1), first, group)
    _, farthest = highest_members(distances, labels, (k, FARTHEST), first, group)
    return np.hstack([nearest, farthest])


def highest_members(
    scores: Array, labels: Array, shape: tuple[int, int], first: int, group: Group
) -> tuple[Array, Array]:
    """Return each cluster's highest scores and their global rows, both of `shape`, (k, count). Collective.

    Equal scores are ordered by row, and a row is -1 where the members run out. This rank's rows begin at
    the global row `first`.
    """
    lists = np.empty((*shape, 2))  # Each entry is a score and a row, which a float holds exactly.
    lists[:] = -np.inf, -1
    _keep_highest(scores, labels, first, lists)
    lists = group.allreduce_object(lists, _merged)
    return lists[..., 0].copy(), lists[..., 1].astype(np.int64)


def _merged(earlier: Array, later: Array) -> Array:
    """Return the lists of two runs of ranks as one."""
    merged = earlier.copy()
    _insert_all(later, merged)
    return merged


@inline
def _insert(score: float, row: float, lists: Array, cluster: int) -> None:
    """Insert a row into its cluster's list, which is in falling order of score, if it scores high enough."""
    place = count = lists.shape[1]
    while place and score > lists[cluster, place - 1, 0]:
        if place < count:
            lists[cluster, place, 0] = lists[cluster, place - 1, 0]
            lists[cluster, place, 1] = lists[cluster, place - 1, 1]
        place -= 1
        lists[cluster, place, 0], lists[cluster, place, 1] = score, row


@kernel
def _keep_highest(scores: Array, labels: Array, first: int, lists: Array) -> None:
    for row in range(len(scores)):
        if labels[row] >= 0:
            _insert(scores[row], first + row, lists, labels[row])


@kernel
def _insert_all(others: Array, lists: Array) -> None:
    for cluster in range(len(others)):
        for place in range(others.shape[1]):
            _insert(others[cluster, place, 0], others[cluster, place, 1], lists, cluster)
