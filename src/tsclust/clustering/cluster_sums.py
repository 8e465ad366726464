"""Sums amounts by cluster in fixed point, so that they have the same bits on any ranks.

A row with the label -1 is in no cluster.
"""

from collections.abc import Sequence

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.group import Group
from tsclust.simd.jit import kernel

LIMB_BITS = 26  # a sum is kept in two int64, each of which has room for 2**36 rows
LIMB_MASK = 2**LIMB_BITS - 1


def sums_and_maxima(series: Sequence[Array], labels: Array, k: int, group: Group) -> tuple[Array, Array]:
    """Return each cluster's sum and maximum of each array in `series`, both (series, k). Collective.

    Each array has one amount for each local row, which must not be negative. An empty cluster gets zeros.
    """
    maxima = np.zeros((len(series), k))
    for amounts, own in zip(series, maxima, strict=True):
        _find_maxima(amounts, labels, own)
    group.allreduce(maxima, "max")
    scales = np.ldexp(1.0, 2 * LIMB_BITS - np.frexp(np.maximum(maxima, 1e-200))[1])
    limbs = np.zeros((len(series), 2, k), np.int64)
    for index, amounts in enumerate(series):
        _add_by_label(amounts, labels, scales[index], limbs[index])
    group.allreduce(limbs)
    return (limbs[:, 0] * 2.0**LIMB_BITS + limbs[:, 1]) / scales, maxima


def cluster_sums(amounts: Array, labels: Array, k: int, group: Group) -> Array:
    """Return each cluster's sum of amounts that are not negative, (k,). Collective."""
    sums, _ = sums_and_maxima([amounts], labels, k, group)
    return sums[0]


def cluster_radii(labels: Array, distances: Array, counts: Array, group: Group) -> Array:
    """Return each cluster's mean and greatest distance, (k, 2). An empty cluster gets zeros. Collective."""
    sums, maxima = sums_and_maxima([distances], labels, len(counts), group)
    return np.column_stack([sums[0] / np.maximum(counts, 1), maxima[0]])


@kernel
def _find_maxima(amounts: Array, labels: Array, maxima: Array) -> None:
    for row in range(len(amounts)):
        label = labels[row]
        if label >= 0 and amounts[row] > maxima[label]:
            maxima[label] = amounts[row]


@kernel
def _add_by_label(amounts: Array, labels: Array, scales: Array, limbs: Array) -> None:
    for row in range(len(amounts)):
        label = labels[row]
        if label >= 0:
            whole = int(amounts[row] * scales[label])
            limbs[0, label] += whole >> LIMB_BITS
            limbs[1, label] += whole & LIMB_MASK
