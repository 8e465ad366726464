"""Assigns samples under size limits, by a search for the duals of the min-cost flow.

Each cluster has a dual, and a sample takes the cluster of least weighted cost plus dual. By complementary
slackness no assignment is cheaper if the sizes are then allowed, only full clusters have a dual above the
sink's, and only clusters at their least size have one below it.

The search goes in rounds, each of which solves the flow exactly with every dual held within a range. If the
ranges prove too narrow, the next round starts where this one ended, with wider ones. Duals that are far off
are first found on a subsample.
"""

import math
from functools import partial

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.limits import Limits, size_limits
from tsclust.clustering.constrained.rounds import Outcome, Round
from tsclust.clustering.constrained.screening import screen
from tsclust.clustering.constrained.unique_rows import SUBSAMPLE_STRIDE, UniqueRows, unique_rows_of
from tsclust.clustering.constrained.warm_start import SMALL_BORDER, WarmStart
from tsclust.clustering.constrained.working_set import WorkingSetRound, suits_working_set
from tsclust.metrics.base import Metric
from tsclust.settings import ClusterSettings

SMALLEST_SUBSAMPLE = 3  # samples a cluster
FEW_PAIRS = 4096  # up to this many pairs of sample and cluster, keeping them all costs less than a round
MOST_ARCS = 2**22  # in a round
PATIENCE = 8  # after this many rounds with more arcs, twice as many are let in, since they may be exact ties
# A subsample's duals misplace about sqrt(samples x k) samples. These counts of samples are in that unit.
FAR_OFF = 1  # duals that misplace more are first found on a subsample
NEAR_ENOUGH = 0.03  # a subsample's search may end with this many misplaced
DISTANT = 2.0**20  # a cluster whose usual cost is this many times its range would take many rounds to reach
MOST_DISTANT = 12  # the most clusters that are tested for that, since each takes a pass over the samples


class ConstrainedAssigner:
    """Assigns one metric's samples under size limits. Its construction and `assign` are collective.

    `warm_starts` tell where the last assignment started. An assigner made with them repeats it to the bit.
    """

    def __init__(self, metric: Metric, limits: Limits, warm_starts: tuple[WarmStart, ...] = ()) -> None:
        self._metric = metric
        self._assigner = metric.assigner()
        self._limits = limits
        self._group = metric.block.grid.sample_group
        self._row_sets = unique_rows_of(metric.block)
        self.warm_starts = warm_starts or (WarmStart.unconstrained(len(limits.least)),) * len(self._row_sets)
        self._next_starts = self.warm_starts
        self._centroids = np.empty(0)
        self._labels = np.zeros(metric.block.count, np.int32)

    def assign(self, centroids: Array) -> Array:
        """Return the local rows' labels, (rows,) int32, which the next call overwrites. Collective."""
        if np.array_equal(centroids, self._centroids):
            return self._labels  # from other warm starts, tied samples could change places for ever
        self.warm_starts = self._next_starts
        self._centroids = centroids.copy()
        limits = self._limits
        next_starts = []
        for rows, warm_start in zip(self._row_sets, self.warm_starts, strict=True):
            next_starts.append(self._search(rows, limits, warm_start))
            if rows is not self._row_sets[-1]:
                sizes = np.bincount(self._labels[rows.members], minlength=len(centroids))
                limits = limits.remaining(self._group.allreduce(sizes))
        self._next_starts = tuple(next_starts)
        return self._labels

    def _search(self, rows: UniqueRows, limits: Limits, warm_start: WarmStart) -> WarmStart:
        """Label the rows, and return the warm start for the next centroids.

        For a subsample, only find the duals, and return them as a warm start for the set that it came from.
        """
        k = len(self._centroids)
        is_subsample = rows.stride > 1
        is_small = rows.total * k <= FEW_PAIRS
        unit = math.sqrt(rows.total * k)
        allowed = int(NEAR_ENOUGH * unit) if is_subsample else 0
        may_subsample = rows.total >= SUBSAMPLE_STRIDE * SMALLEST_SUBSAMPLE * k and not is_small
        first = warm_start
        misplaced = failures = overflows = 0
        while True:
            current = self._round(rows, limits, warm_start, MOST_ARCS << overflows // PATIENCE)
            if current is None:
                warm_start = warm_start._replace(ranges=warm_start.ranges / 2)
                overflows += 1
            elif may_subsample and max(misplaced, current.misplaced_at_start()) > FAR_OFF * unit:
                may_subsample = False
                part = rows.subsample()
                first = warm_start = self._search(part, limits.scaled(part.total, rows.total), warm_start)
            else:
                outcome = current.solve(allowed)
                misplaced = outcome.misplaced
                if misplaced <= allowed:
                    break
                warm_start = self._widened(rows, warm_start, outcome, failures)
                failures += 1
        size = rows.total / k
        if is_subsample:
            return warm_start.for_larger_sample(outcome.duals, outcome.borders, size)
        current.label(rows, outcome.flow.flows, self._labels)
        if is_small:
            return warm_start._replace(duals=outcome.duals)
        return warm_start.for_next_iteration(first, outcome.duals, outcome.borders, size)

    def _round(self, rows: UniqueRows, limits: Limits, warm_start: WarmStart, most_arcs: int) -> Round | None:
        """Screen the rows and return their round, or None if they have too many arcs."""
        find_candidates = partial(self._assigner.candidates, self._centroids)
        screened = screen(
            self._metric.block, find_candidates, rows, warm_start.bounds, most_arcs, self._labels
        )
        if screened is None:
            return None
        kind = WorkingSetRound if suits_working_set(screened, warm_start) else Round
        return kind(screened, limits, warm_start, self._group)

    def _widened(self, rows: UniqueRows, warm_start: WarmStart, outcome: Outcome, failures: int) -> WarmStart:
        """Return the start that follows a failed round. The costs size the ranges that cannot just grow."""
        widened = warm_start.widened(outcome.duals, outcome.borders, outcome.misplaced, failures)
        ranges = widened.ranges
        if not ranges.all():
            cost = self._usual_cost(rows, self._labels)
            is_small = rows.total * len(ranges) <= FEW_PAIRS
            ranges[ranges == 0] = 4 * cost if is_small else cost / 16
        # A cluster that needs the slack node, and has hardly a sample near its border, may be far from all.
        stuck = np.flatnonzero((outcome.flow.slack != 0) & (outcome.borders <= SMALL_BORDER))
        if failures % 4 == 1 and 0 < len(stuck) <= MOST_DISTANT:
            for cluster in stuck:
                cost = self._usual_cost(rows, np.full_like(self._labels, cluster))
                if cost > DISTANT * ranges[cluster]:
                    ranges[cluster] = 2 * cost
        return widened

    def _usual_cost(self, rows: UniqueRows, labels: Array) -> float:
        """Return about the geometric mean of the rows' positive costs to the centroids of `labels`."""
        costs = self._metric.costs(self._centroids, labels)[rows.rows] * rows.weights
        amounts = rows.amounts * (costs > 0)
        exponents = np.frexp(costs)[1]
        total, count = self._group.allreduce(np.array([exponents @ amounts, amounts.sum()])).tolist()
        return 2.0 ** (total // max(1, count))


def constrained_assigner(
    metric: Metric, settings: ClusterSettings, k: int, warm_starts: tuple[WarmStart, ...]
) -> ConstrainedAssigner | None:
    """Return the assigner for k clusters, or None if the settings leave the sizes free. Collective."""
    limits = size_limits(settings, k, metric.block.sample_count)
    return None if limits is None else ConstrainedAssigner(metric, limits, warm_starts)
