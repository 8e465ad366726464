"""Aligns samples to centroids, and sums by cluster what the warping paths give each step of a centroid."""

from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import ValueRange
from tsclust.metrics.elastic.loading import Series
from tsclust.metrics.elastic.pairs import Pairs, checked, order_of
from tsclust.metrics.elastic.paths import Traceback, align
from tsclust.metrics.elastic.wavefront import wavefront_align
from tsclust.parallel.exact import GroupSums, limbs_needed
from tsclust.simd.lanes import SQUARE, aligned, padded

BATCH_VALUES = 2**16
POINTER_BYTES = 2**26  # that a thread's back pointers may take, at two bits a cell for all lanes


class AlignedSums:
    """Two exact, weighted sums for each value of each centroid.

    They are of the values aligned to it and of their number or, with `of_times`, of the first and of the last
    step aligned to it, counted from 1.
    """

    def __init__(self, pairs: Pairs, k: int, value_range: ValueRange, of_times: bool = False) -> None:
        self._pairs, self._k, self._of_times = pairs, k, of_times
        block, parameters = pairs.block, pairs.parameters
        self._width = parameters.length * parameters.channels
        self.padded_width = padded(self._width, SQUARE)
        # One sample adds at most all its values, shifted, to the first sum, and that many ones to the second.
        largest, smallest = np.ones(2), np.ones(2)
        if not of_times:
            largest[0] = value_range.largest.max() + np.abs(parameters.origin).max()
            smallest[0] = value_range.smallest.min()
        largest *= 2 * block.length * value_range.heaviest
        self._limbs = limbs_needed(largest, smallest * value_range.lightest, block.sample_count)
        self._largest = np.repeat(largest, self.padded_width)
        self._sums: dict[int, GroupSums] = {}  # by worker
        self._spaces: dict[tuple[int, bool], tuple[Any, Array]] = {}

    def of_worker(self, worker: int) -> GroupSums:
        if worker not in self._sums:
            self._sums[worker] = GroupSums(
                self._k, self._largest, self._limbs, self._pairs.block.sample_count
            )
        return self._sums[worker]

    def clear(self, clusters: Array | slice) -> None:
        for sums in self._sums.values():
            sums.digits[clusters] = 0

    def digits(self) -> Array:
        """Return this rank's sums as flat int64, which add across ranks."""
        total = self.of_worker(0).digits.flatten()
        for worker, sums in self._sums.items():
            if worker:
                total += sums.digits.ravel()
        return total

    def totals(self, digits: Array) -> Array:
        """Return merged digits as (k, 2, width) float64."""
        return self.of_worker(0).totals(digits).reshape(self._k, 2, -1)[:, :, : self._width]

    def add(self, samples: Series, centroids: Series, rows: Array, clusters: Array, factors: Array) -> Array:
        """Add the pairs' alignments, times their factors, to the sums, and return the pairs' costs."""
        pairs, order = self._pairs, self._pairs.by_length(samples, rows)
        if isinstance(order, slice):  # the lanes then keep their centroid, and the cache its sums
            order = order_of(clusters, self._k)
        rows, clusters, factors = rows[order], clusters[order], factors[order]
        pointer_bytes = pairs.parameters.length * max(64, pairs.columns) * pairs.lanes / 4
        is_wavefront = pairs.are_few(len(rows)) or pointer_bytes > POINTER_BYTES
        lanes, align_pairs = (1, wavefront_align) if is_wavefront else (pairs.lanes, align)
        batch = padded(max(1, BATCH_VALUES // self.padded_width), lanes)
        nowhere, positions = np.full(batch, -1, np.int32), np.arange(batch, dtype=np.int32)
        found, costs = np.zeros(len(rows)), np.empty(len(rows))

        def work(worker: int, start: int, stop: int) -> None:
            space, traceback, sums = self._space(worker, is_wavefront, batch)
            for first in range(start, stop, batch):
                part, rest = slice(first, min(first + batch, stop)), slice(first, stop)
                listed = samples, centroids, rows[rest], clusters[rest], pairs.radius, pairs.recurrence
                align_pairs(*listed, space, traceback, self._of_times, sums, found[part])
                places = positions[: part.stop - first]
                self.of_worker(worker).move(sums, places, nowhere, clusters[part], factors[part])

        pairs.block.grid.pool.spread(work, len(rows), pairs.cells / 3, lanes)
        costs[order] = checked(found)
        return costs

    def _space(self, worker: int, is_wavefront: bool, batch: int) -> tuple[Any, Any, Array]:
        """Return a thread's arrays for the cost matrix, for its back pointers, and for a batch's sums."""
        pairs, steps = self._pairs, self._pairs.parameters.length
        space: Any = pairs.front(worker) if is_wavefront else pairs.workspace(worker, pairs.dtype)
        if (worker, is_wavefront) not in self._spaces:
            if is_wavefront:
                traceback = space.traceback(steps, pairs.columns)
            else:
                traceback = Traceback.beside(space, steps, pairs.columns, self.padded_width)
            self._spaces[worker, is_wavefront] = (
                traceback,
                aligned((batch, 2 * self.padded_width), pairs.dtype),
            )
        return space, *self._spaces[worker, is_wavefront]
