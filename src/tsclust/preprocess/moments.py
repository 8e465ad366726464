"""Each column's count, extremes, mean and variance in one pass, with the same bits on any ranks and threads.

The range is not known beforehand, so each term is cut at fixed binary places into whole numbers, its limbs.
A column keeps the sums of the LIMBS highest places that any of its terms reaches. What a term adds to a
place does not depend on the other terms, so neither do those sums.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.parallel.exact import ROUNDER, limb_bits
from tsclust.preprocess.folding import TILE_ROWS, WIDTH, by_fold, load_strip, repeated, stride_for
from tsclust.preprocess.validation import LARGEST
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import Vector, convert, larger, load, prefetch, reinterpret, smaller, store, where

LIMBS = 3
TINY = 1e-270  # keeps the unit of the lowest place a normal number


class Moments(NamedTuple):
    """Of the values that are not NaN. A column without any has the count 0, and NaN for the rest."""

    counts: Array
    least: Array
    greatest: Array
    means: Array
    variances: Array

    def pooled(self, groups: int) -> "Moments":
        """Column j joins the group j mod `groups`."""
        if groups == len(self.counts):
            return self
        counts, least, greatest, means, variances = (part.reshape(-1, groups) for part in self)
        shares, least = counts / counts.sum(axis=0), np.nanmin(least, axis=0)
        mean = least + np.nansum(shares * (means - least), axis=0)
        variance = np.nansum(shares * (variances + (means - mean) ** 2), axis=0)
        return Moments(counts.sum(axis=0), least, np.nanmax(greatest, axis=0), mean, variance)


class _Share(NamedTuple):
    """One thread's part. The last axis is that of the folded columns."""

    extremes: Array  # (2, columns)
    ceilings: (
        Array  # (powers, columns): no term reaches it, which is half the unit of the place above the top
    )
    sums: Array  # (powers, LIMBS, columns), the top place first
    counts: Array


@kernel
def _extend(values: Array, stride: int, least: Array, greatest: Array) -> None:
    for tile in range(0, len(values), TILE_ROWS * stride):
        for column in range(0, stride, WIDTH):
            low, high = load(least, column, WIDTH), load(greatest, column, WIDTH)
            for index in range(tile + column, min(tile + TILE_ROWS * stride, len(values)), stride):
                prefetch(values, index + 4 * WIDTH)
                value = load_strip(values, index, stride - column)
                low, high = smaller(value, low), larger(value, high)
            store(least, column, low)
            store(greatest, column, high)


@kernel
def _raise_ceilings(share: _Share, origin: Array, limb: float) -> None:
    """Make room for the extremes. The lowest places are given up for it."""
    for column, centre in enumerate(origin):
        radius = max(centre - share.extremes[0, column], share.extremes[1, column] - centre, 0.0)
        term = radius = min(radius, 2 * LARGEST)
        for power in range(len(share.ceilings)):
            ceiling, rise = share.ceilings[power, column], 0
            while term >= ceiling:
                ceiling, rise = ceiling * limb, rise + 1
            if rise:
                share.ceilings[power, column], sums = ceiling, share.sums[power, :, column]
                for place in range(LIMBS - 1, -1, -1):
                    sums[place] = sums[place - rise] if place >= rise else 0
            term *= radius


@inline
def _with_term(sums: tuple, term: Vector, rounders: tuple) -> tuple:
    """Adding a place's rounder leaves the limb in the low bits. The rounder's own bits are added too."""
    high = term + rounders[0]
    term = term - (high - rounders[0])
    middle = term + rounders[1]
    low = term - (middle - rounders[1]) + rounders[2]
    return (
        sums[0] + reinterpret(high, np.int64),
        sums[1] + reinterpret(middle, np.int64),
        sums[2] + reinterpret(low, np.int64),
    )


