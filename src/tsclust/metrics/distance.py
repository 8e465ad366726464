"""The interface of a distance: it measures the samples of one block against centroids."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block

TABLE_ENTRIES = 2**22  # of one piece of a sample-by-centroid table


@dataclass(frozen=True, eq=False)
class MetricParameters:
    """All that defines a fitted distance. A result stores it.

    Centroids are (k, length x channels) float64. The arithmetic subtracts `origin`, so that a large offset
    costs no precision. It is a typical sample or, where time is warped, one value a channel.
    """

    metric: str
    length: int
    channels: int
    origin: Array
    radius: int = 0  # of the band, in time steps
    precision: str = "float64"  # the least in which a warping distance is computed
    centroid: str = "auto"
    penalty: float = 1.0  # of a split or a merge, under MSM


class Distance(ABC):
    """Measures one block's samples. A *cost* is what inertia sums, such as a squared distance.

    A pair's cost has the same bits wherever and however it is asked for. No call depends on an earlier one.
    Methods are local, except that ranks which share rows call them together. Without `prune`, no bound is
    used to skip a pair.
    """

    def __init__(self, block: Block, parameters: MetricParameters, prune: bool = True) -> None:
        self.block = block
        self.parameters = parameters
        self.prune = prune

    @abstractmethod
    def costs(self, centroids: Array, labels: Array) -> Array:
        """Return each row's cost to the centroid of its label, as (rows,) float64."""

    @abstractmethod
    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        """Return the (k, rows) float64 costs. With one limit a row, a higher cost is given as that limit."""

    def distances(self, costs: Array) -> Array:
        """Turn costs into the distances that users see."""
        return np.sqrt(costs)

    def as_centroids(self, samples: Array) -> Array:
        """Return whole samples, (count, width) float64, in the form of centroids."""
        return samples

    @property
    def pair_work(self) -> float:
        """Estimate the time of one pair, in attributes of a Euclidean pair."""
        return self.block.width

    def on(self, block: Block) -> Self:
        """Return the same distance for other samples."""
        return type(self)(block, self.parameters, self.prune)

    def runs(self, k: int, rows: slice = slice(None)) -> Iterator[slice]:
        """Divide the rows into runs that are short enough for one table."""
        first, last, _ = rows.indices(self.block.count)
        step = max(64, TABLE_ENTRIES // k)
        return (slice(start, min(start + step, last)) for start in range(first, last, step))

    def matrix(self, centroids: Array, rows: slice) -> Array:
        """Return the (rows, k) float64 distances."""
        first, last, _ = rows.indices(self.block.count)
        matrix = np.empty((last - first, len(centroids)))
        for run in self.runs(len(centroids), rows):
            matrix[run.start - first : run.stop - first] = self.distances(self.table(centroids, run)).T
        return matrix

    def to_samples(self, samples: Array, limits: Array | None = None) -> Array:
        """Return the (samples, rows) costs to other whole samples. `limits` are as for `table`."""
        return self.table(self.as_centroids(samples), slice(None), limits)
