"""SIMD kernels that count the steps at which filters exceed their thresholds, with one series in each lane.

Each signal of each series is scaled to its own peak and rounded to int16. All that follows is integer
arithmetic, so a series has the same features on any CPU, whichever series are beside it.

A filter's output is three times the sum of its peak taps, less the sum of all nine. A third of the latter,
the *baseline*, is computed once for a bank. A filter then takes three additions a step, and a threshold one
comparison.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.features.filters import FILTERS_A_BANK, REACH, THRESHOLDS_A_FILTER, Filters
from tsclust.simd.jit import HAS_AVX512, inline, kernel
from tsclust.simd.lanes import (
    REGISTER_BITS,
    Vector,
    aligned,
    convert,
    greatest,
    larger,
    least,
    load,
    magnitude,
    smaller,
    splat,
    store,
    where,
)

LANES = REGISTER_BITS // 16  # One register of int16 leaves room for four thresholds and their counts.
PEAK = 3000  # Nine taps of this size add up within int16.
HIGHEST = 4 * PEAK + 1  # A third of a filter's output is always smaller than this in magnitude.
UNCOUNTED = 3 * PEAK + HIGHEST  # With this baseline, a step exceeds no threshold.
RUN = 2**14  # This many steps are counted in int16 at a time.
SMALLEST_PEAK = 1e-290  # It keeps the scale of a flat signal finite.


class Tile(NamedTuple):
    """One thread's room for `LANES` series. The last axis is always the lane."""

    lengths: Array  # (LANES,)
    firsts: Array  # (LANES,): the first value of the channel
    means: Array  # (LANES,): the channel's mean, less its first value
    series: Array  # (steps, LANES): one channel
    signal: Array  # (steps, LANES), with room for the widest filter's zeros before and after
    baseline: Array  # (steps, LANES)
    shares: Array  # (features, LANES)

    @classmethod
    def of(cls, filters: Filters, length: int) -> "Tile":
        """Return the room for series of up to `length` steps."""
        return cls(
            lengths=aligned((LANES,), np.int32),
            firsts=aligned((LANES,), np.float64),
            means=aligned((LANES,), np.float64),
            series=aligned((length, LANES), np.float64),
            signal=aligned((length + 2 * REACH * int(filters.dilations.max()), LANES), np.int16),
            baseline=aligned((length, LANES), np.int16),
            shares=aligned((filters.feature_count, LANES), np.float32),
        )


@inline
def _load_channel(values: Array, channel: int, tile: Tile) -> None:
    """Copy a channel into the lanes, less each series' first value. Spare lanes repeat the last series."""
    for lane in range(LANES):
        own = values[min(lane, len(values) - 1)]
        length = len(own)
        while length > 0 and np.isnan(own[length - 1, channel]):
            length -= 1
        tile.lengths[lane] = length
        first = tile.firsts[lane] = np.float64(own[0, channel])
        for step in range(len(own)):
            tile.series[step, lane] = own[step, channel] - first if step < length else 0.0
    sums = splat(0, np.float64, LANES)
    for step in range(len(tile.series)):
        sums = sums + load(tile.series, step * LANES, LANES)
    store(tile.means, 0, sums / convert(larger(load(tile.lengths, 0, LANES), 1), np.float64))


@inline
def _signal_at(series: Array, step: int, lag: int, means: Vector, ends: Vector) -> Vector:
    """Return a step of the signal, before it is scaled."""
    later = load(series, min(step + lag, len(series) - 1) * LANES, LANES)
    earlier = load(series, step * LANES, LANES) if lag else means
    return where(ends > step, later - earlier, 0.0)


@inline
def _round_signal(lag: int, tile: Tile) -> Vector:
    """Fill the tile's signal from its series, and return the factor by which each lane was scaled."""
    series, means = tile.series, load(tile.means, 0, LANES)
    ends = load(tile.lengths, 0, LANES) - lag
    peaks = splat(SMALLEST_PEAK, np.float64, LANES)
    for step in range(len(series)):
        peaks = larger(magnitude(_signal_at(series, step, lag, means, ends)), peaks)
    scales = PEAK / peaks
    zeros = (len(tile.signal) - len(series)) // 2
    for step in range(len(series)):
        rounded = convert(_signal_at(series, step, lag, means, ends) * scales, np.int32)
        store(tile.signal, (zeros + step) * LANES, convert(rounded, np.int16))
    return scales


@inline
def _fill_baseline(signal: Array, dilation: int, firsts: Vector, ends: Vector, baseline: Array) -> None:
    """Sum each step's taps. `signal` begins at the first tap of step 0, and a lane counts `firsts:ends`."""
    first, end = least(firsts), greatest(ends)
    for index in range(first * LANES, end * LANES, LANES):
        taps = load(signal, index, LANES)
        for tap in range(1, 2 * REACH + 1):
            taps = taps + load(signal, index + tap * dilation * LANES, LANES)
        store(baseline, index, taps / 3)
    if greatest(firsts) > first or least(ends) < end:
        for step in range(first, end):
            is_counted = (firsts <= step) & (ends > step)
            store(baseline, step * LANES, where(is_counted, load(baseline, step * LANES, LANES), UNCOUNTED))


