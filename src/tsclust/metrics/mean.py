"""The weighted mean as a centroid. An iteration costs only the rows that changed cluster."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import ValueRange
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.parallel.block import Block
from tsclust.parallel.exact import GroupSums, limbs_needed

RowMover = Callable[[GroupSums, Moves], None]  # brings each cluster's weighted sum of rows up to date


def _move_on_cpu(block: Block, sums: GroupSums, moves: Moves) -> None:
    for part, held, values, places in block.chunks_with(moves.rows):
        weights = None if block.weights is None else block.weights[held]
        sums.move(values, places, moves.sources[part], moves.targets[part], weights, block.grid.pool)


class Mean(CentroidRule):
    """Keeps the clusters' `sums`, and the `masses` of weighted rows. A GPU has its own `move_rows`."""

    is_by_cluster = True

    def __init__(
        self, block: Block, k: int, value_range: ValueRange, move_rows: RowMover | None = None
    ) -> None:
        self._block = block
        self._move_rows = move_rows or partial(_move_on_cpu, block)
        count = block.sample_count
        largest = value_range.largest * value_range.heaviest
        limbs = limbs_needed(largest, value_range.smallest * value_range.lightest, count)
        self.sums = GroupSums(k, largest[block.own_columns], limbs, count)
        self.size = self.sums.digits.size
        if block.weights is not None:
            heaviest, lightest = np.array([value_range.heaviest]), np.array([value_range.lightest])
            self.masses = GroupSums(k, heaviest, limbs_needed(heaviest, lightest, count), count)
            self.size += self.masses.digits.size
        self._last: tuple[Totals, Array, Array] | None = None

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        block = self._block
        self._move_rows(self.sums, moves)
        if block.weights is None:
            return self.sums.digits.ravel()
        self.masses.move(block.weights[:, None], *moves, None, block.grid.pool)
        parts = [sums.digits.reshape(len(centroids), -1) for sums in (self.sums, self.masses)]
        return np.hstack(parts).ravel()

    def update(self, centroids: Array, totals: Totals) -> Array:
        return self._means_and_masses(totals)[0]

    def _means_and_masses(self, totals: Totals) -> tuple[Array, Array]:
        """Return the (k, width) means and the (k,) total weights. An empty cluster's mean is zero."""
        if self._last is None or self._last[0] is not totals:
            self._last = totals, *self._renewed(totals)
        return self._last[1:]

    def _renewed(self, totals: Totals) -> tuple[Array, Array]:
        """Return the means and the total weights, computing only the means that may have changed."""
        k, size = len(totals.counts), self.sums.digits[0].size
        parts, masses = totals.statistics.reshape(k, -1), totals.counts.astype(np.float64)
        if self._block.weights is not None:
            masses = self.masses.totals(parts[:, size:].copy())[:, 0]
        if self._last is not None and self._last[0].versions is not None:
            changed = np.flatnonzero(totals.versions != self._last[0].versions)
            if 2 * len(changed) < k:
                means = self._last[1].copy()
                means[changed] = self._means(parts[changed, :size], masses[changed])
                return means, masses
        return self._means(parts[:, :size], masses), masses

    def _means(self, digits: Array, masses: Array) -> Array:
        return self._block.join_columns(self.sums.totals(np.ascontiguousarray(digits), masses))
