"""Follows the best paths back, all lanes at once, and sums the values that they align to each step.

A path's stretch along a row ends where the run of turns to the left does, which a count of bits finds.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.costs import lane_count, trailing_zeros
from tsclust.compiled.jit import inline, kernel
from tsclust.compiled.lanes import (
    SQUARE,
    aligned,
    convert,
    greatest,
    least,
    load,
    splat,
    store,
    transpose,
    where,
)
from tsclust.metrics.elastic.band import add_costs, columns_of, fill_rows, path_count, start_matrix
from tsclust.metrics.elastic.loading import Band, Series, Workspace, channel_count, load_pairs

TRAIL_BYTES = 2**27  # a thread's turns, and as much again for its saved rows


class Trail(NamedTuple):
    """One thread's arrays. If a matrix's turns do not fit, it is traced a segment of rows at a time,
    last segment first, each filled again from the nearest saved row."""

    turns: Array  # (rows of a segment, words, 2, lanes), unsigned and as wide as a cost
    saved: Array  # (some, steps + 1, lanes)
    arriving: Array  # (lanes,), as `turns`: the column at which each path reaches a row from the row below
    spans: Array  # (rows of a segment, 2): the columns that any path meets, as a range
    sums: Array  # (2, centroid's width padded, lanes): of the aligned values, and their number

    @staticmethod
    def beside(work: Workspace, steps: int, width: int) -> "Trail":
        (columns, lanes), size = work.row.shape, work.row.itemsize
        words = math.ceil(min(len(work.fence), columns) / (8 * size))
        rows = max(1, min(steps, TRAIL_BYTES // (words * 2 * lanes * size)))
        saved = max(1, min(math.ceil(steps / rows), TRAIL_BYTES // work.row.nbytes))
        return Trail(
            aligned((rows, words, 2, lanes), f"u{size}"),
            aligned((saved, columns, lanes), work.row.dtype),
            aligned((lanes,), f"u{size}"),
            np.empty((rows, 2), np.int64),
            aligned((2, width, lanes), work.row.dtype),
        )


@inline
def _copy_row(source: Array, target: Array, band: Band, work: Workspace) -> None:
    for index in range(0, (band.longest + 1) * source.shape[1], source.shape[1]):
        store(target, index, load(source, index, work.samples))


@inline
def _walk(band: Band, start: int, stop: int, work: Workspace, trail: Trail) -> None:
    """Step back through the rows from `stop` to `start`. Each row's first word of turns is replaced by the
    first column of each path's stretch there, and how many more the stretch has."""
    lanes, like, turns = lane_count(work.samples), work.samples, trail.turns
    bits, ones = 8 * turns.itemsize, splat(-1, turns.dtype, like)
    last = load(trail.arriving, 0, like)
    for i in range(stop - 1, start - 1, -1):
        (first, end), row = columns_of(band, i), (i - start) * turns.shape[1] * 2 * lanes
        column, is_up = last, ones
        for word in range((end - 1 - first) // bits, -1, -1):
            index, oldest = row + word * 2 * lanes, first + word * bits
            newest = min(oldest + bits, end) - 1
            back = newest - column  # wraps around for a path that has left the row in a later word
            is_here = back <= newest - oldest
            exits = (load(turns, index, like) ^ ones) & (ones << back)
            column = where(is_here, newest - trailing_zeros(exits), column)
            is_up = where(is_here, load(turns, index + lanes, like) & exits & (0 - exits), is_up)
        store(turns, row, column)
        store(turns, row + lanes, last - column)
        trail.spans[i - start, 0] = max(first, np.int64(least(column)))
        trail.spans[i - start, 1] = min(end, np.int64(greatest(last)) + 1)
        last = where(is_up == 0, column - 1, column)
    store(trail.arriving, 0, last)


@inline
def _sum_stretches(start: int, stop: int, channels: range, work: Workspace, trail: Trail) -> None:
    lanes, count, like = lane_count(work.samples), channel_count(work.samples), work.samples
    for i in range(stop - 1, start - 1, -1):
        row = (i - start) * trail.turns.shape[1] * 2 * lanes
        column, repeats = load(trail.turns, row, like), load(trail.turns, row + lanes, like)
        first, end = trail.spans[i - start, 0], trail.spans[i - start, 1]
        for channel in channels:
            total, place = splat(0, work.row.dtype, like), first - column
            for j in range(first, end):
                value = load(work.samples, (j * count + channel) * lanes, like)
                total, place = total + where(place <= repeats, value, 0), place + 1
            store(trail.sums[0], (i * count + channel) * lanes, total)
            store(trail.sums[1], (i * count + channel) * lanes, convert(repeats + 1, work.row.dtype))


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
    costs: Array,
) -> None:
    """Fill `sums`, (pairs up to whole lanes, 2 x padded width), with each pair's `Trail.sums`, and add
    its cost to `costs`."""
    lanes, steps, height = lane_count(work.samples), centroids.lengths[0], len(trail.turns)
    segments = -(-steps // height)
    spacing = -(-segments // len(trail.saved))
    paths = path_count(penalty, work)
    for first in range(0, len(costs), lanes):
        band = load_pairs(samples, centroids, rows, clusters, first, radius, None, work)
        ahead = rows[first + lanes : first + 2 * lanes]
        for path in range(paths):
            for lane in range(lanes):
                trail.arriving[lane] = samples.lengths[work.loaded[0, lane]] - 1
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
                    fill_rows(band, segment * height, stop, path, penalty, work, trail.turns, samples, ahead)
                if not is_again:
                    add_costs(samples, None, work, costs[first:])
                top, bottom = last * height, min(steps, (last + 1) * height)
                _walk(band, top, bottom, work, trail)
                _sum_stretches(top, bottom, range(path, channel_count(work.samples), paths), work, trail)
        width = sums.shape[1]
        for lane in range(0, lanes, SQUARE):
            for column in range(0, width, SQUARE):
                transpose(
                    trail.sums, column * lanes + lane, lanes, sums, (first + lane) * width + column, width
                )
