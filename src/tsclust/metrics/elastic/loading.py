"""Transposes pairs of series into the SIMD lanes, one pair in each lane, and finds their common band."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.costs import lane_count
from tsclust.simd.jit import inline
from tsclust.simd.lanes import (
    SQUARE,
    aligned,
    convert,
    larger,
    load,
    load_first,
    prefetch,
    series_width,
    smaller,
    store,
    transpose,
    where,
)

TILE_ROWS = 16


class Series(NamedTuple):
    """Samples or centroids as they are stored, in the working precision."""

    values: Array  # (count, steps x channels), NaN past the end
    lengths: Array  # (count,) int32
    origin: Array  # subtracted from a row as it is loaded: padded to whole squares


class Rounding(NamedTuple):
    """The rule by which values become int16: scaled by pair, clipped to +-`largest`, and rounded."""

    scales: Array  # (pairs,), in the working precision
    largest: float


class Workspace(NamedTuple):
    """One thread's arrays, in the working precision or in int16. The last axis is the lanes.

    The series have a channel axis only if there are several channels.
    """

    samples: Array  # (steps[, channels], lanes), with room for a square more
    centroids: Array
    row: Array  # (steps + 1, lanes)
    edge: Array  # (TILE_ROWS, 2, lanes): where each row of a tile has stopped
    fence: Array  # (offsets, lanes): 0 where j - i is in the lane's own band, else infinity. Flat if unused
    constants: Array  # (2, lanes): infinity, and the penalty of MSM
    square: Array  # (SQUARE, SQUARE)
    loaded: Array  # (2, lanes) int32: which sample and centroid each lane holds

    @staticmethod
    def of(dtype: np.dtype, steps: int, channels: int, fenced: int, penalty: float) -> "Workspace":
        """Allocate the arrays. `fenced` is the number of offsets j - i, or 0 if all samples have one
        length.
        """
        lanes = series_width(dtype, channels > 1)
        series = (steps + SQUARE, channels, lanes) if channels > 1 else (steps + SQUARE, lanes)
        work = Workspace(
            samples=aligned(series, dtype),
            centroids=aligned(series, dtype),
            row=aligned((steps + 1, lanes), dtype),
            edge=aligned((TILE_ROWS, 2, lanes), dtype),
            fence=aligned((fenced, lanes) if fenced else (0,), dtype),
            constants=aligned((2, lanes), dtype),
            square=aligned((SQUARE, SQUARE), dtype),
            loaded=np.empty((2, lanes), np.int32),
        )
        work.constants[0], work.constants[1] = (np.inf, penalty) if dtype.kind == "f" else (-1, 0)
        return work


class Band(NamedTuple):
    """The union of the lanes' Sakoe-Chiba bands: the cells with -below <= j - i <= above and j < longest."""

    below: int
    above: int
    longest: int
    is_fenced: bool  # the lanes differ in length


@inline
def band_of(steps: int, shortest: int, longest: int, radius: int) -> Band:
    """Return the band of a centroid of `steps` steps against samples from `shortest` to `longest`."""
    below, above = radius + max(0, steps - shortest), radius + max(0, longest - steps)
    return Band(min(below, steps), min(above, longest), longest, shortest < longest)


@inline
def channel_count(lanes: Array) -> int:
    """Return the channels of an array of (steps[, channels], lanes)."""
    return 1 if lanes.ndim == 2 else lanes.shape[1]


@inline
def _load_lanes(
    series: Series, picks: Array, first: int, rounding: Rounding | None, work: Workspace, side: int
) -> tuple[int, int]:
    """Transpose the series listed from `picks[first]` into the lanes. Return their least and most length.

    `side` is 0 for samples and 1 for centroids. Series that the lanes already hold are not loaded again.
    """
    target = work.centroids if side else work.samples
    loaded = work.loaded[side]
    lanes = lane_count(target)
    columns = series.values.shape[1]
    last = len(picks) - 1
    shortest, longest = 2**31, 0
    is_loaded = rounding is None
    for lane in range(lanes):
        pick = picks[min(first + lane, last)]
        shortest, longest = min(shortest, series.lengths[pick]), max(longest, series.lengths[pick])
        is_loaded &= loaded[lane] == pick
        loaded[lane] = pick
    for group in range(0, 0 if is_loaded else lanes, SQUARE):
        for column in range(0, longest * channel_count(target), SQUARE):
            origin = load(series.origin, column, SQUARE)
            for lane in range(SQUARE):
                index = loaded[group + lane] * columns + column
                prefetch(series.values, index + 4 * SQUARE)
                value = load_first(series.values, index, columns - column, SQUARE)
                value = where(value == value, value - origin, 0)
                if rounding is None:
                    store(work.square, lane * SQUARE, convert(value, work.square.dtype))
                else:
                    value = value * rounding.scales[np.uint64(min(first + group + lane, last))]
                    whole = convert(smaller(larger(value, -rounding.largest), rounding.largest), np.int32)
                    store(work.square, lane * SQUARE, convert(whole, np.int16))
            transpose(work.square, 0, SQUARE, target, column * lanes + group, lanes)
    return shortest, longest


@inline
def load_pairs(
    samples: Series,
    centroids: Series,
    rows: Array,
    clusters: Array,
    first: int,
    radius: int,
    rounding: Rounding | None,
    work: Workspace,
) -> Band:
    """Put the pairs from `first` into the lanes, and return their band. Spare lanes repeat the last pair."""
    shortest = longest = 0
    for side in (1, 0):
        series, picks = (centroids, clusters) if side else (samples, rows)
        shortest, longest = _load_lanes(series, picks, first, rounding, work, side)
    steps, lanes = centroids.lengths[0], lane_count(work.samples)
    band = band_of(steps, shortest, longest, radius)
    if work.fence.ndim == 2 and band.is_fenced:
        for lane in range(lanes):
            work.row[0, lane] = samples.lengths[work.loaded[0, lane]] - steps
        excess = load(work.row, 0, work.samples)
        infinity = load(work.constants, 0, work.samples)
        for offset in range(-band.below, band.above + 1):
            is_inside = (smaller(excess, 0) - radius <= offset) & (offset <= larger(excess, 0) + radius)
            store(work.fence, (offset + band.below) * lanes, where(is_inside, 0, infinity))
    return band
