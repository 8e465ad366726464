"""Finds duals for the clusters at which the samples' own choices meet the limits.

A sample chooses the least weighted cost plus price. If the sizes are then allowed, and only full clusters
are dearer than some *base* price, and only those at their least are cheaper, no assignment is cheaper.

Every rank solves the small problem that a round leaves, exactly. If the ranges prove too narrow, the next
round starts where this one ended, with wider ones. Prices that are far off are first found for a part of the
samples.
"""

import math

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.buyers import THINNING, Buyers, buyers_in
from tsclust.clustering.constrained.flow import choose, place
from tsclust.clustering.constrained.limits import Limits, size_limits
from tsclust.clustering.constrained.lots import crowds_in
from tsclust.clustering.constrained.rounds import Round, hold_round
from tsclust.clustering.constrained.warm_start import WarmStart
from tsclust.metrics.base import Metric
from tsclust.settings import ClusterSettings

SMALLEST_PART = 3  # samples a cluster
FEW_PAIRS = 4096  # of samples and clusters: offering all of them costs less than another round
MOST_OFFERS = 2**22  # in a round; each takes about 70 bytes
PATIENCE = 8  # rounds with more than that, after which twice as many are let in: they may be exact ties
# These are in units of sqrt(samples x k), which is about how many samples the duals of a part misplace.
FAR, NEAR = 1, 0.03


class ConstrainedAssigner:
    """Assigns one metric's samples under limits. Collective.

    `warm_starts` are where the last assignment started: a market made with them repeats it to the bit.
    """

    def __init__(self, metric: Metric, limits: Limits, warm_starts: tuple[WarmStart, ...] = ()) -> None:
        self._metric, self._limits, self._group = metric, limits, metric.block.grid.sample_group
        # Weightless samples fill the room that the others leave, as near to a centroid as they can.
        self._buyers = buyers_in(metric.block)
        self.warm_starts = self._following = warm_starts or (WarmStart.free(len(limits.least)),) * len(
            self._buyers
        )
        self._centroids = np.empty(0)
        self._labels = np.zeros(metric.block.count, np.int32)

    def assign(self, centroids: Array) -> Array:
        """The local rows' labels, which the next call overwrites."""
        if np.array_equal(centroids, self._centroids):
            return self._labels  # from other warm_starts, tied samples could change places for ever
        self.warm_starts, self._centroids = self._following, centroids.copy()
        limits, following = self._limits, []
        for buyers, warm_start in zip(self._buyers, self.warm_starts, strict=True):
            following.append(self._clear(centroids, buyers, limits, warm_start))
            if len(following) < len(self._buyers):
                held = self._group.allreduce(
                    np.bincount(self._labels[buyers.members], minlength=len(centroids))
                )
                limits = Limits((limits.least - held).clip(0), limits.most - held)
        self._following = tuple(following)
        return self._labels

    def _clear(self, centroids: Array, buyers: Buyers, limits: Limits, warm_start: WarmStart) -> WarmStart:
        """Label the buyers, or just find their duals if they are a part."""
        k, count, is_part = len(centroids), buyers.count, buyers.stride > 1
        unit, is_small = math.sqrt(count * k), count * k <= FEW_PAIRS
        may_thin = count >= THINNING * SMALLEST_PART * k and not is_small
        start, allowed = warm_start, int(NEAR * unit) if is_part else 0
        misplaced = failures = overflows = 0
        while True:
            room = MOST_OFFERS << overflows // PATIENCE
            found = hold_round(self._metric, centroids, buyers, warm_start.bounds, room, self._labels)
            if found is None:
                warm_start, overflows = WarmStart(warm_start.duals, warm_start.ranges / 2), overflows + 1
            elif may_thin and max(misplaced, _missed(found, limits, warm_start.duals)) > FAR * unit:
                part, may_thin = buyers.part, False
                its_limits = Limits(limits.least * part.count // count, -(-limits.most * part.count // count))
                start = warm_start = self._clear(centroids, part, its_limits, warm_start)
            else:
                flows, duals, misplaced = place(
                    found.lots, found.fixed, limits, warm_start.duals, warm_start.bounds, allowed
                )
                crowds = crowds_in(found.lots, duals, warm_start.ranges)
                if misplaced <= allowed:
                    break
                warm_start, failures = warm_start.widened(duals, crowds, misplaced, failures), failures + 1
                if not warm_start.ranges.all():
                    warm_start.ranges[warm_start.ranges == 0] = self._usual_cost(centroids, buyers) * (
                        4 if is_small else 1 / 16
                    )
        if is_part:
            return warm_start.for_whole(duals, crowds, count / k)
        found.label(buyers, flows, self._labels)
        return (
            WarmStart(duals, warm_start.ranges)
            if is_small
            else warm_start.following(start, duals, crowds, count / k)
        )

    def _usual_cost(self, centroids: Array, buyers: Buyers) -> float:
        """About the geometric mean of the buyers' costs above zero."""
        costs = self._metric.costs(centroids, self._labels)[buyers.rows] * buyers.weights
        amounts = buyers.amounts * (costs > 0)
        total, count = self._group.allreduce(np.array([np.frexp(costs)[1] @ amounts, amounts.sum()])).tolist()
        return 2.0 ** (total // max(1, count))


def _missed(found: Round, limits: Limits, duals: Array) -> int:
    """How many samples must move, at these duals, apart from duplicates, which move in bulk."""
    _, sizes = choose(found.lots, found.fixed, duals)
    return limits.missed_by(sizes) - int(found.lots.amounts.sum()) + len(found.lots.amounts)


def constrained_assigner(
    metric: Metric, settings: ClusterSettings, k: int, warm_starts: tuple[WarmStart, ...]
) -> ConstrainedAssigner | None:
    """None if the settings leave the sizes free. Collective."""
    limits = size_limits(settings, k, metric.block.sample_count)
    return None if limits is None else ConstrainedAssigner(metric, limits, warm_starts)
