"""Barycentre averaging (DBA): each step of a centroid becomes the mean of the values aligned to it."""

from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import CentroidRule, Moves, Totals, ValueRange
from tsclust.metrics.elastic.loading import Series
from tsclust.metrics.elastic.pairs import Pairs, checked, order_of
from tsclust.metrics.elastic.paths import Trail, align
from tsclust.metrics.elastic.wavefront import front_align
from tsclust.parallel.exact import GroupSums, limbs_needed
from tsclust.simd.lanes import SQUARE, aligned, padded

BATCH_VALUES = 2**16
RUN_ROWS = 2**18  # that are listed at a time
TRAIL_BYTES = 2**26  # that a thread's turns may take, two bits a cell, for all lanes


class Barycentre(CentroidRule):
    """The sums stay from pass to pass. They are exact, so a row is aligned again only if its label or
    its centroid has changed."""

    settles = False
    may_cycle = True

    def __init__(self, pairs: Pairs, k: int, value_range: ValueRange) -> None:
        self._pairs, self.k = pairs, k
        block, parameters = pairs.block, pairs.parameters
        self._width = parameters.length * parameters.channels
        self._padded = padded(self._width, SQUARE)
        # A step's sum has at most a whole sample's values, shifted; its count, that many ones.
        magnitudes = np.array([value_range.largest.max() + np.abs(parameters.origin).max(), 1.0])
        largest = magnitudes * (2 * block.length * value_range.heaviest)
        smallest = np.array([value_range.smallest.min(), 1.0]) * value_range.lightest
        limbs = limbs_needed(largest, smallest, block.sample_count)
        self._sizes = k, np.repeat(largest, self._padded), limbs, block.sample_count
        self._sums = {0: GroupSums(*self._sizes)}  # by worker
        self._trails: dict[tuple[int, bool], tuple[Any, Array]] = {}
        self._shifted = np.full((k, 1), np.nan)  # the centroids and the labels that the sums are of
        self._labels, self._costs = np.zeros(block.count, np.int32), np.empty(block.count)

    def passes(self, iterations: int) -> int:
        """A pass measures each sample against one centroid, so it is cheap beside an assignment to many.
        The first labels are too rough to deserve more than one."""
        return min(1 + iterations, 2)

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        self.align(centroids, labels)
        return np.sum([sums.digits.ravel() for sums in self._sums.values()], axis=0)

    def update(self, centroids: Array, totals: Totals) -> Array:
        sums = self._sums[0].totals(totals.statistics).reshape(self.k, 2, -1)[:, :, : self._width]
        return sums[:, 0] / sums[:, 1] + np.resize(self._pairs.parameters.origin, self._width)

    def align(self, centroids: Array, labels: Array) -> Array:
        """Bring the sums up to date. Returns each row's cost, which the next call overwrites."""
        pairs, block, shifted = self._pairs, self._pairs.block, self._pairs.centroids(centroids)
        has_moved, has_changed = (shifted.values != self._shifted).any(axis=1), labels != self._labels
        for sums in self._sums.values():
            sums.digits[has_moved] = 0
        due = np.flatnonzero(has_changed | has_moved.take(labels)).astype(np.int32)
        for part, held, values, places in block.chunks_with(due) if len(due) else ():
            samples = pairs.samples(held, values)
            for run in (slice(start, start + RUN_ROWS) for start in range(0, len(places), RUN_ROWS)):
                rows = due[part][run]
                leaving = np.flatnonzero(~has_moved.take(self._labels[rows]))
                factors = np.ones(len(rows)) if block.weights is None else block.weights[rows]
                self._costs[rows] = self._add(
                    samples,
                    shifted,
                    np.append(places[run], places[run][leaving]),
                    np.append(labels[rows], self._labels[rows[leaving]]),
                    np.append(factors, -factors[leaving]),
                )[: len(rows)]
        self._shifted, self._labels[:] = shifted.values, labels
        return self._costs

    def _add(self, samples: Series, centroids: Series, rows: Array, clusters: Array, factors: Array) -> Array:
        """Add the pairs' alignments, times their factors, to the sums. Returns the pairs' costs."""
        pairs, order = self._pairs, self._pairs.by_length(samples, rows)
        if isinstance(order, slice):  # the lanes then keep their centroid, and the cache its sums
            order = order_of(clusters, self.k)
        rows, clusters, factors = rows[order], clusters[order], factors[order]
        steps = pairs.parameters.length
        is_alone = pairs.are_few(len(rows)) or steps * max(64, pairs.columns) * pairs.lanes / 4 > TRAIL_BYTES
        lanes = 1 if is_alone else pairs.lanes
        batch = padded(max(1, BATCH_VALUES // self._padded), lanes)
        nowhere, positions = np.full(batch, -1, np.int32), np.arange(batch, dtype=np.int32)
        found, costs = np.zeros(len(rows)), np.empty(len(rows))

        def work(worker: int, start: int, stop: int) -> None:
            space: Any = pairs.front(worker) if is_alone else pairs.workspace(worker, pairs.dtype)
            if (worker, is_alone) not in self._trails:
                sizes = steps, pairs.columns
                trail = space.trail(*sizes) if is_alone else Trail.beside(space, *sizes, self._padded)
                self._trails[worker, is_alone] = trail, aligned((batch, 2 * self._padded), pairs.dtype)
            if worker not in self._sums:
                self._sums[worker] = GroupSums(*self._sizes)
            trail, sums = self._trails[worker, is_alone]
            for first in range(start, stop, batch):
                part, rest = slice(first, min(first + batch, stop)), slice(first, stop)
                listed = samples, centroids, rows[rest], clusters[rest], pairs.radius, pairs.penalty
                (front_align if is_alone else align)(*listed, space, trail, sums, found[part])
                moves = positions[: part.stop - first], nowhere, clusters[part]
                self._sums[worker].move(sums, *moves, factors[part])

        pairs.block.grid.pool.spread(work, len(rows), pairs.cells / 3, lanes)
        costs[order] = checked(found)
        return costs
