"""Exact quartiles over all ranks, equal to NumPy's, without sorting or moving the values.

Keys made of the floats' bits order like the floats. Each pass counts the keys in the equal parts of a range
that holds a wanted value, and the merged counts say which part is the next range.
"""

from collections.abc import Callable

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import kernel
from tsclust.compiled.lanes import bits_of, convert, load, load_first, lowest_bit, splat, store, where
from tsclust.parallel.block import Block

WIDTH = 16
SHARES = np.array([0.25, 0.5, 0.75])
WANTED = 2 * len(SHARES)  # the values on either side of each quartile
MOST_COUNTERS = 2**19

Scan = Callable[[Callable[[int, Array], None]], object]  # calls `add(worker, values)` for all local rows


@kernel
def _count(
    values: Array, bits: Array, starts: Array, shift: int, step: int, hits: Array, counts: Array
) -> None:
    """`bits` are the values as signed integers. Of a column's equal ranges, the last gets the counts.

    `starts` is (WANTED, padded columns), rising; `counts` is flat (columns, WANTED, 2**step); `hits` scratch.
    """
    columns, stride, magnitude = values.shape[1], starts.shape[1], np.iinfo(bits.dtype).max
    for column in range(0, columns, WIDTH):  # few columns at a time keep their counts in the cache
        left = min(columns - column, WIDTH)
        for first in range(column, values.size, columns):
            value = load_first(values, first, left, WIDTH)
            key = convert(load_first(bits, first, left, WIDTH), np.int64)
            key = where(key < 0, key ^ magnitude, key)  # negative floats are stored in falling order
            start, slot = load(starts, column, WIDTH), splat(0, np.int64, WIDTH)
            for wanted in range(1, WANTED):
                later = load(starts, wanted * stride + column, WIDTH)
                start, slot = where(later <= key, later, start), where(later <= key, wanted, slot)
            part = (key - start) >> shift
            found = bits_of(part >> step == 0) & bits_of(value == value) & ((1 << left) - 1)
            store(hits, 0, (slot << step) + part)
            while found:
                lane = lowest_bit(found)
                counts[np.uint64(((column + lane) * WANTED << step) + hits[lane])] += 1
                found &= found - 1


def quartiles(block: Block, scan: Scan, columns: int) -> Array:
    """(3, columns) of the values that are not NaN, seen as rows of `columns`. Collective."""
    integer = np.iinfo(f"i{block.dtype.itemsize}")
    most_parts = min(MOST_COUNTERS // (columns * WANTED), block.samples * block.width // columns)
    starts, shift = np.full((columns, WANTED), integer.min), integer.bits
    while shift:
        is_first, step = shift == integer.bits, min(max(most_parts.bit_length() - 1, 3), 16, shift)
        shift -= step
        private = np.zeros((block.grid.team.size, columns, WANTED, 1 << step), np.int64)
        rising = np.sort(starts, axis=1)
        turned = np.ascontiguousarray(np.pad(rising, ((0, WIDTH), (0, 0))).T)

        def add(worker: int, values: Array) -> None:
            values, hits = values.reshape(-1, columns), np.empty(WIDTH, np.int64)
            _count(values, values.view(integer.dtype), turned, shift, step, hits, private[worker].ravel())

        scan(add)
        counts = block.grid.samples.allreduce(private.sum(axis=0))
        if is_first:
            positions = (counts.sum(axis=(1, 2))[:, None] - 1) * SHARES
            ranks = np.stack([np.floor(positions), np.ceil(positions)], axis=2).reshape(columns, WANTED)
        slots = (rising[:, None, 1:] <= starts[:, :, None]).sum(axis=2)
        counts = counts[np.arange(columns)[:, None], slots]
        is_passed = counts.cumsum(axis=2) <= ranks[:, :, None]
        starts, ranks = starts + (is_passed.sum(axis=2) << shift), ranks - counts.sum(axis=2, where=is_passed)
    bits = np.where(starts < 0, starts ^ integer.max, starts).astype(integer.dtype)
    found = bits.view(block.dtype).astype(np.float64)
    (below, above), share = found.reshape(columns, -1, 2).T, positions.T % 1
    between = np.where(share < 0.5, below + (above - below) * share, above - (above - below) * (1 - share))
    between[1] = (below[1] + above[1]) / 2  # as NumPy's `median` rounds
    return between
