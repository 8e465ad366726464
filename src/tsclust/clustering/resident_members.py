"""Keeps the members of a fit whose labels stay on a device until they are asked for."""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.members import FEWEST_VALUES, Members
from tsclust.clustering.merging import Tally
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.metrics.resident_labels import Relabelling, ResidentLabels
from tsclust.parallel.block import Block

_NO_ROWS = np.empty(0, np.int32)
_NO_MOVES = Moves(rows=_NO_ROWS, sources=_NO_ROWS, targets=_NO_ROWS)


class ResidentMembers(Members):
    """The device keeps the centroid rule's sums up to date, so the rule is given no labels and no moves."""

    def __init__(self, block: Block, k: int, resident: ResidentLabels) -> None:
        super().__init__(block, k)
        self._resident = resident
        self._is_downloaded = True

    @property
    def labels(self) -> Array:
        if not self._is_downloaded:
            self._resident.download(self._labels)
            self._is_downloaded = True
        return self._labels

    def assign(self, centroid_rule: CentroidRule, centroids: Array) -> tuple[int, Totals]:
        """Give each row its nearest centroid, and return what `merge` does. Collective."""
        return self._merged(self._tally_of(centroid_rule, centroids, self._resident.assign(centroids)))

    def tally(self, centroid_rule: CentroidRule, centroids: Array, labels: Array) -> Tally:
        return self._tally_of(centroid_rule, centroids, self._resident.adopt(labels))

    def _tally_of(self, centroid_rule: CentroidRule, centroids: Array, relabelling: Relabelling) -> Tally:
        self._is_downloaded = False
        return Tally(
            reassigned=relabelling.reassigned,
            counts=relabelling.counts,
            statistics=centroid_rule.statistics(centroids, _NO_ROWS, _NO_MOVES),
            changed=relabelling.changed if centroids.size >= FEWEST_VALUES else None,
        )
