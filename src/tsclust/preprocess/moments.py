"""Measures each column's count, extremes, mean and variance in one pass, with the same bits on any ranks.

The method is binned reproducible summation (Demmel and Nguyen, 2015). The range is not known beforehand, so
each term is cut at fixed binary places into whole numbers, its limbs. A column keeps the sums of the LIMBS
highest places that any of its terms reaches. What a term adds to a place does not depend on the other terms,
so neither do those sums.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.parallel.exact import ROUNDER, limb_bits
from tsclust.preprocess.strips import TILE_ROWS, WIDTH, in_whole_strips, load_strip
from tsclust.preprocess.validation import LARGEST
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import Vector, convert, larger, load, prefetch, reinterpret, smaller, store, where

LIMBS = 3
TINY = 1e-270  # keeps the unit of the lowest place a normal number


class Moments(NamedTuple):
    """Describes each column's values that are not NaN. Without any, the count is 0 and the rest is NaN."""

    counts: Array
    least: Array
    greatest: Array
    means: Array
    variances: Array

    def pooled(self, groups: int) -> "Moments":
        """Return the moments of groups of columns. Column j joins the group j mod `groups`."""
        if groups == len(self.counts):
            return self
        counts, least, greatest, means, variances = (part.reshape(-1, groups) for part in self)
        fractions = counts / counts.sum(axis=0)
        least = np.nanmin(least, axis=0)
        mean = least + np.nansum(fractions * (means - least), axis=0)
        variance = np.nansum(fractions * (variances + (means - mean) ** 2), axis=0)
        return Moments(
            counts=counts.sum(axis=0),
            least=least,
            greatest=np.nanmax(greatest, axis=0),
            means=mean,
            variances=variance,
        )


class _ThreadSums(NamedTuple):
    """Holds what one thread has summed. The last axis is that of the padded columns."""

    extremes: Array  # (2, columns)
    # (powers, columns): half the unit of the place above the top one, which no term reaches
    ceilings: Array
    sums: Array  # (powers, LIMBS, columns), the top place first
    counts: Array


@kernel
def _extend(values: Array, columns: int, least: Array, greatest: Array) -> None:
    """Widen each column's extremes to include the flat values."""
    for tile in range(0, len(values), TILE_ROWS * columns):
        for column in range(0, columns, WIDTH):
            low, high = load(least, column, WIDTH), load(greatest, column, WIDTH)
            for index in range(tile + column, min(tile + TILE_ROWS * columns, len(values)), columns):
                prefetch(values, index + 4 * WIDTH)
                value = load_strip(values, index, columns - column)
                low, high = smaller(value, low), larger(value, high)
            store(least, column, low)
            store(greatest, column, high)


@kernel
def _raise_ceilings(own: _ThreadSums, origin: Array, limb: float) -> None:
    """Move each column's places up until its extremes fit. The sums of the lowest places are given up."""
    for column, centre in enumerate(origin):
        radius = max(centre - own.extremes[0, column], own.extremes[1, column] - centre, 0.0)
        term = radius = min(radius, 2 * LARGEST)
        for power in range(len(own.ceilings)):
            ceiling, rise = own.ceilings[power, column], 0
            while term >= ceiling:
                ceiling, rise = ceiling * limb, rise + 1
            if rise:
                own.ceilings[power, column] = ceiling
                sums = own.sums[power, :, column]
                for place in range(LIMBS - 1, -1, -1):
                    sums[place] = sums[place - rise] if place >= rise else 0
            term *= radius


@inline
def _with_term(sums: tuple, term: Vector, rounders: tuple) -> tuple:
    """Return the sums with a term's limbs added, and with the bits of the rounders, which the caller removes.

    Adding a place's rounder to a term leaves the limb in the low bits of the result.
    """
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
def _add(values: Array, columns: int, origin: Array, limb: float, own: _ThreadSums) -> None:
    """Add the powers of the differences from `origin`."""
    width = len(origin)
    for tile in range(0, len(values), TILE_ROWS * columns):
        stop = min(tile + TILE_ROWS * columns, len(values))
        for column in range(0, columns, WIDTH):
            centre = load(origin, column, WIDTH)
            indices = range(tile + column, stop, columns)
            for power in range(len(own.sums)):
                top = load(own.ceilings, power * width + column, WIDTH) * (2 * ROUNDER / limb)
                rounders = top, top * (1 / limb), top * (1 / limb**2)
                count = load(own.counts, column, WIDTH)
                sums = count ^ count, count ^ count, count ^ count
                for index in indices:
                    prefetch(values, index + 2 * WIDTH)
                    value = load_strip(values, index, columns - column)
                    term = where(value == value, convert(value, np.float64) - centre, 0.0)
                    if power:
                        term = term * term
                    else:
                        count = where(value == value, count + 1, count)
                    sums = _with_term(sums, term, rounders)
                store(own.counts, column, count)
                for place in range(LIMBS):
                    limbs = sums[place] - reinterpret(rounders[place], np.int64) * len(indices)
                    index = (power * LIMBS + place) * width + column
                    store(own.sums, index, load(own.sums, index, WIDTH) + limbs)


