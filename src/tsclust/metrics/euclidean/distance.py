"""The one true squared distance, in float64. It alone decides a label; all else only filters.

Attribute j is added to running sum j mod 16, in order, and the 16 sums are then folded. Under an
attribute split the running sums pass from rank to rank, so the additions, and the bits, are the same.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import convert, load, load_first, prefetch, splat, store, total

WIDTH = 16
RELAYED_PAIRS = 8192  # a message; while one rank works on it, the rank before it works on the next
_NO_SUMS, _EVERY_ROW = np.empty((0, WIDTH)), np.empty(0, np.int32)


@kernel
def _pair_costs(
    values: Array, centroids: Array, left: int, rows: Array, clusters: Array, sums: Array, costs: Array
) -> None:
    """The values are of the centroids' columns from `left`. Without `rows`, every row is in turn."""
    columns, stride = values.shape[1], centroids.shape[1]
    whole, lead = columns - columns % WIDTH, 2 + 512 // columns
    for pair in range(len(costs)):
        row, ahead = (
            (np.int64(rows[pair]), np.int64(rows[min(pair + lead, len(rows) - 1)]))
            if len(rows)
            else (pair, pair + lead)
        )
        sample, centroid = row * columns, clusters[pair] * stride + left
        running = load(sums, pair * WIDTH, WIDTH) if len(sums) else splat(0, np.float64, WIDTH)
        for column in range(0, whole, WIDTH):
            prefetch(values, ahead * columns + column)
            value = convert(load(values, sample + column, WIDTH), np.float64)
            difference = value - load(centroids, centroid + column, WIDTH)
            running = running + difference * difference
        if whole < columns:
            prefetch(values, ahead * columns + columns - 1)
            value = convert(load_first(values, sample + whole, columns - whole, WIDTH), np.float64)
            difference = value - load_first(centroids, centroid + whole, columns - whole, WIDTH)
            running = running + difference * difference
        if len(sums):
            store(sums, pair * WIDTH, running)
        costs[pair] = total(running)


@inline
def distance_between(first: Array, row: int, second: Array, other: int) -> float:
    """Of two rows of C-contiguous float64 arrays: centroids, or the origin."""
    width, running = first.shape[-1], splat(0, np.float64, WIDTH)
    for column in range(0, width, WIDTH):
        value = load_first(first, row * width + column, width - column, WIDTH)
        difference = value - load_first(second, other * width + column, width - column, WIDTH)
        running = running + difference * difference
    return np.sqrt(total(running))


class TrueDistance:
    """Squared distances from a block's rows to the given (k, width) centroids."""

    def __init__(self, block: Block, centroids: Array) -> None:
        self._block, self._centroids = block, np.ascontiguousarray(centroids, np.float64)

    def measure(self, values: Array, rows: Array, clusters: Array) -> Array:
        """The costs of the pairs of `values[rows]` and `clusters`, both int32."""
        sharers, costs = self._block.grid.attribute_group, np.empty(len(rows))
        if sharers.size == 1:
            self._add(values, rows, clusters, _NO_SUMS, costs)
            return costs
        turn = self._block.columns.start % WIDTH
        for start in range(0, len(rows), RELAYED_PAIRS):
            part = slice(start, start + RELAYED_PAIRS)

            def add_own_columns(sums: Array, part: slice = part) -> None:
                turned = np.roll(sums, -turn, axis=1)
                self._add(values, rows[part], clusters[part], turned, costs[part])
                sums[:] = np.roll(turned, turn, axis=1)

            sharers.relay(np.zeros((len(rows[part]), WIDTH)), add_own_columns)
        return sharers.broadcast_object(costs, root=sharers.size - 1)

    def to_labels(self, labels: Array) -> Array:
        """Every row's squared distance to the centroid of its label."""
        costs = np.empty(self._block.count)
        for rows, values in self._block.chunks():
            if self._block.grid.attribute_group.size == 1:
                self._add(values, _EVERY_ROW, labels[rows], _NO_SUMS, costs[rows])
            else:
                costs[rows] = self.measure(values, np.arange(len(values), dtype=np.int32), labels[rows])
        return costs

    def _add(self, values: Array, rows: Array, clusters: Array, sums: Array, costs: Array) -> None:
        def work(_: int, start: int, stop: int) -> None:
            part = slice(start, stop)
            pairs = rows[part], clusters[part], sums[part], costs[part]
            _pair_costs(
                values if len(rows) else values[part], self._centroids, self._block.columns.start, *pairs
            )

        self._block.grid.pool.spread(work, len(costs), values.shape[1] + WIDTH)
