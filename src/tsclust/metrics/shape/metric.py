"""The shape-based distance, and its centroid."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import CachedBounds, Candidates, CentroidRule, Metric, Moves, Totals, ValueRange
from tsclust.metrics.shape.correlation import Spectra, shift_rows, unit_series
from tsclust.parallel.block import Block
from tsclust.parallel.exact import GroupSums, limbs_needed

BATCH_VALUES = 2**16
SLACK = 1e-6  # covers rounding in a chord


def _chords(costs: Array) -> Array:
    """The distance between unit series at their best shift. A centroid's move changes it by no more."""
    return np.sqrt(2 * costs)


def _visit(block: Block, rows: slice, k: int, work: Callable[[int, slice, Spectra], object]) -> None:
    """Call `work(worker, local rows, their spectra)` on the threads, for batches that fit the cache.
    A row has up to `k` pairs."""
    step = math.ceil(BATCH_VALUES / max(block.width, k))
    for chunk, values in block.chunks(rows):

        def batches(worker: int, start: int, stop: int) -> None:
            for first in range(start, stop, step):
                units = unit_series(values[first : min(first + step, stop)], block.channels)
                batch = slice(chunk.start + first, chunk.start + first + len(units))
                work(worker, batch, Spectra(units, block.channels))

        block.grid.pool.spread(batches, len(values), 25 * (1 + k) * block.width, min(step, 1 + 256 // k))


def _spectra(centroids: Array, channels: int) -> Spectra:
    return Spectra(unit_series(centroids, channels, is_jointly=True), channels)


class Shape(Metric):
    """Centroids have mean 0 and variance 1."""

    _carried: CachedBounds | None = None
    _contested: CachedBounds | None = None  # under duals

    def distances(self, costs: Array) -> Array:
        return costs

    @property
    def pair_work(self) -> float:
        return 100 * self.block.width

    def as_centroids(self, samples: Array) -> Array:
        return unit_series(samples, self.block.channels) * math.sqrt(self.block.width)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return _Eigenvector(self.block, k, value_range)

    def costs(self, centroids: Array, labels: Array) -> Array:
        if self._carried and self._carried.is_of(centroids, labels):
            return self._carried.costs.copy()
        targets, costs = _spectra(centroids, self.block.channels), np.empty(self.block.count)

        def work(_: int, rows: slice, samples: Spectra) -> None:
            costs[rows] = samples.match(targets, np.arange(len(samples.units)), labels[rows])[0]

        _visit(self.block, slice(None), 1, work)
        return costs

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        first, last, _ = rows.indices(self.block.count)
        targets, table = _spectra(centroids, self.block.channels), np.empty((len(centroids), last - first))

        def work(_: int, batch: slice, samples: Spectra) -> None:
            part = table[:, batch.start - first : batch.stop - first]
            clusters, near = np.indices(part.shape).reshape(2, -1)
            part[...] = samples.match(targets, near, clusters)[0].reshape(part.shape)

        _visit(self.block, rows, len(centroids), work)
        return table if limits is None else np.minimum(table, limits, out=table)

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        if not self.prune:
            return super().candidates(centroids, rows, weights, lowest, highest)
        last, targets, drifts = self._advance(self._contested, centroids)
        if last.lower is not None and not np.array_equal(last.centroids, centroids):
            np.subtract(last.lower, drifts, out=last.lower, casting="same_kind")  # not all rows are asked for
        self._carried, self._contested = None, last._replace(centroids=centroids.copy())
        found = []

        def work(_: int, batch: slice, samples: Spectra) -> None:
            own, scales = rows[batch], weights[batch, None]

            def limits(costs: Array) -> Array:
                best = costs * scales + highest[last.labels[own], None]
                return (best + 1e-15 * (np.abs(best) + np.abs(lowest).max()) - lowest).clip(0) / scales

            table = _table_within(samples, targets, last, own, np.zeros(1), limits)
            last.labels[own], (near, clusters) = (
                (table * scales + highest).argmin(axis=1),
                np.nonzero(table < np.inf),
            )
            found.append(
                ((near + batch.start).astype(np.int32), clusters.astype(np.int32), table[near, clusters])
            )

        alone = replace(self.block, rows=range(len(rows)), values=self.block.take(rows))
        _visit(alone, slice(None), len(centroids), work)
        return Candidates(last.labels[rows], *map(np.concatenate, zip(*found, strict=True)))

    def _assign_pruned(self, centroids: Array) -> Array:
        last, targets, drifts = self._advance(self._carried, centroids)

        def work(_: int, batch: slice, samples: Spectra) -> None:
            table = _table_within(samples, targets, last, batch, drifts, lambda costs: costs)
            last.labels[batch], last.costs[batch] = table.argmin(axis=1), table.min(axis=1)

        _visit(self.block, slice(None), len(centroids), work)
        self._carried = last._replace(centroids=centroids.copy())
        return last.labels

    def _advance(self, last: CachedBounds | None, centroids: Array) -> tuple[CachedBounds, Spectra, Array]:
        """What was carried, or a fresh start; the centroids; and how much their moves can change a chord."""
        if last is None or len(last.centroids) != len(centroids):
            last = CachedBounds.afresh(self.block, centroids, np.dtype(np.float32))
        targets, before = (_spectra(each, self.block.channels) for each in (centroids, last.centroids))
        drifts = np.linalg.norm(targets.units - before.units, axis=1) + SLACK
        drifts[targets.is_flat != before.is_flat] = 2
        return last, targets, drifts


def _table_within(
    samples: Spectra,
    targets: Spectra,
    last: CachedBounds,
    batch: slice | Array,
    drifts: Array,
    limits: Callable[[Array], Array],
) -> Array:
    """(rows, k) costs, or infinity where the bounds put them over the `limits` that the last labels' give."""
    rows, labels = np.arange(len(samples.units)), last.labels[batch]
    table = np.full((len(rows), len(targets.units)), np.inf)
    table[rows, labels] = own = samples.match(targets, rows, labels)[0]
    lower = np.zeros(table.shape) if last.lower is None else last.lower[batch] - drifts
    lower[rows, labels] = np.inf
    near, clusters = np.nonzero(lower <= _chords(limits(own[:, None])) + SLACK)
    table[near, clusters] = samples.match(targets, near, clusters)[0]
    if last.lower is not None:
        last.lower[batch] = np.where(table < np.inf, _chords(table), lower)
    return table


class _Eigenvector(CentroidRule):
    """The leading eigenvector of the aligned members' scatter, by power iteration.

    A step is the sum of the aligned members, each times its correlation with the centroid. That is k
    vectors to merge, where scatter matrices would be k x width x width.
    """

    settles = False
    may_cycle = True  # it maximises the squared correlations, and inertia sums plain ones

    def __init__(self, block: Block, k: int, value_range: ValueRange) -> None:
        self._block = block
        largest = np.full(block.width, 2 * value_range.heaviest)
        self._sizes = (
            k,
            largest,
            limbs_needed(largest, np.array([value_range.lightest]), block.sample_count),
            block.sample_count,
        )
        self._layout = GroupSums(*self._sizes)

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        block, sums = self._block, {0: GroupSums(*self._sizes)}
        targets = _spectra(centroids, block.channels)

        def work(worker: int, batch: slice, samples: Spectra) -> None:
            rows, shifted = np.arange(len(samples.units), dtype=np.int32), np.zeros_like(samples.units)
            costs, shifts = samples.match(targets, rows, labels[batch])
            shift_rows(samples.units, shifts, 1 - costs, shifted)
            weights = None if block.weights is None else block.weights[batch]
            if worker not in sums:
                sums[worker] = GroupSums(*self._sizes)
            sums[worker].move(shifted, rows, np.full_like(rows, -1), labels[batch], weights)

        _visit(block, slice(None), 1, work)
        return np.sum([part.digits.ravel() for part in sums.values()], axis=0)

    def update(self, centroids: Array, totals: Totals) -> Array:
        sums = self._layout.totals(totals.statistics)
        return unit_series(sums, self._block.channels, is_jointly=True) * math.sqrt(self._block.width)
