"""The mean under the Euclidean distance, whose inertia follows from the clusters' sums."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import ValueRange
from tsclust.metrics.centroid_rule import Totals
from tsclust.metrics.euclidean.distance import distance_between
from tsclust.metrics.mean import Mean, RowMover
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum
from tsclust.simd.jit import kernel


@kernel
def _inertia(
    means: Array, masses: Array, centroids: Array, origin: Array, scatter: float
) -> tuple[float, float]:
    """Return the inertia, and about how far rounding may have moved it.

    It is the samples' scatter about the origin, less that of the means, plus theirs about the centroids.
    """
    inertia, size, offset = scatter, scatter, 0.0
    for value in origin:
        offset += value * value
    for cluster in range(len(means)):
        length = distance_between(means, cluster, origin, 0)
        miss = distance_between(means, cluster, centroids, cluster)
        inertia += masses[cluster] * (miss * miss - length * length)
        size += masses[cluster] * length * np.sqrt(offset)
    return inertia, 1e-15 * size


def rounded_origin(origin: Array, dtype: np.dtype) -> Array:
    """Round the origin to the data's precision, in which the estimates subtract it."""
    largest = float(np.finfo(dtype).max)
    return np.minimum(np.maximum(origin, -largest), largest).astype(dtype).astype(np.float64)


class Norms:
    """The `lengths` of a block's rows, measured from the `origin`. It takes over the rows' costs to that."""

    def __init__(self, origin: Array, costs: Array) -> None:
        self.origin = origin
        self.lengths = np.sqrt(costs, out=costs)
        self._scatter: float | None = None

    def scatter(self, block: Block) -> float:
        """Return the inertia of all samples about the origin. Collective."""
        if self._scatter is None:
            self._scatter = exact_sum(block.weighted(self.lengths**2), block.grid.sample_group)
        return self._scatter


class EuclideanMean(Mean):
    def __init__(
        self, block: Block, k: int, value_range: ValueRange, norms: Norms, move_rows: RowMover | None = None
    ) -> None:
        """Collective."""
        super().__init__(block, k, value_range, move_rows)
        self._origin, self._scatter = norms.origin, norms.scatter(block)

    def inertia(self, centroids: Array, totals: Totals) -> float | None:
        inertia, rounding = _inertia(
            *self._means_and_masses(totals), np.ascontiguousarray(centroids), self._origin, self._scatter
        )
        return inertia if inertia > 1e8 * rounding else None
