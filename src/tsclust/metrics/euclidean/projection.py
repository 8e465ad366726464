"""Computes sketches in float64: coordinates along orthonormal directions, and the length of what is left."""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.products import TILE
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import aligned, convert, load, load_first, multiply_add, padded, splat, store, total

WIDTH = TILE // 2  # This many directions fill two registers.
ROWS = 4  # This many rows share each load of the directions.
LEAST_RESIDUAL = 1e-8  # This fraction of a squared length covers the directions' skew, and rounding.


@kernel
def _project(vectors: Array, origin: Array, panels: Array, centred: Array, sketches: Array) -> None:
    """Fill `sketches`, whose rows are padded to a multiple of ROWS. `centred` is room for ROWS rows."""
    columns, width = vectors.shape[1], sketches.shape[1]
    for first in range(0, len(vectors), ROWS):
        for row in range(ROWS):
            start, squares = min(first + row, len(vectors) - 1) * columns, splat(0, np.float64, WIDTH)
            for column in range(0, columns, WIDTH):
                value = convert(load_first(vectors, start + column, columns - column, WIDTH), np.float64)
                value = value - load_first(origin, column, columns - column, WIDTH)
                store(centred, row * centred.shape[1] + column, value)
                squares = multiply_add(value, value, squares)
            centred[row, -1] = total(squares)
        for panel in range(len(panels)):
            a = b = c = d = splat(0, np.float64, WIDTH)
            for column in range(columns):
                along = load(panels, (panel * columns + column) * WIDTH, WIDTH)
                a, b = multiply_add(along, centred[0, column], a), multiply_add(along, centred[1, column], b)
                c, d = multiply_add(along, centred[2, column], c), multiply_add(along, centred[3, column], d)
            for row, coordinates in enumerate((a, b, c, d)):
                store(sketches, (first + row) * width + panel * WIDTH, coordinates)
        for row in range(ROWS):
            squares = splat(0, np.float64, WIDTH)
            for column in range(0, width, WIDTH):
                value = load(sketches, (first + row) * width + column, WIDTH)
                squares = multiply_add(value, value, squares)
            residual = centred[row, -1] * (1 + LEAST_RESIDUAL) - total(squares)
            sketches[first + row, -1] = np.sqrt(max(residual, 0.0))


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
        sketches = np.empty((padded(len(vectors), ROWS), self.width))
        centred = np.empty((ROWS, padded(len(self._origin), WIDTH) + WIDTH))
        _project(vectors, self._origin, self._panels, centred, sketches)
        return sketches[: len(vectors)]
