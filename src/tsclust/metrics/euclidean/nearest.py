"""Finds nearest centroids from the int16 estimates, and lists the near ties that need a true distance."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.bounds import UNPROVEN, Bounds, Drift, gap_to, reach_of, store_gaps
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

MULTIPLY, LABEL, SCREEN, SIFT = 1, 2, 4, 8  # These flags choose the steps of `estimate`.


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


@kernel
def estimate(
    steps: int,
    rows: Rows,
    due: Array,
    centroids: QuantisedCentroids,
    bounds: Bounds,
    drift: Drift,
    limits: Array,
    tile: Tile,
    products: Array,
    pairs: Array,
) -> tuple[int, int]:
    """Take the rows in `due` through the given steps, a tile at a time, while `pairs` has room.

    MULTIPLY fills `products`, which has room for every tile, or for one that is used over and over. LABEL
    labels the rows and lists their near ties in `pairs`. SCREEN lists the pairs that may cost less than
    their row's limit. Either lists a row's centroids in order. With SIFT, LABEL instead moves the rows that
    have near ties to the front of `due`, and counts those.

    Return how many rows are done, and how many pairs are listed.
    """
    k, count = len(centroids.lengths), 0
    for first in range(0, len(due), TILE):
        if count + k * TILE > pairs.shape[1] and not steps & SIFT:
            return first, count
        own = products[min(first // TILE, len(products) - 1)]
        if steps & MULTIPLY:
            multiply(rows, due, first, centroids, tile, own)
        if steps == MULTIPLY:
            continue
        terms = row_terms(rows, tile_rows(due, first), centroids)
        filled = min(TILE, len(due) - first)
        if steps & LABEL:
            limit = _label(rows, bounds, drift, due, first, own, terms, centroids, tile)
        else:
            for lane in range(filled):
                tile.numbers[0, lane] = (
                    limits[due[first + lane]] / centroids.unit / centroids.unit * (1 + ROUNDING)
                )
            limit = load(tile.numbers, 0, TILE)
        lanes = bits_of(limit > -np.inf) & ((1 << filled) - 1)
        if steps & SIFT:
            while lanes:
                due[count] = due[first + lowest_bit(lanes)]
                count += 1
                lanes &= lanes - 1
        elif lanes:
            for centroid in range(k):
                lanes = bits_of(lower_cost(own, centroid, terms, centroids) <= limit) & ((1 << filled) - 1)
                count = queue(lanes, due, first, centroid, pairs, count)
    return len(due), count


@kernel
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
