"""Exact quartiles over all ranks, equal to NumPy's, without sorting or moving the values.

Keys made of the floats' bits order like the floats. Each pass counts the keys in the equal parts of a range
that holds a wanted value, and the merged counts say which part is the next range.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import inline, kernel
from tsclust.parallel.block import Block

SHARES = np.array([0.25, 0.5, 0.75])
WANTED = 2 * len(SHARES)  # the values on either side of each quartile
MOST_COUNTERS = 2**20

Scan = Callable[[Callable[[int, Array], None]], None]  # calls `add(worker, values)` for all local rows


@inline
def _flipped(bits: Any, magnitude: int) -> Any:
    """Bits to keys, and back: negative floats are stored in falling order."""
    return bits ^ ((bits >> 63) & magnitude)


@kernel
def _count(values: Array, bits: Array, starts: Array, shift: int, counts: Array) -> None:
    """`bits` are the values as signed integers. Of a column's equal ranges, the last gets the counts."""
    magnitude, parts = np.iinfo(bits.dtype).max, np.uint64(counts.shape[2])
    for first in range(0, values.shape[1], 16):  # few columns at a time keep their counts in the cache
        for row in range(len(values)):
            for column in range(first, min(first + 16, values.shape[1])):
                key, slot = _flipped(np.int64(bits[row, column]), magnitude), 0
                for wanted in range(1, WANTED):
                    slot += starts[column, wanted] <= key
                part = np.uint64(key - starts[column, slot]) >> np.uint64(shift)
                if part < parts and not np.isnan(values[row, column]):
                    counts[column, slot, part] += 1


def quartiles(block: Block, scan: Scan, columns: int) -> Array:
    """(3, columns) of the values that are not NaN, seen as rows of `columns`. Collective."""
    integer = np.iinfo(f"i{block.dtype.itemsize}")
    most_parts = min(MOST_COUNTERS // (columns * WANTED), block.samples * block.width // columns)
    starts, shift = np.full((columns, WANTED), integer.min), integer.bits
    while shift:
        is_first, step = shift == integer.bits, min(max(most_parts.bit_length() - 1, 3), 16, shift)
        shift -= step
        private = np.zeros((block.grid.team.size, columns, WANTED, 1 << step), np.int64)

        def add(worker: int, values: Array) -> None:
            values = values.reshape(-1, columns)
            _count(values, values.view(integer.dtype), starts, shift, private[worker])

        scan(add)
        counts = block.grid.samples.allreduce(private.sum(axis=0))
        if is_first:
            positions = (counts.sum(axis=(1, 2))[:, None] - 1) * SHARES
            ranks = np.stack([np.floor(positions), np.ceil(positions)], axis=2).reshape(columns, WANTED)
        slots = (starts[:, None, 1:] <= starts[:, :, None]).sum(axis=2)
        counts = counts[np.arange(columns)[:, None], slots]
        is_passed = counts.cumsum(axis=2) <= ranks[:, :, None]
        starts, ranks = starts + (is_passed.sum(axis=2) << shift), ranks - counts.sum(axis=2, where=is_passed)
    found = _flipped(starts, integer.max).astype(integer.dtype).view(block.dtype).astype(np.float64)
    (below, above), share = found.reshape(columns, -1, 2).T, positions.T % 1
    between = np.where(share < 0.5, below + (above - below) * share, above - (above - below) * (1 - share))
    between[1] = (below[1] + above[1]) / 2  # as NumPy's `median` rounds
    return between
