"""Which cluster each of a rank's rows is in, and what changed."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import CentroidRule, Moves, Totals
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import bits_of, load_first, lowest_bit

WIDTH = 32


@kernel
def _relabel(
    labels: Array, new: Array, weights: Array, start: int, stop: int, counts: Array, moves: Array
) -> int:
    """Lists the moves from `start`, and returns where they end."""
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
    """`labels` start as -1."""

    def __init__(self, block: Block, k: int) -> None:
        self.labels = np.full(block.count, -1, np.int32)
        self._group, self._pool = block.grid.sample_group, block.grid.pool
        # What each thread added to the rows of some weight, from the label -1 on. No cache line is shared.
        self._counts, self._k = np.zeros((self._pool.size, 1 + k + 8), np.int64), k
        self._weights = np.empty(0) if block.weights is None else block.weights
        self._moves = np.empty((3, block.count), np.int32)

    def merge(self, centroid_rule: CentroidRule, centroids: Array, labels: Array) -> tuple[int, Totals]:
        """Adopt the labels. One Allreduce merges the reassignment total, the counts and the statistics.

        The totals hold until the next call.
        """
        moves = self.relabel(labels)
        statistics = centroid_rule.statistics(centroids, self.labels, moves)
        head = np.add.reduce(self._counts)[: 1 + self._k]
        head[0] = len(moves.rows)
        if self._group.size > 1:
            merged = self._group.allreduce(np.concatenate([head, statistics]))
            head, statistics = merged[: len(head)], merged[len(head) :]
        return int(head[0]), Totals(head[1:], statistics)

    def relabel(self, labels: Array) -> Moves:
        """The moves are overwritten by the next call."""
        moves, ends, moved = self._moves, {}, 0

        def work(worker: int, start: int, stop: int) -> None:
            ends[start] = _relabel(
                self.labels, labels, self._weights, start, stop, self._counts[worker], moves
            )

        self._pool.spread(work, len(labels), 1)
        for start, end in sorted(ends.items()):
            if start > moved:
                for entries in moves:
                    entries[moved : moved + end - start] = entries[start:end]
            moved += end - start
        return Moves(moves[0, :moved], moves[1, :moved], moves[2, :moved])
