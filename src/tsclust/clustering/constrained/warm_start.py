"""Guesses the duals and how far they may move. A poor guess costs time, but never changes the optimal cost.

Clusters may differ in density by many powers of ten, so a range is sized by its *border count*: how many
supply nodes would join or leave the cluster if its dual alone moved through the range.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array

MARGIN = 1.5  # a range is this many times the dual's last move
MOST_GROWTH = 3  # a range with a small border count grows at most this many times
# A border count of this many nodes, plus this share of the cluster, costs less than another round would.
SMALL_BORDER = 12
SMALL_SHARE = 0.05
# These border counts are in units of the square root of a cluster's size.
SUBSAMPLE_BORDER = 10
LARGEST_BORDER = 50
LEAST_RANGE = 2.0**-36  # as a share of its dual, so that rounding cannot close a range


class WarmStart(NamedTuple):
    """Where a search for the duals starts. Among equally cheap assignments, it decides which one is found.

    Checkpoints store the fields by name.
    """

    duals: Array  # (k + 1,): those of the clusters, then that of the sink
    ranges: Array  # (k,): how far each cluster's dual may move, either way

    @staticmethod
    def unconstrained(k: int) -> "WarmStart":
        """Return the start at which every sample takes its nearest centroid."""
        return WarmStart(duals=np.zeros(k + 1), ranges=np.zeros(k))

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest value of each cluster's dual, both (k,)."""
        duals = self.duals[:-1]
        ranges = np.maximum(self.ranges, LEAST_RANGE * np.abs(duals))
        return duals - ranges, duals + ranges

    def widened(self, duals: Array, borders: Array, misplaced: int, failures: int) -> "WarmStart":
        """Return the start that follows a round which ended at `duals` because its ranges were too narrow.

        The duals that moved get wider ranges, and those with a needlessly large border count get narrower
        ones. All grow only after many failures, so that one distant centroid does not put every pair in
        question, and yet no search can stall.
        """
        growth = 1.25**failures
        small = SMALL_BORDER + 2 * growth * misplaced / len(borders)
        needed = 4 * SMALL_BORDER + 2 * misplaced
        factors = np.maximum(np.minimum(small / borders, MOST_GROWTH), np.minimum(needed / borders, 1))
        ranges = self.ranges * np.maximum(factors, growth / 1000)
        return WarmStart(duals=duals, ranges=np.maximum(ranges, MARGIN * growth * _moves(self.duals, duals)))

    def for_larger_sample(self, duals: Array, borders: Array, size: float) -> "WarmStart":
        """Return the start that follows a subsample with these duals and `size` samples a cluster."""
        factors = np.minimum(SUBSAMPLE_BORDER * math.sqrt(size) / borders, MARGIN)
        return WarmStart(duals=duals, ranges=self.ranges * factors)

    def for_next_iteration(
        self, first: "WarmStart", duals: Array, borders: Array, size: float
    ) -> "WarmStart":
        """Return the start for the next centroids, after a search that went from `first` to `duals`.

        `size` is the mean size of a cluster.
        """
        moves = _moves(first.duals, duals)
        spacings = self.ranges / borders  # the change of a dual that moves one node
        nodes_moved = np.divide(moves, spacings, out=np.zeros(len(moves)), where=spacings > 0)
        usual_border = max(MARGIN * _quantile(nodes_moved, 0.75), SMALL_BORDER + SMALL_SHARE * size)
        least = np.minimum(spacings * usual_border, MOST_GROWTH * self.ranges)
        most = spacings * LARGEST_BORDER * math.sqrt(size)
        return WarmStart(duals=duals, ranges=np.minimum(MARGIN * moves + least, most))


def _quantile(values: Array, share: float) -> float:
    """Return a quantile without interpolation, so that an outlier has no part in it."""
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _moves(before: Array, after: Array) -> Array:
    """Return how far each cluster's dual has moved, beyond the change that is common to all, (k,)."""
    changes = (after - before)[:-1]
    return np.abs(changes - _quantile(changes, 0.5))
