"""What can be said of each cluster from its members' distances. A label of -1 is in no cluster."""

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.group import Group
from tsclust.simd.jit import kernel

FARTHEST = 3
LIMB_BITS = 26  # two limbs a sum; each has room for 2**36 rows
LIMB_MASK = 2**LIMB_BITS - 1


@kernel
def _note_highest(scores: Array, labels: Array, highest: Array, rows: Array) -> None:
    """Keep each cluster's highest scores in falling order, the first rows of equals."""
    for row in range(len(scores)):
        label, place = labels[row], highest.shape[1]
        while label >= 0 and place and scores[row] > highest[label, place - 1]:
            if place < highest.shape[1]:
                highest[label, place], rows[label, place] = highest[label, place - 1], rows[label, place - 1]
            place -= 1
            highest[label, place], rows[label, place] = scores[row], row


@kernel
def _add_by_label(amounts: Array, labels: Array, scales: Array, sums: Array) -> None:
    for row in range(len(amounts)):
        label = labels[row]
        if label >= 0:
            whole = int(amounts[row] * scales[label])
            sums[0, label] += whole >> LIMB_BITS
            sums[1, label] += whole & LIMB_MASK


@kernel
def _count_members(labels: Array, first: int, counts: Array, firsts: Array) -> None:
    for row in range(len(labels) - 1, -1, -1):
        label = np.uint32(labels[row])
        counts[label] += 1
        firsts[label] = first + row


@kernel
def _look_up(labels: Array, numbers: Array, found: Array) -> None:
    for row in range(len(labels)):
        found[row] = numbers[np.uint32(labels[row])]


def renumbered(labels: Array, numbers: Array) -> Array:
    """`numbers[labels]`, without NumPy's copy of the labels in 64 bits. No label is -1."""
    found = np.empty(len(labels), np.int32)
    _look_up(labels, numbers, found)
    return found


def counts_and_order(labels: Array, k: int, first: int, group: Group) -> tuple[Array, Array]:
    """Each cluster's members, and the clusters by falling size, then by first member. No label is -1, and
    this rank's rows begin at `first`. Collective."""
    counts, firsts = np.zeros(k, np.int64), np.full(k, 2**62)
    _count_members(labels, first, counts, firsts)
    return counts, np.lexsort((group.allreduce(firsts, "min"), -group.allreduce(counts)))


def highest_members(
    scores: Array, labels: Array, shape: tuple[int, int], first: int, group: Group
) -> tuple[Array, Array]:
    """Each cluster's highest scores and their global rows, both of `shape`, (k, count); -1 where the
    members run out. This rank's rows begin at `first`. Collective."""
    k, count = shape
    own, rows = np.full(shape, -np.inf), np.zeros(shape, np.int64)
    _note_highest(scores, labels, own, rows)
    highest, positions = np.empty((count, k)), np.empty((count, k), np.int64)
    heads = np.arange(k), np.zeros(k, np.int64)
    for place in range(count):  # merges the ranks' lists in messages that do not grow with the ranks
        highest[place] = group.allreduce(own[heads], "max")
        offers = np.where(own[heads] == highest[place], rows[heads] + first, np.iinfo(np.int64).max)
        positions[place] = group.allreduce(offers.copy(), "min")
        heads[1][offers == positions[place]] += 1
    return highest.T, np.where(highest > -np.inf, positions, -1).T


def _greatest(amounts: Array, labels: Array, k: int, group: Group) -> Array:
    """Each cluster's, or zero. Collective."""
    greatest = np.zeros((k, 1))
    _note_highest(amounts, labels, greatest, np.zeros((k, 1), np.int64))
    return group.allreduce(greatest, "max")[:, 0]


def cluster_sums(amounts: Array, labels: Array, k: int, group: Group) -> Array:
    """Of amounts that are not negative, the same on any ranks. Collective."""
    return _sums(amounts, labels, _greatest(amounts, labels, k, group), group)


def _sums(amounts: Array, labels: Array, greatest: Array, group: Group) -> Array:
    scales = np.ldexp(1.0, 2 * LIMB_BITS - np.frexp(np.maximum(greatest, 1e-200))[1])
    sums = np.zeros((2, len(greatest)), np.int64)
    _add_by_label(amounts, labels, scales, sums)
    high, low = group.allreduce(sums)
    return (high * 2.0**LIMB_BITS + low) / scales


def cluster_radii(labels: Array, distances: Array, counts: Array, group: Group) -> Array:
    """(k, 2): the mean and the greatest distance within each cluster. Collective."""
    greatest = _greatest(distances, labels, len(counts), group)
    radii = np.empty((len(counts), 2))
    radii[:, 0] = _sums(distances, labels, greatest, group) / np.maximum(counts, 1)
    radii[:, 1] = greatest
    return radii


def notable_members(labels: Array, distances: Array, k: int, first: int, group: Group) -> Array:
    """(k, 1 + FARTHEST) global rows: the member nearest the centroid, then the farthest. Collective."""
    sides = (-distances, 1), (distances, FARTHEST)
    return np.hstack(
        [highest_members(scores, labels, (k, count), first, group)[1] for scores, count in sides]
    )
