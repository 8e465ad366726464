"""The lower-bound cascade of DTW and MSM on the CPU: LB_Keogh, then the recurrence in int16."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic import int16_bound
from tsclust.metrics.elastic.bounds import Envelopes, make_envelopes, screen
from tsclust.metrics.elastic.loading import Series
from tsclust.metrics.elastic.pairs import LONG_PAIR, Pairs
from tsclust.metrics.pair_kernels import PairBatch, PairKernels

BATCH_PAIRS = 2**21
FEW_PAIRS = 256  # short ones are all measured sooner than their bounds are made


def batches(pairs: Pairs, rows: slice, k: int) -> Iterator[tuple[slice, Series]]:
    """Yield runs of the local rows, with their samples, that are few enough to pair with k centroids."""
    step = max(pairs.lanes, BATCH_PAIRS // k)
    for chunk, values in pairs.block.chunks(rows):
        for start in range(0, len(values), step):
            batch = slice(chunk.start + start, min(chunk.start + start + step, chunk.stop))
            yield batch, pairs.samples(batch, values[start : start + step])


class Targets:
    """One set of centroids, as the kernels read them."""

    def __init__(self, pairs: Pairs, centroids: Array) -> None:
        self.pairs = pairs
        self.series = pairs.centroids(centroids)

    @cached_property
    def envelopes(self) -> Envelopes:
        pairs, values = self.pairs, self.series.values
        series = values.reshape(len(values), pairs.parameters.length, -1)
        return make_envelopes(series, pairs.radius, pairs.distinct_lengths)


class Cascade(PairBatch):
    def __init__(self, targets: Targets, samples: Series, places: slice, lower: Array) -> None:
        super().__init__(places, lower)
        self._pairs, self._targets, self._samples = targets.pairs, targets, samples

    def costs(self, rows: Array, clusters: Array) -> Array:
        return self._pairs.costs(self._samples, self._targets.series, rows, clusters)

    def screen(self, reach: Array, drifts: Array | None = None) -> tuple[Array, Array, int]:
        pairs, lower, k = self._pairs, self.lower, self.lower.shape[1]
        listed, ends = np.empty((2, lower.size), np.int32), {}
        drifts = np.zeros(k, lower.dtype) if drifts is None else drifts.astype(lower.dtype)
        given = self._targets.envelopes, pairs.recurrence, drifts, reach, pairs.shrink

        def work(_: int, start: int, stop: int) -> None:
            ends[start * k] = screen(self._samples, start, stop, *given, lower, listed[0], listed[1])

        pairs.block.grid.pool.spread(work, len(lower), k * (pairs.block.width + 100) / 8)
        rows, clusters = np.hstack([listed[:, :0], *(listed[:, at : ends[at][0]] for at in sorted(ends))])
        return rows, clusters, sum(ruled_out for _, ruled_out in ends.values())

    def refine(self, rows: Array, clusters: Array, reach: Array) -> tuple[Array, Array]:
        if not int16_bound.is_worthwhile(self._pairs, len(rows)):
            return rows, clusters
        bounds = int16_bound.int16_bounds(
            self._pairs, self._samples, self._targets.series, rows, clusters, reach
        )
        self.lower.put(rows * self.lower.shape[1] + clusters, bounds)
        kept = np.flatnonzero(bounds <= reach)
        return rows[kept], clusters[kept]


class ElasticKernels(PairKernels):
    has_cheap_bound = True

    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs.block, pairs.dtype)
        self._pairs = pairs
        self.lanes, self.slack, self.shrink = pairs.lanes, pairs.slack, pairs.shrink

    def visit(self, centroids: Array, rows: Array | None, work: Callable[[PairBatch], None]) -> None:
        k, targets = len(centroids), Targets(self._pairs, centroids)
        found = batches(self._pairs, slice(None), k) if rows is None else self._batches_among(rows, k)
        for places, samples in found:
            with self.bounds(places if rows is None else rows[places], len(samples.values), k) as lower:
                work(Cascade(targets, samples, places, lower))

    def drifts(self, before: Array, after: Array) -> Array:
        return self._pairs.drifts(before, after)

    def bounds_of(self, costs: Array) -> Array:
        return self._pairs.recurrence.distances(costs)

    def is_table_quicker(self, k: int) -> bool:
        return self.block.count * k <= FEW_PAIRS and self._pairs.cells < LONG_PAIR

    def _batches_among(self, rows: Array, k: int) -> Iterator[tuple[slice, Series]]:
        """Yield runs of places among some ascending local rows, with their samples."""
        for batch, every in batches(self._pairs, slice(int(rows[0]), int(rows[-1]) + 1), k):
            places = slice(*np.searchsorted(rows, (batch.start, batch.stop)).tolist())
            if len(own := rows[places]):
                yield places, self._pairs.samples(own, every.values[own - batch.start])
