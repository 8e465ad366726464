"""Guesses at the prices. A poor guess costs time, and never makes an assignment dearer."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array

import os
MARGIN, C, CAP, F, G, H = [float(x) for x in os.environ.get("TUNE", "1.5 0.03 50 2 0.05 2").split()]


class Quote(NamedTuple):
    """Where a search for prices starts. Among equally cheap assignments, it decides which one is found."""

    prices: Array  # (k + 1,): the clusters', then the base
    ranges: Array  # (k,): how far each may move, either way

    @staticmethod
    def free(k: int) -> "Quote":
        return Quote(np.zeros(k + 1), np.zeros(k))

    @property
    def bounds(self) -> tuple[Array, Array]:
        return self.prices[:-1] - self.ranges, self.prices[:-1] + self.ranges

    def widened(self, prices: Array, failures: int) -> "Quote":
        """After a round that ended at `prices` for want of room. Some range must be above zero."""
        growth = 1.4**failures
        ranges = np.maximum(self.ranges, 2 * growth * _moves(self.prices, prices))
        return Quote(prices, np.maximum(ranges, growth * np.median(ranges[ranges > 0])))

    def following(self, start: "Quote", prices: Array, offers: int, few: float, many: float) -> "Quote":
        """For the next centroids, if the prices came from `start`, and this quote's round had so many offers.

        Ranges do not shrink while they give `few` offers, and are cut back if they would give too `many`.
        """
        moves = _moves(start.prices, prices)
        usual = np.quantile(moves[moves > 0], 0.75) if moves.any() else 0.0
        ranges = MARGIN * (moves + usual)
        if offers * ranges.sum() > many * self.ranges.sum() > 0:
            ranges *= many / offers * (self.ranges.sum() / ranges.sum())
        return Quote(prices, np.maximum(ranges, min(1.0, few / offers) * self.ranges))


def _moves(before: Array, after: Array) -> Array:
    """How far each cluster's price has moved, beyond a change common to all."""
    changes = (after - before)[:-1]
    return np.abs(changes - np.sort(changes)[len(changes) // 2])
