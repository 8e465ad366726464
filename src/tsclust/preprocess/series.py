"""The steps that work along each series: resampling, slopes and z-scores.

They take (rows, steps x channels) values without gaps, where NaN up to the end marks a shorter series.
The arithmetic is float64.
"""

from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.rounding import relative_noise
from tsclust.preprocess.gaps import length_of
from tsclust.preprocess.step import Step
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import convert, load, splat, total

WIDTH = 16


@kernel
def _resample(
    values: Array, channels: int, steps: Array, places: Array, fractions: Array, changed: Array
) -> None:
    """Fill `changed` by linear interpolation.

    For each new value before the last step, `steps` has its step and `places[0]` its channel. The rest of
    `places`, and `fractions`, keep its neighbours and its place between them while rows have one length.
    """
    offsets, lefts, rights = places[0], places[1], places[2]
    planned = -1
    for row in range(len(values)):
        series, points = values[row], changed[row]
        last = max(length_of(series, channels) - 1, 0)
        if last != planned:
            planned = last
            stride = last / (len(steps) // channels)
            for index in range(len(steps)):
                before = np.int32(steps[index] * stride)
                fractions[index] = steps[index] * stride - before
                lefts[index] = before * channels + offsets[index]
                rights[index] = lefts[index] + (channels if last else 0)
        for index in range(len(steps)):
            left = np.float64(series[lefts[index]])
            points[index] = left + (series[rights[index]] - left) * fractions[index]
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
def _stays_within(series: Array, length: int, stride: int, bound: float) -> bool:
    """Return whether every `stride`-th value of the first `length` is within `bound` of the first."""
    first, index = np.float64(series[0]), stride
    while index < length and abs(series[index] - first) <= bound:
        index += stride
    return index >= length


@kernel
def _level_lines(values: Array, channels: int, noise: float, slopes: Array) -> None:
    """Give a channel one slope throughout if its slopes differ only by the rounding of its values."""
    for row in range(len(values)):
        size = length_of(values[row], channels) * channels
        for channel in range(channels if size else 0):
            magnitude = max(abs(values[row, channel]), abs(values[row, size - channels + channel]))
            if _stays_within(slopes[row, channel:], size - channel, channels, noise * magnitude):
                for index in range(channel, size, channels):
                    slopes[row, index] = slopes[row, channel]


@inline
def _moments(series: Array, length: int, centre: float) -> tuple[float, float]:
    """Return the mean of the differences from `centre`, and that of their squares."""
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
def _zscore(values: Array, noise: float, changed: Array) -> None:
    """Fill `changed` with the z-scores of series of one channel."""
    for row in range(len(values)):
        series, scores = values[row], changed[row]
        length = length_of(series, 1)
        mean = np.float64(series[0])  # differences from a value of the series lose nothing to its level
        if _stays_within(series, length, 1, noise * abs(mean)):
            for step in range(len(series)):
                scores[step] = 0.0 if step < length else np.nan
            continue
        mean += _moments(series, length, mean)[0]
        spread = np.sqrt(_moments(series, length, mean)[1])
        factor = 1 / spread if spread > 0 else 1.0
        for step in range(len(series)):
            scores[step] = (series[step] - mean) * factor


@kernel
def _copy(source: Array, target: Array) -> None:
    """Copy (rows, channels, steps) values. NumPy would take the few channels for its inner loop."""
    for row in range(len(source)):
        for channel in range(source.shape[1]):
            for step in range(source.shape[2]):
                target[row, channel, step] = source[row, channel, step]


@dataclass(frozen=True, eq=False)
class Resample(Step):
    """Takes `length` evenly spaced points, from the first value to the last, by linear interpolation."""

    channels: int
    length: int

    def apply(self, values: Array) -> Array:
        changed = np.empty((len(values), self.length * self.channels), values.dtype)
        places = np.empty((3, (self.length - 1) * self.channels), np.uint32)
        steps, places[0] = np.divmod(np.arange(places.shape[1], dtype=np.uint32), self.channels)
        _resample(values, self.channels, steps.astype(np.float64), places, np.empty(len(steps)), changed)
        return changed

    def shape_after(self, length: int, channels: int) -> tuple[int, int]:
        return self.length, channels


@dataclass(frozen=True, eq=False)
class Derivative(Step):
    """Takes the slopes of derivative DTW (Keogh and Pazzani, 2001).

    A slope is the mean of the backward and the central difference. If the step `levels_lines`, a straight
    line gets exactly one slope, so that z-scores of the slopes do not blow up its rounding noise.
    """

    channels: int
    levels_lines: bool = False

    units = "slopes"

    def apply(self, values: Array) -> Array:
        slopes = np.empty_like(values)
        _differentiate(values, self.channels, slopes)
        if self.levels_lines:
            _level_lines(values, self.channels, relative_noise(values.dtype), slopes)
        return slopes


@dataclass(frozen=True, eq=False)
class ZScore(Step):
    """Gives each channel of each series the mean 0 and the standard deviation 1. A flat one becomes zeros."""

    channels: int

    units = "z-scores"

    def apply(self, values: Array) -> Array:
        changed = np.empty_like(values)
        if self.channels == 1:
            _zscore(values, relative_noise(values.dtype), changed)
            return changed
        length = values.shape[1] // self.channels
        by_channel = changed.reshape(len(values), self.channels, length)  # used as working space first
        _copy(values.reshape(-1, length, self.channels).transpose(0, 2, 1), by_channel)
        scores = ZScore(channels=1).apply(by_channel.reshape(-1, length))
        _copy(scores.reshape(by_channel.shape), changed.reshape(-1, length, self.channels).transpose(0, 2, 1))
        return changed
