"""A fitted model, and the clustering that it gives a block."""

from dataclasses import dataclass, field

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.lloyd import Step
from tsclust.metrics.base import Geometry
from tsclust.parallel.block import Block


@dataclass(frozen=True, eq=False)
class Model:
    """`centroids` is (k, width), by cluster number. `tie_order` lists the numbers in the fit's order."""

    geometry: Geometry
    centroids: Array
    tie_order: Array


@dataclass(frozen=True, eq=False)
class Clustering:
    """`labels` and `distances` are of this rank's rows. The rest is the same on every rank."""

    model: Model
    labels: Array
    distances: Array
    counts: Array
    inertia: float
    history: tuple[Step, ...]
    stop_reason: str
    pair_shares: dict[str, float] = field(
        default_factory=dict
    )  # by the stage of pruning that dealt with them

    @property
    def iterations(self) -> int:
        return max(0, len(self.history) - 1)


def cluster_counts(block: Block, labels: Array, k: int) -> Array:
    """Collective."""
    return block.grid.samples.allreduce(np.bincount(labels, minlength=k))


def numbers_by_size(block: Block, labels: Array, counts: Array) -> Array:
    """A number for each cluster: by falling size, then by first member. Collective."""
    first = np.full(len(counts), block.samples)
    np.minimum.at(first, labels, np.arange(block.rows.start, block.rows.stop))
    order = np.lexsort((block.grid.samples.allreduce(first, "min"), -counts))
    return np.argsort(order).astype(np.int32)
