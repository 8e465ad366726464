"""The residual network: a pseudoflow, with duals at which no edge has a negative reduced cost.

Its nodes are the k clusters, and then the *hubs*, which are joined to every cluster:

- The sink takes all the samples, within the size limits.
- The slack node takes samples from a cluster at the highest value of its dual, and gives samples at the
  lowest. That keeps the duals within their bounds, and the problem feasible whichever supply nodes it has.
- The supply node of the weightless samples, if there are any. Contracting it would make k x k edges.

The cost of the flow from a cluster to a hub is convex and piecewise linear, in three pieces.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.cluster_graph import ClusterGraph, add_moves, cheapest_move
from tsclust.clustering.constrained.heaps import EMPTY
from tsclust.clustering.constrained.supply_nodes import SupplyNodes
from tsclust.simd.jit import inline

SINK, SLACK, WEIGHTLESS = 0, 1, 2  # the hubs, in the order in which they follow the clusters
AT_HUB = -1

# A way to send samples along an edge: its cost, the arc that they leave, and the arc that they take.
# To or from a hub, the last two are AT_HUB and the hub flow at which that cost ends.
Step = tuple[float, int, int]


class Network(NamedTuple):
    """The state that the solver changes, beside the cluster graph."""

    nodes: SupplyNodes
    owners: Array  # (arcs,): the supply node of each arc
    flows: Array  # (arcs,): the samples on each arc
    duals: Array  # (k + hubs,)
    excess: Array  # (k + hubs,): the samples that a node receives, less those that it passes on
    hub_flows: Array  # (hubs, k): from each cluster to each hub, and negative if the hub gives
    breakpoints: Array  # (hubs, k, 4): the hub flows at which the pieces begin and end
    slopes: Array  # (hubs, k, 3): the cost of one more sample within each piece


@inline
def reduced_cost(network: Network, source: int, target: int, cost: float) -> float:
    """Return an edge's cost with the duals added. Only rounding could make it negative, so it is clipped."""
    return max(cost + (network.duals[target] - network.duals[source]), 0.0)


@inline
def hub_step(network: Network, source: int, target: int) -> Step:
    """Return the step from a cluster to a hub, or from a hub to a cluster."""
    hub = np.uint32(max(source, target) - network.hub_flows.shape[1])
    cluster = np.uint32(min(source, target))
    flow = network.hub_flows[hub, cluster] - (source > target)
    breakpoints = network.breakpoints
    piece = np.uint32((flow >= breakpoints[hub, cluster, 1]) + (flow >= breakpoints[hub, cluster, 2]))
    slope = network.slopes[hub, cluster, piece]
    return -slope if source > target else slope, AT_HUB, breakpoints[hub, cluster, piece + (source < target)]


@inline
def edge_step(network: Network, graph: ClusterGraph, edge: int) -> Step:
    """Return the cheapest step along an edge between clusters, of infinite cost if it has no move left."""
    move = cheapest_move(graph, edge, network.flows)
    if move == EMPTY:
        return np.inf, 0, 0
    return graph.costs[edge], graph.moves.items[move, 0], graph.moves.items[move, 1]


@inline
def capacity(network: Network, source: int, target: int, left: int, taken: int) -> int:
    """Return how many samples can take a step, given by its last two elements."""
    if left == AT_HUB:
        hub = max(source, target) - network.hub_flows.shape[1]
        return abs(taken - network.hub_flows[hub, min(source, target)])
    return network.flows[left]


@inline
def send(
    network: Network, graph: ClusterGraph, source: int, target: int, arcs: tuple[int, int], amount: int
) -> None:
    """Send samples by the step whose last two elements are `arcs`."""
    left, taken = arcs
    network.excess[source] -= amount
    network.excess[target] += amount
    if left == AT_HUB:
        hub = max(source, target) - network.hub_flows.shape[1]
        network.hub_flows[hub, min(source, target)] += amount if source < target else -amount
        return
    if not network.flows[taken]:
        add_moves(graph, network.nodes, network.owners[taken], taken)
    network.flows[left] -= amount
    network.flows[taken] += amount
