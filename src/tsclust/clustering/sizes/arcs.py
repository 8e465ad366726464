"""The graph of the clusters. An *arc* holds the moves that samples could make from one cluster to another."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.sizes.heaps import EMPTY, Pool, pop, push
from tsclust.clustering.sizes.lots import Lots
from tsclust.compiled.jit import inline


class Arcs(NamedTuple):
    """A move is a node of its arc's heap, with the offer that it leaves and the one that it takes."""

    starts: Array  # (k,): of each source's arcs
    stops: Array
    targets: Array  # (arcs,)
    costs: Array  # of the heap's first move, which may be out of date, and then too low
    heaps: Array
    moves: Pool
    arc_to: Array  # (k,): working space

    @staticmethod
    def of(lots: Lots, k: int, moves: int) -> "Arcs":
        """With room for every arc that the lots could make, and for so many moves."""
        counts = np.diff(lots.starts)
        room = np.bincount(lots.clusters, np.repeat(counts - 1.0, counts), k).clip(0, k).astype(np.int64)
        starts, arcs = room.cumsum() - room, room.sum()
        targets, costs, heaps = np.empty(arcs, np.uint32), np.empty(arcs), np.empty(arcs, np.int32)
        return Arcs(starts, starts.copy(), targets, costs, heaps, Pool.of(moves), np.full(k, EMPTY))


@inline
def is_full(arcs: Arcs) -> bool:
    """If so, some moves may be missing."""
    return arcs.moves.used[0] == len(arcs.moves.keys)


@inline
def add_moves(arcs: Arcs, lots: Lots, lot: int, taken: int) -> None:
    """List the moves from an offer that some of a lot's samples have taken to its other offers."""
    source = lots.clusters[taken]
    start = arcs.starts[source]
    for arc in range(np.uint64(start), np.uint64(arcs.stops[source])):
        arcs.arc_to[arcs.targets[arc]] = arc
    for offer in range(lots.starts[lot], lots.starts[lot + 1]):
        if offer == taken or is_full(arcs):
            continue
        arc = arcs.arc_to[lots.clusters[offer]]
        if not start <= arc < arcs.stops[source]:
            arc = arcs.stops[source]
            arcs.stops[source] += 1
            arcs.targets[arc], arcs.heaps[arc] = lots.clusters[offer], EMPTY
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
