"""Supplies `pruning` with the GPU's kernels for DTW. The bounds stay on the card."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
import triton.language as tl
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.elastic.cascade import Targets
from tsclust.metrics.elastic.pairs import Pairs
from tsclust.metrics.gpu.band import LANES, Series, fill
from tsclust.metrics.gpu.card import INTERPRETED, kernel, launch, to_host
from tsclust.metrics.gpu.samples import PAIR_BYTES, GpuSamples, pairs_where
from tsclust.metrics.pair_kernels import SPARE_BYTES, PairBatch, PairKernels


@kernel
def _keogh(
    values, lengths, ranges, first_envelopes, own, rows, clusters, lower, reach, is_kept, error,
    channels, stride, envelope_count, k, count, TILE: tl.constexpr,
):  # fmt: skip
    """Raise the pairs' bounds to LB_Keogh, less its relative `error`, and mark those still within reach.

    `ranges` is (width, 2, envelopes). `own` gives the batch's rows among the `values`.
    """
    pair = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    row, cluster = tl.load(rows + pair, pair < count, 0), tl.load(clusters + pair, pair < count, 0)
    series = tl.load(own + row)
    length = tl.load(lengths + series)
    sample, lowest = values + series, ranges + tl.load(first_envelopes + length) + cluster
    width, cost = length * channels, tl.zeros((TILE,), values.dtype.element_ty)
    for column in tl.range(tl.max(width), loop_unroll_factor=8):
        value = tl.load(sample)
        outside = value - tl.minimum(tl.maximum(value, tl.load(lowest)), tl.load(lowest + envelope_count))
        cost += tl.where(column < width, outside * outside, 0)
        sample, lowest = sample + stride, lowest + 2 * envelope_count
    root, entry = tl.sqrt(cost), lower + row * k + cluster
    bound = tl.maximum(tl.load(entry), root * (1 - tl.cast(error, root.dtype)))
    tl.store(entry, bound, pair < count)
    tl.store(is_kept + pair, bound <= tl.load(reach + row), pair < count)


class DtwSamples(GpuSamples[Series]):
    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs.block)
        self.pairs = pairs
        self.bound_bytes = max(SPARE_BYTES, pairs.block.width * pairs.dtype.itemsize)  # that a row may keep

    def upload_centroids(self, centroids: Array) -> Tensor:
        return self.card.upload(self.pairs.centroids(centroids).values.T)

    def pair_costs(self, piece: Series, centroids: Tensor, rows: Tensor, clusters: Tensor) -> Tensor:
        costs = centroids.new_empty(len(rows))
        for batch in self.card.batches(len(rows), (piece.band + 2) * centroids.itemsize):
            costs[batch] = fill(piece, centroids, rows[batch], clusters[batch])
        return costs

    @property
    def row_bytes(self) -> int:
        return 3 * self.bound_bytes

    def _prepare(self, rows: slice, values: Tensor) -> Series:
        pairs = self.pairs
        lengths, steps, radius = pairs.lengths[rows], pairs.parameters.length, pairs.radius
        origin = self.card.upload(np.resize(pairs.parameters.origin, self.block.width).astype(pairs.dtype))
        shortest, longest = int(lengths.min()), int(lengths.max())
        below = min(radius + max(0, steps - shortest), steps - 1)
        above = min(radius + max(0, longest - steps), longest - 1)
        return Series(
            values=values,
            origin=origin,
            shifted=origin.new_empty(values.T.shape).copy_(values.T).sub_(origin[:, None]),
            lengths=self.card.upload(lengths),
            channels=self.block.channels,
            radius=radius,
            below=below,
            band=below + above + 1,
            longest=longest,
            is_fenced=shortest < longest,
        )


class _Targets:
    """One set of centroids on the card, with their envelopes."""

    def __init__(self, samples: DtwSamples, centroids: Array) -> None:
        self.samples, self._centroids = samples, centroids
        self.uploaded = samples.upload_centroids(centroids)

    @cached_property
    def envelopes(self) -> tuple[Tensor, Tensor]:
        """Return the envelopes as `_keogh` reads them, and the first of those for each length."""
        card = self.samples.card
        ranges, class_of_length = Targets(self.samples.pairs, self._centroids).envelopes
        turned = card.upload(ranges).permute(3, 2, 0, 1).flatten(2).contiguous()
        return turned, card.upload(class_of_length * len(self._centroids))


class _Batch(PairBatch):
    """`rows` are the batch's in the piece `series`."""

    def __init__(self, targets: _Targets, series: Series, rows: Tensor, places: slice, lower: Tensor) -> None:
        super().__init__(places, lower)
        self._targets, self._series, self._rows = targets, series, rows

    def costs(self, rows: Tensor, clusters: Tensor) -> Tensor:
        targets = self._targets
        return targets.samples.pair_costs(self._series, targets.uploaded, self._rows[rows], clusters).double()

    def screen(self, reach: Tensor, drifts: Array | None = None) -> tuple[Tensor, Tensor, int]:
        samples, lower = self._targets.samples, self.lower
        if drifts is not None:
            lower.sub_(samples.card.upload(drifts)).mul_(samples.pairs.shrink)
        rows, clusters = pairs_where(lower <= reach[:, None])
        series, is_kept = self._series, rows.new_empty(len(rows), dtype=torch.bool)
        ranges, first_envelopes = self._targets.envelopes
        arrays = series.shifted, series.lengths, ranges, first_envelopes, self._rows, rows, clusters
        sizes = series.channels, len(series.lengths), ranges.shape[2], lower.shape[1]
        launch(_keogh, len(rows), 4 * LANES, *arrays, lower, reach, is_kept, 1 - samples.pairs.shrink, *sizes)
        (kept,) = torch.where(is_kept)
        return rows[kept], clusters[kept], len(rows) - len(kept)


