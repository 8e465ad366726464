"""Guesses at the duals. A poor guess costs time, and never makes an assignment dearer.

Clusters may differ in density by many powers of ten, so ranges are sized by their *crowds*: how many lots
would join or leave a cluster if its price alone moved through its range.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array

MARGIN = 1.5  # of a range over the last move
GROWTH = 3  # of a range for its small crowd, at most
SMALL_CROWD, SMALL_SHARE = 12, 0.05  # of a cluster's samples: they cost less than another round would
PART_CROWD, LARGE_CROWD = 10, 50  # times the square root of those


class WarmStart(NamedTuple):
    """Where a search for duals starts. Among equally cheap assignments, it decides which one is found."""

    duals: Array  # (k + 1,): the clusters', then the base
    ranges: Array  # (k,): how far each may move, either way

    @staticmethod
    def free(k: int) -> "WarmStart":
        return WarmStart(np.zeros(k + 1), np.zeros(k))

    @property
    def bounds(self) -> tuple[Array, Array]:
        return self.duals[:-1] - self.ranges, self.duals[:-1] + self.ranges

    def widened(self, duals: Array, crowds: Array, misplaced: int, failures: int) -> "WarmStart":
        """After a round that ended at `duals` for want of room.

        The duals that moved get more, and those with a needless crowd less. All get more only after many
        failures, so that one far centroid does not put every pair in question, and yet no search can stall.
        """
        growth = 1.25**failures
        small, needed = SMALL_CROWD + 2 * growth * misplaced / len(crowds), 4 * SMALL_CROWD + 2 * misplaced
        factors = np.maximum(np.minimum(small / crowds, GROWTH), np.minimum(needed / crowds, 1))
        ranges = self.ranges * np.maximum(factors, growth / 1000)
        return WarmStart(duals, np.maximum(ranges, MARGIN * growth * _moves(self.duals, duals)))

    def for_whole(self, duals: Array, crowds: Array, size: float) -> "WarmStart":
        """For all the samples, if a part with `size` samples a cluster has these duals."""
        return WarmStart(duals, self.ranges * np.minimum(PART_CROWD * math.sqrt(size) / crowds, MARGIN))

    def following(self, start: "WarmStart", duals: Array, crowds: Array, size: float) -> "WarmStart":
        """For the next centroids, if the duals came from `start`, with `size` samples a cluster."""
        moves, grains = _moves(start.duals, duals), self.ranges / crowds
        usual = _quantile(np.divide(moves, grains, out=np.zeros(len(moves)), where=grains > 0), 0.75)
        least = np.minimum(
            grains * max(MARGIN * usual, SMALL_CROWD + SMALL_SHARE * size), GROWTH * self.ranges
        )
        return WarmStart(duals, np.minimum(MARGIN * moves + least, grains * LARGE_CROWD * math.sqrt(size)))


def _quantile(values: Array, share: float) -> float:
    """One of the values, so that an outlier has no part in it."""
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _moves(before: Array, after: Array) -> Array:
    """How far each cluster's price has moved, beyond a change common to all."""
    changes = (after - before)[:-1]
    return np.abs(changes - _quantile(changes, 0.5))
