"""Keeps the min-cost flow accurate beside huge costs, by iterative refinement.

The idea is that of Gleixner, Steffy and Wolter, "Iterative Refinement for Linear Programming" (2016). If
samples must join a very distant cluster, its dual is huge, and sums with it round away the differences among
the other clusters. The large part of the duals is then moved into the costs, which leaves an equivalent
problem with smaller duals, and that is solved again.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.hashing import distinct
from tsclust.clustering.constrained.min_cost_flow import Flow, FlowProblem, min_cost_flow
from tsclust.clustering.constrained.supply_nodes import SupplyNodes, arcs_of
from tsclust.preprocess.validation import mix
from tsclust.simd.jit import kernel

LARGEST_DUAL = 2.0**24  # in units of a small cost, which then keeps 29 bits in a sum with it
NOISE = 2.0**-30  # duals that differ by less than this share of the largest may differ only by rounding
MOST_REFINEMENTS = 64  # each gains about 30 bits, so this spans the range of float64
DISTANT_START = 2.0**-12  # the first dual of a distant cluster, as a share of the largest
INSPECTED_NODES = 64


def accurate_flow(problem: FlowProblem, duals: Array, allowed: int) -> Flow:
    """Return what `min_cost_flow` does, refined until the duals left to find are of ordinary size."""
    k = len(problem.fixed_sizes)
    largest = largest_safe_dual(problem.nodes)
    latest = np.append(duals, 0)
    if np.abs(duals[:k]).max() <= largest:
        flow = min_cost_flow(problem, duals, allowed)
        latest = flow.duals
        if np.abs(latest[:k]).max() <= largest:
            return flow
    # A node's costs are kept relative to its nearest cluster, so the small ones are never changed.
    original_nodes = problem.nodes
    nearest = np.empty(len(original_nodes.amounts), np.int32)
    _find_nearest(original_nodes, nearest)
    middle = np.argsort(latest[:k], kind="stable")[k // 2]
    moved = np.zeros(k + 2)
    for _ in range(MOST_REFINEMENTS):
        offsets = _without_noise(latest, k)
        moved += offsets - offsets[middle]
        problem = _shifted(problem, offsets, nearest)
        # At a dual of zero a distant cluster would now draw every sample. It is sooner filled than emptied.
        is_distant = moved[:k] < moved[:k].max() - largest
        start = np.where(is_distant, DISTANT_START * largest, 0).clip(problem.lowest, problem.highest)
        flow = min_cost_flow(problem, np.append(start, 0), allowed)
        latest = flow.duals
        if np.abs(latest[:k]).max() <= largest:
            break
    _order_tied_flows(original_nodes, flow.flows, is_distant)
    return flow._replace(duals=moved + latest)


def largest_safe_dual(nodes: SupplyNodes) -> float:
    """Return the largest dual that leaves enough precision to the costs of all but a few nodes."""
    least_costs = np.full(min(INSPECTED_NODES, len(nodes.amounts)), np.inf)
    _find_least_positive(nodes, least_costs)
    finite = np.sort(least_costs[least_costs < np.inf])
    return LARGEST_DUAL * float(finite[len(finite) // 8]) if len(finite) else np.inf


def _without_noise(duals: Array, k: int) -> Array:
    """Return the duals with those that differ only by rounding made equal."""
    order = np.argsort(duals, kind="stable")
    ascending = duals[order]
    starts_group = np.append(True, np.diff(ascending) > NOISE * np.abs(duals[:k]).max())
    offsets = np.empty(len(duals))
    offsets[order] = ascending[starts_group][starts_group.cumsum() - 1]
    return offsets


def _shifted(problem: FlowProblem, offsets: Array, nearest: Array) -> FlowProblem:
    """Return the problem with the same optimal flows, whose duals are lower by `offsets`, (k + 2,)."""
    nodes = problem.nodes
    k = len(problem.fixed_sizes)
    of_clusters = offsets[:k]
    of_sink, of_slack = offsets[k:]
    costs = nodes.costs + (
        of_clusters[nodes.clusters] - np.repeat(of_clusters[nearest], np.diff(nodes.starts))
    )
    costs[:k] -= costs[:k].min()  # the weightless samples have no nearest cluster
    return problem._replace(
        nodes=nodes._replace(costs=costs),
        lowest=problem.lowest + (of_slack - of_clusters),
        highest=problem.highest + (of_slack - of_clusters),
        sink_costs=problem.sink_costs + (of_sink - of_clusters),
    )


def _order_tied_flows(nodes: SupplyNodes, flows: Array, is_distant: Array) -> None:
    """Divide the samples that tie among the distant clusters in the order of their nodes, at no cost.

    Ordinary samples' costs to a distant centroid all round to one number. Left to the solver, those that
    fill two such clusters would change places in every iteration, and the fit would never be stable.
    """
    if np.count_nonzero(is_distant) < 2:
        return
    arcs = np.flatnonzero(is_distant[nodes.clusters])
    _, starts, owners = np.unique(
        nodes.starts.searchsorted(arcs, "right"), return_index=True, return_inverse=True
    )
    hashes = mix(mix(nodes.clusters[arcs].astype(np.uint64) + 1) ^ nodes.costs[arcs].view(np.uint64))
    groups, firsts = distinct(np.add.reduceat(hashes, starts))
    # Tied nodes pool their flows on the arcs of the first of them.
    slots = starts[firsts[groups]][owners] + np.arange(len(arcs)) - starts[owners]
    pooled = np.zeros(len(arcs), np.int64)
    np.add.at(pooled, slots, flows[arcs])
    _take_in_order(arcs, owners, slots, np.add.reduceat(flows[arcs], starts), pooled, flows)


@kernel
def _take_in_order(
    arcs: Array, owners: Array, slots: Array, supplies: Array, pooled: Array, flows: Array
) -> None:
    """Give each arc in turn as much flow as its node's supply and its slot of the pool have left."""
    for index, arc in enumerate(arcs):
        flows[arc] = min(supplies[owners[index]], pooled[slots[index]])
        supplies[owners[index]] -= flows[arc]
        pooled[slots[index]] -= flows[arc]


@kernel
def _find_nearest(nodes: SupplyNodes, nearest: Array) -> None:
    """Find the cluster of each node's cheapest arc."""
    for node in range(len(nearest)):
        least = np.inf
        for arc in arcs_of(nodes, node):
            if nodes.costs[arc] <= least:
                least = nodes.costs[arc]
                nearest[node] = nodes.clusters[arc]


@kernel
def _find_least_positive(nodes: SupplyNodes, least_costs: Array) -> None:
    """Find the least positive cost of each of some evenly spaced nodes."""
    for index in range(len(least_costs)):
        for arc in arcs_of(nodes, index * len(nodes.amounts) // len(least_costs)):
            if nodes.costs[arc] > 0:
                least_costs[index] = min(least_costs[index], nodes.costs[arc])
