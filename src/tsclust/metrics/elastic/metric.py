"""The metric that DTW and MSM share: prune with bounds, and queue what survives for the lanes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.metrics.base import CachedBounds, Candidates, CentroidRule, Metric, MetricParameters, ValueRange
from tsclust.metrics.elastic.barycentre import Barycentre
from tsclust.metrics.elastic.bounds import drift_bounds, settle
from tsclust.metrics.elastic.cascade import Cascade
from tsclust.metrics.elastic.loading import Series
from tsclust.metrics.elastic.pairs import LONG_PAIR, Pairs, block_lengths, series_lengths
from tsclust.metrics.mean import Mean
from tsclust.parallel.block import Block
from tsclust.settings import ClusterSettings, amount_of
from tsclust.simd.lanes import padded

BATCH_PAIRS = 2**21
FEW_PAIRS = 256  # short ones are all measured sooner than their bounds are made
LONGEST_SERIES = 1_000_000  # values; each thread holds a few series for every lane
FLOAT32_RANGE = (1e-10, 1e13)  # of the largest magnitude, within which sums of squares are safe


class Elastic(Metric):
    _carried: CachedBounds | None = None
    _contested: CachedBounds | None = None  # as `_carried`, for `candidates`, without the costs
    _barycentre: Barycentre | None = None
    _is_calm = False  # few labels changed in the last assignment

    @property
    def penalty(self) -> float | None:
        """Of a step that does not advance both series. None is DTW."""
        return None

    @classmethod
    def fit_parameters(
        cls, block: Block, settings: ClusterSettings, value_range: ValueRange, length: int | None
    ) -> MetricParameters:
        """Centroids take the median length of the samples, unless `length` is given."""
        if block.width > LONGEST_SERIES:
            raise UserError(
                f"A sample has {block.width:,} values, and {settings.metric} takes up to {LONGEST_SERIES:,}. "
                "Shorten the series with preprocess.length."
            )
        counts = block.grid.sample_group.allreduce(
            np.bincount(block_lengths(block), minlength=block.length + 1)
        )
        lengths = np.flatnonzero(counts)
        if settings.centroid == "mean":
            if lengths[0] < block.length:
                raise UserError(
                    "cluster.centroid: a plain mean needs series of one length. "
                    "Leave the key out, or set preprocess.length."
                )
            length = block.length
        plain = super().fit_parameters(block, settings, value_range, length)
        # One shift a channel, where the values lie farther from zero than from one another.
        typical = plain.origin.reshape(block.length, -1)[: lengths[0]]
        middle = np.sort(typical, axis=0)[len(typical) // 2]
        is_plain = FLOAT32_RANGE[0] < value_range.largest.max() < FLOAT32_RANGE[1]
        return replace(
            plain,
            length=length or int(np.searchsorted(counts.cumsum(), block.sample_count / 2)),
            origin=np.where(np.abs(middle) > 4 * np.ptp(typical, axis=0), middle, 0.0),
            radius=amount_of(settings.window, int(lengths[-1])),
            precision=block.dtype.name if is_plain else "float64",
            centroid=settings.centroid,
            penalty=settings.msm_cost,
        )

    def as_centroids(self, samples: Array) -> Array:
        """Stretched to the centroids' length."""
        steps, channels = self.parameters.length, self.parameters.channels
        lengths = series_lengths(samples, channels)[:, None]
        places = np.arange(steps) * (lengths - 1) / max(steps - 1, 1)
        before, rows = places.astype(np.int64), np.arange(len(samples))[:, None]
        series = samples.reshape(len(samples), -1, channels)
        first, second = series[rows, before], series[rows, np.minimum(before + 1, lengths - 1)]
        return (first + (places - before)[..., None] * (second - first)).reshape(len(samples), -1)

    def distances(self, costs: Array) -> Array:
        return self._pairs.distances(costs)

    @property
    def pair_work(self) -> float:
        return self.block.width * min(2 * self.parameters.radius + 1, self.block.length) / 2

    def to_samples(self, samples: Array) -> Array:
        """Each takes its turn as a centroid of its own length."""
        channels, table = self.block.channels, np.empty((len(samples), self.block.count))
        lengths = series_lengths(samples, channels)
        for length in np.unique(lengths).tolist():
            metric = type(self)(self.block, replace(self.parameters, length=length))
            table[lengths == length] = metric.table(
                samples[lengths == length, : length * channels], slice(None)
            )
        return table

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        self._carried = None  # a new fit's centroids have nothing to do with the last one's
        if self.parameters.centroid == "mean":
            return _WarpedMean(self, k, value_range)
        self._barycentre = Barycentre(self._pairs, k, value_range)
        return self._barycentre

    def costs(self, centroids: Array, labels: Array) -> Array:
        last = self._carried
        if last and last.is_of(centroids, labels):
            return last.costs.copy()
        shifted, costs = self._pairs.centroids(centroids), np.empty(self.block.count)
        for rows, samples in self._batches(slice(None), 1):
            costs[rows] = self._pairs.costs(samples, shifted, np.arange(len(samples.values)), labels[rows])
        return costs

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        first, last, _ = rows.indices(self.block.count)
        pairs, k, cascade = self._pairs, len(centroids), Cascade(self._pairs, centroids)
        table = np.empty((k, last - first))
        for batch, samples in self._batches(rows, k):
            own = slice(batch.start - first, batch.stop - first)
            if limits is None or not self.prune:
                pairs.fill_table(samples, cascade.shifted, table[:, own])
                continue
            reach, lower = pairs.reach(limits[own]), np.zeros((len(samples.values), k), pairs.dtype)
            near, clusters, _ = cascade.screen(samples, reach, lower)
            near, clusters = cascade.sift(samples, near, clusters, reach[near], lower)
            table[:, own] = np.inf
            table[:, own][clusters, near] = pairs.costs(samples, cascade.shifted, near, clusters)
        return table if limits is None else np.minimum(table, limits, out=table)

    def _assign_pruned(self, centroids: Array) -> Array:
        pairs, k = self._pairs, len(centroids)
        if self.block.count * k <= FEW_PAIRS and pairs.cells < LONG_PAIR:
            table = self.table(centroids, slice(None))
            self._carried = CachedBounds(
                centroids.copy(), table.argmin(axis=0).astype(np.int32), table.min(axis=0), None
            )
            self.pair_counts.update(previous_centroid=0, carried_bounds=0, lb_keogh=0, computed=table.size)
            return self._carried.labels
        cascade = Cascade(pairs, centroids)
        last, drifts = self._advance(self._carried, centroids)
        is_fresh, before, aligned = last is not self._carried, last.labels.copy(), None
        # Averaging would align most of these pairs again, so that may as well give their costs.
        if self._is_calm and not is_fresh and self._barycentre and self._barycentre.k == k:
            aligned = self._barycentre.align(centroids, before)
        for batch, samples in self._batches(slice(None), k):
            labels, costs, rows = last.labels[batch], last.costs[batch], np.arange(len(samples.values))
            lower = np.zeros((len(rows), k), pairs.dtype) if last.lower is None else last.lower[batch]
            if is_fresh:  # the least LB_Keogh stands in for a previous centroid
                cascade.screen(samples, np.zeros(len(rows)), lower)
                labels[:] = lower.argmin(axis=1)
            costs[:] = (
                pairs.costs(samples, cascade.shifted, rows, labels) if aligned is None else aligned[batch]
            )
            lower[rows, labels], reach = np.inf, pairs.reach(costs)
            near, clusters, ruled_out = cascade.screen(samples, reach, lower, drifts)
            lower[rows, labels] = pairs.distances(costs)
            skipped = lower.size - len(rows) - len(near)
            ruled_out = skipped if is_fresh else ruled_out
            self.pair_counts.update(
                previous_centroid=len(rows),
                carried_bounds=skipped - ruled_out,
                lb_keogh=ruled_out,
                computed=len(near),
            )
            near, clusters = cascade.sift(samples, near, clusters, reach[near], lower)
            self._settle(samples, cascade.shifted, near, clusters, lower, labels, costs)
        self._carried = last._replace(centroids=centroids.copy())
        # A row that changes its label is aligned twice more; measuring one is a third of aligning it.
        changed = int(np.count_nonzero(before != last.labels))
        self._is_calm = padded(2 * changed, pairs.lanes) < len(before) / 3
        return last.labels

    def _settle(
        self,
        samples: Series,
        centroids: Series,
        near: Array,
        clusters: Array,
        lower: Array,
        labels: Array,
        costs: Array,
    ) -> None:
        """Give each row the nearest of its own centroid and those listed."""
        pairs, k = self._pairs, lower.shape[1]

        def measure(rows: Array, others: Array) -> None:
            found = pairs.costs(samples, centroids, rows, others)
            lower.put(rows * k + others, pairs.distances(found))
            settle(rows, others, found, labels, costs)

        if len(near) > max(len(labels), 4 * pairs.lanes):  # each row's likeliest may rule its others out
            is_likeliest = clusters == lower.argmin(axis=1).take(near)
            measure(near.compress(is_likeliest), clusters.compress(is_likeliest))
            is_left = ~is_likeliest & (lower.take(near * k + clusters) <= pairs.reach(costs).take(near))
            near, clusters = near.compress(is_left), clusters.compress(is_left)
        if len(near):
            measure(near, clusters)

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        if not self.prune:
            return super().candidates(centroids, rows, weights, lowest, highest)
        pairs, k, cascade, found = self._pairs, len(centroids), Cascade(self._pairs, centroids), []
        last, drifts = self._advance(self._contested, centroids)
        if last.lower is not None and drifts.any():  # for all rows, since they are not all asked for
            np.subtract(last.lower, drifts, out=last.lower, casting="same_kind")
            np.multiply(last.lower, pairs.shrink, out=last.lower, casting="same_kind")
        self._carried, self._contested = None, last._replace(centroids=centroids.copy())
        for batch, every in self._batches(slice(int(rows[0]), int(rows[-1]) + 1), k):
            places = np.arange(*np.searchsorted(rows, (batch.start, batch.stop)))
            own, each = rows[places], np.arange(len(places))
            samples = pairs.samples(own, every.values[own - batch.start])
            lower = np.zeros((len(own), k), pairs.dtype) if last.lower is None else last.lower[own]
            labels, scales = last.labels[own], weights[places]
            costs = pairs.costs(samples, cascade.shifted, each, labels)
            best = costs * scales + highest[labels]
            ceiling = best + 1e-15 * (np.abs(best) + np.abs(lowest).max())  # for the rounding of such sums
            lower[each, labels] = np.inf
            near, clusters, _ = cascade.screen(samples, pairs.reach((ceiling - lowest.min()) / scales), lower)
            reach = pairs.reach((ceiling[near] - lowest[clusters]).clip(0) / scales[near])
            is_open = lower[near, clusters] <= reach
            near, clusters = cascade.sift(samples, near[is_open], clusters[is_open], reach[is_open], lower)
            costs = np.append(costs, pairs.costs(samples, cascade.shifted, near, clusters))
            near, clusters = np.append(each, near).astype(np.int32), np.append(labels, clusters)
            lower[near, clusters] = pairs.distances(costs)
            settle(near, clusters, costs * scales[near] + highest[clusters], labels, best)
            last.labels[own] = labels
            if last.lower is not None:
                last.lower[own] = lower
            order = np.argsort(near * k + clusters, kind="stable")
            found.append((places[near[order]].astype(np.int32), clusters[order], costs[order]))
        return Candidates(last.labels[rows], *map(np.concatenate, zip(*found, strict=True)))

    def _advance(self, last: CachedBounds | None, centroids: Array) -> tuple[CachedBounds, Array]:
        """What was carried, or a fresh start, and how much each centroid's move can change a distance."""
        pairs, k = self._pairs, len(centroids)
        if last is None or len(last.centroids) != k:
            return CachedBounds.afresh(self.block, centroids, pairs.dtype), np.zeros(k)
        moves = pairs.centroids(centroids).values.astype(np.float64) - pairs.centroids(last.centroids).values
        moves = moves.reshape(k, self.parameters.length, -1)
        return last, drift_bounds(moves, self.block.length, pairs.band, self.penalty is None) / pairs.shrink

    def _batches(self, rows: slice, k: int) -> Iterator[tuple[slice, Series]]:
        step = max(self._pairs.lanes, BATCH_PAIRS // k)
        for chunk, values in self.block.chunks(rows):
            for start in range(0, len(values), step):
                batch = slice(chunk.start + start, min(chunk.start + start + step, chunk.stop))
                yield batch, self._pairs.samples(batch, values[start : start + step])

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self.block, self.parameters, self.penalty)


class _WarpedMean(Mean):
    may_cycle = True  # the mean does not minimise a warping distance
