"""The one loop: broadcast the centroids, assign, merge, test for stability, update."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.members import Members
from tsclust.clustering.survey import too_few_distinct
from tsclust.metrics.base import Extent, Metric, Totals
from tsclust.parallel.exact import exact_sum
from tsclust.settings import ClusterSettings, amount_of


class Step(NamedTuple):
    """One assignment."""

    reassigned: int
    inertia: float


@dataclass(frozen=True, eq=False)
class State:
    """A fit just after an assignment to `centroids`, or before the first if `history` is empty.

    It is the same on every rank, and is all that the loop needs to go on.
    """

    centroids: Array
    history: tuple[Step, ...] = ()
    stop_reason: str | None = None

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    @property
    def inertia(self) -> float:
        return self.history[-1].inertia


class Lloyd:
    """One fit. Iterating is collective, and yields the state after each assignment."""

    def __init__(self, metric: Metric, extent: Extent, settings: ClusterSettings, start: State) -> None:
        self._metric, self._settings, self._start = metric, settings, start
        self._grid = metric.block.grid
        self._averager = metric.averager(len(start.centroids), extent)
        self._members = Members(metric.block, len(start.centroids))
        self.costs = np.empty(0)  # of the local rows, once the fit has stopped

    @property
    def labels(self) -> Array:
        return self._members.labels

    def __iter__(self) -> Iterator[State]:
        # A resumed fit repeats its last assignment, which restores the labels and the sums.
        centroids, history = self._start.centroids, self._start.history[:-1]
        repeated = self._start.history[-1:]
        while True:
            centroids = self._grid.world.broadcast(centroids)
            reassigned, totals = self._merge(centroids, self._metric.assign(centroids))
            if repeated:
                reassigned, repeated = repeated[0].reassigned, ()
            stop_reason = self._stop_reason(len(history), reassigned, totals.counts)
            inertia = None if stop_reason else self._averager.inertia(centroids, totals)
            if inertia is None:
                self.costs = self._metric.costs(centroids, self.labels)
                inertia = exact_sum(self._metric.block.weighted(self.costs), self._grid.samples)
            history = (*history, Step(reassigned, inertia))
            yield State(centroids, history, stop_reason)
            if stop_reason:
                return
            if not totals.counts.all():
                _, totals = self._merge(centroids, self._refilled(centroids, totals.counts))
            centroids = self._averager.update(centroids, totals)

    def _merge(self, centroids: Array, labels: Array) -> tuple[int, Totals]:
        """Adopt the labels. One Allreduce merges the reassignment total, the counts and the statistics."""
        moves = self._members.relabel(labels)
        statistics = self._averager.statistics(centroids, self.labels, moves)
        merged = np.concatenate([[len(moves.rows)], self._members.counts, statistics])
        self._grid.samples.allreduce(merged)
        return int(merged[0]), Totals(merged[1 : 1 + len(centroids)], merged[1 + len(centroids) :])

    def _stop_reason(self, iterations: int, reassigned: int, counts: Array) -> str | None:
        allowed = amount_of(self._settings.stop_reassigned, self._metric.block.samples)
        if iterations and reassigned <= allowed and counts.all():
            return "stable"
        return "max_iter" if iterations >= self._settings.max_iter else None

    def _refilled(self, centroids: Array, counts: Array) -> Array:
        """Labels in which each empty cluster has taken a farthest sample that is not its cluster's last."""
        block, k = self._metric.block, len(centroids)
        costs = self._metric.costs(centroids, self.labels)
        # At most one sample of each cluster is passed over, so the k farthest are enough.
        positions, farthest = block.highest(
            costs if block.weights is None else np.where(block.weights > 0, costs, -1), k
        )
        if farthest[0] <= 0:
            raise too_few_distinct(int(np.count_nonzero(counts)), k, " under this metric")
        held, rows = block.locate(positions)
        clusters = np.zeros(len(positions), np.int32)
        clusters[held] = self.labels[rows]
        empty, left = np.flatnonzero(counts == 0).tolist(), counts.copy()
        for index, donor in enumerate(self._grid.samples.allreduce(clusters).tolist()):
            if empty and left[donor] > 1:
                left[donor] -= 1
                clusters[index] = empty.pop(0)
        labels = self.labels.copy()
        labels[rows] = clusters[held]
        return labels
