"""Keeps the labels of a rank's rows, and merges what changed across the ranks."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array, DeviceArray
from tsclust.clustering.merging import Merger, Tally
from tsclust.errors import UserError
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.metrics.resident_labels import Relabelling
from tsclust.parallel.block import Block
from tsclust.parallel.regions import Region, first_piece, next_piece
from tsclust.simd.atomics import this_call
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import bits_of, load_first, lowest_bit

WIDTH = 32
RUN = 32 * WIDTH  # The threads' pieces are multiples of this many rows.
FEWEST_VALUES = 2**13  # Centroids with fewer values are all sent sooner than the changed ones are agreed.


class _Changes(NamedTuple):
    """What `_relabel` notes about the rows that changed cluster."""

    moves: Array  # (3, rows) int32: the rows, their sources and their targets
    pieces: Array  # (runs, 2): where the piece that starts with a run stops, and where its moves do
    # (threads, 2, k + padding) int64: what each thread added to the rows of some weight, and whether it moved
    # any row in or out. The first cluster is the label -1, and no cache line is shared.
    tallies: Array


@inline
def _relabel_piece(
    labels: Array, new: Array, weights: Array, start: int, stop: int, tally: Array, moves: Array
) -> int:
    """Adopt the `new` labels of some rows. List the moves from `start`, and return where they end."""
    moved = np.uint64(start)
    for first in range(start, stop, WIDTH):
        left = stop - first
        changed = bits_of(load_first(labels, first, left, WIDTH) == load_first(new, first, left, WIDTH))
        changed ^= (1 << WIDTH) - 1
        while changed:
            row = np.uint64(first + lowest_bit(changed))
            moves[0, moved], moves[1, moved], moves[2, moved] = row, labels[row], new[row]
            source, target = np.uint32(labels[row] + 1), np.uint32(new[row] + 1)
            tally[1, source] = tally[1, target] = 1
            if len(weights) == 0 or weights[row] > 0:
                tally[0, target] += 1
                tally[0, source] -= 1
            labels[row] = new[row]
            moved += np.uint64(1)
            changed &= changed - 1
    return int(moved)


@kernel
def _relabel(
    worker: int,
    region: Region,
    labels: Array,
    new: Array,
    weights: Array,
    changes: _Changes,
    counts: Array,
    changed: Array,
) -> int:
    """Adopt the `new` labels, list the moves in order, and return their number.

    This fills `counts`, (k,), with each cluster's rows of some weight, and marks the clusters that `changed`.
    """
    moves, pieces, tallies = changes
    start, stop = first_piece(worker, region, this_call())
    while start < stop:
        end = _relabel_piece(labels, new, weights, start, stop, tallies[worker], moves)
        pieces[start // RUN, 0], pieces[start // RUN, 1] = stop, end
        start, stop = next_piece(worker, region)
    if worker:
        return 0
    start = moved = 0
    while start < len(labels):
        stop, end = pieces[start // RUN]
        if start > moved:
            for entries in moves:
                for index in range(np.uint64(end - start)):
                    entries[np.uint64(moved) + index] = entries[np.uint64(start) + index]
        start, moved = stop, moved + end - start
    for cluster in range(len(counts)):
        counts[cluster], changed[cluster] = 0, False
        for tally in tallies:
            counts[cluster] += tally[0, cluster + 1]
            changed[cluster] |= tally[1, cluster + 1] > 0
            tally[1, cluster + 1] = 0
    return moved


class Members:
    """Holds the `labels` of a rank's rows, which start as -1.

    The next `merge` raises on all ranks any error that `errors` has deferred.
    """

    def __init__(self, block: Block, k: int) -> None:
        self._labels = np.full(block.count, -1, np.int32)
        self._merger = Merger(block.grid.sample_group)
        self.errors = self._merger.errors
        self.versions: Array | None = None  # as in the last totals
        self._centroids: Array | float = np.nan  # of the last tally, under a rule that does not settle
        self._pool = block.grid.pool
        self._k = k
        self._weights = np.empty(0) if block.weights is None else block.weights
        self._changes = _Changes(
            moves=np.empty((3, block.count), np.int32),
            pieces=np.empty((block.count // RUN + 1, 2), np.int64),
            tallies=np.zeros((self._pool.size, 2, 1 + k + 8), np.int64),
        )

    @property
    def labels(self) -> Array:
        return self._labels

    @property
    def _labels_for_rule(self) -> DeviceArray:
        return self._labels

    def merge(self, centroid_rule: CentroidRule, centroids: Array, labels: Array) -> tuple[int, Totals]:
        """Adopt the labels, and return how many changed and the totals, which hold until the next call.

        Collective.
        """
        return self._merged(self.tally(centroid_rule, centroids, labels))

    def merge_again(self, centroid_rule: CentroidRule, centroids: Array) -> Totals:
        """Return the totals of the same labels, for other centroids. Collective."""
        return self.merge(centroid_rule, centroids, self._labels)[1]

    def _merged(self, own: Tally) -> tuple[int, Totals]:
        merged = self._merger.merge(own)
        if merged.changed is not None:
            self.versions = merged.changed + (0 if self.versions is None else self.versions)
        totals = Totals(
            counts=merged.counts, statistics=merged.statistics, labels=self._labels, versions=self.versions
        )
        return merged.reassigned, totals

    def tally(self, centroid_rule: CentroidRule, centroids: Array, labels: Array) -> Tally:
        """Adopt the labels, and return this rank's counts and statistics."""
        counts, changed = np.empty(self._k, np.int64), np.empty(self._k, bool)
        region = self._pool.region(len(labels), 1, RUN)
        moved = _relabel(0, region, self._labels, labels, self._weights, self._changes, counts, changed)
        listed = self._changes.moves
        moves = Moves(rows=listed[0, :moved], sources=listed[1, :moved], targets=listed[2, :moved])
        return self._tally_of(centroid_rule, centroids, Relabelling(moved, counts, changed), moves)

    def _tally_of(
        self, centroid_rule: CentroidRule, centroids: Array, relabelling: Relabelling, moves: Moves
    ) -> Tally:
        try:
            statistics = centroid_rule.statistics(centroids, self._labels_for_rule, moves)
        except UserError as error:
            self.errors.defer(error)
            statistics = np.zeros(centroid_rule.size, np.int64)
        return Tally(
            reassigned=relabelling.reassigned,
            counts=relabelling.counts,
            statistics=statistics,
            changed=self._changed(centroid_rule, centroids, relabelling.changed),
        )

    def _changed(self, centroid_rule: CentroidRule, centroids: Array, has_moves: Array) -> Array | None:
        """Return a mask of the clusters whose statistics may have changed, or None if all are to be sent."""
        if not centroid_rule.is_by_cluster or centroids.size < FEWEST_VALUES:
            return None
        if centroid_rule.settles:
            return has_moves
        before, self._centroids = self._centroids, centroids.copy()
        return has_moves | (centroids != before).any(axis=1)
