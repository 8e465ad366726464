"""Labels the rows whose cluster is certain within bounds on the duals, and makes supply nodes of the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.supply_nodes import SupplyNodes, arcs_of, concatenated, merged, selected
from tsclust.clustering.constrained.unique_rows import UniqueRows
from tsclust.metrics.assigner import Candidates
from tsclust.metrics.distance import TABLE_ENTRIES
from tsclust.parallel.block import BATCH_VALUES, Block
from tsclust.parallel.group import Group
from tsclust.preprocess.validation import mix
from tsclust.simd.jit import kernel

POLL_STRIDE = 256  # a poll has one in this many of the distinct supply nodes; it must be a power of two
MANY_SAMPLES = 2**14  # from this many undecided samples, there is always a poll

# Takes local rows, their weights, and the duals' lowest and highest values.
FindCandidates = Callable[[Array, Array, Array, Array], Candidates]


class Screened(NamedTuple):
    """What is left to decide after the screening."""

    nodes: SupplyNodes  # this rank's, beginning with the node of its weightless rows
    unique_rows: Array  # (nodes - 1,): the unique row behind each of the other nodes
    fixed_sizes: Array  # (k,): the samples of all ranks that are in no node
    open_count: int  # the samples of all ranks that are in a node
    poll: SupplyNodes | None  # a sample of all ranks' distinct nodes, unless those are few


def screen(
    block: Block,
    find_candidates: FindCandidates,
    rows: UniqueRows,
    bounds: tuple[Array, Array],
    most_arcs: int,
    labels: Array,
) -> Screened | None:
    """Write the decided rows' labels, and return the other rows as supply nodes. Collective.

    Return None if the distinct nodes of all ranks have more than about `most_arcs` arcs.
    """
    k = len(bounds[0])
    group = block.grid.sample_group
    step = max(64, min(TABLE_ENTRIES // k, BATCH_VALUES // block.width))
    fixed_sizes = np.zeros(k, np.int64)
    parts = [SupplyNodes.weightless(len(rows.weightless), k)]
    unique_rows = [np.empty(0, np.int32)]
    arc_count = 0
    next_poll = most_arcs
    for start in range(0, len(rows.rows), step):
        batch = slice(start, start + step)
        local_rows = rows.rows[batch]
        candidates = find_candidates(local_rows, rows.weights[batch], *bounds)
        places, nodes = _undecided(candidates, rows.weights[batch], rows.amounts[batch], bounds, fixed_sizes)
        is_run = local_rows[-1] - local_rows[0] < len(local_rows)
        labels[slice(local_rows[0], local_rows[-1] + 1) if is_run else local_rows] = candidates.labels
        parts.append(nodes)
        unique_rows.append(places + start)
        arc_count += len(nodes.costs)
        if arc_count > next_poll:
            # If this rank's poll alone is too large, so is that of all ranks below.
            if POLL_STRIDE * len(_poll(concatenated(parts), Group()).costs) > most_arcs:
                break
            next_poll = arc_count * 5 // 4
    nodes = concatenated(parts)
    totals = group.allreduce(np.append(fixed_sizes, arc_count))
    open_count = rows.total - int(totals[:k].sum())
    # The arcs include those of twins on different ranks, so they decide only whether a poll is needed.
    needs_poll = POLL_STRIDE * totals[k] > most_arcs or open_count >= MANY_SAMPLES
    poll = _poll(nodes, group) if needs_poll else None
    if poll is not None and POLL_STRIDE * len(poll.costs) > most_arcs:
        return None
    return Screened(
        nodes=nodes,
        unique_rows=np.concatenate(unique_rows),
        fixed_sizes=totals[:k],
        open_count=open_count,
        poll=poll,
    )


def _poll(nodes: SupplyNodes, group: Group) -> SupplyNodes:
    """Return a sample of the distinct nodes, drawn by signature so that it ignores the ranks. Collective."""
    polled = np.flatnonzero(nodes.signatures & np.uint64(POLL_STRIDE - 1) == POLL_STRIDE - 1)
    return merged(group.allgather(selected(nodes, polled)), group.rank)[0]


def _undecided(
    candidates: Candidates, weights: Array, amounts: Array, bounds: tuple[Array, Array], fixed_sizes: Array
) -> tuple[Array, SupplyNodes]:
    """Return the places of the rows that have several possible clusters, and a supply node for each.

    The other rows get their label in `candidates.labels`, and their amounts are added to `fixed_sizes`.
    The candidates' clusters and costs are overwritten. A metric's bounds pass more pairs on some ranks than
    on others, so the pairs are tested again here, by their true costs.
    """
    counts = np.zeros(len(weights), np.int32)
    best = np.full(len(weights), np.inf)
    _keep_possible_pairs(candidates, weights, *bounds, best, counts)
    places = np.empty(len(weights), np.int32)
    places = places[: _list_undecided(candidates.labels, counts, amounts, fixed_sizes, places)]
    nodes = SupplyNodes.unfilled(amounts.take(places), counts.take(places).sum())
    _fill_nodes(candidates, places, counts, best.view(np.int64), nodes.costs.view(np.uint64), nodes)
    return places, nodes


@kernel
def _keep_possible_pairs(
    candidates: Candidates, weights: Array, lowest: Array, highest: Array, best: Array, counts: Array
) -> None:
    """Weight the costs, count each row's possible clusters, and give the other pairs the cluster -1."""
    labels, places, clusters, costs = candidates
    for pair in range(len(places)):
        place = np.uint32(places[pair])
        costs[pair] *= weights[place]
        best[place] = min(best[place], costs[pair] + highest[np.uint32(clusters[pair])])
    for pair in range(len(places)):
        place = np.uint32(places[pair])
        cluster = np.uint32(clusters[pair])
        if costs[pair] + lowest[cluster] <= best[place]:
            labels[place] = cluster
            counts[place] += 1
        else:
            clusters[pair] = -1


@kernel
def _list_undecided(labels: Array, counts: Array, amounts: Array, fixed_sizes: Array, places: Array) -> int:
    """Add the rows with one possible cluster to `fixed_sizes`, list the others, and return their count."""
    count = 0
    for place in range(len(labels)):  # it has no branch, since the outcome is hard to predict
        fixed_sizes[np.uint32(labels[place])] += amounts[place] * (counts[place] <= 1)
        places[np.uint32(count)] = place
        count += counts[place] > 1
    return count


@kernel
def _fill_nodes(
    candidates: Candidates, places: Array, counts: Array, ends: Array, cost_bits: Array, nodes: SupplyNodes
) -> None:
    """Make arcs of the pairs of the rows at `places`. `ends` is scratch, and `cost_bits` views the costs."""
    nodes.starts[0] = 0
    for node, place in enumerate(places):
        ends[place] = nodes.starts[node]
        nodes.starts[node + 1] = nodes.starts[node] + counts[place]
    for pair in range(len(candidates.places)):
        place = np.uint32(candidates.places[pair])
        if counts[place] > 1 and candidates.clusters[pair] >= 0:
            end = np.uint64(ends[place])
            nodes.clusters[end] = candidates.clusters[pair]
            nodes.costs[end] = candidates.costs[pair]
            ends[place] += 1
    for node in range(len(places)):
        signature = np.uint64(0)
        for arc in arcs_of(nodes, node):
            signature += mix(mix(np.uint64(nodes.clusters[arc] + 1)) ^ cost_bits[arc])
        nodes.signatures[node] = signature
