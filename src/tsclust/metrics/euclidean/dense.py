"""Brute-force Euclidean distances between all rows and all centroids, with one row in each SIMD lane.

A *tile* is TILE rows, and a *slab* is SLAB of its columns. The additions are those of `distance`, in the
same order, so a cost has the same bits.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.distance import WIDTH
from tsclust.metrics.euclidean.products import TILE
from tsclust.parallel.threads import ThreadPool
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    SQUARE,
    Vector,
    aligned,
    convert,
    load,
    load_first,
    load_many,
    prefetch,
    smaller,
    splat,
    square_root,
    store,
    store_first,
    store_many,
    transpose,
    where,
)

COSTS, DISTANCES, NEAREST = range(3)  # These say what is written for each row.
SLAB = 8 * WIDTH  # This many columns of a tile fit the first-level cache.
GROUP = 64  # The running sums of this many centroids fit the second-level cache.
FEW_COLUMNS = 4  # So few columns are copied sooner one by one than in squares.
_NO_LIMITS, _NO_TABLE, _NO_LABELS = np.empty(0), np.empty((0, 0)), np.empty(0, np.int32)


@inline
def _transpose_slab(values: Array, first: int, filled: int, left: int, tile: Array, spare: Array) -> None:
    """Fill `tile`, (SLAB, TILE), with the columns from `left` of the rows from `first`.

    Zeros follow them, as far as `_slab_total` reads.
    """
    columns = values.shape[1]
    size = min(SLAB, columns - left)
    ahead = SLAB if left + SLAB < columns else TILE * columns - left
    if columns <= FEW_COLUMNS:
        for column in range(size, FEW_COLUMNS):
            store(tile, column * TILE, splat(0, np.float64, TILE))
        for column in range(np.uint64(size)):
            for lane in range(np.uint64(filled)):
                tile[column, lane] = values[np.uint64(first) + lane, column]
        return
    for column in range(0, size, SQUARE):
        for lane in range(filled):
            index = (first + lane) * columns + left + column
            prefetch(values, index + ahead)
            prefetch(values, index + ahead + SQUARE // 2)
            value = convert(load_first(values, index, size - column, SQUARE), np.float64)
            store(spare, lane * SQUARE, value)
        for lane in range(0, TILE, SQUARE):
            transpose(spare, lane * SQUARE, SQUARE, tile, column * TILE + lane, TILE)


@inline
def _term(tile: Array, centroid: Array, left: int, column: int) -> Vector:
    """Return one column's squared differences from the centroid."""
    value = load(tile, column * TILE, TILE)
    index = left + column
    other = centroid[np.uint64(index)] if index < len(centroid) else 0.0
    return (value - other) * (value - other)


@inline
def _four_sums(tile: Array, centroid: Array, left: int, place: int, step: int, sums: Array) -> Vector:
    """Add a slab to every `step`th running sum from `place`, and fold those four."""
    a, b = _term(tile, centroid, left, place), _term(tile, centroid, left, place + step)
    if len(centroid) <= 2:
        return a + b
    c = _term(tile, centroid, left, place + 2 * step)
    d = _term(tile, centroid, left, place + 3 * step)
    if left:
        so_far = load_many(sums, 4 * place * TILE, TILE, 4)
        a, b, c, d = so_far[0] + a, so_far[1] + b, so_far[2] + c, so_far[3] + d
    column = place + WIDTH
    while column - place < min(SLAB, len(centroid) - left):
        a = a + _term(tile, centroid, left, column)
        b = b + _term(tile, centroid, left, column + step)
        c = c + _term(tile, centroid, left, column + 2 * step)
        d = d + _term(tile, centroid, left, column + 3 * step)
        column += WIDTH
    if left + SLAB < len(centroid):
        store_many(sums, 4 * place * TILE, (a, b, c, d))
    return (a + c) + (b + d)


@inline
def _slab_total(tile: Array, centroid: Array, left: int, sums: Array) -> Vector:
    """Add a slab to the 16 running sums, and return their total, folded in the order of `distance`.

    Additions of zeros alone are left out.
    """
    step = 1 if len(centroid) <= 4 else 2 if len(centroid) <= 8 else 4
    even = odd = splat(0, np.float64, TILE)
    place = 0
    while place < step:
        four = _four_sums(tile, centroid, left, place, step, sums)
        even, odd = odd, four if place < 2 else even + four  # they swap at every step
        place += 1
    return odd if step == 1 else even + odd


