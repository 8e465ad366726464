"""Estimates Euclidean distances by a quantised (int16) matrix product, with a proven bound on the error.

A sample x and a centroid c, both less the origin, are each scaled to length L = 32,000 and rounded.
No dot product of such vectors overflows int32, so it is exact, adds across an attribute split, and
takes half the time of float32. Each row has its own scale, so an outlier blurs no other row.

Rounding moves each of d elements by at most 1/2, and float32 arithmetic moves the vector by under
0.02, so its direction is off by at most e = (sqrt(d) / 2 + 0.02) / L. The cosine is then off by at
most E = 2e + e^2, and |x|^2 + |c|^2 - 2 |x| |c| cos by at most 2 E |x| |c|. The few float32 operations
that evaluate this add under ROUNDING (|x|^2 + |c|^2), and underflow adds under TINY.

The product is blocked for the caches and registers as in Goto and van de Geijn, "Anatomy of
high-performance matrix multiplication" (2008): a *tile* of rows meets one *panel* of centroids at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.distance import distance_between
from tsclust.simd.indexed import QUAD, gather, transpose_rows
from tsclust.simd.jit import HAS_AVX512, inline, kernel
from tsclust.simd.lanes import (
    SQUARE,
    Vector,
    add_pair_products,
    aligned,
    convert,
    load,
    load_first,
    load_many,
    mask_of,
    multiply_add,
    padded,
    prefetch,
    store,
    store_many,
    where,
)

TILE = 32 if HAS_AVX512 else 16  # A tile has a row in each lane of two registers.
PANEL = 5 if HAS_AVX512 else 4  # Each centroid has two accumulators, which hide the multiplier's latency.
STRIP = 2 * SQUARE  # This many columns make one transposed square of int16 pairs.
STEP = 2 * QUAD  # This many columns are transposed at a time.
AHEAD = 3 * TILE  # Short rows are prefetched this far ahead.
SLAB = 16 * STRIP  # This many columns of a tile fit the first-level cache.
LENGTH = 32_000.0
ROUNDING = 2e-6
TINY = 1e-30
SHORTEST, LONGEST = 1e-30, 1e30  # A row with a norm beyond these has no float32 scale, and no estimate.
LANES = np.arange(TILE, dtype=np.int32)
_NO_RESIDUALS = np.empty(0, np.float32)


class QuantisedCentroids(NamedTuple):
    """Centroids ready for the product. Lengths are in `unit`s, in which no row's or centroid's is over 1."""

    integers: Array  # (k, columns) int16, both padded
    lengths: Array  # (k,) float32
    squares: Array  # (k,): the squared lengths, rounded down
    residuals: Array  # (k,): the lengths of the residuals, if these are sketches; or else empty
    unit: float
    error: float  # E, the bound on the error of a cosine


class Rows(NamedTuple):
    """A chunk of samples. Short ones may be kept as the product reads them, in `integers`."""

    values: Array
    norms: Array  # float64: the whole rows' distances to the origin
    origin: Array  # of the own columns, in the values' type, padded to whole strips
    integers: Array  # (rows, columns padded to a STEP) int16; or no rows


class Tile(NamedTuple):
    """One thread's working arrays for a tile, or all threads' along one more axis in front."""

    quantised: Array  # (TILE, SLAB) int16
    pairs: Array  # (SLAB / 2, TILE) int32: the same, transposed
    zeros: Array  # (PANEL, TILE) int32
    numbers: Array  # (4, TILE) float32
    labels: Array  # (TILE,) int32
    expiry: Array  # (TILE,) float64
    lower: Array  # (k, TILE) float32


def new_tiles(threads: int, k: int, earlier: Tile | None) -> Tile:
    """Allocate all threads' arrays for k centroids, or reuse the earlier ones that do not depend on k."""
    lower = aligned((threads, k, TILE), np.float32)
    if earlier:
        return earlier._replace(lower=lower)
    return Tile(
        quantised=aligned((threads, TILE, SLAB), np.int16),
        pairs=aligned((threads, SLAB // 2, TILE), np.int32),
        zeros=aligned((threads, PANEL, TILE), np.int32),
        numbers=aligned((threads, 4, TILE), np.float32),
        labels=aligned((threads, TILE), np.int32),
        expiry=aligned((threads, TILE), np.float64),
        lower=lower,
    )


@inline
def own_tile(tiles: Tile, worker: int) -> Tile:
    """Return one thread's part of the arrays."""
    return Tile(
        quantised=tiles.quantised[worker],
        pairs=tiles.pairs[worker],
        zeros=tiles.zeros[worker],
        numbers=tiles.numbers[worker],
        labels=tiles.labels[worker],
        expiry=tiles.expiry[worker],
        lower=tiles.lower[worker],
    )


@kernel
def _quantise_centroids(
    centroids: Array,
    origin: Array,
    first: int,
    last: int,
    longest: float,
    unit: float,
    integers: Array,
    lengths: Array,
    sizes: Array,
) -> float:
    """Fill `integers` with the centroids' columns from `first` to `last`, scaled and rounded.

    `lengths`, (k,), takes their distances to the origin, and `sizes`, (2, k), those in units and their
    squares. Return the unit.
    """
    width, stride = centroids.shape[1], integers.shape[1]
    for centroid in range(len(centroids)):
        lengths[centroid] = distance_between(centroids, centroid, origin, 0)
        longest = max(longest, lengths[centroid])
    if not (longest <= unit <= 1e6 * longest and unit):
        unit = 2 * longest if longest else 1.0
    for centroid, length in enumerate(lengths):
        sizes[0, centroid] = scaled = np.float32(length / unit)
        sizes[1, centroid] = scaled * scaled * np.float32(1 - ROUNDING)
        scale = LENGTH / length if length else 0.0
        for column in range(first, last, SQUARE):
            value = load_first(centroids, centroid * width + column, last - column, SQUARE)
            value = (value - load_first(origin, column, last - column, SQUARE)) * scale
            store(integers, centroid * stride + column - first, convert(convert(value, np.int32), np.int16))
    return unit


def quantise_centroids(
    centroids: Array, origin: Array, columns: range, longest: float, unit: float
) -> QuantisedCentroids:
    """Quantise some columns of the (k, width) centroids.

    `longest` is the greatest distance of a row to the origin. The given unit is kept if it is large enough,
    and not far too large.
    """
    k, width = centroids.shape
    integers = np.zeros((padded(k, PANEL), padded(len(columns), SQUARE)), np.int16)
    sizes = np.empty((2, k), np.float32)
    unit = _quantise_centroids(
        centroids, origin, columns.start, columns.stop, longest, unit, integers, np.empty(k), sizes
    )
    tilt = (math.sqrt(width) / 2 + 0.02) / LENGTH
    return QuantisedCentroids(
        integers=integers,
        lengths=sizes[0],
        squares=sizes[1],
        residuals=_NO_RESIDUALS,
        unit=unit,
        error=2 * tilt + tilt**2,
    )


@inline
def _quantise(rows: Rows, row: int, left: int, size: int, target: Array, index: int) -> None:
    """Store some of a row's columns, scaled and rounded, and then zeros up to a whole STEP."""
    norm = rows.norms[np.uint64(row)]
    first = row * rows.values.shape[1] + left
    scale = LENGTH / norm if SHORTEST < norm < LONGEST else 0.0
    whole = size - size % SQUARE
    for column in range(0, whole, SQUARE):
        value = load(rows.values, first + column, SQUARE) - load(rows.origin, left + column, SQUARE)
        store(target, index + column, convert(convert(value * scale, np.int32), np.int16))
    for column in range(whole, size, STEP):
        value = load_first(rows.values, first + column, size - column, STEP)
        value = value - load(rows.origin, left + column, STEP)
        store(target, index + column, convert(convert(value * scale, np.int32), np.int16))


@kernel
def quantise_rows(rows: Rows, start: int, stop: int) -> None:
    """Quantise the rows from `start` to `stop` into `rows.integers`."""
    for row in range(start, stop):
        _quantise(rows, row, 0, rows.values.shape[1], rows.integers, row * rows.integers.shape[1])


@inline
def tile_rows(due: Array, first: int) -> Vector:
    """Return the TILE rows that are listed from `due[first]`. The first fills any lanes past the end."""
    left = len(due) - first
    rows = load_first(due, first, left, TILE)
    return rows if left >= TILE else where(mask_of((1 << left) - 1, rows), rows, due[np.uint64(first)])


@inline
def _prefetch_slabs(array: Array, due: Array, start: int, stop: int, left: int, line: int) -> None:
    """Prefetch the slab of columns from `left` of the rows `due[start:stop]`, `line` columns apart."""
    size = min(SLAB, array.shape[1] - left)
    for place in range(np.uint64(start), np.uint64(min(stop, len(due)))):
        index = due[place] * array.shape[1] + left
        last = index + size - 1
        while index < last:
            prefetch(array, index)
            index += line
        prefetch(array, last)


@inline
def multiply(
    rows: Rows, due: Array, first: int, centroids: QuantisedCentroids, tile: Tile, products: Array
) -> None:
    """Fill `products`, (k padded, TILE) int32, for the TILE rows listed from `due[first]`."""
    is_kept = len(rows.integers) > 0
    columns = rows.integers.shape[1] if is_kept else rows.values.shape[1]
    panel_count, stride = len(centroids.integers) // PANEL, centroids.integers.shape[1]
    source = rows.integers if is_kept else tile.quantised
    places = tile_rows(due, first) if is_kept else load(LANES, 0, TILE)
    share = (TILE + panel_count - 1) // panel_count
    for left in range(0, columns, SLAB):
        size = min(SLAB, columns - left)
        for lane in range(0 if is_kept else min(TILE, len(due) - first)):
            _quantise(rows, due[np.uint64(first + lane)], left, size, tile.quantised, lane * SLAB)
        for column in range(0, size, STEP):
            start = left + column if is_kept else column
            transpose_rows(source, start, places, tile.pairs, column // 2 * TILE)
        # What is read next arrives a few rows at a time, behind the arithmetic.
        is_last = left + SLAB >= columns
        ahead, next_left = (first + (AHEAD if is_kept else TILE), 0) if is_last else (first, left + SLAB)
        for panel in range(panel_count):
            start, stop = ahead + panel * share, ahead + min(TILE, (panel + 1) * share)
            if is_kept:
                _prefetch_slabs(rows.integers, due, start, stop, next_left, 32)
            else:
                _prefetch_slabs(
                    rows.values, due, start, stop, next_left, 16 if rows.values.itemsize == 4 else 8
                )
            place = panel * PANEL * TILE
            sums = load_many(products, place, TILE, PANEL) if left else load_many(tile.zeros, 0, TILE, PANEL)
            for pair in range((size + 1) // 2):
                index = panel * PANEL * stride + left + 2 * pair
                lanes = load(tile.pairs, pair * TILE, TILE)
                sums = add_pair_products(centroids.integers, index, stride, lanes, sums)
            store_many(products, place, sums)
    for place in range(np.uint64(first + AHEAD), np.uint64(min(first + AHEAD + TILE, len(due)))):
        prefetch(rows.norms, due[place])


@inline
def row_terms(rows: Rows, places: Vector, centroids: QuantisedCentroids) -> tuple[Vector, Vector, Vector]:
    """Return the parts of the estimate that depend only on each row x of the tile, which `places` lists.

    They are |x|^2 rounded down, the factor that turns a product into 2 |x| cos, and its error, 2 E |x|.
    """
    norm = gather(rows.norms, places)
    length = convert(norm * (1 / centroids.unit), np.float32)
    is_estimated = (norm > SHORTEST) & (norm < LONGEST)
    slope = where(is_estimated, length * (2 / LENGTH**2), 0)
    margin = where(is_estimated, length * (2 * centroids.error), length * 2)
    return length * length * (1 - ROUNDING) - TINY, slope, margin


@inline
def partial_cost(
    products: Array, centroid: int, terms: tuple[Vector, Vector, Vector], centroids: QuantisedCentroids
) -> Vector:
    """Return the `lower_cost` less its first term, |x|^2, which is the same for every centroid."""
    _, slope, margin = terms
    projection = multiply_add(convert(load(products, centroid * TILE, TILE), np.float32), slope, margin)
    return multiply_add(projection, -centroids.lengths[centroid], centroids.squares[centroid])


@inline
def lower_cost(
    products: Array, centroid: int, terms: tuple[Vector, Vector, Vector], centroids: QuantisedCentroids
) -> Vector:
    """Return a lower bound on the squared distance, in units, from each row of the tile to one centroid."""
    return terms[0] + partial_cost(products, centroid, terms, centroids)


@inline
def upper_cost(lower: Vector, length: Vector, terms: tuple[Vector, Vector, Vector]) -> Vector:
    """Return the upper bound that goes with a `lower_cost` to a centroid of this length."""
    square, _, margin = terms
    return lower + margin * length * 2 + (square + length * length) * (3 * ROUNDING) + 3 * TINY
