"""Solves a min-cost flow from supply nodes to clusters, by successive shortest paths.

The method is in Ahuja, Magnanti and Orlin, "Network Flows" (1993). Each sample starts on its
arc of least cost plus dual, and excesses are then sent to deficits along shortest paths. One search may
bring a deficit as little as one sample, so between searches each node first spreads its imbalance over its
neighbours, by changing its own dual alone.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.cluster_graph import ClusterGraph, add_moves
from tsclust.clustering.constrained.heaps import index_type
from tsclust.clustering.constrained.limits import Limits
from tsclust.clustering.constrained.network import (
    SINK,
    SLACK,
    WEIGHTLESS,
    Network,
    Step,
    capacity,
    edge_step,
    hub_step,
    reduced_cost,
    send,
)
from tsclust.clustering.constrained.shortest_paths import PathTree, augment, find_paths
from tsclust.clustering.constrained.supply_nodes import SupplyNodes, cheapest_flows
from tsclust.simd.jit import inline, kernel

UNBOUNDED = 2**60
OUT_OF_ROOM = -1


class FlowProblem(NamedTuple):
    """Supply nodes to be divided among k clusters. Every other array is (k,)."""

    nodes: SupplyNodes
    fixed_sizes: Array  # the samples that each cluster holds already
    limits: Limits
    lowest: Array  # the bounds of the duals
    highest: Array
    sink_costs: Array  # the cost of a sample from each cluster to the sink


class Flow(NamedTuple):
    """A solution, which is optimal if no sample is misplaced."""

    flows: Array  # (arcs,): the samples on each arc
    duals: Array  # (k + 2,): those of the clusters, the sink and the slack node
    sizes: Array  # (k,): what each cluster sends to the sink
    slack: Array  # (k,): what each cluster sends to the slack node
    misplaced: int  # the samples that are in excess at some node, or pass through the slack node


def min_cost_flow(problem: FlowProblem, duals: Array, allowed: int) -> Flow:
    """Solve the problem, starting from the duals of the clusters and the sink, (k + 1,).

    The work ends early once no more than `allowed` samples are misplaced, or once most of the misplaced
    ones pass through the slack node, which shows that the bounds of the duals are too narrow.
    """
    k = len(problem.fixed_sizes)
    network = _initial_network(problem, duals)
    tree = PathTree.with_room(len(network.duals))
    growth = 1
    misplaced = OUT_OF_ROOM
    while misplaced == OUT_OF_ROOM:
        used_arcs = np.flatnonzero(network.flows)
        graph = ClusterGraph.for_flows(problem.nodes, used_arcs, network.owners, k, growth)
        # Adding the moves cluster by cluster keeps them in the cache. Short keys get NumPy's radix sort.
        clusters = problem.nodes.clusters.take(used_arcs).astype(np.min_scalar_type(k))
        used_arcs = used_arcs.take(np.argsort(clusters, kind="stable"))
        misplaced = _balance(network, graph, tree, used_arcs, allowed)
        growth *= 2
    return Flow(
        flows=network.flows,
        duals=network.duals[: k + 2],
        sizes=network.hub_flows[SINK],
        slack=network.hub_flows[SLACK],
        misplaced=misplaced,
    )


def _initial_network(problem: FlowProblem, duals: Array) -> Network:
    """Return the pseudoflow in which every sample and cluster does what is cheapest at these duals."""
    nodes = problem.nodes
    least, most = problem.limits
    k = len(least)
    hub_count = 3 if nodes.amounts[0] else 2
    flows, sizes = cheapest_flows(nodes, problem.fixed_sizes, duals)
    hub_flows = np.zeros((3, k), np.int64)
    breakpoints = np.empty((3, k, 4), np.int64)
    breakpoints[:] = -UNBOUNDED, 0, 0, UNBOUNDED
    slopes = np.empty((3, k, 3))
    slopes[:] = -np.inf, 0, np.inf

    breakpoints[SINK, :, 1] = least
    breakpoints[SINK, :, 2] = most
    slopes[SINK, :, 1] = problem.sink_costs
    neutral = duals[k] + problem.sink_costs
    allowed_sizes = np.where(duals[:k] > neutral, most, sizes.clip(least, most))
    hub_flows[SINK] = np.where(duals[:k] < neutral, least, allowed_sizes)

    slopes[SLACK, :, 0] = problem.lowest
    slopes[SLACK, :, 2] = problem.highest

    # The first k arcs are those of the weightless samples, whose flow becomes that of their hub.
    slopes[WEIGHTLESS, :, 0] = -nodes.costs[:k]
    hub_flows[WEIGHTLESS] = -flows[:k]
    flows[:k] = 0

    hub_duals = 0, (nodes.costs[:k] + duals[:k]).min()
    hub_excess = hub_flows[SINK].sum() - sizes.sum(), 0, 0
    node_numbers: Array = np.arange(len(nodes.amounts), dtype=index_type(len(nodes.amounts)))
    return Network(
        nodes=nodes,
        owners=np.repeat(node_numbers, np.diff(nodes.starts)),
        flows=flows,
        duals=np.append(duals, hub_duals)[: k + hub_count],
        excess=np.append(sizes - hub_flows[SINK], hub_excess)[: k + hub_count],
        hub_flows=hub_flows,
        breakpoints=breakpoints,
        slopes=slopes,
    )


@kernel
def _balance(network: Network, graph: ClusterGraph, tree: PathTree, used_arcs: Array, allowed: int) -> int:
    """Build the graph, send excesses to deficits, and return the misplaced samples or OUT_OF_ROOM."""
    for arc in used_arcs:
        add_moves(graph, network.nodes, network.owners[arc], arc)
    while True:
        for node in range(len(network.excess)):
            goes_on = True
            while goes_on and abs(network.excess[node]) > 1 and not graph.is_full[0]:
                goes_on = _spread_imbalance(network, graph, node)
        excess = _sum_of_positives(network.excess)
        slack = _sum_of_positives(network.hub_flows[SLACK])
        if excess + slack <= allowed or 2 * excess <= slack:
            return excess + slack
        if graph.is_full[0]:
            return OUT_OF_ROOM
        for node in tree.deficits[: find_paths(network, graph, tree)]:
            augment(network, graph, tree, node)


@inline
def _sum_of_positives(counts: Array) -> int:
    total = 0
    for index in range(len(counts)):
        total += max(counts[index], 0)
    return total


@inline
def _spread_imbalance(network: Network, graph: ClusterGraph, node: int) -> bool:
    """Change a node's dual until one of its edges has no reduced cost, and send samples along that edge.

    Return whether that made the imbalances more even, so that another call is worthwhile.
    """
    has_excess = network.excess[node] > 0
    source, target, (cost, left, taken) = _cheapest_step(network, graph, node, has_excess)
    change = reduced_cost(network, source, target, cost)
    network.duals[node] += change if has_excess else -change
    difference = network.excess[source] - network.excess[target]
    amount = min(capacity(network, source, target, left, taken), abs(network.excess[node]))
    # A hub takes a cluster's whole imbalance, since it has many more edges by which to pass it on.
    is_to_hub = node < len(graph.out_stops) <= max(source, target)
    if not is_to_hub:
        amount = min(amount, max(1, difference // 2))
    send(network, graph, source, target, (left, taken), amount)
    return is_to_hub or difference > 1


@inline
def _cheapest_step(network: Network, graph: ClusterGraph, node: int, is_out: bool) -> tuple[int, int, Step]:
    """Return the source, target and step of least reduced cost among those out of a node, or into it.

    A node with an excess always has a step out of it, and one with a deficit has a step into it.
    """
    k = len(graph.out_stops)
    lowest = np.inf
    found = node, node, (np.inf, 0, 0)
    for other in range(k, len(network.duals)) if node < k else range(k):
        source, target = (node, other) if is_out else (other, node)
        step = hub_step(network, source, target)
        if reduced_cost(network, source, target, step[0]) < lowest:
            lowest = reduced_cost(network, source, target, step[0])
            found = source, target, step
    if node < k:
        first = graph.out_starts[node] if is_out else graph.in_starts[node]
        for index in range(first, graph.out_stops[node] if is_out else graph.in_stops[node]):
            edge = index if is_out else graph.incoming[index]
            tail = graph.sources[edge]
            head = graph.targets[edge]
            if reduced_cost(network, tail, head, graph.costs[edge]) < lowest:
                step = edge_step(network, graph, edge)
                if reduced_cost(network, tail, head, step[0]) < lowest:
                    lowest = reduced_cost(network, tail, head, step[0])
                    found = tail, head, step
    return found
