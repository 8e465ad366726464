"""The mean under the Euclidean distance, whose inertia follows from the clusters' sums."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric, Totals, ValueRange
from tsclust.metrics.euclidean.distance import distance_between
from tsclust.metrics.mean import Mean
from tsclust.simd.jit import kernel


@kernel
def _inertia(
    means: Array, masses: Array, centroids: Array, origin: Array, scatter: float
) -> tuple[float, float]:
    """The scatter about the origin, less that of the means about it, plus that about the centroids.
    And about how far rounding may have moved that."""
    inertia, size, offset = scatter, scatter, 0.0
    for value in origin:
        offset += value * value
    for cluster in range(len(means)):
        reach, miss = (
            distance_between(means, cluster, origin, 0),
            distance_between(means, cluster, centroids, cluster),
        )
        inertia += masses[cluster] * (miss * miss - reach * reach)
        size += masses[cluster] * reach * np.sqrt(offset)
    return inertia, 1e-15 * size


class EuclideanMean(Mean):
    def __init__(
        self, metric: Metric, k: int, value_range: ValueRange, origin: Array, scatter: float
    ) -> None:
        super().__init__(metric, k, value_range)
        self._origin, self._scatter = origin, scatter

    def inertia(self, centroids: Array, totals: Totals) -> float | None:
        inertia, rounding = _inertia(
            *self._means_and_masses(totals), np.ascontiguousarray(centroids), self._origin, self._scatter
        )
        return inertia if inertia > 1e8 * rounding else None
