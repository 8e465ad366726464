"""Any distance with medoids as its centroids: a cost is then the distance itself, and not its square."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.medoids.rule import MedoidRule
from tsclust.metrics import metric_class
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.distance import MetricParameters
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import BATCH_VALUES, Block


class Medoids(Metric):
    """Measures with `plain`, the parameters' own metric.

    A shorter medoid is padded with NaN, as a sample is.
    """

    def __init__(self, block: Block, parameters: MetricParameters, prune: bool = True) -> None:
        super().__init__(block, parameters, prune)
        self.plain = self._plain_class()(block, replace(parameters, centroid="auto"), prune)

    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        return _PlainAssigner(self)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return MedoidRule(self)

    def costs(self, centroids: Array, labels: Array) -> Array:
        if not _has_shorter(centroids):
            return self.plain.distances(self.plain.costs(centroids, labels))
        costs = np.empty(len(labels))
        step = max(1, BATCH_VALUES // self.block.width)
        for length, is_chosen, medoids in self._by_length(centroids):
            chosen = np.flatnonzero(is_chosen[labels])
            for rows in (chosen[start : start + step] for start in range(0, len(chosen), step)):
                members = replace(
                    self.block, rows=range(len(rows)), values=self.block.take(rows), weights=None
                )
                places = (is_chosen.cumsum() - 1).astype(np.int32)[labels[rows]]
                costs[rows] = self._of_length(members, length).costs(medoids, places)
        return self.plain.distances(costs)

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        plain_limits = self._plain_limits(limits)
        if _has_shorter(centroids):
            table = np.empty((len(centroids), len(range(self.block.count)[rows])))
            for length, is_chosen, medoids in self._by_length(centroids):
                table[is_chosen] = self._of_length(self.block, length).table(medoids, rows, plain_limits)
        else:
            table = self.plain.table(centroids, rows, plain_limits)
        return self._limited(table, limits)

    def to_samples(self, samples: Array, limits: Array | None = None) -> Array:
        return self._limited(self.plain.to_samples(samples, self._plain_limits(limits)), limits)

    def distances(self, costs: Array) -> Array:
        return costs

    def as_centroids(self, samples: Array) -> Array:
        return samples if _has_shorter(samples) else self.plain.as_centroids(samples)

    def given_centroids(self, centroids: Array) -> Array:
        return self.plain.given_centroids(centroids)

    @property
    def pair_work(self) -> float:
        return self.plain.pair_work

    def _plain_class(self) -> type[Metric]:
        return metric_class(self.parameters.metric, self.block.grid)

    def _by_length(self, centroids: Array) -> Iterator[tuple[int, Array, Array]]:
        """Yield each length, a mask of the medoids that have it, and those without their padding."""
        channels = self.parameters.channels
        lengths = np.count_nonzero(~np.isnan(centroids[:, ::channels]), axis=1)
        for length in np.unique(lengths).tolist():
            yield length, lengths == length, centroids[lengths == length, : length * channels]

    def _of_length(self, block: Block, length: int) -> Metric:
        return type(self.plain)(block, replace(self.plain.parameters, length=length), self.prune)

    def _plain_limits(self, limits: Array | None) -> Array | None:
        """Return limits on the plain costs that are no lower than these limits on distances."""
        is_squared = self.plain.distances(np.array(4.0)) == 2
        return limits**2 * (1 + 1e-12) if limits is not None and is_squared else limits

    def _limited(self, plain_costs: Array, limits: Array | None) -> Array:
        costs = self.plain.distances(plain_costs)
        return costs if limits is None else np.minimum(costs, limits)


class _VoteMedoids(Medoids, Vote):
    """A vote in which each centroid is one sample's ballot."""

    def _plain_class(self) -> type[Metric]:
        return Vote


class _PlainAssigner(Assigner):
    """The nearest medoid is the same under the plain costs, so their pruning applies."""

    def __init__(self, medoids: Medoids) -> None:
        super().__init__(medoids)
        self._plain = medoids.plain.assigner()

    def assign(self, centroids: Array) -> Array:
        return super().assign(centroids) if _has_shorter(centroids) else self._plain.assign(centroids)


def _has_shorter(series: Array) -> bool:
    return bool(np.isnan(series[:, -1]).any())


def metric_with(block: Block, parameters: MetricParameters, prune: bool = True) -> Metric:
    """Return the metric that the parameters define, for a block."""
    kind = Medoids if parameters.centroid == "medoid" else metric_class(parameters.metric, block.grid)
    return kind(block, parameters, prune)


def with_centroid(metric: Metric, centroid: str) -> Metric:
    """Return the same distance, with medoids if the `centroid` setting asks for them."""
    if centroid != "medoid":
        return metric
    kind = _VoteMedoids if isinstance(metric, Vote) else Medoids
    return kind(metric.block, replace(metric.parameters, centroid=centroid), metric.prune)


def without_medoids(metric: Metric) -> Metric:
    """Return the same distance with its own kind of centroid."""
    return metric.plain if isinstance(metric, Medoids) else metric
