"""Validates the samples in one pass, which also measures their range and hashes them.

The hashes, which use the finaliser of SplitMix64 (Steele, Lea and Flood, 2014), give the digest of the data,
and tell whether it has k distinct samples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.metrics.base import ValueRange
from tsclust.parallel.block import Block
from tsclust.parallel.group import Group
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    bits_of,
    convert,
    larger,
    load,
    load_first,
    magnitude,
    padded,
    prefetch,
    reinterpret,
    smaller,
    splat,
    store,
    total,
    where,
)

WIDTH = 16
RUN = 8  # The extremes stay in registers for this many rows.
AHEAD = 1024  # values between the one that is read and the one that is prefetched
LARGEST = 1e100  # with the weights' limit, this keeps every weighted sum of squares inside float64
HEAVIEST = 1e50
VALUE_LIMITS = f"Values must be finite and within ±{LARGEST:g}"
SIGNS = np.array([[1.0], [-1.0], [1.0]])  # With these, all three extremes of a column are minima.
MIXERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))

Place = Callable[[int, int | None], str]  # names a global row, and a column if one is given


@dataclass(frozen=True, eq=False)
class Validation:
    """What `validate` found. `digest` hashes all values and weights, and `hashes` each local row.

    `extremes` are each column's least and greatest value, (2, width).
    """

    value_range: ValueRange
    extremes: Array
    digest: str
    hashes: Array
    has_nan: bool


@inline
def mix(number: Any) -> Any:
    """Return the SplitMix64 finaliser of a uint64 in a kernel, or of an array of them outside."""
    number = (number ^ (number >> np.uint64(30))) * MIXERS[0]
    number = (number ^ (number >> np.uint64(27))) * MIXERS[1]
    return number ^ (number >> np.uint64(31))


@kernel
def _mix_in_place(numbers: Array) -> None:
    for index, number in enumerate(numbers):
        numbers[index] = mix(number)


@inline
def _note_extremes(values: Array, first: int, last: int, extremes: Array) -> int:
    """Update the extremes with the rows from `first` to `last`. Return a nonzero number if any has NaN."""
    columns, stride, missing = values.shape[1], extremes.shape[1], 0
    for column in range(0, columns, WIDTH):
        least, greatest = load(extremes, column, WIDTH), load(extremes, stride + column, WIDTH)
        smallest = load(extremes, 2 * stride + column, WIDTH)
        for row in range(first, last):
            stored = load_first(values, row * columns + column, columns - column, WIDTH)
            size = magnitude(stored)
            least, greatest = smaller(stored, least), larger(stored, greatest)
            smallest = smaller(where(size > 0, size, np.inf), smallest)
            missing |= bits_of(stored == stored) ^ (1 << WIDTH) - 1
        store(extremes, column, least)
        store(extremes, stride + column, greatest)
        store(extremes, 2 * stride + column, smallest)
    return missing


@kernel
def _validate_rows(values: Array, keys: Array, extremes: Array, hashes: Array) -> bool:
    """Update each column's extremes, hash the rows, and return whether any value is NaN.

    The rows of `extremes` are the least value, the greatest, and the smallest magnitude above zero. A row's
    hash is a sum over its columns, so it adds across an attribute split.
    """
    columns, missing = values.shape[1], 0
    for first in range(0, len(values), RUN):
        last = min(first + RUN, len(values))
        for row in range(first, last):
            hashed = splat(0, np.uint64, WIDTH)
            for column in range(0, columns, WIDTH):
                prefetch(values, row * columns + column + AHEAD)
                stored = load_first(values, row * columns + column, columns - column, WIDTH)
                # Zeros of either sign, and all NaN, hash alike. Padding has the key 0 and hashes to 0.
                value = convert(smaller(stored + 0, np.inf), np.float64)
                bits = reinterpret(value, np.uint64) ^ load(keys, column, WIDTH)
                bits = (bits ^ (bits >> 32)) * MIXERS[0]
                bits = (bits ^ (bits >> 29)) * MIXERS[1]
                hashed = hashed + (bits ^ (bits >> 32))
            hashes[row] = total(hashed)
        missing |= _note_extremes(values, first, last, extremes)
    return missing != 0


def validate(block: Block, place: Place) -> Validation:
    """Refuse infinities, magnitudes out of range and bad weights, but not NaN. Collective."""
    grid = block.grid
    columns = len(block.columns)
    keys = np.zeros(padded(columns, WIDTH), np.uint64)
    keys[:columns] = np.arange(block.columns.start + 1, block.columns.stop + 1)
    _mix_in_place(keys)  # zero stays zero
    found = np.empty((grid.pool.size, 3, len(keys) + WIDTH), block.dtype)  # no cache line is shared
    found[:] = SIGNS * np.inf
    hashes = np.empty(block.count, np.uint64)
    nan_flags = [False]
    for rows, values in block.chunks():

        def work(worker: int, start: int, stop: int) -> None:
            own_hashes = hashes[rows][start:stop]
            nan_flags.append(_validate_rows(values[start:stop], keys, found[worker], own_hashes))

        grid.pool.spread(work, len(values), 2 * len(keys))
    grid.attribute_group.allreduce(hashes)

    heaviest, lightest = check_weights(block, place)
    minima = (SIGNS * found[..., :columns]).min(axis=0)
    extremes = SIGNS * block.join_columns(grid.sample_group.allreduce(minima, "min"))
    largest = np.abs(np.maximum(-extremes[0], extremes[1]).clip(min=0))
    if (greatest := largest.max()) > LARGEST:
        row, column = first_where(block, lambda values: np.abs(values, dtype=np.float64) > LARGEST)
        value = block.gather(np.array([row]))[0, column]
        raise UserError(f"{place(row, column)} is {value:g}. {VALUE_LIMITS}.")
    if 0 < greatest < 1 / LARGEST:
        raise UserError(f"Every value is under {1 / LARGEST:g}, too small to square. Multiply the data.")

    digest = digest_of(hashes, block.weights, block.rows, grid.sample_group)
    return Validation(
        value_range=ValueRange(largest, extremes[2], heaviest, lightest),
        extremes=extremes[:2],
        digest=f"{block.sample_count}x{block.length}x{block.channels}:{digest}",
        hashes=hashes,
        has_nan=grid.world.any(any(nan_flags)),
    )


def digest_of(hashes: Array, weights: Array | None, rows: range, group: Group) -> str:
    """Return one hash of every rank's rows, which depends on their order but not on the ranks. Collective."""
    placed = np.arange(rows.start, rows.stop, dtype=np.uint64) + hashes
    _mix_in_place(placed)
    if weights is not None:
        placed += weights.view(np.uint64)
        _mix_in_place(placed)
    return f"{int(group.allreduce(placed.sum(keepdims=True))[0]):016x}"


