"""The samples whose cluster depends on the duals. Those with the same costs form one *lot*."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.hashing import distinct
from tsclust.metrics.base import Candidates
from tsclust.preprocess.validation import mix
from tsclust.simd.jit import inline, kernel


class Lots(NamedTuple):
    """A lot's *offers* are the clusters that it may join, in order, with their weighted costs."""

    signatures: Array  # (lots,) uint64: a hash of the offers, which tells lots apart
    amounts: Array  # (lots,): samples
    starts: Array  # (lots + 1,): of each lot's offers
    clusters: Array  # (offers,) int32
    costs: Array

    @staticmethod
    def single(amount: int, k: int) -> "Lots":
        """One lot that is at home anywhere."""
        offers = np.arange(k, dtype=np.int32), np.zeros(k)
        return Lots(np.zeros(1, np.uint64), np.array([amount]), np.array([0, k]), *offers)


@inline
def offers_of(lots: Lots, lot: int) -> range:
    return range(np.uint64(lots.starts[lot]), np.uint64(lots.starts[lot + 1]))


@kernel
def _sift(
    found: Candidates, weights: Array, lowest: Array, highest: Array, best: Array, counts: Array
) -> None:
    """Weight the costs, count and label each row's true candidates, and strike out the other pairs."""
    labels, places, clusters, costs = found
    for pair in range(len(places)):
        place, cluster = np.uint32(places[pair]), np.uint32(clusters[pair])
        costs[pair] *= weights[place]
        best[place] = min(best[place], costs[pair] + highest[cluster])
    for pair in range(len(places)):
        place, cluster = np.uint32(places[pair]), np.uint32(clusters[pair])
        if costs[pair] + lowest[cluster] <= best[place]:
            labels[place] = cluster
            counts[place] += 1
        else:
            clusters[pair] = -1


@kernel
def _divide(labels: Array, counts: Array, amounts: Array, fixed: Array, places: Array) -> int:
    """Add the rows with one contender to `fixed`, and list the others."""
    count = 0
    for place in range(len(labels)):
        fixed[np.uint32(labels[place])] += amounts[place] * (counts[place] <= 1)
        places[np.uint32(count)] = place
        count += counts[place] > 1
    return count


@kernel
def _file(found: Candidates, places: Array, counts: Array, ends: Array, bits: Array, lots: Lots) -> None:
    """Make the pairs of the rows at `places` their lots' offers. `bits` are those of the lots' costs."""
    lots.starts[0] = 0
    for lot, place in enumerate(places):
        ends[place], lots.starts[lot + 1] = lots.starts[lot], lots.starts[lot] + counts[place]
    for pair in range(len(found.places)):
        place = np.uint32(found.places[pair])
        if counts[place] > 1 and found.clusters[pair] >= 0:
            end = np.uint64(ends[place])
            lots.clusters[end], lots.costs[end] = found.clusters[pair], found.costs[pair]
            ends[place] += 1
    for lot in range(len(places)):
        signature = np.uint64(0)
        for offer in offers_of(lots, lot):
            signature += mix(mix(np.uint64(lots.clusters[offer] + 1)) ^ bits[offer])
        lots.signatures[lot] = signature


def undecided(
    found: Candidates, weights: Array, amounts: Array, bounds: tuple[Array, Array], fixed: Array
) -> tuple[Array, Lots]:
    """The places of the rows with several candidates, and a lot for each. It uses up `found` but its labels.

    The other rows get their labels, and their amounts are added to `fixed`.
    A metric's filter passes more pairs on some ranks than on others, so the true costs have the last word.
    """
    counts, places = np.zeros(len(weights), np.int32), np.empty(len(weights), np.int32)
    _sift(found, weights, *bounds, best := np.full(len(weights), np.inf), counts)
    places = places[: _divide(found.labels, counts, amounts, fixed, places)]
    starts, offers = np.empty(len(places) + 1, np.int64), counts.take(places).sum()
    signatures, clusters, costs = (
        np.empty(len(places), np.uint64),
        np.empty(offers, np.int32),
        np.empty(offers),
    )
    lots = Lots(signatures, amounts.take(places), starts, clusters, costs)
    _file(found, places, counts, best.view(np.int64), costs.view(np.uint64), lots)
    return places, lots


