"""DTW and MSM on the CPU."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.base import ValueRange
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.elastic.barycentre import CpuBarycentre
from tsclust.metrics.elastic.cascade import Cascade, ElasticKernels, Targets, batches
from tsclust.metrics.elastic.recurrence import DtwRecurrence, MsmRecurrence, Recurrence
from tsclust.metrics.elastic.warping import WarpedMean, Warping
from tsclust.metrics.pruning import BoundedAssigner


class Elastic(Warping):
    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        if not self.prune:
            return Assigner(self)
        return BoundedAssigner(self, ElasticKernels(self.pairs), centroid_rule)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        if self.parameters.centroid == "mean":
            return WarpedMean(self.block, k, value_range)
        return CpuBarycentre(self.pairs, k, value_range)

    def costs(self, centroids: Array, labels: Array) -> Array:
        pairs = self.pairs
        series, costs = pairs.centroids(centroids), np.empty(self.block.count)
        for rows, samples in batches(pairs, slice(None), 1):
            costs[rows] = pairs.costs(samples, series, np.arange(len(samples.values)), labels[rows])
        return costs

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        first, last, _ = rows.indices(self.block.count)
        pairs, k = self.pairs, len(centroids)
        targets, table = Targets(pairs, centroids), np.empty((k, last - first))
        for batch, samples in batches(pairs, rows, k):
            own = slice(batch.start - first, batch.stop - first)
            if limits is None or not self.prune:
                pairs.fill_table(samples, targets.series, table[:, own])
                continue
            cascade = Cascade(targets, samples, own, np.zeros((len(samples.values), k), pairs.dtype))
            reach = pairs.reach(limits[own])
            near, clusters, _ = cascade.screen(reach)
            near, clusters = cascade.refine(near, clusters, reach[near])
            table[:, own] = np.inf
            table[:, own][clusters, near] = cascade.costs(near, clusters)
        return table if limits is None else np.minimum(table, limits, out=table)


class Dtw(Elastic):
    @property
    def recurrence(self) -> Recurrence:
        return DtwRecurrence()


class Msm(Elastic):
    @property
    def recurrence(self) -> Recurrence:
        return MsmRecurrence(penalty=float(self.parameters.penalty))
