"""Fills DTW's cost matrices, one pair a thread, with the operations of `elastic.band` and so its bits.

Row i of a cost matrix is a centroid's step, and column j a sample's. The band is filled in strips of up
to 16 rows. A strip is a parallelogram, swept column by column with the last column in registers, so a band
of any width needs the same few registers, and memory is touched three times for 16 cells. Its last row
waits for the next strip in `edge`, indexed by j - i + below.
"""

# Registers are tuples that grow as Triton unrolls the loops, which mypy cannot follow.
# mypy: disable-error-code="assignment, misc"

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from tsclust.metrics.elastic.pairs import overflow_error
from tsclust.metrics.gpu.card import INTERPRETED, kernel, launch
from tsclust.simd.lanes import padded

# One warp, so a thread reads back only what it wrote itself. The interpreter pays by the program.
LANES = 2048 if INTERPRETED else 32
TALLEST_STRIP = 16  # a column's back pointers, two bits a cell, fill an int32
INFINITY = tl.constexpr(math.inf)
DIAGONAL, UP, LEFT = tl.constexpr(0), tl.constexpr(1), tl.constexpr(2)  # where a cell's path came from


class Series(NamedTuple):
    """Samples, shifted and in the working precision, and the band that covers all of their own."""

    values: Tensor  # (steps x channels, count), so that neighbours load together
    lengths: Tensor
    channels: int
    radius: int
    below: int  # -below <= j - i < band - below
    band: int
    longest: int
    is_fenced: bool  # they differ in length

    @property
    def height(self) -> int:
        return min(self.band, TALLEST_STRIP)

    def pointer_count(self, steps: int) -> int:
        """Return how many int32 hold a pair's back pointers: one for each column of each strip."""
        return triton.cdiv(steps, self.height) * (self.band + self.height - 1)


@triton.jit
def _column(
    cells, points, t, strip, fence, pointers, FIRST: tl.constexpr, STOP: tl.constexpr, CHANNELS: tl.constexpr
):
    """Move on to the strip's column t, which has rows FIRST to STOP. `cells[0]` is of the row above."""
    edge, sample, stride, centroid, k, corner, length = strip
    lanes: tl.constexpr = edge.shape[0]
    j = corner + t
    is_inside = j.to(tl.uint32) < length.to(tl.uint32)  # and so not negative
    value = tl.load(sample + j * CHANNELS * stride, is_inside, INFINITY)
    costs = ()
    for h in tl.static_range(FIRST, STOP):
        difference = points[h] - value
        costs += (difference * difference,)
    for channel in range(1, CHANNELS):
        value = tl.load(sample + (j * CHANNELS + channel) * stride, is_inside, INFINITY)
        added = ()
        for h in tl.static_range(FIRST, STOP):
            difference = tl.load(centroid + (h * CHANNELS + channel) * k) - value
            added += (costs[h - FIRST] + difference * difference,)
        costs = added

    up = tl.load(edge + (t + 1) * lanes) if FIRST == 0 else tl.full(edge.shape, INFINITY, value.dtype)
    filled, codes = cells[:FIRST], tl.zeros(edge.shape, tl.int32)
    filled += (up,)
    for h in tl.static_range(FIRST, STOP):
        diagonal, left = cells[h], cells[h + 1]
        cell = tl.minimum(tl.minimum(diagonal, left), up)  # `up` last: only it has to be waited for
        if pointers is not None:
            codes |= tl.where(diagonal == cell, DIAGONAL, tl.where(up == cell, UP, LEFT)) << (2 * h)
        up = cell + costs[h - FIRST]
        if fence is not None:
            up = tl.where((t - h >= fence[0]) & (t - h <= fence[1]), up, INFINITY)
        filled += (up,)
    if len(points) == STOP:
        tl.store(edge + (t + 1 - STOP) * lanes, up)
    if pointers is not None:
        tl.store(pointers + t * lanes, codes)
    return filled + cells[STOP + 1 :]


