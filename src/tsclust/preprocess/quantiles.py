"""Finds three exact quantiles of each column over all ranks, by histogram selection. They equal NumPy's.

Integer keys made of the floats' bits order like the floats. A pass counts the keys below a range and in its
equal bins, and the merged counts say which bin, or which side, is the next range. The first ranges are
guessed from some rows. Once the ranges hold few keys, a last pass gathers those.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.preprocess.strips import TILE_ROWS, WIDTH, in_whole_strips, load_strip
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    bits_of,
    convert,
    load,
    lowest_bit,
    prefetch,
    reinterpret,
    smaller,
    store,
    where,
)

MOST_BINS = 256
MOST_COUNTERS = 2**21
GUESSED_VALUES = 2**19
WORD_ROWS = 64 // WIDTH  # whose hits share a word: each word costs a mispredicted branch
FEW_KEYS, MANY_KEYS = 2**14, 2**21  # between these, one key in SPARSE is gathered sooner than counted again
SPARSE = 128

Scan = Callable[[Callable[[int, Array], None]], object]  # calls `add(worker, values)` for all local rows


class _Ranges(NamedTuple):
    """Holds a range of keys for each quantile, as (3, columns).

    Both ends belong to a range. NaN has the greatest key, which none includes.
    """

    starts: Array
    lasts: Array


class _Seen(NamedTuple):
    """Holds what one thread has found, in flat arrays. A slot is one range of one padded column."""

    numbers: Array  # (columns,): how many values are not NaN
    below: Array  # (2, slots): how many keys are below the start, and at it, which may be very many
    following: Array  # the least key above
    counts: Array  # (slots, bins), where no bins means that the keys are gathered
    tile: Array  # (TILE_ROWS, WIDTH) keys: working space


@inline
def _load_tile(values: Array, first: int, columns: int, column: int, seen: _Seen) -> int:
    """Put the keys of a strip into `seen.tile`, padded to whole words. Return how many there are."""
    greatest = np.iinfo(seen.tile.dtype).max
    size = 0
    numbers = load(seen.numbers, column, WIDTH)
    for index in range(first + column, min(first + TILE_ROWS * columns, len(values)), columns):
        prefetch(values, index + 2 * WIDTH)
        value = load_strip(values, index, columns - column)
        numbers = where(value == value, numbers + 1, numbers)
        key = reinterpret(value, seen.tile.dtype)
        key = where(key < 0, key ^ greatest, key)  # negative floats are stored in falling order
        store(seen.tile, size, where(value == value, key, greatest))
        size += WIDTH
    store(seen.numbers, column, numbers)
    while size % (WORD_ROWS * WIDTH):
        store(seen.tile, size, (load(seen.tile, 0, WIDTH) & 0) + greatest)
        size += WIDTH
    return size


@kernel
def _sift(values: Array, columns: int, ranges: _Ranges, shifts: Array, seen: _Seen, hits: Array) -> int:
    """Count the keys in each slot's bins or, without bins, list their slots and keys in `hits`.

    A key's distance from its range's start, shifted right by the slot's shift, is its bin.
    Return the number of hits.
    """
    width = len(seen.numbers)
    bins = len(seen.counts) // len(shifts)
    count = 0
    for first in range(0, len(values), TILE_ROWS * columns):
        for column in range(0, columns, WIDTH):
            size = _load_tile(values, first, columns, column, seen)
            for slots in range(column, len(shifts), width):
                start, last = load(ranges.starts, slots, WIDTH), load(ranges.lasts, slots, WIDTH)
                below = level = start ^ start
                following = load(seen.following, slots, WIDTH)
                for word in range(0, size, WORD_ROWS * WIDTH):
                    found = 0
                    for row in range(WORD_ROWS):
                        keys = load(seen.tile, word + row * WIDTH, WIDTH)
                        below = where(keys < start, below + 1, below)
                        level = where(keys == start, level + 1, level)
                        following = where(last < keys, smaller(keys, following), following)
                        found |= (bits_of(start < keys) & bits_of(keys <= last)) << row * WIDTH
                    while found:
                        place = lowest_bit(found)
                        found &= found - 1
                        slot = np.uint64(slots + (place & WIDTH - 1))
                        key = seen.tile[np.uint64(word + place)]
                        if bins:
                            own_bin = np.uint64(np.int64(key) - ranges.starts[slot]) >> shifts[slot]
                            seen.counts[slot * np.uint64(bins) + own_bin] += 1
                        else:
                            hits[0, count], hits[1, count] = slot, key
                            count += 1
                store(seen.following, slots, following)
                for index, counted in (slots, below), (slots + len(shifts), level):
                    store(seen.below, index, load(seen.below, index, WIDTH) + convert(counted, np.int64))
    return count


class _Pass(NamedTuple):
    """Holds the outcome of a pass. The counts are those of all ranks; the rest is this rank's."""

    numbers: Array  # (columns,): the values that are not NaN
    below: Array  # (3, columns): the keys below each range
    at_start: Array  # (3, columns): the keys that equal its start
    by_thread: list[_Seen]
    hits: Array  # (2, hits): slots and keys


