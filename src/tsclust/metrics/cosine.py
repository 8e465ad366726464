"""The cosine distance, with spherical k-means (Dhillon and Modha, 2001).

Between vectors of length 1, the squared Euclidean distance is twice 1 less the cosine. So the Euclidean
metric does the work, on a copy of the rows at that length, and its costs are halved.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.metrics import metric_class
from tsclust.metrics.assigner import Assigner, Candidates
from tsclust.metrics.base import Metric, Refusal, ValueRange, changed_copy
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.metrics.registry import Traits
from tsclust.metrics.resident_labels import ResidentLabels

TRAITS = Traits(
    classes={"cpu": "tsclust.metrics.cosine:Cosine", "gpu": "tsclust.metrics.cosine:Cosine"},
    centroid_units="unit length",
    centroid_rules=("auto",),
    data_copies=1,
)


def unit_rows(rows: Array) -> Array:
    """Scale each row to length 1, in the rows' type. A row of zeros stays as it is."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    scaled = np.divide(rows, np.where(largest > 0, largest, 1), dtype=np.float64)  # no square underflows
    scaled /= np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)
    return scaled.astype(rows.dtype, copy=False)


class Cosine(Metric):
    """A pair's cost, and its distance, is 1 less the cosine of its angle. Centroids have length 1."""

    refusal = Refusal(
        applies=lambda rows: ~rows.any(axis=1),
        message=(
            " is all zeros after any preprocessing, so it has no direction for the cosine distance. "
            "Remove it, or fit with ",
            Remedy({"cluster.metric": "euclidean"}),
            ".",
        ),
    )

    def costs(self, centroids: Array, labels: Array) -> Array:
        return self._euclidean.costs(centroids, labels) / 2

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        return self._euclidean.table(centroids, rows, None if limits is None else 2 * limits) / 2

    def distances(self, costs: Array) -> Array:
        return costs

    def as_centroids(self, samples: Array) -> Array:
        """Round as the block's rows are rounded, so that a sample is at 0 from itself."""
        return unit_rows(samples).astype(self.block.dtype).astype(np.float64)

    def given_centroids(self, centroids: Array) -> Array:
        if not centroids.any(axis=1).all():
            raise UserError(Key("cluster.init"), " holds a centroid of zeros, which has no direction.")
        return unit_rows(centroids)

    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        mean = centroid_rule.mean if isinstance(centroid_rule, _Direction) else None
        return _HalvingAssigner(self, self._euclidean.assigner(mean))

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        ones = np.ones(self.block.width)
        return _Direction(self._euclidean.centroid_rule(k, value_range._replace(largest=ones, smallest=ones)))

    @cached_property
    def _euclidean(self) -> Metric:
        parameters = replace(self.parameters, origin=unit_rows(self.parameters.origin[None])[0])
        kind = metric_class("euclidean", self.block.grid)
        return kind(changed_copy(self.block, unit_rows), parameters, self.prune)


class _HalvingAssigner(Assigner):
    def __init__(self, cosine: Cosine, euclidean: Assigner) -> None:
        super().__init__(cosine)
        self._euclidean = euclidean

    def assign(self, centroids: Array) -> Array:
        return self._euclidean.assign(centroids)

    def resident_labels(self, k: int) -> ResidentLabels | None:
        return self._euclidean.resident_labels(k)

    def inertia_terms(self, centroids: Array) -> Array:
        return self._euclidean.inertia_terms(centroids) / 2

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        found = self._euclidean.candidate_gains(centroids, 2 * limits)
        return found._replace(costs=found.costs / 2)

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        found = self._euclidean.candidates(centroids, rows, weights / 2, lowest, highest)
        return found._replace(costs=found.costs / 2)


class _Direction(CentroidRule):
    """The mean of the members' unit rows, at length 1. If they cancel out, the centroid stays."""

    def __init__(self, mean: CentroidRule) -> None:
        self.mean = mean
        self.size = mean.size
        self.is_by_cluster = mean.is_by_cluster

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        return self.mean.statistics(centroids, labels, moves)

    def update(self, centroids: Array, totals: Totals) -> Array:
        means = self.mean.update(centroids, totals)
        return np.where(means.any(axis=1, keepdims=True), unit_rows(means), centroids)

    def inertia(self, centroids: Array, totals: Totals) -> float | None:
        inertia = self.mean.inertia(centroids, totals)
        return None if inertia is None else inertia / 2
