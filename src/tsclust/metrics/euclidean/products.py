"""Estimates all distances of some rows by a matrix product in int16, with a proven error.

A sample x and a centroid c, both less the origin, are each scaled to length L = 32,000 and rounded.
No dot product of such vectors overflows int32, so it is exact, adds across an attribute split, and
takes half the time of float32. Each row has its own scale, so an outlier blurs no other row.

Rounding moves each of d elements by at most 1/2, and float32 arithmetic moves the vector by under
0.02, so its direction is off by at most e = (sqrt(d) / 2 + 0.02) / L. The cosine is then off by at
most E = 2e + e^2, and |x|^2 + |c|^2 - 2 |x| |c| cos by at most 2 E |x| |c|. The few float32 operations
that evaluate this add under ROUNDING (|x|^2 + |c|^2), and underflow adds under TINY.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import HAS_AVX512, inline, kernel
from tsclust.compiled.lanes import (
    SQUARE,
    Vector,
    add_pair_products,
    aligned,
    convert,
    load,
    load_first,
    load_many,
    multiply_add,
    prefetch,
    splat,
    store,
    store_many,
    transpose,
    where,
)
from tsclust.metrics.euclidean.distance import distance_between

TILE = 32 if HAS_AVX512 else 16  # rows, one a lane, in two registers
PANEL = 5  # centroids a pass: ten accumulators hide the multiplier's latency
STRIP = 2 * SQUARE  # columns that make one transposed square of pairs
SLAB = 16 * STRIP  # columns of a tile that fit the first-level cache
LENGTH = 32_000.0
ROUNDING = 2e-6
TINY = 1e-30
SHORTEST, LONGEST = 1e-30, 1e30  # beyond these a row's scale leaves float32, and nothing is estimated


class Panels(NamedTuple):
    """Centroids ready for the product. Lengths are in `unit`s, in which no row's or centroid's is over 1."""

    pairs: Array  # (panels, columns / 2, PANEL) int32, each two int16
    lengths: Array  # (k,) float32
    squares: Array  # rounded down
    unit: float
    error: float  # E


class Rows(NamedTuple):
    """A chunk of samples."""

    values: Array
    norms: Array  # float64: the whole rows' distances to the origin
    origin: Array  # of the own columns, in the values' type, padded to whole strips


class Tile(NamedTuple):
    """One thread's working arrays."""

    quantised: Array  # (TILE, SLAB) int16
    pairs: Array  # (SLAB / 2, TILE) int32: the same, transposed
    numbers: Array  # (4, TILE) float32
    labels: Array  # (TILE,) int32
    lower: Array  # (k, TILE) float32

    @staticmethod
    def for_clusters(k: int, earlier: "Tile | None") -> "Tile":
        """It takes over the arrays of an earlier one that do not depend on k."""
        shapes, dtypes = (
            ((TILE, SLAB), (SLAB // 2, TILE), (4, TILE), (TILE,)),
            (np.int16, np.int32, np.float32, np.int32),
        )
        fixed = earlier[:-1] if earlier else map(aligned, shapes, dtypes)
        return Tile._make([*fixed, aligned((k, TILE), np.float32)])


@kernel
def _fill_panels(
    centroids: Array,
    origin: Array,
    first: int,
    last: int,
    longest: float,
    unit: float,
    pairs: Array,
    sizes: Array,
) -> float:
    """`sizes` takes the lengths and their squares. Returns the unit."""
    for centroid in range(len(centroids)):
        longest = max(longest, distance_between(centroids, centroid, origin, 0))
    if not (longest <= unit <= 1e6 * longest and unit):
        unit = 2 * longest if longest else 1.0
    for centroid in range(len(centroids)):
        length = distance_between(centroids, centroid, origin, 0)
        sizes[0, centroid] = scaled = np.float32(length / unit)
        sizes[1, centroid] = scaled * scaled * np.float32(1 - ROUNDING)
        own, centre = centroids[centroid, first:last], origin[first:last]
        panel, scale = pairs[centroid // PANEL, :, centroid % PANEL], LENGTH / length if length else 0.0
        for column in range(len(own)):
            whole = np.int32(np.rint((own[column] - centre[column]) * scale))
            panel[column >> 1] |= (whole & 0xFFFF) << 16 * (column & 1)
    return unit


def make_panels(centroids: Array, origin: Array, columns: range, longest: float, unit: float) -> Panels:
    """`longest` is among the rows. The given unit is kept if it is large enough, and not far too large."""
    k, width = centroids.shape
    pairs, sizes = (
        np.zeros((-(-k // PANEL), -(-len(columns) // 2), PANEL), np.int32),
        np.empty((2, k), np.float32),
    )
    unit = _fill_panels(centroids, origin, columns.start, columns.stop, longest, unit, pairs, sizes)
    tilt = (math.sqrt(width) / 2 + 0.02) / LENGTH
    return Panels(pairs, sizes[0], sizes[1], unit, 2 * tilt + tilt**2)


@inline
def multiply(rows: Rows, due: Array, first: int, panels: Panels, tile: Tile, products: Array) -> None:
    """Fill `products`, (k padded, TILE) int32, for the TILE rows listed from `due[first]`."""
    values, columns = rows.values, rows.values.shape[1]
    panel_count, pair_count, _ = panels.pairs.shape
    line = 64 // values.itemsize
    for centroid in range(len(products)):
        store(products, centroid * TILE, splat(0, np.int32, TILE))
    for left in range(0, columns, SLAB):
        size = min(SLAB, columns - left)
        for lane in range(min(TILE, len(due) - first)):
            row = due[first + lane]
            scale = LENGTH / rows.norms[row] if SHORTEST < rows.norms[row] < LONGEST else 0.0
            for column in range(0, size, STRIP):
                value = load_first(values, row * columns + left + column, size - column, STRIP)
                scaled = (value - load(rows.origin, left + column, STRIP)) * scale
                store(tile.quantised, lane * SLAB + column, convert(convert(scaled, np.int32), np.int16))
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
                column, stop = next_left, min(next_left + SLAB, columns) + line - 1
                while column < stop:
                    prefetch(values, due[ahead] * columns + column)
                    column += line
                ahead += panel_count
            sums = load_many(products, panel * PANEL * TILE, TILE, PANEL)
            for pair in range((size + 1) // 2):
                index = (panel * pair_count + left // 2 + pair) * PANEL
                sums = add_pair_products(panels.pairs, index, load(tile.pairs, pair * TILE, TILE), sums)
            store_many(products, panel * PANEL * TILE, sums)


@inline
def row_terms(
    rows: Rows, due: Array, first: int, panels: Panels, tile: Tile
) -> tuple[Vector, Vector, Vector]:
    """The parts of the estimate that depend on the row alone."""
    inverse = 1 / panels.unit
    for lane in range(min(TILE, len(due) - first)):
        norm = rows.norms[due[first + lane]]
        tile.numbers[0, lane] = norm * inverse
        tile.numbers[1, lane] = SHORTEST < norm < LONGEST
    length, is_estimated = load(tile.numbers, 0, TILE), load(tile.numbers, TILE, TILE) > 0
    slope = where(is_estimated, length * (2 / LENGTH**2), 0)
    doubt = where(is_estimated, length * (2 * panels.error), length * 2)
    return length * length * (1 - ROUNDING) - TINY, slope, doubt


@inline
def lower_cost(
    products: Array, centroid: int, terms: tuple[Vector, Vector, Vector], panels: Panels
) -> Vector:
    """A lower bound, in squared units, from each row of the tile to one centroid."""
    square, slope, doubt = terms
    reach = multiply_add(convert(load(products, centroid * TILE, TILE), np.float32), slope, doubt)
    return multiply_add(reach, -panels.lengths[centroid], square + panels.squares[centroid])


@inline
def upper_cost(lower: Vector, length: Vector, terms: tuple[Vector, Vector, Vector]) -> Vector:
    """The upper bound that goes with a `lower_cost` to a centroid of this length."""
    square, _, doubt = terms
    return lower + doubt * length * 2 + (square + length * length) * (3 * ROUNDING) + 3 * TINY
