"""The supply nodes of the min-cost flow: samples with an arc to each cluster that they may join."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.hashing import distinct
from tsclust.simd.jit import inline, kernel


class SupplyNodes(NamedTuple):
    """Supply nodes in compressed sparse rows. Samples with the same arcs and costs can share one node.

    In a whole problem, node 0 stands for the samples of weight zero, even if there are none.
    """

    signatures: Array  # (nodes,) uint64: a hash of the node's arcs and their costs
    amounts: Array  # (nodes,) int64: the samples that the node supplies
    starts: Array  # (nodes + 1,) int64: where each node's arcs begin
    clusters: Array  # (arcs,) int32: the head of each arc, ascending within a node
    costs: Array  # (arcs,) float64: the weighted cost of one sample on the arc

    @staticmethod
    def weightless(amount: int, k: int) -> "SupplyNodes":
        """Return the one node of the samples of weight zero, which has a free arc to every cluster."""
        return SupplyNodes(
            signatures=np.zeros(1, np.uint64),
            amounts=np.array([amount]),
            starts=np.array([0, k]),
            clusters=np.arange(k, dtype=np.int32),
            costs=np.zeros(k),
        )

    @staticmethod
    def unfilled(amounts: Array, arc_count: int) -> "SupplyNodes":
        """Return nodes with these amounts, whose other arrays a kernel has yet to fill."""
        return SupplyNodes(
            signatures=np.empty(len(amounts), np.uint64),
            amounts=amounts,
            starts=np.empty(len(amounts) + 1, np.int64),
            clusters=np.empty(arc_count, np.int32),
            costs=np.empty(arc_count),
        )


@inline
def arcs_of(nodes: SupplyNodes, node: int) -> range:
    """Return a node's arcs. They are unsigned, which spares numba's test for negative indices."""
    return range(np.uint64(nodes.starts[node]), np.uint64(nodes.starts[node + 1]))


def concatenated(parts: Sequence[SupplyNodes]) -> SupplyNodes:
    """Return the nodes of all the parts, in order."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0, *(len(part.costs) for part in parts)])
    starts = [part.starts[:-1] + offset for part, offset in zip(parts, offsets[:-1], strict=True)]
    return SupplyNodes(
        signatures=np.concatenate([part.signatures for part in parts]),
        amounts=np.concatenate([part.amounts for part in parts]),
        starts=np.concatenate([*starts, offsets[-1:]]),
        clusters=np.concatenate([part.clusters for part in parts]),
        costs=np.concatenate([part.costs for part in parts]),
    )


def selected(nodes: SupplyNodes, chosen: Array) -> SupplyNodes:
    """Return a copy of the nodes with the `chosen` indices."""
    arc_count = (nodes.starts[1:].take(chosen) - nodes.starts.take(chosen)).sum()
    copies = SupplyNodes.unfilled(nodes.amounts.take(chosen), arc_count)
    _copy_nodes(nodes, chosen.astype(np.int64, copy=False), copies)
    return copies


@kernel
def _copy_nodes(nodes: SupplyNodes, chosen: Array, copies: SupplyNodes) -> None:
    count = copies.starts[0] = 0
    for index, node in enumerate(chosen):
        for arc in arcs_of(nodes, node):
            copies.clusters[count] = nodes.clusters[arc]
            copies.costs[count] = nodes.costs[arc]
            count += 1
        copies.signatures[index] = nodes.signatures[node]
        copies.starts[index + 1] = count


def merged(parts: Sequence[SupplyNodes], own: int) -> tuple[SupplyNodes, Array, Array]:
    """Merge the equal nodes of all the parts, keeping the order of first appearance.

    Return the merged nodes, the merged node of each node in `parts[own]`, and how many samples each merged
    node has in the parts before that one.
    """
    nodes = concatenated(parts)
    first = sum(len(part.amounts) for part in parts[:own])
    numbers, firsts = distinct(nodes.signatures)
    earlier = np.zeros(len(firsts), np.int64)
    if len(firsts) < len(numbers):
        np.add.at(earlier, numbers[:first], nodes.amounts[:first])
        amounts = earlier.copy()
        np.add.at(amounts, numbers[first:], nodes.amounts[first:])
        nodes = selected(nodes, firsts)._replace(amounts=amounts)
    return nodes, numbers[first : first + len(parts[own].amounts)], earlier


def cheapest_flows(nodes: SupplyNodes, fixed_sizes: Array, duals: Array) -> tuple[Array, Array]:
    """Send each node's samples along its arc of least cost plus dual, the first of equals.

    Return the flows, (arcs,), and the clusters' sizes with `fixed_sizes` added, (k,).
    """
    flows = np.zeros(len(nodes.costs), np.int64)
    sizes = fixed_sizes.copy()
    _take_cheapest(nodes, duals, flows, sizes)
    return flows, sizes


@kernel
def _take_cheapest(nodes: SupplyNodes, duals: Array, flows: Array, sizes: Array) -> None:
    for node, amount in enumerate(nodes.amounts):
        chosen, _, _ = two_cheapest(nodes, node, duals)
        flows[chosen] = amount
        sizes[nodes.clusters[chosen]] += amount


@inline
def two_cheapest(nodes: SupplyNodes, node: int, duals: Array) -> tuple[int, float, float]:
    """Return a node's arc of least cost plus dual, that least sum, and the second least."""
    chosen = nodes.starts[node]
    least = second = np.inf
    for arc in arcs_of(nodes, node):
        cost = nodes.costs[arc] + duals[np.uint32(nodes.clusters[arc])]
        chosen = np.int64(arc) if cost < least else chosen
        second = min(second, max(least, cost))
        least = min(least, cost)
    return chosen, least, second


def border_counts(nodes: SupplyNodes, duals: Array, ranges: Array) -> Array:
    """Return how many nodes would join or leave each cluster if its dual alone moved by its range.

    The counts are (k,), and at least 1.
    """
    counts = np.zeros(len(ranges), np.int64)
    _count_borders(nodes, duals, ranges, counts)
    return np.maximum(counts, 1)


@kernel
def _count_borders(nodes: SupplyNodes, duals: Array, ranges: Array, counts: Array) -> None:
    for node in range(len(nodes.amounts)):
        _, least, second = two_cheapest(nodes, node, duals)
        for arc in arcs_of(nodes, node):
            cluster = np.uint32(nodes.clusters[arc])
            counts[cluster] += max(nodes.costs[arc] + duals[cluster], second) - least <= ranges[cluster]
