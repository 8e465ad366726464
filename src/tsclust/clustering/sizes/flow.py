"""The cheapest way to place some lots, by successive shortest paths on the graph of the k clusters.

A lot goes where its cost plus the cluster's price is least. An arc from one cluster to another is the
cheapest move of a sample between them. Node k is a hub, to which every cluster delivers its *quota* of
samples. A quota may break the cluster's limits, at a cost: each sample over them costs the highest price
that the cluster may take, and each under them forgoes the lowest. That keeps the prices within their range,
and the problem solvable whichever lots are given.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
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
    prices: Array  # (k + 1,)
    surplus: Array  # (k + 1,): samples held less those delivered
    quotas: Array  # (k,)
    steps: Array  # (k, 4): the quotas between which the cost of one more sample is...
    slopes: Array  # (k, 3): ...this


class _Arcs(NamedTuple):
    """A hash table of arcs. Each has a heap of moves: the offer that is left, and the one that is taken."""

    ends: Array  # (slots, 2): source and target
    heaps: Array
    following: Array  # the source's next arc
    firsts: Array  # (k,)
    moves: Pool

    @staticmethod
    def of(k: int, moves: int) -> "_Arcs":
        slots = 2 << min(moves, k * k).bit_length()
        ends, heaps, following, firsts = (
            np.full(shape, EMPTY, np.int32) for shape in ((slots, 2), slots, slots, k)
        )
        return _Arcs(ends, heaps, following, firsts, Pool.of(moves))


class _Tree(NamedTuple):
    """Shortest paths from the nodes with a surplus."""

    distances: Array
    parents: Array
    offers: Array  # (k + 1, 2): the move that leads from the parent; by the hub, the quota where it ends
    wanting: Array  # the nodes that lack samples, nearest first
    queue: Pool

    @staticmethod
    def of(k: int, arcs: int) -> "_Tree":
        parents, offers, wanting = (np.empty(shape, np.int64) for shape in (k + 1, (k + 1, 2), k + 1))
        return _Tree(np.empty(k + 1), parents, offers, wanting, Pool.of(arcs + 3 * k + 1))


def place(
    lots: Lots, fixed: Array, limits: Limits, prices: Array, lowest: Array, highest: Array
) -> tuple[Array, Array, Array]:
    """How many samples take each offer, the clusters' sizes, and the prices that prove it cheapest.

    The clusters already hold `fixed` samples. `prices` are a first guess.
    """
    k, offers = len(prices), len(lots.costs)
    flows, sizes = np.zeros(offers, np.int64), fixed.copy()
    _take_cheapest(lots, prices, flows, sizes)
    steps = np.stack([np.full(k, -ENDLESS), *limits, np.full(k, ENDLESS)], axis=1)
    slopes = np.stack([lowest, np.clip(0, lowest, highest), highest], axis=1)
    clusters = np.arange(k)
    quotas = sizes.clip(
        steps[clusters, (prices > slopes.T).sum(axis=0)], steps[clusters, (prices >= slopes.T).sum(axis=0)]
    )
    surplus = np.append(sizes - quotas, quotas.sum() - sizes.sum())
    owners = np.repeat(np.arange(len(lots.amounts), dtype=np.int32), np.diff(lots.starts))
    network = _Network(lots, owners, flows, np.append(prices, 0), surplus, quotas, steps, slopes)
    room = 2 * offers + 1024
    while surplus.any():
        _balance(network, _Arcs.of(k, room), _Tree.of(k, min(room, k * k)))
        room *= 2
    return flows, quotas, (network.prices[:k] - network.prices[k]).clip(lowest, highest)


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
def _balance(network: _Network, arcs: _Arcs, tree: _Tree) -> None:
    """Go on until no node has a surplus, or the moves fill their pool."""
    for offer, flow in enumerate(network.flows):
        if flow:
            _add_moves(network, arcs, offer)
    count = 1
    while count and arcs.moves.used[0] < len(arcs.moves.keys):
        count = _search(network, arcs, tree)
        for node in tree.wanting[:count]:
            _supply(network, arcs, tree, node)


@inline
def _add_moves(network: _Network, arcs: _Arcs, taken: int) -> None:
    """List the moves from an offer that samples have taken to their other offers."""
    lots, lot, mask = network.lots, network.owners[taken], len(arcs.heaps) - 1
    source = lots.clusters[taken]
    for offer in range(lots.starts[lot], lots.starts[lot + 1]):
        if offer == taken or arcs.moves.used[0] == len(arcs.moves.keys):
            continue
        target = lots.clusters[offer]
        arc = ((source * len(arcs.firsts) + target) * 0x9E3779B1 >> 8) & mask
        while arcs.ends[arc, 0] != source or arcs.ends[arc, 1] != target:
            if arcs.ends[arc, 0] == EMPTY:
                arcs.ends[arc, 0], arcs.ends[arc, 1] = source, target
                arcs.following[arc], arcs.firsts[source] = arcs.firsts[source], arc
            else:
                arc = (arc + 1) & mask
        arcs.heaps[arc] = push(
            arcs.moves, arcs.heaps[arc], lots.costs[offer] - lots.costs[taken], taken, offer
        )


@inline
def _search(network: _Network, arcs: _Arcs, tree: _Tree) -> int:
    """Dijkstra's search, and the change of prices that makes its paths free. Returns how many nodes want."""
    hub, moves, queue = len(network.quotas), arcs.moves, EMPTY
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
        if node == hub:
            for cluster, quota in enumerate(network.quotas):
                step = (quota > network.steps[cluster, 1]) + (quota > network.steps[cluster, 2])
                cost, end = -network.slopes[cluster, step], network.steps[cluster, step]
                queue = _relax(network, tree, queue, hub, cluster, cost, HUB_ARC, end)
            continue
        quota = network.quotas[node]
        step = (quota >= network.steps[node, 1]) + (quota >= network.steps[node, 2])
        queue = _relax(
            network,
            tree,
            queue,
            node,
            hub,
            network.slopes[node, step],
            HUB_ARC,
            network.steps[node, step + 1],
        )
        arc = arcs.firsts[node]
        while arc != EMPTY:
            move = arcs.heaps[arc]
            while move != EMPTY and not network.flows[moves.items[move, 0]]:  # its samples have left
                move = arcs.heaps[arc] = pop(moves, move)
            if move != EMPTY:
                left, taken = moves.items[move, 0], moves.items[move, 1]
                queue = _relax(network, tree, queue, node, arcs.ends[arc, 1], moves.keys[move], left, taken)
            arc = arcs.following[arc]
    for node in range(hub + 1):
        network.prices[node] += max(distance - tree.distances[node], 0.0)
    return wanting


