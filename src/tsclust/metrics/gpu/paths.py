"""Follows the best paths back, and sums the values that they align to each step, as `elastic.paths` does.

A path's *stretch* in a row of the cost matrix is the run of columns that it meets there. A pair's stretches
take steps + 1 int32. Each is twice its row's first column, plus 1 if the stretch above ends in the same
column. The last is twice the sample's length.
"""

import triton
import triton.language as tl

# An int32 holds the back pointers of one column of a strip, two bits a row, from the top bits down.
TALLEST_STRIP = tl.constexpr(16)
NOT_DIAGONAL, NOT_UP = tl.constexpr(2), tl.constexpr(1)  # The bits say where a cell's path did not come from.


@triton.jit
def walk(pointers, stretches, has_path, length, steps, below, band, HEIGHT: tl.constexpr):
    """Fill each lane's stretches from its back pointers, which are (strips, columns, lanes)."""
    lanes: tl.constexpr = pointers.shape[0]
    i, j = tl.where(has_path, steps - 1, -1), length - 1
    tl.store(stretches + steps, 2 * length, has_path)
    while tl.max(i) >= 0:
        strip = tl.maximum(i, 0) // HEIGHT
        top = strip * HEIGHT
        column = strip.to(tl.int64) * (band + HEIGHT - 1) + (j - top + below)
        codes = tl.load(pointers + column * lanes, i >= 0, 0)
        turn = (codes >> (2 * (TALLEST_STRIP - 1 - tl.maximum(i - top, 0)))) & (NOT_DIAGONAL | NOT_UP)
        is_up = (turn == NOT_DIAGONAL).to(tl.int32)
        leaves = (i >= 0) & (turn != (NOT_DIAGONAL | NOT_UP))
        tl.store(stretches + i, 2 * j + is_up, leaves)
        i, j = tl.where(leaves, i - 1, i), j - 1 + is_up


@triton.jit
def aligned_values(source, pair, column, columns, is_inside):
    """Return a pair's row: the sum of the values aligned to each of a centroid's, and then their number."""
    stretches, rows, values, origin, width, steps, channels = source
    is_sum = column < columns // 2
    place = tl.where(is_sum, column, column - columns // 2)
    step, channel = place // channels, place % channels
    is_inside &= step < steps
    stretch = stretches + pair * (steps + 1) + step
    first = tl.load(stretch, is_inside, 0) >> 1
    number = ((tl.load(stretch + 1, is_inside, 0) + 1) >> 1) - first
    sample = values + tl.load(rows + pair) * width + (first * channels + channel)
    shift, summed = tl.load(origin + channel), tl.where(is_sum, number, 0)
    total = tl.zeros(number.shape, shift.dtype)
    for taken in tl.range(tl.max(summed), loop_unroll_factor=2):  # The order fixes the rounding.
        value = tl.load(sample + taken * channels, taken < summed, 0).to(shift.dtype)
        total += tl.where(taken < summed, value - shift, 0)
    return tl.where(is_sum, total, number.to(shift.dtype))
