"""A placing of lots, with duals at which no move would gain, as a flow on the graph of the clusters.

Two more nodes, the *hubs*, take a *quota* from every cluster:

- The sink takes all the samples, within the limits.
- The broker buys from a cluster at its highest price, and sells to another at its lowest. That keeps the
  duals within their ranges, and the problem solvable whichever lots are given.

An *edge* between two nodes is a cost, then the offers that a move leaves and takes. At a hub, those are
AT_HUB and the quota at which that cost ends.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.arcs import Arcs, add_moves, cheapest_move
from tsclust.clustering.constrained.heaps import EMPTY
from tsclust.clustering.constrained.lots import Lots
from tsclust.simd.jit import inline

AT_HUB = -1

Edge = tuple[float, int, int]


class Network(NamedTuple):
    lots: Lots
    owners: Array  # (offers,): the lot
    flows: Array  # (offers,): samples
    duals: Array  # (k + 2,): the clusters', the sink's and the broker's
    surplus: Array  # (k + 2,): samples received less those passed on
    quotas: Array  # (hubs, k)
    steps: Array  # (hubs, k, 4): the quotas between which the cost of one more sample is...
    slopes: Array  # (hubs, k, 3): ...this


@inline
def net(network: Network, source: int, target: int, cost: float) -> float:
    """An edge's cost with the duals, which only rounding can make negative."""
    return max(cost + (network.duals[target] - network.duals[source]), 0.0)


@inline
def hub_edge(network: Network, source: int, target: int) -> Edge:
    hub, cluster = np.uint32(max(source, target) - network.quotas.shape[1]), np.uint32(min(source, target))
    quota = network.quotas[hub, cluster] - (source > target)
    step = np.uint32((quota >= network.steps[hub, cluster, 1]) + (quota >= network.steps[hub, cluster, 2]))
    slope = network.slopes[hub, cluster, step]
    return -slope if source > target else slope, AT_HUB, network.steps[hub, cluster, step + (source < target)]


@inline
def arc_edge(network: Network, arcs: Arcs, arc: int) -> Edge:
    move = cheapest_move(arcs, arc, network.flows)
    if move == EMPTY:
        return np.inf, 0, 0
    return arcs.costs[arc], arcs.moves.items[move, 0], arcs.moves.items[move, 1]


@inline
def capacity(network: Network, source: int, target: int, left: int, taken: int) -> int:
    if left == AT_HUB:
        return abs(taken - network.quotas[max(source, target) - network.quotas.shape[1], min(source, target)])
    return network.flows[left]


@inline
def send(network: Network, arcs: Arcs, source: int, target: int, left: int, taken: int, amount: int) -> None:
    network.surplus[source] -= amount
    network.surplus[target] += amount
    if left == AT_HUB:
        hub = max(source, target) - network.quotas.shape[1]
        network.quotas[hub, min(source, target)] += amount if source < target else -amount
        return
    if not network.flows[taken]:
        add_moves(arcs, network.lots, network.owners[taken], taken)
    network.flows[left] -= amount
    network.flows[taken] += amount
