"""The interface of a centroid rule, which turns the labels of one fit into its next centroids."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array


class Moves(NamedTuple):
    """The local rows that changed cluster, in ascending order. A source of -1 is no cluster."""

    rows: Array
    sources: Array
    targets: Array


class Totals(NamedTuple):
    """What an assignment leaves for the update."""

    counts: Array  # (k,): each cluster's rows of some weight, on all ranks
    statistics: Array  # summed over all ranks
    labels: Array  # of this rank's rows, unless the assigner has `resident_labels`
    versions: Array | None = (
        None  # (k,), if known: a cluster's rises whenever its statistics may have changed
    )


class CentroidRule(ABC):
    """Makes centroids that have the same bits on every rank, however the rows are divided.

    A rule that is a sum, such as the mean, gives integer `statistics`, which the loop adds across the ranks
    in an Allreduce. A rule that chooses a sample, such as the medoid, needs none: its `update` works
    from the labels, with collectives of its own.
    """

    size = 0  # of the statistics
    settles = True  # fixed labels give fixed centroids
    may_cycle = False  # an update may raise the inertia
    # The statistics have an equal part for each cluster, in order. It depends only on the cluster's members
    # and, unless the rule settles, on its centroid. The loop then sends only the parts that changed.
    is_by_cluster = False

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        """Return (size,) int64 for this rank's rows. `moves` are the labels' changes since the last call."""
        return np.empty(0, np.int64)

    @abstractmethod
    def update(self, centroids: Array, totals: Totals) -> Array:
        """Return the next centroids, (k, width). No cluster is empty. Collective."""

    def passes(self, iterations: int) -> int:
        """Return how often to take statistics and update, once the fit has made so many iterations."""
        return 1

    def inertia(self, centroids: Array, totals: Totals) -> float | None:
        """Return the inertia to about 8 digits, if the totals give it without a pass over the samples."""
        return None

    def member_costs(self, centroids: Array, labels: Array) -> Array | None:
        """Return each row's cost to its label's centroid, if the next `statistics` would compute it too."""
        return None
