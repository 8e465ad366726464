"""Holds what the Euclidean kernels prepare for one block, which all its fits share."""

from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.dense import Dense
from tsclust.metrics.euclidean.distance import TrueDistance
from tsclust.metrics.euclidean.estimates import Estimates
from tsclust.metrics.euclidean.mean import Norms, rounded_origin
from tsclust.metrics.euclidean.nearest import Tier
from tsclust.metrics.euclidean.scratch import Scratch
from tsclust.metrics.euclidean.sketch import Sketcher
from tsclust.parallel.block import Block

NO_PAIRS = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)


class Kernels:
    """Each part is made on first use. Ranks that share rows use them together."""

    def __init__(self, block: Block, origin: Array) -> None:
        self._block, self._origin = block, origin
        self.is_split = block.grid.attribute_group.size > 1
        self.dense = Dense(block.grid.pool)

    @cached_property
    def norms(self) -> Norms:
        origin = rounded_origin(self._origin, self._block.dtype)
        costs = TrueDistance(self._block, origin[None]).to_labels(np.zeros(self._block.count, np.int32))
        return Norms(origin, costs)

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self._block, self.norms.origin, self.norms.lengths)

    @cached_property
    def sketcher(self) -> Sketcher:
        return Sketcher(self._block, self.norms.origin, self.norms.lengths)

    def pairs_within(self, centroids: Array, rows: slice, limits: Array) -> list[tuple[Array, Array, Array]]:
        """List the pairs that may cost less than their row's limit: their places, clusters and costs."""
        first, found = rows.indices(self._block.count)[0], [NO_PAIRS]
        estimates, true = self.estimates, TrueDistance(self._block, centroids)
        quantised = estimates.quantised(centroids)
        for chunk, values in self._block.chunks(rows):
            tier, offset = Tier(estimates.rows(chunk, values), quantised), chunk.start - first

            def work(scratch: Scratch, start: int, stop: int) -> None:
                for row in range(start, stop, len(scratch.due)):
                    due = np.arange(row, min(row + len(scratch.due), stop), dtype=np.int32)
                    for near, clusters in estimates.pairs_within(tier, due, limits[offset:], scratch):
                        found.append((near + offset, clusters.copy(), true.measure(values, near, clusters)))

            estimates.spread(work, len(values), len(centroids))
        return found
