"""Finds prices for the clusters at which the samples' own choices meet the limits.

A sample chooses the least weighted cost plus price. If the sizes are then allowed, and only full clusters
are dearer than some *base* price, and only those at their least are cheaper, no assignment is cheaper.

A *round* lets each price move within a range. Most samples make the same choice at any such prices, and are
only counted. The costs of the others are gathered, and every rank solves that small problem exactly. If the
ranges prove too narrow, the next round starts where this one ended, with wider ones. Prices that are far off
are first found for a part of the samples.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.sizes.flow import choose, place
from tsclust.clustering.sizes.limits import Limits, size_limits
from tsclust.clustering.sizes.lots import Lots, deal, merged, mix, undecided
from tsclust.clustering.sizes.quote import Quote
from tsclust.metrics.base import TABLE_ENTRIES, Metric
from tsclust.parallel.block import BATCH_VALUES
from tsclust.settings import ClusterSettings

THINNING = 4  # a part has one in so many of the samples
SMALLEST_PART = 8  # samples a cluster
FEW_OFFERS = 0.03  # a sample: they cost less than another round would
# These are in units of sqrt(samples x k), which is about how many samples the prices of a part misplace.
FAR, NEAR, MANY_OFFERS = 2, 0.05, 50


class _Buyers(NamedTuple):
    """Local rows in ascending order, and the `idle` ones, which count towards the sizes but have no costs."""

    rows: Array
    weights: Array
    idle: Array


class _Round(NamedTuple):
    """All ranks' lots and the sizes without them; this rank's rows in the lots, and their signatures."""

    lots: Lots
    fixed: Array
    rows: Array
    signatures: Array

    def missed(self, limits: Limits, prices: Array) -> int:
        """How many samples must move, at these prices, apart from duplicates, which move in bulk."""
        _, sizes = choose(self.lots, self.fixed, prices)
        return limits.missed_by(sizes) - int((self.lots.amounts - 1).sum())


class Market:
    """Assigns one metric's samples under limits. Collective.

    `quotes` are where the last assignment started: a market made with them repeats it to the bit.
    """

    def __init__(self, metric: Metric, limits: Limits, quotes: tuple[Quote, ...] = ()) -> None:
        self._metric, self._limits, self._group = metric, limits, metric.block.grid.samples
        block, k = metric.block, len(limits.least)
        rows, weights = np.arange(block.count, dtype=np.int32), block.weighted(np.ones(block.count))
        is_idle = weights == 0
        self._buyers = [_Buyers(rows[~is_idle], weights[~is_idle], rows[is_idle])]
        if self._total(is_idle.sum()):
            # Weightless samples fill the room that the others leave, as near to a centroid as they can.
            self._buyers.append(_Buyers(rows[is_idle], np.ones(is_idle.sum()), rows[:0]))
        self.quotes = self._following = quotes or (Quote.free(k),) * len(self._buyers)
        self._centroids = np.empty(0)
        self._labels = np.zeros(block.count, np.int32)

    def assign(self, centroids: Array) -> Array:
        """The local rows' labels, which the next call overwrites."""
        if np.array_equal(centroids, self._centroids):
            return self._labels  # from other quotes, tied samples could change places for ever
        self.quotes, self._centroids = self._following, centroids.copy()
        limits, following = self._limits, []
        for buyers, quote in zip(self._buyers, self.quotes, strict=True):
            following.append(self._clear(centroids, buyers, limits, quote, 1))
            if len(following) < len(self._buyers):
                held = self._group.allreduce(np.bincount(self._labels[buyers.rows], minlength=len(centroids)))
                limits = Limits((limits.least - held).clip(0), limits.most - held)
        self._following = tuple(following)
        return self._labels

    def _clear(self, centroids: Array, buyers: _Buyers, limits: Limits, quote: Quote, stride: int) -> Quote:
        """Label the buyers, or just find their prices if they are a part, of one in `stride`."""
        k, count = len(centroids), self._total(len(buyers.rows) + len(buyers.idle))
        unit, may_thin = math.sqrt(count * k), count >= THINNING * SMALLEST_PART * k
        start, misplaced, failures = quote, 0, 0
        while True:
            found = self._round(centroids, buyers, quote)
            if may_thin and max(misplaced, found.missed(limits, quote.prices)) > FAR * unit:
                part, its_limits = self._thinned(buyers, limits, count, stride * THINNING)
                prices, ranges = self._clear(centroids, part, its_limits, quote, stride * THINNING)
                start = quote = Quote(prices, ranges / math.sqrt(THINNING))
                may_thin = False
                continue
            flows, prices, misplaced = place(found.lots, found.fixed, limits, quote.prices, *quote.bounds)
            if misplaced <= (0 if stride == 1 else NEAR * unit):
                break
            least = quote.usual_range or self._usual_cost(centroids, buyers) / 16
            quote, failures = quote.widened(prices, failures, least), failures + 1
        if stride == 1:
            self._labels[found.rows] = deal(found.lots, flows, found.signatures, self._group)
        return quote.following(start, prices, len(flows), FEW_OFFERS * count, MANY_OFFERS * unit)

    def _round(self, centroids: Array, buyers: _Buyers, quote: Quote) -> _Round:
        """Label the buyers whose choice is the same throughout the quote's ranges, and gather the others."""
        k, bounds = len(centroids), quote.bounds
        step = max(64, min(TABLE_ENTRIES // k, BATCH_VALUES // self._metric.block.width))
        fixed, parts = np.zeros(k, np.int64), [Lots.single(len(buyers.idle), k)]
        open_rows, signatures = [np.empty(0, np.int32)], [np.empty(0, np.uint64)]
        for start in range(0, len(buyers.rows), step):
            rows, weights = buyers.rows[start : start + step], buyers.weights[start : start + step]
            found = self._metric.contenders(centroids, rows, weights, *bounds)
            places, lots = undecided(found, weights, *bounds)
            self._labels[rows] = found.labels
            fixed += np.bincount(found.labels, minlength=k) - np.bincount(found.labels[places], minlength=k)
            parts.append(merged([lots]) if len(lots.costs) > 4 * step else lots)  # perhaps all duplicates
            open_rows.append(rows[places])
            signatures.append(lots.signatures)
        lots = merged(parts)
        if self._group.size > 1:
            lots = merged(self._group.allgather(lots))
        return _Round(
            lots, self._group.allreduce(fixed), np.concatenate(open_rows), np.concatenate(signatures)
        )

    def _thinned(self, buyers: _Buyers, limits: Limits, count: int, stride: int) -> tuple[_Buyers, Limits]:
        """The buyers whose global row hashes to a multiple of `stride`, and their part of the limits."""
        first = np.uint64(self._metric.block.rows.start + 1)
        kept, idle = (
            mix(rows.astype(np.uint64) + first) % stride == 0 for rows in (buyers.rows, buyers.idle)
        )
        part = self._total(kept.sum() + idle.sum())
        thinned = _Buyers(buyers.rows[kept], buyers.weights[kept], buyers.idle[idle])
        return thinned, Limits(limits.least * part // count, -(-limits.most * part // count))

    def _usual_cost(self, centroids: Array, buyers: _Buyers) -> float:
        """About the geometric mean of the buyers' costs above zero."""
        costs = self._metric.costs(centroids, self._labels)[buyers.rows] * buyers.weights
        exponents = np.frexp(costs[costs > 0])[1]
        return 2.0 ** (self._total(int(exponents.sum())) // max(1, self._total(len(exponents))))

    def _total(self, count: int) -> int:
        return int(self._group.allreduce(np.array([count]))[0])


def market_for(metric: Metric, settings: ClusterSettings, k: int, quotes: tuple[Quote, ...]) -> Market | None:
    """None if the settings leave the sizes free. Collective."""
    limits = size_limits(settings, k, metric.block.samples)
    return None if limits is None else Market(metric, limits, quotes)
