"""Keeps the members of a fit whose labels stay on a device until they are asked for."""

import numpy as np

from tsclust.arrays import Array, DeviceArray
from tsclust.clustering.members import Members
from tsclust.clustering.merging import Tally
from tsclust.errors import UserError
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.metrics.resident_labels import Relabelling, ResidentLabels
from tsclust.parallel.block import Block

_NO_ROWS = np.empty(0, np.int32)
_NO_MOVES = Moves(rows=_NO_ROWS, sources=_NO_ROWS, targets=_NO_ROWS)


class ResidentMembers(Members):
    """The centroid rule follows the labels on the device, so it is told of no moves."""

    def __init__(self, block: Block, k: int, resident: ResidentLabels) -> None:
        super().__init__(block, k)
        self._resident = resident
        self._is_downloaded = True
        self._unmoved = Relabelling(reassigned=0, counts=np.zeros(k, np.int64), changed=np.zeros(k, bool))

    @property
    def labels(self) -> Array:
        if not self._is_downloaded:
            self._resident.download(self._labels)
            self._is_downloaded = True
        return self._labels

    @property
    def _labels_for_rule(self) -> DeviceArray:
        return self._resident.on_device

    def assign(self, centroid_rule: CentroidRule, centroids: Array) -> tuple[int, Totals]:
        """Give each row its nearest centroid, and return what `merge` does. Collective."""
        try:
            relabelling = self._noted(self._resident.assign(centroids))
        except UserError as error:
            self.errors.defer(error)
            return self.merge(centroid_rule, centroids, np.zeros_like(self._labels))
        return self._merged(self._tally_of(centroid_rule, centroids, relabelling, _NO_MOVES))

    def merge_again(self, centroid_rule: CentroidRule, centroids: Array) -> Totals:
        return self._merged(self._tally_of(centroid_rule, centroids, self._unmoved, _NO_MOVES))[1]

    def tally(self, centroid_rule: CentroidRule, centroids: Array, labels: Array) -> Tally:
        return self._tally_of(centroid_rule, centroids, self._noted(self._resident.adopt(labels)), _NO_MOVES)

    def _noted(self, relabelling: Relabelling) -> Relabelling:
        self._is_downloaded = False
        self._unmoved = self._unmoved._replace(counts=relabelling.counts)
        return relabelling
