"""Shortest paths from the nodes with a surplus to those that want samples."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.arcs import Arcs
from tsclust.clustering.constrained.heaps import EMPTY
from tsclust.clustering.constrained.network import Edge, Network, arc_edge, capacity, hub_edge, net, send
from tsclust.simd.jit import inline
from tsclust.simd.lanes import bits_of, least, load, lowest_bit, mask_of, padded, smaller, store, where

WIDTH = 32


class Tree(NamedTuple):
    distances: Array
    parents: Array
    offers: Array  # (k + 2, 2): of the edge from the parent
    wanting: Array  # the nodes that lack samples, nearest first
    waiting: Array  # the distances of the nodes that are yet to be left, and else infinity
    nearest: Array  # the least of each WIDTH of those: scanning these is faster than a heap

    @staticmethod
    def of(nodes: int) -> "Tree":
        parents, offers, wanting = (np.empty(shape, np.int64) for shape in (nodes, (nodes, 2), nodes))
        waiting = np.empty(padded(nodes, WIDTH))
        nearest = np.empty(padded(len(waiting) // WIDTH, WIDTH))
        return Tree(np.empty(nodes), parents, offers, wanting, waiting, nearest)


@inline
def _reach(tree: Tree, node: int, distance: float) -> None:
    tree.distances[node] = tree.waiting[node] = distance
    tree.nearest[node // WIDTH] = min(tree.nearest[node // WIDTH], distance)


@inline
def _take_nearest(tree: Tree) -> int:
    lanes, first = load(tree.nearest, 0, WIDTH), 0
    for index in range(WIDTH, len(tree.nearest), WIDTH):
        lanes = smaller(lanes, load(tree.nearest, index, WIDTH))
    distance = least(lanes)
    while not bits_of(load(tree.nearest, first, WIDTH) == distance):
        first += WIDTH
    run = first + lowest_bit(bits_of(load(tree.nearest, first, WIDTH) == distance))
    lanes = load(tree.waiting, run * WIDTH, WIDTH)
    lane = lowest_bit(bits_of(lanes == distance))
    lanes = where(mask_of(1 << lane, lanes), np.inf, lanes)
    store(tree.waiting, run * WIDTH, lanes)
    tree.nearest[run] = least(lanes)
    return run * WIDTH + lane


@inline
def _relax(network: Network, tree: Tree, source: int, target: int, edge: Edge) -> None:
    distance = tree.distances[source] + net(network, source, target, edge[0])
    if distance < tree.distances[target]:
        tree.parents[target], tree.offers[target, 0], tree.offers[target, 1] = source, edge[1], edge[2]
        _reach(tree, target, distance)


@inline
def search(network: Network, arcs: Arcs, tree: Tree) -> int:
    """Dijkstra's search, and the change of duals that makes its paths free. Returns how many nodes want."""
    k, wanting, found, distance = len(arcs.starts), 0, 0, 0.0
    tree.distances[:], tree.waiting[:], tree.nearest[:], tree.parents[:] = np.inf, np.inf, np.inf, EMPTY
    for node, surplus in enumerate(network.surplus):
        wanting += surplus < 0
        if surplus > 0:
            _reach(tree, node, 0.0)
    while found < wanting:
        node = _take_nearest(tree)
        distance = tree.distances[node]
        if network.surplus[node] < 0:
            tree.wanting[found] = node
            found += 1
        for other in range(k, k + 2) if node < k else range(k):
            _relax(network, tree, node, other, hub_edge(network, node, other))
        if node < k:
            price = network.duals[node]
            for arc in range(arcs.starts[node], arcs.stops[node]):
                target = arcs.targets[arc]
                if (
                    distance + max(arcs.costs[arc] + (network.duals[target] - price), 0.0)
                    < tree.distances[target]
                ):
                    _relax(network, tree, node, target, arc_edge(network, arcs, arc))
    for node in range(k + 2):
        network.duals[node] += max(distance - tree.distances[node], 0.0)
    return wanting


@inline
def supply(network: Network, arcs: Arcs, tree: Tree, last: int) -> None:
    """Send a node as many samples as its path can still carry."""
    node, amount = last, -network.surplus[last]
    while amount and tree.parents[node] != EMPTY:
        parent = tree.parents[node]
        amount = min(amount, capacity(network, parent, node, tree.offers[node, 0], tree.offers[node, 1]))
        node = parent
    amount, node = min(amount, network.surplus[node]), last
    while amount > 0 and tree.parents[node] != EMPTY:
        send(network, arcs, tree.parents[node], node, tree.offers[node, 0], tree.offers[node, 1], amount)
        node = tree.parents[node]
