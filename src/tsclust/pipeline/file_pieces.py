"""Reads a file in pieces for a prediction, and scores the prediction on a sample of the rows."""

from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.outliers.gross import AUTO_SHARE
from tsclust.io.input.source import Source
from tsclust.io.output.result import Fit
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.parallel.memory import budget_of
from tsclust.parallel.shares import part_by_count, rank_shares
from tsclust.pipeline.matching import check_matched, match
from tsclust.pipeline.preparing import attributes_of
from tsclust.pipeline.samples import Samples
from tsclust.preprocess import prepare_new
from tsclust.scores.sampling import sample_size, sampled_rows
from tsclust.scores.scoring import Scores, sample_scores
from tsclust.settings import ParallelSettings

VALUE_BYTES = 32  # A value of a piece takes this much memory at most, with its copies.


def matched_source(source: Source, fit: Fit, where: str) -> Source:
    """Narrow a source to the fit's attributes and channels, in the fit's order, or refuse it."""
    description = fit.description
    steps, channels = match(
        description.attributes, attributes_of(source), where, description.preprocessing.takes_any_length
    )
    source = source.narrowed(steps or range(source.length), channels or range(source.channels))
    check_matched(fit, source.length, source.channels, attributes_of(source).spacing, where)
    return source


class FilePieces:
    """This rank's part of a file, as the `Pieces` of a prediction. Constructing it is collective."""

    def __init__(self, source: Source, grid: Grid, parallel: ParallelSettings) -> None:
        self.samples: Samples = source
        self.rows = part_by_count(source.sample_count, rank_shares(parallel.rank_shares, grid), grid.world)
        self.least_rows = source.least_piece(budget_of(parallel.memory, grid.node) / VALUE_BYTES)
        self._source = source
        self._grid = grid

    def block(self, rows: range, grid: Grid) -> Block:
        return self._block_of(self._source.read(rows, range(self._source.length), grid.pool), grid)

    def weights(self) -> Array | None:
        return self._source.weights(self.rows)

    def scores(self, predicted: Fit, seed: int) -> Scores:
        """Score a prediction of these rows on a random sample of them, without rare misfits. Collective."""
        clustering, preprocessing = predicted.clustering, predicted.description.preprocessing
        source, world, model = self._source, self._grid.world, clustering.model
        empty = prepare_new(self.block(range(0), self._grid.alone(1)), preprocessing, source.place)[0]
        pair_work = model.distance_on(empty).pair_work
        size = sample_size(pair_work, [len(model.centroids)])
        rows = sampled_rows(source.sample_count, size, seed) - self.rows.start
        rows = rows[(rows >= 0) & (rows < len(self.rows))]
        rows = rows[clustering.labels[rows] >= 0]
        assigned = int(clustering.counts.sum())
        assert clustering.outliers is not None
        misfit_count = world.total(int(np.count_nonzero(clustering.outliers)))
        if misfit_count <= AUTO_SHARE * assigned:  # More of them are a drift, which the scores should show.
            rows, assigned = rows[~clustering.outliers[rows]], assigned - misfit_count
        with world.agreed():
            values = source.take(self.rows.start + rows)
            weights = self.weights()
        if weights is not None and not world.any(weights[rows].any()):
            return Scores()

        own = self._block_of(values, self._grid)
        sample = own.subset(np.arange(len(rows)), None if weights is None else weights[rows])
        sample = prepare_new(sample, preprocessing, source.place)[0]
        scores = sample_scores(model, sample, clustering.labels[rows], size >= source.sample_count)
        if scores.calinski_harabasz is None or sample.sample_count == assigned:
            return scores
        # The score is an F ratio, whose excess over 1 grows with the samples. Scaled, it compares with the
        # fit's.
        excess = (scores.calinski_harabasz - 1) * assigned / sample.sample_count
        return replace(scores, calinski_harabasz=max(0.0, 1 + excess))

    def _block_of(self, values: Array, grid: Grid) -> Block:
        return Block.whole(grid, values, channels=self._source.channels, owns_values=True)
