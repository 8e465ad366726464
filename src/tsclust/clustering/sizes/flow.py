"""The cheapest way to place some lots, by successive shortest paths on the graph of the k clusters.

A lot goes where its cost plus the cluster's price is least. An arc from one cluster to another is the
cheapest move of a sample between them. Two more nodes, the *hubs*, take a *quota* from every cluster:

- The sink takes all the samples, within the limits.
- The broker buys from a cluster at its highest price, and sells to another at its lowest. That keeps the
  prices within their ranges, and the problem solvable whichever lots are given.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.sizes.arcs import Arcs, add_moves, cheapest_move, is_full
from tsclust.clustering.sizes.heaps import EMPTY, Pool, pop, push
from tsclust.clustering.sizes.limits import Limits
from tsclust.clustering.sizes.lots import Lots
from tsclust.compiled.jit import inline, kernel

ENDLESS = 2**60
HUB_ARC = -1  # in place of an offer


class _Network(NamedTuple):
    lots: Lots
    owners: Array  # (offers,): the lot
    flows: Array  # (offers,): samples
    prices: Array  # (k + 2,): the clusters', the sink's and the broker's
    surplus: Array  # (k + 2,): samples received less those passed on
    quotas: Array  # (hubs, k)
    steps: Array  # (hubs, k, 4): the quotas between which the cost of one more sample is...
    slopes: Array  # (hubs, k, 3): ...this


class _Tree(NamedTuple):
    """Shortest paths from the nodes with a surplus."""

    distances: Array
    parents: Array
    offers: Array  # (k + 2, 2): the move that leads from the parent; at a hub, the step where its cost ends
    wanting: Array  # the nodes that lack samples, nearest first
    queue: Pool

    @staticmethod
    def of(k: int, arcs: int) -> "_Tree":
        parents, offers, wanting = (np.empty(shape, np.int64) for shape in (k + 2, (k + 2, 2), k + 2))
        return _Tree(np.empty(k + 2), parents, offers, wanting, Pool.of(arcs + 5 * k + 2))


def choose(lots: Lots, fixed: Array, prices: Array) -> tuple[Array, Array]:
    """How many samples take each offer at these prices, and the sizes with the `fixed` samples added."""
    flows, sizes = np.zeros(len(lots.costs), np.int64), fixed.copy()
    _take_cheapest(lots, prices, flows, sizes)
    return flows, sizes


def place(
    lots: Lots, fixed: Array, limits: Limits, prices: Array, lowest: Array, highest: Array
) -> tuple[Array, Array, int]:
    """How many samples take each offer, the prices that prove it cheapest, and how many the broker took.

    The clusters already hold `fixed` samples. `prices` are a first guess, with the sink's last.
    """
    k, (flows, sizes) = len(fixed), choose(lots, fixed, prices)
    quotas, steps, slopes = np.zeros((2, k), np.int64), np.zeros((2, k, 4), np.int64), np.zeros((2, k, 3))
    steps[..., 0], steps[0, :, 1], steps[0, :, 2], steps[..., 3] = -ENDLESS, *limits, ENDLESS
    slopes[0], slopes[1, :, 0], slopes[1, :, 2] = (-np.inf, 0, np.inf), lowest, highest
    quotas[0] = np.select([prices[:k] < prices[k], prices[:k] > prices[k]], limits, sizes.clip(*limits))
    surplus = np.append(sizes - quotas[0], (quotas.sum() - sizes.sum(), 0))
    owners = np.repeat(np.arange(len(lots.amounts), dtype=np.int32), np.diff(lots.starts))
    network = _Network(lots, owners, flows, np.append(prices, 0), surplus, quotas, steps, slopes)
    room = 2 * len(flows) + 1024
    while surplus.any():
        _balance(network, Arcs.of(lots, k, room), _Tree.of(k, min(room, k * k)))
        room *= 2
    prices = network.prices[:-1]
    prices[:k][(limits.least < quotas[0]) & (quotas[0] < limits.most)] = prices[k]  # but for rounding, it is
    prices -= np.sort(prices[:k])[k // 2]  # only differences matter, and they are finest near zero
    return flows, prices, int(quotas[1].clip(0).sum())


@kernel
def _take_cheapest(lots: Lots, prices: Array, flows: Array, sizes: Array) -> None:
    for lot, amount in enumerate(lots.amounts):
        chosen, least = 0, np.inf
        for offer in range(lots.starts[lot], lots.starts[lot + 1]):
            cost = lots.costs[offer] + prices[lots.clusters[offer]]
            if cost < least:
                chosen, least = offer, cost
        flows[chosen] = amount
        sizes[lots.clusters[chosen]] += amount


@kernel
def _balance(network: _Network, arcs: Arcs, tree: _Tree) -> None:
    """Go on until no node has a surplus, or the moves fill their pool."""
    for offer, flow in enumerate(network.flows):
        if flow:
            add_moves(arcs, network.lots, network.owners[offer], offer)
    count = 1
    while count and not is_full(arcs):
        count = _search(network, arcs, tree)
        for node in tree.wanting[:count]:
            _supply(network, arcs, tree, node)


@inline
def _search(network: _Network, arcs: Arcs, tree: _Tree) -> int:
    """Dijkstra's search, and the change of prices that makes its paths free. Returns how many nodes want."""
    k, queue = len(arcs.starts), EMPTY
    wanting = found = tree.queue.used[0] = 0
    for node, surplus in enumerate(network.surplus):
        tree.distances[node], tree.parents[node] = 0.0 if surplus > 0 else np.inf, EMPTY
        wanting += surplus < 0
        if surplus > 0:
            queue = push(tree.queue, queue, 0.0, node, 0)
    distance = 0.0
    while found < wanting:
        node, distance = tree.queue.items[queue, 0], tree.queue.keys[queue]
        queue = pop(tree.queue, queue)
        if distance > tree.distances[node]:
            continue
        if network.surplus[node] < 0:
            tree.wanting[found] = node
            found += 1
        if node < k:
            queue = _leave_cluster(network, arcs, tree, queue, node)
        else:
            queue = _leave_hub(network, tree, queue, node)
    for node in range(k + 2):
        network.prices[node] += max(distance - tree.distances[node], 0.0)
    return wanting


