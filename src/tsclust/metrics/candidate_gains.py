"""Lists, for seeding, the rows that each candidate centroid would bring nearer, with their costs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import bits_of, load_first, lowest_bit

WIDTH = 32


class CandidateGains(NamedTuple):
    """A centroid's pairs are in no set order, and may include some that cost more than the limit."""

    starts: Array  # (k + 1,): where each centroid's pairs start
    rows: Array  # (pairs,) int32
    costs: Array

    @staticmethod
    def in_table(table: Array, limits: Array) -> "CandidateGains":
        """List the entries of a (k, rows) table that are under their row's limit, in the table's memory."""
        found = CandidateGains(
            np.zeros(len(table) + 1, np.int64), np.empty(table.size, np.int32), table.reshape(-1)
        )
        _list_entries(limits, found)
        return found

    @staticmethod
    def in_parts(parts: Sequence[tuple[Array, Array, Array]], k: int) -> "CandidateGains":
        """Sort pairs by centroid. Each part holds some pairs' rows, clusters and costs."""
        rows, clusters, costs = map(np.concatenate, zip(*parts, strict=True))
        found = CandidateGains(np.zeros(k + 1, np.int64), np.empty_like(rows), np.empty_like(costs))
        _sort_pairs(rows, clusters, costs, found)
        return found

    def as_part(self, first_row: int) -> tuple[Array, Array, Array]:
        """Return a copy of the pairs for `in_parts`, with the rows numbered from `first_row`."""
        clusters = np.arange(len(self.starts) - 1, dtype=np.int32).repeat(np.diff(self.starts))
        return self.rows[: len(clusters)] + first_row, clusters, self.costs[: len(clusters)].copy()


@kernel
def _list_entries(limits: Array, found: CandidateGains) -> None:
    count, length = 0, len(limits)
    for centroid in range(len(found.starts) - 1):
        for first in range(0, length, WIDTH):
            index, left = centroid * length + first, length - first
            lanes = bits_of(
                load_first(found.costs, index, left, WIDTH) < load_first(limits, first, left, WIDTH)
            )
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                found.rows[count], found.costs[count] = first + lane, found.costs[index + lane]
                count += 1
        found.starts[centroid + 1] = count


@kernel
def _sort_pairs(rows: Array, clusters: Array, costs: Array, found: CandidateGains) -> None:
    for cluster in clusters:
        found.starts[np.uint32(cluster)] += 1
    for cluster in range(1, len(found.starts)):
        found.starts[cluster] += found.starts[cluster - 1]
    for pair, cluster in enumerate(clusters):  # each centroid's end moves back to its start
        place = found.starts[np.uint32(cluster)] = found.starts[np.uint32(cluster)] - 1
        found.rows[np.uint64(place)], found.costs[np.uint64(place)] = rows[pair], costs[pair]
