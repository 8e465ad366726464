"""Triangle-inequality bounds that keep a row's label between iterations without reading the row.

When a row is estimated, it gets a *gap* for each *slot*: a lower bound on how much farther the slot's
centroids are than its own. Slot s holds the centroids s, s + slots, and so on. Each centroid has its own
slot, as in Elkan, "Using the triangle inequality to accelerate k-means" (2003), unless the gaps would
outweigh half the row, or sketches make estimates cheap. Then they share slots, as in Yinyang k-means (Ding et
al., 2015).

A gap shrinks by no more than the two centroids drift, so an iteration reads only the gaps. It skips even
those until the smallest could have run out: the row's *expiry*. That is the single bound of Hamerly,
"Making k-means even faster" (2010), kept against the cluster's summed drift, its *clock* (Hamerly and
Drake, 2015). Where estimating a row costs little more than reading its gaps, only the expiry is kept.

An *epoch* is one move of the centroids, and a row is *due* if it must be estimated again. Distances are in
the unit of the quantised centroids. Every rounding is outward, by SLACK.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.distance import distance_between
from tsclust.metrics.euclidean.products import STRIP, TILE, Tile
from tsclust.simd.indexed import count_bits, gather
from tsclust.simd.jit import HAS_AVX512, inline, kernel
from tsclust.simd.lanes import (
    SQUARE,
    Vector,
    aligned,
    bits_of,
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
)

SLACK = 2e-6
FLOOR = 1e-15  # This covers underflow in float32.
EPOCHS = 256
UNPROVEN = -1.0  # This is the expiry of a near tie, whose gap is zero too.
CHEAP_PRODUCT = 8000 if HAS_AVX512 else 4000  # With fewer centroids x attributes, rows keep no gaps.
SKETCHED_SLOT = 4  # This many centroids share a slot where there are sketches.
RUN = 8  # The expiries of this many rows are tested at once.
# Row n lists the positions of the set bits of n first.
_SET_BITS = np.argsort(~np.arange(2**RUN)[:, None] >> np.arange(RUN) & 1, kind="stable").astype(np.int32)


class Bounds(NamedTuple):
    """The label and the bounds of each row."""

    labels: Array  # int32
    gaps: Array  # (rows, slots) uint16: the upper half of a float32, which rounds it down
    epochs: Array  # uint8: when the gaps were measured
    expiry: Array  # float64, on the clock of the row's cluster

    def of(self, rows: slice) -> "Bounds":
        """Return a view of some rows' bounds."""
        return Bounds(self.labels[rows], self.gaps[rows], self.epochs[rows], self.expiry[rows])


class Drift(NamedTuple):
    """Upper bounds on how far the centroids have moved."""

    since: Array  # (EPOCHS, k) float32: each centroid, since each epoch
    slot_since: Array  # (EPOCHS, slots): no centroid of the slot has moved farther
    clocks: Array  # (k,) float64: no gap of the cluster's rows has shrunk more, in all
    epoch: int

    def advanced(self, before: Array, after: Array, unit: float) -> "Drift":
        """Return the drift of the next epoch, given the (k, width) centroids before and after their move.

        It takes over this one's arrays.
        """
        _add_steps(before, after, unit, self.since, self.slot_since, self.clocks, self.epoch)
        return self._replace(epoch=self.epoch + 1)


@kernel
def _add_steps(
    before: Array, after: Array, unit: float, since: Array, slot_since: Array, clocks: Array, epoch: int
) -> None:
    """Add the length of each centroid's move to the arrays of a `Drift`."""
    # The last epoch's own entries start from zero, and so become the steps.
    steps, slot_steps = since[epoch], slot_since[epoch]
    longest = second = np.float32(0)
    for centroid in range(len(steps)):
        steps[centroid] = distance_between(before, centroid, after, centroid) / unit * (1 + SLACK) + FLOOR
        longest, second = max(longest, steps[centroid]), max(second, min(longest, steps[centroid]))
        if len(slot_steps):
            slot = centroid % len(slot_steps)
            slot_steps[slot] = max(slot_steps[slot], steps[centroid])
    for centroid in range(len(steps)):
        longest_other = second if steps[centroid] == longest else longest
        clocks[centroid] = (clocks[centroid] + steps[centroid] + longest_other) * (1 + 1e-15)
    for table in (since, slot_since):
        for earlier in range(epoch if len(slot_steps) else 0):
            for index in range(table.shape[1]):
                table[earlier, index] = (table[earlier, index] + table[epoch, index]) * np.float32(1 + SLACK)


