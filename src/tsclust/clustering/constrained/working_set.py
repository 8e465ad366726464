"""A round that leaves most supply nodes on their own ranks, and gathers only a working set.

First the ranks improve the duals together by damped Jacobi steps on the dual problem, each of which needs
one reduction of counts. Then the nodes near a border are gathered and their flow is solved, with every other
node held in its cheapest cluster. Each rank tests its held nodes at the new duals, those that would now move
join the working set, and so on until none would. That is sifting (Bixby and others, "Very Large-Scale Linear
Programming", 1992). Only integers are reduced, so nothing depends on the ranks.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained import screening
from tsclust.clustering.constrained.refinement import largest_safe_dual
from tsclust.clustering.constrained.rounds import Gathered, Outcome, Round
from tsclust.clustering.constrained.screening import Screened
from tsclust.clustering.constrained.supply_nodes import (
    SupplyNodes,
    arcs_of,
    concatenated,
    merged,
    selected,
    two_cheapest,
)
from tsclust.clustering.constrained.unique_rows import UniqueRows
from tsclust.clustering.constrained.warm_start import MOST_GROWTH, WarmStart
from tsclust.simd.jit import kernel

FEWEST_NODES_A_CLUSTER = 40  # with fewer, a working set would hold most of them
LEAST_DISTINCT_SHARE = 0.7  # of the open samples; twins move in bulk, which misleads the Jacobi steps
DAMPING = 2 / 3
MOST_STEPS = 12
LEAST_PROGRESS = 0.8  # the steps end when one leaves more than this share of the imbalance
NEAR_BORDER = 24  # the samples at each cluster's border that are gathered, beyond those for its imbalance


def suits_working_set(screened: Screened, warm_start: WarmStart) -> bool:
    """Return whether the nodes are many and mostly distinct, and their costs survive a sum with the duals."""
    fewest = max(screening.MANY_SAMPLES, FEWEST_NODES_A_CLUSTER * len(screened.fixed_sizes))
    return (
        screened.open_count >= fewest
        and screened.poll is not None
        and screening.POLL_STRIDE * len(screened.poll.amounts) >= LEAST_DISTINCT_SHARE * screened.open_count
        and np.abs(warm_start.bounds).max() <= largest_safe_dual(screened.poll)
    )


class WorkingSetRound(Round):
    """A round that finds a flow as cheap as that of `Round`, from fewer gathered nodes."""

    def _begin(self) -> None:
        self._tallied = self._tally(self._warm_start.duals, self._warm_start.ranges)
        node_count = len(self._screened.nodes.amounts)
        self._choices = np.full(node_count, -1, np.int32)  # the cluster in which each node is held
        self._gathered = Gathered(
            nodes=selected(self._screened.nodes, np.empty(0, np.int64)),
            numbers=np.full(node_count, -1, np.int32),
            earlier=np.empty(0, np.int64),
        )

    def misplaced_at_start(self) -> int:
        """Return how many samples of positive weight must move from the starting duals."""
        sizes, _, weightless = self._tallied
        return self._limits.missed_by(sizes) - weightless

    def solve(self, allowed: int) -> Outcome:
        """Find duals within the ranges at which at most `allowed` samples are misplaced, if there are any."""
        duals, widths = self._jacobi_steps()
        joining, held_sizes, _ = self._test_held_nodes(duals, widths)
        while True:
            self._gather(joining)
            flow = self._flow(held_sizes, duals, allowed)
            duals = flow.duals[:-1] - flow.duals[-1]  # the bounds are relative to the slack node's dual
            joining, held_sizes, moving = self._test_held_nodes(duals, widths)
            misplaced = flow.misplaced + moving
            # If the flow itself misplaces most of them, more nodes would not help: the ranges are too narrow.
            if misplaced <= allowed or (flow.misplaced > allowed and 2 * moving <= flow.misplaced):
                break
        duals = self._centred(flow)
        # After a success the duals are still within their ranges, so the first border counts will do.
        _, borders, _ = self._tallied if misplaced <= allowed else self._tally(duals, self._warm_start.ranges)
        return Outcome(flow=flow, duals=duals, borders=borders, misplaced=misplaced)

    def label(self, rows: UniqueRows, flows: Array, labels: Array) -> None:
        """Complete the labels, from the held nodes' clusters and the gathered nodes' flows."""
        labels[rows.rows.take(self._screened.unique_rows)] = self._choices[1:]
        super().label(rows, flows, labels)

    def _tally(self, duals: Array, widths: Array) -> tuple[Array, Array, int]:
        """Return the sizes at these duals, the border counts, and the count of weightless samples.

        All are over all ranks. A border count is of the samples within `widths` of a border, and at least 1.
        """
        nodes = self._screened.nodes
        k = len(widths)
        counts = np.zeros(2 * k + 1, np.int64)
        counts[-1] = nodes.amounts[0]
        _add_sizes_and_borders(nodes, duals, widths, counts[:k], counts[k:-1])
        self._group.allreduce(counts)
        return self._screened.fixed_sizes + counts[:k], np.maximum(counts[k:-1], 1), int(counts[-1])

    def _jacobi_steps(self) -> tuple[Array, Array]:
        """Return better duals, (k + 1,), and the width of each cluster's border that is to be gathered."""
        duals, ranges = self._warm_start
        lowest, highest = self._warm_start.bounds
        widths = ranges
        sizes, borders, _ = self._tallied
        last_imbalance = np.inf
        for _ in range(MOST_STEPS):
            # Half the border lies on each side, so a change of two spacings moves one sample.
            spacings = widths / borders
            rates = 2 * DAMPING * spacings
            at_most = duals[:-1] + rates * (sizes - self._limits.most)
            at_least = duals[:-1] + rates * (sizes - self._limits.least)
            stepped = np.clip(duals[-1], at_most, at_least).clip(lowest, highest)
            imbalances = np.divide(np.abs(stepped - duals[:-1]), rates, np.zeros(len(rates)), where=rates > 0)
            imbalance = int(imbalances.astype(np.int64).sum())
            wanted = NEAR_BORDER + 4 * imbalances + 4 * imbalance / len(widths)
            widths = np.minimum(spacings * wanted, np.minimum(MOST_GROWTH * widths, ranges))
            duals = np.append(stepped, duals[-1])
            if imbalance <= 2 * len(widths) or imbalance > LEAST_PROGRESS * last_imbalance:
                break
            last_imbalance = imbalance
            sizes, borders, _ = self._tally(duals, widths)
        return duals, widths

    def _test_held_nodes(self, duals: Array, widths: Array) -> tuple[Array, Array, int]:
        """Find the held nodes that move at these duals, or lie within `widths` of a border.

        Return this rank's such nodes, and over all ranks the sizes without them and the samples that move.
        """
        nodes = self._screened.nodes
        is_held = self._gathered.numbers < 0
        stays = is_held.copy()
        stays[0] = False  # every flow problem has the node of the weightless samples
        counts = np.zeros(len(widths) + 1, np.int64)
        counts[-1] = _test_nodes(nodes, duals, widths, self._choices, stays, counts[:-1])
        self._group.allreduce(counts)
        return np.flatnonzero(is_held ^ stays), self._screened.fixed_sizes + counts[:-1], int(counts[-1])

    def _gather(self, joining: Array) -> None:
        """Add each rank's `joining` nodes to the working set. Twins on other ranks join at the same time."""
        before = self._gathered
        parts = self._group.allgather(selected(self._screened.nodes, joining))
        nodes, numbers, earlier = merged(parts, self._group.rank)
        before.numbers[joining] = numbers + len(before.nodes.amounts)
        self._gathered = before._replace(
            nodes=concatenated([before.nodes, nodes]), earlier=np.append(before.earlier, earlier)
        )


