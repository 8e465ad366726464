"""Finds the members of each cluster that score highest, such as the nearest and the farthest.

A row with the label -1 is in no cluster.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.group import Group
from tsclust.simd.jit import kernel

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
    highest = np.full(shape, -np.inf)
    rows = np.full(shape, -1, np.int64)
    _keep_highest(scores, labels, first, highest, rows)
    return group.allreduce_object((highest, rows), _merged)


def _merged(earlier: tuple[Array, Array], later: tuple[Array, Array]) -> tuple[Array, Array]:
    """Return the highest scores and their rows from those of two runs of ranks."""
    scores = np.hstack([earlier[0], later[0]])
    rows = np.hstack([earlier[1], later[1]])
    kept = np.argsort(-scores, axis=1, kind="stable")[:, : earlier[0].shape[1]]
    return np.take_along_axis(scores, kept, axis=1), np.take_along_axis(rows, kept, axis=1)


@kernel
def _keep_highest(scores: Array, labels: Array, first: int, highest: Array, rows: Array) -> None:
    """Insert each row into its cluster's list, which is in falling order of score."""
    count = highest.shape[1]
    for row in range(len(scores)):
        label = labels[row]
        place = count
        while label >= 0 and place and scores[row] > highest[label, place - 1]:
            if place < count:
                highest[label, place] = highest[label, place - 1]
                rows[label, place] = rows[label, place - 1]
            place -= 1
            highest[label, place] = scores[row]
            rows[label, place] = first + row
