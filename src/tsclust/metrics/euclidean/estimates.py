"""Runs the int16 estimates over a block's rows, on its threads and across an attribute split."""

from collections.abc import Callable, Iterator

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.bounds import Bounds, Drift, no_bounds
from tsclust.metrics.euclidean.nearest import LABEL, MULTIPLY, SCREEN, SIFT, estimate
from tsclust.metrics.euclidean.products import (
    PANEL,
    STEP,
    STRIP,
    TILE,
    QuantisedCentroids,
    Rows,
    Tile,
    quantise_centroids,
    quantise_rows,
)
from tsclust.parallel.block import Block
from tsclust.simd.lanes import aligned, padded

BATCH_ROWS = 65_536
BATCH_PAIRS = 2**18
SHORT_ROW = 64  # columns
NO_BOUNDS, NO_LIMITS = no_bounds(0, 0, 0), np.empty(0)


class Scratch:
    """One thread's working arrays. Ranks that share rows keep a whole batch's products, to merge them."""

    def __init__(self, block: Block, k: int, earlier: "Scratch | None") -> None:
        self.k = k
        tiles = max(1, min(BATCH_PAIRS // (k * TILE), block.count // TILE + 1))
        is_shared = block.grid.attribute_group.size > 1
        self.due = np.empty(tiles * TILE if is_shared else min(BATCH_ROWS, 2 * block.count), np.int32)
        self.tile: Tile = Tile.for_clusters(k, earlier.tile if earlier else None)
        self.products = aligned((tiles if is_shared else 1, padded(k, PANEL), TILE), np.int32)
        self.pairs = np.empty((2, tiles * TILE * k), np.int32)


class Estimates:
    """`norms` are the rows' distances to the `origin`, which the block's type holds exactly."""

    def __init__(self, block: Block, origin: Array, norms: Array) -> None:
        self._block, self._origin, self._norms = block, origin, norms
        self._longest = float(norms.max(initial=0))
        self._own_origin = np.zeros(padded(len(block.columns), STRIP), block.dtype)
        self._own_origin[: len(block.columns)] = origin[block.own_columns]
        self._scratches: dict[int, Scratch] = {}
        self._integers = np.empty((0, 0), np.int16)

    def rows(self, chunk: slice, values: Array) -> Rows:
        return Rows(values, self._norms[chunk], self._own_origin, self._integers[chunk])

    @property
    def has_rows(self) -> bool:
        """Return whether the rows are kept in int16."""
        return len(self._integers) > 0

    def keep_rows(self, spare_row_bytes: float, is_wanted: bool) -> int:
        """Keep the rows in int16 if they are short or `is_wanted`, and fit. Return the bytes that a row
        takes.

        That spares each later estimate the rounding and half the reading.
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

    def spread(self, work: Callable[[Scratch, int, int], None], count: int, k: int, share: float = 1) -> None:
        """Give the threads runs of rows, of which about a `share` will be estimated.

        Where ranks share rows, the threads divide each batch's arithmetic instead.
        """

        def with_scratch(worker: int, start: int, stop: int) -> None:
            work(self._scratch(worker, k), start, stop)

        if self._block.grid.attribute_group.size > 1:
            with_scratch(0, 0, count)
        else:
            cost = 2 + share * (self._block.width + 32) * (k + 32) / 64
            self._block.grid.pool.spread(with_scratch, count, cost, TILE)

    def near_ties(
        self,
        samples: Rows,
        due: Array,
        centroids: QuantisedCentroids,
        bounds: Bounds,
        drift: Drift,
        scratch: Scratch,
    ) -> Iterator[tuple[Array, Array]]:
        """Label the due rows, and yield the rows and clusters that only the true distance can decide."""
        return self._pairs(LABEL, samples, due, (centroids, bounds, drift, NO_LIMITS), scratch)

    def pairs_within(
        self, samples: Rows, due: Array, centroids: QuantisedCentroids, limits: Array, scratch: Scratch
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the due rows and the clusters that may cost less than the row's limit."""
        return self._pairs(SCREEN, samples, due, (centroids, *NO_BOUNDS, limits), scratch)

    def _pairs(
        self,
        step: int,
        samples: Rows,
        due: Array,
        given: tuple[QuantisedCentroids, Bounds, Drift, Array],
        scratch: Scratch,
    ) -> Iterator[tuple[Array, Array]]:
        """Multiply the due rows, take the next step of `estimate`, and yield the pairs that it lists."""
        if not self.multiply_shared(samples, due, given[0], scratch):
            step |= MULTIPLY
        while len(due):
            done, count = estimate(step, samples, due, *given, scratch.tile, scratch.products, scratch.pairs)
            due = due[done:]
            if count:
                yield scratch.pairs[0, :count], scratch.pairs[1, :count]

    def unproven(
        self,
        sketches: Rows,
        due: Array,
        centroids: QuantisedCentroids,
        bounds: Bounds,
        drift: Drift,
        scratch: Scratch,
    ) -> Array:
        """Label the due rows by their sketches. Return those that stay in doubt, in the memory of `due`."""
        given = centroids, bounds, drift, NO_LIMITS, scratch.tile, scratch.products, scratch.pairs
        return due[: estimate(MULTIPLY | LABEL | SIFT, sketches, due, *given)[1]]

    def multiply_shared(
        self, samples: Rows, due: Array, centroids: QuantisedCentroids, scratch: Scratch
    ) -> bool:
        """Return whether ranks share the rows. If so, their merged products are now in the scratch."""
        grid = self._block.grid
        if grid.attribute_group.size == 1:
            return False
        given = centroids, *NO_BOUNDS, NO_LIMITS

        def multiply(worker: int, start: int, stop: int) -> None:
            tile, products = self._scratch(worker, scratch.k).tile, scratch.products[start // TILE :]
            estimate(MULTIPLY, samples, due[start:stop], *given, tile, products, scratch.pairs)

        grid.pool.spread(multiply, len(due), len(samples.origin) * scratch.k / 8, TILE)
        grid.attribute_group.allreduce(scratch.products[: padded(len(due), TILE) // TILE])
        return True

    def _scratch(self, worker: int, k: int) -> Scratch:
        scratch = self._scratches.get(worker)
        if scratch is None or scratch.k != k:
            scratch = self._scratches[worker] = Scratch(self._block, k, scratch)
        return scratch