class MomentSums:
    """Gathers the first `powers` moments; those beyond are given as zero.

    Terms are taken from an `origin` among each column's values, so that no offset cancels.
    """

    def __init__(self, block: Block, origin: Array, powers: int) -> None:
        self._group = block.grid.sample_group
        self._bits = limb_bits(block.sample_count)
        self._columns = len(origin)
        self._powers = powers
        self._origin = in_whole_strips(origin.astype(np.float64))
        width = len(self._origin)
        lowest_ceiling = 2.0 ** (self._bits * (math.frexp(TINY)[1] // self._bits + 1) - 1)
        self._by_thread = [
            _ThreadSums(
                extremes=np.array([[np.inf], [-np.inf]], block.dtype).repeat(width, axis=1),
                ceilings=np.full((powers, width), lowest_ceiling),
                sums=np.zeros((powers, LIMBS, width), np.int64),
                counts=np.zeros(width, np.int64),
            )
            for _ in range(block.grid.pool.size)
        ]

    def add(self, worker: int, values: Array) -> None:
        """Add (rows, columns) values to the sums of the thread `worker`."""
        own = self._by_thread[worker]
        _extend(values.ravel(), self._columns, *own.extremes)
        if self._powers:
            _raise_ceilings(own, self._origin, 2.0**self._bits)
            _add(values.ravel(), self._columns, self._origin, 2.0**self._bits, own)

    def merged(self) -> Moments:
        """Return the moments of all threads and ranks. With no powers, a count is just 0 or 1. Collective."""
        signs = np.array([[-1.0], [1.0]])
        outward = np.array([own.extremes[:, : self._columns] for own in self._by_thread]) * signs
        extremes = self._group.allreduce(outward.max(axis=0), "max") * signs
        has_values = extremes[0] <= extremes[1]
        counts = has_values.astype(np.int64)
        means = np.zeros((2, self._columns))  # of the differences from the origin, and of their squares
        if self._powers:
            for own in self._by_thread:  # after this, all threads and ranks sum the same places
                own.extremes[:] = in_whole_strips(extremes)
                _raise_ceilings(own, self._origin, 2.0**self._bits)
            sums = self._total([own.sums for own in self._by_thread])
            counts = self._total([own.counts for own in self._by_thread])
            top = np.frexp(self._by_thread[0].ceilings[:, None, : self._columns])[1]
            places = top - self._bits * np.arange(1, LIMBS + 1)[:, None]
            means[: self._powers] = np.ldexp(sums, places).sum(axis=1) / counts.clip(1)
        # Adding zero settles the sign of an extreme that is zero, which the order of the rows decides.
        least, greatest = np.where(has_values, extremes + 0.0, np.nan)
        return Moments(
            counts=counts,
            least=least,
            greatest=greatest,
            means=np.where(has_values, self._origin[: self._columns] + means[0], np.nan),
            variances=np.where(has_values, (means[1] - means[0] ** 2).clip(0), np.nan),
        )

    def _total(self, parts: list[Array]) -> Array:
        """Return the sum of the threads' arrays over all ranks, without their padding. Collective."""
        return self._group.allreduce(np.sum([part[..., : self._columns] for part in parts], axis=0))


def middle_of(typical: Array, channels: int) -> Array:
    """Return a middle value of each column of some rows or, where they have none, of its channel."""

    def middle(values: Array) -> Array:
        counts = np.count_nonzero(~np.isnan(values), axis=0)
        return np.take_along_axis(np.sort(values, axis=0), counts[None] // 2, axis=0)[0]

    columns = middle(np.where(np.isfinite(typical), typical, np.nan)).reshape(-1, channels)
    if np.isnan(columns).any():
        columns = np.nan_to_num(np.where(np.isnan(columns), middle(columns), columns))
    return columns.ravel()
