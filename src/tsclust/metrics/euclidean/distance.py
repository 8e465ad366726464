"""The squared Euclidean distance in float64, with a fixed order of additions, for chosen pairs.

This *true distance* alone decides a label; bounds and estimates only rule centroids out. Attribute j is
added to running sum j mod 16, in order, and the 16 sums are then folded. Under an attribute split the
running sums pass from rank to rank, so the additions, and the bits, are the same.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import convert, load, load_first, prefetch, splat, store, total

WIDTH = 16
RELAYED_PAIRS = 8192  # One message holds this many, so that the ranks work as a pipeline.
_NO_SUMS, _EVERY_ROW = np.empty((0, WIDTH)), np.empty(0, np.int32)


@inline
def pair_costs(
    values: Array, centroids: Array, left: int, rows: Array, clusters: Array, sums: Array, costs: Array
) -> None:
    """Fill `costs` for the pairs of `rows` and `clusters`. If `rows` is empty, pair i has row i.

    `values` holds the columns from `left`. Unless `sums` is empty, it has the pairs' running sums, (pairs,
    WIDTH), which are continued in place.
    """
    columns, stride = values.shape[1], centroids.shape[1]
    whole = columns - columns % WIDTH
    lead = 2 + 512 // columns  # Rows are prefetched this far ahead.
    for pair in range(len(costs)):
        if len(rows):
            row = np.int64(rows[pair])
            ahead = np.int64(rows[min(pair + lead, len(rows) - 1)])
        else:
            row = np.int64(pair)
            ahead = row + lead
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


_pair_costs = kernel(pair_costs)


@inline
def distance_between(first: Array, row: int, second: Array, other: int) -> float:
    """Return the distance between two rows of C-contiguous float64 arrays, such as centroids."""
    width = first.shape[-1]
    running = splat(0, np.float64, WIDTH)
    for column in range(0, width, WIDTH):
        value = load_first(first, row * width + column, width - column, WIDTH)
        difference = value - load_first(second, other * width + column, width - column, WIDTH)
        running = running + difference * difference
    return np.sqrt(total(running))


class TrueDistance:
    """Measures squared distances from a block's rows to the given (k, width) centroids."""

    def __init__(self, block: Block, centroids: Array) -> None:
        self._block = block
        self._centroids = np.ascontiguousarray(centroids, np.float64)

    def measure(self, values: Array, rows: Array, clusters: Array) -> Array:
        """Return the squared distances of the pairs of `values[rows]` and `clusters`, both (pairs,) int32.

        Collective over the ranks that share rows.
        """
        group = self._block.grid.attribute_group
        costs = np.empty(len(rows))
        if group.size == 1:
            self._add(values, rows, clusters, _NO_SUMS, costs)
            return costs
        shift = self._block.columns.start % WIDTH  # This rank's first column goes to this running sum.
        for start in range(0, len(rows), RELAYED_PAIRS):
            part = slice(start, start + RELAYED_PAIRS)

            def add_own_columns(sums: Array, part: slice = part) -> None:
                shifted = np.roll(sums, -shift, axis=1)
                self._add(values, rows[part], clusters[part], shifted, costs[part])
                sums[:] = np.roll(shifted, shift, axis=1)

            group.relay(np.zeros((len(rows[part]), WIDTH)), add_own_columns)
        return group.broadcast(costs, root=group.size - 1)

    def to_labels(self, labels: Array) -> Array:
        """Return each row's squared distance to its own centroid.

        Collective over the ranks that share rows.
        """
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
            own = values if len(rows) else values[part]
            left = self._block.columns.start
            _pair_costs(own, self._centroids, left, rows[part], clusters[part], sums[part], costs[part])

        self._block.grid.pool.spread(work, len(costs), values.shape[1] + WIDTH)
