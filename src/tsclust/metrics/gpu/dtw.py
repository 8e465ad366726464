"""DTW k-means on the GPU. It prunes with the CPU's logic, and averages into the CPU's sums."""

from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.base import ValueRange
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.elastic.recurrence import DtwRecurrence, Recurrence
from tsclust.metrics.elastic.warping import WarpedMean, Warping
from tsclust.metrics.gpu.barycentre import GpuBarycentre
from tsclust.metrics.gpu.cascade import DtwKernels, DtwSamples
from tsclust.metrics.gpu.labels import GpuLabels, Labelled
from tsclust.metrics.gpu.lists import list_gains
from tsclust.metrics.pruning import BoundedAssigner
from tsclust.metrics.resident_labels import ResidentLabels


class GpuDtw(Warping):
    @property
    def recurrence(self) -> Recurrence:
        return DtwRecurrence()

    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        return _ListingAssigner(self, centroid_rule) if self.prune else Assigner(self)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        if self.parameters.centroid == "mean":
            return WarpedMean(self.block, k, value_range, self.samples.move_rows)
        return GpuBarycentre(self.samples, k, value_range)

    def costs(self, centroids: Array, labels: Array) -> Array:
        return self.samples.costs(centroids, labels)

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        return self.samples.table(centroids, rows, limits)

    @cached_property
    def samples(self) -> DtwSamples:
        return DtwSamples(self.pairs)


class _ListingAssigner(BoundedAssigner):
    def __init__(self, metric: GpuDtw, centroid_rule: CentroidRule | None) -> None:
        super().__init__(metric, DtwKernels(metric.samples), centroid_rule)
        self._samples = metric.samples

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        return list_gains(self._samples, centroids, limits)

    def resident_labels(self, k: int) -> ResidentLabels | None:
        rule = self._centroid_rule
        if not isinstance(rule, GpuBarycentre | WarpedMean):
            return None
        mean = rule if isinstance(rule, WarpedMean) else None
        return GpuLabels(self._samples, k, self._nearest, mean)

    def inertia_terms(self, centroids: Array) -> Array:
        return np.empty(0) if self._costs is None else self._samples.inertia_terms(self._costs)

    def _nearest(self, centroids: Array) -> Labelled:
        labels = self.assign_on_device(centroids)
        if isinstance(self._centroid_rule, GpuBarycentre):
            return [(slice(0, len(labels)), None, labels)]
        return ((run, piece.values, labels[run]) for run, piece in self._samples.pieces())
