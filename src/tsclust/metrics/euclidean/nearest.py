"""Finds nearest centroids from the int16 estimates, and from true distances for the near ties."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.bounds import UNPROVEN, Bounds, Drift, find_due, gap_to, reach_of, store_gaps
from tsclust.metrics.euclidean.distance import pair_costs
from tsclust.metrics.euclidean.products import (
    LANES,
    LENGTH,
    ROUNDING,
    TILE,
    QuantisedCentroids,
    Rows,
    Tile,
    lower_cost,
    multiply,
    partial_cost,
    row_terms,
    tile_rows,
    upper_cost,
)
from tsclust.metrics.euclidean.scratch import Scratch, own_scratch
from tsclust.parallel.regions import Region, first_piece, next_piece
from tsclust.simd.atomics import atomic_add, this_call
from tsclust.simd.indexed import gather, scatter
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    Vector,
    bits_of,
    convert,
    larger,
    load,
    lowest_bit,
    smaller,
    splat,
    store,
    where,
)


class Tier(NamedTuple):
    """The rows and the centroids of an int16 product: either their sketches, or all their columns."""

    rows: Rows
    centroids: QuantisedCentroids


@inline
def queue(lanes: int, due: Array, first: int, centroid: int, pairs: Array, count: int) -> int:
    """Append to `pairs`, (2, room), the centroid with each row whose bit is set. Return the new count."""
    while lanes:
        pairs[0, count], pairs[1, count] = due[first + lowest_bit(lanes)], centroid
        count += 1
        lanes &= lanes - 1
    return count


@inline
def _label(
    rows: Rows,
    bounds: Bounds,
    drift: Drift,
    due: Array,
    first: int,
    products: Array,
    terms: tuple,
    centroids: QuantisedCentroids,
    tile: Tile,
) -> Vector:
    """Give a tile's rows their likely labels and new bounds.

    Return an upper bound on the nearest centroid's cost for each row whose label is not proven, and minus
    infinity for the others.
    """
    best = second = splat(np.inf, np.float32, TILE)
    labels = splat(0, np.int32, TILE)
    for centroid in range(len(centroids.lengths)):
        partial = partial_cost(products, centroid, terms, centroids)
        store(tile.lower, centroid * TILE, partial)
        second = smaller(second, larger(partial, best))
        best, labels = smaller(partial, best), where(partial < best, centroid, labels)
    upper = upper_cost(terms[0] + best, gather(centroids.lengths, labels), terms)
    if len(centroids.residuals):  # A sketch's last column is its residual, as a fraction of the row's length.
        for lane in range(min(TILE, len(due) - first)):
            tile.numbers[0, lane] = rows.integers[np.uint64(due[np.uint64(first + lane)]), -1] + 1
        residuals = load(tile.numbers, 0, TILE) * gather(centroids.residuals, labels)
        upper = upper + residuals * terms[1] * (2 * LENGTH * (1 + ROUNDING))
    reach = reach_of(upper)
    gaps = gap_to(terms[0] + second, reach)
    expiry = where(gaps > 0, gather(drift.clocks, labels) + convert(gaps, np.float64), UNPROVEN)
    store(tile.labels, 0, labels)
    store(tile.expiry, 0, expiry)
    for lane in range(np.uint64(min(TILE, len(due) - first))):
        row = np.uint32(due[np.uint64(first) + lane])
        bounds.labels[row], bounds.expiry[row] = tile.labels[lane], tile.expiry[lane]
    if bounds.gaps.shape[1]:
        own = labels * TILE + load(LANES, 0, TILE)
        scatter(tile.lower, own, splat(np.inf, np.float32, TILE))
        store_gaps(bounds, drift.epoch, due, first, terms[0], reach, tile)
    return where(gaps > 0, -np.inf, upper)


@inline
def _filled(due: Array, first: int) -> int:
    """Return the bits of the lanes that hold a row, in the tile from `due[first]`."""
    return (1 << min(TILE, len(due) - first)) - 1


@inline
def _queue_within(
    limit: Vector,
    due: Array,
    first: int,
    products: Array,
    terms: tuple,
    centroids: QuantisedCentroids,
    pairs: Array,
    count: int,
) -> int:
    """Append a tile's pairs that may cost less than their row's limit. A row's centroids come in order."""
    filled = _filled(due, first)
    if bits_of(limit > -np.inf) & filled:
        for centroid in range(len(centroids.lengths)):
            lanes = bits_of(lower_cost(products, centroid, terms, centroids) <= limit) & filled
            count = queue(lanes, due, first, centroid, pairs, count)
    return count


