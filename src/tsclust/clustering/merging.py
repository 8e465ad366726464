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
        self._statistics = np.empty(0, np.int64)  # as last summed
        self._message: Array | None = None  # is kept, since new memory costs as much as the copy into it
        self._is_calm = False  # Under half the clusters changed in the last merge.

    def merge(self, own: Tally) -> Tally:
        """Return the sum of the ranks' tallies, which holds until the next call. Collective.

        This is one Allreduce while most clusters change, or if `changed` is None, as it must then be on all
        ranks. Otherwise a short one finds the clusters that changed on any rank, and a second sums only their
        statistics.
        """
        if self._group.size == 1:
            return own
        head = np.array([own.reassigned]), own.counts, own.counts[:0] if own.changed is None else own.changed
        if self._is_calm:
            (reassigned,), counts, flags = self.errors.allreduce(*head)
            merged, parts = (each.reshape(len(counts), -1) for each in (self._statistics, own.statistics))
            merged[flags > 0] = self._group.allreduce(parts[flags > 0])
        else:
            whole = *head, own.statistics
            if self._message is None:
                self._message = np.empty(sum(map(len, whole)) + 1, np.int64)
            (reassigned,), counts, flags, self._statistics = self.errors.allreduce(*whole, out=self._message)
        self._is_calm = 2 * int(np.count_nonzero(flags)) < len(flags)
        changed = None if own.changed is None else flags > 0
        return Tally(reassigned=int(reassigned), counts=counts, statistics=self._statistics, changed=changed)
