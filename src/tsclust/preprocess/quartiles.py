"""Exact quartiles over all ranks, equal to NumPy's, without sorting or moving more than a few values.

Keys made of the floats' bits order like the floats. A pass counts the keys below a *range* and in its equal
parts, and the merged counts say which part, or which side, is the next range. The first ranges are guessed
from some rows. Once the ranges hold few keys, a last pass gathers those.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.preprocess.folding import TILE_ROWS, WIDTH, by_fold, load_strip, repeated, stride_for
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

SHARES = np.array([[0.25], [0.5], [0.75]])
MOST_PARTS, MOST_COUNTERS = 256, 2**21
GUESSED_VALUES = 2**19
WORD_ROWS = 64 // WIDTH  # whose hits share a word: each word costs a mispredicted branch
FEW_KEYS, MANY_KEYS = 2**14, 2**21  # between these, one key in SPARSE is gathered sooner than counted again
SPARSE = 128

Scan = Callable[[Callable[[int, Array], None]], object]  # calls `add(worker, values)` for all local rows


class _Ranges(NamedTuple):
    """Keys, (3, columns). Both ends belong to a range. NaN has the greatest key, which none includes."""

    starts: Array
    lasts: Array


class _Seen(NamedTuple):
    """What one thread has found around the ranges. All is flat. A *slot* is a range of a folded column."""

    numbers: Array  # (columns,): how many values are not NaN
    below: Array  # (2, slots): how many keys are below the start, and at it, which may be very many
    following: Array  # the least key above
    counts: Array  # (slots, parts), where no parts means that the keys are gathered
    tile: Array  # (TILE_ROWS, WIDTH) keys: working space


@inline
def _load_tile(values: Array, first: int, stride: int, column: int, seen: _Seen) -> int:
    """The keys of a strip, padded to whole words. Returns how many there are."""
    greatest, size = np.iinfo(seen.tile.dtype).max, 0
    numbers = load(seen.numbers, column, WIDTH)
    for index in range(first + column, min(first + TILE_ROWS * stride, len(values)), stride):
        prefetch(values, index + 2 * WIDTH)
        value = load_strip(values, index, stride - column)
        key, numbers = reinterpret(value, seen.tile.dtype), where(value == value, numbers + 1, numbers)
        key = where(key < 0, key ^ greatest, key)  # negative floats are stored in falling order
        store(seen.tile, size, where(value == value, key, greatest))
        size += WIDTH
    store(seen.numbers, column, numbers)
    while size % (WORD_ROWS * WIDTH):
        store(seen.tile, size, (load(seen.tile, 0, WIDTH) & 0) + greatest)
        size += WIDTH
    return size


@kernel
def _sift(values: Array, stride: int, ranges: _Ranges, shifts: Array, seen: _Seen, hits: Array) -> int:
    """The ranges and the shifts are by slot. `hits` takes the slots and keys that are gathered."""
    width, parts, count = len(seen.numbers), len(seen.counts) // len(shifts), 0
    for first in range(0, len(values), TILE_ROWS * stride):
        for column in range(0, stride, WIDTH):
            size = _load_tile(values, first, stride, column, seen)
            for slots in range(column, len(shifts), width):
                start, last = load(ranges.starts, slots, WIDTH), load(ranges.lasts, slots, WIDTH)
                below, level, following = start ^ start, start ^ start, load(seen.following, slots, WIDTH)
                for word in range(0, size, WORD_ROWS * WIDTH):
                    found = 0
                    for row in range(WORD_ROWS):
                        keys = load(seen.tile, word + row * WIDTH, WIDTH)
                        below = where(keys < start, below + 1, below)
                        level = where(keys == start, level + 1, level)
                        following = where(last < keys, smaller(keys, following), following)
                        found |= (bits_of(start < keys) & bits_of(keys <= last)) << row * WIDTH
                    while found:
                        place, found = lowest_bit(found), found & (found - 1)
                        slot, key = np.uint64(slots + (place & WIDTH - 1)), seen.tile[np.uint64(word + place)]
                        if parts:
                            part = np.uint64(np.int64(key) - ranges.starts[slot]) >> shifts[slot]
                            seen.counts[slot * np.uint64(parts) + part] += 1
                        else:
                            hits[0, count], hits[1, count], count = slot, key, count + 1
                store(seen.following, slots, following)
                for index, counted in (slots, below), (slots + len(shifts), level):
                    store(seen.below, index, load(seen.below, index, WIDTH) + convert(counted, np.int64))
    return count


class _Search:
    """For the key at or below each quartile. Methods are collective."""

    def __init__(self, block: Block, scan: Scan, columns: int) -> None:
        self._grid, self._scan, self._columns = block.grid, scan, columns
        self._integer = np.iinfo(f"i{block.dtype.itemsize}")
        self.everything = _Ranges(
            *(np.full((3, columns), end) for end in (self._integer.min, self._integer.max - 1))
        )

    def flipped(self, bits: Array) -> Array:
        """Floats' bits to keys, and back."""
        return np.where(bits < 0, bits ^ self._integer.max, bits).astype(self._integer.dtype, copy=False)

    def guessed(self, rows: Array) -> _Ranges:
        """Three standard errors around the quartiles of some rows. Not collective."""
        values = np.ascontiguousarray(rows.reshape(-1, self._columns).T)
        keys = np.sort(self.flipped(np.where(np.isnan(values), np.nan, values).view(self._integer.dtype)))
        counts, error = np.count_nonzero(values == values, axis=1), np.sqrt(SHARES * (1 - SHARES) / len(rows))
        ends = []
        for share, farthest in zip((SHARES - 3 * error, SHARES + 3 * error), self.everything, strict=True):
            found = keys[np.arange(self._columns), (share.clip(0, 1) * (counts - 1)).astype(np.int64)]
            ends.append(np.where((share > 0) & (share < 1) & (counts > 0), found, farthest))
        return _Ranges(*ends)

    def narrowed(self, ranges: _Ranges, parts: int) -> tuple[_Ranges, int]:
        """Ranges that hold the wanted keys, and how many keys lie in those that are not yet single."""
        (starts, lasts), group = ranges, self._grid.sample_group
        shifts = (
            (np.frexp((lasts - starts).view(np.uint64))[1] - parts.bit_length() + 1).clip(0).astype(np.int64)
        )
        numbers, (below, level), shares, _ = self._pass(ranges, shifts, parts)
        own = np.reshape(reduce(operator.iadd, (seen.counts for seen in shares)), (3, -1, parts))
        folds = own[:, : stride_for(self._columns)].reshape(3, -1, self._columns, parts)
        counts = group.allreduce(folds.sum(axis=1))
        counts[..., 0] += level
        ranks, ends = ((numbers - 1) * SHARES).astype(np.int64) - below, counts.cumsum(axis=2)
        part = np.count_nonzero(ends[..., :-1] <= ranks[..., None], axis=2)
        start, sides = starts + (part << shifts), [ranks < 0, ranks >= ends[..., -1]]
        last = start + np.minimum(((1 << shifts) - 1).view(np.uint64), (lasts - start).view(np.uint64)).view(
            np.int64
        )
        start = np.select(sides, [self.everything.starts, lasts + 1], start)
        last = np.select(sides, [starts - 1, self.everything.lasts], last)
        held = np.take_along_axis(counts, part[..., None], axis=2)[..., 0]
        held = np.select(sides, [below, numbers - below - ends[..., -1]], held)
        return _Ranges(start, last), int(held[start < last].sum())

    def gathered(self, ranges: _Ranges) -> tuple[Array, Array]:
        """The keys on either side of each quartile, (2, 3, columns), and its position among the keys."""
        starts, group = ranges.starts, self._grid.sample_group
        numbers, below, shares, hits = self._pass(ranges, starts * 0, 0)
        following = by_fold(
            np.array([seen.following for seen in shares]).reshape(len(shares), 3, -1), self._columns
        )
        following = group.allreduce(following.min(axis=(0, 2)), "min")
        slots, keys = np.concatenate(group.allgather(hits), axis=1)
        slots = repeated(np.arange(starts.size).reshape(starts.shape)).ravel()[slots]
        order, held = np.argsort(keys), np.bincount(slots, minlength=starts.size).reshape(starts.shape)
        by_slot = np.sort(slots[order] << 32 | np.arange(len(order))) & 0xFFFFFFFF
        positions = (numbers - 1) * SHARES
        ranks = np.array([np.floor(positions), np.ceil(positions)], np.int64) - below.sum(axis=0)
        places = held.cumsum().reshape(held.shape) - held + ranks
        found = keys[order[by_slot.take(places, mode="clip")]] if len(keys) else 0
        return np.select([ranks < 0, ranks >= held], [starts, following], found), positions

    def _pass(self, ranges: _Ranges, shifts: Array, parts: int) -> tuple[Array, Array, list[_Seen], Array]:
        """All ranks' `numbers` and `below`, and this rank's findings and hits."""
        dtype, stride = self._integer.dtype, stride_for(self._columns)
        flat = _Ranges(*(repeated(end).astype(dtype).ravel() for end in ranges))
        shifts, slots, hits = (
            repeated(shifts).ravel().view(np.uint64),
            len(flat.starts),
            [np.empty((2, 0), dtype)],
        )
        shares = [
            _Seen(
                np.zeros(slots // 3, np.int64),
                np.zeros(2 * slots, np.int64),
                np.full(slots, self._integer.max, dtype),
                np.zeros(slots * parts, np.int64),
                np.empty(TILE_ROWS * WIDTH, dtype),
            )
            for _ in range(self._grid.pool.size)
        ]

        def add(worker: int, values: Array) -> None:
            room = np.empty((2, 0 if parts else 3 * values.size), dtype)
            hits.append(room[:, : _sift(values.ravel(), stride, flat, shifts, shares[worker], room)].copy())

        self._scan(add)
        found = np.array([np.append(seen.numbers, seen.below).reshape(7, -1) for seen in shares])
        found = self._grid.sample_group.allreduce(by_fold(found, self._columns).sum(axis=(0, 2)))
        return found[0], found[1:].reshape(2, 3, -1), shares, np.concatenate(hits, axis=1)


def quartiles(block: Block, scan: Scan, shaped: Callable[[Array], Array], columns: int) -> Array:
    """(3, columns) of the values that are not NaN, seen as rows of `columns`. Collective.

    `shaped` takes any of the block's rows to values like those that the scan shows.
    """
    width = shaped(np.empty((0, block.width), block.dtype)).shape[1]
    search, size = _Search(block, scan, columns), block.sample_count * width
    ranges, held = search.everything, 3 * size
    few = min(max(FEW_KEYS, size // SPARSE, 3 * columns), MANY_KEYS)
    if held > few:
        count = max(
            1, min(GUESSED_VALUES // max(block.width, width), int(block.sample_count ** (2 / 3)), 2**14)
        )
        rows = block.gather(np.sort(np.random.default_rng(0).integers(block.sample_count, size=count)))
        with np.errstate(all="ignore"):  # the scan refuses a bad value
            ranges = search.guessed(shaped(rows.astype(block.dtype)))
    parts = 2 ** max(
        3, min(MOST_PARTS, MOST_COUNTERS // (3 * columns), size // columns // 8).bit_length() - 1
    )
    while held > few:
        ranges, held = search.narrowed(ranges, parts)
    keys, positions = search.gathered(ranges)
    (below, above), share = search.flipped(keys).view(block.dtype).astype(np.float64), positions % 1
    between = np.where(share < 0.5, below + (above - below) * share, above - (above - below) * (1 - share))
    between[1] = (below[1] + above[1]) / 2  # as NumPy's `median` rounds
    return between
