"""Assigns samples to a fitted model's clusters, under any metric."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.clusters import renumbered
from tsclust.clustering.model import Model
from tsclust.metrics.base import Metric
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.preprocess import Preprocessing, Tally, screen, with_dropped
from tsclust.preprocess.fitting import after_preprocessing, changed
from tsclust.preprocess.validation import LARGEST, Place


class Prediction(NamedTuple):
    """Of a block's local rows. A dropped sample has the label -1, the distance NaN and the cost 0."""

    labels: Array
    distances: Array
    costs: Array  # weighted: their sum is the inertia
    tally: Tally
    agreement: Array | None  # of a consensus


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
    metric = model.metric_on(block)
    labels = _nearest(model, metric)
    costs = metric.costs(model.targets, labels)
    return Prediction(
        with_dropped(labels, kept, -1),
        with_dropped(metric.distances(costs), kept, np.nan),
        with_dropped(block.weighted(costs), kept, 0),
        tally,
        with_dropped(metric.agreement(model.targets, labels), kept, np.nan)
        if isinstance(metric, Vote)
        else None,
    )


def labels_of(model: Model, preprocessing: Preprocessing, block: Block, place: Place) -> Array:
    """Those of `predict` alone, for a block of one rank. Clean samples may need no pass to screen them."""
    if not (preprocessing.changes_values or model.voters):
        labels = model.metric_on(block).assign_unscreened(model.targets[model.tie_order], LARGEST)
        if labels is not None:
            return renumbered(labels, model.tie_order)
    block, kept, _ = preprocessed(block, preprocessing, place)
    return with_dropped(_nearest(model, model.metric_on(block)), kept, -1)


def _nearest(model: Model, metric: Metric) -> Array:
    """The labels of the metric's block, which is preprocessed. Ties go as they did in the fit."""
    return renumbered(metric.assign(model.targets[model.tie_order]), model.tie_order)


def distance_tables(
    model: Model, block: Block, first: int, kept: Array | None
) -> Iterator[tuple[Array, Array]]:
    """Runs of a preprocessed block's rows, and their (rows, k) distances to every centroid.

    Rows are numbered as in the input, where this rank's begin at `first` and the block has those `kept`.
    """
    metric = model.metric_on(block)
    positions = first + (np.arange(block.count) if kept is None else np.flatnonzero(kept))
    for rows in metric.runs(len(model.targets)):
        yield positions[rows], metric.matrix(model.targets, rows)
