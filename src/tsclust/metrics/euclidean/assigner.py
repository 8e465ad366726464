"""Finds the nearest Euclidean centroids: from every pair where that is quick, and else through filters.

The filters are bounds in the manner of Hamerly (2010) and Elkan (2003), sketches, and an int16 matrix
product. The true distance decides the near ties that they leave.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.assigner import Assigner, Candidates
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.distance import Distance
from tsclust.metrics.euclidean.bounds import EPOCHS, Bounds, Drift, no_bounds, slot_count
from tsclust.metrics.euclidean.dense import pair_cycles
from tsclust.metrics.euclidean.distance import TrueDistance
from tsclust.metrics.euclidean.duals import PenalisedBounds, list_candidates
from tsclust.metrics.euclidean.kernels import NO_PAIRS, Kernels
from tsclust.metrics.euclidean.nearest import Tier
from tsclust.metrics.euclidean.products import TILE, QuantisedCentroids
from tsclust.metrics.euclidean.scratch import Scratch

MOST_DUE = 0.3  # With a larger share of the rows due, new bounds soon repay their full pass.
SLOW_EPOCHS = 3  # A fit that still has many rows due after these will go on for long.
FEW_VALUES = 2**26  # A block with so few may have both gaps and a copy in int16.
CACHED_ROWS = 2048  # that are measured soon after they are estimated
# In processor cycles, what estimates take beyond their arithmetic: a call, a row, and a row with bounds.
CALL_CYCLES, ROW_CYCLES, BOUND_CYCLES = 100_000, 40, 8
SINGLE_CALL_CYCLES = 300_000  # A call for centroids that are used once also prepares its own arrays.


class _CachedBounds(NamedTuple):
    centroids: Array
    unit: float
    bounds: Bounds
    drift: Drift


class EuclideanAssigner(Assigner):
    def __init__(self, distance: Distance, kernels: Kernels) -> None:
        super().__init__(distance)
        self._block, self._kernels = distance.block, kernels
        self._cached: _CachedBounds | None = None
        self._penalised: PenalisedBounds | None = None
        # The first assignment may be the only one, and its bounds would not outlast an update.
        self._is_first = True
        self._due_share = 1.0  # of the rows, that the last assignment had to estimate

    def assign(self, centroids: Array) -> Array:
        is_first, self._is_first = self._is_first, False
        if self._filters(len(centroids), is_first):
            return self._assign_filtered(centroids, is_first)
        if self._kernels.is_split:
            return super().assign(centroids)
        for chunk, values in self._block.chunks():
            self._kernels.dense.nearest(values, centroids, chunk.start, self._dense_labels)
        return self._dense_labels

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        if not self._filters(len(centroids), True):
            return super().candidate_gains(centroids, limits)
        parts = self._kernels.pairs_within(centroids, slice(None), limits)
        return CandidateGains.in_parts(parts, len(centroids))

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        if not self.distance.prune:
            return super().candidates(centroids, rows, weights, lowest, highest)
        if self._penalised is None or len(self._penalised.centroids) != len(centroids):
            self._penalised = PenalisedBounds(self._block.count, centroids)
        bounds, estimates, found = self._penalised, self._kernels.estimates, [NO_PAIRS]
        bounds.advance(centroids, lowest, highest)
        true, quantised = TrueDistance(self._block, centroids), estimates.quantised(centroids)
        due_rows, due_weights = bounds.due(rows, weights)
        for chunk, values in self._block.chunks(slice(int(rows[0]), int(rows[-1]) + 1)):
            samples, margins = estimates.rows(chunk, values), bounds.margins.of(chunk)
            first, last = due_rows.searchsorted(np.array([chunk.start, chunk.stop], np.int32)).tolist()

            def work(scratch: Scratch, start: int, stop: int) -> None:
                given = quantised, bounds.duals, margins, scratch.tile, np.zeros(2 * TILE), scratch.products
                step = min(len(scratch.due), CACHED_ROWS)
                while start < stop:
                    part = slice(first + start, first + min(stop, start + step))
                    due = due_rows[part] - chunk.start
                    is_multiplied = estimates.multiply_if_shared(Tier(samples, quantised), due)
                    done, count = list_candidates(
                        samples, due, due_weights[part], *given, is_multiplied, scratch.pairs
                    )
                    near, clusters = scratch.pairs[:, :count]
                    found.append((near + chunk.start, clusters.copy(), true.measure(values, near, clusters)))
                    start += done

            estimates.spread(work, last - first, len(centroids))
        return bounds.candidates(rows, *map(np.concatenate, zip(*found, strict=True)))

    def _assign_filtered(self, centroids: Array, is_first: bool) -> Array:
        block, kernels = self._block, self._kernels
        centroids = centroids.copy()  # The bounds and the sketches keep them.
        estimates = kernels.estimates
        quantised, bounds, drift = self._advance(centroids, is_first)
        spare = block.spare_row_bytes - bounds.gaps.shape[1] * bounds.gaps.itemsize
        if not is_first:
            spare -= estimates.keep_rows(spare, self._wants_int16(bounds, drift))
        sketched = None if kernels.is_split else kernels.sketcher.advance(centroids, quantised, spare)
        due, unproven = estimates.label(centroids, quantised, sketched, bounds, drift, self._due_share)
        kernels.sketcher.due, kernels.sketcher.unproven = due, unproven
        self._due_share = due / max(block.count, 1)
        return bounds.labels

    def _advance(self, centroids: Array, is_first: bool) -> tuple[QuantisedCentroids, Bounds, Drift]:
        """Account for the centroids' move, or start afresh if the bounds cannot be kept."""
        block, k, last = self._block, len(centroids), self._cached
        quantised = self._kernels.estimates.quantised(centroids, last.unit if last else 0.0)
        # Ranks that share rows must agree, though one may hold a column more.
        columns = block.width // block.grid.attribute_group.size
        # Gaps would not outlast the first updates, which are the longest.
        spare = block.spare_row_bytes if last else 0
        slots = slot_count(k, columns, block.dtype.itemsize, spare, self._kernels.sketcher.width)
        if last and (len(last.centroids), last.unit) == (k, quantised.unit) and self._keeps(last, slots):
            bounds, drift = last.bounds, last.drift.advanced(last.centroids, centroids, quantised.unit)
        else:
            bounds, drift = no_bounds(block.count, k, slots)
        if not is_first:
            self._cached = _CachedBounds(centroids=centroids, unit=quantised.unit, bounds=bounds, drift=drift)
        return quantised, bounds, drift

    def _keeps(self, last: _CachedBounds, slots: int) -> bool:
        """Return whether to keep the bounds. Their slots change only while many rows are due anyway."""
        may_change = last.drift.epoch > 0 and self._due_share > MOST_DUE
        return last.drift.epoch + 1 < EPOCHS and not (may_change and last.bounds.gaps.shape[1] != slots)

    def _wants_int16(self, bounds: Bounds, drift: Drift) -> bool:
        """Return whether a copy of long rows in int16 is likely to repay its making, in a slow fit.

        It takes half the rows' memory or less, so large data has it only in place of gaps.
        """
        is_slow = drift.epoch >= SLOW_EPOCHS and self._due_share > MOST_DUE
        has_room = bounds.gaps.shape[1] == 0 or self._block.count * self._block.width <= FEW_VALUES
        return has_room and (is_slow or self._kernels.estimates.has_rows) and not self._kernels.sketcher.width

    def _filters(self, k: int, is_once: bool) -> bool:
        return self.distance.prune and (self._kernels.is_split or not self._is_cheap(k, is_once))

    def _is_cheap(self, k: int, is_once: bool) -> bool:
        """Return whether computing every pair is quicker than estimating all rows once, or the due rows."""
        count, width = self._block.count, self._block.width
        call = SINGLE_CALL_CYCLES if is_once else CALL_CYCLES
        row = ROW_CYCLES + width * (1 + k / 64) + k / 2 if is_once else BOUND_CYCLES
        return count * pair_cycles(width, k) < call + count * row

    @cached_property
    def _dense_labels(self) -> Array:
        return np.empty(self._block.count, np.int32)
