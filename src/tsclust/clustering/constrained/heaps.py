"""Pairing heaps that share a pool of nodes. A heap is named by its root, which has its least key."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import inline

EMPTY = -1


class Pool(NamedTuple):
    keys: Array
    items: Array  # (nodes, 2): whatever the user keeps with a key
    children: Array  # the first
    siblings: Array  # the next
    used: Array  # (1,)

    @staticmethod
    def of(nodes: int) -> "Pool":
        items, (children, siblings) = np.empty((nodes, 2), np.int32), np.empty((2, nodes), np.int32)
        return Pool(np.empty(nodes), items, children, siblings, np.zeros(1, np.int64))


@inline
def _meld(pool: Pool, first: int, second: int) -> int:
    if first == EMPTY or second == EMPTY:
        return max(first, second)
    if pool.keys[second] < pool.keys[first]:
        first, second = second, first
    pool.siblings[second], pool.children[first] = pool.children[first], second
    return first


@inline
def push(pool: Pool, root: int, key: float, first_item: int, second_item: int) -> int:
    """The heap with one more node, for which the pool must have room."""
    node = pool.used[0]
    pool.used[0] += 1
    pool.keys[node], pool.children[node] = key, EMPTY
    pool.items[node, 0], pool.items[node, 1] = first_item, second_item
    return _meld(pool, root, node)


@inline
def pop(pool: Pool, root: int) -> int:
    """The heap without its root: the children are melded in pairs, and the pairs from the last back."""
    child, pairs = pool.children[root], EMPTY
    while child != EMPTY:
        partner = pool.siblings[child]
        following = EMPTY if partner == EMPTY else pool.siblings[partner]
        pair = _meld(pool, child, partner)
        pool.siblings[pair] = pairs
        child, pairs = following, pair
    root = EMPTY
    while pairs != EMPTY:
        following = pool.siblings[pairs]
        root, pairs = _meld(pool, root, pairs), following
    return root
