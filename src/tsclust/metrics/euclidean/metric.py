"""The Euclidean metric on the CPU."""

from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.euclidean.assigner import EuclideanAssigner
from tsclust.metrics.euclidean.distance import TrueDistance
from tsclust.metrics.euclidean.kernels import Kernels
from tsclust.metrics.euclidean.mean import EuclideanMean


class Euclidean(Metric):
    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        return EuclideanAssigner(self, self._kernels)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return EuclideanMean(self.block, k, value_range, self._kernels.norms)

    def costs(self, centroids: Array, labels: Array) -> Array:
        return TrueDistance(self.block, centroids).to_labels(labels)

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        first, last, _ = rows.indices(self.block.count)
        table = np.empty((len(centroids), last - first))
        if self._kernels.is_split:
            table[:] = limits = np.full(last - first, np.inf) if limits is None else limits
            for near, clusters, costs in self._kernels.pairs_within(centroids, rows, limits):
                table[clusters, near] = np.minimum(costs, limits[near])
            return table
        for chunk, values in self.block.chunks(rows):
            own = None if limits is None else limits[chunk.start - first : chunk.stop - first]
            self._kernels.dense.costs(values, centroids, own, chunk.start - first, table)
        return table

    def matrix(self, centroids: Array, rows: slice) -> Array:
        if self._kernels.is_split:
            return super().matrix(centroids, rows)
        first, last, _ = rows.indices(self.block.count)
        matrix = np.empty((last - first, len(centroids)))
        for chunk, values in self.block.chunks(rows):
            self._kernels.dense.distances(values, centroids, chunk.start - first, matrix)
        return matrix

    @cached_property
    def _kernels(self) -> Kernels:
        return Kernels(self.block, self.parameters.origin)
