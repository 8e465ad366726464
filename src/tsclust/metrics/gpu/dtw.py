"""DTW k-means on the GPU. It prunes with the CPU's bounds, and averages into the CPU's sums."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
import triton.language as tl
from torch import Tensor

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.metrics.base import SPARE_BYTES, CentroidRule, Moves, ValueRange
from tsclust.metrics.dtw import Dtw
from tsclust.metrics.elastic.barycentre import Barycentre
from tsclust.metrics.elastic.cascade import Cascade
from tsclust.metrics.gpu.band import LANES, Series, fill
from tsclust.metrics.gpu.card import INTERPRETED, download, kernel, launch
from tsclust.metrics.gpu.metric import PAIR_BYTES, GpuMetric, all_pairs, pairs_where
from tsclust.metrics.gpu.paths import align, trail_bytes
from tsclust.metrics.gpu.sums import add_rows

Measure = Callable[[Tensor, Tensor], Tensor]  # of pairs: rows and clusters


@kernel
def _keogh(values, rows, widths, ranges, envelopes, costs, stride, k, count, TILE: tl.constexpr):
    """LB_Keogh, squared. `ranges` is (width, 2, k), and a pair has its own width and envelope."""
    pair = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    sample = values + tl.load(rows + pair, pair < count, 0)
    lowest = ranges + tl.load(envelopes + pair, pair < count, 0)
    width = tl.load(widths + pair, pair < count, 0)
    cost = tl.zeros((TILE,), values.dtype.element_ty)
    for column in tl.range(tl.max(width), loop_unroll_factor=4):
        value = tl.load(sample)
        outside = tl.maximum(tl.maximum(value - tl.load(lowest + k), tl.load(lowest) - value), 0)
        cost += tl.where(column < width, outside * outside, 0)
        sample, lowest = sample + stride, lowest + 2 * k
    tl.store(costs + pair, cost, pair < count)


class GpuDtw(GpuMetric[Series], Dtw):
    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        if self.parameters.centroid == "mean":
            return super().centroid_rule(k, value_range)
        return _GpuBarycentre(self, k, value_range)

    def upload_centroids(self, centroids: Array) -> Tensor:
        return self.card.upload(self._pairs.centroids(centroids).values.T)

    def costs(self, centroids: Array, labels: Array) -> Array:
        if self._carried and self._carried.is_of(centroids, labels):
            return self._carried.costs.copy()
        return super().costs(centroids, labels)

    def _assign_pruned(self, centroids: Array) -> Array:
        card, k = self.card, len(centroids)
        if not self.block.count:
            return np.empty(0, np.int32)
        last, drifts = self._advance(self._carried, centroids)
        if is_fresh := last is not self._carried:
            self._lower.clear()
        uploaded, keogh = self.upload_centroids(centroids), self._keogh_bounds(centroids)
        for run, series in self.pieces():
            size = run.stop - run.start
            if run.start not in self._lower and k * uploaded.itemsize <= self._bound_bytes and card.has_room:
                self._lower[run.start] = uploaded.new_zeros((size, k))
            for batch in card.batches(size, k * PAIR_BYTES):
                rows, kept = card.numbers(batch), self._lower.get(run.start)
                lower = uploaded.new_zeros((len(rows), k)) if kept is None else kept[batch]
                lower.sub_(card.upload(drifts)).mul_(self._pairs.shrink).clamp_(min=0)
                costs, labels = self._nearest(
                    lambda near, clusters: self._pair_costs(series, uploaded, rows[near], clusters),
                    lambda near, clusters: keogh(series, rows[near], clusters),
                    lower,
                    None if is_fresh else card.upload(last.labels[run][batch]).long(),
                )
                download(costs, last.costs[run][batch])
                download(labels, last.labels[run][batch])
        self._carried = last._replace(centroids=centroids.copy(), lower=None)
        return last.labels

    def _nearest(
        self, measure: Measure, keogh: Measure, lower: Tensor, labels: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The least costs and their labels, given the last `labels`. Raises the (rows, k) `lower` bounds."""
        rows, is_fresh = self.card.numbers(slice(0, len(lower))), labels is None
        if labels is None:  # the least LB_Keogh stands in for a previous centroid
            labels = lower.copy_(keogh(*all_pairs(rows, lower.shape[1])).view_as(lower)).argmin(dim=1)
        own = measure(rows, labels)
        reach = own.sqrt()[:, None] / self._pairs.shrink + self._pairs.reach(np.zeros(1)).item()
        lower[rows, labels], unproven = math.inf, lower.numel() - len(rows)
        if not is_fresh:
            pairs = pairs_where(lower <= reach)
            lower[pairs], unproven = torch.maximum(lower[pairs], keogh(*pairs)), len(pairs[0])
        pairs = pairs_where(lower <= reach)
        found, table = measure(*pairs), torch.full_like(lower, math.inf)
        table[rows, labels], table[pairs] = own, found
        lower[rows, labels], lower[pairs] = own.sqrt(), found.sqrt()
        self.pair_counts.update(
            previous_centroid=len(rows),
            carried_bounds=lower.numel() - len(rows) - unproven,
            lb_keogh=unproven - len(found),
            computed=len(found),
        )
        return table.min(dim=1)

    def _keogh_bounds(self, centroids: Array) -> Callable[[Series, Tensor, Tensor], Tensor]:
        ranges, class_of_length = Cascade(self._pairs, centroids).envelopes
        ranges = self.card.upload(ranges).permute(3, 2, 0, 1).flatten(2).contiguous()
        first_envelopes = self.card.upload(class_of_length * len(centroids))

        def bounds(series: Series, rows: Tensor, clusters: Tensor) -> Tensor:
            lengths, costs = series.lengths[rows], ranges.new_empty(len(rows))
            arrays = rows, lengths * series.channels, ranges, first_envelopes[lengths] + clusters, costs
            launch(_keogh, len(rows), 4 * LANES, series.values, *arrays, len(series.lengths), ranges.shape[2])
            return costs.sqrt_().mul_(self._pairs.shrink)

        return bounds

    def _pair_costs(self, piece: Series, centroids: Tensor, rows: Tensor, clusters: Tensor) -> Tensor:
        costs = centroids.new_empty(len(rows))
        for batch in self.card.batches(len(rows), (piece.band + 2) * centroids.itemsize):
            costs[batch] = fill(piece, centroids, rows[batch], clusters[batch])
        return costs

    def _prepare(self, rows: slice, values: Tensor) -> Series:
        lengths, steps, radius = self._pairs.lengths[rows], self.parameters.length, self._pairs.radius
        origin = self.card.upload(
            np.resize(self.parameters.origin, self.block.width).astype(self._pairs.dtype)
        )
        shifted = origin.new_empty(values.T.shape).copy_(values.T).sub_(origin[:, None])
        shortest, longest = int(lengths.min()), int(lengths.max())
        below = min(radius + max(0, steps - shortest), steps - 1)
        above = min(radius + max(0, longest - steps), longest - 1)
        band = below, below + above + 1, longest, shortest < longest
        return Series(shifted, self.card.upload(lengths), self.block.channels, radius, *band)

    @property
    def _bound_bytes(self) -> int:
        """That a row's carried bounds may take."""
        return max(SPARE_BYTES, self.block.width * self._pairs.dtype.itemsize)

    @property
    def _row_bytes(self) -> int:
        return 2 * self._bound_bytes

    @cached_property
    def _lower(self) -> dict[int, Tensor]:
        """The (rows, k) bounds on distances of the pieces that have room for them, by first row."""
        return {}


class _GpuBarycentre(Barycentre):
    def __init__(self, metric: GpuDtw, k: int, value_range: ValueRange) -> None:
        super().__init__(metric._pairs, k, value_range)
        self._metric = metric

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        metric, card, sums = self._metric, self._metric.card, self._sums[0]
        uploaded = metric.upload_centroids(centroids)
        sums.digits[...] = 0
        for run, series in metric.pieces():
            pair_bytes = trail_bytes(series, metric.parameters.length, self._padded) + PAIR_BYTES
            if LANES * pair_bytes > card.batch_bytes and not INTERPRETED:
                raise UserError(
                    f"The warping paths of series of {series.longest:,} steps, in a band of {series.band:,}, "
                    "do not fit the GPU. Lower cluster.window, or set parallel.device=cpu."
                )
            for batch in card.batches(run.stop - run.start, pair_bytes):
                rows, clusters = card.numbers(batch), card.upload(labels[run][batch]).long()
                found = align(series, uploaded, rows, clusters, self._padded)
                weights = metric.weights_of(np.arange(run.start + batch.start, run.start + batch.stop))
                add_rows(card, sums, found, rows - batch.start, clusters, weights)
        return sums.digits.flatten()
