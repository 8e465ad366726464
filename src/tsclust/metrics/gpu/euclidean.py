"""Exact Euclidean k-means on the GPU."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.assigner import Assigner, Candidates
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.euclidean.mean import EuclideanMean, Norms, rounded_origin
from tsclust.metrics.gpu.card import download
from tsclust.metrics.gpu.distance import true_costs
from tsclust.metrics.gpu.estimates import STEP, to_polar
from tsclust.metrics.gpu.labels import GpuLabels, Labelled
from tsclust.metrics.gpu.lists import list_candidates, list_gains
from tsclust.metrics.gpu.nearest import Bounds, Vectors, find_nearest
from tsclust.metrics.gpu.samples import GpuSamples
from tsclust.metrics.resident_labels import ResidentLabels
from tsclust.parallel.block import Block


class _Samples(GpuSamples[Vectors]):
    def __init__(self, block: Block, origin: Array) -> None:
        super().__init__(block)
        self.origin = rounded_origin(origin, block.dtype)
        self._uploaded_origin = self.card.upload(self.origin)

    def upload_centroids(self, centroids: Array) -> Tensor:
        return self.card.upload(centroids).double()

    def vectors(self, values: Tensor) -> Vectors:
        return Vectors(values=values, polar=to_polar(values, self._uploaded_origin))

    def pair_costs(self, piece: Vectors, centroids: Tensor, rows: Tensor, clusters: Tensor) -> Tensor:
        return true_costs(piece.values, centroids, rows, clusters)

    @property
    def row_bytes(self) -> int:
        return self.block.width * self.block.dtype.itemsize + 2 * (self.block.width + STEP.value) + 32

    def _prepare(self, rows: slice, values: Tensor) -> Vectors:
        return self.vectors(values)


class _EstimatingAssigner(Assigner):
    """Keeps each row's label and gap on the card."""

    def __init__(self, metric: "GpuEuclidean", centroid_rule: CentroidRule | None) -> None:
        super().__init__(metric)
        self._samples, self._centroid_rule = metric.samples, centroid_rule
        self._centroids: Tensor | None = None  # that the bounds are of

    def assign(self, centroids: Array) -> Array:
        labels = np.empty(self.distance.block.count, np.int32)
        for run, _, nearest in self._nearest(centroids):
            download(nearest, labels[run])
        return labels

    def resident_labels(self, k: int) -> ResidentLabels | None:
        rule = self._centroid_rule
        return GpuLabels(self._samples, k, self._nearest, rule) if isinstance(rule, EuclideanMean) else None

    def inertia_terms(self, centroids: Array) -> Array:
        return self._samples.inertia_terms(self._samples.costs_on_card(centroids, self._bounds.labels))

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        return list_gains(self._samples, centroids, limits)

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        return list_candidates(self._samples, centroids, rows, weights, lowest, highest)

    def _nearest(self, centroids: Array) -> Labelled:
        """Yield each piece's rows, values and nearest centroids."""
        samples = self._samples
        vectors = samples.vectors(samples.upload_centroids(centroids))
        before, self._centroids = self._centroids, vectors.values
        if before is None or len(before) != len(centroids):
            before, gaps = vectors.values, vectors.values.new_zeros(samples.block.count)
            self._bounds = Bounds(labels=torch.zeros_like(gaps, dtype=torch.int32), gaps=gaps)
        drifts = torch.linalg.vector_norm(vectors.values - before, dim=1)
        for run, piece in samples.pieces():
            bounds = Bounds(labels=self._bounds.labels[run], gaps=self._bounds.gaps[run])
            find_nearest(samples.card, piece, vectors, drifts, bounds)
            yield run, piece.values, bounds.labels


class GpuEuclidean(Metric):
    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        return _EstimatingAssigner(self, centroid_rule) if self.prune else Assigner(self)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return EuclideanMean(self.block, k, value_range, self._norms, self.samples.move_rows)

    def costs(self, centroids: Array, labels: Array) -> Array:
        return self.samples.costs(centroids, labels)

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        return self.samples.table(centroids, rows, limits)

    @cached_property
    def samples(self) -> _Samples:
        return _Samples(self.block, self.parameters.origin)

    @cached_property
    def _norms(self) -> Norms:
        origin = self.samples.origin
        return Norms(origin, self.costs(origin[None], np.zeros(self.block.count, np.int32)))
