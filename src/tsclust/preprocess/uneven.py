"""The steps that interpolate linearly in time, for series whose time steps are unevenly spaced.

`step_times` has a rising time for each step. NaN up to the end of a row marks a shorter series.
"""

from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.preprocess.gaps import length_of, nan_rows
from tsclust.preprocess.step import Step
from tsclust.simd.jit import kernel

UNEVEN_RATIO = 1.2  # of the longest spacing to the shortest. Months differ by less.


def uneven_times(times: Array | None) -> Array | None:
    """Return numbers or dates as float64 from 0, if they rise at an uneven pace, and else None."""
    if times is None or len(times) < 3:
        return None
    elapsed = times - times[0]
    elapsed = elapsed / np.timedelta64(1, "D") if times.dtype.kind == "M" else elapsed.astype(np.float64)
    spacings = np.diff(elapsed)
    return elapsed if spacings.max() > UNEVEN_RATIO * spacings.min() > 0 else None


@kernel
def _interpolate(values: Array, rows: Array, channels: int, times: Array, is_ragged: bool) -> None:
    for row in rows:
        length = length_of(values[row], channels) if is_ragged else len(times)
        for channel in range(channels):
            series = values[row, channel::channels]
            known = -1  # the last step that had a value
            for step in range(length):
                if np.isnan(series[step]):
                    continue
                first = known if known >= 0 else step
                left = np.float64(series[first])
                for gap in range(known + 1, step):
                    part = (times[gap] - times[first]) / (times[step] - times[first]) if known >= 0 else 0.0
                    series[gap] = left + (series[step] - left) * part
                known = step
            for gap in range(known + 1, length if known >= 0 else 0):
                series[gap] = series[known]


@kernel
def _resample(values: Array, channels: int, times: Array, changed: Array) -> None:
    points = changed.shape[1] // channels
    for row in range(len(values)):
        last = max(length_of(values[row], channels) - 1, 0)
        before = 0
        for point in range(points):
            time = times[last] * point / (points - 1) if point < points - 1 else times[last]
            while before < last and times[before + 1] <= time:
                before += 1
            after = min(before + 1, last)
            part = (time - times[before]) / (times[after] - times[before]) if after > before else 0.0
            for channel in range(channels):
                left = np.float64(values[row, before * channels + channel])
                right = values[row, after * channels + channel]
                changed[row, point * channels + channel] = left + (right - left) * part


@dataclass(frozen=True, eq=False)
class InterpolateInTime(Step):
    """Draws a straight line over time across each gap. A gap at an end takes the nearest value."""

    channels: int
    is_ragged: bool
    step_times: Array

    def apply(self, values: Array) -> Array:
        rows = nan_rows(values)
        if len(rows):
            assert values.shape[1] == len(self.step_times) * self.channels
            values = values.copy()
            _interpolate(values, rows, self.channels, self.step_times, self.is_ragged)
        return values


@dataclass(frozen=True, eq=False)
class ResampleInTime(Step):
    """Takes `length` points that are evenly spaced in time, from the first value to the last."""

    channels: int
    length: int
    step_times: Array

    def apply(self, values: Array) -> Array:
        assert values.shape[1] == len(self.step_times) * self.channels
        changed = np.empty((len(values), self.length * self.channels), values.dtype)
        _resample(values, self.channels, self.step_times, changed)
        return changed

    def shape_after(self, length: int, channels: int) -> tuple[int, int]:
        return self.length, channels
