"""Follows the best paths back, and sums the values that they align to each step, as `elastic.paths` does."""

import torch
import triton.language as tl
from torch import Tensor

from tsclust.metrics.gpu.band import DIAGONAL, LANES, LEFT, UP, Series, fill
from tsclust.metrics.gpu.card import kernel, launch
from tsclust.simd.lanes import padded

COLUMNS = tl.constexpr(16)


@kernel
def _walk(
    pointers,
    lengths,
    rows,
    firsts,
    lasts,
    steps,
    below,
    band,
    count,
    HEIGHT: tl.constexpr,
    TILE: tl.constexpr,
):
    """Note the first and last column of each row's stretch of the path, both (steps, count)."""
    program, lane = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    pair, columns = program * TILE + lane, band + HEIGHT - 1
    pointers += program * tl.cdiv(steps, HEIGHT) * columns * TILE + lane
    i = tl.where(pair < count, steps - 1, -1)
    j = tl.load(lengths + tl.load(rows + pair, pair < count, 0)) - 1
    last = j
    while tl.max(i) >= 0:
        strip, h = (i // HEIGHT).to(tl.int64), i % HEIGHT
        codes = tl.load(pointers + (strip * columns + (j - i + below + h)) * TILE, i >= 0, DIAGONAL)
        turn = (codes >> (2 * tl.maximum(h, 0))) & 3
        leaves = (i >= 0) & (turn != LEFT)
        tl.store(firsts + i.to(tl.int64) * count + pair, j, leaves)
        tl.store(lasts + i.to(tl.int64) * count + pair, last, leaves)
        i, j = tl.where(leaves, i - 1, i), tl.where(turn == UP, j, j - 1)
        last = tl.where(leaves, j, last)


@kernel
def _sum_stretches(
    values, rows, firsts, lasts, sums, stride, steps, half, count, CHANNELS: tl.constexpr, TILE: tl.constexpr
):
    pair = (tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE))[:, None]
    sample = values + tl.load(rows + pair, pair < count, 0)
    for start in range(0, half, COLUMNS):
        column = start + tl.arange(0, COLUMNS)[None, :].to(tl.int64)
        step, channel = column // CHANNELS, column % CHANNELS
        inside = (pair < count) & (step < steps)
        first = tl.load(firsts + step * count + pair, inside, 0)
        number = tl.load(lasts + step * count + pair, inside, -1) + 1 - first
        place = sample + (first * CHANNELS + channel) * stride
        total = tl.zeros((TILE, COLUMNS), values.dtype.element_ty)
        for taken in range(tl.max(number)):  # in ascending j, which fixes the rounding
            total += tl.load(place, taken < number, 0)
            place += stride.to(tl.int64) * CHANNELS
        target, is_stored = sums + pair * 2 * half + column, (pair < count) & (column < half)
        tl.store(target, total, is_stored)
        tl.store(target + half, number.to(total.dtype), is_stored)


def traceback_bytes(series: Series, steps: int, half: int) -> int:
    """Return the bytes that `align` needs for one pair."""
    return 4 * (series.pointer_count(steps) + 2 * steps) + series.values.itemsize * (
        series.band + 1 + 2 * half
    )


def align(series: Series, centroids: Tensor, rows: Tensor, clusters: Tensor, half: int) -> Tensor:
    """Return (pairs, 2 x half): the sum of the values aligned to each of a centroid's, then their number."""
    steps, count = len(centroids) // series.channels, len(rows)
    pointers = rows.new_empty(padded(count, LANES) * series.pointer_count(steps), dtype=torch.int32)
    fill(series, centroids, rows, clusters, pointers)
    stretches = rows, *pointers.new_empty((2, steps, count))
    sizes = steps, series.below, series.band
    launch(
        _walk, count, LANES, pointers, series.lengths, *stretches, *sizes, HEIGHT=series.height, num_warps=1
    )
    sums = centroids.new_empty((count, 2 * half))
    sizes = len(series.lengths), steps, half
    launch(_sum_stretches, count, LANES, series.values, *stretches, sums, *sizes, CHANNELS=series.channels)
    return sums
