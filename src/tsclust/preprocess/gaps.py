"""Finds and measures the NaN in (rows, steps x channels) values."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    Vector,
    bits_of,
    larger,
    least,
    load,
    load_first,
    lowest_bit,
    prefetch,
    smaller,
)

WIDTH = 16
AHEAD = 1024  # values between the one that is read and the one that is prefetched


class Gaps(NamedTuple):
    """Describes the NaN of some rows. Each field has an entry for each row."""

    lengths: Array  # the steps up to the last value
    counts: Array  # the values that are NaN
    leading: Array  # the most steps that a channel lacks at the start
    trailing: Array  # the most steps that a channel lacks at the end of `lengths`


@inline
def _nan_in(value: Vector) -> int:
    """Return a bit for each lane that is NaN."""
    return bits_of(value == value) ^ (2**WIDTH - 1)


@inline
def length_of(sample: Array, channels: int) -> int:
    """Return the steps of a flat sample up to its last value."""
    size = len(sample)
    while size >= WIDTH and np.isnan(sample[size - 1]):
        value = load(sample, size - WIDTH, WIDTH)
        if bits_of(value == value):
            break
        size -= WIDTH
    while size and np.isnan(sample[size - 1]):
        size -= 1
    return size if channels == 1 else -(-size // channels)


@inline
def next_nan(sample: Array, start: int, stop: int) -> int:
    """Return the index of the first NaN from `start` on, or `stop` if there is none before that."""
    for index in range(start, stop, WIDTH):
        missing = _nan_in(load_first(sample, index, stop - index, WIDTH))
        if missing:
            return index + lowest_bit(missing)
    return stop


@kernel
def _find_nan_rows(values: Array, rows: Array) -> tuple[int, float, float]:
    """List the rows with NaN in `rows`. Return their number, and the extremes of the values."""
    columns = values.shape[1]
    count = 0
    listed = 0  # the flat index at which the last listed row ends
    low = high = load_first(values, 0, 0, WIDTH)
    for index in range(0, values.size, WIDTH):
        prefetch(values, index + AHEAD)
        if index + WIDTH <= values.size:
            value = load(values, index, WIDTH)
        else:
            value = load_first(values, index, values.size - index, WIDTH)
        low, high = smaller(value, low), larger(value, high)
        missing = _nan_in(value)
        while missing and missing >> min(max(listed - index, 0), WIDTH):
            missing &= -1 << max(listed - index, 0)
            rows[count] = (index + lowest_bit(missing)) // columns
            listed = (rows[count] + 1) * columns
            count += 1
    return count, least(low), -least(0 - high)


@inline
def _count_nan(values: Array) -> int:
    count = 0
    for index in range(len(values)):
        count += np.isnan(values[index])
    return count


@inline
def nan_run(sample: Array, start: int, stride: int, most: int) -> int:
    """Return how many values in a row are NaN, from `start` in steps of `stride`, up to `most`."""
    count = 0
    while count < most and np.isnan(sample[start + count * stride]):
        count += 1
    return count


@kernel
def _describe(values: Array, rows: Array, channels: int, found: Gaps) -> None:
    for place, row in enumerate(rows):
        sample = values[row]
        length = length_of(sample, channels)
        leading = trailing = 0
        for channel in range(channels):
            leading = max(leading, nan_run(sample, channel, channels, length))
            trailing = max(trailing, nan_run(sample, (length - 1) * channels + channel, -channels, length))
        found.lengths[place] = length
        found.counts[place] = _count_nan(sample)
        found.leading[place] = leading
        found.trailing[place] = trailing


def nan_rows_and_extremes(values: Array) -> tuple[Array, float, float]:
    """Return the rows that hold NaN, then the least and the greatest of the other values and zero."""
    rows = np.empty(len(values), np.int64)
    count, low, high = _find_nan_rows(values, rows)
    return rows[:count], low, high


def nan_rows(values: Array) -> Array:
    """Return the rows that hold NaN."""
    return nan_rows_and_extremes(values)[0]


def gaps_in(values: Array, rows: Array, channels: int) -> Gaps:
    """Describe the NaN of the given rows."""
    found = Gaps._make(np.empty((len(Gaps._fields), len(rows)), np.int64))
    _describe(values, rows, channels, found)
    return found


def lengths_of(values: Array, channels: int) -> Array:
    """Return the steps up to each row's last value."""
    return gaps_in(values, np.arange(len(values)), channels).lengths
