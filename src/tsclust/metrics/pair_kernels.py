"""What a metric supplies, on one device, so that `pruning` can skip pairs by their lower bounds.

A *bound* is on a distance of the kernels' choice that a centroid's move changes by a known amount at most.
A row's *reach* is the highest bound at which a centroid may still be of use to it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tsclust.arrays import Array, DeviceArray
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel

SPARE_BYTES = 1024  # that a row's bounds may take, however short the row


@kernel
def _keep_least(rows: Array, clusters: Array, found: Array, labels: Array, costs: Array) -> None:
    for pair in range(len(rows)):
        row, cost = rows[pair], found[pair]
        if cost < costs[row] or (cost == costs[row] and clusters[pair] < labels[row]):
            labels[row], costs[row] = clusters[pair], cost


class PairBatch(ABC):
    """Some rows against all the centroids. Pairs are two arrays: their rows in the batch, and their clusters.

    `places` are the batch's among the rows that are visited, and `lower` holds its (rows, k) bounds.
    """

    def __init__(self, places: slice, lower: DeviceArray) -> None:
        self.places = places
        self.lower = lower

    @abstractmethod
    def costs(self, rows: DeviceArray, clusters: DeviceArray) -> DeviceArray:
        """Return the pairs' costs, as float64."""

    @abstractmethod
    def screen(self, reach: DeviceArray, drifts: Array | None = None) -> tuple[DeviceArray, DeviceArray, int]:
        """Lower the bounds by the (k,) drifts, and raise those within their row's reach by any cheap bound.

        Return the pairs that are still within reach, and how many the cheap bound ruled out.
        """

    def refine(
        self, rows: DeviceArray, clusters: DeviceArray, reach: DeviceArray
    ) -> tuple[DeviceArray, DeviceArray]:
        """Return the pairs that are within their own reach after any closer, slower bound."""
        return rows, clusters


class PairKernels(ABC):
    """Keeps the bounds, and hands out batches. The methods that are not abstract serve the CPU."""

    xp: Any = np  # the library of the device's arrays
    has_cheap_bound = False
    lanes = 1  # pairs that take no longer than one
    slack = 0.0  # the absolute error of a computed bound
    shrink = 1.0  # one less its relative error

    def __init__(self, block: Block, dtype: np.dtype) -> None:
        self.block, self.dtype = block, dtype
        self._lower: dict[int, DeviceArray] = {}  # (rows, k) tables, by their first row

    @abstractmethod
    def visit(self, centroids: Array, rows: Array | None, work: Callable[[PairBatch], None]) -> None:
        """Call `work`, perhaps on threads, for batches that cover some ascending local rows, or all rows."""

    @abstractmethod
    def drifts(self, before: Array, after: Array) -> Array:
        """Return by how much each centroid's move can change its distance to any sample, (k,)."""

    @abstractmethod
    def bounds_of(self, costs: DeviceArray) -> DeviceArray:
        """Turn costs into the distance that the bounds are on."""

    def reach(self, costs: DeviceArray) -> DeviceArray:
        """Return the highest computed bounds that leave room for these costs."""
        return (self.bounds_of(costs) + self.slack) / self.shrink

    def is_table_quicker(self, k: int) -> bool:
        """Return whether all pairs are measured sooner than their bounds are made."""
        return False

    def reset_bounds(self, k: int) -> None:
        """Start from bounds of zero. None are kept if they would outweigh the data or the memory budget."""
        block = self.block
        room = min(max(SPARE_BYTES, block.width * block.dtype.itemsize), block.spare_row_bytes)
        self._lower.clear()
        if k * self.dtype.itemsize <= room:
            self._lower[0] = np.zeros((block.count, k), self.dtype)

    def loosen_bounds(self, drifts: Array) -> None:
        """Lower every row's bounds by the drifts."""
        for lower in self._lower.values():
            lower -= self.upload(drifts)
            lower *= self.shrink

    @contextmanager
    def bounds(self, rows: slice | Array, count: int, k: int) -> Iterator[Array]:
        """Lend the (count, k) bounds of some local rows, and keep what is written to them."""
        kept = self._lower.get(0)
        lower = np.zeros((count, k), self.dtype) if kept is None else kept[rows]
        yield lower
        if kept is not None and not isinstance(rows, slice):
            kept[rows] = lower

    def upload(self, array: Array) -> DeviceArray:
        return array

    def download(self, array: DeviceArray) -> Array:
        return array

    def put(self, table: DeviceArray, positions: DeviceArray, values: DeviceArray) -> None:
        """Write values to flat positions of a table, in the table's type."""
        table.put(positions, values)

    def keep_least(
        self,
        pairs: tuple[DeviceArray, DeviceArray],
        found: DeviceArray,
        labels: DeviceArray,
        costs: DeviceArray,
    ) -> None:
        """Give each row the cheapest of its label and its pairs, which cost `found`, the first of equals."""
        _keep_least(*pairs, found, labels, costs)
