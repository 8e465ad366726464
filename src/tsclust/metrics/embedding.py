"""The interface of an embedding: a fitted map from samples to points, on which Euclidean k-means runs."""

import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics import metric_class
from tsclust.metrics.base import Metric
from tsclust.metrics.distance import MetricParameters
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block


@dataclass(frozen=True, eq=False)
class Embedding(ABC):
    """Maps each sample to a point by itself, so a fit and a prediction give it the same bits.

    A subclass is a dataclass of arrays and numbers, which a model stores under its `name`.
    """

    name: ClassVar[str]
    defines_distance: ClassVar[bool]  # Distances between its points are the metric's own, which scores use.

    @abstractmethod
    def apply(self, metric: Metric) -> Metric:
        """Return the Euclidean metric on the points of the given metric's samples. Not collective."""


class MetricEmbedding(Embedding):
    """An embedding that a metric's traits name, and that is fitted to the samples alone."""

    defines_distance = True

    @classmethod
    @abstractmethod
    def fit(cls, block: Block, hashes: Array, seed: int) -> Self:
        """Fit the embedding to the samples, which have one hash for each local row. Collective."""

    @abstractmethod
    def points_of(self, block: Block) -> Block:
        """Return the block of the samples' points. Not collective."""

    def apply(self, metric: Metric) -> Metric:
        return on_points(self.points_of(metric.block), metric.prune)


def embedding_class(metric: str) -> type[MetricEmbedding] | None:
    """Return the class of a metric's own embedding, if it has one."""
    name = traits_of(metric).embedding
    return pkgutil.resolve_name(name) if name else None


def on_points(points: Block, prune: bool) -> Metric:
    """Return the Euclidean metric on a block of points, which lie near zero."""
    parameters = MetricParameters(
        metric="euclidean", length=points.width, channels=1, origin=np.zeros(points.width)
    )
    return metric_class("euclidean", points.grid)(points, parameters, prune)


def unit_length(points: Array) -> Array:
    """Scale each of the (rows, dimensions) points to length 1. A point at zero stays there."""
    lengths = np.sqrt((points * points).sum(axis=1, keepdims=True))
    return points / np.where(lengths > 0, lengths, 1)
