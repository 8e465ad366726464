"""Each column's count, extremes, mean and variance in one pass, with the same bits on any ranks and threads.

The range is not known beforehand, so each term is cut at fixed binary places into whole numbers, its limbs.
A column keeps the sums of the LIMBS highest places that any of its terms reaches. What a term adds to a
place does not depend on the other terms, so neither do those sums.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.survey import LARGEST
from tsclust.compiled.jit import inline, kernel
from tsclust.compiled.lanes import (
    Vector,
    convert,
    larger,
    load,
    load_first,
    padded,
    prefetch,
    reinterpret,
    smaller,
    store,
    where,
)
from tsclust.parallel.block import Block
from tsclust.parallel.exact import ROUNDER, ROUNDER_BITS, limb_bits

WIDTH = 8
LIMBS = 3
AHEAD = 1024
TINY = 1e-270  # keeps the scale of the lowest place finite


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


@kernel
def _extend(values: Array, least: Array, greatest: Array) -> None:
    columns = values.shape[1]
    for row in range(len(values)):
        for column in range(0, columns, WIDTH):
            prefetch(values, row * columns + column + AHEAD)
            value = load_first(values, row * columns + column, columns - column, WIDTH)
            store(least, column, smaller(value, load(least, column, WIDTH)))
            store(greatest, column, larger(value, load(greatest, column, WIDTH)))


@inline
def _with_limb(rest: Vector, limb: float, sums: Vector) -> tuple[Vector, Vector]:
    rounded = rest + ROUNDER
    return (rest - (rounded - ROUNDER)) * limb, sums + (reinterpret(rounded, np.int64) - ROUNDER_BITS)


@kernel
def _add(values: Array, origin: Array, power: int, scales: Array, limb: float, sums: Array) -> None:
    """Add the first or second `power` of the differences from `origin` to (LIMBS + 1, columns) `sums`.

    The last row counts the terms.
    """
    columns, stride = values.shape[1], len(origin)
    for column in range(0, columns, WIDTH):
        centre, scale = load(origin, column, WIDTH), load(scales, column, WIDTH)
        high, middle = load(sums, column, WIDTH), load(sums, stride + column, WIDTH)
        low, count = load(sums, 2 * stride + column, WIDTH), load(sums, 3 * stride + column, WIDTH)
        for row in range(len(values)):
            term = convert(load_first(values, row * columns + column, columns - column, WIDTH), np.float64)
            is_number = term == term
            count = where(is_number, count + 1, count)
            term = where(is_number, term - centre, 0.0)
            rest, high = _with_limb((term * term if power == 2 else term) * scale, limb, high)
            rest, middle = _with_limb(rest, limb, middle)
            rest, low = _with_limb(rest, limb, low)
        for place, merged in enumerate((high, middle, low, count)):
            store(sums, place * stride + column, merged)


class _Share:
    """One thread's extremes, (2, columns), and for each power its top places and its sums."""

    def __init__(self, columns: int, dtype: np.dtype, powers: int) -> None:
        self.extremes = np.array([[np.inf], [-np.inf]], dtype).repeat(columns, axis=1)
        self.tops = np.full((powers, 1, columns), -(2**20))
        self.sums = np.zeros((powers, LIMBS + 1, columns), np.int64)

    def raise_to(self, tops: Array) -> None:
        if (tops > self.tops).any():
            places = np.arange(LIMBS)[:, None] - (tops - self.tops)
            self.sums[:, :LIMBS] = np.take_along_axis(self.sums, places.clip(0), axis=1) * (places >= 0)
            self.tops = tops


class MomentSums:
    """Gathers the first `powers` moments; those beyond are given as zero.

    Terms are taken from the middle of the `typical` rows, (few, columns), so that no offset cancels.
    """

    def __init__(self, block: Block, typical: Array, powers: int) -> None:
        self._group, self._bits, self._columns = (
            block.grid.samples,
            limb_bits(block.samples),
            typical.shape[1],
        )
        self._origin = np.zeros(padded(self._columns, WIDTH))
        self._origin[: self._columns] = _middle(typical, block.channels)
        self._powers = np.arange(1, powers + 1)[:, None, None]
        self._shares = [_Share(len(self._origin), block.dtype, powers) for _ in range(block.grid.team.size)]

    def add(self, worker: int, values: Array) -> None:
        share = self._shares[worker]
        _extend(values, *share.extremes)
        share.raise_to(self._tops(share.extremes))
        for power, (tops, sums) in enumerate(zip(share.tops, share.sums, strict=True), 1):
            _add(values, self._origin, power, np.ldexp(1.0, -self._bits * tops[0]), 2.0**self._bits, sums)

    def merged(self) -> Moments:
        """Collective."""
        least, greatest = np.array([share.extremes for share in self._shares], np.float64).transpose(1, 0, 2)
        extremes = self._group.allreduce(np.array([-least.min(axis=0), greatest.max(axis=0)]), "max")
        extremes[0] *= -1
        tops = self._tops(extremes)
        for share in self._shares:
            share.raise_to(tops)
        sums = self._group.allreduce(np.sum([share.sums for share in self._shares], axis=0))
        is_held = extremes[0] <= extremes[1]
        counts = sums[0, LIMBS] if len(sums) else is_held.astype(np.int64)
        means = np.zeros((2, len(counts)))
        places = self._bits * (tops - np.arange(LIMBS)[:, None])
        means[: len(sums)] = np.ldexp(sums[:, :LIMBS], places).sum(axis=1) / counts.clip(1)
        # Adding zero settles the sign of an extreme that is zero, which the order of the rows decides.
        measured = [*(extremes + 0.0), self._origin + means[0], (means[1] - means[0] ** 2).clip(0)]
        return Moments(counts[: self._columns], *np.where(is_held, measured, np.nan)[:, : self._columns])

    def _tops(self, extremes: Array) -> Array:
        """The place above which every term rounds to zero."""
        reach = np.maximum(self._origin - extremes[0], extremes[1] - self._origin).clip(0, 2 * LARGEST)
        return np.frexp(np.maximum(reach**self._powers, TINY))[1].astype(np.int64) // self._bits


def _middle(typical: Array, channels: int) -> Array:
    """A middle value of each column or, where the rows have none, of its channel."""

    def middle(values: Array) -> Array:
        counts = np.count_nonzero(~np.isnan(values), axis=0)
        return np.take_along_axis(np.sort(values, axis=0), counts[None] // 2, axis=0)[0]

    columns = middle(np.where(np.isfinite(typical), typical, np.nan)).reshape(-1, channels)
    return np.nan_to_num(np.where(np.isnan(columns), middle(columns), columns)).ravel()
