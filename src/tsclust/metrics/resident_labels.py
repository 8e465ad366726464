"""The interface of labels that stay on a device, so that an iteration returns only statistics."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from tsclust.arrays import Array, DeviceArray


class Relabelling(NamedTuple):
    """What new labels did to a rank's rows."""

    reassigned: int
    counts: Array  # (k,) int64: each cluster's rows of some weight
    changed: Array  # (k,) bool: the clusters that gained or lost a row


class ResidentLabels(ABC):
    """One fit's labels, which start as -1. The fit's centroid rule follows each change."""

    on_device: DeviceArray

    @abstractmethod
    def assign(self, centroids: Array) -> Relabelling:
        """Give each row its nearest centroid."""

    @abstractmethod
    def adopt(self, labels: Array) -> Relabelling:
        """Give the rows these labels, (rows,) int32."""

    @abstractmethod
    def download(self, labels: Array) -> None:
        """Copy the labels into a (rows,) int32 array."""