class _Search:
    """Searches for the key at or below each quantile."""

    def __init__(self, block: Block, scan: Scan, columns: int, tail: float) -> None:
        self._grid = block.grid
        self._scan = scan
        self._columns = columns
        self._levels = np.array([[tail], [0.5], [1 - tail]])
        self._integer = np.iinfo(f"i{block.dtype.itemsize}")
        self.everything = _Ranges(
            starts=np.full((3, columns), self._integer.min),
            lasts=np.full((3, columns), self._integer.max - 1),
        )

    def flipped(self, bits: Array) -> Array:
        """Return the keys of floats' bits, or the bits of keys."""
        return np.where(bits < 0, bits ^ self._integer.max, bits).astype(self._integer.dtype, copy=False)

    def guessed(self, rows: Array) -> _Ranges:
        """Return ranges of three standard errors around the quantiles of some rows."""
        values = np.ascontiguousarray(rows.reshape(-1, self._columns).T)
        keys = np.sort(self.flipped(np.where(np.isnan(values), np.nan, values).view(self._integer.dtype)))
        counts = np.count_nonzero(values == values, axis=1)
        margin = 3 * np.sqrt(self._levels * (1 - self._levels) / len(rows))

        def keys_at(levels: Array, farthest: Array) -> Array:
            found = keys[np.arange(self._columns), (levels.clip(0, 1) * (counts - 1)).astype(np.int64)]
            return np.where((levels > 0) & (levels < 1) & (counts > 0), found, farthest)

        return _Ranges(
            starts=keys_at(self._levels - margin, self.everything.starts),
            lasts=keys_at(self._levels + margin, self.everything.lasts),
        )

    def narrowed(self, ranges: _Ranges, bins: int) -> tuple[_Ranges, int]:
        """Return ranges that hold the wanted keys, and how many keys they leave to sort. Collective."""
        starts, lasts = ranges
        span_bits = np.frexp((lasts - starts).view(np.uint64))[1]
        shifts = (span_bits - bins.bit_length() + 1).clip(0).astype(np.int64)
        found = self._pass(ranges, shifts, bins)
        own = np.reshape(reduce(operator.iadd, (seen.counts for seen in found.by_thread)), (3, -1, bins))
        counts = self._grid.sample_group.allreduce(np.ascontiguousarray(own[:, : self._columns]))
        counts[..., 0] += found.at_start

        wanted = ((found.numbers - 1) * self._levels).astype(np.int64) - found.below
        ends = counts.cumsum(axis=2)
        chosen = np.count_nonzero(ends[..., :-1] <= wanted[..., None], axis=2)
        start = starts + (chosen << shifts)
        span = np.minimum(((1 << shifts) - 1).view(np.uint64), (lasts - start).view(np.uint64))
        last = start + span.view(np.int64)
        held = np.take_along_axis(counts, chosen[..., None], axis=2)[..., 0]

        # Where the guess was wrong, all keys on that side of it are the next range.
        sides = [wanted < 0, wanted >= ends[..., -1]]
        start = np.select(sides, [self.everything.starts, lasts + 1], start)
        last = np.select(sides, [starts - 1, self.everything.lasts], last)
        held = np.select(sides, [found.below, found.numbers - found.below - ends[..., -1]], held)
        return _Ranges(start, last), int(held[start < last].sum())

    def gathered(self, ranges: _Ranges) -> tuple[Array, Array]:
        """Return the keys on either side of each quantile, (2, 3, columns), and its position. Collective."""
        starts = ranges.starts
        group = self._grid.sample_group
        found = self._pass(ranges, np.zeros_like(starts), 0)
        following = np.array([seen.following.reshape(3, -1) for seen in found.by_thread])
        following = group.allreduce(following[..., : self._columns].min(axis=0), "min")
        slots, keys = np.concatenate(group.allgather(found.hits), axis=1)
        slots = in_whole_strips(np.arange(starts.size).reshape(starts.shape)).ravel()[slots]
        held = np.bincount(slots, minlength=starts.size).reshape(starts.shape)
        order = np.argsort(keys)
        by_slot = np.sort(slots[order] << 32 | np.arange(len(order))) & 0xFFFFFFFF

        positions = (found.numbers - 1) * self._levels
        wanted = np.array([np.floor(positions), np.ceil(positions)], np.int64) - found.below - found.at_start
        places = held.cumsum().reshape(held.shape) - held + wanted
        inside = keys[order[by_slot.take(places, mode="clip")]] if len(keys) else 0
        return np.select([wanted < 0, wanted >= held], [starts, following], inside), positions

    def _pass(self, ranges: _Ranges, shifts: Array, bins: int) -> _Pass:
        """Count the keys in `bins` bins of each range or, with no bins, gather them. Collective."""
        dtype = self._integer.dtype
        flat = _Ranges._make(in_whole_strips(end).astype(dtype).ravel() for end in ranges)
        shifts = in_whole_strips(shifts).ravel().view(np.uint64)
        slots = len(shifts)
        hits = [np.empty((2, 0), dtype)]
        by_thread = [
            _Seen(
                numbers=np.zeros(slots // 3, np.int64),
                below=np.zeros(2 * slots, np.int64),
                following=np.full(slots, self._integer.max, dtype),
                counts=np.zeros(slots * bins, np.int64),
                tile=np.empty(TILE_ROWS * WIDTH, dtype),
            )
            for _ in range(self._grid.pool.size)
        ]

        def add(worker: int, values: Array) -> None:
            room = np.empty((2, 0 if bins else 3 * values.size), dtype)
            count = _sift(values.ravel(), self._columns, flat, shifts, by_thread[worker], room)
            hits.append(room[:, :count].copy())

        self._scan(add)
        totals = np.array([np.append(seen.numbers, seen.below).reshape(7, -1) for seen in by_thread])
        totals = self._grid.sample_group.allreduce(totals[..., : self._columns].sum(axis=0))
        return _Pass(
            numbers=totals[0],
            below=totals[1:4],
            at_start=totals[4:],
            by_thread=by_thread,
            hits=np.concatenate(hits, axis=1),
        )


def quantiles(block: Block, scan: Scan, change: Callable[[Array], Array], columns: int, tail: float) -> Array:
    """Return the quantiles at `tail`, 0.5 and 1 - `tail`, as (3, columns). Collective.

    The values are seen as rows of `columns`, and NaN is left out. A column without values gets arbitrary
    figures. `change` takes any of the block's rows to values like those that the `scan` shows.
    """
    width = change(np.empty((0, block.width), block.dtype)).shape[1]
    size = block.sample_count * width
    search = _Search(block, scan, columns, tail)
    ranges, held = search.everything, 3 * size
    few = min(max(FEW_KEYS, size // SPARSE, 3 * columns), MANY_KEYS)
    if held > few:
        count = min(GUESSED_VALUES // max(block.width, width), int(block.sample_count ** (2 / 3)), 2**14)
        rows = block.gather(
            np.sort(np.random.default_rng(0).integers(block.sample_count, size=max(count, 1)))
        )
        with np.errstate(all="ignore"):  # the scan refuses a bad value
            ranges = search.guessed(change(rows.astype(block.dtype)))
    most_bins = min(MOST_BINS, MOST_COUNTERS // (3 * columns), size // columns // 8)
    bins = 2 ** max(3, most_bins.bit_length() - 1)
    while held > few:
        ranges, held = search.narrowed(ranges, bins)
    keys, positions = search.gathered(ranges)
    below, above = search.flipped(keys).view(block.dtype).astype(np.float64)

    # This rounds as NumPy's `quantile` and `median` do.
    fraction, step = positions % 1, above - below
    between = np.where(fraction < 0.5, below + step * fraction, above - step * (1 - fraction))
    between[1] = (below[1] + above[1]) / 2
    return between