@kernel
def _add_sizes_and_borders(
    nodes: SupplyNodes, duals: Array, widths: Array, sizes: Array, borders: Array
) -> None:
    widest = max(widths)
    for node, amount in enumerate(nodes.amounts):
        chosen, least, second = two_cheapest(nodes, node, duals)
        sizes[np.uint32(nodes.clusters[np.uint64(chosen)])] += amount
        if second - least > widest or node == 0:  # the weightless samples are at no border
            continue
        for arc in arcs_of(nodes, node):
            cluster = np.uint32(nodes.clusters[arc])
            is_near = max(nodes.costs[arc] + duals[cluster], second) - least <= widths[cluster]
            borders[cluster] += amount * is_near


@kernel
def _test_nodes(
    nodes: SupplyNodes, duals: Array, widths: Array, choices: Array, stays: Array, sizes: Array
) -> int:
    """Update the choices of the nodes that `stays` marks, and return how many samples changed theirs.

    A node that changed, or is near a border, loses its mark. The others are added to `sizes`.
    """
    moving = 0
    widest = max(widths)
    for node, amount in enumerate(nodes.amounts):
        if not stays[node]:
            continue
        chosen, least, second = two_cheapest(nodes, node, duals)
        choice = nodes.clusters[np.uint64(chosen)]
        has_moved = choices[node] >= 0 and choices[node] != choice
        joins = has_moved
        if second - least <= widest:
            for arc in arcs_of(nodes, node):
                cluster = np.uint32(nodes.clusters[arc])
                joins |= max(nodes.costs[arc] + duals[cluster], second) - least <= widths[cluster]
        choices[node] = choice
        stays[node] = not joins
        sizes[np.uint32(choice)] += 0 if joins else amount
        moving += amount if has_moved else 0
    return moving
