"""The steps that fill gaps: by linear interpolation, or with the mean or the median of the other samples.

If series are `ragged`, NaN in every channel up to the end of a row marks a shorter series, and stays.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.rounding import relative_noise
from tsclust.preprocess.gaps import length_of, nan_rows, nan_run, next_nan
from tsclust.preprocess.series import ZScore
from tsclust.preprocess.step import Step, StepInput, apply_steps
from tsclust.simd.jit import inline, kernel


@inline
def _hold_ends(sample: Array, length: int, channels: int) -> None:
    """Repeat each channel's first and last value out to the ends of `length` steps."""
    for channel in range(channels):
        for start, stride in (channel, channels), ((length - 1) * channels + channel, -channels):
            count = nan_run(sample, start, stride, length)
            for step in range(count if count < length else 0):
                sample[start + step * stride] = sample[start + count * stride]


@kernel
def _interpolate(values: Array, rows: Array, channels: int, is_ragged: bool) -> None:
    for row in rows:
        sample = values[row]
        stop = length_of(sample, channels) * channels if is_ragged else len(sample)
        _hold_ends(sample, stop // channels, channels)
        gap = next_nan(sample, channels, stop)
        while gap < stop:
            left = np.float64(sample[gap - channels])
            after = stop if np.isnan(left) else gap + channels
            steps = 2
            while after < stop and np.isnan(sample[after]):
                after += channels
                steps += 1
            if after < stop:
                slope = (sample[after] - left) / steps
                for step in range(1, steps):
                    sample[gap + (step - 1) * channels] = left + slope * step
            gap = next_nan(sample, gap + 1, stop)


@kernel
def _fill(values: Array, rows: Array, channels: int, fillers: Array, is_ragged: bool) -> None:
    """Fill gaps in place. A step past those of the `fillers` takes the last one's."""
    for row in rows:
        sample = values[row]
        stop = length_of(sample, channels) * channels if is_ragged else len(sample)
        for index in range(min(stop, len(fillers))):
            sample[index] = fillers[index] if np.isnan(sample[index]) else sample[index]
        for index in range(len(fillers), stop):
            if np.isnan(sample[index]):
                sample[index] = fillers[len(fillers) - channels + index % channels]


@inline
def _known_moments(series: Array, noise: float) -> tuple[float, float]:
    """Return the mean and the standard deviation of a channel's values, or 0 and 1 if it has none."""
    start = nan_run(series, 0, 1, len(series))
    if start == len(series):
        return 0.0, 1.0
    first = np.float64(series[start])
    count, total, squares, farthest = 0, 0.0, 0.0, 0.0
    for value in series:
        difference = value - first if value == value else 0.0
        count += value == value
        total += difference
        squares += difference * difference
        farthest = max(farthest, abs(difference))
    if farthest <= noise * abs(first):
        return first, 0.0
    return first + total / count, np.sqrt(max(squares / count - (total / count) ** 2, 0.0))


@kernel
def _score_known(values: Array, rows: Array, channels: int, noise: float, scores: Array) -> None:
    """Fill the given rows of `scores` with z-scores that leave the gaps out."""
    for row in rows:
        for channel in range(channels):
            series, own = values[row, channel::channels], scores[row, channel::channels]
            mean, spread = _known_moments(series, noise)
            factor = 1 / spread if spread > 0 else 0.0
            for step in range(len(series)):
                own[step] = (series[step] - mean) * factor


@kernel
def _unscore_gaps(values: Array, channels: int, noise: float, filled: Array) -> None:
    """Where `values` has a gap and `filled` a z-score, put that into the units of the series."""
    for row in range(len(values)):
        for channel in range(channels):
            series, own = values[row, channel::channels], filled[row, channel::channels]
            mean, spread = _known_moments(series, noise)
            for step in range(len(series)):
                if np.isnan(series[step]):
                    own[step] = mean + spread * own[step]


@dataclass(frozen=True, eq=False)
class Interpolate(Step):
    """Draws a straight line across each gap in its channel. A gap at an end takes the nearest value."""

    channels: int
    is_ragged: bool

    def apply(self, values: Array) -> Array:
        rows = nan_rows(values)
        if len(rows):
            values = values.copy()
            _interpolate(values, rows, self.channels, self.is_ragged)
        return values


class NothingToFillWith(Exception):
    """A column has no value in any sample. It is raised on all ranks, for `prepare` to explain."""


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Fills a gap with its column's entry in `means` or in `medians`, as `statistic` says."""

    statistic: str
    channels: int
    is_ragged: bool
    means: Array | None = None
    medians: Array | None = None

    is_by_column = True

    def fit(self, samples: StepInput) -> Self:
        moments = samples.moments(1 if self.statistic == "mean" else 0)
        has_values = moments.counts > 0
        width = samples.width
        if self.is_ragged:
            width = (np.flatnonzero(has_values)[-1] // self.channels + 1) * self.channels
        if not has_values[:width].all():
            raise NothingToFillWith
        if self.statistic == "mean":
            return replace(self, means=moments.means[:width])
        return replace(self, medians=samples.quantiles(0.5, samples.width)[1, :width])

    def apply(self, values: Array) -> Array:
        rows = nan_rows(values)
        if len(rows):
            fillers = self.means if self.statistic == "mean" else self.medians
            assert fillers is not None
            values = values.copy()
            _fill(values, rows, self.channels, fillers.astype(values.dtype), self.is_ragged)
        return values

    def on_columns(self, columns: slice) -> Self:
        return replace(super().on_columns(columns), channels=1)


@dataclass(frozen=True, eq=False)
class _ZScoreKnown(Step):
    """Takes the z-scores of the values that a series has. Its gaps stay."""

    channels: int

    def apply(self, values: Array) -> Array:
        scores = ZScore(self.channels).apply(values)
        _score_known(values, nan_rows(values), self.channels, relative_noise(values.dtype), scores)
        return scores


@dataclass(frozen=True, eq=False)
class FillInZScores(Fill):
    """Fills a gap with its column's mean or median z-score, put into the units of its own series.

    Where series differ in level and scale, the plain mean would be a spike in most of them. The z-scores are
    those of the values after the `transform`, if there is one.
    """

    transform: Step | None = None

    is_by_column = False

    def fit(self, samples: StepInput) -> Self:
        return super().fit(samples.after(*self._transforms, _ZScoreKnown(self.channels)))

    def apply(self, values: Array) -> Array:
        rows = nan_rows(values)
        if not len(rows):
            return values
        given = values[rows]
        transformed = apply_steps(self._transforms, given)
        filled = super().apply(transformed)
        _unscore_gaps(transformed, self.channels, relative_noise(values.dtype), filled)
        if self.transform is not None:
            filled = np.where(np.isnan(given), self.transform.invert(filled), given)
        values = values.copy()
        values[rows] = filled
        return values

    @property
    def _transforms(self) -> list[Step]:
        return [] if self.transform is None else [self.transform]
