"""The cheapest way to place some lots, by successive shortest paths on the graph of the k clusters.

A lot goes where its cost plus the cluster's price is least. A search brings each node that wants samples
as few as one, so between searches the nodes first share what they lack, or have too much, with neighbours.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.arcs import Arcs, add_moves, is_full
from tsclust.clustering.constrained.limits import Limits
from tsclust.clustering.constrained.lots import Lots, offers_of
from tsclust.clustering.constrained.network import Edge, Network, arc_edge, capacity, hub_edge, net, send
from tsclust.clustering.constrained.paths import Tree, search, supply
from tsclust.simd.jit import inline, kernel

ENDLESS = 2**60


def choose(lots: Lots, fixed: Array, duals: Array) -> tuple[Array, Array]:
    """How many samples take each offer at these duals, and the sizes with the `fixed` samples added."""
    flows, sizes = np.zeros(len(lots.costs), np.int64), fixed.copy()
    _take_cheapest(lots, duals, flows, sizes)
    return flows, sizes


def place(
    lots: Lots, fixed: Array, limits: Limits, duals: Array, bounds: tuple[Array, Array], allowed: int
) -> tuple[Array, Array, int]:
    """How many samples take each offer, the duals that prove it cheapest, and how many are still misplaced.

    The clusters already hold `fixed` samples. `duals` are a first guess, with the sink's last. The work ends
    early if no more than `allowed` samples are misplaced, or if the broker holds most of them.
    """
    k, (flows, sizes) = len(fixed), choose(lots, fixed, duals)
    quotas, steps, slopes = np.zeros((2, k), np.int64), np.zeros((2, k, 4), np.int64), np.zeros((2, k, 3))
    steps[..., 0], steps[0, :, 1], steps[0, :, 2], steps[..., 3] = -ENDLESS, *limits, ENDLESS
    slopes[0], slopes[1, :, 0], slopes[1, :, 2] = (-np.inf, 0, np.inf), *bounds
    quotas[0] = np.select([duals[:k] < duals[k], duals[:k] > duals[k]], limits, sizes.clip(*limits))
    surplus = np.append(sizes - quotas[0], (quotas.sum() - sizes.sum(), 0))
    owners = np.repeat(np.arange(len(lots.amounts), dtype=np.int32), np.diff(lots.starts))
    network = Network(lots, owners, flows, np.append(duals, 0), surplus, quotas, steps, slopes)
    room, misplaced = 2 * len(flows) + 256 * k, -1
    while misplaced < 0:
        arcs, taken = Arcs.of(lots, k, room), np.flatnonzero(flows)
        taken = taken.take(
            np.argsort(lots.clusters.take(taken).astype(np.uint16), kind="stable")
        )  # for the cache
        misplaced, room = _balance(network, arcs, Tree.of(k + 2), taken, allowed), 2 * room
    duals = network.duals[:-1]
    duals[:k][(limits.least < quotas[0]) & (quotas[0] < limits.most)] = duals[k]  # but for rounding, it is
    duals -= np.sort(duals[:k])[k // 2]  # only differences matter, and they are finest near zero
    return flows, duals, misplaced


@kernel
def _take_cheapest(lots: Lots, duals: Array, flows: Array, sizes: Array) -> None:
    for lot, amount in enumerate(lots.amounts):
        chosen, least = lots.starts[lot], np.inf
        for offer in offers_of(lots, lot):
            cost = lots.costs[offer] + duals[np.uint32(lots.clusters[offer])]
            chosen, least = np.int64(offer) if cost < least else chosen, min(cost, least)
        flows[chosen] = amount
        sizes[lots.clusters[chosen]] += amount


@kernel
def _balance(network: Network, arcs: Arcs, tree: Tree, taken: Array, allowed: int) -> int:
    """Returns how many samples are misplaced, or -1 if the moves have filled their pool."""
    for offer in taken:
        add_moves(arcs, network.lots, network.owners[offer], offer)
    while True:
        for node in range(len(network.surplus)):
            goes_on = True
            while goes_on and abs(network.surplus[node]) > 1 and not is_full(arcs):
                goes_on = _share(network, arcs, node)
        astray, brokered = _sum_above_zero(network.surplus), _sum_above_zero(network.quotas[1])
        if astray + brokered <= allowed or 2 * astray <= brokered:
            return astray + brokered
        if is_full(arcs):
            return -1
        for node in tree.wanting[: search(network, arcs, tree)]:
            supply(network, arcs, tree, node)


@inline
def _sum_above_zero(counts: Array) -> int:
    total = 0
    for index in range(len(counts)):
        total += max(counts[index], 0)
    return total


@inline
def _share(network: Network, arcs: Arcs, node: int) -> bool:
    """Change one node's price until an edge is free, and use that. Returns whether that evened things out."""
    k, is_over = len(arcs.starts), network.surplus[node] > 0
    source, target, (cost, left, taken) = _cheapest_edge(network, arcs, node, is_over)
    change, excess = net(network, source, target, cost), network.surplus[source] - network.surplus[target]
    network.duals[node] += change if is_over else -change
    amount = min(capacity(network, source, target, left, taken), abs(network.surplus[node]))
    to_hub = node < k <= max(source, target)  # which has many more edges to pass them on by
    send(network, arcs, source, target, left, taken, amount if to_hub else min(amount, max(1, excess // 2)))
    return to_hub or excess > 1


@inline
def _cheapest_edge(network: Network, arcs: Arcs, node: int, is_outward: bool) -> tuple[int, int, Edge]:
    """Its source and target too. A node with a surplus has one outward, and one that wants has one inward."""
    k, lowest, found = len(arcs.starts), np.inf, (node, node, (np.inf, 0, 0))
    for other in range(k, k + 2) if node < k else range(k):
        source, target = (node, other) if is_outward else (other, node)
        edge = hub_edge(network, source, target)
        if net(network, source, target, edge[0]) < lowest:
            lowest, found = net(network, source, target, edge[0]), (source, target, edge)
    if node < k:
        for entry in range(arcs.starts[node], arcs.stops[node] if is_outward else arcs.entry_stops[node]):
            arc = entry if is_outward else arcs.entries[entry]
            ends = arcs.sources[arc], arcs.targets[arc]
            if net(network, ends[0], ends[1], arcs.costs[arc]) < lowest:
                edge = arc_edge(network, arcs, arc)
                if net(network, ends[0], ends[1], edge[0]) < lowest:
                    lowest = net(network, ends[0], ends[1], edge[0])
                    found = ends[0], ends[1], edge
    return found
