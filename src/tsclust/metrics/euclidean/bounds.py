"""Bounds that carry a row's label from one iteration to the next without looking at the row.

When a row is estimated, it gets a *gap* for each *slot*: at least how much farther the slot's centroids
are than its own. Slot s holds the centroids s, s + slots, ...; each centroid has its own slot unless
the gaps would outweigh half the row. By the triangle inequality a gap shrinks by no more than the two
centroids drift, so an iteration only reads the gaps. It skips even those until the smallest could have
run out: the row's *expiry*. Where estimating a row costs little more than reading gaps, none are kept.

Distances are in the panels' unit. Every rounding is outward, by SLACK.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.distance import distance_between
from tsclust.metrics.euclidean.products import STRIP, TILE, Tile
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    SQUARE,
    Vector,
    aligned,
    convert,
    larger,
    least,
    load,
    padded,
    prefetch,
    reinterpret,
    smaller,
    splat,
    square_root,
    store,
    transpose,
    where,
)

SLACK = 2e-6
FLOOR = 1e-15  # covers underflow in float32
EPOCHS = 256
UNPROVEN = -1.0  # the expiry of a near tie, which has a gap of zero too
CHEAP_PRODUCT = 4000  # centroids x attributes


class Bounds(NamedTuple):
    """One entry a row."""

    labels: Array  # int32
    gaps: Array  # (rows, slots) uint16: the upper half of a float32, which rounds it down
    epochs: Array  # uint8: when the gaps were measured
    expiry: Array  # float64, on the clock of the row's cluster

    def of(self, rows: slice) -> "Bounds":
        return Bounds(self.labels[rows], self.gaps[rows], self.epochs[rows], self.expiry[rows])


class Drift(NamedTuple):
    """How far the centroids have moved."""

    since: Array  # (EPOCHS, k) float32: each centroid, since each epoch
    slot_since: Array  # (EPOCHS, slots): no centroid of the slot has moved farther
    clocks: Array  # (k,) float64: no gap of the cluster's rows has shrunk more, in all
    epoch: int

    def advanced(self, before: Array, after: Array, unit: float) -> "Drift":
        """The next epoch, once the centroids have moved. It takes over this one's arrays."""
        _add_steps(before, after, unit, *self)
        return Drift(self.since, self.slot_since, self.clocks, self.epoch + 1)


@kernel
def _add_steps(
    before: Array, after: Array, unit: float, since: Array, slot_since: Array, clocks: Array, epoch: int
) -> None:
    # The last epoch's own entries start from zero, and so become the steps.
    steps, slot_steps, longest = since[epoch], slot_since[epoch], np.float32(0)
    for centroid in range(len(steps)):
        steps[centroid] = distance_between(before, centroid, after, centroid) / unit * (1 + SLACK) + FLOOR
        longest = max(longest, steps[centroid])
        if len(slot_steps):
            slot = centroid % len(slot_steps)
            slot_steps[slot] = max(slot_steps[slot], steps[centroid])
    for centroid in range(len(steps)):
        clocks[centroid] = (clocks[centroid] + steps[centroid] + longest) * (1 + 1e-15)
    for table in (since, slot_since):
        for earlier in range(epoch if len(slot_steps) else 0):
            for index in range(table.shape[1]):
                table[earlier, index] = (table[earlier, index] + table[epoch, index]) * np.float32(1 + SLACK)


