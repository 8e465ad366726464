"""Exact Euclidean k-means on the GPU: estimates label most rows, and the true distance decides the rest."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import triton.language as tl
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.assigner import Assigner, Candidates
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.distance import Distance
from tsclust.metrics.euclidean import distance
from tsclust.metrics.euclidean.mean import EuclideanMean, Norms, rounded_origin
from tsclust.metrics.gpu.card import INTERPRETED, download, kernel, launch
from tsclust.metrics.gpu.estimates import STEP, Estimates, Polar, to_polar
from tsclust.metrics.gpu.labels import GpuLabels, Labelled
from tsclust.metrics.gpu.lists import list_candidates, list_gains
from tsclust.metrics.gpu.samples import PAIR_BYTES, GpuSamples, pairs_where
from tsclust.metrics.resident_labels import ResidentLabels
from tsclust.parallel.block import Block

PAIRS = 2048 if INTERPRETED else 32
SUMS = tl.constexpr(distance.WIDTH)
FOLDS = tl.constexpr(int(math.log2(distance.WIDTH)))


@kernel
def _true_costs(values, centroids, rows, clusters, costs, width, count, TILE: tl.constexpr):
    """Make the additions of `euclidean.distance`, in the same order."""
    pair = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    sample = values + tl.load(rows + pair, pair < count, 0).to(tl.int64)[:, None] * width
    centroid = centroids + tl.load(clusters + pair, pair < count, 0).to(tl.int64)[:, None] * width
    running = tl.zeros((TILE, SUMS), tl.float64)
    for first in range(0, width, SUMS):
        column = first + tl.arange(0, SUMS)[None, :]
        value = tl.load(sample + column, column < width, 0).to(tl.float64)
        difference = value - tl.load(centroid + column, column < width, 0)
        running += difference * difference
    for _ in tl.static_range(FOLDS):  # a sum of two has no order to choose
        running = tl.sum(tl.reshape(running, (TILE, 2, running.shape[1] // 2)), 1)
    tl.store(costs + pair[:, None], running, (pair < count)[:, None])


class _Piece(NamedTuple):
    values: Tensor
    polar: Polar


class _Samples(GpuSamples[_Piece]):
    def __init__(self, block: Block, origin: Array) -> None:
        super().__init__(block)
        self.origin = rounded_origin(origin, block.dtype)
        self._uploaded_origin = self.card.upload(self.origin)

    def upload_centroids(self, centroids: Array) -> Tensor:
        return self.card.upload(centroids).double()

    def polar(self, vectors: Tensor) -> Polar:
        return to_polar(self.card, vectors, self._uploaded_origin)

    def pair_costs(self, piece: _Piece, centroids: Tensor, rows: Tensor, clusters: Tensor) -> Tensor:
        costs = centroids.new_empty(len(rows))
        launch(
            _true_costs, len(rows), PAIRS, piece.values, centroids, rows, clusters, costs, self.block.width
        )
        return costs

    def nearest(self, centroids: Array) -> Labelled:
        """Yield each piece's rows, values and nearest centroids."""
        uploaded = self.upload_centroids(centroids)
        polar = self.polar(uploaded)
        for run, piece in self.pieces():
            estimates = Estimates(piece.polar, polar)
            for batch in self.card.batches(len(estimates.tied), len(centroids) * PAIR_BYTES):
                tied = estimates.tied[batch]
                near, clusters = pairs_where(estimates.candidates(tied))
                table = uploaded.new_full((len(tied), len(centroids)), math.inf)
                table[near, clusters] = self.pair_costs(piece, uploaded, tied[near], clusters)
                estimates.labels[tied] = table.argmin(dim=1).int()
            yield run, piece.values, estimates.labels

    @property
    def row_bytes(self) -> int:
        return self.block.width * self.block.dtype.itemsize + 2 * (self.block.width + STEP.value) + 32

    def _prepare(self, rows: slice, values: Tensor) -> _Piece:
        return _Piece(values=values, polar=self.polar(values))

    def _stored_values(self, piece: _Piece) -> Tensor:
        return piece.values


class _EstimatingAssigner(Assigner):
    """Keeps no bounds, since a pass over them would take as long as one over the half-precision rows."""

    def __init__(self, metric: Distance, samples: _Samples) -> None:
        super().__init__(metric)
        self._samples = samples

    def assign(self, centroids: Array) -> Array:
        labels = np.empty(self.distance.block.count, np.int32)
        for run, _, nearest in self._samples.nearest(centroids):
            download(nearest, labels[run])
        return labels

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        return list_gains(self._samples, centroids, limits)

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        return list_candidates(self._samples, centroids, rows, weights, lowest, highest)


class _GpuMean(EuclideanMean):
    def __init__(self, samples: _Samples, k: int, value_range: ValueRange, norms: Norms) -> None:
        super().__init__(samples.block, k, value_range, norms, samples.move_rows)
        self._samples = samples

    def resident_labels(self) -> ResidentLabels:
        masses = None if self._block.weights is None else self._masses
        return GpuLabels(self._samples, self._samples.nearest, self._sums, masses)


class GpuEuclidean(Metric):
    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        return _EstimatingAssigner(self, self.samples) if self.prune else Assigner(self)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return _GpuMean(self.samples, k, value_range, self._norms)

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
