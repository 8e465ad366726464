"""Screens the estimates for the centroids that may be a row's cheapest, once each centroid has a price.

A row with one contender gets a *lead*: how much less it costs there, at the highest price, than S, its
least cost elsewhere at the lowest duals. It is not estimated again until that may have run out. A centroid
that moves by e changes a cost w d^2 by at most w (2 d e + e^2), and for the costs that matter 2 w d is at
most 2 sqrt(w (S - the least price)): the row's *slope*.

Estimates and duals are added in float32, in a unit for each row in which neither overflows. Prices are first
lowered by SLACK of themselves, and sums afterwards, which is more than the few roundings can add; by FLOOR
for underflow.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Candidates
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
DEAREST = 1e25  # price, in a row's unit


class Leads(NamedTuple):
    """One entry a row."""

    labels: Array  # int32
    epochs: Array  # uint8: when the lead was measured
    amounts: Array
    slopes: Array

    def of(self, rows: slice) -> "Leads":
        return Leads(*(array[rows] for array in self))


class Prices(NamedTuple):
    lowest: Array  # (k,)
    highest: Array
    epoch: int
    largest: float  # of the lowest duals' magnitudes
    shares: Array  # float32: the lowest duals over that, lowered

    @staticmethod
    def of(lowest: Array, highest: Array, epoch: int) -> "Prices":
        largest = float(np.abs(lowest).max(initial=0))
        shares = lowest / (largest or 1.0)
        return Prices(
            lowest, highest, epoch, largest, (shares - SLACK * np.abs(shares) - FLOOR).astype(np.float32)
        )


class Ledger:
    """The rows' leads, and how the centroids and duals have changed since each was measured."""

    def __init__(self, count: int, centroids: Array) -> None:
        self.leads = Leads(np.zeros(count, np.int32), np.zeros(count, np.uint8), *np.zeros((2, count)))
        self.centroids, self.duals = centroids.copy(), Prices.of(np.empty(0), np.empty(0), -1)
        self._lowest, self._highest, self._travelled = np.zeros((3, EPOCHS, len(centroids)))

    def advance(self, centroids: Array, lowest: Array, highest: Array) -> None:
        """Start an epoch, unless nothing has changed."""
        if all(map(np.array_equal, (lowest, highest, centroids), (*self.duals[:2], self.centroids))):
            return
        epoch = (self.duals.epoch + 1) % EPOCHS
        if epoch == 0:
            self.leads.amounts[:] = 0
        self._travelled[:epoch] += np.linalg.norm(centroids - self.centroids, axis=1) * (1 + SLACK)
        self._lowest[epoch], self._highest[epoch], self._travelled[epoch] = lowest, highest, 0
        self.centroids, self.duals = centroids.copy(), Prices.of(lowest, highest, epoch)
        lows, highs, travelled = (
            table[: epoch + 1] for table in (self._lowest, self._highest, self._travelled)
        )
        # By epoch and label: what a lead can have lost to moves, and to duals and their rounding.
        self._drifts = travelled + travelled.max(axis=1, keepdims=True)
        rounding = 1e-14 * max(highs.max(), -lows.min())
        self._losses = highest - highs + (lows - lowest).max(axis=1, keepdims=True) + rounding

    def due(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """The rows whose lead may have run out, and their weights."""
        found = np.empty_like(rows), np.empty_like(weights)
        count = _find_due(self.leads, self._drifts, self._losses, rows, weights, *found)
        return found[0][:count], found[1][:count]

    def candidates(self, rows: Array, near: Array, clusters: Array, costs: Array) -> Candidates:
        """Once the due rows have their leads. The pairs name their rows in `near`."""
        first, stop = rows[0], rows[-1] + 1
        if stop - first == len(rows):
            return Candidates(self.leads.labels[first:stop].copy(), near - first, clusters, costs)
        places = np.empty(stop - first, np.int32)
        places[rows - first] = np.arange(len(rows))
        return Candidates(self.leads.labels.take(rows), places.take(near - first), clusters, costs)


@kernel
def _find_due(
    leads: Leads, drifts: Array, losses: Array, rows: Array, weights: Array, due: Array, due_weights: Array
) -> int:
    count = 0
    for place in range(len(rows)):
        row = np.uint32(rows[place])
        epoch, label, lead = leads.epochs[row], np.uint32(leads.labels[row]), leads.amounts[row]
        drift = drifts[epoch, label]
        needed = (leads.slopes[row] + weights[place] * drift) * drift + losses[epoch, label]
        due[np.uint32(count)], due_weights[np.uint32(count)] = row, weights[place]
        count += not ((lead > 0) & (lead > needed))  # no branch to mispredict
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
def contend(
    rows: Rows,
    due: Array,
    weights: Array,
    panels: QuantisedCentroids,
    duals: Prices,
    leads: Leads,
    tile: Tile,
    numbers: Array,
    products: Array,
    is_multiplied: bool,
    pairs: Array,
) -> tuple[int, int]:
    """Give the rows in `due` their leads, and list the candidates of those with none, while `pairs` has room.

    `numbers` has room for two a lane. Returns how many rows are done, and how many pairs there are.
    """
    k, count, floor = len(panels.lengths), 0, min(duals.lowest)
    for first in range(0, len(due), TILE):
        if count + k * TILE > pairs.shape[1]:
            return first, count
        own, filled = products[min(first // TILE, len(products) - 1)], min(TILE, len(due) - first)
        if not is_multiplied:
            multiply(rows, due, first, panels, tile, own)
        terms, weight = row_terms(rows, due, first, panels, tile), load_first(weights, first, filled, TILE)
        scale = weight * (panels.unit * panels.unit)
        unit = larger(scale, duals.largest / DEAREST + 1e-300)
        inverse = 1 / unit
        for_cost = convert(scale * inverse * (1 - SLACK), np.float32)
        for_price = convert(inverse * duals.largest, np.float32)
        least = second = splat(np.inf, np.float32, TILE)
        winners = splat(0, np.int32, TILE)
        for centroid in range(k):
            lower = lower_cost(own, centroid, terms, panels)
            cost = multiply_add(for_price, duals.shares[centroid], lower * for_cost)
            store(tile.lower, centroid * TILE, lower)
            store(own, centroid * TILE, reinterpret(cost, np.int32))  # in place of the spent products
            winners = where(cost < least, centroid, winners)
            least, second = smaller(cost, least), smaller(larger(cost, least), second)
        store(tile.labels, 0, winners)
        for lane in range(filled):
            label = np.uint32(tile.labels[lane])
            tile.numbers[0, lane], tile.numbers[1, lane] = tile.lower[label, lane], panels.lengths[label]
            numbers[lane] = duals.highest[label]
        upper = upper_cost(load(tile.numbers, 0, TILE), load(tile.numbers, TILE, TILE), terms)
        best = convert(upper, np.float64) * scale + load(numbers, 0, TILE)
        rival = convert(second, np.float64)
        rival = (smaller(rival * (1 - SLACK), rival * (1 + SLACK)) - FLOOR) * unit
        store(numbers, 0, (rival - best) * (1 - SLACK))
        store(numbers, TILE, square_root((rival - floor) * weight) * (2 + SLACK))
        for lane in range(filled):
            row = np.uint32(due[np.uint64(first + lane)])
            leads.labels[row], leads.epochs[row] = tile.labels[lane], duals.epoch
            leads.amounts[row], leads.slopes[row] = numbers[lane], numbers[TILE + lane]
        contested = bits_of(rival <= best) & ((1 << filled) - 1)
        limit = convert((best + magnitude(best) * (2 * SLACK)) * inverse + 2 * FLOOR, np.float32)
        count = _queue_within(own, k if contested else 0, limit, contested, due, first, pairs, count)
    return len(due), count
