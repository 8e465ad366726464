"""A round of the search for the duals: gathers the supply nodes, solves their flow and labels their rows."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.limits import Limits
from tsclust.clustering.constrained.min_cost_flow import Flow, FlowProblem
from tsclust.clustering.constrained.refinement import accurate_flow
from tsclust.clustering.constrained.screening import Screened
from tsclust.clustering.constrained.supply_nodes import SupplyNodes, border_counts, cheapest_flows, merged
from tsclust.clustering.constrained.unique_rows import UniqueRows
from tsclust.clustering.constrained.warm_start import WarmStart
from tsclust.parallel.group import Group
from tsclust.simd.jit import kernel


class Outcome(NamedTuple):
    """How a round ended. It is the same on every rank."""

    flow: Flow  # on the gathered nodes
    duals: Array  # (k + 1,): those of the clusters and the sink, less the clusters' median
    borders: Array  # (k,): the border counts at those duals, for the round's ranges
    misplaced: int


class Gathered(NamedTuple):
    """Supply nodes that every rank holds, and this rank's part in them."""

    nodes: SupplyNodes
    numbers: Array  # (local nodes,) int32: the gathered node of each local node, or -1
    earlier: Array  # (gathered nodes,): the samples that each has on the ranks before this one


class Round:
    """A round in which every rank receives all the supply nodes. Every method but `label` is collective."""

    def __init__(self, screened: Screened, limits: Limits, warm_start: WarmStart, group: Group) -> None:
        self._screened = screened
        self._limits = limits
        self._warm_start = warm_start
        self._group = group
        self._begin()

    def _begin(self) -> None:
        nodes, numbers, earlier = merged(self._group.allgather(self._screened.nodes), self._group.rank)
        self._gathered = Gathered(nodes=nodes, numbers=numbers, earlier=earlier)

    def misplaced_at_start(self) -> int:
        """Return how many samples must move from the starting duals. Twins move in bulk, and count once."""
        nodes = self._gathered.nodes
        _, sizes = cheapest_flows(nodes, self._screened.fixed_sizes, self._warm_start.duals)
        return self._limits.missed_by(sizes) - int(nodes.amounts.sum()) + len(nodes.amounts)

    def solve(self, allowed: int) -> Outcome:
        """Find duals within the ranges at which at most `allowed` samples are misplaced, if there are any."""
        flow = self._flow(self._screened.fixed_sizes, self._warm_start.duals, allowed)
        duals = self._centred(flow)
        borders = border_counts(self._gathered.nodes, duals, self._warm_start.ranges)
        return Outcome(flow=flow, duals=duals, borders=borders, misplaced=flow.misplaced)

    def label(self, rows: UniqueRows, flows: Array, labels: Array) -> None:
        """Complete the labels. A node's samples take its arcs in the order of their global rows."""
        nodes = self._gathered.nodes
        unique_rows = self._screened.unique_rows
        numbers = self._gathered.numbers[1:]
        if len(rows.rows) == len(rows.members):
            local_rows = rows.rows.take(unique_rows)
        else:
            local_rows = rows.members
            labels[local_rows] = labels.take(rows.rows).take(rows.numbers)
            of_unique_rows = np.full(len(rows.rows), -1, np.int32)
            of_unique_rows[unique_rows] = numbers
            numbers = of_unique_rows.take(rows.numbers)
        cursors = nodes.starts.copy(), self._gathered.earlier.copy()
        _label_by_flows(nodes, flows, cursors, local_rows, numbers, labels)

    def _flow(self, fixed_sizes: Array, duals: Array, allowed: int) -> Flow:
        """Solve the flow of the gathered nodes, starting from `duals`."""
        lowest, highest = self._warm_start.bounds
        problem = FlowProblem(
            nodes=self._gathered.nodes,
            fixed_sizes=fixed_sizes,
            limits=self._limits,
            lowest=lowest,
            highest=highest,
            sink_costs=np.zeros(len(fixed_sizes)),
        )
        return accurate_flow(problem, duals, allowed)

    def _centred(self, flow: Flow) -> Array:
        """Return the duals of the clusters and the sink, moved to where floats are finest, around zero."""
        k = len(flow.sizes)
        duals = flow.duals[: k + 1].copy()
        # A cluster at neither limit has the sink's dual, but for rounding.
        duals[:k][(self._limits.least < flow.sizes) & (flow.sizes < self._limits.most)] = duals[k]
        return duals - np.sort(duals[:k])[k // 2]


@kernel
def _label_by_flows(
    nodes: SupplyNodes, flows: Array, cursors: tuple[Array, Array], rows: Array, numbers: Array, labels: Array
) -> None:
    """Label each row whose node number is not -1 with the cluster of the node's next unit of flow.

    For each node, `cursors` holds an arc, and how many units are taken from the start of that arc.
    """
    arcs, taken = cursors
    for index, node in enumerate(numbers):
        if node >= 0:
            while taken[node] >= flows[arcs[node]]:
                taken[node] -= flows[arcs[node]]
                arcs[node] += 1
            labels[rows[index]] = nodes.clusters[arcs[node]]
            taken[node] += 1
