"""The residual graph with the supply nodes contracted, so that its edges run from cluster to cluster.

A *move* takes a sample from the arc that it uses to another arc of its supply node. An edge keeps the moves
from one cluster to another in a heap, and costs as much as the cheapest. Only edges that have a move exist.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.heaps import EMPTY, Pool, index_type, pop, push
from tsclust.clustering.constrained.supply_nodes import SupplyNodes, arcs_of
from tsclust.simd.jit import inline

SPARE_ROOM = 256  # the edges and moves that a cluster may gain, beyond twice those that it starts with


class ClusterGraph(NamedTuple):
    """Adjacency lists in both directions, each with room to grow."""

    out_starts: Array  # (k + 1,): where the room for each cluster's outgoing edges begins
    out_stops: Array  # (k,): where those edges end
    sources: Array  # (edges,)
    targets: Array  # (edges,)
    costs: Array  # (edges,): the cost of the heap's root, which is too low if that move is out of date
    heaps: Array  # (edges,): the root among the `moves`
    in_starts: Array  # (k + 1,): where the room for each cluster's part of `incoming` begins
    in_stops: Array  # (k,): where that part ends
    incoming: Array  # the edges, grouped by target
    moves: Pool  # each entry's items are the arc that it leaves and the arc that it takes
    edge_to: Array  # (k + 1,): the edge to each cluster from the source that the last element names
    is_full: Array  # (1,): whether a move was left out for lack of room

    @staticmethod
    def for_flows(nodes: SupplyNodes, used_arcs: Array, owners: Array, k: int, growth: int) -> "ClusterGraph":
        """Return an empty graph whose room is proportional to the moves from `used_arcs`, times `growth`.

        `owners` holds each arc's supply node.
        """
        if k <= SPARE_ROOM:
            out_starts = in_starts = np.arange(0, k * k + 1, k, dtype=np.uint64)
        else:
            alternatives = np.diff(nodes.starts).take(owners.take(used_arcs)) - 1
            outgoing = np.bincount(nodes.clusters.take(used_arcs), alternatives, k).astype(np.int64)
            out_starts = _starts_of_lists(outgoing, growth)
            in_starts = _starts_of_lists(np.bincount(nodes.clusters, minlength=k), growth)
        edge_count = int(out_starts[-1])
        move_count = growth * (2 * len(nodes.costs) + SPARE_ROOM * k)
        return ClusterGraph(
            out_starts=out_starts,
            out_stops=out_starts[:-1].copy(),
            sources=np.empty(edge_count, np.uint32),
            targets=np.empty(edge_count, np.uint32),
            costs=np.empty(edge_count),
            heaps=np.empty(edge_count, index_type(move_count)),
            in_starts=in_starts,
            in_stops=in_starts[:-1].copy(),
            incoming=np.empty(in_starts[-1], np.uint32 if edge_count < 2**32 else np.uint64),
            moves=Pool.with_room(move_count),
            edge_to=np.full(k + 1, EMPTY),
            is_full=np.zeros(1, bool),
        )


def _starts_of_lists(expected: Array, growth: int) -> Array:
    """Return where each cluster's list begins, (k + 1,), given the lengths that the lists start with."""
    room = np.minimum(growth * (2 * expected + SPARE_ROOM), len(expected))
    return np.append(0, room.cumsum()).astype(np.uint64)


@inline
def add_moves(graph: ClusterGraph, nodes: SupplyNodes, node: int, used: int) -> None:
    """Add the moves from the arc `used`, which now has flow, to the other arcs of its supply node."""
    source = nodes.clusters[used]
    if graph.edge_to[-1] != source:
        graph.edge_to[-1] = source
        for known in range(graph.out_starts[source], graph.out_stops[source]):
            graph.edge_to[graph.targets[known]] = known
    if graph.moves.used[0] + nodes.starts[node + 1] - nodes.starts[node] > len(graph.moves.keys):
        graph.is_full[0] = True
        return
    for arc in arcs_of(nodes, node):
        if arc == np.uint64(used):
            continue
        target = np.uint32(nodes.clusters[arc])
        edge = np.uint64(graph.edge_to[target])
        if not graph.out_starts[source] <= edge < graph.out_stops[source]:
            edge = graph.out_stops[source]
            if edge == graph.out_starts[source + 1] or graph.in_stops[target] == graph.in_starts[target + 1]:
                graph.is_full[0] = True
                return
            _add_edge(graph, edge, source, target)
        root = push(graph.moves, graph.heaps[edge], nodes.costs[arc] - nodes.costs[used], used, arc)
        graph.heaps[edge] = root
        graph.costs[edge] = graph.moves.keys[root]


@inline
def _add_edge(graph: ClusterGraph, edge: int, source: int, target: np.uint32) -> None:
    graph.edge_to[target] = edge
    graph.incoming[graph.in_stops[target]] = edge
    graph.out_stops[source] += 1
    graph.in_stops[target] += 1
    graph.sources[edge] = source
    graph.targets[edge] = target
    graph.heaps[edge] = EMPTY


@inline
def cheapest_move(graph: ClusterGraph, edge: int, flows: Array) -> int:
    """Drop the moves whose samples have left, update the edge's cost, and return its best move or EMPTY."""
    move = graph.heaps[edge]
    while move != EMPTY and not flows[graph.moves.items[move, 0]]:
        move = pop(graph.moves, move)
    graph.heaps[edge] = move
    graph.costs[edge] = np.inf if move == EMPTY else graph.moves.keys[move]
    return move
