"""The steps that work along a series. Each takes (rows, steps x channels) values without gaps, where NaN to
the end marks a shorter series.

The arithmetic is float64. None of them changes its argument.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.preprocess.gaps import length_of
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import convert, load, splat, total

WIDTH = 16


@kernel
def _resample(
    values: Array, channels: int, steps: Array, places: Array, shares: Array, changed: Array
) -> None:
    """For each new value before the last step, `steps` has its step and `places[0]` its channel."""
    offsets, lefts, rights, planned = places[0], places[1], places[2], -1
    for row in range(len(values)):
        series, points, last = values[row], changed[row], max(length_of(values[row], channels) - 1, 0)
        if last != planned:
            stride, planned = last / (len(steps) // channels), last
            for index in range(len(steps)):
                before = np.int32(steps[index] * stride)
                shares[index] = steps[index] * stride - before
                lefts[index] = before * channels + offsets[index]
                rights[index] = lefts[index] + (channels if last else 0)
        for index in range(len(steps)):
            left = np.float64(series[lefts[index]])
            points[index] = left + (series[rights[index]] - left) * shares[index]
        for channel in range(channels):
            points[len(steps) + channel] = series[last * channels + channel]


@kernel
def _differentiate(values: Array, channels: int, changed: Array) -> None:
    for row in range(len(values)):
        series, slopes = values[row], changed[row]
        last = (length_of(series, channels) - 1) * channels
        middle, after, inner = series[channels:], series[2 * channels :], slopes[channels:]
        for index in range(last - channels):
            before = np.float64(series[index])
            inner[index] = ((middle[index] - before) + (after[index] - before) / 2) / 2
        for first in range(channels if last >= 0 else 0):
            if last > channels:
                slopes[first], slopes[last + first] = inner[first], slopes[last - channels + first]
            else:
                slopes[first] = slopes[last + first] = series[last + first] - series[first]
        beyond = slopes[last + channels :]
        for index in range(len(beyond)):
            beyond[index] = np.nan


@inline
def _moments(series: Array, length: int, centre: float) -> tuple[float, float]:
    """The mean of the differences from `centre`, and that of their squares."""
    sums = squares = splat(0, np.float64, WIDTH)
    whole = length - length % WIDTH
    for step in range(0, whole, WIDTH):
        differences = convert(load(series, step, WIDTH), np.float64) - centre
        sums, squares = sums + differences, squares + differences * differences
    first, second = total(sums), total(squares)
    for step in range(np.uint64(whole), np.uint64(length)):
        difference = series[step] - centre
        first, second = first + difference, second + difference * difference
    return first / length, second / length


@kernel
def _zscore(values: Array, changed: Array) -> None:
    """Of one channel."""
    for row in range(len(values)):
        series, scores, length = values[row], changed[row], length_of(values[row], 1)
        mean = np.float64(series[0])  # a flat series then has exactly its own mean, and no spread
        mean += _moments(series, length, mean)[0]
        spread = np.sqrt(_moments(series, length, mean)[1])
        factor = 1 / spread if spread > 0 else 1.0
        for step in range(len(series)):
            scores[step] = (series[step] - mean) * factor


@kernel
def _copy(source: Array, target: Array) -> None:
    """NumPy would take the few channels for its inner loop."""
    for row in range(len(source)):
        for channel in range(source.shape[1]):
            for step in range(source.shape[2]):
                target[row, channel, step] = source[row, channel, step]


def resampled(values: Array, channels: int, length: int) -> Array:
    """Evenly spaced points, from the first value to the last, on the lines that join the values."""
    changed = np.empty((len(values), length * channels), values.dtype)
    places = np.empty((3, (length - 1) * channels), np.uint32)
    steps, places[0] = np.divmod(np.arange(places.shape[1], dtype=np.uint32), channels)
    _resample(values, channels, steps.astype(np.float64), places, np.empty(len(steps)), changed)
    return changed


def differentiated(values: Array, channels: int) -> Array:
    """The slopes of derivative DTW: the mean of the backward and the central difference."""
    _differentiate(values, channels, changed := np.empty_like(values))
    return changed


def zscored(values: Array, channels: int) -> Array:
    """Mean 0 and standard deviation 1 in each channel. A flat one becomes zeros."""
    changed, length = np.empty_like(values), values.shape[1] // channels
    if channels == 1:
        _zscore(values, changed)
        return changed
    given, wanted = (each.reshape(-1, length, channels).transpose(0, 2, 1) for each in (values, changed))
    _copy(given, turned := changed.reshape(given.shape))
    _copy(zscored(turned.reshape(-1, length), 1).reshape(given.shape), wanted)
    return changed