@kernel
def _add(values: Array, stride: int, origin: Array, limb: float, share: _Share) -> None:
    """Add the powers of the differences from `origin`."""
    width = len(origin)
    for tile in range(0, len(values), TILE_ROWS * stride):
        stop = min(tile + TILE_ROWS * stride, len(values))
        for column in range(0, stride, WIDTH):
            centre, indices = load(origin, column, WIDTH), range(tile + column, stop, stride)
            for power in range(len(share.sums)):
                top = load(share.ceilings, power * width + column, WIDTH) * (2 * ROUNDER / limb)
                rounders, count = (
                    (top, top * (1 / limb), top * (1 / limb**2)),
                    load(share.counts, column, WIDTH),
                )
                sums = count ^ count, count ^ count, count ^ count
                for index in indices:
                    prefetch(values, index + 2 * WIDTH)
                    value = load_strip(values, index, stride - column)
                    term = where(value == value, convert(value, np.float64) - centre, 0.0)
                    if power:
                        term = term * term
                    else:
                        count = where(value == value, count + 1, count)
                    sums = _with_term(sums, term, rounders)
                store(share.counts, column, count)
                for place in range(LIMBS):
                    limbs = sums[place] - reinterpret(rounders[place], np.int64) * len(indices)
                    index = (power * LIMBS + place) * width + column
                    store(share.sums, index, load(share.sums, index, WIDTH) + limbs)


class MomentSums:
    """Gathers the first `powers` moments; those beyond are given as zero.

    Terms are taken from an `origin` among each column's values, so that no offset cancels.
    """

    def __init__(self, block: Block, origin: Array, powers: int) -> None:
        self._group, self._bits, self._columns = (
            block.grid.sample_group,
            limb_bits(block.sample_count),
            len(origin),
        )
        self._origin = repeated(origin.astype(np.float64))
        width, lowest = len(self._origin), 2.0 ** (self._bits * (math.frexp(TINY)[1] // self._bits + 1) - 1)
        self._shares = [
            _Share(
                np.array([[np.inf], [-np.inf]], block.dtype).repeat(width, axis=1),
                np.full((powers, width), lowest),
                np.zeros((powers, LIMBS, width), np.int64),
                np.zeros(width, np.int64),
            )
            for _ in range(block.grid.pool.size)
        ]

    def add(self, worker: int, values: Array) -> None:
        share, values, stride = self._shares[worker], values.ravel(), stride_for(self._columns)
        _extend(values, stride, *share.extremes)
        if len(share.sums):
            _raise_ceilings(share, self._origin, 2.0**self._bits)
            _add(values, stride, self._origin, 2.0**self._bits, share)

    def merged(self) -> Moments:
        """Collective."""
        columns, signs = self._columns, np.array([[-1.0], [1.0]])
        outward = by_fold(np.array([share.extremes for share in self._shares]) * signs, columns)
        extremes = self._group.allreduce(outward.max(axis=(0, 2)), "max") * signs
        is_held, means = extremes[0] <= extremes[1], np.zeros((2, columns))
        counts = is_held.astype(np.int64)
        if powers := len(self._shares[0].sums):
            for share in self._shares:
                share.extremes[:] = repeated(extremes)
                _raise_ceilings(share, self._origin, 2.0**self._bits)
            sums, counts = (
                self._group.allreduce(by_fold(sum(parts[1:], parts[0]), columns).sum(axis=-2))
                for parts in zip(*((share.sums, share.counts) for share in self._shares), strict=True)
            )
            places = (
                np.frexp(share.ceilings[:, None, :columns])[1] - self._bits * np.arange(1, LIMBS + 1)[:, None]
            )
            means[:powers] = np.ldexp(sums, places).sum(axis=1) / counts.clip(1)
        # Adding zero settles the sign of an extreme that is zero, which the order of the rows decides.
        measured = [*(extremes + 0.0), self._origin[:columns] + means[0], (means[1] - means[0] ** 2).clip(0)]
        return Moments(counts, *np.where(is_held, measured, np.nan))


def middle_of(typical: Array, channels: int) -> Array:
    """A middle value of each column or, where the rows have none, of its channel."""

    def middle(values: Array) -> Array:
        counts = np.count_nonzero(~np.isnan(values), axis=0)
        return np.take_along_axis(np.sort(values, axis=0), counts[None] // 2, axis=0)[0]

    columns = middle(np.where(np.isfinite(typical), typical, np.nan)).reshape(-1, channels)
    if np.isnan(columns).any():
        columns = np.nan_to_num(np.where(np.isnan(columns), middle(columns), columns))
    return columns.ravel()
