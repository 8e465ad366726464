"""Screens the estimates for the centroids that may be a row's cheapest, once each centroid has a price."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import kernel
from tsclust.compiled.lanes import bits_of, convert, load_first, smaller, splat, store, where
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


class Prices(NamedTuple):
    lowest: Array  # (k,)
    highest: Array


@kernel
def contend(
    rows: Rows,
    due: Array,
    weights: Array,
    panels: Panels,
    prices: Prices,
    tile: Tile,
    products: Array,
    is_multiplied: bool,
    labels: Array,
    pairs: Array,
) -> tuple[int, int]:
    """Label the rows in `due`, and list the contenders of those that have several, while `pairs` has room.

    Prices are added in float64, as they are to the true costs, so rounding keeps a bound on its side.
    Returns how many rows are done, and how many pairs there are.
    """
    k, count = len(panels.lengths), 0
    for first in range(0, len(due), TILE):
        if count + k * TILE > pairs.shape[1]:
            return first, count
        own, filled = products[min(first // TILE, len(products) - 1)], min(TILE, len(due) - first)
        if not is_multiplied:
            multiply(rows, due, first, panels, tile, own)
        terms = row_terms(rows, due, first, panels, tile)
        scales = load_first(weights, first, filled, TILE) * (panels.unit * panels.unit)
        best = least = second = splat(np.inf, np.float64, TILE)
        winners = splat(0, np.int32, TILE)
        for centroid in range(k):
            lower = lower_cost(own, centroid, terms, panels)
            upper = upper_cost(lower, splat(panels.lengths[centroid], np.float32, TILE), terms)
            best = smaller(convert(upper, np.float64) * scales + prices.highest[centroid], best)
            cheapest = convert(lower, np.float64) * scales + prices.lowest[centroid]
            is_least = cheapest < least
            second = smaller(where(is_least, least, cheapest), second)
            least, winners = smaller(cheapest, least), where(is_least, centroid, winners)
        store(tile.labels, 0, winners)
        for lane in range(filled):
            labels[first + lane] = tile.labels[lane]
        contested = bits_of(second <= best) & ((1 << filled) - 1)
        if contested:
            for centroid in range(k):
                costs = convert(lower_cost(own, centroid, terms, panels), np.float64) * scales
                lanes = bits_of(costs + prices.lowest[centroid] <= best) & contested
                count = queue(lanes, due, first, centroid, pairs, count)
    return len(due), count
