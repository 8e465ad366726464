"""Draws the filters and thresholds of MiniRocket (Dempster, Schmidt and Webb, 2021).

A *filter* has nine taps, a dilation apart, of which three weigh 2 and the rest -1. A *feature* is the share
of time steps at which a filter's output exceeds a threshold. As in MultiRocket (Tan et al., 2022), filters
also run over differences of the series.
"""

import itertools
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array

TAPS = 9
REACH = TAPS // 2  # This many taps lie on each side of the middle one.
LEAST_BANKS = 128
FILTERS_A_BANK = 4
THRESHOLDS_A_FILTER = 4
_PEAK_CHOICES = np.array(list(itertools.combinations(range(TAPS), 3)))


class Filters(NamedTuple):
    """Filters in *banks*, each of which shares a signal and a dilation. The first axis is always the bank.

    A bank's signal is one channel less its mean if its lag is 0, and otherwise that channel's differences
    over the lag. It is zero beyond its ends. A bank counts the steps that are at least its margin from
    both ends, and at least the middle step. If it sees the level, the channel's mean is added to its outputs.
    """

    channels: Array
    lags: Array
    dilations: Array
    margins: Array
    sees_level: Array
    peaks: Array  # (banks, filters, 3): the taps that weigh 2
    thresholds: Array  # (banks, filters, thresholds)

    @property
    def feature_count(self) -> int:
        return self.thresholds.size


def draw_filters(donors: Array, random: np.random.Generator) -> Filters:
    """Return filters that suit some (series, steps, channels) `donors`, whose ends may be padded with NaN."""
    lengths = np.count_nonzero(~np.isnan(donors[:, :, 0]), axis=1)
    count = max(LEAST_BANKS, donors.shape[2])
    widest = max(1, (int(np.median(lengths)) - 1) / (TAPS - 1))
    # Stratified draws cover the dilations evenly, on a logarithmic scale.
    dilations = (widest ** ((np.arange(count) + random.random(count)) / count)).astype(np.int64)
    # Half the banks see the series, and a quarter its steps. The rest see changes over about a dilation,
    # which are less noisy.
    kinds = np.arange(count) % 4
    long_lags = 2 ** (np.frexp(dilations)[1].astype(np.int64) - 1)
    lags = np.select([kinds == 1, kinds == 3], [1, long_lags], 0)
    margins = REACH * dilations * (np.arange(count) // 4 % 2)
    sees_level = np.arange(count) % 8 == 2  # Levels count, but little.
    channels = random.permutation(count) % donors.shape[2]
    order = np.lexsort((margins, dilations, lags, channels))  # Neighbouring banks then share their signal.
    filters = Filters(
        channels=channels[order],
        lags=lags[order],
        dilations=dilations[order],
        margins=margins[order],
        sees_level=sees_level[order],
        peaks=_PEAK_CHOICES[random.integers(len(_PEAK_CHOICES), size=(count, FILTERS_A_BANK))],
        thresholds=np.empty((count, FILTERS_A_BANK, THRESHOLDS_A_FILTER)),
    )
    return filters._replace(thresholds=_random_outputs(filters, donors, lengths, random))


def _random_outputs(filters: Filters, donors: Array, lengths: Array, random: np.random.Generator) -> Array:
    """Return for each threshold its filter's output at a random step of a random donor: a random quantile."""
    shape = (*filters.thresholds.shape, 1)
    channels, lags, dilations, margins = (each.reshape(-1, 1, 1, 1) for each in filters[:4])
    rows = random.integers(len(donors), size=shape)
    ends = np.maximum(lengths[rows] - lags, 0)
    margins = np.minimum(margins, np.maximum(ends - 1, 0) // 2)
    middles = margins + (random.random(shape) * (ends - 2 * margins)).astype(np.int64)
    steps = middles + (np.arange(TAPS) - REACH) * dilations
    centred = donors - donors[:, :1]
    means = np.nanmean(centred, axis=1, keepdims=True)
    centred -= means
    levels = (donors[:, 0] + means[:, 0])[rows, channels][..., 0] * filters.sees_level[:, None, None]

    def values_at(places: Array) -> Array:
        return centred[rows, places.clip(0, donors.shape[1] - 1), channels]

    taps = np.where(lags > 0, values_at(steps + lags) - values_at(steps), values_at(steps))
    taps = np.where((steps >= 0) & (steps < ends), taps, 0)
    peaks = np.take_along_axis(taps, filters.peaks[:, :, None], axis=3)
    # On counts and other discrete values, many outputs would equal the threshold, and rounding would decide.
    return levels + (3 * peaks.sum(axis=3) - taps.sum(axis=3)) * random.uniform(0.9, 1.1, shape[:3])
