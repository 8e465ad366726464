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
    multiply_add,
    padded,
    prefetch,
    splat,
    store,
    store_first,
    store_many,
    transpose,
    where,
)

TILE = 32 if HAS_AVX512 else 16  # A tile has a row in each lane of two registers.
PANEL = 5  # Five centroids make ten accumulators, which hide the multiplier's latency.
STRIP = 2 * SQUARE  # This many columns make one transposed square of int16 pairs.
SLAB = 16 * STRIP  # This many columns of a tile fit the first-level cache.
LENGTH = 32_000.0
ROUNDING = 2e-6
TINY = 1e-30
SHORTEST, LONGEST = 1e-30, 1e30  # A row with a norm beyond these has no float32 scale, and no estimate.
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
    integers: Array  # (rows, an even number of columns) int16; or no rows


class Tile(NamedTuple):
    """One thread's working arrays."""

    quantised: Array  # (TILE, SLAB) int16
    pairs: Array  # (SLAB / 2, TILE) int32: the same, transposed
    numbers: Array  # (4, TILE) float32
    labels: Array  # (TILE,) int32
    norms: Array  # (TILE,) float64
    lower: Array  # (k, TILE) float32

    @staticmethod
    def for_clusters(k: int, earlier: "Tile | None") -> "Tile":
        """Allocate the arrays for k centroids, or reuse those of an earlier tile that do not depend on k."""
        lower = aligned((k, TILE), np.float32)
        if earlier:
            return earlier._replace(lower=lower)
        return Tile(
            quantised=aligned((TILE, SLAB), np.int16),
            pairs=aligned((SLAB // 2, TILE), np.int32),
            numbers=aligned((4, TILE), np.float32),
            labels=aligned((TILE,), np.int32),
            norms=aligned((TILE,), np.float64),
            lower=lower,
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
    """Fill `integers` with the centroids' columns from `first` to `last`, scaled and rounded. Return the
    unit.

    `lengths`, (k,), takes their distances to the origin, and `sizes`, (2, k), those in units and their
    squares.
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
    """Store some of a row's columns, scaled and rounded, and a zero after an odd number of them."""
    norm = rows.norms[np.uint64(row)]
    first = row * rows.values.shape[1] + left
    scale = LENGTH / norm if SHORTEST < norm < LONGEST else 0.0
    for column in range(0, size, STRIP):
        value = load_first(rows.values, first + column, size - column, STRIP)
        scaled = (value - load(rows.origin, left + column, STRIP)) * scale
        rounded = convert(convert(scaled, np.int32), np.int16)
        store_first(target, index + column, size + size % 2 - column, rounded)


@kernel
def quantise_rows(rows: Rows, start: int, stop: int) -> None:
    """Quantise the rows from `start` to `stop` into `rows.integers`."""
    for row in range(start, stop):
        _quantise(rows, row, 0, rows.values.shape[1], rows.integers, row * rows.integers.shape[1])


@inline
def _prefetch_slab(array: Array, row: int, left: int) -> None:
    """Prefetch a row's slab of columns from `left`."""
    index = row * array.shape[1] + left
    last = index + min(SLAB, array.shape[1] - left) - 1
    while index < last:
        prefetch(array, index)
        index += 64 // array.itemsize
    prefetch(array, last)


@inline
def multiply(
    rows: Rows, due: Array, first: int, centroids: QuantisedCentroids, tile: Tile, products: Array
) -> None:
    """Fill `products`, (k padded, TILE) int32, for the TILE rows listed from `due[first]`."""
    is_kept = len(rows.integers) > 0
    columns = rows.integers.shape[1] if is_kept else rows.values.shape[1]
    panel_count, stride = len(centroids.integers) // PANEL, centroids.integers.shape[1]
    for centroid in range(len(products)):
        store(products, centroid * TILE, splat(0, np.int32, TILE))
    for left in range(0, columns, SLAB):
        size = min(SLAB, columns - left)
        for lane in range(min(TILE, len(due) - first)):
            row = due[np.uint64(first + lane)]
            if not is_kept:
                _quantise(rows, row, left, size, tile.quantised, lane * SLAB)
                continue
            for column in range(0, size, STRIP):
                kept = load_first(rows.integers, row * columns + left + column, size - column, STRIP)
                store(tile.quantised, lane * SLAB + column, kept)
        for column in range(0, size, STRIP):
            for lane in range(0, TILE, SQUARE):
                transpose(
                    tile.quantised,
                    lane * SLAB + column,
                    SLAB // 2,
                    tile.pairs,
                    column // 2 * TILE + lane,
                    TILE,
                )
        # What is quantised next arrives a few rows at a time, behind the arithmetic.
        next_first, next_left = (first, left + SLAB) if left + SLAB < columns else (first + TILE, 0)
        for panel in range(panel_count):
            ahead = next_first + panel
            while ahead < min(next_first + TILE, len(due)):
                row = due[np.uint64(ahead)]
                ahead += panel_count
                prefetch(rows.norms, row)
                if is_kept:
                    _prefetch_slab(rows.integers, row, next_left)
                else:
                    _prefetch_slab(rows.values, row, next_left)
            sums = load_many(products, panel * PANEL * TILE, TILE, PANEL)
            for pair in range((size + 1) // 2):
                index = panel * PANEL * stride + left + 2 * pair
                lanes = load(tile.pairs, pair * TILE, TILE)
                sums = add_pair_products(centroids.integers, index, stride, lanes, sums)
            store_many(products, panel * PANEL * TILE, sums)


@inline
def row_terms(
    rows: Rows, due: Array, first: int, centroids: QuantisedCentroids, tile: Tile
) -> tuple[Vector, Vector, Vector]:
    """Return the parts of the estimate that depend only on each row x of the tile.

    They are |x|^2 rounded down, the factor that turns a product into 2 |x| cos, and its error, 2 E |x|.
    """
    for lane in range(np.uint64(min(TILE, len(due) - first))):
        tile.norms[lane] = rows.norms[np.uint32(due[np.uint64(first) + lane])]
    norm = load(tile.norms, 0, TILE)
    length = convert(norm * (1 / centroids.unit), np.float32)
    is_estimated = (norm > SHORTEST) & (norm < LONGEST)
    slope = where(is_estimated, length * (2 / LENGTH**2), 0)
    margin = where(is_estimated, length * (2 * centroids.error), length * 2)
    return length * length * (1 - ROUNDING) - TINY, slope, margin


@inline
def lower_cost(
    products: Array, centroid: int, terms: tuple[Vector, Vector, Vector], centroids: QuantisedCentroids
) -> Vector:
    """Return a lower bound on the squared distance, in units, from each row of the tile to one centroid."""
    square, slope, margin = terms
    projection = multiply_add(convert(load(products, centroid * TILE, TILE), np.float32), slope, margin)
    return multiply_add(projection, -centroids.lengths[centroid], square + centroids.squares[centroid])


@inline
def upper_cost(lower: Vector, length: Vector, terms: tuple[Vector, Vector, Vector]) -> Vector:
    """Return the upper bound that goes with a `lower_cost` to a centroid of this length."""
    square, _, margin = terms
    return lower + margin * length * 2 + (square + length * length) * (3 * ROUNDING) + 3 * TINY
