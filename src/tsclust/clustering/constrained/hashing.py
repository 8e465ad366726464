"""Tells things apart by 64-bit hashes."""

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import prefetch

AHEAD = 16


@kernel
def _number(hashes: Array, table: Array, numbers: Array, firsts: Array) -> int:
    """`table` holds, by linear probing, one more than the index of each distinct hash's first."""
    count, mask = 0, np.uint64(len(table) - 1)
    for index, own in enumerate(hashes):
        prefetch(table, hashes[min(index + AHEAD, len(hashes) - 1)] & mask)
        slot = own & mask
        while table[slot] and hashes[table[slot] - 1] != own:
            slot = (slot + np.uint64(1)) & mask
        if table[slot]:
            numbers[index] = numbers[table[slot] - 1]
        else:
            table[slot], numbers[index], firsts[count] = index + 1, count, index
            count += 1
    return count


def distinct(hashes: Array) -> tuple[Array, Array]:
    """Each hash's number among the distinct ones, in the order they come, and where each first comes."""
    numbers, firsts = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
    count = _number(hashes, np.zeros(1 << (3 * len(hashes)).bit_length(), np.int32), numbers, firsts)
    return numbers, firsts[:count]
