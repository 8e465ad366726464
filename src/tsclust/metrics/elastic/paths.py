"""Follows the best paths back, all lanes at once, and sums the values that they align to each step.

A path's stretch along a row ends where its run of leftward back pointers does, which a bit count finds.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic.band import add_costs, columns_of, fill_matrix, path_count
from tsclust.metrics.elastic.loading import Band, Series, Workspace, channel_count, load_pairs
from tsclust.metrics.elastic.recurrence import Recurrence
from tsclust.simd.costs import lane_count, trailing_zeros
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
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


class Traceback(NamedTuple):
    """One thread's arrays for following paths back."""

    pointers: Array  # (centroid's steps, words, 2, lanes), unsigned and as wide as a cost
    spans: Array  # (centroid's steps, 2): the columns that any path meets, as a range
    sums: Array  # (2, centroid's width padded, lanes): of the aligned values, and their number

    @staticmethod
    def beside(work: Workspace, steps: int, band: int, width: int) -> "Traceback":
        lanes, size = work.row.shape[1], work.row.itemsize
        pointers = aligned((steps, math.ceil(band / (8 * size)), 2, lanes), f"u{size}")
        return Traceback(pointers, np.empty((steps, 2), np.int64), aligned((2, width, lanes), work.row.dtype))


@inline
def _walk(band: Band, samples: Series, work: Workspace, traceback: Traceback) -> None:
    """Replace each row's first word of pointers by the first column of each path's stretch there, and how
    many more the stretch has."""
    lanes, like, pointers = lane_count(work.samples), work.samples, traceback.pointers
    bits, ones = 8 * pointers.itemsize, splat(-1, pointers.dtype, like)
    for lane in range(lanes):
        work.row[0, lane] = samples.lengths[work.loaded[0, lane]] - 1
    last = convert(load(work.row, 0, like), pointers.dtype)
    for i in range(len(traceback.pointers) - 1, -1, -1):
        (first, end), row = columns_of(band, i), i * pointers.shape[1] * 2 * lanes
        column, is_up = last, ones
        for word in range((end - 1 - first) // bits, -1, -1):
            index, oldest = row + word * 2 * lanes, first + word * bits
            newest = min(oldest + bits, end) - 1
            back = newest - column  # wraps around for a path that has left the row in a later word
            is_here = back <= newest - oldest
            exits = (load(pointers, index, like) ^ ones) & (ones << back)
            column = where(is_here, newest - trailing_zeros(exits), column)
            is_up = where(is_here, load(pointers, index + lanes, like) & exits & (0 - exits), is_up)
        store(pointers, row, column)
        store(pointers, row + lanes, last - column)
        traceback.spans[i, 0] = max(first, np.int64(least(column)))
        traceback.spans[i, 1] = min(end, np.int64(greatest(last)) + 1)
        last = where(is_up == 0, column - 1, column)


@inline
def _sum_stretches(channels: range, work: Workspace, traceback: Traceback) -> None:
    lanes, count, like = lane_count(work.samples), channel_count(work.samples), work.samples
    for i in range(len(traceback.pointers) - 1, -1, -1):
        row = i * traceback.pointers.shape[1] * 2 * lanes
        column, repeats = load(traceback.pointers, row, like), load(traceback.pointers, row + lanes, like)
        first, end = traceback.spans[i, 0], traceback.spans[i, 1]
        for channel in channels:
            total, place = splat(0, work.row.dtype, like), first - column
            for j in range(first, end):
                value = load(work.samples, (j * count + channel) * lanes, like)
                total, place = total + where(place <= repeats, value, 0), place + 1
            store(traceback.sums[0], (i * count + channel) * lanes, total)
            store(traceback.sums[1], (i * count + channel) * lanes, convert(repeats + 1, work.row.dtype))


@inline
def _note_times(channels: range, work: Workspace, traceback: Traceback) -> None:
    """In place of the sums, give the first and the last column of each stretch, counted from 1."""
    lanes, count, like = lane_count(work.samples), channel_count(work.samples), work.samples
    for i in range(len(traceback.pointers)):
        row = i * traceback.pointers.shape[1] * 2 * lanes
        first = load(traceback.pointers, row, like) + 1
        last = first + load(traceback.pointers, row + lanes, like)
        for channel in channels:
            store(traceback.sums[0], (i * count + channel) * lanes, convert(first, work.row.dtype))
            store(traceback.sums[1], (i * count + channel) * lanes, convert(last, work.row.dtype))


@kernel
def align(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    radius: int,
    recurrence: Recurrence,
    work: Workspace,
    traceback: Traceback,
    of_times: bool,
    sums: Array,
    costs: Array,
) -> None:
    """Align each pair, add its cost to `costs`, and fill its row of `sums`, (whole lanes, 2 x padded width).

    For each value of the centroid, the row gets the sum and the number of the values aligned to it or, with
    `of_times`, the first and the last of their steps, counted from 1. Pairs beyond `costs` are only fetched.
    """
    lanes, channels = lane_count(work.samples), channel_count(work.samples)
    paths = path_count(recurrence, channels)
    for first in range(0, len(costs), lanes):
        band = load_pairs(samples, centroids, rows, clusters, first, radius, None, work)
        ahead = rows[first + lanes : first + 2 * lanes]
        for path in range(paths):
            fill_matrix(
                band, len(traceback.pointers), path, recurrence, work, traceback.pointers, samples, ahead
            )
            add_costs(samples, None, work, costs[first:])
            _walk(band, samples, work, traceback)
            if of_times:
                _note_times(range(path, channels, paths), work, traceback)
            else:
                _sum_stretches(range(path, channels, paths), work, traceback)
        width = sums.shape[1]
        for lane in range(0, lanes, SQUARE):
            for column in range(0, width, SQUARE):
                transpose(
                    traceback.sums, column * lanes + lane, lanes, sums, (first + lane) * width + column, width
                )