@inline
def _rounded_threshold(threshold: float, levels: Vector, scales: Vector) -> Vector:
    """Return a third of the threshold less each lane's level, in that lane's own scale."""
    scaled = smaller(larger((threshold - levels) * (1 / 3) * scales, -HIGHEST), HIGHEST)
    return convert(convert(scaled, np.int32), np.int16)


@inline
def _add_counts(
    taps: tuple[Array, Array, Array],
    baseline: Array,
    steps: tuple[int, int],
    thresholds: tuple[Vector, Vector, Vector, Vector],
    counts: Array,
) -> None:
    """Add to (4, LANES) `counts` how many of a range of steps exceed each of a filter's four thresholds."""
    bar_a, bar_b, bar_c, bar_d = thresholds
    a = b = c = d = splat(0, np.int16, LANES)  # They count down, since a true comparison is -1 in SIMD.
    # With AVX-512, a masked subtraction saves an instruction. LLVM keeps it only if it cannot see the 1.
    one = np.int16(min(len(counts), 1) if HAS_AVX512 else 1)
    for index in range(steps[0] * LANES, steps[1] * LANES, LANES):
        left = load(taps[0], index, LANES) + load(taps[1], index, LANES)
        output = left + (load(taps[2], index, LANES) - load(baseline, index, LANES))
        a = where(output > bar_a, a - one, a)
        b = where(output > bar_b, b - one, b)
        c = where(output > bar_c, c - one, c)
        d = where(output > bar_d, d - one, d)
    store(counts, 0, load(counts, 0, LANES) - convert(a, np.float32))
    store(counts, LANES, load(counts, LANES, LANES) - convert(b, np.float32))
    store(counts, 2 * LANES, load(counts, 2 * LANES, LANES) - convert(c, np.float32))
    store(counts, 3 * LANES, load(counts, 3 * LANES, LANES) - convert(d, np.float32))


@inline
def _shares_baseline(filters: Filters, bank: int) -> bool:
    """Return whether a bank has the baseline of the one before it."""
    return (
        bank > 0
        and filters.channels[bank] == filters.channels[bank - 1]
        and filters.lags[bank] == filters.lags[bank - 1]
        and filters.dilations[bank] == filters.dilations[bank - 1]
        and filters.margins[bank] == filters.margins[bank - 1]
    )


@inline
def _fill_bank(filters: Filters, bank: int, scales: Vector, tile: Tile) -> None:
    """Fill in the shares of one bank, whose signal the tile holds."""
    dilation, length = filters.dilations[bank], len(tile.series)
    signal = tile.signal[(len(tile.signal) - length) // 2 - REACH * dilation :]
    ends = load(tile.lengths, 0, LANES) - filters.lags[bank]
    margins = smaller(larger(ends - 1, 0) >> 1, filters.margins[bank])
    if not _shares_baseline(filters, bank):
        _fill_baseline(signal, dilation, margins, ends - margins, tile.baseline)
    counted = convert(larger(ends - margins - margins, 1), np.float32)
    levels = splat(0, np.float64, LANES)
    if filters.sees_level[bank]:
        levels = load(tile.firsts, 0, LANES) + load(tile.means, 0, LANES)
    for index in range(FILTERS_A_BANK):
        peaks = filters.peaks[bank, index]
        taps = signal[peaks[0] * dilation :], signal[peaks[1] * dilation :], signal[peaks[2] * dilation :]
        shares = tile.shares[(bank * FILTERS_A_BANK + index) * THRESHOLDS_A_FILTER :]
        for feature in range(THRESHOLDS_A_FILTER):
            store(shares, feature * LANES, splat(0, np.float32, LANES))
        thresholds = (
            _rounded_threshold(filters.thresholds[bank, index, 0], levels, scales),
            _rounded_threshold(filters.thresholds[bank, index, 1], levels, scales),
            _rounded_threshold(filters.thresholds[bank, index, 2], levels, scales),
            _rounded_threshold(filters.thresholds[bank, index, 3], levels, scales),
        )
        stop = greatest(ends - margins)
        for start in range(least(margins), stop, RUN):
            steps = start, min(start + RUN, stop)
            _add_counts(taps, tile.baseline, steps, thresholds, shares)
        for feature in range(THRESHOLDS_A_FILTER):
            store(shares, feature * LANES, load(shares, feature * LANES, LANES) / counted)


@kernel
def fill_shares(values: Array, filters: Filters, tile: Tile) -> None:
    """Fill `tile.shares` with the features of up to `LANES` series, given as (series, steps, channels)."""
    channel = lag = -1
    scales = splat(0, np.float64, LANES)
    for bank in range(len(filters.lags)):
        if filters.channels[bank] != channel:
            channel = filters.channels[bank]
            _load_channel(values, channel, tile)
            lag = -1
        if filters.lags[bank] != lag:
            lag = filters.lags[bank]
            scales = _round_signal(lag, tile)
        _fill_bank(filters, bank, scales, tile)
