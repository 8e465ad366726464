"""Guesses at the prices. A poor guess costs time, and never makes an assignment dearer."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array

MARGIN = 1.5  # of a range over the last move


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

    @property
    def usual_range(self) -> float:
        return _quantile(self.ranges, 0.5)

    def widened(self, prices: Array, failures: int, least: float) -> "Quote":
        """After a round that ended at `prices` for want of room.

        The prices that moved get more. All do only after many failures, so that one far centroid does not
        put every pair in question, and yet no rounding can stall the search.
        """
        growth = 1.4**failures
        ranges = np.maximum(self.ranges, 2 * growth * _moves(self.prices, prices))
        return Quote(prices, ranges.clip(least * max(1.0, growth / 1000)))

    def following(self, start: "Quote", prices: Array, offers: int, few: float, many: float) -> "Quote":
        """For the next centroids, if the prices came from `start`, and this quote's round had so many offers.

        Ranges do not shrink while they give `few` offers, and are cut back if they would give too `many`.
        """
        moves = _moves(start.prices, prices)
        ranges = MARGIN * (moves + _quantile(moves, 0.75))
        if offers * ranges.sum() > many * self.ranges.sum() > 0:
            ranges *= many / offers * (self.ranges.sum() / ranges.sum())
        return Quote(prices, np.maximum(ranges, min(1.0, few / offers) * self.ranges))


def _quantile(values: Array, share: float) -> float:
    """One of the values, so that an outlier has no part in it."""
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _moves(before: Array, after: Array) -> Array:
    """How far each cluster's price has moved, beyond a change common to all."""
    changes = (after - before)[:-1]
    return np.abs(changes - _quantile(changes, 0.5))
