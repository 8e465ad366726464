"""Fills DTW's cost matrices, one pair a thread, with the operations of `elastic.band` and so its bits.

Row i of a cost matrix is a centroid's step, and column j a sample's. The band is filled in strips of up
to 16 rows. A strip is a parallelogram, swept column by column with the last column in registers, so a band
of any width needs the same few registers, and memory is touched three times for 16 cells. Its last row
waits for the next strip in `edge`, indexed by j - i + below.

Cells are never negative, so their bits have the same order as their values. They are compared as integers,
of which a Hopper GPU finds the least of three in one instruction.
"""

# Registers are tuples that grow as Triton unrolls the loops, which mypy cannot follow.
# mypy: disable-error-code="assignment, misc"

import math
from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from tsclust.metrics.elastic.pairs import overflow_error
from tsclust.metrics.gpu.card import INTERPRETED, kernel, launch
from tsclust.metrics.gpu.paths import TALLEST_STRIP, walk
from tsclust.simd.lanes import padded

# One warp, so a thread reads back only what it wrote itself. The interpreter pays by the program.
LANES = 2048 if INTERPRETED else 32
OPTIONS = {"num_warps": 1}
INFINITY = tl.constexpr(math.inf)


class Series(NamedTuple):
    """Samples, and the band that covers all of their own."""

    values: Tensor  # (count, steps x channels), as the block has them
    origin: Tensor  # (steps x channels,), in the working precision
    shifted: Tensor  # (steps x channels, count): the values less the origin, so that neighbours load together
    lengths: Tensor
    channels: int
    radius: int
    below: int  # -below <= j - i < band - below
    band: int
    longest: int
    is_fenced: bool  # they differ in length

    @property
    def height(self) -> int:
        return min(self.band, TALLEST_STRIP.value)

    def pointer_count(self, steps: int) -> int:
        """Return how many int32 hold a pair's back pointers: one for each column of each strip."""
        return triton.cdiv(steps, self.height) * (self.band + self.height - 1)


@triton.jit
def _bits(number):
    return number.to(tl.uint32 if number.dtype == tl.float32 else tl.uint64, bitcast=True)


@triton.jit
def _column(
    cells, points, t, strip, fence, pointers, FIRST: tl.constexpr, STOP: tl.constexpr, CHANNELS: tl.constexpr
):
    """Move on to the strip's column t, which has rows FIRST to STOP. `cells[0]` is of the row above."""
    edge, sample, stride, centroid, k, corner, length, infinity = strip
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

    up = _bits(tl.load(edge + (t + 1) * lanes)) if FIRST == 0 else infinity
    filled, codes = cells[:FIRST], tl.zeros(edge.shape, tl.uint32)
    filled += (up,)
    sign: tl.constexpr = value.dtype.primitive_bitwidth - 1
    for h in tl.static_range(FIRST, STOP):
        diagonal, left = cells[h], cells[h + 1]
        least = tl.minimum(tl.minimum(diagonal, left), up)
        if pointers is not None:  # A difference wraps around, and so has its top bit set, unless it is zero.
            codes = (codes << 1) | ((least - diagonal) >> sign).to(tl.uint32)
            codes = (codes << 1) | ((least - up) >> sign).to(tl.uint32)
        up = _bits(least.to(value.dtype, bitcast=True) + costs[h - FIRST])
        if fence is not None:
            up = tl.where((t - h >= fence[0]) & (t - h <= fence[1]), up, infinity)
        filled += (up,)
    if len(points) == STOP:
        tl.store(edge + (t + 1 - STOP) * lanes, up.to(value.dtype, bitcast=True))
    if pointers is not None:
        tl.store(pointers + t * lanes, codes << (2 * (TALLEST_STRIP - STOP)))
    return filled + cells[STOP + 1 :]


@triton.jit
def _strip(top, pairs, below, band, fence, pointers, HEIGHT: tl.constexpr, CHANNELS: tl.constexpr):
    """Fill HEIGHT rows from `top`. The slanted ends are unrolled, so that no cell tests for the band."""
    edge, sample, stride, centroid, k, length, longest = pairs
    centroid, corner = centroid + top * CHANNELS * k, top - below
    infinity = _bits(tl.full(edge.shape, INFINITY, edge.dtype.element_ty))
    strip = edge, sample, stride, centroid, k, corner, length, infinity
    cells, points = (_bits(tl.load(edge)),), ()
    for h in tl.static_range(HEIGHT):
        points += (tl.load(centroid + h * CHANNELS * k),)
        cells += (infinity,)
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
    values, lengths, centroids, rows, clusters, edges, pointers, stretches, costs,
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
    first_pointers = pointers
    for top in range(0, steps - REST, HEIGHT):
        _strip(top, pairs, below, band, fence, pointers, HEIGHT, CHANNELS)
        if pointers is not None:
            pointers += (band + HEIGHT - 1) * TILE
    if REST:
        _strip(steps - REST, pairs, below, band, fence, pointers, REST, CHANNELS)
    cost = tl.load(edge + (excess + below) * TILE)
    tl.store(costs + pair, cost, pair < count)
    if pointers is not None:  # While a warp waits for its back pointers, others fill their matrices.
        has_path = (pair < count) & (cost < INFINITY)
        walk(first_pointers, stretches + pair * (steps + 1), has_path, length, steps, below, band, HEIGHT)


def fill(
    series: Series, centroids: Tensor, rows: Tensor, clusters: Tensor, stretches: Tensor | None = None
) -> Tensor:
    """Return the pairs' costs, and fill any `stretches`. `centroids` is (steps x channels, k)."""
    steps, count = len(centroids) // series.channels, len(rows)
    lanes = padded(count, LANES)
    edges, costs, pointers = centroids.new_empty(lanes * (series.band + 1)), centroids.new_empty(count), None
    if stretches is not None:
        pointers = stretches.new_empty(lanes * series.pointer_count(steps))
    arrays = series.shifted, series.lengths, centroids, rows, clusters, edges, pointers, stretches, costs
    sizes = len(series.lengths), centroids.shape[1], steps
    band = series.radius, series.below, series.band, series.longest
    shape = {"HEIGHT": series.height, "REST": steps % series.height, "CHANNELS": series.channels}
    launch(_fill, count, LANES, *arrays, *sizes, *band, **shape, FENCED=series.is_fenced, **OPTIONS)
    if count and not math.isfinite(costs.max()):
        raise overflow_error()
    return costs