@triton.jit
def _strip(top, pairs, below, band, fence, pointers, HEIGHT: tl.constexpr, CHANNELS: tl.constexpr):
    """Fill HEIGHT rows from `top`. The slanted ends are unrolled, so that no cell tests for the band."""
    edge, sample, stride, centroid, k, length, longest = pairs
    centroid, corner = centroid + top * CHANNELS * k, top - below
    strip = edge, sample, stride, centroid, k, corner, length
    cells, points = (tl.load(edge),), ()
    for h in tl.static_range(HEIGHT):
        points += (tl.load(centroid + h * CHANNELS * k),)
        cells += (tl.full(edge.shape, INFINITY, points[0].dtype),)
    for t in tl.static_range(HEIGHT - 1):
        cells = _column(cells, points, t, strip, fence, pointers, 0, t + 1, CHANNELS)
    # Columns beyond either end of the samples are infinite. The one before the first still reads `edge`.
    start, stop = tl.maximum(HEIGHT - 1, -corner - 1), tl.minimum(band, longest - corner)
    for column in tl.range(start, stop, loop_unroll_factor=2):
        cells = _column(cells, points, column, strip, fence, pointers, 0, HEIGHT, CHANNELS)
    for h in tl.static_range(1, HEIGHT):
        cells = _column(cells, points, band - 1 + h, strip, fence, pointers, h, HEIGHT, CHANNELS)


@kernel
def _fill(
    values, lengths, centroids, rows, clusters, edges, pointers, costs,
    stride, k, steps, radius, below, band, longest, count,
    HEIGHT: tl.constexpr, REST: tl.constexpr, CHANNELS: tl.constexpr, FENCED: tl.constexpr,
    TILE: tl.constexpr,
):  # fmt: skip
    """`edges` and `pointers` are (programs, ..., lanes). REST rows are left over for a last, lower strip."""
    program, lane = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    pair = program * TILE + lane
    row = tl.load(rows + pair, pair < count, 0)
    centroid = centroids + tl.load(clusters + pair, pair < count, 0)
    length = tl.load(lengths + row)
    excess = length - steps
    fence = (
        (below - radius + tl.minimum(excess, 0), below + radius + tl.maximum(excess, 0)) if FENCED else None
    )
    edge = edges + program * (band + 1) * TILE + lane
    for offset in range(band + 1):
        tl.store(edge + offset * TILE, tl.where(offset == below, 0.0, INFINITY))
    pairs = edge, values + row, stride.to(tl.int64), centroid, k.to(tl.int64), length, longest
    if pointers is not None:
        pointers += program * tl.cdiv(steps, HEIGHT) * (band + HEIGHT - 1) * TILE + lane
    for top in range(0, steps - REST, HEIGHT):
        _strip(top, pairs, below, band, fence, pointers, HEIGHT, CHANNELS)
        if pointers is not None:
            pointers += (band + HEIGHT - 1) * TILE
    if REST:
        _strip(steps - REST, pairs, below, band, fence, pointers, REST, CHANNELS)
    tl.store(costs + pair, tl.load(edge + (excess + below) * TILE), pair < count)


def fill(
    series: Series, centroids: Tensor, rows: Tensor, clusters: Tensor, pointers: Tensor | None = None
) -> Tensor:
    """Return the pairs' costs. `centroids` is (steps x channels, k). `pointers` is for whole programs."""
    steps, count = len(centroids) // series.channels, len(rows)
    edges, costs = centroids.new_empty(padded(count, LANES) * (series.band + 1)), centroids.new_empty(count)
    arrays = series.values, series.lengths, centroids, rows, clusters, edges, pointers, costs
    sizes = (
        len(series.lengths),
        centroids.shape[1],
        steps,
        series.radius,
        series.below,
        series.band,
        series.longest,
    )
    shape = {"HEIGHT": series.height, "REST": steps % series.height, "CHANNELS": series.channels}
    launch(_fill, count, LANES, *arrays, *sizes, **shape, FENCED=series.is_fenced, num_warps=1)
    if not torch.isfinite(costs).all():
        raise overflow_error()
    return costs
