"""Exact Euclidean k-means on the GPU: estimates label most rows, and the true distance decides the rest."""

import math
from functools import cached_property
from typing import NamedTuple

import torch
import triton.language as tl
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.euclidean import Euclidean, distance
from tsclust.metrics.gpu.card import INTERPRETED, kernel, launch
from tsclust.metrics.gpu.estimates import STEP, Estimates, Polar, to_polar
from tsclust.metrics.gpu.metric import PAIR_BYTES, GpuMetric, pairs_where

PAIRS = 2048 if INTERPRETED else 32
SUMS = tl.constexpr(distance.WIDTH)
FOLDS = tl.constexpr(int(math.log2(distance.WIDTH)))


@kernel
def _true_costs(values, centroids, rows, clusters, costs, width, count, TILE: tl.constexpr):
    """The additions of `euclidean.distance`, in the same order."""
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


class GpuEuclidean(GpuMetric[_Piece], Euclidean):
    def upload_centroids(self, centroids: Array) -> Tensor:
        return self.card.upload(centroids).double()

    def _assign_pruned(self, centroids: Array) -> Array:
        """No bounds are carried: a pass over the directions costs about as much as one over bounds."""
        uploaded = self.upload_centroids(centroids)
        polar = to_polar(self.card, uploaded, self._uploaded_origin)
        for run, piece in self.pieces():
            estimates = Estimates(piece.polar, polar)
            for batch in self.card.batches(len(estimates.tied), len(centroids) * PAIR_BYTES):
                tied = estimates.tied[batch]
                near, clusters = pairs_where(estimates.candidates(tied))
                table = uploaded.new_full((len(tied), len(centroids)), math.inf)
                table[near, clusters] = self._pair_costs(piece, uploaded, tied[near], clusters)
                estimates.labels[tied] = table.argmin(dim=1).int()
            self._labels[run] = estimates.labels
        return self._labels.numpy()

    def _pair_costs(self, piece: _Piece, centroids: Tensor, rows: Tensor, clusters: Tensor) -> Tensor:
        costs = centroids.new_empty(len(rows))
        launch(
            _true_costs, len(rows), PAIRS, piece.values, centroids, rows, clusters, costs, self.block.width
        )
        return costs

    def _prepare(self, rows: slice, values: Tensor) -> _Piece:
        return _Piece(values, to_polar(self.card, values, self._uploaded_origin))

    def _stored_values(self, piece: _Piece) -> Tensor:
        return piece.values

    @property
    def _row_bytes(self) -> int:
        return self.block.width * self.block.dtype.itemsize + 2 * (self.block.width + STEP.value) + 32

    @cached_property
    def _uploaded_origin(self) -> Tensor:
        return self.card.upload(self._origin)

    @cached_property
    def _labels(self) -> Tensor:
        """On the host, pinned so that they arrive at the bus's full speed."""
        return torch.empty(self.block.count, dtype=torch.int32, pin_memory=not INTERPRETED)