def slot_count(k: int, columns: int, itemsize: int, spare_bytes: float) -> int:
    if k * columns < CHEAP_PRODUCT:
        return 0
    wanted = min(padded(k, STRIP), max(STRIP, columns * itemsize // 4 // STRIP * STRIP))
    return int(min(wanted, spare_bytes / 2)) // STRIP * STRIP


def no_bounds(count: int, k: int, slots: int) -> tuple[Bounds, Drift]:
    """The state in which every row is due."""
    rows = np.zeros(count, np.int32), aligned((count, slots), np.uint16), np.zeros(count, np.uint8)
    since = np.zeros((EPOCHS, k), np.float32), np.zeros((EPOCHS, slots), np.float32)
    return Bounds(*rows, np.full(count, UNPROVEN)), Drift(*since, np.zeros(k), 0)


@kernel
def find_due(bounds: Bounds, drift: Drift, start: int, stop: int, due: Array) -> tuple[int, int]:
    """List the rows from `start` whose label may have changed, as far as `due` has room.

    Returns the row to go on from, and how many were listed. The loops have no branch to mispredict.
    """
    slots = bounds.gaps.shape[1]
    count = 0
    while start < stop and 2 * count <= len(due):
        first, end = count, min(stop, start + len(due) - count)
        for each in range(np.uint64(start), np.uint64(end)):  # unsigned: numba then tests no index for a sign
            due[np.uint64(count)] = each
            count += bounds.expiry[each] <= drift.clocks[np.uint32(bounds.labels[each])]
        start = end
        if slots and drift.epoch:
            expired, count = count, first
            for index in range(first, expired):
                ahead = due[min(index + 16, expired - 1)] * slots
                row = np.uint64(due[index])
                label, epoch = np.uint32(bounds.labels[row]), bounds.epochs[row]
                left = splat(np.inf, np.float32, STRIP)
                for slot in range(0, slots, STRIP):
                    prefetch(bounds.gaps, ahead + slot)
                    stored = convert(load(bounds.gaps, np.int64(row) * slots + slot, STRIP), np.uint32) << 16
                    shrunk = reinterpret(stored, np.float32) - load(
                        drift.slot_since, epoch * slots + slot, STRIP
                    )
                    left = smaller(left, shrunk)
                gap = least(left) * (1 - SLACK) - drift.since[epoch, label]
                due[np.uint64(count)] = row
                count += gap <= 0
                bounds.expiry[row] = drift.clocks[label] + gap
    return start, count


@inline
def reach_of(upper_cost: Vector) -> Vector:
    return square_root(larger(upper_cost, 0)) * (1 + SLACK) + FLOOR


@inline
def gap_to(lower_cost: Vector, reach: Vector) -> Vector:
    return larger(square_root(larger(lower_cost, 0)) * (1 - SLACK) - reach, 0)


@inline
def store_gaps(bounds: Bounds, due: Array, first: int, labels: Vector, reach: Vector, tile: Tile) -> None:
    """Store the gaps of a tile's rows, from `tile.lower`. It reuses the product's working arrays."""
    slots = bounds.gaps.shape[1]
    for strip in range(0, slots, STRIP):
        packed = splat(0, np.uint32, TILE)
        for slot in range(STRIP):
            prefetch(bounds.gaps, due[np.uint64(min(first + TILE + slot, len(due) - 1))] * slots + strip)
            rival = splat(np.inf, np.float32, TILE)
            centroid = strip + slot
            while centroid < len(tile.lower):
                rival = smaller(
                    rival, where(labels == centroid, np.inf, load(tile.lower, centroid * TILE, TILE))
                )
                centroid += slots
            gaps = gap_to(rival, reach) if strip + slot < len(tile.lower) else rival
            packed = (packed >> 16) + (reinterpret(gaps, np.uint32) & 0xFFFF0000)  # two slots make a pair
            store(tile.pairs, slot // 2 * TILE, reinterpret(packed, np.int32))
        for lane in range(0, TILE, SQUARE):
            transpose(tile.pairs, lane, TILE, tile.pairs, SQUARE * (TILE + lane), SQUARE)
        for lane in range(min(TILE, len(due) - first)):
            row_gaps = reinterpret(load(tile.pairs, SQUARE * (TILE + lane), SQUARE), np.uint16)
            store(bounds.gaps, due[np.uint64(first + lane)] * slots + strip, row_gaps)