class DtwKernels(PairKernels):
    xp = torch
    has_cheap_bound = True
    lanes = 16 if INTERPRETED else 2**16

    def __init__(self, samples: DtwSamples) -> None:
        super().__init__(samples.block, samples.pairs.dtype)
        self._samples = samples
        self.slack, self.shrink = samples.pairs.slack, samples.pairs.shrink

    def visit(self, centroids: Array, rows: Array | None, work: Callable[[PairBatch], None]) -> None:
        samples, card, k = self._samples, self._samples.card, len(centroids)
        targets = _Targets(samples, centroids)
        for run, series in samples.pieces(slice(None) if rows is None else slice(rows[0], rows[-1] + 1)):
            kept = self._kept_bounds(run, k, targets.uploaded)
            first, last = (run.start, run.stop) if rows is None else rows.searchsorted([run.start, run.stop])
            for batch in card.batches(int(last - first), k * PAIR_BYTES):
                places = slice(int(first) + batch.start, int(first) + batch.stop)
                own = card.numbers(batch) if rows is None else self.upload(rows[places] - run.start)
                if kept is None:
                    lower = targets.uploaded.new_zeros((len(own), k))
                else:
                    lower = kept[batch if rows is None else own]
                work(_Batch(targets, series, own, places, lower))
                if kept is not None and rows is not None:
                    kept[own] = lower

    def drifts(self, before: Array, after: Array) -> Array:
        return self._samples.pairs.drifts(before, after)

    def bounds_of(self, costs: Tensor) -> Tensor:
        return costs.sqrt()

    def reset_bounds(self, k: int) -> None:
        self._lower.clear()

    def upload(self, array: Array) -> Tensor:
        return self._samples.card.upload_for_indexing(array)

    def download(self, array: Tensor) -> Array:
        return to_host(array)

    def put(self, table: Tensor, positions: Tensor, values: Tensor) -> None:
        table.view(-1)[positions] = values.to(table.dtype)

    def keep_least(self, pairs: tuple[Tensor, Tensor], found: Tensor, labels: Tensor, costs: Tensor) -> None:
        rows, clusters = pairs
        least = costs.scatter_reduce(0, rows, found, "amin")
        nobody = torch.iinfo(labels.dtype).max
        labels.masked_fill_(costs > least, nobody)
        labels.scatter_reduce_(0, rows, clusters.masked_fill(found > least[rows], nobody), "amin")
        costs.copy_(least)

    def _kept_bounds(self, run: slice, k: int, like: Tensor) -> Tensor | None:
        """Return the (rows, k) bounds of a piece that stays on the card, if there is room for them."""
        samples = self._samples
        fits = k * like.itemsize <= samples.bound_bytes
        if run.start not in self._lower and samples.is_kept(run) and fits and samples.card.has_room:
            self._lower[run.start] = like.new_zeros((run.stop - run.start, k))
        return self._lower.get(run.start)
