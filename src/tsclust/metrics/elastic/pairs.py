"""Hands lists of pairs to the lanes, on all threads."""

from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.lanes import SQUARE, aligned, padded, series_width
from tsclust.errors import UserError
from tsclust.metrics.base import Geometry
from tsclust.metrics.elastic.band import Series, Workspace, pair_costs
from tsclust.parallel.block import Block

OVERFLOW = "A distance is too large for float32. Set input.dtype=float64, or scale the data."


def series_lengths(values: Array, channels: int) -> Array:
    """The steps of each row before its padding of NaN, as int32."""
    lengths = np.full(len(values), values.shape[1] // channels, np.int32)
    short = np.flatnonzero(np.isnan(values[:, -1]))
    for part in np.array_split(short, 1 + short.size * values.shape[1] // 2**22):
        lengths[part] = np.isnan(values[part, ::channels]).argmax(axis=1)
    return lengths


def block_lengths(block: Block) -> Array:
    parts = [series_lengths(values, block.channels) for _, values in block.chunks()]
    return np.concatenate([np.empty(0, np.int32), *parts])


class Pairs:
    """One block's samples against centroids of one geometry."""

    def __init__(self, block: Block, geometry: Geometry, penalty: float | None) -> None:
        self.block, self.geometry, self.penalty = block, geometry, penalty
        self.dtype = np.promote_types(block.dtype, geometry.precision)
        self.lanes = series_width(self.dtype, block.channels > 1)
        self.longest = max(block.length, geometry.length)
        self.radius = min(geometry.radius, self.longest)
        width = padded(self.longest * block.channels, SQUARE)
        self._origin = np.resize(geometry.origin, width).astype(self.dtype)
        self._workspaces: dict[int, Workspace] = {}

    @cached_property
    def lengths(self) -> Array:
        return block_lengths(self.block)

    @cached_property
    def distinct_lengths(self) -> Array:
        return np.flatnonzero(np.bincount(self.lengths))

    @cached_property
    def band(self) -> int:
        """The most offsets j - i that any lanes cover together."""
        steps = self.geometry.length
        lengths = [steps, *self.distinct_lengths.tolist()]
        return min(2 * self.radius + max(lengths) - min(lengths), 2 * self.longest) + 1

    @property
    def cells(self) -> int:
        """About how many one pair has."""
        return self.geometry.length * self.geometry.channels * min(self.band, self.block.length)

    def samples(self, rows: slice | Array, values: Array) -> Series:
        return Series(values.astype(self.dtype, copy=False), self.lengths[rows], self._origin)

    def centroids(self, centroids: Array) -> Series:
        """Shifted before they are rounded to the working precision."""
        values = (centroids - self._origin[: centroids.shape[1]]).astype(self.dtype)
        return Series(
            values, np.full(len(values), self.geometry.length, np.int32), np.zeros_like(self._origin)
        )

    def by_length(self, samples: Series, rows: Array) -> Array | slice:
        """An order of the rows that puts like lengths, and so like bands, in the same lanes."""
        return (
            slice(None)
            if len(self.distinct_lengths) == 1
            else np.argsort(samples.lengths[rows], kind="stable")
        )

    def costs(self, samples: Series, centroids: Series, rows: Array, clusters: Array) -> Array:
        order = self.by_length(samples, rows)
        rows, clusters = rows[order].astype(np.int32), clusters[order].astype(np.int32)
        found = np.zeros(len(rows))

        def work(worker: int, start: int, stop: int) -> None:
            pairs = rows[start:stop], clusters[start:stop]
            pair_costs(
                samples,
                centroids,
                *pairs,
                self.radius,
                self.penalty,
                self.workspace(worker),
                found[start:stop],
            )

        self.block.grid.team.spread(work, len(rows), self.cells / 6, self.lanes)
        if not np.isfinite(found).all():
            raise UserError(OVERFLOW)
        costs = np.empty(len(rows))
        costs[order] = found
        return costs

    def workspace(self, worker: int) -> Workspace:
        """With nothing loaded."""
        if worker not in self._workspaces:
            channels, lanes = self.block.channels, self.lanes
            series = (self.longest + SQUARE, *[channels] * (channels > 1), lanes)
            shapes = series, series, (self.block.length + 1, lanes), (self.band, lanes), (SQUARE, SQUARE)
            arrays = [aligned(shape, self.dtype) for shape in shapes]
            self._workspaces[worker] = Workspace._make([*arrays, np.empty((2, lanes), np.int32)])
        self._workspaces[worker].loaded[:] = -1
        return self._workspaces[worker]
