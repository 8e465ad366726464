"""Screens the int16 estimates for the centroids that may be a row's cheapest once duals are added.

It keeps one bound a row, in the manner of Hamerly (2010), where `pruning` keeps one a pair: a Euclidean pair
is estimated sooner than its bound is read. A row with one candidate gets a *margin*: how much less it costs
there, at the highest dual, than S, its least cost elsewhere at the lowest duals. It is not estimated again
until that may have run out. A centroid that moves by e changes a cost w d^2 by at most w (2 d e + e^2), and
for the costs that matter 2 w d is at most 2 sqrt(w (S - the least dual)): the row's *slope*.

Estimates and duals are added in float32, in a unit for each row in which neither overflows. Duals are first
lowered by SLACK of themselves, and sums afterwards, which is more than the few roundings can add. FLOOR
covers underflow.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.assigner import Candidates
from tsclust.metrics.euclidean.bounds import SLACK
from tsclust.metrics.euclidean.nearest import queue
from tsclust.metrics.euclidean.products import (
    TILE,
    QuantisedCentroids,
    Rows,
    Tile,
    lower_cost,
    multiply,
    row_terms,
    tile_rows,
    upper_cost,
)
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import (
    Vector,
    bits_of,
    convert,
    larger,
    load,
    load_first,
    lowest_bit,
    magnitude,
    multiply_add,
    reinterpret,
    smaller,
    splat,
    square_root,
    store,
    where,
)

EPOCHS = 64
RUN = 64  # centroids, one a bit
FLOOR = 1e-36
LARGEST_DUAL = 1e25  # in a row's unit


class Margins(NamedTuple):
    """Each array has one entry a row."""

    labels: Array  # int32
    epochs: Array  # uint8: when the margin was measured
    amounts: Array
    slopes: Array

    def of(self, rows: slice) -> "Margins":
        return Margins(
            labels=self.labels[rows],
            epochs=self.epochs[rows],
            amounts=self.amounts[rows],
            slopes=self.slopes[rows],
        )


class Duals(NamedTuple):
    """The range of each cluster's dual. An *epoch* lasts while the duals and the centroids stay the same."""

    lowest: Array  # (k,)
    highest: Array
    epoch: int
    largest: float  # of the lowest duals' magnitudes
    shares: Array  # float32: the lowest duals over that, lowered

    @staticmethod
    def of(lowest: Array, highest: Array, epoch: int) -> "Duals":
        largest = float(np.abs(lowest).max(initial=0))
        shares = lowest / (largest or 1.0)
        lowered = (shares - SLACK * np.abs(shares) - FLOOR).astype(np.float32)
        return Duals(lowest=lowest, highest=highest, epoch=epoch, largest=largest, shares=lowered)


