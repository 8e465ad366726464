"""Adds the ranks' counts and statistics, sending only the clusters that changed where that saves time."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.local_errors import LocalErrors
from tsclust.parallel.group import Group


class Tally(NamedTuple):
    """What an assignment leaves, on one rank or summed over all."""

    reassigned: int
    counts: Array  # (k,) int64: each cluster's rows of some weight
    statistics: Array  # flat int64
    changed: Array | None  # (k,) bool: the clusters whose statistics may differ from the last tally's


class Merger:
    """Sums the tallies of one fit over a group. The next `merge` raises any error that `errors` defers."""

    def __init__(self, group: Group) -> None:
        self.errors = LocalErrors(group)
        self._group = group
        self._merged: Array | None = None  # (k, entries): the statistics as last summed

    def merge(self, own: Tally) -> Tally:
        """Return the sum of the ranks' tallies, which holds until the next call. Collective.

        If `changed` is None, as it must then be on all ranks, this is one Allreduce. Otherwise a short one
        finds the clusters that changed on any rank, and a second sums only their statistics.
        """
        if self._group.size == 1:
            return own
        head = np.array([own.reassigned]), own.counts
        if own.changed is None:
            (reassigned,), counts, statistics = self.errors.allreduce(*head, own.statistics)
            return Tally(reassigned=int(reassigned), counts=counts, statistics=statistics, changed=None)
        (reassigned,), counts, ranks_changed = self.errors.allreduce(*head, own.changed)
        changed = ranks_changed > 0
        parts = own.statistics.reshape(len(counts), -1)
        if self._merged is None:
            self._merged = self._group.allreduce(parts.copy())
        elif changed.all():
            self._merged[:] = parts
            self._group.allreduce(self._merged)
        else:
            self._merged[changed] = self._group.allreduce(parts[changed])
        return Tally(
            reassigned=int(reassigned), counts=counts, statistics=self._merged.reshape(-1), changed=changed
        )
