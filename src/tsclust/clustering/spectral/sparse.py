"""A symmetric sparse matrix, and its products with many vectors, whose bits depend on no thread count."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.threads import ThreadPool
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import aligned, load, store

WIDTH = 16  # Vectors are multiplied this many at a time. Such a strip fits the second-level cache.


class Symmetric(NamedTuple):
    """A matrix in compressed sparse row form. A row's entries are in no set order."""

    starts: Array  # (size + 1,): where each row's entries start
    columns: Array
    values: Array

    @staticmethod
    def of(columns: Array, values: Array) -> "Symmetric":
        """Return A + Aᵀ, given the (size, entries) columns and values of A. Entries in one place add up."""
        size, count = columns.shape
        ends = np.cumsum(np.bincount(columns.ravel(), minlength=size) + count)
        matrix = Symmetric(
            starts=np.append(ends, ends[-1]), columns=np.empty(ends[-1], np.uint32), values=np.empty(ends[-1])
        )
        _list_both_ways(columns, values, matrix)
        _add_duplicates(matrix, np.full(size, -1))
        used = matrix.starts[-1]
        return matrix._replace(columns=matrix.columns[:used], values=matrix.values[:used])

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def normalised(self) -> "Symmetric":
        """Return the matrix with each entry divided by the roots of its row's and its column's sums."""
        scales = np.add.reduceat(self.values, self.starts[:-1]) ** -0.5
        factors = np.repeat(scales, np.diff(self.starts)) * scales.take(self.columns)
        return self._replace(values=self.values * factors)

    def dense(self) -> Array:
        """Return the (size, size) array."""
        table = np.zeros((self.size, self.size))
        table[np.repeat(np.arange(self.size), np.diff(self.starts)), self.columns] = self.values
        return table

    def chebyshev(
        self, vectors: Array, degree: int, interval: tuple[float, float], pool: ThreadPool
    ) -> Array:
        """Multiply by the matrix's Chebyshev polynomial that stays within ±1 on the interval.

        `vectors` is (size, a multiple of WIDTH). With degree 1 on (-1, 1), this is the plain product.
        """
        middle, radius = (interval[1] + interval[0]) / 2, (interval[1] - interval[0]) / 2
        products = np.empty(vectors.shape)

        def work(_: int, start: int, stop: int) -> None:
            for first in range(start, stop, WIDTH):
                earlier, later = aligned((2, self.size, WIDTH), np.float64)
                later[:] = vectors[:, first : first + WIDTH]
                for step in range(degree):
                    _chebyshev_step(self, middle, (2 if step else 1) / radius, later, earlier)
                    earlier, later = later, earlier
                products[:, first : first + WIDTH] = later

        pool.spread(work, vectors.shape[1], degree * len(self.values), WIDTH)
        return products


@kernel
def _list_both_ways(columns: Array, values: Array, matrix: Symmetric) -> None:
    """List each entry in its row and in its column. `starts` has each row's end, and moves to its start."""
    for row in range(len(columns)):
        for entry in range(columns.shape[1]):
            for own, other in ((row, np.int64(columns[row, entry])), (np.int64(columns[row, entry]), row)):
                place = matrix.starts[own] = matrix.starts[own] - 1
                matrix.columns[place], matrix.values[place] = other, values[row, entry]


@kernel
def _add_duplicates(matrix: Symmetric, places: Array) -> None:
    """Merge a row's entries of one column, in place. `places` notes each column's latest entry."""
    starts, columns, values = matrix
    count = 0
    for row in range(len(places)):
        first, starts[row] = starts[row], count
        for entry in range(first, starts[row + 1]):
            column = columns[entry]
            if places[column] >= starts[row]:
                values[places[column]] += values[entry]
            else:
                places[column], columns[count], values[count] = count, column, values[entry]
                count += 1
    starts[-1] = count


@kernel
def _chebyshev_step(matrix: Symmetric, middle: float, factor: float, later: Array, earlier: Array) -> None:
    """Overwrite `earlier` with factor x (matrix - middle) x later - earlier. Both are (size, WIDTH)."""
    starts, columns, values = matrix
    for row in range(len(later)):
        sums = load(later, row * WIDTH, WIDTH) * -middle
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            sums = sums + load(later, columns[entry] * WIDTH, WIDTH) * values[entry]
        store(earlier, row * WIDTH, sums * factor - load(earlier, row * WIDTH, WIDTH))
