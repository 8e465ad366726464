"""Follows the best paths back, all lanes at once, and sums the values that they align to each step.

The lanes whose path is at a cell are the bits of one integer, so stepping back is a few operations on
that integer, and the sums are masked additions.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import inline, kernel
from tsclust.compiled.lanes import SQUARE, aligned, load, mask_of, splat, store, transpose, where
from tsclust.metrics.elastic.band import (
    Band,
    Series,
    Workspace,
    channel_count,
    fill_rows,
    load_pairs,
    path_count,
    start_matrix,
)

TRAIL_BYTES = 2**27  # a thread's turns, and as much again for its saved rows


class Trail(NamedTuple):
    """One thread's arrays. If a matrix's turns do not fit, it is traced a segment of rows at a time,
    last segment first, each filled again from the nearest saved row."""

    turns: Array  # (rows of a segment, band, 2) int64
    saved: Array  # (some, steps + 1, lanes)
    arriving: Array  # (steps + 1,) int64: the lanes that reach each cell of a row from the row below
    sums: Array  # (2, centroid's width padded, lanes): of the aligned values, and their number

    @staticmethod
    def beside(work: Workspace, steps: int, width: int) -> "Trail":
        columns, lanes = work.row.shape
        band = min(len(work.fence), columns)
        rows = max(1, min(steps, TRAIL_BYTES // (16 * band)))
        saved = max(1, min(math.ceil(steps / rows), TRAIL_BYTES // work.row.nbytes))
        return Trail(
            np.zeros((rows, band, 2), np.int64),
            aligned((saved, columns, lanes), work.row.dtype),
            np.zeros(columns, np.int64),
            aligned((2, width, lanes), work.row.dtype),
        )


@inline
def _copy_row(source: Array, target: Array, band: Band, work: Workspace) -> None:
    for index in range(0, (band.longest + 1) * source.shape[1], source.shape[1]):
        store(target, index, load(source, index, work.samples))


@inline
def _trace(band: Band, start: int, stop: int, channels: range, work: Workspace, trail: Trail) -> None:
    """Step back through the rows from `stop` to `start`, and fill their sums for the given channels."""
    lanes, count = work.row.shape[1], channel_count(work.samples)
    for i in range(stop - 1, start - 1, -1):
        first, end = max(0, i - band.below), min(band.longest, i + band.above + 1)
        turns = trail.turns[i - start]
        while end > first and trail.arriving[end] == 0:
            end -= 1
        sideways = diagonal = 0
        lowest = end
        for j in range(end - 1, first - 1, -1):
            cell, column = np.uint64(j - first), np.uint64(j + 1)
            here = trail.arriving[column] | sideways
            straight = here & ~turns[cell, 0]
            trail.arriving[column] = (straight & turns[cell, 1]) | diagonal
            sideways, diagonal = straight & ~turns[cell, 1], here ^ straight
            turns[cell, 0] = here
            lowest = j if here else lowest
        trail.arriving[first] = diagonal
        for channel in channels:
            total = number = splat(0, work.row.dtype, work.samples)
            for j in range(lowest, end):
                is_here = mask_of(turns[np.uint64(j - first), 0], total)
                total = where(
                    is_here, total + load(work.samples, (j * count + channel) * lanes, work.samples), total
                )
                number = where(is_here, number + 1, number)
            store(trail.sums[0], (i * count + channel) * lanes, total)
            store(trail.sums[1], (i * count + channel) * lanes, number)


@kernel
def align(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    penalty: float | None,
    work: Workspace,
    trail: Trail,
    sums: Array,
) -> None:
    """Fill `sums`, (pairs up to whole lanes, 2 x padded width), with each pair's `Trail.sums`."""
    lanes, steps, height = work.row.shape[1], centroids.lengths[0], len(trail.turns)
    segments = -(-steps // height)
    spacing = -(-segments // len(trail.saved))
    paths = path_count(penalty, work)
    for first in range(0, len(rows), lanes):
        band = load_pairs(samples, centroids, rows, clusters, first, radius, work)
        for path in range(paths):
            for column in range(band.longest + 1):
                trail.arriving[column] = 0
            for lane in range(lanes):
                trail.arriving[samples.lengths[work.loaded[0, lane]]] |= 1 << lane
            start_matrix(band, work)
            for last in range(segments - 1, -1, -1):
                is_again = last < segments - 1
                begin = last - last % spacing if is_again else 0
                if is_again:
                    _copy_row(trail.saved[begin // spacing], work.row, band, work)
                for segment in range(begin, last + 1):
                    if segment % spacing == 0 and segments > 1:
                        _copy_row(work.row, trail.saved[segment // spacing], band, work)
                    stop = min(steps, (segment + 1) * height)
                    fill_rows(band, segment * height, stop, path, penalty, work, trail.turns)
                channels = range(path, channel_count(work.samples), paths)
                _trace(band, last * height, min(steps, (last + 1) * height), channels, work, trail)
        width = sums.shape[1]
        for lane in range(0, lanes, SQUARE):
            for column in range(0, width, SQUARE):
                transpose(
                    trail.sums, column * lanes + lane, lanes, sums, (first + lane) * width + column, width
                )
