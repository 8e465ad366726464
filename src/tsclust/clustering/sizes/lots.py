"""The samples whose cluster depends on the prices. Those with the same costs form one *lot*."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.compiled.jit import inline, kernel
from tsclust.metrics.base import Contenders
from tsclust.parallel.group import Group


class Lots(NamedTuple):
    """A lot's *offers* are the clusters that it may join, in order, with their weighted costs."""

    signatures: Array  # (lots,) uint64: a hash of the offers, which tells lots apart and orders them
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
def mix(number: Array) -> Array:
    """The finaliser of SplitMix64."""
    number = (number ^ (number >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    number = (number ^ (number >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return number ^ (number >> np.uint64(31))


@kernel
def _sift(found: Contenders, lowest: Array, highest: Array, best: Array, counts: Array) -> None:
    """Count and label each row's true contenders, and strike out the other pairs."""
    labels, places, clusters, costs = found
    for pair, place in enumerate(places):
        best[place] = min(best[place], costs[pair] + highest[clusters[pair]])
    for pair, place in enumerate(places):
        if costs[pair] + lowest[clusters[pair]] <= best[place]:
            labels[place] = clusters[pair]
            counts[place] += 1
        else:
            clusters[pair] = -1


@kernel
def _file(found: Contenders, bits: Array, numbers: Array, ends: Array, lots: Lots) -> None:
    """Append each pair to the offers of its row's lot."""
    for pair, place in enumerate(found.places):
        lot, cluster = numbers[place], found.clusters[pair]
        if lot >= 0 and cluster >= 0:
            lots.clusters[ends[lot]], lots.costs[ends[lot]] = cluster, found.costs[pair]
            lots.signatures[lot] = mix(mix(lots.signatures[lot] + np.uint64(cluster + 1)) ^ bits[pair])
            ends[lot] += 1


def undecided(found: Contenders, weights: Array, lowest: Array, highest: Array) -> tuple[Array, Lots]:
    """The places of the rows with several contenders, and a lot for each. The other rows get their labels.

    A metric's filter passes more pairs on some ranks than on others, so the true costs have the last word.
    """
    found = found._replace(costs=found.costs * weights[found.places])
    counts = np.zeros(len(weights), np.int32)
    _sift(found, lowest, highest, np.full(len(weights), np.inf), counts)
    places = np.flatnonzero(counts > 1)
    numbers, starts = np.full(len(weights), -1, np.int32), _starts(counts[places])
    numbers[places] = np.arange(len(places))
    offers = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    lots = Lots(np.zeros(len(places), np.uint64), np.ones(len(places), np.int64), starts, *offers)
    _file(found, found.costs.view(np.uint64), numbers, starts.copy(), lots)
    return places, lots


def _starts(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def merged(parts: Iterable[Lots]) -> Lots:
    """The lots in the order of their signatures, with equal ones made one."""
    columns = ((*lots[:2], np.diff(lots.starts), *lots[3:]) for lots in parts)
    signatures, amounts, counts, clusters, costs = map(np.concatenate, zip(*columns, strict=True))
    order = np.argsort(signatures)
    firsts = _run_starts(signatures[order])
    kept = order[firsts]
    starts = _starts(counts[kept])
    offers = np.repeat(_starts(counts)[kept] - starts[:-1], counts[kept]) + np.arange(starts[-1])
    return Lots(
        signatures[kept], np.add.reduceat(amounts[order], firsts), starts, clusters[offers], costs[offers]
    )


def _run_starts(ordered: Array) -> Array:
    return np.flatnonzero(np.diff(ordered, prepend=~ordered[:1]))


def deal(lots: Lots, flows: Array, signatures: Array, group: Group) -> Array:
    """The labels of this rank's rows with these signatures, given how many samples take each offer.

    A lot's samples take its offers in the order of their global rows. Collective.
    """
    order = np.argsort(signatures)
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.searchsorted(lots.signatures, signatures[order])
    # Only lots of several samples can lie on several ranks.
    turns, shared = np.zeros(len(lots.amounts), np.int64), np.flatnonzero(lots.amounts > 1)
    for earlier in group.allgather(np.bincount(numbers, minlength=len(turns))[shared])[: group.rank]:
        turns[shared] += earlier
    labels = np.empty(len(numbers), np.int32)
    _take_turns(lots, flows, numbers, turns, labels)
    return labels


@kernel
def _take_turns(lots: Lots, flows: Array, numbers: Array, turns: Array, labels: Array) -> None:
    for row, lot in enumerate(numbers):
        offer, ahead = lots.starts[lot], turns[lot]
        while ahead >= flows[offer]:
            offer, ahead = offer + 1, ahead - flows[offer]
        labels[row] = lots.clusters[offer]
        turns[lot] += 1
