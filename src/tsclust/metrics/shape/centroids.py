"""The centroid of k-Shape, which is the leading eigenvector of its aligned members, and its timing."""

import math

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import ValueRange
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.metrics.shape.correlation import (
    Spectra,
    centroid_spectra,
    shift_rows,
    unit_series,
    visit_spectra,
)
from tsclust.metrics.timed_members import timed_members
from tsclust.parallel.block import Block
from tsclust.parallel.exact import GroupSums, limbs_needed


def _zscored(curves: Array, channels: int) -> Array:
    """Z-score each channel, as a sample's are, so that a centroid is as far from a sample as a sample is."""
    return unit_series(curves, channels, is_jointly=channels == 1) * math.sqrt(curves.shape[1])


def _sums_for(block: Block, k: int, largest: Array, value_range: ValueRange) -> GroupSums:
    """Return empty sums for rows whose unweighted values are within `largest`."""
    largest = largest * value_range.heaviest
    limbs = limbs_needed(largest, np.array([value_range.lightest]), block.sample_count)
    return GroupSums(k, largest, limbs, block.sample_count)


class Eigenvector(CentroidRule):
    """Takes one step of power iteration an update.

    A step is the sum of the aligned members, each times its correlation with the centroid. That is k
    vectors to merge, where scatter matrices would be k x width x width.
    """

    settles = False
    may_cycle = True  # it maximises the squared correlations, and inertia sums plain ones
    is_by_cluster = True

    def __init__(self, block: Block, k: int, value_range: ValueRange) -> None:
        self._block, self._k, self._value_range = block, k, value_range
        self._layout = self._new_sums()
        self.size = self._layout.digits.size

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        block, sums = self._block, {0: self._new_sums()}
        targets = centroid_spectra(centroids, block.channels)

        def work(worker: int, batch: slice, samples: Spectra) -> None:
            rows, shifted = np.arange(len(samples.units), dtype=np.int32), np.zeros_like(samples.units)
            costs, shifts = samples.match(targets, rows, labels[batch])
            shift_rows(samples.units, shifts, 1 - costs, shifted)
            weights = None if block.weights is None else block.weights[batch]
            if worker not in sums:
                sums[worker] = self._new_sums()
            sums[worker].move(shifted, rows, np.full_like(rows, -1), labels[batch], weights)

        visit_spectra(block, slice(None), 1, work)
        return np.sum([part.digits.ravel() for part in sums.values()], axis=0)

    def update(self, centroids: Array, totals: Totals) -> Array:
        return _zscored(self._layout.totals(totals.statistics), self._block.channels)

    def _new_sums(self) -> GroupSums:
        return _sums_for(self._block, self._k, np.full(self._block.width, 2.0), self._value_range)


def on_members_timing(block: Block, centroids: Array, labels: Array, value_range: ValueRange) -> Array:
    """Shift each centroid by its members' mean shift, in whole steps. Collective.

    A centroid keeps the timing of the sample that seeded it, since the distance ignores a shift. Its end
    value fills the steps that the shift opens.
    """
    k, steps, channels = len(centroids), block.length, block.channels
    members, labels = timed_members(block, labels, k)
    targets, terms = centroid_spectra(centroids, channels), np.empty((members.count, 2))

    def work(_: int, batch: slice, samples: Spectra) -> None:
        terms[batch, 0] = samples.match(targets, np.arange(len(samples.units)), labels[batch])[1] // channels
        terms[batch, 1] = ~samples.is_flat

    visit_spectra(members, slice(None), 1, work)
    sums = _sums_for(members, k, np.array([2.0 * steps, 2.0]), value_range)
    rows = np.arange(members.count, dtype=np.int32)
    sums.move(terms, rows, np.full_like(rows, -1), labels, members.weights)
    totals, masses = sums.totals(block.grid.sample_group.allreduce(sums.digits.flatten())).T
    shifts = np.rint(totals / np.where(masses > 0, masses, 1)).astype(np.int64)
    sources = (np.arange(steps) - shifts[:, None]).clip(0, steps - 1)
    shifted = centroids.reshape(k, steps, channels)[np.arange(k)[:, None], sources].reshape(k, -1)
    return np.where(shifts[:, None] == 0, centroids, _zscored(shifted, channels))
