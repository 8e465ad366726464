"""Every pair of some rows and some centroids, with the rows side by side in the lanes.

It makes the additions of the true distance in the same order, so a cost has the same bits.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import inline, kernel
from tsclust.compiled.lanes import (
    SQUARE,
    Vector,
    aligned,
    convert,
    load,
    load_first,
    multiply_add,
    prefetch,
    smaller,
    splat,
    square_root,
    store,
    store_first,
    transpose,
    where,
)
from tsclust.metrics.euclidean.distance import WIDTH
from tsclust.metrics.euclidean.products import TILE
from tsclust.parallel.threads import Team

# What is written for each row.
COSTS, DISTANCES, PRODUCTS, NEAREST = range(4)
SLAB = 8 * WIDTH  # columns of a tile that fit the first-level cache
GROUP = 64  # centroids whose running sums fit the second
FEW_COLUMNS = 6  # are copied sooner one by one than in squares
_NO_NUMBERS, _NO_TABLE, _NO_LABELS = np.empty(0), np.empty((0, 0)), np.empty(0, np.int32)


@inline
def _turn(
    values: Array, first: int, filled: int, left: int, origin: Array, tile: Array, spare: Array
) -> None:
    """Fill `tile`, (SLAB, TILE), with the columns from `left` of the rows from `first`, less any origin."""
    columns = values.shape[1]
    size = min(SLAB, columns - left)
    ahead = SLAB if left + SLAB < columns else TILE * columns - left
    if columns <= FEW_COLUMNS and not len(origin):
        for column in range(np.uint64(size)):
            for lane in range(np.uint64(filled)):
                tile[column, lane] = values[np.uint64(first) + lane, column]
        return
    for column in range(0, size, SQUARE):
        centre = load_first(origin, left + column, min(size - column, len(origin)), SQUARE)
        for lane in range(filled):
            index = (first + lane) * columns + left + column
            prefetch(values, index + ahead)
            prefetch(values, index + ahead + SQUARE // 2)
            value = convert(load_first(values, index, size - column, SQUARE), np.float64)
            store(spare, lane * SQUARE, value - centre)
        for lane in range(0, TILE, SQUARE):
            transpose(spare, lane * SQUARE, SQUARE, tile, column * TILE + lane, TILE)


@inline
def _slab_total(kind: int, tile: Array, centroid: Array, left: int, sums: Array) -> Vector:
    """Add a slab to the running sums, and fold them. The nested loops are the folds, less those of zeros."""
    size, used = min(SLAB, len(centroid) - left), min(WIDTH, len(centroid))
    whole = zero = splat(0, np.float64, TILE)
    for first in range(min(2, used)):
        half = zero
        for second in range(first, min(4, used), 2):
            quarter = zero
            for third in range(second, min(8, used), 4):
                eighth = zero
                for place in range(third, used, 8):
                    running, column = load(sums, place * TILE, TILE) if left else zero, place
                    while column < size:
                        value, other = load(tile, column * TILE, TILE), centroid[np.uint64(left + column)]
                        if kind == PRODUCTS:
                            running = multiply_add(value, other, running)
                        else:
                            running = running + (value - other) * (value - other)
                        column += WIDTH
                    if left + SLAB < len(centroid):
                        store(sums, place * TILE, running)
                    eighth = eighth + running
                quarter = quarter + eighth
            half = half + quarter
        whole = whole + half
    return whole


@kernel
def _all_pairs(
    kind: int,
    values: Array,
    centroids: Array,
    numbers: Array,
    start: int,
    stop: int,
    scratch: Array,
    table: Array,
    offset: int,
    labels: Array,
) -> None:
    """`numbers` holds the origin for PRODUCTS, and else the rows' limits, if any. Row 0 goes to `offset`."""
    k, columns = centroids.shape
    tile, spare, sums = scratch[:SLAB], scratch[SLAB : SLAB + SQUARE], scratch[SLAB + SQUARE :]
    origin, limits = (numbers, numbers[:0]) if kind == PRODUCTS else (numbers[:0], numbers)
    group = GROUP if columns > SLAB else k
    for first in range(start, stop, TILE):
        filled, row = min(TILE, stop - first), np.uint64(offset + first)
        best, winners = splat(np.inf, np.float64, TILE), splat(0, np.int32, TILE)
        limit = load_first(limits, first, filled, TILE) if len(limits) else best
        for lowest in range(0, k, group):
            for left in range(0, columns, SLAB):
                _turn(values, first, filled, left, origin, tile, spare)
                for centroid in range(lowest, min(lowest + group, k)):
                    own = sums[(centroid - lowest) * WIDTH :] if columns > SLAB else sums
                    total = _slab_total(kind, tile, centroids[centroid], left, own)
                    if left + SLAB < columns:
                        continue
                    if kind == NEAREST:
                        best, winners = smaller(total, best), where(total < best, centroid, winners)
                    elif kind == COSTS:
                        store_first(
                            table, centroid * table.shape[1] + offset + first, filled, smaller(total, limit)
                        )
                    else:
                        store(spare, 0, square_root(total) if kind == DISTANCES else total)
                        for lane in range(np.uint64(filled)):
                            table[row + lane, np.uint64(centroid)] = spare[0, lane]
        if kind == NEAREST:
            store_first(labels, offset + first, filled, winners)


def pair_cycles(columns: int, k: int) -> float:
    """About the processor cycles that a row takes."""
    return 0.6 * columns + k * (columns + 12) / 6


class Dense:
    """For rows that this rank holds whole. Each method fills its last argument from `offset` on."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._scratches: dict[int, Array] = {}

    def nearest(self, values: Array, centroids: Array, offset: int, labels: Array) -> None:
        self._run(NEAREST, values, centroids, _NO_NUMBERS, _NO_TABLE, offset, labels)

    def costs(self, values: Array, centroids: Array, limits: Array | None, offset: int, table: Array) -> None:
        """`table` is (k, rows)."""
        self._run(COSTS, values, centroids, _NO_NUMBERS if limits is None else limits, table, offset)

    def distances(self, values: Array, centroids: Array, offset: int, matrix: Array) -> None:
        """`matrix` is (rows, k)."""
        self._run(DISTANCES, values, centroids, _NO_NUMBERS, matrix, offset)

    def products(self, values: Array, origin: Array, directions: Array, matrix: Array) -> None:
        """Of the rows less the origin. `matrix` is (rows, at least the directions)."""
        self._run(PRODUCTS, values, directions, origin, matrix, 0)

    def _run(
        self,
        kind: int,
        values: Array,
        centroids: Array,
        numbers: Array,
        table: Array,
        offset: int,
        labels: Array = _NO_LABELS,
    ) -> None:
        centroids, (k, columns) = np.ascontiguousarray(centroids), centroids.shape
        room = SLAB + SQUARE + WIDTH * min(k, GROUP) * (columns > SLAB)

        def work(worker: int, start: int, stop: int) -> None:
            scratch = self._scratches.get(worker)
            if scratch is None or len(scratch) < room:
                scratch = self._scratches[worker] = aligned((room, TILE), np.float64)
            _all_pairs(kind, values, centroids, numbers, start, stop, scratch, table, offset, labels)

        self._team.spread(work, len(values), pair_cycles(columns, k), TILE)
