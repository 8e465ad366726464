"""Barycentre averaging (DBA): each step of a centroid becomes the mean of the values aligned to it."""

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.lanes import SQUARE, aligned, padded
from tsclust.metrics.base import Averager, Extent, Moves, Totals
from tsclust.metrics.elastic.pairs import Pairs
from tsclust.metrics.elastic.paths import Trail, align
from tsclust.parallel.exact import GroupSums, limbs_needed

BATCH_VALUES = 2**17


class Barycentre(Averager):
    settles = False
    may_cycle = True

    def __init__(self, pairs: Pairs, k: int, extent: Extent) -> None:
        self._pairs, self._k = pairs, k
        block, geometry = pairs.block, pairs.geometry
        self._width = geometry.length * geometry.channels
        self._padded = padded(self._width, SQUARE)
        # A step's sum has at most a whole sample's values, shifted; its count, that many ones.
        magnitudes = np.array([extent.largest.max() + np.abs(geometry.origin).max(), 1.0])
        largest = magnitudes * (2 * block.length * extent.heaviest)
        smallest = np.array([extent.smallest.min(), 1.0]) * extent.lightest
        self._sizes = (
            np.repeat(largest, self._padded),
            limbs_needed(largest, smallest, block.samples),
            block.samples,
        )
        self._sums = {0: GroupSums(k, *self._sizes)}
        self._trails: dict[int, tuple[Trail, Array]] = {}

    def passes(self, iterations: int) -> int:
        """A pass measures each sample against one centroid, so it is cheap beside an assignment to many.
        The first labels are too rough to deserve more than one."""
        return min(1 + iterations, 2)

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        pairs, block = self._pairs, self._pairs.block
        team, shifted = block.grid.team, pairs.centroids(centroids)
        batch = padded(max(1, BATCH_VALUES // self._padded), pairs.lanes)
        nowhere, positions = np.full(batch, -1, np.int32), np.arange(batch, dtype=np.int32)
        for sums in self._sums.values():
            sums.digits[...] = 0
        for chunk, values in block.chunks():
            samples, rows = pairs.samples(chunk, values), np.arange(len(values), dtype=np.int32)
            rows = rows[pairs.by_length(samples, rows)]
            clusters = labels[chunk][rows]
            weights = None if block.weights is None else block.weights[chunk][rows]

            def work(worker: int, start: int, stop: int) -> None:
                space = pairs.workspace(worker)
                if worker not in self._trails:
                    trail = Trail.beside(space, pairs.geometry.length, self._padded)
                    self._trails[worker] = trail, aligned((batch, 2 * self._padded), pairs.dtype)
                    self._sums.setdefault(worker, GroupSums(self._k, *self._sizes))
                trail, found = self._trails[worker]
                for part in (slice(first, min(first + batch, stop)) for first in range(start, stop, batch)):
                    align(
                        samples,
                        shifted,
                        rows[part],
                        clusters[part],
                        pairs.radius,
                        pairs.penalty,
                        space,
                        trail,
                        found,
                    )
                    count, own_weights = part.stop - part.start, None if weights is None else weights[part]
                    self._sums[worker].move(found, positions[:count], nowhere, clusters[part], own_weights)

            team.spread(work, len(rows), pairs.cells / 3, pairs.lanes)
        return np.sum([sums.digits.ravel() for sums in self._sums.values()], axis=0)

    def update(self, centroids: Array, totals: Totals) -> Array:
        sums = self._sums[0].totals(totals.statistics).reshape(self._k, 2, -1)[:, :, : self._width]
        return sums[:, 0] / sums[:, 1] + np.resize(self._pairs.geometry.origin, self._width)
