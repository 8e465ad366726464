"""Drives the Euclidean kernels over a block."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import kernel
from tsclust.compiled.lanes import aligned, padded
from tsclust.metrics.base import Averager, Contenders, Extent, Metric, Totals
from tsclust.metrics.euclidean.bounds import EPOCHS, Bounds, Drift, find_due, no_bounds, slot_count
from tsclust.metrics.euclidean.distance import TrueDistance, distance_between
from tsclust.metrics.euclidean.nearest import LABEL, MULTIPLY, SCREEN, estimate, settle
from tsclust.metrics.euclidean.priced import Ledger, contend
from tsclust.metrics.euclidean.products import PANEL, STRIP, TILE, Panels, Rows, Tile, make_panels
from tsclust.metrics.mean import Mean
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum

BATCH_ROWS = 16_384
BATCH_PAIRS = 2**18
CACHED_ROWS = 2048  # that are measured soon after they are estimated
_NO_PAIRS = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
_NO_BOUNDS, _NO_LIMITS = no_bounds(0, 0, 0), np.empty(0)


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


@kernel
def _lower_entries(table: Array, first: int, rows: Array, clusters: Array, costs: Array) -> None:
    for pair in range(len(costs)):
        entry = clusters[pair], first + rows[pair]
        table[entry] = min(table[entry], costs[pair])


class _Carried(NamedTuple):
    centroids: Array
    unit: float
    bounds: Bounds
    drift: Drift


class _Scratch:
    """One thread's working arrays. Ranks that share rows keep a whole batch's products, to merge them."""

    def __init__(self, block: Block, k: int, earlier: "_Scratch | None") -> None:
        self.k = k
        tiles = max(1, min(BATCH_PAIRS // (k * TILE), block.count // TILE + 1))
        is_shared = block.grid.attributes.size > 1
        self.due = np.empty(tiles * TILE if is_shared else BATCH_ROWS, np.int32)
        self.tile: Tile = Tile.for_clusters(k, earlier.tile if earlier else None)
        self.products = aligned((tiles if is_shared else 1, padded(k, PANEL), TILE), np.int32)
        self.pairs = np.empty((2, tiles * TILE * k), np.int32)


class Euclidean(Metric):
    _carried: _Carried | None = None
    _ledger: Ledger | None = None

    def costs(self, centroids: Array, labels: Array) -> Array:
        return TrueDistance(self.block, centroids).to_labels(labels)

    def averager(self, k: int, extent: Extent) -> Averager:
        return _EuclideanMean(self, k, extent, self._origin, self._scatter)

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        first, last, _ = rows.indices(self.block.count)
        k, true = len(centroids), TrueDistance(self.block, centroids)
        table = np.empty((k, last - first))
        panels = self._panels(centroids, 0.0) if limits is not None and self.prune else None
        for chunk, values in self.block.chunks(rows):
            within = slice(chunk.start - first, chunk.stop - first)
            part, own_limits = (
                table[:, within],
                np.full(len(values), np.inf) if limits is None else limits[within],
            )

            def measure_all(scratch: _Scratch, start: int, stop: int) -> None:
                step = scratch.pairs.shape[1] // k
                for batch in (slice(row, min(row + step, stop)) for row in range(start, stop, step)):
                    near, clusters = scratch.pairs[:, : (batch.stop - batch.start) * k]
                    near.reshape(-1, k)[:] = np.arange(batch.start, batch.stop)[:, None]
                    clusters.reshape(-1, k)[:] = np.arange(k)
                    costs = true.measure(values, near, clusters).reshape(-1, k).T
                    np.minimum(costs, own_limits[batch], out=part[:, batch])

            def screen(scratch: _Scratch, start: int, stop: int) -> None:
                assert panels is not None
                part[:, start:stop] = own_limits[start:stop]
                samples = Rows(values, self._norms[chunk], self._own_origin)
                for row in range(start, stop, len(scratch.due)):
                    due = np.arange(row, min(row + len(scratch.due), stop), dtype=np.int32)
                    for near, clusters in self._estimate(
                        SCREEN, samples, due, panels, *_NO_BOUNDS, own_limits, scratch
                    ):
                        _lower_entries(
                            table, within.start, near, clusters, true.measure(values, near, clusters)
                        )

            self._spread(measure_all if panels is None else screen, len(values), k)
        return table

    def contenders(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Contenders:
        if not self.prune:
            return super().contenders(centroids, rows, weights, lowest, highest)
        if self._ledger is None or len(self._ledger.centroids) != len(centroids):
            self._carried, self._ledger = None, Ledger(self.block.count, centroids)
        ledger, found = self._ledger, [_NO_PAIRS]
        ledger.advance(centroids, lowest, highest)
        true, panels = TrueDistance(self.block, centroids), self._panels(centroids, 0.0)
        places = ledger.due(rows, weights)
        due_rows, due_weights = rows[places], weights[places]
        for chunk, values in self.block.chunks(slice(int(rows[0]), int(rows[-1]) + 1)):
            samples, leads = Rows(values, self._norms[chunk], self._own_origin), ledger.leads.of(chunk)
            first, last = np.searchsorted(due_rows, (chunk.start, chunk.stop)).tolist()

            def work(scratch: _Scratch, start: int, stop: int) -> None:
                given = panels, ledger.prices, leads, scratch.tile, np.zeros(2 * TILE), scratch.products
                while start < stop:
                    part = slice(
                        first + start, first + min(stop, start + len(scratch.due), start + CACHED_ROWS)
                    )
                    due = due_rows[part] - chunk.start
                    is_multiplied = self._multiply_shared(samples, due, panels, scratch)
                    done, count = contend(
                        samples, due, due_weights[part], *given, is_multiplied, scratch.pairs
                    )
                    near, clusters = scratch.pairs[:, :count]
                    costs, start = true.measure(values, near, clusters), start + done
                    found.append((near + chunk.start, clusters.copy(), costs))

            self._spread(work, last - first, len(centroids))
        near, clusters, costs = map(np.concatenate, zip(*found, strict=True))
        place_of = np.empty(rows[-1] + 1 - rows[0], np.int32)
        place_of[due_rows - rows[0]] = places
        return Contenders(ledger.leads.labels[rows], place_of[near - rows[0]], clusters, costs)

    def _assign_pruned(self, centroids: Array) -> Array:
        true = TrueDistance(self.block, centroids)
        panels, all_bounds, drift = self._advance(centroids)
        for chunk, values in self.block.chunks():
            bounds, samples = all_bounds.of(chunk), Rows(values, self._norms[chunk], self._own_origin)

            def work(scratch: _Scratch, start: int, stop: int) -> None:
                while start < stop:
                    start, count = find_due(bounds, drift, start, stop, scratch.due)
                    due = scratch.due[:count]
                    for near, clusters in self._estimate(
                        LABEL, samples, due, panels, bounds, drift, _NO_LIMITS, scratch
                    ):
                        settle(bounds, near, clusters, true.measure(values, near, clusters))

            self._spread(work, len(values), len(centroids))
        return all_bounds.labels

    def _estimate(
        self,
        step: int,
        samples: Rows,
        due: Array,
        panels: Panels,
        bounds: Bounds,
        drift: Drift,
        limits: Array,
        scratch: _Scratch,
    ) -> Iterator[tuple[Array, Array]]:
        """Multiply the due rows, take the next step with them, and yield the rows and clusters it pairs."""
        given = panels, bounds, drift, limits
        if not self._multiply_shared(samples, due, panels, scratch):
            step |= MULTIPLY
        while len(due):
            done, count = estimate(step, samples, due, *given, scratch.tile, scratch.products, scratch.pairs)
            due = due[done:]
            if count:
                yield scratch.pairs[0, :count], scratch.pairs[1, :count]

    def _multiply_shared(self, samples: Rows, due: Array, panels: Panels, scratch: _Scratch) -> bool:
        """Whether ranks share the rows. If so, their merged products are now in the scratch."""
        grid = self.block.grid
        if grid.attributes.size == 1:
            return False
        given = panels, *_NO_BOUNDS, _NO_LIMITS

        def multiply(worker: int, start: int, stop: int) -> None:
            tile, products = self._scratch(worker, scratch.k).tile, scratch.products[start // TILE :]
            estimate(MULTIPLY, samples, due[start:stop], *given, tile, products, scratch.pairs)

        grid.team.spread(multiply, len(due), len(samples.origin) * scratch.k / 8, TILE)
        grid.attributes.allreduce(scratch.products[: padded(len(due), TILE) // TILE])
        return True

    def _advance(self, centroids: Array) -> tuple[Panels, Bounds, Drift]:
        """Account for the centroids' move, or start afresh if the bounds cannot be carried."""
        block, k, last, centroids = self.block, len(centroids), self._carried, centroids.copy()
        panels = self._panels(centroids, last.unit if last else 0.0)
        if last and (len(last.centroids), last.unit) == (k, panels.unit) and last.drift.epoch + 1 < EPOCHS:
            bounds, drift = last.bounds, last.drift.advanced(last.centroids, centroids, panels.unit)
        else:
            # Ranks that share rows must agree, though one may hold a column more.
            slots = slot_count(
                k, block.width // block.grid.attributes.size, block.dtype.itemsize, block.spare_row_bytes
            )
            bounds, drift = no_bounds(block.count, k, slots)
        self._carried = _Carried(centroids, panels.unit, bounds, drift)
        return panels, bounds, drift

    def _panels(self, centroids: Array, unit: float) -> Panels:
        return make_panels(
            np.ascontiguousarray(centroids), self._origin, self.block.columns, self._longest, unit
        )

    def _spread(self, work: Callable[[_Scratch, int, int], None], count: int, k: int) -> None:
        """Threads take runs of rows. Where ranks share rows, they divide each batch's arithmetic."""

        def with_scratch(worker: int, start: int, stop: int) -> None:
            work(self._scratch(worker, k), start, stop)

        if self.block.grid.attributes.size > 1:
            with_scratch(0, 0, count)
        else:
            self.block.grid.team.spread(with_scratch, count, (self.block.width + 32) * (k + 32) / 64, TILE)

    def _scratch(self, worker: int, k: int) -> _Scratch:
        scratch = self._scratches.get(worker)
        if scratch is None or scratch.k != k:
            scratch = self._scratches[worker] = _Scratch(self.block, k, scratch)
        return scratch

    @cached_property
    def _scratches(self) -> dict[int, _Scratch]:
        return {}

    @cached_property
    def _origin(self) -> Array:
        """Rounded to the data's precision, in which the product subtracts it."""
        largest = float(np.finfo(self.block.dtype).max)
        origin = np.minimum(np.maximum(self.geometry.origin, -largest), largest)
        return origin.astype(self.block.dtype).astype(np.float64)

    @cached_property
    def _own_origin(self) -> Array:
        origin = np.zeros(padded(len(self.block.columns), STRIP), self.block.dtype)
        origin[: len(self.block.columns)] = self._origin[self.block.own_columns]
        return origin

    @cached_property
    def _norms(self) -> Array:
        """Each row's distance to the origin."""
        costs = self.costs(self._origin[None], np.zeros(self.block.count, np.int32))
        return np.sqrt(costs, out=costs)

    @cached_property
    def _longest(self) -> float:
        return float(self._norms.max(initial=0))

    @cached_property
    def _scatter(self) -> float:
        """The inertia of all samples about the origin. Collective."""
        return exact_sum(self.block.weighted(self._norms**2), self.block.grid.samples)


class _EuclideanMean(Mean):
    def __init__(self, metric: Metric, k: int, extent: Extent, origin: Array, scatter: float) -> None:
        super().__init__(metric, k, extent)
        self._origin, self._scatter = origin, scatter

    def inertia(self, centroids: Array, totals: Totals) -> float | None:
        inertia, rounding = _inertia(
            *self._means_and_masses(totals), np.ascontiguousarray(centroids), self._origin, self._scatter
        )
        return inertia if inertia > 1e8 * rounding else None
