"""Measures lists of pairs under DTW or MSM, divided among the threads and their SIMD lanes."""

import math
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import ForFiles, Remedy, UserError
from tsclust.metrics.distance import MetricParameters
from tsclust.metrics.elastic.band import pair_costs
from tsclust.metrics.elastic.loading import Rounding, Series, Workspace
from tsclust.metrics.elastic.recurrence import Recurrence
from tsclust.metrics.elastic.wavefront import Wavefront, wavefront_costs
from tsclust.parallel.block import Block
from tsclust.simd.lanes import SQUARE, padded, series_width

LONG_PAIR = 100_000  # cells: a pair of fewer takes too little time to compile another kernel for


def overflow_error() -> UserError:
    return UserError(
        "A distance is too large for float32. Scale the data, or give it as float64",
        ForFiles(" with ", Remedy({"input.dtype": "float64"})),
        ".",
    )


def checked(costs: Array) -> Array:
    if not np.isfinite(costs).all():
        raise overflow_error()
    return costs


def order_of(keys: Array, highest: int) -> Array:
    """Return the order that sorts the keys. NumPy sorts keys of up to 16 bits in linear time."""
    return np.argsort(keys.astype(np.min_scalar_type(highest)), kind="stable")


def series_lengths(values: Array, channels: int) -> Array:
    """Return the steps of each row before its padding of NaN, as int32."""
    lengths = np.full(len(values), values.shape[1] // channels, np.int32)
    short = np.flatnonzero(np.isnan(values[:, -1]))
    for part in np.array_split(short, 1 + short.size * values.shape[1] // 2**22):
        lengths[part] = np.isnan(values[part, ::channels]).argmax(axis=1)
    return lengths


def block_lengths(block: Block) -> Array:
    parts = [series_lengths(values, block.channels) for _, values in block.chunks()]
    return np.concatenate([np.empty(0, np.int32), *parts])


class Pairs:
    """Measures one block's samples against centroids of the parameters' length."""

    def __init__(self, block: Block, parameters: MetricParameters, recurrence: Recurrence) -> None:
        self.block, self.parameters, self.recurrence = block, parameters, recurrence
        self.dtype = np.promote_types(block.dtype, parameters.precision)
        self.lanes = series_width(self.dtype, block.channels > 1)
        self.longest = max(block.length, parameters.length)
        self.radius = min(parameters.radius, self.longest)
        width = padded(self.longest * block.channels, SQUARE)
        self._origin = np.resize(parameters.origin, width).astype(self.dtype)
        # One less the relative error of a computed distance or bound: a rounding for each term.
        self.shrink = 1 - (2 * self.longest * block.channels + 8) * float(np.finfo(self.dtype).eps)
        self.slack = float(np.finfo(self.dtype).tiny) ** 0.5 * block.width  # covers underflow
        self._workspaces: dict[tuple[int, np.dtype], Workspace] = {}
        self._fronts: dict[int, Wavefront] = {}

    @cached_property
    def lengths(self) -> Array:
        return block_lengths(self.block)

    @cached_property
    def distinct_lengths(self) -> Array:
        return np.flatnonzero(np.bincount(self.lengths))

    @cached_property
    def band(self) -> int:
        """Return the most offsets j - i that any lanes cover together."""
        steps = self.parameters.length
        lengths = [steps, *self.distinct_lengths.tolist()]
        return min(2 * self.radius + max(lengths) - min(lengths), 2 * self.longest) + 1

    @property
    def columns(self) -> int:
        """Return the most cells that a row of a cost matrix has."""
        return min(self.band, self.block.length)

    @property
    def cells(self) -> int:
        """Estimate the cells of one pair's cost matrices."""
        return self.parameters.length * self.parameters.channels * self.columns

    def are_few(self, count: int) -> bool:
        """Return whether so many pairs are done sooner one by one, as wavefronts, than side by side.

        A wavefront takes twice as long for a column as full lanes do, and has two slanted ends. Loading full
        lanes takes as long as 8 columns.
        """
        threads = self.block.grid.pool.size
        one_by_one = math.ceil(count / threads) * 2 * (self.columns / self.lanes + 2)
        side_by_side = math.ceil(count / self.lanes / threads) * (self.columns + 8)
        return self.cells >= LONG_PAIR and one_by_one < side_by_side

    def samples(self, rows: slice | Array, values: Array) -> Series:
        return Series(values.astype(self.dtype, copy=False), self.lengths[rows], self._origin)

    def centroids(self, centroids: Array) -> Series:
        """Return the centroids less the origin, which is subtracted before they are rounded."""
        values = (centroids - self._origin[: centroids.shape[1]]).astype(self.dtype)
        return Series(
            values, np.full(len(values), self.parameters.length, np.int32), np.zeros_like(self._origin)
        )

    def drifts(self, before: Array, after: Array) -> Array:
        """Return by how much each centroid's move can change its distance to any sample, (k,)."""
        moves = self.centroids(after).values.astype(np.float64) - self.centroids(before).values
        moves = moves.reshape(len(after), self.parameters.length, -1)
        return self.recurrence.drifts(moves, self.block.length, self.band) / self.shrink

    def reach(self, costs: Array) -> Array:
        """Return the highest lower bounds that leave room for these costs."""
        return (self.recurrence.distances(costs) + self.slack) / self.shrink

    def by_length(self, samples: Series, rows: Array) -> Array | slice:
        """Return an order of the rows that puts like lengths, and so like bands, in the same lanes."""
        return (
            slice(None) if len(self.distinct_lengths) == 1 else order_of(samples.lengths[rows], self.longest)
        )

    def costs(
        self,
        samples: Series,
        centroids: Series,
        rows: Array,
        clusters: Array,
        rounding: Rounding | None = None,
    ) -> Array:
        """Return the pairs' float64 costs. With a rounding, they are those of the series in int16."""
        order, dtype = self.by_length(samples, rows), np.dtype(np.int16) if rounding else self.dtype
        rows, clusters = (side[order].astype(np.int32, copy=False) for side in (rows, clusters))
        rounding = rounding and Rounding(rounding.scales[order], rounding.largest)
        found, costs = np.zeros(len(rows)), np.empty(len(rows))

        is_alone = not rounding and self.are_few(len(rows))

        def work(worker: int, start: int, stop: int) -> None:
            listed = samples, centroids, rows[start:stop], clusters[start:stop], self.radius, self.recurrence
            if is_alone:
                wavefront_costs(*listed, self.front(worker), found[start:stop])
            else:
                own = rounding and Rounding(rounding.scales[start:stop], rounding.largest)
                pair_costs(*listed, own, self.workspace(worker, dtype), found[start:stop])

        lanes = 1 if is_alone else series_width(dtype, self.block.channels > 1)
        self.block.grid.pool.spread(work, len(rows), self.cells * dtype.itemsize / 24, lanes)
        costs[order] = checked(found)
        return costs

    def fill_table(self, samples: Series, centroids: Series, table: Array) -> None:
        """Fill the (k, rows) table with every cost."""
        rows = np.arange(table.shape[1], dtype=np.int32)
        rows, k = rows[self.by_length(samples, rows)], len(table)
        # The lanes keep their samples while the centroids pass by.
        whole = len(rows) - len(rows) % self.lanes
        for tiles in rows[:whole].reshape(-1, 1, self.lanes), rows[whole:].reshape(1, 1, -1):
            if tiles.size:
                near, clusters = np.repeat(tiles, k, axis=1), np.arange(k, dtype=np.int32)[:, None]
                clusters = np.broadcast_to(clusters, near.shape).ravel()
                costs = self.costs(samples, centroids, near.ravel(), clusters).reshape(near.shape)
                table[:, tiles.ravel()] = costs.transpose(1, 0, 2).reshape(k, -1)

    def front(self, worker: int) -> Wavefront:
        if worker not in self._fronts:
            self._fronts[worker] = Wavefront.of(self.dtype, self.longest, self.block.channels)
        return self._fronts[worker]

    def workspace(self, worker: int, dtype: np.dtype) -> Workspace:
        """Return a thread's workspace, with nothing loaded."""
        if (worker, dtype) not in self._workspaces:
            sizes = self.longest, self.block.channels, self.band * (len(self.distinct_lengths) > 1)
            self._workspaces[worker, dtype] = Workspace.of(dtype, *sizes, self.recurrence.penalty)
        self._workspaces[worker, dtype].loaded[:] = -1
        return self._workspaces[worker, dtype]
