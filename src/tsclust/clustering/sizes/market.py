"""Finds prices for the clusters at which the samples' own choices meet the limits.

A sample chooses the least weighted cost plus price. If the sizes are then allowed, with a positive price
only on clusters that are full and a negative one only on those at their least, no assignment is cheaper.

A *round* lets each price move within a range. Most samples make the same choice at any such prices, and are
only counted. The costs of the others are gathered, and every rank solves that small problem exactly. If the
ranges prove too narrow, the next round starts where this one ended, with wider ones. Prices that are far off
are first found for a part of the samples.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.sizes.flow import place
from tsclust.clustering.sizes.limits import Limits, size_limits
from tsclust.clustering.sizes.lots import Lots, deal, merged, mix, undecided
from tsclust.metrics.base import TABLE_ENTRIES, Metric
from tsclust.parallel.block import BATCH_VALUES
from tsclust.parallel.exact import exact_sum
from tsclust.settings import ClusterSettings

THINNING = 4  # each part of the samples has this many times fewer than the last
SMALLEST_PART = 8  # samples a cluster


class Quote(NamedTuple):
    """Where a search for prices starts. Among equally cheap assignments, it decides which one is found."""

    prices: Array  # (k,)
    ranges: Array  # how far each may move, either way


class _Buyers(NamedTuple):
    """Local rows in ascending order, and the `idle` ones, which count towards the sizes but have no costs."""

    rows: Array
    weights: Array
    idle: Array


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
        self.quotes = self._following = quotes or tuple(Quote(np.zeros(k), np.zeros(k)) for _ in self._buyers)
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
        """Label the buyers, which are one in `stride`."""
        k, count = len(centroids), self._total(len(buyers.rows) + len(buyers.idle))
        start, growth, may_thin = quote, 2.0, count >= THINNING * SMALLEST_PART * k
        while True:
            prices, misplaced = self._round(centroids, buyers, limits, quote)
            if not misplaced:
                break
            if may_thin and misplaced > 2 * math.sqrt(
                count * k
            ):  # more than a part's prices misplace by chance
                part, part_limits = self._thinned(buyers, limits, count, stride * THINNING)
                quote = self._clear(
                    centroids, part, part_limits, Quote(prices, quote.ranges), stride * THINNING
                )
                start, may_thin = quote, False
            elif quote.ranges.any():
                ranges = np.maximum(quote.ranges, growth * np.abs(prices - quote.prices))
                quote, growth = (
                    Quote(prices, np.maximum(ranges, np.median(ranges[ranges > 0]) * growth / 2)),
                    growth * 1.5,
                )
            else:
                costs = self._metric.costs(centroids, self._labels)[buyers.rows] * buyers.weights
                quote = Quote(prices, np.full(k, exact_sum(costs, self._group) / count / 16 or 1.0))
        moves = prices - start.prices
        if (limits.least == limits.most).all():  # then only differences of prices matter
            prices, moves = prices - np.median(prices), moves - np.median(moves)
        moves = np.abs(moves)
        usual = np.quantile(moves[moves > 0], 0.75) if moves.any() else 0.0
        return Quote(prices, 1.5 * (moves + usual))

    def _round(self, centroids: Array, buyers: _Buyers, limits: Limits, quote: Quote) -> tuple[Array, int]:
        """The best prices within the quote's ranges, and by how many samples the sizes then miss."""
        k, labels = len(centroids), self._labels
        lowest, highest = quote.prices - quote.ranges, quote.prices + quote.ranges
        fixed = np.zeros(k, np.int64)
        step = max(64, min(TABLE_ENTRIES // k, BATCH_VALUES // self._metric.block.width))
        parts, open_rows = [Lots.single(len(buyers.idle), k)], [buyers.idle[:0]]
        signatures = [np.empty(0, np.uint64)]
        for start in range(0, len(buyers.rows), step):
            rows, weights = buyers.rows[start : start + step], buyers.weights[start : start + step]
            found = self._metric.contenders(centroids, rows, weights, lowest, highest)
            places, lots = undecided(found, weights, lowest, highest)
            labels[rows] = found.labels
            fixed += np.bincount(found.labels, minlength=k) - np.bincount(found.labels[places], minlength=k)
            parts.append(merged([lots]) if len(lots.costs) > 4 * step else lots)
            open_rows.append(rows[places])
            signatures.append(lots.signatures)
        lots = merged(parts)
        if self._group.size > 1:
            lots = merged(self._group.allgather(lots))
        flows, sizes, prices = place(
            lots, self._group.allreduce(fixed), limits, quote.prices, lowest, highest
        )
        # A price that cannot be zero is right only for a cluster at that limit.
        least, most = (
            np.where(lowest > 0, limits.most, limits.least),
            np.where(highest < 0, limits.least, limits.most),
        )
        misplaced = int(np.abs(sizes - sizes.clip(least, most)).sum())
        if not misplaced:
            labels[np.concatenate(open_rows)] = deal(lots, flows, np.concatenate(signatures), self._group)
            prices[(limits.least < sizes) & (sizes < limits.most)] = 0  # they are, but for rounding
        return prices, misplaced

    def _thinned(self, buyers: _Buyers, limits: Limits, count: int, stride: int) -> tuple[_Buyers, Limits]:
        """The buyers whose global row hashes to a multiple of `stride`, and their part of the limits."""
        first = np.uint64(self._metric.block.rows.start + 1)
        kept, idle = (
            mix(rows.astype(np.uint64) + first) % stride == 0 for rows in (buyers.rows, buyers.idle)
        )
        part = self._total(kept.sum() + idle.sum())
        thinned = _Buyers(buyers.rows[kept], buyers.weights[kept], buyers.idle[idle])
        return thinned, Limits(limits.least * part // count, -(-limits.most * part // count))

    def _total(self, count: int) -> int:
        return int(self._group.allreduce(np.array([count]))[0])


def market_for(metric: Metric, settings: ClusterSettings, k: int, quotes: tuple[Quote, ...]) -> Market | None:
    """None if the settings leave the sizes free. Collective."""
    limits = size_limits(settings, k, metric.block.samples)
    return None if limits is None else Market(metric, limits, quotes)
