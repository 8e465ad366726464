"""Estimates distances where ranks share rows, each holding some columns. Their partial products add up.

Every function is collective over those ranks.
"""

from tsclust.arrays import Array
from tsclust.metrics.euclidean.bounds import Bounds, Drift, find_due
from tsclust.metrics.euclidean.distance import TrueDistance
from tsclust.metrics.euclidean.nearest import Tier, label_multiplied, settle
from tsclust.metrics.euclidean.products import TILE, multiply
from tsclust.metrics.euclidean.scratch import Scratch, own_scratch
from tsclust.parallel.grid import Grid
from tsclust.parallel.regions import Region, first_piece, next_piece
from tsclust.simd.atomics import this_call
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import padded

_find_due, _settle = kernel(find_due), kernel(settle)


@kernel
def _multiply_rows(worker: int, region: Region, tier: Tier, due: Array, scratches: Scratch) -> None:
    tile = own_scratch(scratches, worker).tile
    start, stop = first_piece(worker, region, this_call())
    while start < stop:
        for first in range(start, stop, TILE):
            multiply(tier.rows, due, first, tier.centroids, tile, scratches.products[0][first // TILE])
        start, stop = next_piece(worker, region)


def multiply_shared(grid: Grid, tier: Tier, due: Array, scratches: Scratch) -> None:
    """Put the whole products of a batch of rows in the first thread's scratch."""
    cost = len(tier.rows.origin) * len(tier.centroids.lengths) / 8
    _multiply_rows(0, grid.pool.region(len(due), cost, TILE), tier, due, scratches)
    grid.attribute_group.allreduce(scratches.products[0, : padded(len(due), TILE) // TILE])


def label_shared(
    grid: Grid, tier: Tier, true: TrueDistance, bounds: Bounds, drift: Drift, scratches: Scratch
) -> int:
    """Bring the labels and bounds of a chunk's rows up to date, and return how many rows were due."""
    scratch, values = own_scratch(scratches, 0), tier.rows.values
    start = estimated = 0
    while start < len(values):
        start, count = _find_due(bounds, drift, start, len(values), scratch.due)
        due, estimated = scratch.due[:count], estimated + count
        multiply_shared(grid, tier, due, scratches)
        if ties := label_multiplied(tier, due, bounds, drift, scratch):
            near, clusters = scratch.pairs[:, :ties]
            _settle(bounds, near, clusters, true.measure(values, near, clusters))
    return estimated
