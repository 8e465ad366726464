"""The working arrays with which a rank's threads estimate Euclidean distances."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.products import PANEL, TILE, Tile, new_tiles, own_tile
from tsclust.parallel.block import Block
from tsclust.simd.jit import inline
from tsclust.simd.lanes import aligned, padded

BATCH_ROWS = 65_536
BATCH_PAIRS = 2**18


class Scratch(NamedTuple):
    """One thread's working arrays, or all threads' along one more axis in front."""

    due: Array  # (rows,) int32
    tile: Tile
    # (tiles, k padded, TILE) int32. Ranks that share rows keep a whole batch's products, to merge them.
    products: Array
    pairs: Array  # (2, room) int32: rows and centroids
    costs: Array  # (room,) float64: those pairs' true costs


def new_scratches(block: Block, k: int, earlier: Scratch | None) -> Scratch:
    """Allocate all threads' arrays for k centroids, reusing what can be of the earlier ones."""
    threads = block.grid.pool.size
    tiles = max(1, min(BATCH_PAIRS // (k * TILE), block.count // TILE + 1))
    is_shared = block.grid.attribute_group.size > 1
    return Scratch(
        due=np.empty((threads, tiles * TILE if is_shared else min(BATCH_ROWS, 2 * block.count)), np.int32),
        tile=new_tiles(threads, k, earlier.tile if earlier else None),
        products=aligned((threads, tiles if is_shared else 1, padded(k, PANEL), TILE), np.int32),
        pairs=np.empty((threads, 2, tiles * TILE * k), np.int32),
        costs=np.empty((threads, tiles * TILE * k)),
    )


@inline
def own_scratch(scratches: Scratch, worker: int) -> Scratch:
    """Return one thread's part of the arrays."""
    return Scratch(
        due=scratches.due[worker],
        tile=own_tile(scratches.tile, worker),
        products=scratches.products[worker],
        pairs=scratches.pairs[worker],
        costs=scratches.costs[worker],
    )