@inline
def settle(bounds: Bounds, rows: Array, clusters: Array, costs: Array) -> None:
    """Label the rows of the near ties by the pairs' true costs. Meanwhile `expiry` holds the least so far."""
    for pair in range(len(costs)):
        bounds.expiry[rows[pair]] = np.inf
    for pair in range(len(costs)):
        row = rows[pair]
        if costs[pair] < bounds.expiry[row]:
            bounds.expiry[row], bounds.labels[row] = costs[pair], clusters[pair]
    for pair in range(len(costs)):
        bounds.expiry[rows[pair]] = UNPROVEN


@kernel
def label_rows(
    worker: int,
    region: Region,
    tiers: tuple[Tier, Tier],
    first_tier: int,
    true_centroids: Array,
    bounds: Bounds,
    drift: Drift,
    scratches: Scratch,
    estimated: Array,
) -> None:
    """Bring the labels and bounds of a chunk's rows up to date. This rank must hold all their columns.

    The rows that are due go through the `tiers` from `first_tier` on. The first has the sketches, and passes
    on the rows that stay in doubt. The true distance decides the second one's near ties. `estimated`, (2,),
    counts the rows of each tier.
    """
    scratch = own_scratch(scratches, worker)
    products, pairs = scratch.products[0], scratch.pairs
    start, stop = first_piece(worker, region, this_call())
    while start < stop:
        start, count = find_due(bounds, drift, start, stop, scratch.due)
        for tier in range(first_tier, 2):
            (rows, centroids), due, count = tiers[tier], scratch.due[:count], 0
            atomic_add(estimated, tier, len(due))
            for first in range(0, len(due), TILE):
                multiply(rows, due, first, centroids, scratch.tile, products)
                terms = row_terms(rows, tile_rows(due, first), centroids)
                limit = _label(rows, bounds, drift, due, first, products, terms, centroids, scratch.tile)
                if tier == 0:
                    doubtful = bits_of(limit > -np.inf) & _filled(due, first)
                    while doubtful:
                        due[count] = due[first + lowest_bit(doubtful)]
                        count, doubtful = count + 1, doubtful & (doubtful - 1)
                    continue
                count = _queue_within(limit, due, first, products, terms, centroids, pairs, count)
                if first + TILE >= len(due) or count + len(true_centroids) * TILE > pairs.shape[1]:
                    near, clusters, costs = pairs[0][:count], pairs[1][:count], scratch.costs[:count]
                    pair_costs(rows.values, true_centroids, 0, near, clusters, true_centroids[:0], costs)
                    settle(bounds, near, clusters, costs)
                    count = 0
        if start == stop:
            start, stop = next_piece(worker, region)


@kernel
def label_multiplied(tier: Tier, due: Array, bounds: Bounds, drift: Drift, scratch: Scratch) -> int:
    """Label a batch of rows whose products are in the scratch. List the near ties there, and count them."""
    (rows, centroids), count = tier, 0
    for first in range(0, len(due), TILE):
        products, terms = scratch.products[first // TILE], row_terms(rows, tile_rows(due, first), centroids)
        limit = _label(rows, bounds, drift, due, first, products, terms, centroids, scratch.tile)
        count = _queue_within(limit, due, first, products, terms, centroids, scratch.pairs, count)
    return count


@kernel
def screen(tier: Tier, due: Array, limits: Array, is_multiplied: bool, scratch: Scratch) -> tuple[int, int]:
    """List in the scratch the pairs that may cost less than their row's limit, while it has room.

    Return how many rows are done, and how many pairs are listed.
    """
    (rows, centroids), count, numbers = tier, 0, scratch.tile.numbers
    for first in range(0, len(due), TILE):
        if count + len(centroids.lengths) * TILE > scratch.pairs.shape[1]:
            return first, count
        products = scratch.products[first // TILE if is_multiplied else 0]
        if not is_multiplied:
            multiply(rows, due, first, centroids, scratch.tile, products)
        terms = row_terms(rows, tile_rows(due, first), centroids)
        for lane in range(min(TILE, len(due) - first)):
            numbers[0, lane] = limits[due[first + lane]] / centroids.unit / centroids.unit * (1 + ROUNDING)
        limit = load(numbers, 0, TILE)
        count = _queue_within(limit, due, first, products, terms, centroids, scratch.pairs, count)
    return len(due), count
