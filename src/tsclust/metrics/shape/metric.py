"""The shape-based distance of k-Shape, and the kernels with which it is pruned."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.pair_kernels import PairBatch, PairKernels
from tsclust.metrics.pruning import BoundedAssigner
from tsclust.metrics.shape.centroids import Eigenvector, on_members_timing
from tsclust.metrics.shape.correlation import Spectra, centroid_spectra, unit_series, visit_spectra
from tsclust.parallel.block import Block

SLACK = 1e-6  # covers rounding in a chord


class Shape(Metric):
    """A pair costs 1 less its best correlation. Each channel of a centroid has mean 0 and variance 1."""

    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        return BoundedAssigner(self, _Kernels(self.block), centroid_rule) if self.prune else Assigner(self)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return Eigenvector(self.block, k, value_range)

    def distances(self, costs: Array) -> Array:
        return costs

    @property
    def pair_work(self) -> float:
        return 100 * self.block.width

    def as_centroids(self, samples: Array) -> Array:
        block = self.block
        return unit_series(samples, block.channels, precision=block.dtype) * math.sqrt(block.width)

    def given_centroids(self, centroids: Array) -> Array:
        return centroids if self.block.channels == 1 else self.as_centroids(centroids)

    def typical_curves(self, centroids: Array, labels: Array, value_range: ValueRange) -> Array:
        return on_members_timing(self.block, centroids, labels, value_range)

    def costs(self, centroids: Array, labels: Array) -> Array:
        targets, costs = centroid_spectra(centroids, self.block.channels), np.empty(self.block.count)

        def work(_: int, rows: slice, samples: Spectra) -> None:
            costs[rows] = samples.match(targets, np.arange(len(samples.units)), labels[rows])[0]

        visit_spectra(self.block, slice(None), 1, work)
        return costs

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        first, last, _ = rows.indices(self.block.count)
        targets = centroid_spectra(centroids, self.block.channels)
        table = np.empty((len(centroids), last - first))

        def work(_: int, batch: slice, samples: Spectra) -> None:
            part = table[:, batch.start - first : batch.stop - first]
            clusters, near = np.indices(part.shape).reshape(2, -1)
            part[...] = samples.match(targets, near, clusters)[0].reshape(part.shape)

        visit_spectra(self.block, rows, len(centroids), work)
        return table if limits is None else np.minimum(table, limits, out=table)


class _Batch(PairBatch):
    def __init__(self, samples: Spectra, targets: Spectra, places: slice, lower: Array) -> None:
        super().__init__(places, lower)
        self._samples, self._targets = samples, targets

    def costs(self, rows: Array, clusters: Array) -> Array:
        return self._samples.match(self._targets, rows, clusters)[0]

    def screen(self, reach: Array, drifts: Array | None = None) -> tuple[Array, Array, int]:
        if drifts is not None:
            self.lower -= drifts
        rows, clusters = np.divmod(np.flatnonzero(self.lower <= reach[:, None]), self.lower.shape[1])
        return rows, clusters, 0


class _Kernels(PairKernels):
    """Bounds are on *chords*: the Euclidean distances between unit series at their best shift."""

    slack = SLACK
    lanes = 16

    def __init__(self, block: Block) -> None:
        super().__init__(block, np.dtype(np.float32))

    def visit(self, centroids: Array, rows: Array | None, work: Callable[[PairBatch], None]) -> None:
        block, k, targets = self.block, len(centroids), centroid_spectra(centroids, self.block.channels)
        if rows is not None:
            block = replace(block, rows=range(len(rows)), values=block.take(rows))

        def with_bounds(_: int, places: slice, samples: Spectra) -> None:
            with self.bounds(places if rows is None else rows[places], len(samples.units), k) as lower:
                work(_Batch(samples, targets, places, lower))

        visit_spectra(block, slice(None), k, with_bounds)

    def drifts(self, before: Array, after: Array) -> Array:
        old, new = (unit_series(each, self.block.channels, is_jointly=True) for each in (before, after))
        drifts = np.linalg.norm(new - old, axis=1) + SLACK
        drifts[new.any(axis=1) != old.any(axis=1)] = 2  # a flat series has distances of its own
        return drifts

    def bounds_of(self, costs: Array) -> Array:
        return np.sqrt(2 * costs)