@inline
def _leave_cluster(network: _Network, arcs: Arcs, tree: _Tree, queue: int, cluster: int) -> int:
    for hub in range(2):
        quota, steps = network.quotas[hub, cluster], network.steps[hub, cluster]
        step = (quota >= steps[1]) + (quota >= steps[2])
        cost = network.slopes[hub, cluster, step]
        queue = _relax(network, tree, queue, cluster, len(arcs.starts) + hub, cost, HUB_ARC, steps[step + 1])
    reached = tree.distances[cluster]
    for arc in range(np.uint64(arcs.starts[cluster]), np.uint64(arcs.stops[cluster])):
        target = arcs.targets[arc]
        if reached + _net(network, cluster, target, arcs.costs[arc]) < tree.distances[target]:
            move = cheapest_move(arcs, arc, network.flows)
            if move != EMPTY:
                left, taken = arcs.moves.items[move, 0], arcs.moves.items[move, 1]
                queue = _relax(network, tree, queue, cluster, target, arcs.costs[arc], left, taken)
    return queue


@inline
def _leave_hub(network: _Network, tree: _Tree, queue: int, node: int) -> int:
    hub = node - network.quotas.shape[1]
    for cluster, quota in enumerate(network.quotas[hub]):
        steps = network.steps[hub, cluster]
        step = (quota > steps[1]) + (quota > steps[2])
        cost = -network.slopes[hub, cluster, step]
        queue = _relax(network, tree, queue, node, cluster, cost, HUB_ARC, steps[step])
    return queue


@inline
def _net(network: _Network, source: int, target: int, cost: float) -> float:
    """An arc's cost with the prices, which only rounding can make negative."""
    return max(cost + (network.prices[target] - network.prices[source]), 0.0)


@inline
def _relax(
    network: _Network, tree: _Tree, queue: int, source: int, target: int, cost: float, left: int, taken: int
) -> int:
    distance = tree.distances[source] + _net(network, source, target, cost)
    if distance >= tree.distances[target]:
        return queue
    tree.distances[target], tree.parents[target] = distance, source
    tree.offers[target, 0], tree.offers[target, 1] = left, taken
    return push(tree.queue, queue, distance, target, 0)


@inline
def _supply(network: _Network, arcs: Arcs, tree: _Tree, last: int) -> None:
    """Send a node as many samples as its path can still carry."""
    k, node, amount = len(arcs.starts), last, -network.surplus[last]
    while amount and tree.parents[node] != EMPTY:
        parent, left, end = tree.parents[node], tree.offers[node, 0], tree.offers[node, 1]
        if left == HUB_ARC:
            amount = min(amount, abs(end - network.quotas[max(node, parent) - k, min(node, parent)]))
        else:
            amount = min(amount, network.flows[left])
        node = parent
    amount = min(amount, network.surplus[node])
    if amount <= 0:
        return
    network.surplus[node] -= amount
    network.surplus[last] += amount
    node = last
    while tree.parents[node] != EMPTY:
        parent, left, taken = tree.parents[node], tree.offers[node, 0], tree.offers[node, 1]
        if left == HUB_ARC:
            network.quotas[max(node, parent) - k, min(node, parent)] += amount if node >= k else -amount
        else:
            if not network.flows[taken]:
                add_moves(arcs, network.lots, network.owners[taken], taken)
            network.flows[left] -= amount
            network.flows[taken] += amount
        node = parent
