"""The metric that DTW and MSM share: prune with bounds, and queue what survives for the lanes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.metrics.base import Averager, Carried, Contenders, Extent, Geometry, Metric
from tsclust.metrics.elastic.band import Series
from tsclust.metrics.elastic.barycentre import Barycentre
from tsclust.metrics.elastic.bounds import Envelopes, drift_bounds, make_envelopes, screen, settle
from tsclust.metrics.elastic.pairs import Pairs, block_lengths, series_lengths
from tsclust.metrics.mean import Mean
from tsclust.parallel.block import Block
from tsclust.settings import ClusterSettings, amount_of

BATCH_PAIRS = 2**21
LONGEST_SERIES = 1_000_000  # values; each thread holds a few series for every lane
FLOAT32_RANGE = (1e-10, 1e13)  # of the largest magnitude, within which sums of squares are safe


class Elastic(Metric):
    _carried: Carried | None = None
    _contested: Carried | None = None  # as `_carried`, for `contenders`, without the costs

    @property
    def penalty(self) -> float | None:
        """Of a step that does not advance both series. None is DTW."""
        return None

    @classmethod
    def fit_geometry(
        cls, block: Block, settings: ClusterSettings, extent: Extent, length: int | None
    ) -> Geometry:
        """Centroids take the median length of the samples, unless `length` is given."""
        if block.width > LONGEST_SERIES:
            raise UserError(
                f"A sample has {block.width:,} values, and {settings.metric} takes up to {LONGEST_SERIES:,}. "
                "Shorten the series with preprocess.length."
            )
        counts = block.grid.samples.allreduce(np.bincount(block_lengths(block), minlength=block.length + 1))
        lengths = np.flatnonzero(counts)
        if settings.centroid == "mean":
            if lengths[0] < block.length:
                raise UserError(
                    "cluster.centroid: a plain mean needs series of one length. "
                    "Leave the key out, or set preprocess.length."
                )
            length = block.length
        plain = super().fit_geometry(block, settings, extent, length)
        # One shift a channel, where the values lie farther from zero than from one another.
        typical = plain.origin.reshape(block.length, -1)[: lengths[0]]
        middle = np.sort(typical, axis=0)[len(typical) // 2]
        is_plain = FLOAT32_RANGE[0] < extent.largest.max() < FLOAT32_RANGE[1]
        return replace(
            plain,
            length=length or int(np.searchsorted(counts.cumsum(), block.samples / 2)),
            origin=np.where(np.abs(middle) > 4 * np.ptp(typical, axis=0), middle, 0.0),
            radius=amount_of(settings.window, int(lengths[-1])),
            precision=block.dtype.name if is_plain else "float64",
            centroid=settings.centroid,
            penalty=settings.msm_cost,
        )

    def as_centroids(self, samples: Array) -> Array:
        """Stretched to the centroids' length."""
        steps, channels = self.geometry.length, self.geometry.channels
        lengths = series_lengths(samples, channels)[:, None]
        places = np.arange(steps) * (lengths - 1) / max(steps - 1, 1)
        before, rows = places.astype(np.int64), np.arange(len(samples))[:, None]
        series = samples.reshape(len(samples), -1, channels)
        first, second = series[rows, before], series[rows, np.minimum(before + 1, lengths - 1)]
        return (first + (places - before)[..., None] * (second - first)).reshape(len(samples), -1)

    @property
    def pair_work(self) -> float:
        return self.block.width * min(2 * self.geometry.radius + 1, self.block.length) / 2

    def to_samples(self, samples: Array) -> Array:
        """Each takes its turn as a centroid of its own length."""
        channels, table = self.block.channels, np.empty((len(samples), self.block.count))
        lengths = series_lengths(samples, channels)
        for length in np.unique(lengths).tolist():
            metric = type(self)(self.block, replace(self.geometry, length=length))
            table[lengths == length] = metric.table(
                samples[lengths == length, : length * channels], slice(None)
            )
        return table

    def averager(self, k: int, extent: Extent) -> Averager:
        if self.geometry.centroid == "mean":
            return _WarpedMean(self, k, extent)
        return Barycentre(self._pairs, k, extent)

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
        k, shifted = len(centroids), self._pairs.centroids(centroids)
        table = np.empty((k, last - first))
        table[...] = np.inf if limits is None else limits
        envelopes = self._envelopes(shifted) if limits is not None and self.prune and last > first else None
        for batch, samples in self._batches(rows, k):
            count, part = len(samples.values), table[:, batch.start - first : batch.stop - first]
            if envelopes is None:
                # The lanes keep their samples while the centroids pass by.
                lanes, order = (
                    self._pairs.lanes,
                    np.arange(count)[self._pairs.by_length(samples, np.arange(count))],
                )
                tiles = np.resize(order, (-(-count // lanes), 1, lanes)) if count > 8 * lanes else order
                near, clusters = (side.ravel() for side in np.broadcast_arrays(tiles, np.arange(k)[:, None]))
            else:
                lower = np.zeros((count, k), self._pairs.dtype)
                near, clusters, _ = self._screen(samples, envelopes, np.zeros(k), part[0], lower)
            part[clusters, near] = np.minimum(
                part[clusters, near], self._pairs.costs(samples, shifted, near, clusters)
            )
        return table

    def _assign_pruned(self, centroids: Array) -> Array:
        pairs, k = self._pairs, len(centroids)
        if not self.block.count:
            return np.empty(0, np.int32)
        shifted, last = pairs.centroids(centroids), self._carried
        envelopes, is_fresh = self._envelopes(shifted), last is None or len(last.centroids) != k
        last, drifts = self._advance(last, centroids)
        for batch, samples in self._batches(slice(None), k):
            labels, costs, rows = last.labels[batch], last.costs[batch], np.arange(len(samples.values))
            lower = np.zeros((len(rows), k), pairs.dtype) if last.lower is None else last.lower[batch]
            if is_fresh:  # the least LB_Keogh stands in for a previous centroid
                self._screen(samples, envelopes, drifts, np.full(len(rows), np.inf), lower)
                labels[:] = lower.argmin(axis=1)
            costs[:] = pairs.costs(samples, shifted, rows, labels)
            lower[rows, labels] = np.inf
            near, clusters, ruled_out = self._screen(samples, envelopes, drifts, costs, lower)
            found = pairs.costs(samples, shifted, near, clusters)
            lower[rows, labels], lower[near, clusters] = self.distances(costs), self.distances(found)
            settle(near, clusters, found, labels, costs)
            skipped = lower.size - len(rows) - len(near)
            ruled_out = skipped if is_fresh else ruled_out
            self.pair_counts.update(
                previous_centroid=len(rows),
                carried_bounds=skipped - ruled_out,
                lb_keogh=ruled_out,
                computed=len(near),
            )
        self._carried = last._replace(centroids=centroids.copy())
        return last.labels

    def contenders(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Contenders:
        if not self.prune:
            return super().contenders(centroids, rows, weights, lowest, highest)
        pairs, k = self._pairs, len(centroids)
        last, drifts = self._advance(self._contested, centroids)
        if last.lower is not None and drifts.any():  # for all rows, since they are not all asked for
            np.subtract(last.lower, drifts, out=last.lower, casting="same_kind")
            np.multiply(last.lower, self._shrink, out=last.lower, casting="same_kind")
        self._carried, self._contested = None, last._replace(centroids=centroids.copy())
        shifted, found = pairs.centroids(centroids), []
        envelopes = self._envelopes(shifted)
        for batch, every in self._batches(slice(int(rows[0]), int(rows[-1]) + 1), k):
            places = np.arange(*np.searchsorted(rows, (batch.start, batch.stop)))
            own, each = rows[places], np.arange(len(places))
            samples = pairs.samples(own, every.values[own - batch.start])
            lower = np.zeros((len(own), k), pairs.dtype) if last.lower is None else last.lower[own]
            labels, scales = last.labels[own], weights[places]
            costs = pairs.costs(samples, shifted, each, labels)
            best = costs * scales + highest[labels]
            slack = 1e-15 * (np.abs(best) + np.abs(lowest).max())  # for the rounding of sums with prices
            lower[each, labels] = np.inf
            near, clusters, _ = self._screen(
                samples, envelopes, np.zeros(k), (best + slack - lowest.min()) / scales, lower
            )
            is_open = lower[near, clusters] <= self._reach(
                ((best + slack)[near] - lowest[clusters]).clip(0) / scales[near]
            )
            near, clusters = near[is_open], clusters[is_open]
            costs = np.append(costs, pairs.costs(samples, shifted, near, clusters))
            near, clusters = np.append(each, near), np.append(labels, clusters).astype(np.int32)
            lower[near, clusters] = self.distances(costs)
            settle(near, clusters, costs * scales[near] + highest[clusters], labels, best)
            last.labels[own] = labels
            if last.lower is not None:
                last.lower[own] = lower
            order = np.argsort(near * k + clusters, kind="stable")
            found.append((places[near[order]].astype(np.int32), clusters[order], costs[order]))
        return Contenders(last.labels[rows], *map(np.concatenate, zip(*found, strict=True)))

    def _advance(self, last: Carried | None, centroids: Array) -> tuple[Carried, Array]:
        """What was carried, or a fresh start, and how much each centroid's move can change a distance."""
        pairs, k = self._pairs, len(centroids)
        if last is None or len(last.centroids) != k:
            last = Carried.afresh(self.block, centroids, pairs.dtype)
        moves = pairs.centroids(centroids).values.astype(np.float64) - pairs.centroids(last.centroids).values
        moves = moves.reshape(k, self.geometry.length, -1)
        return last, drift_bounds(moves, self.block.length, pairs.band, self.penalty is None) / self._shrink

    def _reach(self, limits: Array) -> Array:
        """The lower bounds that leave room for these costs."""
        tiny = np.sqrt(np.finfo(self._pairs.dtype).tiny) * self.block.width
        return (self.distances(limits) + tiny) / self._shrink

    def _screen(
        self, samples: Series, envelopes: Envelopes, drifts: Array, limits: Array, lower: Array
    ) -> tuple[Array, Array, int]:
        """The rows and clusters of the pairs that may cost at most their row's limit, and how many
        LB_Keogh ruled out."""
        reach = self._reach(limits)
        is_open, ruled_out = np.zeros(lower.shape, np.bool_), [0]

        def work(_: int, start: int, stop: int) -> None:
            bounds = envelopes, self.penalty, drifts, reach, self._shrink, lower, is_open
            ruled_out.append(screen(samples, start, stop, *bounds))

        self.block.grid.team.spread(work, len(lower), len(drifts) * self.block.width / 8)
        return *np.divmod(np.flatnonzero(is_open), len(drifts)), sum(ruled_out)

    def _envelopes(self, centroids: Series) -> Envelopes:
        series = centroids.values.reshape(len(centroids.values), self.geometry.length, -1)
        return make_envelopes(series, self._pairs.radius, self._pairs.distinct_lengths)

    def _batches(self, rows: slice, k: int) -> Iterator[tuple[slice, Series]]:
        step = max(self._pairs.lanes, BATCH_PAIRS // k)
        for chunk, values in self.block.chunks(rows):
            for start in range(0, len(values), step):
                batch = slice(chunk.start + start, min(chunk.start + start + step, chunk.stop))
                yield batch, self._pairs.samples(batch, values[start : start + step])

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self.block, self.geometry, self.penalty)

    @cached_property
    def _shrink(self) -> float:
        """One less the relative error of a computed distance or bound: a rounding for each term."""
        terms = 2 * self._pairs.longest * self.geometry.channels + 8
        return 1 - terms * float(np.finfo(self._pairs.dtype).eps)


class _WarpedMean(Mean):
    may_cycle = True  # the mean does not minimise a warping distance