def first_where(block: Block, test: Callable[[Array], Array]) -> tuple[int, int]:
    """Return the global row and column of the first value that passes a test. One must. Collective."""
    step = max(1, 2**20 // len(block.columns))
    pieces = (
        (block.rows.start + rows.start + start, test(values[start : start + step]))
        for rows, values in block.chunks()
        for start in range(0, len(values), step)
    )
    first = (block.sample_count, 0)
    for start, passed in pieces:
        if passed.any():
            row, column = divmod(int(passed.argmax()), passed.shape[1])
            first = (start + row, block.columns.start + column)
            break
    return min(block.grid.world.allgather(first))


def check_each_weight(weights: Array, rows: range, place: Place) -> None:
    """Refuse a weight of the given global rows that is negative, too large or NaN."""
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= HEAVIEST)))):
        raise UserError(
            f"{place(rows[bad[0]], None)} has the weight {weights[bad[0]]:g}. "
            f"Weights must be numbers from 0 to {HEAVIEST:g}."
        )


def check_weights(block: Block, place: Place) -> tuple[float, float]:
    """Check the weights. Return the heaviest, and the lightest that is not zero. Collective."""
    weights = block.weights
    if weights is None:
        return 1.0, 1.0
    with block.grid.world.agreed():
        check_each_weight(weights, block.rows, place)
    extremes = np.array([weights.max(initial=0), -weights.min(initial=np.inf, where=weights > 0)])
    heaviest, lightest = block.grid.sample_group.allreduce(extremes, "max")
    if heaviest < 1 / HEAVIEST:
        raise UserError("Every sample weight is zero, or nearly. Give some samples a weight above zero.")
    if -lightest < heaviest / HEAVIEST:
        raise UserError(
            f"The sample weight {-lightest:g} is too small to count beside {heaviest:g}. "
            f"Set weights under {heaviest / HEAVIEST:g} to zero."
        )
    return float(heaviest), float(-lightest)


def check_distinct(block: Block, validation: Validation, k: int) -> None:
    """Refuse more clusters than there are distinct samples of some weight. Collective."""
    hashes = validation.hashes if block.weights is None else validation.hashes[block.weights > 0]
    size = 2 * k
    while len(distinct := np.unique(hashes[:size])) < k and size < len(hashes):
        size *= 8
    group = block.grid.sample_group
    if group.any(len(distinct) >= k):
        return
    count = count_distinct(distinct, k, group)
    if count < k:
        raise too_few_distinct(count, k, "" if block.weights is None else " with a weight above zero")


def count_distinct(hashes: Array, enough: int, group: Group) -> int:
    """Return how many distinct hashes all ranks have, or at least `enough` if they have so many. Collective.

    In each round the ranks merge a hash table of `enough` slots, in which the greatest hash wins its slot.
    The winners are counted and withdrawn. The fullest slot decides the rounds: about log(`enough`).
    """
    left = (hashes >> np.uint64(1)).astype(np.int64)  # so that -1 can mark an empty slot
    count = 0
    while count < enough:
        table = np.full(enough, -1, np.int64)
        np.maximum.at(table, left % enough, left)
        winners = int(np.count_nonzero(group.allreduce(table, "max") >= 0))
        if not winners:
            break
        count += winners
        left = left[table[left % enough] != left]
    return count


class TooFewDistinct(UserError):
    """There are more clusters than distinct samples. It is raised on all ranks at once."""


def too_few_distinct(count: int, k: int, qualifier: str) -> TooFewDistinct:
    """Return the error for `count` distinct samples. The `qualifier` says in what sense they are distinct."""
    noun = "sample" if count == 1 else "samples"
    return TooFewDistinct(
        Key("cluster.k"),
        f" is {k}, but the data has only {count} distinct {noun}{qualifier}. Ask for no more, as with ",
        Remedy({"cluster.k": count}),
        ".",
    )
