"""Builds the stages of a search, each the restarts of one fit, and makes models of their winners."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.medoids.metric import metric_with
from tsclust.clustering.members import Members
from tsclust.clustering.model import Model
from tsclust.metrics import metric_class
from tsclust.metrics.base import Metric, ValueRange
from tsclust.parallel.block import Block
from tsclust.settings import ClusterSettings

SMALL_DATA = 1_000_000  # values
AUTO_RESTARTS = 10  # on small data, and of a vote
AVERAGING_PASSES = 10


class Stage(NamedTuple):
    """Some restarts of one fit, of which that with the lowest inertia is kept."""

    metric: Metric
    value_range: ValueRange
    settings: ClusterSettings
    restarts: int
    name: str = ""
    may_abstain: bool = False  # if its metric sees fewer distinct samples than clusters


def restarts_for(settings: ClusterSettings, values: int) -> int:
    """Return the number of restarts for data of so many values."""
    if isinstance(settings.restarts, int):
        return settings.restarts
    return AUTO_RESTARTS if values <= SMALL_DATA else 1


def stage_for(
    block: Block, value_range: ValueRange, settings: ClusterSettings, length: int | None = None
) -> Stage:
    """Fit the metric's parameters to the block. Collective."""
    kind = metric_class(settings.metric, block.grid)
    parameters = kind.fit_parameters(block, settings, value_range, length)
    if settings.centroid == "medoid":
        parameters = replace(parameters, centroid="medoid", length=block.length)
    metric = metric_with(block, parameters, settings.prune)
    restarts = restarts_for(settings, block.sample_count * block.width)
    return Stage(metric=metric, value_range=value_range, settings=settings, restarts=restarts)


def averages(metric: Metric, value_range: ValueRange, centroids: Array, labels: Array) -> Array:
    """Average each cluster under the metric, starting from `centroids`, (k, width). Collective."""
    k = len(centroids)
    centroid_rule, members = metric.centroid_rule(k, value_range), Members(metric.block, k)
    for _ in range(1 if centroid_rule.settles else AVERAGING_PASSES):
        _, totals = members.merge(centroid_rule, centroids, labels)
        with np.errstate(invalid="ignore"):  # a cluster may be empty at `max_iter`
            updated = centroid_rule.update(centroids, totals)
        centroids = np.where(totals.counts[:, None] > 0, updated, centroids)
    return centroids


def model_of(stage: Stage, centroids: Array, labels: Array, numbers: Array) -> Model:
    """Make the model of a stage's centroids. `numbers` turns its `labels` into the final ones. Collective."""
    order = np.argsort(numbers)
    curves = stage.metric.typical_curves(centroids, labels, stage.value_range)
    return Model(
        parameters=stage.metric.parameters,
        centroids=centroids[order],
        tie_order=numbers,
        typical_curves=None if curves is None else curves[order],
    )
