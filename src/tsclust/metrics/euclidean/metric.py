"""Chooses and drives the Euclidean kernels: every pair where that is cheap, and estimates elsewhere."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Candidates, CentroidRule, Metric, ValueRange
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.euclidean.bounds import EPOCHS, Bounds, Drift, find_due, no_bounds, slot_count
from tsclust.metrics.euclidean.dense import Dense, pair_cycles
from tsclust.metrics.euclidean.distance import TrueDistance
from tsclust.metrics.euclidean.estimates import NO_BOUNDS, NO_LIMITS, Estimates, Scratch
from tsclust.metrics.euclidean.mean import EuclideanMean
from tsclust.metrics.euclidean.nearest import LABEL, SCREEN, settle
from tsclust.metrics.euclidean.priced import Ledger, contend
from tsclust.metrics.euclidean.products import TILE, QuantisedCentroids
from tsclust.metrics.euclidean.sketch import Sketcher
from tsclust.parallel.exact import exact_sum

CACHED_ROWS = 2048  # that are measured soon after they are estimated
# In processor cycles, what estimates take beyond their arithmetic: a call, a row, and a row with bounds.
CALL_CYCLES, ROW_CYCLES, BOUND_CYCLES = 100_000, 40, 8
_NO_PAIRS = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)


class _Carried(NamedTuple):
    centroids: Array
    unit: float
    bounds: Bounds
    drift: Drift


class Euclidean(Metric):
    _carried: _Carried | None = None
    _ledger: Ledger | None = None
    _is_first = True  # assignment: it may be the only one, and else its bounds would not outlast an update
    _due_share = 1.0  # of the last one

    def costs(self, centroids: Array, labels: Array) -> Array:
        return TrueDistance(self.block, centroids).to_labels(labels)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return EuclideanMean(self, k, value_range, self._origin, self._scatter)

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        first, last, _ = rows.indices(self.block.count)
        table = np.empty((len(centroids), last - first))
        if self._is_split:
            table[:] = limits = np.full(last - first, np.inf) if limits is None else limits
            for near, clusters, costs in self._screened(centroids, rows, limits):
                table[clusters, near] = np.minimum(costs, limits[near])
            return table
        for chunk, values in self.block.chunks(rows):
            own = None if limits is None else limits[chunk.start - first : chunk.stop - first]
            self._dense.costs(values, centroids, own, chunk.start - first, table)
        return table

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        if not self._is_split and (not self.prune or self._is_cheap(len(centroids), True)):
            return super().candidate_gains(centroids, limits)
        return CandidateGains.in_parts(self._screened(centroids, slice(None), limits), len(centroids))

    def _screened(self, centroids: Array, rows: slice, limits: Array) -> list[tuple[Array, Array, Array]]:
        """The pairs that may cost less than their row's limit: places among the rows, clusters and costs."""
        first, found = rows.indices(self.block.count)[0], [_NO_PAIRS]
        estimates, true = self._estimates, TrueDistance(self.block, centroids)
        panels = estimates.panels(centroids)
        for chunk, values in self.block.chunks(rows):
            samples, offset = estimates.rows(chunk, values), chunk.start - first

            def work(scratch: Scratch, start: int, stop: int) -> None:
                for row in range(start, stop, len(scratch.due)):
                    due = np.arange(row, min(row + len(scratch.due), stop), dtype=np.int32)
                    for near, clusters in estimates.pairs(
                        SCREEN, samples, due, panels, *NO_BOUNDS, limits[offset:], scratch
                    ):
                        found.append((near + offset, clusters.copy(), true.measure(values, near, clusters)))

            estimates.spread(work, len(values), len(centroids))
        return found

    def matrix(self, centroids: Array, rows: slice) -> Array:
        if self._is_split:
            return super().matrix(centroids, rows)
        first, last, _ = rows.indices(self.block.count)
        matrix = np.empty((last - first, len(centroids)))
        for chunk, values in self.block.chunks(rows):
            self._dense.distances(values, centroids, chunk.start - first, matrix)
        return matrix

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        if not self.prune:
            return super().candidates(centroids, rows, weights, lowest, highest)
        if self._ledger is None or len(self._ledger.centroids) != len(centroids):
            self._carried, self._ledger = None, Ledger(self.block.count, centroids)
        ledger, estimates, found = self._ledger, self._estimates, [_NO_PAIRS]
        ledger.advance(centroids, lowest, highest)
        true, panels = TrueDistance(self.block, centroids), estimates.panels(centroids)
        due_rows, due_weights = ledger.due(rows, weights)
        for chunk, values in self.block.chunks(slice(int(rows[0]), int(rows[-1]) + 1)):
            samples, leads = estimates.rows(chunk, values), ledger.leads.of(chunk)
            first, last = due_rows.searchsorted(np.array([chunk.start, chunk.stop], np.int32)).tolist()

            def work(scratch: Scratch, start: int, stop: int) -> None:
                given = panels, ledger.duals, leads, scratch.tile, np.zeros(2 * TILE), scratch.products
                while start < stop:
                    part = slice(
                        first + start, first + min(stop, start + len(scratch.due), start + CACHED_ROWS)
                    )
                    due = due_rows[part] - chunk.start
                    is_multiplied = estimates.multiply_shared(samples, due, panels, scratch)
                    done, count = contend(
                        samples, due, due_weights[part], *given, is_multiplied, scratch.pairs
                    )
                    near, clusters = scratch.pairs[:, :count]
                    costs, start = true.measure(values, near, clusters), start + done
                    found.append((near + chunk.start, clusters.copy(), costs))

            estimates.spread(work, last - first, len(centroids))
        return ledger.candidates(rows, *map(np.concatenate, zip(*found, strict=True)))

    def assign_unscreened(self, centroids: Array, largest: float) -> Array | None:
        """A row that is near the origin, or near some centroid, has only values near theirs."""
        if self._is_split or np.abs(centroids).max() + np.abs(self._origin).max() > largest / 2:
            return None
        if not self._is_cheap(len(centroids), True):
            return self.assign(centroids) if self._norms.max(initial=0) < largest / 4 else None
        labels = self._nearest(centroids, (largest / 4) ** 2)
        return labels if labels.min(initial=0) == 0 else None

    def _assign_plainly(self, centroids: Array) -> Array:
        return super()._assign_plainly(centroids) if self._is_split else self._nearest(centroids, np.inf)

    def _nearest(self, centroids: Array, limit: float) -> Array:
        for chunk, values in self.block.chunks():
            self._dense.nearest(values, centroids, limit, chunk.start, self._plain_labels)
        return self._plain_labels

    def _assign_pruned(self, centroids: Array) -> Array:
        is_first, self._is_first = self._is_first, False
        if not self._is_split and self._is_cheap(len(centroids), is_first):
            return self._assign_plainly(centroids)
        block, estimates, true = self.block, self._estimates, TrueDistance(self.block, centroids)
        panels, all_bounds, drift = self._advance(centroids, is_first)
        spare = block.spare_row_bytes - all_bounds.gaps.shape[1] * all_bounds.gaps.itemsize
        if not is_first:
            estimates.keep_short_rows(spare)
        sketched = None if self._is_split else self._sketcher.advance(centroids, panels, spare)
        counts = [(0, 0)]
        for chunk, values in block.chunks():
            bounds, samples = all_bounds.of(chunk), estimates.rows(chunk, values)

            def work(scratch: Scratch, start: int, stop: int) -> None:
                while start < stop:
                    start, count = find_due(bounds, drift, start, stop, scratch.due)
                    due = scratch.due[:count]
                    if sketched:
                        due = estimates.unproven(
                            samples._replace(wholes=sketched.wholes[chunk]),
                            due,
                            sketched.panels,
                            bounds,
                            drift,
                            scratch,
                        )
                    counts.append((count, len(due)))
                    for pairs in estimates.pairs(
                        LABEL, samples, due, panels, bounds, drift, NO_LIMITS, scratch
                    ):
                        settle(bounds, *pairs, true.measure(values, *pairs))

            estimates.spread(work, len(values), len(centroids), self._due_share)
        self._sketcher.due, self._sketcher.unproven = map(sum, zip(*counts, strict=True))
        self._due_share = self._sketcher.due / max(block.count, 1)
        return all_bounds.labels

    def _advance(self, centroids: Array, is_first: bool) -> tuple[QuantisedCentroids, Bounds, Drift]:
        """Account for the centroids' move, or start afresh if the bounds cannot be carried."""
        block, k, last, centroids = self.block, len(centroids), self._carried, centroids.copy()
        panels = self._estimates.panels(centroids, last.unit if last else 0.0)
        if last and (len(last.centroids), last.unit) == (k, panels.unit) and last.drift.epoch + 1 < EPOCHS:
            bounds, drift = last.bounds, last.drift.advanced(last.centroids, centroids, panels.unit)
        else:
            # Ranks that share rows must agree, though one may hold a column more.
            columns, spare = (
                block.width // block.grid.attribute_group.size,
                0 if is_first else block.spare_row_bytes,
            )
            bounds, drift = no_bounds(block.count, k, slot_count(k, columns, block.dtype.itemsize, spare))
        self._carried = None if is_first else _Carried(centroids, panels.unit, bounds, drift)
        return panels, bounds, drift

    def _is_cheap(self, k: int, is_once: bool) -> bool:
        """Whether to compute every pair takes less time than to estimate all rows once, or the due ones."""
        count, width = self.block.count, self.block.width
        estimating = ROW_CYCLES + width * (1 + k / 64) + k / 2 if is_once else BOUND_CYCLES
        return count * pair_cycles(width, k) < CALL_CYCLES + count * estimating

    @cached_property
    def _is_split(self) -> bool:
        return self.block.grid.attribute_group.size > 1

    @cached_property
    def _dense(self) -> Dense:
        return Dense(self.block.grid.pool)

    @cached_property
    def _plain_labels(self) -> Array:
        return np.empty(self.block.count, np.int32)

    @cached_property
    def _estimates(self) -> Estimates:
        return Estimates(self.block, self._origin, self._norms)

    @cached_property
    def _sketcher(self) -> Sketcher:
        return Sketcher(self.block, self._origin, self._norms)

    @cached_property
    def _origin(self) -> Array:
        """Rounded to the data's precision, in which the product subtracts it."""
        largest = float(np.finfo(self.block.dtype).max)
        origin = np.minimum(np.maximum(self.parameters.origin, -largest), largest)
        return origin.astype(self.block.dtype).astype(np.float64)

    @cached_property
    def _norms(self) -> Array:
        """Each row's distance to the origin."""
        costs = self.costs(self._origin[None], np.zeros(self.block.count, np.int32))
        return np.sqrt(costs, out=costs)

    @cached_property
    def _scatter(self) -> float:
        """The inertia of all samples about the origin. Collective."""
        return exact_sum(self.block.weighted(self._norms**2), self.block.grid.sample_group)
