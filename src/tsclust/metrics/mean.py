"""The weighted mean as a centroid. An iteration costs only the rows that moved."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import CentroidRule, Metric, Moves, Totals, ValueRange
from tsclust.parallel.exact import GroupSums, limbs_needed


class Mean(CentroidRule):
    def __init__(self, metric: Metric, k: int, value_range: ValueRange) -> None:
        block = metric.block
        self._metric, self._block = metric, block
        largest, smallest = (
            value_range.largest * value_range.heaviest,
            value_range.smallest * value_range.lightest,
        )
        limbs = limbs_needed(largest, smallest, block.sample_count)
        self._sums = GroupSums(k, largest[block.own_columns], limbs, block.sample_count)
        if block.weights is not None:
            heaviest, lightest = np.array([value_range.heaviest]), np.array([value_range.lightest])
            self._masses = GroupSums(
                k, heaviest, limbs_needed(heaviest, lightest, block.sample_count), block.sample_count
            )
        self._last: tuple[Totals, Array, Array] | None = None

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        block, pool = self._block, self._block.grid.pool
        self._metric.move_rows(self._sums, moves)
        if block.weights is None:
            return self._sums.digits.ravel()
        self._masses.move(block.weights[:, None], *moves, None, pool)
        return np.concatenate([self._sums.digits.ravel(), self._masses.digits.ravel()])

    def update(self, centroids: Array, totals: Totals) -> Array:
        return self._means_and_masses(totals)[0]

    def _means_and_masses(self, totals: Totals) -> tuple[Array, Array]:
        """(k, width) and (k,). An empty cluster's mean is zero."""
        if self._last is None or self._last[0] is not totals:
            size, masses = self._sums.digits.size, totals.counts
            if self._block.weights is not None:
                masses = self._masses.totals(totals.statistics[size:])[:, 0]
            means = self._sums.totals(totals.statistics[:size], masses)
            self._last = totals, self._block.join_columns(means), masses
        return self._last[1:]
