"""Assigns samples to a fitted model's clusters, under any metric."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Model
from tsclust.clustering.numbering import renumbered
from tsclust.metrics import check_samples
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.preprocess import GapCounts, Preprocessing, prepare_new, with_dropped
from tsclust.preprocess.validation import Place


class Prediction(NamedTuple):
    """The outcome for a block's rows. A dropped sample has the label -1, the distance NaN and the cost 0."""

    labels: Array
    distances: Array
    costs: Array  # weighted: their sum is the inertia
    tally: GapCounts
    agreement: Array | None  # of a consensus


def predict(model: Model, preprocessing: Preprocessing, block: Block, place: Place) -> Prediction:
    """Preprocess and assign the block's samples. A block that owns its values is used up. Collective."""
    block, kept, tally = measurable(model, preprocessing, block, place)
    return assign(model, block, kept, tally)


def assign(model: Model, block: Block, kept: Array | None, tally: GapCounts) -> Prediction:
    """Assign the samples that `measurable` returned. Collective."""
    metric = model.metric_on(block)
    assigner, agreement = metric.assigner(), None
    fitted_labels = _assign_in_fit_order(model, assigner)
    labels = renumbered(fitted_labels, model.tie_order)
    costs = assigner.costs(model.targets[model.tie_order], fitted_labels)
    if isinstance(metric, Vote):
        agreement = with_dropped(metric.agreement(model.targets, labels), kept, np.nan)
    return Prediction(
        labels=with_dropped(labels, kept, -1),
        distances=with_dropped(metric.distances(costs), kept, np.nan),
        costs=with_dropped(block.weighted(costs), kept, 0),
        tally=tally,
        agreement=agreement,
    )


def labels_of(model: Model, preprocessing: Preprocessing, block: Block, place: Place) -> Array:
    """Return only the labels of `predict`, which spares a pass over the samples. Collective."""
    block, kept, _ = measurable(model, preprocessing, block, place)
    fitted_labels = _assign_in_fit_order(model, model.metric_on(block).assigner())
    return with_dropped(renumbered(fitted_labels, model.tie_order), kept, -1)


def measurable(
    model: Model, preprocessing: Preprocessing, block: Block, place: Place
) -> tuple[Block, Array | None, GapCounts]:
    """Return what `prepare_new` does, once the model's metric has accepted every sample. Collective."""
    block, kept, tally = prepare_new(block, preprocessing, place)
    check_samples(model.parameters.metric, block, place, kept)
    return block, kept, tally


def _assign_in_fit_order(model: Model, assigner: Assigner) -> Array:
    """Return labels that index `tie_order`, so that ties go as they did in the fit."""
    return assigner.assign(model.targets[model.tie_order])


def distance_tables(
    model: Model, block: Block, first: int, kept: Array | None
) -> Iterator[tuple[Array, Array]]:
    """Yield runs of a preprocessed block's rows, and their (rows, k) distances to every centroid.

    Rows are numbered as in the input, where this rank's begin at `first` and the block has those `kept`.
    """
    metric = model.metric_on(block)
    positions = first + (np.arange(block.count) if kept is None else np.flatnonzero(kept))
    for rows in metric.runs(len(model.targets)):
        yield positions[rows], metric.matrix(model.targets, rows)
