"""The method that runs Euclidean k-means on the points of an embedding."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.central_members import central_series, cheapest_members
from tsclust.clustering.lloyd import State
from tsclust.clustering.medoids.metric import with_centroid, without_medoids
from tsclust.clustering.model import Model
from tsclust.clustering.spectral.embedding import LandmarkGraph
from tsclust.clustering.stages import Stage, averages, model_of, restarts_for, stage_for
from tsclust.metrics.base import ValueRange
from tsclust.metrics.embedding import Embedding, embedding_class, on_points
from tsclust.metrics.registry import is_spectral
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings

POINT_VALUES = 32  # An embedded sample counts as this many values.


class Embedded:
    """Euclidean k-means on the points of an embedding: the metric's own, a spectral one, or both in turn.

    It has the interface of `OneMetric`. Its `metric`, the distance between samples, is that before any
    spectral embedding.
    """

    stages = 1

    def __init__(self, block: Block, value_range: ValueRange, settings: ClusterSettings) -> None:
        self._samples = stage_for(block, value_range, settings)
        self._own: tuple[Embedding, ...] = ()
        self.metric = without_medoids(self._samples.metric)
        found = validate(block, _a_point)
        if kind := embedding_class(settings.metric):
            self._own = (kind.fit(block, found.hashes, settings.seed),)
            self.metric = self._own[0].apply(self.metric)
            found = validate(self.metric.block, _a_point)
        self.restarts = restarts_for(settings, block.sample_count * POINT_VALUES)
        self._between_samples = Stage(
            metric=with_centroid(self.metric, settings.centroid),
            value_range=found.value_range,
            settings=settings,
            restarts=self.restarts,
        )
        self._graph = None
        if is_spectral(settings):
            self._graph = LandmarkGraph(self.metric, found.hashes, settings.seed)
        self._latest: dict[int, tuple[Stage, tuple[Embedding, ...]]] = {}  # for one k, to bound memory

    def stage(self, k: int, earlier: Sequence[State]) -> Stage:
        return self._embedded(k)[0]

    def model(self, winners: Sequence[State], labels: Array, numbers: Array) -> Model:
        samples, points, k = self._samples, winners[-1].centroids, len(numbers)
        stage, embeddings = self._embedded(k)
        block = samples.metric.block
        if samples.settings.centroid == "medoid":
            members = cheapest_members(block, stage.metric.costs(points, labels), labels, k)
            shown = model_of(samples, samples.metric.as_centroids(members), labels, numbers)
        elif self._own:  # A mean of series that differ in phase would be flat, so a member is shown.
            zeros = np.zeros((k, self.metric.block.width))
            means = averages(self.metric, self._between_samples.value_range, zeros, labels)
            curves = central_series(block, self.metric.costs(means, labels), labels, k)
            length = curves.shape[1] // block.channels
            parameters = replace(samples.metric.parameters, length=length, origin=np.zeros(0))
            shown = Model(parameters=parameters, centroids=curves[np.argsort(numbers)], tie_order=numbers)
        else:
            members = cheapest_members(block, stage.metric.costs(points, labels), labels, k)
            centroids = averages(self.metric, samples.value_range, self.metric.as_centroids(members), labels)
            shown = model_of(samples, centroids, labels, numbers)
        return replace(shown, embeddings=embeddings, embedded_centroids=points[np.argsort(numbers)])

    def _embedded(self, k: int) -> tuple[Stage, tuple[Embedding, ...]]:
        """Return the stage for k clusters, with the embeddings that lead from samples to its points."""
        if self._graph is None:
            return self._between_samples, self._own
        if k not in self._latest:
            self._latest.clear()
            spectral = self._graph.embedding(k)
            points = spectral.points_of(self._graph.links)
            stage = self._between_samples._replace(
                metric=with_centroid(on_points(points, self.metric.prune), self._samples.settings.centroid),
                value_range=validate(points, _a_point).value_range,
            )
            self._latest[k] = stage, (*self._own, spectral)
        return self._latest[k]


def _a_point(*_: object) -> str:
    """Name a value in an error that cannot arise, since it was checked before or is an embedding's."""
    return "A point"