def slot_count(k: int, columns: int, itemsize: int, spare_bytes: float, sketch_width: int) -> int:
    """Return how many gaps a row keeps within its `spare_bytes`: a multiple of STRIP, or none.

    `sketch_width` is zero without sketches. With them, several centroids share each slot: such gaps are
    read and written sooner, but prove fewer labels, so they repay only a product of twice the cost.
    """
    if k * (sketch_width // 2 or columns) < CHEAP_PRODUCT:
        return 0
    most = padded(-(-k // SKETCHED_SLOT) if sketch_width else k, STRIP)
    wanted = min(most, max(STRIP, columns * itemsize // 4 // STRIP * STRIP))
    return int(min(wanted, spare_bytes / 2)) // STRIP * STRIP


def no_bounds(count: int, k: int, slots: int) -> tuple[Bounds, Drift]:
    """Return the bounds and drift with which each of `count` rows is due."""
    bounds = Bounds(
        labels=np.zeros(count, np.int32),
        gaps=aligned((count, slots), np.uint16),
        epochs=np.zeros(count, np.uint8),
        expiry=np.full(count, UNPROVEN),
    )
    drift = Drift(
        since=np.zeros((EPOCHS, k), np.float32),
        slot_since=np.zeros((EPOCHS, slots), np.float32),
        clocks=np.zeros(k),
        epoch=0,
    )
    return bounds, drift


@inline
def _list_expired(bounds: Bounds, clocks: Array, start: int, stop: int, due: Array, count: int) -> int:
    """Append the rows whose expiry has come to `due[:count]`, and return the new count."""
    whole = stop - (stop - start) % (4 * RUN)
    for first in range(start, whole, 4 * RUN):
        expired = 0
        for part in range(0, 4 * RUN, RUN):
            now = gather(clocks, load(bounds.labels, first + part, RUN))
            expired |= bits_of(load(bounds.expiry, first + part, RUN) <= now) << part
        for part in range(0, 4 * RUN, RUN):
            bits = expired >> part & 2**RUN - 1
            store(due, count, load(_SET_BITS, bits * RUN, RUN) + (first + part))
            count += count_bits(bits)
    for row in range(whole, stop):
        due[count] = row
        count += bounds.expiry[row] <= clocks[bounds.labels[row]]
    return count


@inline
def find_due(bounds: Bounds, drift: Drift, start: int, stop: int, due: Array) -> tuple[int, int]:
    """List the rows from `start` whose label may have changed, as far as `due` has room.

    Return the row to go on from, and how many were listed. The loops have no branch to mispredict.
    """
    slots = bounds.gaps.shape[1]
    count = 0
    while start < stop and 2 * count <= len(due):
        first, end = count, min(stop, start + len(due) - count)
        count = _list_expired(bounds, drift.clocks, start, end, due, count)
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
                    moved = load(drift.slot_since, epoch * slots + slot, STRIP)
                    left = smaller(left, reinterpret(stored, np.float32) - moved)
                gap = least(left) * (1 - SLACK) - drift.since[epoch, label]
                due[np.uint64(count)] = row
                count += gap <= 0
                bounds.expiry[row] = drift.clocks[label] + gap
    return start, count


@inline
def reach_of(upper_cost: Vector) -> Vector:
    """Return an upper bound on a distance, given one on its square."""
    return square_root(larger(upper_cost, 0)) * (1 + SLACK) + FLOOR


@inline
def gap_to(lower_cost: Vector, reach: Vector) -> Vector:
    """Return a lower bound on how far a centroid lies beyond `reach`, given one on its squared distance."""
    return larger(square_root(larger(lower_cost, 0)) * (1 - SLACK) - reach, 0)


@inline
def store_gaps(
    bounds: Bounds, epoch: int, due: Array, first: int, squares: Vector, reach: Vector, tile: Tile
) -> None:
    """Store the gaps of a tile's rows. This overwrites `tile.pairs`.

    `tile.lower` has their partial costs, which lack the `squares`, and infinity for their own centroids.
    """
    for lane in range(min(TILE, len(due) - first)):
        bounds.epochs[np.uint32(due[np.uint64(first + lane)])] = epoch
    slots = bounds.gaps.shape[1]
    for strip in range(0, slots, STRIP):
        packed = splat(0, np.uint32, TILE)
        for slot in range(STRIP):
            prefetch(bounds.gaps, due[np.uint64(min(first + TILE + slot, len(due) - 1))] * slots + strip)
            rival = splat(np.inf, np.float32, TILE)
            centroid = strip + slot
            while centroid < len(tile.lower):
                rival = smaller(rival, load(tile.lower, centroid * TILE, TILE))
                centroid += slots
            gaps = gap_to(squares + rival, reach) if strip + slot < len(tile.lower) else rival
            packed = (packed >> 16) + (reinterpret(gaps, np.uint32) & 0xFFFF0000)  # two slots make a pair
            store(tile.pairs, slot // 2 * TILE, reinterpret(packed, np.int32))
        for lane in range(0, TILE, SQUARE):
            transpose(tile.pairs, lane, TILE, tile.pairs, SQUARE * (TILE + lane), SQUARE)
        for lane in range(min(TILE, len(due) - first)):
            row_gaps = reinterpret(load(tile.pairs, SQUARE * (TILE + lane), SQUARE), np.uint16)
            store(bounds.gaps, due[np.uint64(first + lane)] * slots + strip, row_gaps)
