"""Computes sketches in float64: coordinates along orthonormal directions, and the length of what is left."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.products import TILE
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    aligned,
    convert,
    load,
    load_first,
    multiply_add,
    padded,
    prefetch,
    splat,
    store,
    total,
)

WIDTH = TILE // 2  # This many directions fill two registers.
ROWS = 4  # This many rows share each load of the directions.
BATCH = 16 * ROWS  # This many rows use a slab of the directions while it is in the cache.
SLAB = 128  # columns
LEAST_RESIDUAL = 1e-8  # This fraction of a squared length covers the directions' skew, and rounding.


@inline
def _centre(vectors: Array, row: int, left: int, origin: Array, centred: Array) -> float:
    """Put a row's slab from `left`, less the origin, in its line of `centred`. Return its squared length."""
    columns, squares = vectors.shape[1], splat(0, np.float64, WIDTH)
    start = min(row, len(vectors) - 1) * columns
    for column in range(left, min(left + SLAB, columns), WIDTH):
        prefetch(vectors, start + 2 * ROWS * columns + column)
        value = convert(load_first(vectors, start + column, columns - column, WIDTH), np.float64)
        value = value - load_first(origin, column, columns - column, WIDTH)
        store(centred, row % ROWS * SLAB + column - left, value)
        squares = multiply_add(value, value, squares)
    return total(squares)


@inline
def _add_coordinates(centred: Array, left: int, panels: Array, first: int, sketches: Array) -> None:
    """Add a slab's part of the coordinates to the sketches of the ROWS rows from `first`."""
    columns, width = panels.shape[1], sketches.shape[1]
    for panel in range(len(panels)):
        a = b = c = d = splat(0, np.float64, WIDTH)
        for column in range(min(SLAB, columns - left)):
            along = load(panels, (panel * columns + left + column) * WIDTH, WIDTH)
            a, b = multiply_add(along, centred[0, column], a), multiply_add(along, centred[1, column], b)
            c, d = multiply_add(along, centred[2, column], c), multiply_add(along, centred[3, column], d)
        for row, coordinates in enumerate((a, b, c, d)):
            index = (first + row) * width + panel * WIDTH
            store(sketches, index, load(sketches, index, WIDTH) + coordinates)


@kernel
def _project(
    vectors: Array, origin: Array, panels: Array, centred: Array, squares: Array, sketches: Array
) -> None:
    """Fill `sketches`, and `squares` with the squared lengths. Both are zero, and padded to whole ROWS."""
    columns, width = vectors.shape[1], sketches.shape[1]
    for batch in range(0, len(vectors), BATCH):
        for left in range(0, columns, SLAB):
            for first in range(batch, min(batch + BATCH, len(vectors)), ROWS):
                for row in range(first, first + ROWS):
                    squares[row] += _centre(vectors, row, left, origin, centred)
                _add_coordinates(centred, left, panels, first, sketches)
    for row in range(len(vectors)):
        along = splat(0, np.float64, WIDTH)
        for column in range(0, width, WIDTH):
            value = load(sketches, row * width + column, WIDTH)
            along = multiply_add(value, value, along)
        sketches[row, -1] = np.sqrt(max(squares[row] * (1 + LEAST_RESIDUAL) - total(along), 0.0))


class Projection:
    """Sketches of `width` numbers, a multiple of WIDTH, along fewer `directions`, (directions, columns)."""

    def __init__(self, origin: Array, directions: Array, width: int) -> None:
        self.directions = directions
        self.width = width
        self._origin = origin
        whole = np.zeros((width, len(origin)))
        whole[: len(directions)] = directions
        self._panels = aligned((width // WIDTH, len(origin), WIDTH), np.float64)
        self._panels[:] = whole.reshape(-1, WIDTH, len(origin)).transpose(0, 2, 1)

    def sketches(self, vectors: Array) -> Array:
        """Return the sketches of C-contiguous (count, columns) vectors, as (count, width) float64.

        The last number of each is its residual's length, rounded up.
        """
        count = padded(len(vectors), ROWS)
        sketches, centred = aligned((count, self.width), np.float64), aligned((ROWS, SLAB), np.float64)
        _project(vectors, self._origin, self._panels, centred, np.zeros(count), sketches)
        return sketches[: len(vectors)]