def joined(parts: Sequence[Lots]) -> Lots:
    if len(parts) == 1:
        return parts[0]
    signatures, amounts, _, clusters, costs = zip(*parts, strict=True)
    firsts = np.cumsum([0, *map(len, costs)])
    starts = [*(lots.starts[:-1] + first for lots, first in zip(parts, firsts, strict=False)), firsts[-1:]]
    return Lots(*map(np.concatenate, (signatures, amounts, starts, clusters, costs)))


@kernel
def _copy_offers(lots: Lots, chosen: Array, copies: Lots) -> None:
    count = copies.starts[0] = 0
    for place, lot in enumerate(chosen):
        for offer in offers_of(lots, lot):
            copies.clusters[count], copies.costs[count] = lots.clusters[offer], lots.costs[offer]
            count += 1
        copies.starts[place + 1] = count


def picked(lots: Lots, chosen: Array, amounts: Array) -> Lots:
    """Some of the lots, with other amounts."""
    offers = (lots.starts[1:].take(chosen) - lots.starts.take(chosen)).sum()
    starts, clusters, costs = (
        np.empty(len(chosen) + 1, np.int64),
        np.empty(offers, np.int32),
        np.empty(offers),
    )
    copies = Lots(lots.signatures.take(chosen), amounts, starts, clusters, costs)
    _copy_offers(lots, chosen.astype(np.int32, copy=False), copies)
    return copies


def merged(parts: Sequence[Lots], own: int) -> tuple[Lots, Array, Array]:
    """The distinct lots of all parts, in the order they come.

    Also the numbers among them of one part's lots, and how many samples each has in the parts before that.
    """
    lots, first = joined(parts), sum(len(part.amounts) for part in parts[:own])
    numbers, firsts = distinct(lots.signatures)
    earlier = np.zeros(len(firsts), np.int64)
    if len(firsts) < len(numbers):
        np.add.at(earlier, numbers[:first], lots.amounts[:first])
        np.add.at(amounts := earlier.copy(), numbers[first:], lots.amounts[first:])
        lots = picked(lots, firsts, amounts)
    return lots, numbers[first : first + len(parts[own].amounts)], earlier


def crowds_in(lots: Lots, duals: Array, ranges: Array) -> Array:
    """How many lots, but at least 1, would join or leave each cluster if its price alone moved so far."""
    _add_crowds(lots, duals, ranges, crowds := np.zeros(len(ranges), np.int64))
    return np.maximum(crowds, 1)


@kernel
def _add_crowds(lots: Lots, duals: Array, ranges: Array, crowds: Array) -> None:
    for lot in range(len(lots.amounts)):
        offers = offers_of(lots, lot)
        least = second = np.inf
        for offer in offers:
            cost = lots.costs[offer] + duals[np.uint32(lots.clusters[offer])]
            least, second = min(least, cost), min(second, max(least, cost))
        for offer in offers:
            cluster = np.uint32(lots.clusters[offer])
            crowds[cluster] += max(lots.costs[offer] + duals[cluster], second) - least <= ranges[cluster]


@kernel
def deal(
    lots: Lots, flows: Array, offers: Array, turns: Array, rows: Array, numbers: Array, labels: Array
) -> None:
    """Label the rows whose lot has a number, given how many samples take each offer, in their order.

    Each lot goes on from one of its `offers`, since whose start it has had so many `turns`.
    """
    for place, lot in enumerate(numbers):
        if lot >= 0:
            while turns[lot] >= flows[offers[lot]]:
                turns[lot] -= flows[offers[lot]]
                offers[lot] += 1
            labels[rows[place]] = lots.clusters[offers[lot]]
            turns[lot] += 1
