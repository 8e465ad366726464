"""The graph of the clusters. An *arc* holds the moves that samples could make from one cluster to another."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.heaps import EMPTY, Pool, pop, push
from tsclust.clustering.constrained.lots import Lots, offers_of
from tsclust.simd.jit import inline


class Arcs(NamedTuple):
    """A move is a node of its arc's heap, with the offer that it leaves and the one that it takes."""

    starts: Array  # (k,): of each cluster's arcs, and of its entries
    stops: Array
    sources: Array  # (arcs,)
    targets: Array
    costs: Array  # of the heap's first move, which may be out of date, and then too low
    heaps: Array
    entry_stops: Array  # (k,)
    entries: Array  # the arcs by target
    moves: Pool
    arc_to: Array  # (k + 1,): from the source that is in the last place

    @staticmethod
    def of(lots: Lots, k: int, moves: int) -> "Arcs":
        """With room for every arc that the lots could make, and for so many moves."""
        room = np.bincount(lots.clusters, minlength=k) * (np.diff(lots.starts).max() - 1)
        room = np.minimum(room, k)
        starts, arcs = (room.cumsum() - room).astype(np.uint64), room.sum()
        sources, targets, entries = np.empty((3, arcs), np.uint32)
        costs, heaps, arc_to = np.empty(arcs), np.empty(arcs, np.int32), np.full(k + 1, EMPTY)
        return Arcs(
            starts,
            starts.copy(),
            sources,
            targets,
            costs,
            heaps,
            starts.copy(),
            entries,
            Pool.of(moves),
            arc_to,
        )


@inline
def is_full(arcs: Arcs) -> bool:
    """If so, some moves may be missing."""
    return arcs.moves.used[0] == len(arcs.moves.keys)


@inline
def add_moves(arcs: Arcs, lots: Lots, lot: int, taken: int) -> None:
    """List the moves from an offer that some of a lot's samples have taken to its other offers."""
    source = lots.clusters[taken]
    if arcs.arc_to[-1] != source:
        arcs.arc_to[-1] = source
        for known in range(arcs.starts[source], arcs.stops[source]):
            arcs.arc_to[arcs.targets[known]] = known
    for offer in offers_of(lots, lot):
        if offer == np.uint64(taken) or is_full(arcs):
            continue
        target = np.uint32(lots.clusters[offer])
        arc = np.uint64(arcs.arc_to[target])
        if not arcs.starts[source] <= arc < arcs.stops[source]:
            arc = arcs.arc_to[target] = arcs.entries[arcs.entry_stops[target]] = arcs.stops[source]
            arcs.stops[source] += 1
            arcs.entry_stops[target] += 1
            arcs.sources[arc], arcs.targets[arc], arcs.heaps[arc] = source, target, EMPTY
        heap = push(arcs.moves, arcs.heaps[arc], lots.costs[offer] - lots.costs[taken], taken, offer)
        arcs.heaps[arc], arcs.costs[arc] = heap, arcs.moves.keys[heap]


@inline
def cheapest_move(arcs: Arcs, arc: int, flows: Array) -> int:
    """Drops the moves whose samples have left, and brings the arc's cost up to date."""
    move = arcs.heaps[arc]
    while move != EMPTY and not flows[arcs.moves.items[move, 0]]:
        move = pop(arcs.moves, move)
    arcs.heaps[arc], arcs.costs[arc] = move, np.inf if move == EMPTY else arcs.moves.keys[move]
    return move
