"""Reproducible sums in fixed point: integer addition gives the same bits in any order, on any ranks.

One sum goes without rounding into a long accumulator, or superaccumulator (Kulisch and Miranker, 1986;
Neal, 2015). The many sums of the centroids are pre-rounded to a few int64 *limbs* below a common scale, as
in Demmel and Nguyen, "Fast reproducible floating-point summation" (2013).
"""

import math

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.group import Group
from tsclust.parallel.regions import Region, first_piece, next_piece
from tsclust.parallel.threads import SINGLE_THREAD, ThreadPool
from tsclust.simd.atomics import this_call
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import aligned, convert, load, load_first, padded, prefetch, reinterpret, splat, store

WIDTH = 16
ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, which the low bits of the sum then hold.
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
DIGIT_BITS = 24  # This leaves room for 2**39 terms in an int64.
DIGITS = 2048 // DIGIT_BITS + 4
GUARD_BITS = 36
MOST_LIMBS = 8
RUN = 512  # Long rows are moved this many columns at a time, so that their sums stay in the cache.
LONG_ROW = 2 * RUN  # columns
_NO_NUMBERS, _NO_SUMS = np.empty(0), np.empty((0, 0, 0, 0), np.int64)


@kernel
def _add_digits(bits: Array, digits: Array) -> None:
    """Add float64 values, given as their int64 bits, to the digits of a long accumulator."""
    mask = (1 << DIGIT_BITS) - 1
    for value in bits:
        exponent = (value >> 52) & 0x7FF
        mantissa = (value & (2**52 - 1)) | (2**52 if exponent else 0)
        digit, shift = divmod(max(exponent, 1), DIGIT_BITS)
        sign = -1 if value < 0 else 1
        digits[digit] += sign * ((mantissa << shift) & mask)
        mantissa >>= DIGIT_BITS - shift
        digits[digit + 1] += sign * (mantissa & mask)
        digits[digit + 2] += sign * ((mantissa >> DIGIT_BITS) & mask)
        digits[digit + 3] += sign * (mantissa >> 2 * DIGIT_BITS)


def to_digits(values: Array) -> Array:
    """Return the exact sum of finite values, as (DIGITS,) int64 that can be added across ranks."""
    digits = np.zeros(DIGITS, np.int64)
    _add_digits(np.ascontiguousarray(values, np.float64).view(np.int64), digits)
    return digits


def from_digits(digits: Array) -> float:
    """Return the float64 that is nearest to the sum that the digits hold."""
    places = digits.nonzero()[0].tolist()
    return sum(int(digits[place]) << (DIGIT_BITS * place) for place in places) / 2**1075


def exact_sum(values: Array, group: Group) -> float:
    """Return the correctly rounded sum of every rank's values. Collective."""
    return from_digits(group.allreduce(to_digits(values)))


@inline
def _move_part(
    values: Array,
    rows: Array,
    sources: Array,
    targets: Array,
    weights: Array,
    scales: Array,
    limb: float,
    left: int,
    right: int,
    sums: Array,
) -> None:
    """Move the columns from `left` to `right` of some rows between the groups' sums."""
    columns = values.shape[1]
    lead = 2 + 512 // (right - left + WIDTH)  # Rows are prefetched this far ahead.
    _, limbs, stride = sums.shape
    for move in range(len(rows)):
        row, source, target = rows[move], sources[move], targets[move]
        ahead = rows[min(move + lead, len(rows) - 1)]
        weight = weights[row] if len(weights) else 1.0
        prefetch(values, ahead * columns + right - 1)
        for column in range(left, right, WIDTH):
            prefetch(values, ahead * columns + column)
            value = convert(load_first(values, row * columns + column, columns - column, WIDTH), np.float64)
            rest = value * weight * load(scales, column, WIDTH)
            for place in range(limbs):
                rounded = rest + ROUNDER
                whole = reinterpret(rounded, np.int64) - ROUNDER_BITS
                rest = (rest - (rounded - ROUNDER)) * limb
                index = (target * limbs + place) * stride + column
                store(sums, index, load(sums, index, WIDTH) + whole)
                if source >= 0:
                    index = (source * limbs + place) * stride + column
                    store(sums, index, load(sums, index, WIDTH) - whole)


