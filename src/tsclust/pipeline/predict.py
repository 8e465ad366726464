"""The pipeline of a prediction: read, preprocess and assign new samples, a piece at a time."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_radii
from tsclust.clustering.outliers.misfits import flat_rows, misfits
from tsclust.clustering.prediction import Prediction, assign, distance_tables, labels_of, measurable, predict
from tsclust.errors import UserError
from tsclust.io.output.result import Fit
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.grid import Grid
from tsclust.pipeline.outliers import model_with_rule
from tsclust.pipeline.preparing import on_own_times
from tsclust.pipeline.samples import Pieces
from tsclust.preprocess import GapCounts, prepare_new, with_dropped
from tsclust.preprocess.validation import Place, check_each_weight, digest_of, validate
from tsclust.scores.scoring import Scores

PIECE_VALUES = 2**21

Found = TypeVar("Found")


class Predictor:
    """Applies a fit to one rank's new samples, for the command and the estimator alike.

    Beside one piece a thread, it holds only what it returns. A dropped sample gets the label -1 and NaN for
    its distances. Every method is collective over the grid, whose attributes are never split.
    """

    def __init__(self, fit: Fit, pieces: Pieces, grid: Grid) -> None:
        self._fit = fit = on_own_times(fit, pieces.samples)
        self._model = fit.clustering.model
        self._preprocessing = fit.description.preprocessing
        self._pieces = pieces
        self._grid = grid
        self._width = max(pieces.samples.length, self._model.parameters.length) * pieces.samples.channels
        # Every piece prepares the centroids anew, so it has at least as many rows as there are centroids.
        self._piece_rows = max(PIECE_VALUES // self._width, len(self._model.centroids), pieces.least_rows)

    def labels(self) -> Array:
        """Return each row's nearest cluster."""
        return _joined(
            self._map(lambda block, place: labels_of(self._model, self._preprocessing, block, place))
        )

    def outliers(self) -> Array:
        """Return whether each row is a misfit by the model's rule."""
        return _joined([flags for _, flags in self._map(self._predict_and_flag)])

    def distances(self) -> Array:
        """Return the (rows, k) distances to every centroid."""

        def measure(block: Block, place: Place) -> Array:
            block, kept, _ = measurable(self._model, self._preprocessing, block, place)
            matrix = self._model.metric_on(block).matrix(self._model.targets, slice(None))
            return with_dropped(matrix, kept, np.nan)

        return _joined(self._map(measure))

    def distance_tables(self) -> Iterator[tuple[Array, Array]]:
        """Yield runs of rows that were not dropped, with their distances to every centroid.

        Not collective.
        """
        alone = self._grid.alone(self._grid.pool.size)
        with closing(alone.pool):
            for rows in self._runs(self._pieces.rows):
                block, kept, _ = prepare_new(
                    self._pieces.block(rows, alone), self._preprocessing, self._place(rows)
                )
                yield from distance_tables(self._model, block, rows.start, kept)

    def weighted_costs(self) -> Array:
        """Return what each row adds to the inertia."""
        weights = self._weights()
        costs = _joined([found.costs for found in self._map(self._predict)])
        return costs if weights is None else costs * weights

    def assign(self) -> tuple[Fit, GapCounts, str]:
        """Return the fit with the new samples' labels, what was filled or dropped, and the data's digest."""
        world, weights = self._grid.world, self._weights()
        parts = self._map(
            lambda block, place: (validate(block, place).hashes, *self._predict_and_flag(block, place))
        )
        hashes = _joined([hashes for hashes, _, _ in parts])
        found = [prediction for _, prediction, _ in parts]
        labels = _joined([each.labels for each in found])
        distances = _joined([each.distances for each in found])
        costs = _joined([each.costs for each in found])
        agreements = [each.agreement for each in found if each.agreement is not None]
        counts = world.allreduce(np.bincount(labels + 1, minlength=len(self._model.centroids) + 1))[1:]
        clustering = replace(
            self._fit.clustering,
            labels=labels,
            distances=distances,
            counts=counts,
            inertia=exact_sum(costs if weights is None else costs * weights, world),
            agreement=_joined(agreements) if agreements else None,
            outliers=_joined([flags for _, _, flags in parts]),
        )
        description = replace(
            self._fit.description,
            sample_count=self._pieces.samples.sample_count,
            radii=cluster_radii(labels, distances, counts, world),
            scores=Scores(),
            sweep={},
            is_prediction=True,
        )
        gap_counts = GapCounts._make(world.allreduce(np.sum([each.tally for each in found], axis=0)).tolist())
        return Fit(clustering, description), gap_counts, digest_of(hashes, weights, self._pieces.rows, world)

    def _predict(self, block: Block, place: Place) -> Prediction:
        return predict(self._model, self._preprocessing, block, place)

    def _predict_and_flag(self, block: Block, place: Place) -> tuple[Prediction, Array]:
        """Return the prediction for a piece, and the mask of its misfits."""
        model = model_with_rule(self._fit)
        block, kept, tally = measurable(model, self._preprocessing, block, place)
        found = assign(model, block, kept, tally)
        own = slice(None) if kept is None else kept
        is_flat = None if model.takes_flat is None else flat_rows(block)
        flags = misfits(model, block, found.labels[own], found.distances[own], is_flat)
        return found, with_dropped(flags, kept, 0)

    def _weights(self) -> Array | None:
        with self._grid.world.agreed():
            if (weights := self._pieces.weights()) is not None:
                check_each_weight(weights, self._pieces.rows, self._pieces.samples.place)
        return weights

    def _map(self, work: Callable[[Block, Place], Found]) -> list[Found]:
        """Return what `work` gives for each piece, in order. The mistake in the first row is raised."""
        rows, pool, least_rows = self._pieces.rows, self._grid.pool, self._pieces.least_rows
        results: dict[int, Found] = {}
        mistakes: dict[int, UserError] = {}

        def work_on(part: range, threads: int) -> None:
            alone = self._grid.alone(threads)
            with closing(alone.pool):
                for run in self._runs(part) or [part]:
                    if min(list(mistakes), default=rows.stop) < run.start:
                        return
                    try:
                        results[run.start] = work(self._pieces.block(run, alone), self._place(run))
                    except UserError as mistake:
                        mistakes[run.start] = mistake

        if least_rows >= len(rows) or least_rows * self._width > PIECE_VALUES:
            work_on(rows, pool.size)  # The pieces are large, so the threads share each of them.
        else:
            cost = self._width * len(self._model.centroids)
            pool.spread(lambda _, start, stop: work_on(rows[start:stop], 1), len(rows), cost, least_rows)
        with self._grid.world.agreed():
            if mistakes:
                raise mistakes[min(mistakes)]
        return [results[start] for start in sorted(results)]

    def _runs(self, rows: range) -> list[range]:
        return [rows[start : start + self._piece_rows] for start in range(0, len(rows), self._piece_rows)]

    def _place(self, rows: range) -> Place:
        return lambda row, column: self._pieces.samples.place(rows.start + row, column)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