@inline
def _write_rows(ready: Array, last: int, first: int, filled: int, spare: Array, matrix: Array) -> None:
    """Copy the entries in `ready`, (SQUARE, TILE), to the rows from `first`, up to the column `last`."""
    for lane in range(0, TILE, SQUARE):
        transpose(ready, lane, TILE, spare, lane * SQUARE, SQUARE)
    for lane in range(filled):
        index = (first + lane) * matrix.shape[1] + last - last % SQUARE
        store_first(matrix, index, last % SQUARE + 1, load(spare, lane * SQUARE, SQUARE))


@kernel
def _all_pairs(
    kind: int,
    values: Array,
    centroids: Array,
    limits: Array,
    start: int,
    stop: int,
    scratch: Array,
    table: Array,
    offset: int,
    labels: Array,
) -> None:
    """Compute the rows from `start` to `stop` against every centroid, and write the `kind` of output.

    NEAREST fills `labels`, and the others `table`. COSTS may take `limits`, one for each row.
    """
    k, columns = centroids.shape
    spare, ready, tile, sums = scratch, scratch[SQUARE:], scratch[2 * SQUARE :], scratch[2 * SQUARE + SLAB :]
    group = GROUP if columns > SLAB else k
    for first in range(start, stop, TILE):
        filled = min(TILE, stop - first)
        best = splat(np.inf, np.float64, TILE)
        winners = splat(0, np.int32, TILE)
        limit = load_first(limits, first, filled, TILE) if len(limits) else best
        for lowest in range(0, k, group):
            for left in range(0, columns, SLAB):
                _transpose_slab(values, first, filled, left, tile, spare)
                for centroid in range(lowest, min(lowest + group, k)):
                    own = sums[(centroid - lowest) * WIDTH :] if columns > SLAB else sums
                    total = _slab_total(tile, centroids[centroid], left, own)
                    if left + SLAB < columns:
                        continue
                    if kind == NEAREST:
                        best, winners = smaller(total, best), where(total < best, centroid, winners)
                    elif kind == COSTS:
                        index = centroid * table.shape[1] + offset + first
                        store_first(table, index, filled, smaller(total, limit))
                    else:
                        entries = square_root(total) if kind == DISTANCES else total
                        store(ready, centroid % SQUARE * TILE, entries)
                        if centroid % SQUARE == SQUARE - 1 or centroid == k - 1:
                            _write_rows(ready, centroid, offset + first, filled, spare, table)
        if kind == NEAREST:
            store_first(labels, offset + first, filled, winners)


def pair_cycles(columns: int, k: int) -> float:
    """Return about how many processor cycles one row takes against k centroids."""
    return 0.6 * columns + k * (columns + 12) / 6


class Dense:
    """Computes all pairs of (rows, width) values, which this rank holds whole, and (k, width) centroids.

    Each method fills its last argument, from the row `offset` on.
    """

    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool
        self._scratches: dict[int, Array] = {}

    def nearest(self, values: Array, centroids: Array, offset: int, labels: Array) -> None:
        """Fill `labels` with each row's nearest centroid. A tie goes to the first."""
        self._run(NEAREST, values, centroids, _NO_LIMITS, offset, labels)

    def costs(self, values: Array, centroids: Array, limits: Array | None, offset: int, table: Array) -> None:
        """Fill `table`, (k, rows), with the squared distances, each capped at its row's limit."""
        self._run(COSTS, values, centroids, _NO_LIMITS if limits is None else limits, offset, table)

    def distances(self, values: Array, centroids: Array, offset: int, matrix: Array) -> None:
        """Fill `matrix`, (rows, k), with the distances."""
        self._run(DISTANCES, values, centroids, _NO_LIMITS, offset, matrix)

    def _run(
        self, kind: int, values: Array, centroids: Array, limits: Array, offset: int, output: Array
    ) -> None:
        centroids = np.ascontiguousarray(centroids)
        k, columns = centroids.shape
        table, labels = (_NO_TABLE, output) if kind == NEAREST else (output, _NO_LABELS)
        running_sums = WIDTH * min(k, GROUP) if columns > SLAB else 0
        room = 2 * SQUARE + SLAB + running_sums

        def work(worker: int, start: int, stop: int) -> None:
            scratch = self._scratches.get(worker)
            if scratch is None or len(scratch) < room:
                scratch = self._scratches[worker] = aligned((room, TILE), np.float64)
            _all_pairs(kind, values, centroids, limits, start, stop, scratch, table, offset, labels)

        self._pool.spread(work, len(values), pair_cycles(columns, k), TILE)
