"""Keeps the labels of a rank's rows, and merges what changed across the ranks."""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.merging import Merger, Tally
from tsclust.errors import UserError
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import bits_of, load_first, lowest_bit

WIDTH = 32
FEWEST_VALUES = 2**13  # Centroids with fewer values are all sent sooner than the changed ones are agreed.
MOST_MOVES = 64  # With more moves than this for each cluster, all clusters are taken to have changed.


@kernel
def _relabel(
    labels: Array, new: Array, weights: Array, start: int, stop: int, counts: Array, moves: Array
) -> int:
    """Adopt the `new` labels of some rows. List the moves from `start`, and return where they end."""
    moved = np.uint64(start)
    for first in range(start, stop, WIDTH):
        left = stop - first
        changed = bits_of(load_first(labels, first, left, WIDTH) == load_first(new, first, left, WIDTH))
        changed ^= (1 << WIDTH) - 1
        while changed:
            row = np.uint64(first + lowest_bit(changed))
            source, target = labels[row], new[row]
            moves[0, moved], moves[1, moved], moves[2, moved] = row, source, target
            if len(weights) == 0 or weights[row] > 0:
                counts[np.uint32(target + 1)] += 1
                counts[np.uint32(source + 1)] -= 1
            labels[row] = target
            moved += np.uint64(1)
            changed &= changed - 1
    return int(moved)


class Members:
    """The `labels` start as -1. The next `merge` raises on all ranks any error that `errors` has deferred."""

    def __init__(self, block: Block, k: int) -> None:
        self._labels = np.full(block.count, -1, np.int32)
        self._merger = Merger(block.grid.sample_group)
        self.errors = self._merger.errors
        self.versions: Array | None = None  # as in the last totals
        self._centroids: Array | float = np.nan  # of the last tally, under a rule that does not settle
        self._pool = block.grid.pool
        # What each thread added to the rows of some weight, from the label -1 on. No cache line is shared.
        self._counts, self._k = np.zeros((self._pool.size, 1 + k + 8), np.int64), k
        self._weights = np.empty(0) if block.weights is None else block.weights
        self._moves = np.empty((3, block.count), np.int32)

    @property
    def labels(self) -> Array:
        return self._labels

    def merge(self, centroid_rule: CentroidRule, centroids: Array, labels: Array) -> tuple[int, Totals]:
        """Adopt the labels, and return how many changed and the totals, which hold until the next call.

        Collective.
        """
        return self._merged(self.tally(centroid_rule, centroids, labels))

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
        moves = self.relabel(labels)
        try:
            statistics = centroid_rule.statistics(centroids, self._labels, moves)
        except UserError as error:
            self.errors.defer(error)
            statistics = np.zeros(centroid_rule.size, np.int64)
        return Tally(
            reassigned=len(moves.rows),
            counts=np.add.reduce(self._counts)[1 : 1 + self._k],
            statistics=statistics,
            changed=self._changed(centroid_rule, centroids, moves),
        )

    def _changed(self, centroid_rule: CentroidRule, centroids: Array, moves: Moves) -> Array | None:
        """Return a mask of the clusters whose statistics may have changed, or None if all are to be sent."""
        if not centroid_rule.is_by_cluster or centroids.size < FEWEST_VALUES:
            return None
        are_many = len(moves.rows) > MOST_MOVES * self._k
        changed = np.full(self._k + 1, are_many)  # The last entry is for the label -1.
        if not are_many:
            changed[moves.sources] = changed[moves.targets] = True
        if not centroid_rule.settles:
            changed[:-1] |= (centroids != self._centroids).any(axis=1)
            self._centroids = centroids.copy()
        return changed[:-1]

    def relabel(self, labels: Array) -> Moves:
        """Adopt the labels, and return the moves, which the next call overwrites."""
        moves, ends, moved = self._moves, {}, 0

        def work(worker: int, start: int, stop: int) -> None:
            ends[start] = _relabel(
                self._labels, labels, self._weights, start, stop, self._counts[worker], moves
            )

        self._pool.spread(work, len(labels), 1)
        for start, end in sorted(ends.items()):
            if start > moved:
                for entries in moves:
                    entries[moved : moved + end - start] = entries[start:end]
            moved += end - start
        return Moves(rows=moves[0, :moved], sources=moves[1, :moved], targets=moves[2, :moved])
