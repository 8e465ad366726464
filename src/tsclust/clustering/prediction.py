"""Assigns samples to a fitted model's clusters, under any metric."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Model
from tsclust.clustering.preprocess import Preprocessing, Tally, screen, with_dropped
from tsclust.clustering.preprocess.fitting import after_preprocessing, changed
from tsclust.clustering.survey import Place
from tsclust.metrics import metric_class
from tsclust.metrics.base import Metric
from tsclust.parallel.block import Block
from tsclust.parallel.exact import limb_bits
from tsclust.parallel.group import Group


class Prediction(NamedTuple):
    """Of a block's local rows. A dropped sample has the label -1, the distance NaN and the cost 0."""

    labels: Array
    distances: Array
    costs: Array  # weighted: their sum is the inertia
    tally: Tally


def preprocessed(
    block: Block, preprocessing: Preprocessing, place: Place
) -> tuple[Block, Array | None, Tally]:
    """New samples as the fitted ones were prepared, with the mask of those that were kept. Collective."""
    kept, tally = screen(block, preprocessing, place)
    block = changed(block, preprocessing, kept, tally)
    if preprocessing.changes_values:  # a value far from the fitted ones may have overflowed
        screen(block, Preprocessing(block.channels, preprocessing.warps), after_preprocessing)
    return block, kept, tally


def predict(model: Model, preprocessing: Preprocessing, block: Block, place: Place) -> Prediction:
    """Collective. A block that owns its values is used up."""
    block, kept, tally = preprocessed(block, preprocessing, place)
    metric = _metric(model, block)
    labels = model.tie_order[metric.assign(model.centroids[model.tie_order])]
    costs = metric.costs(model.centroids, labels)
    return Prediction(
        with_dropped(labels, kept, -1),
        with_dropped(metric.distances(costs), kept, np.nan),
        with_dropped(block.weighted(costs), kept, 0),
        tally,
    )


def distance_tables(
    model: Model, block: Block, first: int, kept: Array | None
) -> Iterator[tuple[Array, Array]]:
    """Runs of a preprocessed block's rows, and their (rows, k) distances to every centroid.

    Rows are numbered as in the input, where this rank's begin at `first` and the block has those `kept`.
    """
    metric = _metric(model, block)
    positions = first + (np.arange(block.count) if kept is None else np.flatnonzero(kept))
    for rows, costs in metric.tables(model.centroids):
        yield positions[rows], metric.distances(costs).T


def cluster_reach(labels: Array, distances: Array, counts: Array, group: Group) -> Array:
    """(k, 2): the mean and the greatest distance within each cluster, the same on any ranks. Collective."""
    if labels.min(initial=0) < 0:
        labels, distances = labels[labels >= 0], distances[labels >= 0]
    greatest, sums = np.zeros(len(counts)), np.zeros(len(counts), np.int64)
    np.maximum.at(greatest, labels, distances)
    units = np.maximum(group.allreduce(greatest, "max"), 1e-200) / 2.0 ** limb_bits(int(counts.sum()))
    np.add.at(sums, labels, np.rint(distances / units[labels]).astype(np.int64))
    return np.stack([group.allreduce(sums) * units / counts.clip(1), greatest], axis=1)


def _metric(model: Model, block: Block) -> Metric:
    return metric_class(model.geometry.metric)(block, model.geometry)
