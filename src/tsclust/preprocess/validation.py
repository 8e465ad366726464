"""One pass over the samples that checks, measures and fingerprints them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.metrics.base import ValueRange
from tsclust.parallel.block import Block
from tsclust.parallel.group import Group
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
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
AHEAD = 1024
LARGEST = 1e100  # with the weights' limit, this keeps every weighted sum of squares inside float64
HEAVIEST = 1e50
MIXERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))

Place = Callable[[int, int | None], str]  # names a global row, and a column if one is given


@dataclass(frozen=True, eq=False)
class Validation:
    """`digest` stands for the values and weights, whatever the ranks. `hashes` has one for each local row."""

    value_range: ValueRange
    digest: str
    hashes: Array
    has_nan: bool


@inline
def mix(number: Any) -> Any:
    """The finaliser of SplitMix64, of a uint64 in a kernel or of an array of them outside."""
    number = (number ^ (number >> np.uint64(30))) * MIXERS[0]
    number = (number ^ (number >> np.uint64(27))) * MIXERS[1]
    return number ^ (number >> np.uint64(31))


@kernel
def _mix_in_place(numbers: Array) -> None:
    for index, number in enumerate(numbers):
        numbers[index] = mix(number)


@kernel
def _validate_rows(values: Array, keys: Array, largest: Array, smallest: Array, hashes: Array) -> int:
    """Returns how many values are NaN. A row's hash is a sum, so it adds across an attribute split."""
    columns = values.shape[1]
    missing = splat(0, np.int64, WIDTH)
    for row in range(len(values)):
        hashed = splat(0, np.uint64, WIDTH)
        for column in range(0, columns, WIDTH):
            prefetch(values, row * columns + column + AHEAD)
            stored = load_first(values, row * columns + column, columns - column, WIDTH)
            size = magnitude(stored)
            store(largest, column, larger(size, load(largest, column, WIDTH)))
            store(smallest, column, smaller(where(size > 0, size, np.inf), load(smallest, column, WIDTH)))
            is_number = stored == stored
            missing = where(is_number, missing, missing + 1)
            # Zeros of either sign, and all NaN, hash alike. Padding has the key 0 and hashes to 0.
            value = convert(where(is_number, stored + 0, np.inf), np.float64)
            bits = reinterpret(value, np.uint64) ^ load(keys, column, WIDTH)
            bits = (bits ^ (bits >> 32)) * MIXERS[0]
            bits = (bits ^ (bits >> 29)) * MIXERS[1]
            hashed = hashed + (bits ^ (bits >> 32))
        hashes[row] = total(hashed)
    return total(missing)


def validate(block: Block, place: Place) -> Validation:
    """Refuses infinities, magnitudes out of range and bad weights, but not NaN. Collective."""
    grid, columns = block.grid, len(block.columns)
    keys = np.zeros(padded(columns, WIDTH), np.uint64)
    keys[:columns] = np.arange(block.columns.start + 1, block.columns.stop + 1)
    _mix_in_place(keys)  # zero stays zero
    largest = np.zeros((grid.pool.size, len(keys) + WIDTH), block.dtype)  # no cache line is shared
    smallest = np.full_like(largest, np.inf)
    hashes, missing = np.empty(block.count, np.uint64), [0]
    for rows, values in block.chunks():

        def work(worker: int, start: int, stop: int) -> None:
            own = largest[worker], smallest[worker], hashes[rows][start:stop]
            missing.append(_validate_rows(values[start:stop], keys, *own))

        grid.pool.spread(work, len(values), 2 * len(keys))
    grid.attribute_group.allreduce(hashes)

    heaviest, lightest = check_weights(block, place)
    extremes = np.array([largest.max(axis=0)[:columns], -smallest.min(axis=0)[:columns]], np.float64)
    extremes = block.join_columns(grid.sample_group.allreduce(extremes, "max"))
    if (greatest := extremes[0].max()) > LARGEST:
        row, column = first_where(block, lambda values: np.abs(values, dtype=np.float64) > LARGEST)
        value = block.gather(np.array([row]))[0, column]
        raise UserError(f"{place(row, column)} is {value:g}. Values must be finite and within ±{LARGEST:g}.")
    if 0 < greatest < 1 / LARGEST:
        raise UserError(f"Every value is under {1 / LARGEST:g}, too small to square. Multiply the data.")

    digest = digest_of(hashes, block.weights, block.rows, grid.sample_group)
    return Validation(
        ValueRange(extremes[0], -extremes[1], heaviest, lightest),
        f"{block.sample_count}x{block.length}x{block.channels}:{digest}",
        hashes,
        any(grid.world.allgather(any(missing))),
    )


def digest_of(hashes: Array, weights: Array | None, rows: range, group: Group) -> str:
    """Stands for every rank's rows, in their order. Collective."""
    _mix_in_place(placed := np.arange(rows.start, rows.stop, dtype=np.uint64) + hashes)
    if weights is not None:
        _mix_in_place(placed := placed + weights.view(np.uint64))
    return f"{int(group.allreduce(placed.sum(keepdims=True))[0]):016x}"


def first_where(block: Block, test: Callable[[Array], Array]) -> tuple[int, int]:
    """The global row and column of the first value that passes a test, which one does. Collective."""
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
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= HEAVIEST)))):
        raise UserError(
            f"{place(rows[bad[0]], None)} has the weight {weights[bad[0]]:g}. "
            f"Weights must be numbers from 0 to {HEAVIEST:g}."
        )


def check_weights(block: Block, place: Place) -> tuple[float, float]:
    """The heaviest weight, and the lightest that is not zero. Collective."""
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


def check_distinct(block: Block, found: Validation, k: int) -> None:
    """Refuse more clusters than there are distinct samples of some weight. Collective."""
    hashes = found.hashes if block.weights is None else found.hashes[block.weights > 0]
    distinct = set(hashes[: 2 * k].tolist())
    if len(distinct) < k:
        distinct = set(np.unique(hashes).tolist())
    if block.grid.sample_group.allreduce(np.array([len(distinct)]), "max")[0] < k:
        count = len(set().union(*block.grid.sample_group.allgather(distinct)))
        if count < k:
            raise too_few_distinct(count, k, "" if block.weights is None else " with a weight above zero")


class TooFewDistinct(UserError):
    """It is raised on all ranks at once."""


def too_few_distinct(count: int, k: int, qualifier: str) -> TooFewDistinct:
    return TooFewDistinct(
        f"cluster.k is {k}, but the data has only {count} distinct sample{'s' * (count != 1)}{qualifier}. "
        f"Choose a k of at most {count}."
    )
