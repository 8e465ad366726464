"""Assigns with a lower bound for each pair of a row and a centroid, as in Elkan (2003).

A row's cost to its last centroid is an upper bound. Its other centroids are measured only if their lower
bounds, which fall as the centroids move, do not exceed that. DTW, MSM and shape all prune here, with and
without duals and on any device: the array operations below are those that NumPy and PyTorch share.
"""

import math

import numpy as np

from tsclust.arrays import Array, DeviceArray
from tsclust.metrics.assigner import Assigner, Candidates
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.distance import Distance
from tsclust.metrics.pair_kernels import PairBatch, PairKernels
from tsclust.simd.lanes import padded

DUAL_ROUNDING = 1e-15  # the relative error of a weighted cost plus a dual


class BoundedAssigner(Assigner):
    """Assigns through a metric's `kernels`, which hold the bounds and measure the pairs.

    Once few labels change, a `centroid_rule` that measures its members anyway supplies the upper bounds.
    """

    def __init__(self, distance: Distance, kernels: PairKernels, centroid_rule: CentroidRule | None) -> None:
        super().__init__(distance)
        self._kernels, self._centroid_rule = kernels, centroid_rule
        self._centroids = np.empty(0)  # that the bounds are of
        self._labels = kernels.upload(np.zeros(distance.block.count, np.int32))
        self._costs: DeviceArray | None = None  # to those labels, if the last call was `assign`
        self._is_calm = False  # few labels changed in the last assignment

    def costs(self, centroids: Array, labels: Array) -> Array:
        download = self._kernels.download
        is_last = self._costs is not None and np.array_equal(centroids, self._centroids)
        if is_last and np.array_equal(labels, download(self._labels)):
            return download(self._costs).copy()
        return super().costs(centroids, labels)

    def assign(self, centroids: Array) -> Array:
        return self._kernels.download(self.assign_on_device(centroids)).astype(np.int32, copy=False)

    def assign_on_device(self, centroids: Array) -> DeviceArray:
        """Do the work of `assign`, but leave the labels where the kernels run."""
        kernels, xp = self._kernels, self._kernels.xp
        if kernels.is_table_quicker(len(centroids)):
            return self._assign_by_table(centroids)
        drifts = self._advance(centroids)
        before, known = xp.asarray(self._labels, copy=True), None
        costs = xp.empty_like(before, dtype=xp.float64)
        if self._is_calm and drifts is not None and self._centroid_rule:
            known = self._centroid_rule.member_costs(centroids, before)

        def work(batch: PairBatch) -> None:
            labels, least = self._labels[batch.places], costs[batch.places]
            rows = xp.arange(len(labels), device=labels.device)
            if drifts is None and kernels.has_cheap_bound:  # the least bound stands in for a last centroid
                batch.screen(xp.zeros_like(least))
                labels[:] = batch.lower.argmin(1)
            least[:] = batch.costs(rows, labels) if known is None else known[batch.places]
            self._find_nearest(batch, rows, labels, least, drifts)

        kernels.visit(centroids, None, work)
        self._costs = costs
        # Taking the upper bounds from the rule spares a measurement for each row. But a row that changes its
        # label then costs two more alignments, each of which takes as long as three measurements.
        changed = int(xp.count_nonzero(before != self._labels))
        self._is_calm = padded(2 * changed, kernels.lanes) < len(before) / 3
        return self._labels

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        kernels, found = self._kernels, []
        has_moved = not np.array_equal(centroids, self._centroids)
        drifts = self._advance(centroids) if has_moved else None
        if drifts is not None:  # for all rows, since a later call may ask for the others
            kernels.loosen_bounds(drifts)
        self._costs = None
        uploaded = kernels.upload(rows)

        def work(batch: PairBatch) -> None:
            own = uploaded[batch.places]
            labels = self._labels[own]
            listed = self._find_candidates(batch, labels, weights[batch.places], lowest, highest)
            self._labels[own] = labels
            near, clusters, costs = map(kernels.download, listed)
            order = np.argsort(near * len(centroids) + clusters, kind="stable")
            found.append((near[order] + batch.places.start, clusters[order], costs[order]))

        kernels.visit(centroids, rows, work)
        places, clusters, costs = map(np.concatenate, zip(*found, strict=True))
        return Candidates(
            labels=kernels.download(self._labels[uploaded]).astype(np.int32, copy=False),
            places=places.astype(np.int32),
            clusters=clusters.astype(np.int32, copy=False),
            costs=costs,
        )

    def _advance(self, centroids: Array) -> Array | None:
        """Adopt the centroids, and return their drifts, or None if the bounds start afresh."""
        before, self._centroids, self._costs = self._centroids, centroids.copy(), None
        if len(before) == len(centroids):
            return self._kernels.drifts(before, centroids)
        self._kernels.reset_bounds(len(centroids))
        self._labels[:] = 0
        return None

    def _assign_by_table(self, centroids: Array) -> Array:
        self._centroids = centroids.copy()
        self._kernels.reset_bounds(len(centroids))
        table = self.distance.table(centroids, slice(None))
        self._labels[:], self._costs = table.argmin(axis=0), table.min(axis=0)
        self.pair_counts.update(computed=table.size)
        return self._labels

    def _find_nearest(
        self,
        batch: PairBatch,
        rows: DeviceArray,
        labels: DeviceArray,
        costs: DeviceArray,
        drifts: Array | None,
    ) -> None:
        """Replace each row's last label, and its cost there, by the nearest centroid and the cost to that."""
        kernels, lower = self._kernels, batch.lower
        k, reach = lower.shape[1], kernels.reach(costs)
        lower[rows, labels] = math.inf
        near, clusters, ruled_out = batch.screen(reach, drifts)
        kernels.put(lower, rows * k + labels, kernels.bounds_of(costs))
        if kernels.has_cheap_bound:
            skipped = len(rows) * (k - 1) - len(near)
            ruled_out = skipped if drifts is None else ruled_out
            self.pair_counts.update(
                previous_centroid=len(rows),
                carried_bounds=skipped - ruled_out,
                lb_keogh=ruled_out,
                computed=len(near),
            )
        near, clusters = batch.refine(near, clusters, reach.take(near))
        if len(near) > max(len(rows), 4 * kernels.lanes):  # each row's likeliest may rule its others out
            is_likeliest = clusters == lower.argmin(1).take(near)
            pairs = self._where(is_likeliest, near, clusters)
            kernels.keep_least(pairs, self._measure(batch, *pairs), labels, costs)
            is_within = lower.take(near * k + clusters) <= kernels.reach(costs).take(near)
            near, clusters = self._where(is_within & ~is_likeliest, near, clusters)
        if len(near):
            kernels.keep_least((near, clusters), self._measure(batch, near, clusters), labels, costs)

    def _find_candidates(
        self, batch: PairBatch, labels: DeviceArray, weights: Array, lowest: Array, highest: Array
    ) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
        """Return the pairs that may be cheapest, with their costs, and make the likeliest the `labels`.

        A row pays at most its last centroid's weighted cost plus that centroid's highest dual. Another
        centroid is ruled out if it costs more even at its lowest dual.
        """
        kernels, lower = self._kernels, batch.lower
        least_dual, largest_dual = float(lowest.min()), float(np.abs(lowest).max())
        rows, scales, lows, highs = map(kernels.upload, (np.arange(len(lower)), weights, lowest, highest))
        own_costs = batch.costs(rows, labels)
        best = own_costs * scales + highs.take(labels)
        ceiling = best + DUAL_ROUNDING * (abs(best) + largest_dual)
        lower[rows, labels] = math.inf
        near, clusters, _ = batch.screen(kernels.reach((ceiling - least_dual) / scales))
        kernels.put(lower, rows * lower.shape[1] + labels, kernels.bounds_of(own_costs))
        reach = kernels.reach((ceiling.take(near) - lows.take(clusters)).clip(0) / scales.take(near))
        is_within = lower.take(near * lower.shape[1] + clusters) <= reach
        near, clusters = batch.refine(*self._where(is_within, near, clusters, reach))
        costs = self._measure(batch, near, clusters)
        join = kernels.xp.concatenate
        listed = join([rows, near]), join([labels, clusters]), join([own_costs, costs])
        kernels.keep_least((near, clusters), costs * scales.take(near) + highs.take(clusters), labels, best)
        return listed

    def _measure(self, batch: PairBatch, rows: DeviceArray, clusters: DeviceArray) -> DeviceArray:
        """Return the pairs' costs, which also become their bounds."""
        costs = batch.costs(rows, clusters)
        self._kernels.put(batch.lower, rows * batch.lower.shape[1] + clusters, self._kernels.bounds_of(costs))
        return costs

    def _where(self, mask: DeviceArray, *arrays: DeviceArray) -> tuple:
        (chosen,) = self._kernels.xp.where(mask)
        return tuple(array.take(chosen) for array in arrays)
