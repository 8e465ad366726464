"""DTW barycentre averaging (DBA; Petitjean, Ketterlin and Gançarski, 2011), for DTW and MSM.

Each step of a centroid becomes the mean of the values that its members' warping paths align to it.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from tsclust.arrays import Array, DeviceArray
from tsclust.metrics.base import ValueRange
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.metrics.elastic.alignment import AlignedSums
from tsclust.metrics.elastic.pairs import Pairs

RUN_ROWS = 2**18  # that are listed at a time


class Barycentre(CentroidRule):
    """Keeps its exact sums between passes, and aligns a row again only if its label or centroid changed.

    A subclass for each device aligns the rows. `upload` moves an array to that device.
    """

    settles = False
    may_cycle = True
    is_by_cluster = True

    def __init__(
        self,
        pairs: Pairs,
        k: int,
        value_range: ValueRange,
        upload: Callable[[Array], DeviceArray] = np.asarray,
    ) -> None:
        self._pairs, self._upload = pairs, upload
        self._sums = AlignedSums(pairs, k, value_range)
        self.size = self._sums.of_worker(0).digits.size
        # The sums and the costs are of these centroids and labels.
        self._centroids = np.full((k, 1), np.nan)
        self._labels = upload(np.zeros(pairs.block.count, np.int32))
        self._costs = upload(np.zeros(pairs.block.count))

    @abstractmethod
    def _align(
        self, centroids: Array, labels: DeviceArray, is_due: DeviceArray, has_moved: DeviceArray
    ) -> None:
        """Add the due rows to the sums of their `labels`, and note their costs.

        Each also leaves the sums of its last label, unless those were cleared since its centroid `has_moved`.
        """

    def statistics(self, centroids: Array, labels: DeviceArray, moves: Moves) -> Array:
        self.member_costs(centroids, labels)
        return self._sums.digits()

    def member_costs(self, centroids: Array, labels: DeviceArray) -> DeviceArray:
        """Bring the sums up to date. The next call overwrites the costs."""
        rounded = self._pairs.centroids(centroids).values
        has_moved = (rounded != self._centroids).any(axis=1)
        self._sums.clear(has_moved)
        has_moved = self._upload(has_moved)
        self._align(centroids, labels, (labels != self._labels) | has_moved.take(labels), has_moved)
        self._centroids = rounded
        self._labels[:] = labels
        return self._costs

    def passes(self, iterations: int) -> int:
        """Make two passes, each cheap beside an assignment, but one after the rough first labels."""
        return min(1 + iterations, 2)

    def update(self, centroids: Array, totals: Totals) -> Array:
        sums = self._sums.totals(totals.statistics)
        return sums[:, 0] / sums[:, 1] + np.resize(self._pairs.parameters.origin, centroids.shape[1])


class CpuBarycentre(Barycentre):
    def _align(self, centroids: Array, labels: Array, is_due: Array, has_moved: Array) -> None:
        pairs, block = self._pairs, self._pairs.block
        series, due = pairs.centroids(centroids), np.flatnonzero(is_due).astype(np.int32)
        for part, held, values, places in block.chunks_with(due) if len(due) else ():
            samples = pairs.samples(held, values)
            for run in (slice(start, start + RUN_ROWS) for start in range(0, len(places), RUN_ROWS)):
                rows = due[part][run]
                leaving = np.flatnonzero(~has_moved.take(self._labels[rows]))
                factors = np.ones(len(rows)) if block.weights is None else block.weights[rows]
                self._costs[rows] = self._sums.add(
                    samples,
                    series,
                    np.append(places[run], places[run][leaving]),
                    np.append(labels[rows], self._labels[rows[leaving]]),
                    np.append(factors, -factors[leaving]),
                )[: len(rows)]
