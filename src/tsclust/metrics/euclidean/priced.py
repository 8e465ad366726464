"""Screens the estimates for the centroids that may be a row's cheapest, once each centroid has a price.

A row with one contender gets a *lead*: how much less it costs there, at the highest price, than S, its
least cost elsewhere at the lowest prices. It is not estimated again until that may have run out. A centroid
that moves by e changes a cost w d^2 by at most w (2 d e + e^2), and for the costs that matter 2 w d is at
most 2 sqrt(w (S - the least price)): the row's *slope*.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import kernel
from tsclust.compiled.lanes import (
    bits_of,
    convert,
    larger,
    load,
    load_first,
    smaller,
    splat,
    square_root,
    store,
    where,
)
from tsclust.metrics.euclidean.bounds import SLACK
from tsclust.metrics.euclidean.nearest import queue
from tsclust.metrics.euclidean.products import (
    TILE,
    Panels,
    Rows,
    Tile,
    lower_cost,
    multiply,
    row_terms,
    upper_cost,
)

EPOCHS = 64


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


class Ledger:
    """The rows' leads, and how the centroids and prices have changed since each was measured."""

    def __init__(self, count: int, centroids: Array) -> None:
        self.leads = Leads(np.zeros(count, np.int32), np.zeros(count, np.uint8), *np.zeros((2, count)))
        self.centroids, self.prices = centroids.copy(), Prices(np.empty(0), np.empty(0), -1)
        self._lowest, self._highest, self._travelled = np.zeros((3, EPOCHS, len(centroids)))

    def advance(self, centroids: Array, lowest: Array, highest: Array) -> None:
        """Start an epoch, unless nothing has changed."""
        if all(map(np.array_equal, (lowest, highest, centroids), (*self.prices[:2], self.centroids))):
            return
        epoch = (self.prices.epoch + 1) % EPOCHS
        if epoch == 0:
            self.leads.amounts[:] = 0
        self._travelled[:epoch] += np.linalg.norm(centroids - self.centroids, axis=1) * (1 + SLACK)
        self._lowest[epoch], self._highest[epoch], self._travelled[epoch] = lowest, highest, 0
        self.centroids, self.prices = centroids.copy(), Prices(lowest, highest, epoch)
        lows, highs, travelled = (
            table[: epoch + 1] for table in (self._lowest, self._highest, self._travelled)
        )
        # By epoch and label: what a lead can have lost to moves, and to prices and their rounding.
        self._drifts = travelled + travelled.max(axis=1, keepdims=True)
        rounding = 1e-14 * max(highs.max(), -lows.min())
        self._losses = highest - highs + (lows - lowest).max(axis=1, keepdims=True) + rounding

    def due(self, rows: Array, weights: Array) -> Array:
        """The places of the rows whose lead may have run out."""
        places = np.empty(len(rows), np.int32)
        return places[: _find_due(self.leads, self._drifts, self._losses, rows, weights, places)]


@kernel
def _find_due(leads: Leads, drifts: Array, losses: Array, rows: Array, weights: Array, places: Array) -> int:
    count = 0
    for place in range(len(rows)):
        row = np.uint32(rows[place])
        epoch, label, lead = leads.epochs[row], np.uint32(leads.labels[row]), leads.amounts[row]
        places[count], is_safe = place, False
        if lead > 0:
            drift = drifts[epoch, label]
            is_safe = lead > (leads.slopes[row] + weights[place] * drift) * drift + losses[epoch, label]
        count += not is_safe
    return count


@kernel
def contend(
    rows: Rows,
    due: Array,
    weights: Array,
    panels: Panels,
    prices: Prices,
    leads: Leads,
    tile: Tile,
    numbers: Array,
    products: Array,
    is_multiplied: bool,
    pairs: Array,
) -> tuple[int, int]:
    """Give the rows in `due` their leads, and list the contenders of those with none, while `pairs` has room.

    Prices are added in float64, as they are to the true costs, so rounding keeps a bound on its side.
    `numbers` has room for two a lane. Returns how many rows are done, and how many pairs there are.
    """
    k, count, floor = len(panels.lengths), 0, min(prices.lowest)
    for first in range(0, len(due), TILE):
        if count + k * TILE > pairs.shape[1]:
            return first, count
        own, filled = products[min(first // TILE, len(products) - 1)], min(TILE, len(due) - first)
        if not is_multiplied:
            multiply(rows, due, first, panels, tile, own)
        terms, weight = row_terms(rows, due, first, panels, tile), load_first(weights, first, filled, TILE)
        scale = weight * (panels.unit * panels.unit)
        least = second = splat(np.inf, np.float64, TILE)
        winners = splat(0, np.int32, TILE)
        for centroid in range(k):
            lower = lower_cost(own, centroid, terms, panels)
            store(tile.lower, centroid * TILE, lower)
            cost = convert(lower, np.float64) * scale + prices.lowest[centroid]
            winners = where(cost < least, centroid, winners)
            least, second = smaller(cost, least), smaller(larger(cost, least), second)
        store(tile.labels, 0, winners)
        for lane in range(filled):
            label = tile.labels[lane]
            tile.numbers[0, lane], tile.numbers[1, lane] = tile.lower[label, lane], panels.lengths[label]
            numbers[lane] = prices.highest[label]
        upper = upper_cost(load(tile.numbers, 0, TILE), load(tile.numbers, TILE, TILE), terms)
        best = convert(upper, np.float64) * scale + load(numbers, 0, TILE)
        store(numbers, 0, (second - best) * (1 - SLACK))
        store(numbers, TILE, square_root((second - floor) * weight) * (2 + SLACK))
        for lane in range(filled):
            row = due[first + lane]
            leads.labels[row], leads.epochs[row] = tile.labels[lane], prices.epoch
            leads.amounts[row], leads.slopes[row] = numbers[lane], numbers[TILE + lane]
        contested = bits_of(second <= best) & ((1 << filled) - 1)
        for centroid in range(k if contested else 0):
            cost = (
                convert(load(tile.lower, centroid * TILE, TILE), np.float64) * scale + prices.lowest[centroid]
            )
            count = queue(bits_of(cost <= best) & contested, due, first, centroid, pairs, count)
    return len(due), count
