"""Which cluster each of a rank's rows is in, and what changed."""

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import kernel
from tsclust.compiled.lanes import bits_of, load_first, lowest_bit
from tsclust.metrics.base import Averager, Moves, Totals
from tsclust.parallel.block import Block

WIDTH = 32


@kernel
def _relabel(labels: Array, new: Array, weights: Array, counts: Array, moves: Array) -> int:
    moved = 0
    for first in range(0, len(labels), WIDTH):
        left = len(labels) - first
        changed = bits_of(load_first(labels, first, left, WIDTH) == load_first(new, first, left, WIDTH))
        changed ^= (1 << WIDTH) - 1
        while changed:
            row = first + lowest_bit(changed)
            source, target = labels[row], new[row]
            moves[0, moved], moves[1, moved], moves[2, moved] = row, source, target
            if len(weights) == 0 or weights[row] > 0:
                counts[target] += 1
                counts[source] -= source >= 0
            labels[row] = target
            moved += 1
            changed &= changed - 1
    return moved


class Members:
    """`labels` start as -1. `counts` are of the local rows that have some weight."""

    def __init__(self, block: Block, k: int) -> None:
        self.labels = np.full(block.count, -1, np.int32)
        self.counts = np.zeros(k, np.int64)
        self._group = block.grid.samples
        self._weights = np.empty(0) if block.weights is None else block.weights
        self._moves = np.empty((3, block.count), np.int32)

    def merge(self, averager: Averager, centroids: Array, labels: Array) -> tuple[int, Totals]:
        """Adopt the labels. One Allreduce merges the reassignment total, the counts and the statistics."""
        moves = self.relabel(labels)
        statistics = averager.statistics(centroids, self.labels, moves)
        merged, end = np.empty(1 + len(centroids) + len(statistics), np.int64), 1 + len(centroids)
        merged[0], merged[1:end], merged[end:] = len(moves.rows), self.counts, statistics
        self._group.allreduce(merged)
        return int(merged[0]), Totals(merged[1:end], merged[end:])

    def relabel(self, labels: Array) -> Moves:
        """The moves are overwritten by the next call."""
        moved = _relabel(self.labels, labels, self._weights, self.counts, self._moves)
        return Moves(self._moves[0, :moved], self._moves[1, :moved], self._moves[2, :moved])