@kernel
def _move_rows(
    worker: int,
    region: Region,
    values: Array,
    rows: Array,
    sources: Array,
    targets: Array,
    weights: Array,
    scales: Array,
    limb: float,
    sums: Array,
    private: Array,
) -> None:
    """Do what `GroupSums.move` says. The region divides the columns of long rows, and otherwise the rows.

    In that case each helper adds to its own `private` sums, which are zero before and after.
    """
    columns = values.shape[1]
    start, stop = first_piece(worker, region, this_call())
    while start < stop:
        if columns > LONG_ROW:
            part, left, right, own = slice(0, len(rows)), start, min(start + RUN, stop), sums
            start = right
        else:
            part, left, right = slice(start, stop), 0, columns
            own = private[worker - 1] if worker else sums
            start = stop
        _move_part(values, rows[part], sources[part], targets[part], weights, scales, limb, left, right, own)
        if start == stop:
            start, stop = next_piece(worker, region)
    if worker == 0 and columns <= LONG_ROW:
        for helper in range(region.workers - 1):
            for index in range(0, sums.size, WIDTH):
                store(sums, index, load(sums, index, WIDTH) + load(private[helper], index, WIDTH))
                store(private[helper], index, splat(0, np.int64, WIDTH))


@kernel
def _join_limbs(digits: Array, units: Array, limb: float, divisors: Array, totals: Array) -> None:
    """Fill `totals` with the value of each sum's limbs, over its group's divisor if that is positive."""
    for group in range(len(digits)):
        row = totals[group]
        divisor = divisors[group] if len(divisors) and divisors[group] > 0 else 1
        for column in range(len(row)):
            row[column] = digits[group, -1, column]
        for place in range(digits.shape[1] - 2, -1, -1):
            for column in range(len(row)):
                row[column] = row[column] * (1 / limb) + digits[group, place, column]
        for column in range(len(row)):
            row[column] = row[column] * units[column] / divisor


def limbs_needed(largest: Array, smallest: Array, terms: int) -> int:
    """Return how many limbs let each column's smallest value keep GUARD_BITS beside its largest.

    `largest` and `smallest` are (columns,) magnitudes. Two limbs do for usual data; a far outlier takes
    more.
    """
    span = np.frexp(largest)[1] - np.frexp(np.minimum(smallest, largest))[1]
    return min(max(2, math.ceil((int(span.max()) + GUARD_BITS) / limb_bits(terms))), MOST_LIMBS)


def limb_bits(terms: int) -> int:
    """Return the bits that one term may fill in a limb, so that `terms` of them do not overflow int64."""
    return min(50, 62 - terms.bit_length())


class GroupSums:
    """Weighted sums of rows by group, in fixed point, so that a row can leave a group without drift.

    `largest` (columns,) bounds the magnitude of a weighted value, and `terms` the rows over all ranks.
    `digits` is (groups, limbs, padded columns) int64, and adds across ranks.
    """

    def __init__(self, groups: int, largest: Array, limbs: int, terms: int) -> None:
        self._columns = len(largest)
        self.limb = 2.0 ** limb_bits(terms)
        self.scales = np.ones(padded(self._columns, WIDTH))
        exponents = np.maximum(np.frexp(largest)[1], -900)  # The floor keeps the scale finite.
        self.scales[: self._columns] = np.ldexp(self.limb, -exponents)
        self._units = 1 / self.scales  # This is exact, since the scales are powers of two.
        self.digits = aligned((groups, limbs, len(self.scales)), np.int64)
        self._private = _NO_SUMS

    def move(
        self,
        values: Array,
        rows: Array,
        sources: Array,
        targets: Array,
        weights: Array | None,
        pool: ThreadPool = SINGLE_THREAD,
    ) -> None:
        """Take `values[rows]` out of the groups `sources` (-1 for none) and put them into `targets`."""
        if self._columns > LONG_ROW:
            region = pool.region(self._columns, 2 * len(rows), RUN)
        else:
            # A helper's own sums must be merged and cleared, which pays only if it has many rows a group.
            region = pool.region(len(rows), 2 * self._columns + 100, multiple=4 * len(self.digits))
            if len(self._private) < region.workers - 1:
                self._private = aligned((region.workers - 1, *self.digits.shape), np.int64)
        factors = _NO_NUMBERS if weights is None else weights
        moves = rows, sources, targets
        _move_rows(0, region, values, *moves, factors, self.scales, self.limb, self.digits, self._private)

    def totals(self, digits: Array, divisors: Array = _NO_NUMBERS) -> Array:
        """Return the merged digits of some groups, in any shape, as (groups, columns) float64.

        A group whose entry in `divisors`, (groups,), is positive is divided by it.
        """
        digits = digits.reshape(-1, *self.digits.shape[1:])
        totals = np.empty((len(digits), self._columns))
        _join_limbs(digits, self._units, self.limb, divisors, totals)
        return totals