class PenalisedBounds:
    """The rows' margins, and how the centroids and duals have changed since each was measured."""

    def __init__(self, count: int, centroids: Array) -> None:
        self.margins = Margins(
            labels=np.zeros(count, np.int32),
            epochs=np.zeros(count, np.uint8),
            amounts=np.zeros(count),
            slopes=np.zeros(count),
        )
        self.centroids = centroids.copy()
        self.duals = Duals.of(np.empty(0), np.empty(0), -1)
        self._lowest, self._highest, self._travelled = np.zeros((3, EPOCHS, len(centroids)))

    def advance(self, centroids: Array, lowest: Array, highest: Array) -> None:
        """Start an epoch, unless nothing has changed."""
        if all(map(np.array_equal, (lowest, highest, centroids), (*self.duals[:2], self.centroids))):
            return
        epoch = (self.duals.epoch + 1) % EPOCHS
        if epoch == 0:
            self.margins.amounts[:] = 0
        self._travelled[:epoch] += np.linalg.norm(centroids - self.centroids, axis=1) * (1 + SLACK)
        self._lowest[epoch], self._highest[epoch], self._travelled[epoch] = lowest, highest, 0
        self.centroids, self.duals = centroids.copy(), Duals.of(lowest, highest, epoch)
        lows, highs, travelled = (
            table[: epoch + 1] for table in (self._lowest, self._highest, self._travelled)
        )
        # By epoch and label: what a margin can have lost to moves, and to duals and their rounding.
        self._drifts = travelled + travelled.max(axis=1, keepdims=True)
        rounding = 1e-14 * max(highs.max(), -lows.min())
        self._losses = highest - highs + (lows - lowest).max(axis=1, keepdims=True) + rounding

    def due(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """Return the rows whose margin may have run out, and their weights."""
        found = np.empty_like(rows), np.empty_like(weights)
        count = _find_due(self.margins, self._drifts, self._losses, rows, weights, *found)
        return found[0][:count], found[1][:count]

    def candidates(self, rows: Array, near: Array, clusters: Array, costs: Array) -> Candidates:
        """Return the candidates once the due rows have their margins. `near` holds the pairs' local rows."""
        first, stop = rows[0], rows[-1] + 1
        if stop - first == len(rows):
            return Candidates(self.margins.labels[first:stop].copy(), near - first, clusters, costs)
        places = np.empty(stop - first, np.int32)
        places[rows - first] = np.arange(len(rows))
        return Candidates(self.margins.labels.take(rows), places.take(near - first), clusters, costs)


@kernel
def _find_due(
    margins: Margins,
    drifts: Array,
    losses: Array,
    rows: Array,
    weights: Array,
    due: Array,
    due_weights: Array,
) -> int:
    count = 0
    for place in range(len(rows)):
        row = np.uint32(rows[place])
        epoch, label, margin = margins.epochs[row], np.uint32(margins.labels[row]), margins.amounts[row]
        drift = drifts[epoch, label]
        needed = (margins.slopes[row] + weights[place] * drift) * drift + losses[epoch, label]
        due[np.uint32(count)], due_weights[np.uint32(count)] = row, weights[place]
        count += not ((margin > 0) & (margin > needed))  # no branch to mispredict
    return count


@inline
def _within(costs: Array, centroid: int, limit: Vector) -> int:
    return bits_of(reinterpret(load(costs, centroid * TILE, TILE), np.float32) <= limit)


@inline
def _queue_within(
    costs: Array, k: int, limit: Vector, lanes: int, due: Array, first: int, pairs: Array, count: int
) -> int:
    """List some lanes' pairs within the limit. Finding the centroids that have any takes no branch."""
    for start in range(0, k, RUN):
        listed = 0
        for centroid in range(start, min(start + RUN, k)):
            listed |= int(_within(costs, centroid, limit) & lanes != 0) << centroid - start
        while listed:
            centroid, listed = start + lowest_bit(listed), listed & (listed - 1)
            count = queue(_within(costs, centroid, limit) & lanes, due, first, centroid, pairs, count)
    return count


@kernel
def list_candidates(
    rows: Rows,
    due: Array,
    weights: Array,
    quantised: QuantisedCentroids,
    duals: Duals,
    margins: Margins,
    tile: Tile,
    numbers: Array,
    products: Array,
    is_multiplied: bool,
    pairs: Array,
) -> tuple[int, int]:
    """Give the due rows their margins, and list the candidates of those with none, while `pairs` has room.

    `numbers` has room for two a lane. Returns how many rows are done, and how many pairs there are.
    """
    k, count, floor = len(quantised.lengths), 0, min(duals.lowest)
    for first in range(0, len(due), TILE):
        if count + k * TILE > pairs.shape[1]:
            return first, count
        own, filled = products[min(first // TILE, len(products) - 1)], min(TILE, len(due) - first)
        if not is_multiplied:
            multiply(rows, due, first, quantised, tile, own)
        terms = row_terms(rows, tile_rows(due, first), quantised)
        weight = load_first(weights, first, filled, TILE)
        scale = weight * (quantised.unit * quantised.unit)
        unit = larger(scale, duals.largest / LARGEST_DUAL + 1e-300)
        inverse = 1 / unit
        for_cost = convert(scale * inverse * (1 - SLACK), np.float32)
        for_dual = convert(inverse * duals.largest, np.float32)
        least = second = splat(np.inf, np.float32, TILE)
        winners = splat(0, np.int32, TILE)
        for centroid in range(k):
            lower = lower_cost(own, centroid, terms, quantised)
            cost = multiply_add(for_dual, duals.shares[centroid], lower * for_cost)
            store(tile.lower, centroid * TILE, lower)
            store(own, centroid * TILE, reinterpret(cost, np.int32))  # in place of the spent products
            winners = where(cost < least, centroid, winners)
            least, second = smaller(cost, least), smaller(larger(cost, least), second)
        store(tile.labels, 0, winners)
        for lane in range(filled):
            label = np.uint32(tile.labels[lane])
            tile.numbers[0, lane], tile.numbers[1, lane] = tile.lower[label, lane], quantised.lengths[label]
            numbers[lane] = duals.highest[label]
        upper = upper_cost(load(tile.numbers, 0, TILE), load(tile.numbers, TILE, TILE), terms)
        best = convert(upper, np.float64) * scale + load(numbers, 0, TILE)
        rival = convert(second, np.float64)
        rival = (smaller(rival * (1 - SLACK), rival * (1 + SLACK)) - FLOOR) * unit
        store(numbers, 0, (rival - best) * (1 - SLACK))
        store(numbers, TILE, square_root((rival - floor) * weight) * (2 + SLACK))
        for lane in range(filled):
            row = np.uint32(due[np.uint64(first + lane)])
            margins.labels[row], margins.epochs[row] = tile.labels[lane], duals.epoch
            margins.amounts[row], margins.slopes[row] = numbers[lane], numbers[TILE + lane]
        undecided = bits_of(rival <= best) & ((1 << filled) - 1)
        limit = convert((best + magnitude(best) * (2 * SLACK)) * inverse + 2 * FLOOR, np.float32)
        count = _queue_within(own, k if undecided else 0, limit, undecided, due, first, pairs, count)
    return len(due), count
