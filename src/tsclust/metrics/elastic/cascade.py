"""Narrows all pairs down to those that need their true cost, with ever dearer and closer lower bounds."""

from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic import int16_bound
from tsclust.metrics.elastic.bounds import Envelopes, make_envelopes, screen
from tsclust.metrics.elastic.loading import Series
from tsclust.metrics.elastic.pairs import Pairs


class Cascade:
    """For one set of centroids. `lower` is always (rows, k) bounds on distances, which it raises."""

    def __init__(self, pairs: Pairs, centroids: Array) -> None:
        self._pairs, self.shifted = pairs, pairs.centroids(centroids)

    @cached_property
    def envelopes(self) -> Envelopes:
        pairs, values = self._pairs, self.shifted.values
        series = values.reshape(len(values), pairs.parameters.length, -1)
        return make_envelopes(series, pairs.radius, pairs.distinct_lengths)

    def screen(
        self, samples: Series, reach: Array, lower: Array, drifts: Array | None = None
    ) -> tuple[Array, Array, int]:
        """The rows and clusters of the pairs that may be within their row's reach, once `lower` has fallen
        by the drifts, and how many LB_Keogh ruled out."""
        pairs, k = self._pairs, lower.shape[1]
        listed, ends = np.empty((2, lower.size), np.int32), {}
        drifts = np.zeros(k, lower.dtype) if drifts is None else drifts.astype(lower.dtype)
        bounds = self.envelopes, pairs.penalty, drifts, reach, pairs.shrink, lower, listed[0], listed[1]

        def work(_: int, start: int, stop: int) -> None:
            ends[start * k] = screen(samples, start, stop, *bounds)

        pairs.block.grid.pool.spread(work, len(lower), k * (pairs.block.width + 100) / 8)
        near, clusters = np.hstack([listed[:, :0], *(listed[:, at : ends[at][0]] for at in sorted(ends))])
        return near, clusters, sum(ruled_out for _, ruled_out in ends.values())

    def sift(
        self, samples: Series, near: Array, clusters: Array, reach: Array, lower: Array
    ) -> tuple[Array, Array]:
        """Those of the listed pairs that may still be within their own reach after a rough measure."""
        if not int16_bound.is_worthwhile(self._pairs, len(near)):
            return near, clusters
        bounds = int16_bound.rough_bounds(self._pairs, samples, self.shifted, near, clusters, reach)
        lower.put(near * lower.shape[1] + clusters, bounds)
        kept = np.flatnonzero(bounds <= reach)
        return near[kept], clusters[kept]
