"""Pairing heaps (Fredman, Sedgewick, Sleator and Tarjan, 1986) that share one pool of entries.

A heap is identified by its root, which is the entry with the least key.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import inline

EMPTY = -1


def index_type(count: int) -> type:
    """Return int32 if it can index `count` things, and otherwise int64."""
    return np.int32 if count < 2**31 else np.int64


class Pool(NamedTuple):
    """The entries of many heaps. An entry is never reused."""

    keys: Array  # (entries,)
    items: Array  # (entries, 2): two integers, below the count of entries, that are kept with the key
    children: Array  # (entries,): the first child
    siblings: Array  # (entries,): the next sibling
    used: Array  # (1,): how many entries have been pushed

    @staticmethod
    def with_room(count: int) -> "Pool":
        """Return an empty pool for `count` entries."""
        index = index_type(count)
        return Pool(
            keys=np.empty(count),
            items=np.empty((count, 2), index),
            children=np.empty(count, index),
            siblings=np.empty(count, index),
            used=np.zeros(1, np.int64),
        )


@inline
def _meld(pool: Pool, first: int, second: int) -> int:
    """Join two heaps, either of which may be empty, and return the root."""
    if first == EMPTY or second == EMPTY:
        return max(first, second)
    if pool.keys[second] < pool.keys[first]:
        first, second = second, first
    pool.siblings[second] = pool.children[first]
    pool.children[first] = second
    return first


@inline
def push(pool: Pool, root: int, key: float, first_item: int, second_item: int) -> int:
    """Add an entry to a heap, and return the new root. The pool must have room."""
    entry = pool.used[0]
    pool.used[0] += 1
    pool.keys[entry] = key
    pool.children[entry] = EMPTY
    pool.items[entry, 0] = first_item
    pool.items[entry, 1] = second_item
    return _meld(pool, root, entry)


@inline
def pop(pool: Pool, root: int) -> int:
    """Remove the root and return the new one. Its children are melded in pairs, and those from the last."""
    child = pool.children[root]
    pairs = EMPTY
    while child != EMPTY:
        partner = pool.siblings[child]
        following = EMPTY if partner == EMPTY else pool.siblings[partner]
        pair = _meld(pool, child, partner)
        pool.siblings[pair] = pairs
        pairs = pair
        child = following
    root = EMPTY
    while pairs != EMPTY:
        following = pool.siblings[pairs]
        root = _meld(pool, root, pairs)
        pairs = following
    return root
