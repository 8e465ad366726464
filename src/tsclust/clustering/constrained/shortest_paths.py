"""Dijkstra's shortest paths, by reduced cost, from the nodes with an excess to those with a deficit."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.cluster_graph import ClusterGraph
from tsclust.clustering.constrained.heaps import EMPTY
from tsclust.clustering.constrained.network import (
    Network,
    Step,
    capacity,
    edge_step,
    hub_step,
    reduced_cost,
    send,
)
from tsclust.simd.jit import inline
from tsclust.simd.lanes import bits_of, least, load, lowest_bit, mask_of, padded, smaller, store, where

WIDTH = 32


class PathTree(NamedTuple):
    """A shortest-path tree, with the queue of the search. A SIMD scan of the queue is faster than a heap."""

    distances: Array  # (nodes,)
    parents: Array  # (nodes,): EMPTY for a root
    arcs: Array  # (nodes, 2): the last two elements of the step from the parent
    deficits: Array  # the nodes with a deficit, nearest first
    queue: Array  # the distance of each node that is reached but not yet scanned, and otherwise infinity
    queue_minima: Array  # the least of each run of WIDTH elements of the queue

    @staticmethod
    def with_room(node_count: int) -> "PathTree":
        """Return an unfilled tree for a network of so many nodes."""
        queue = np.empty(padded(node_count, WIDTH))
        return PathTree(
            distances=np.empty(node_count),
            parents=np.empty(node_count, np.int64),
            arcs=np.empty((node_count, 2), np.int64),
            deficits=np.empty(node_count, np.int64),
            queue=queue,
            queue_minima=np.empty(padded(len(queue) // WIDTH, WIDTH)),
        )


@inline
def _enqueue(tree: PathTree, node: int, distance: float) -> None:
    tree.distances[node] = tree.queue[node] = distance
    tree.queue_minima[node // WIDTH] = min(tree.queue_minima[node // WIDTH], distance)


@inline
def _dequeue(tree: PathTree) -> int:
    """Remove the nearest node from the queue, the first of equals, and return it."""
    lanes = load(tree.queue_minima, 0, WIDTH)
    for index in range(WIDTH, len(tree.queue_minima), WIDTH):
        lanes = smaller(lanes, load(tree.queue_minima, index, WIDTH))
    distance = least(lanes)
    first = 0
    while not bits_of(load(tree.queue_minima, first, WIDTH) == distance):
        first += WIDTH
    run = first + lowest_bit(bits_of(load(tree.queue_minima, first, WIDTH) == distance))
    lanes = load(tree.queue, run * WIDTH, WIDTH)
    lane = lowest_bit(bits_of(lanes == distance))
    lanes = where(mask_of(1 << lane, lanes), np.inf, lanes)
    store(tree.queue, run * WIDTH, lanes)
    tree.queue_minima[run] = least(lanes)
    return run * WIDTH + lane


@inline
def _relax(network: Network, tree: PathTree, source: int, target: int, step: Step) -> None:
    distance = tree.distances[source] + reduced_cost(network, source, target, step[0])
    if distance < tree.distances[target]:
        tree.parents[target] = source
        tree.arcs[target, 0] = step[1]
        tree.arcs[target, 1] = step[2]
        _enqueue(tree, target, distance)


@inline
def _scan(network: Network, graph: ClusterGraph, tree: PathTree, node: int) -> None:
    """Relax every edge that leaves a node."""
    k = len(graph.out_stops)
    for other in range(k, len(network.duals)) if node < k else range(k):
        _relax(network, tree, node, other, hub_step(network, node, other))
    if node < k:
        distance = tree.distances[node]
        dual = network.duals[node]
        for edge in range(graph.out_starts[node], graph.out_stops[node]):
            target = graph.targets[edge]
            # The stored cost is a lower bound, which spares most visits to the edge's heap.
            bound = max(graph.costs[edge] + (network.duals[target] - dual), 0.0)
            if distance + bound < tree.distances[target]:
                _relax(network, tree, node, target, edge_step(network, graph, edge))


@inline
def find_paths(network: Network, graph: ClusterGraph, tree: PathTree) -> int:
    """Find a shortest path to each node with a deficit, and return how many those nodes are.

    The duals are changed so that every edge of those paths has a reduced cost of zero.
    """
    tree.distances[:] = np.inf
    tree.queue[:] = np.inf
    tree.queue_minima[:] = np.inf
    tree.parents[:] = EMPTY
    deficit_count = 0
    for node, excess in enumerate(network.excess):
        deficit_count += excess < 0
        if excess > 0:
            _enqueue(tree, node, 0.0)
    found = 0
    distance = 0.0
    while found < deficit_count:
        node = _dequeue(tree)
        distance = tree.distances[node]
        if network.excess[node] < 0:
            tree.deficits[found] = node
            found += 1
        _scan(network, graph, tree, node)
    for node in range(len(network.duals)):
        network.duals[node] += max(distance - tree.distances[node], 0.0)
    return deficit_count


@inline
def augment(network: Network, graph: ClusterGraph, tree: PathTree, last: int) -> None:
    """Send a node with a deficit as many samples as its path can still carry."""
    node = last
    amount = -network.excess[last]
    while amount and tree.parents[node] != EMPTY:
        parent = tree.parents[node]
        amount = min(amount, capacity(network, parent, node, tree.arcs[node, 0], tree.arcs[node, 1]))
        node = parent
    amount = min(amount, network.excess[node])
    node = last
    while amount > 0 and tree.parents[node] != EMPTY:
        send(network, graph, tree.parents[node], node, (tree.arcs[node, 0], tree.arcs[node, 1]), amount)
        node = tree.parents[node]
