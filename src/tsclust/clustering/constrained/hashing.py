"""Finds the distinct values among 64-bit hashes, with an open-addressing table and without sorting."""

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import prefetch

PREFETCH_DISTANCE = 16


@kernel
def _number_hashes(hashes: Array, table: Array, numbers: Array, firsts: Array) -> int:
    """Fill `numbers` and `firsts` by linear probing, and return the count of distinct hashes.

    A slot of `table` holds one more than the index of a hash's first occurrence, or zero if it is free.
    """
    count = 0
    mask = np.uint64(len(table) - 1)
    for index, own in enumerate(hashes):
        prefetch(table, hashes[min(index + PREFETCH_DISTANCE, len(hashes) - 1)] & mask)
        slot = own & mask
        while table[slot] and hashes[table[slot] - 1] != own:
            slot = (slot + np.uint64(1)) & mask
        if table[slot]:
            numbers[index] = numbers[table[slot] - 1]
        else:
            table[slot] = index + 1
            numbers[index] = count
            firsts[count] = index
            count += 1
    return count


def distinct(hashes: Array) -> tuple[Array, Array]:
    """Number the distinct hashes in their order of appearance.

    Return each hash's number, (hashes,), and the index of each number's first occurrence, (distinct,).
    """
    numbers = np.empty(len(hashes), np.int32)
    firsts = np.empty(len(hashes), np.int32)
    table = np.zeros(1 << (3 * len(hashes)).bit_length(), np.int32)
    count = _number_hashes(hashes, table, numbers, firsts)
    return numbers, firsts[:count]
