"""Runs the int16 estimates over a block's rows, on its threads and across an attribute split."""

from collections.abc import Callable, Iterator

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.attribute_split import label_shared, multiply_shared
from tsclust.metrics.euclidean.bounds import Bounds, Drift
from tsclust.metrics.euclidean.distance import TrueDistance
from tsclust.metrics.euclidean.nearest import Tier, label_rows, screen
from tsclust.metrics.euclidean.products import (
    STEP,
    STRIP,
    TILE,
    QuantisedCentroids,
    Rows,
    quantise_centroids,
    quantise_rows,
)
from tsclust.metrics.euclidean.scratch import Scratch, new_scratches, own_scratch
from tsclust.metrics.euclidean.sketch import Sketched
from tsclust.parallel.block import Block
from tsclust.simd.lanes import aligned, padded

SHORT_ROW = 64  # columns


class Estimates:
    """Estimates the distances of a block's rows to centroids.

    `norms` are the rows' distances to the `origin`, which the block's type holds exactly.
    """

    def __init__(self, block: Block, origin: Array, norms: Array) -> None:
        self._block, self._origin, self._norms = block, origin, norms
        self._longest = float(norms.max(initial=0))
        self._own_origin = np.zeros(padded(len(block.columns), STRIP), block.dtype)
        self._own_origin[: len(block.columns)] = origin[block.own_columns]
        self._is_split = block.grid.attribute_group.size > 1
        self._scratches: Scratch | None = None
        self._integers = np.empty((0, 0), np.int16)

    def rows(self, chunk: slice, values: Array) -> Rows:
        return Rows(values, self._norms[chunk], self._own_origin, self._integers[chunk])

    @property
    def has_rows(self) -> bool:
        """Return whether the rows are kept in int16."""
        return len(self._integers) > 0

    def keep_rows(self, spare_row_bytes: float, is_wanted: bool) -> int:
        """Keep the rows in int16 if they are short or `is_wanted`, and there is room.

        That spares each later estimate the rounding and half the reading. Return the bytes that a row takes.
        """
        block, columns = self._block, padded(len(self._block.columns), STEP)
        if 2 * columns > spare_row_bytes or not (is_wanted or columns <= SHORT_ROW):
            self._integers = np.empty((0, 0), np.int16)
        elif not self.has_rows:
            self._integers = aligned((block.count, columns), np.int16)
            for chunk, values in block.chunks():
                rows = self.rows(chunk, values)
                block.grid.pool.spread(
                    lambda _, *run: quantise_rows(rows, *run), len(values), columns + STRIP
                )
        return 2 * self._integers.shape[1]

    def quantised(self, centroids: Array, unit: float = 0.0) -> QuantisedCentroids:
        return quantise_centroids(
            np.ascontiguousarray(centroids), self._origin, self._block.columns, self._longest, unit
        )

    def label(
        self,
        centroids: Array,
        quantised: QuantisedCentroids,
        sketched: Sketched | None,
        bounds: Bounds,
        drift: Drift,
        due_share: float,
    ) -> tuple[int, int]:
        """Bring all rows' labels and bounds up to date for the (k, width) centroids.

        About `due_share` of the rows are due. Return how many were, and how many of those were estimated
        from all their columns.
        """
        block, scratches = self._block, self._scratches_for(len(centroids))
        cost, estimated = self._row_cost(len(centroids), due_share), np.zeros(2, np.int64)
        for chunk, values in block.chunks():
            own = bounds if len(values) == block.count else bounds.of(chunk)
            first = whole = Tier(self.rows(chunk, values), quantised)
            if self._is_split:
                true = TrueDistance(block, centroids)
                estimated[1] += label_shared(block.grid, whole, true, own, drift, scratches)
                continue
            if sketched:
                sketches = Rows(values, whole.rows.norms, self._own_origin, sketched.integers[chunk])
                first = Tier(sketches, sketched.centroids)
            region, first_tier = block.grid.pool.region(len(values), cost, TILE), 0 if sketched else 1
            label_rows(0, region, (first, whole), first_tier, centroids, own, drift, scratches, estimated)
        by_sketch, by_columns = estimated.tolist()
        return max(by_sketch, by_columns), by_columns

    def spread(self, work: Callable[[Scratch, int, int], None], count: int, k: int) -> None:
        """Give the threads runs of rows. Where ranks share rows, they divide each batch's product instead."""
        scratches = self._scratches_for(k)

        def with_scratch(worker: int, start: int, stop: int) -> None:
            work(own_scratch(scratches, worker), start, stop)

        if self._is_split:
            with_scratch(0, 0, count)
        else:
            self._block.grid.pool.spread(with_scratch, count, self._row_cost(k, 1), TILE)

    def pairs_within(
        self, tier: Tier, due: Array, limits: Array, scratch: Scratch
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the due rows and the clusters that may cost less than the row's limit."""
        is_multiplied = self.multiply_if_shared(tier, due)
        while len(due):
            done, count = screen(tier, due, limits, is_multiplied, scratch)
            due = due[done:]
            if count:
                yield scratch.pairs[0, :count], scratch.pairs[1, :count]

    def multiply_if_shared(self, tier: Tier, due: Array) -> bool:
        """Return whether ranks share the rows. If so, their whole products are now in the first scratch."""
        if self._is_split:
            multiply_shared(self._block.grid, tier, due, self._scratches_for(len(tier.centroids.lengths)))
        return self._is_split

    def _row_cost(self, k: int, due_share: float) -> float:
        return 2 + due_share * (self._block.width + 32) * (k + 32) / 64

    def _scratches_for(self, k: int) -> Scratch:
        if self._scratches is None or self._scratches.tile.lower.shape[1] != k:
            self._scratches = new_scratches(self._block, k, self._scratches)
        return self._scratches