@inline
def _relax(
    network: _Network, tree: _Tree, queue: int, source: int, target: int, cost: float, left: int, taken: int
) -> int:
    """Only rounding can make an arc's cost negative, once the prices are added."""
    distance = tree.distances[source] + max(cost + (network.prices[target] - network.prices[source]), 0.0)
    if distance >= tree.distances[target]:
        return queue
    tree.distances[target], tree.parents[target] = distance, source
    tree.offers[target, 0], tree.offers[target, 1] = left, taken
    return push(tree.queue, queue, distance, target, 0)


@inline
def _supply(network: _Network, arcs: _Arcs, tree: _Tree, last: int) -> None:
    """Send a node as many samples as its path can still carry."""
    hub, node, amount = len(network.quotas), last, -network.surplus[last]
    while amount and tree.parents[node] != EMPTY:
        parent, left, end = tree.parents[node], tree.offers[node, 0], tree.offers[node, 1]
        room = abs(end - network.quotas[min(node, parent)]) if left == HUB_ARC else network.flows[left]
        node, amount = parent, min(amount, room)
    amount = min(amount, network.surplus[node])
    if amount <= 0:
        return
    network.surplus[node] -= amount
    network.surplus[last] += amount
    node = last
    while tree.parents[node] != EMPTY:
        parent, left, taken = tree.parents[node], tree.offers[node, 0], tree.offers[node, 1]
        if left == HUB_ARC:
            network.quotas[min(node, parent)] += amount if node == hub else -amount
        else:
            if not network.flows[taken]:
                _add_moves(network, arcs, taken)
            network.flows[left] -= amount
            network.flows[taken] += amount
        node = parent
