"""The steps that work along a series. Each takes (series, steps), where NaN to the end marks a shorter one.

The arithmetic is float64. None of them changes its argument.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import inline, kernel
from tsclust.compiled.lanes import (
    bits_of,
    convert,
    larger,
    least,
    load,
    load_first,
    prefetch,
    smaller,
    splat,
    total,
)

WIDTH = 16
AHEAD = 1024


@inline
def _length(series: Array) -> int:
    length = len(series)
    while length and np.isnan(series[length - 1]):
        length -= 1
    return length


@inline
def _pad(series: Array, length: int) -> None:
    for step in range(length, len(series)):
        series[step] = np.nan


@kernel
def _glance(values: Array, has_nan: Array) -> tuple[float, float]:
    columns = values.shape[1]
    low = high = load_first(values, 0, 0, WIDTH)
    for row in range(len(values)):
        numbers = 2**WIDTH - 1
        for column in range(0, columns, WIDTH):
            prefetch(values, row * columns + column + AHEAD)
            value = load_first(values, row * columns + column, columns - column, WIDTH)
            low, high, numbers = smaller(value, low), larger(value, high), numbers & bits_of(value == value)
        has_nan[row] = numbers != 2**WIDTH - 1
    return least(low), -least(0 - high)


@kernel
def _interpolate(values: Array, rows: Array) -> None:
    for row in rows:
        series, known = values[row], -1
        for step in range(len(series)):
            if not np.isnan(series[step]):
                if 0 <= known < step - 1:
                    left = np.float64(series[known])
                    slope = (series[step] - left) / (step - known)
                    for gap in range(known + 1, step):
                        series[gap] = left + slope * (gap - known)
                known = step


@kernel
def _resample(values: Array, changed: Array) -> None:
    spans = changed.shape[1] - 1
    for row in range(len(values)):
        series, last = values[row], max(_length(values[row]) - 1, 0)
        stride = last / spans
        for step in range(spans):
            before = int(step * stride)
            left = np.float64(series[before])
            changed[row, step] = left + (series[min(before + 1, last)] - left) * (step * stride - before)
        changed[row, spans] = series[last]


@kernel
def _differentiate(values: Array, changed: Array) -> None:
    for row in range(len(values)):
        series, slopes, length = values[row], changed[row], _length(values[row])
        for step in range(length - 2):
            before = np.float64(series[step])
            slopes[step + 1] = ((series[step + 1] - before) + (series[step + 2] - before) / 2) / 2
        if length > 2:
            slopes[0], slopes[length - 1] = slopes[1], slopes[length - 2]
        else:
            for step in range(length):
                slopes[step] = series[length - 1] - series[0]
        _pad(slopes, length)


@inline
def _moments(series: Array, length: int, centre: float) -> tuple[float, float]:
    """The mean of the differences from `centre`, and that of their squares."""
    sums = squares = splat(0, np.float64, WIDTH)
    whole = length - length % WIDTH
    for step in range(0, whole, WIDTH):
        differences = convert(load(series, step, WIDTH), np.float64) - centre
        sums, squares = sums + differences, squares + differences * differences
    first, second = total(sums), total(squares)
    for step in range(whole, length):
        difference = series[step] - centre
        first, second = first + difference, second + difference * difference
    return first / length, second / length


@kernel
def _zscore(values: Array, changed: Array) -> None:
    for row in range(len(values)):
        series, scores, length = values[row], changed[row], _length(values[row])
        mean = np.float64(series[0])  # a flat series then has exactly its own mean, and no spread
        mean += _moments(series, length, mean)[0]
        spread = np.sqrt(_moments(series, length, mean)[1])
        factor = 1 / spread if spread > 0 else 1.0
        for step in range(len(series)):
            scores[step] = (series[step] - mean) * factor


def glance(values: Array) -> tuple[Array, float, float]:
    """The rows that hold NaN, then the least and the greatest of the other values and zero."""
    low, high = _glance(values, has_nan := np.empty(len(values), bool))
    return np.flatnonzero(has_nan), low, high


def interpolated(series: Array) -> Array:
    """A straight line across each gap that lies between two values."""
    _interpolate(changed := series.copy(), glance(series)[0])
    return changed


def resampled(series: Array, length: int) -> Array:
    """Evenly spaced points, from the first value to the last, on the lines that join the values."""
    _resample(series, changed := np.empty((len(series), length), series.dtype))
    return changed


def differentiated(series: Array) -> Array:
    """The slopes of derivative DTW: the mean of the backward and the central difference."""
    _differentiate(series, changed := np.empty_like(series))
    return changed


def zscored(series: Array) -> Array:
    """Mean 0 and standard deviation 1. A flat series becomes zeros."""
    _zscore(series, changed := np.empty_like(series))
    return changed
