"""Finds NaN in (rows, steps x channels) values, and fills the gaps. Nothing here changes its argument."""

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
AHEAD = 1024


class Gaps(NamedTuple):
    """An entry for each of some rows."""

    lengths: Array  # the steps up to the last value
    counts: Array  # of NaN
    at_edges: Array  # of NaN in the first step and the last that has a value


@inline
def _nan_in(value: Vector) -> int:
    return bits_of(value == value) ^ (2**WIDTH - 1)


@inline
def length_of(sample: Array, channels: int) -> int:
    """The steps up to the last value."""
    size = len(sample)
    while size >= WIDTH and np.isnan(sample[size - 1]):
        value = load(sample, size - WIDTH, WIDTH)
        if bits_of(value == value):
            break
        size -= WIDTH
    while size and np.isnan(sample[size - 1]):
        size -= 1
    return size if channels == 1 else -(-size // channels)


@kernel
def _glance(values: Array, rows: Array) -> tuple[int, float, float]:
    columns, count, listed = values.shape[1], 0, 0
    low = high = load_first(values, 0, 0, WIDTH)
    for index in range(0, values.size, WIDTH):
        prefetch(values, index + AHEAD)
        if index + WIDTH <= values.size:
            value = load(values, index, WIDTH)
        else:
            value = load_first(values, index, values.size - index, WIDTH)
        low, high, missing = smaller(value, low), larger(value, high), _nan_in(value)
        while missing and missing >> min(max(listed - index, 0), WIDTH):
            missing &= -1 << max(listed - index, 0)
            rows[count] = (index + lowest_bit(missing)) // columns
            count, listed = count + 1, (rows[count] + 1) * columns
    return count, least(low), -least(0 - high)


@inline
def _count_nan(values: Array) -> int:
    count = 0
    for index in range(len(values)):
        count += np.isnan(values[index])
    return count


@kernel
def _describe(values: Array, rows: Array, channels: int, found: Gaps) -> None:
    for place, row in enumerate(rows):
        sample = values[row]
        found.lengths[place] = length = length_of(sample, channels)
        found.counts[place], found.at_edges[place] = _count_nan(sample), 0
        for channel in range(channels):
            last = sample[max(length - 1, 0) * channels + channel]
            found.at_edges[place] += np.isnan(sample[channel]) + np.isnan(last)


@inline
def _next_nan(sample: Array, start: int, stop: int) -> int:
    for index in range(start, stop, WIDTH):
        value = load_first(sample, index, stop - index, WIDTH)
        missing = _nan_in(value)
        if missing:
            return index + lowest_bit(missing)
    return stop


@kernel
def _interpolate(values: Array, rows: Array, channels: int) -> None:
    for row in rows:
        sample = values[row]
        stop = length_of(sample, channels) * channels
        gap = _next_nan(sample, channels, stop)
        while gap < stop:
            left, steps = np.float64(sample[gap - channels]), 2
            after = stop if np.isnan(left) else gap + channels
            while after < stop and np.isnan(sample[after]):
                after, steps = after + channels, steps + 1
            if after < stop:
                slope = (sample[after] - left) / steps
                for step in range(1, steps):
                    sample[gap + (step - 1) * channels] = left + slope * step
            gap = _next_nan(sample, gap + 1, stop)


@kernel
def _fill(values: Array, rows: Array, channels: int, means: Array, is_ragged: bool) -> None:
    for row in rows:
        sample = values[row]
        stop = length_of(sample, channels) * channels if is_ragged else len(sample)
        for index in range(min(stop, len(means))):
            sample[index] = means[index] if np.isnan(sample[index]) else sample[index]
        for index in range(len(means), stop):
            if np.isnan(sample[index]):
                sample[index] = means[len(means) - channels + index % channels]


def glance(values: Array) -> tuple[Array, float, float]:
    """The rows that hold NaN, then the least and the greatest of the other values and zero."""
    count, low, high = _glance(values, rows := np.empty(len(values), np.int64))
    return rows[:count], low, high


def gaps_in(values: Array, rows: Array, channels: int) -> Gaps:
    _describe(values, rows, channels, found := Gaps(*np.empty((3, len(rows)), np.int64)))
    return found


def lengths_of(values: Array, channels: int) -> Array:
    """The steps up to each row's last value."""
    return gaps_in(values, np.arange(len(values)), channels).lengths


def interpolated(values: Array, channels: int) -> Array:
    """A straight line across each gap that lies between two values of its channel."""
    if len(rows := glance(values)[0]):
        _interpolate(values := values.copy(), rows, channels)
    return values


def filled(values: Array, channels: int, means: Array, is_ragged: bool) -> Array:
    """A step past those of the `means` takes the last one's. A ragged row is not filled past its end."""
    if len(rows := glance(values)[0]):
        _fill(values := values.copy(), rows, channels, means.astype(values.dtype), is_ragged)
    return values
