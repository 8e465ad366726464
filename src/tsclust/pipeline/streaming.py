"""Streams a source through a fitted model. Each thread reads, preprocesses and assigns a piece at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Model
from tsclust.clustering.prediction import Prediction, distance_tables, predict, preprocessed
from tsclust.errors import UserError
from tsclust.io.input.source import Source
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.parallel.memory import budget_of
from tsclust.parallel.shares import part_by_count, rank_shares
from tsclust.preprocess import Preprocessing, Tally
from tsclust.preprocess.validation import Place, check_each_weight, digest_of, validate
from tsclust.scores.silhouette import sample_size, sampled_rows
from tsclust.scores.sweep import Scores, sample_scores
from tsclust.settings import ParallelSettings

PIECE_VALUES = 2**21
VALUE_BYTES = 32  # that a piece may take, with its copies


class Assigner:
    """`rows` are this rank's. Beside one piece a thread, it holds only a label and two numbers a row."""

    def __init__(
        self,
        model: Model,
        preprocessing: Preprocessing,
        source: Source,
        grid: Grid,
        parallel: ParallelSettings,
    ) -> None:
        """Collective."""
        self._model, self._preprocessing, self._source, self._grid = model, preprocessing, source, grid
        self.rows = part_by_count(source.sample_count, rank_shares(parallel.rank_shares, grid), grid.world)
        self._width = max(source.length, model.parameters.length) * source.channels
        self._grain = source.least_piece(budget_of(parallel.memory, grid.node) / VALUE_BYTES)
        # Every piece prepares the centroids anew, so it has at least as many rows as they.
        self._step = max(PIECE_VALUES // self._width, len(model.centroids), self._grain)

    def assign(self) -> tuple[Prediction, str]:
        """This rank's rows with the tally of all, and a digest of the data. Collective."""
        count, world, pool = len(self.rows), self._grid.world, self._grid.pool
        labels, distances, costs = np.empty(count, np.int32), np.empty(count), np.empty(count)
        agreement = np.empty(count) if self._model.voters else None
        hashes, tallies = np.empty(count, np.uint64), np.zeros((pool.size, len(Tally._fields)), np.int64)
        mistakes: dict[int, UserError] = {}
        with world.agreed():
            if (weights := self._source.weights(self.rows)) is not None:
                check_each_weight(weights, self.rows, self._source.place)

        def work(worker: int, start: int, stop: int, threads: int = 1) -> None:
            alone = self._grid.alone(threads)
            for own in self._pieces(start, stop):
                if min(list(mistakes), default=count) < own.start:
                    return
                try:
                    block, place = self._read(own, alone)
                    hashes[own] = validate(block, place).hashes
                    found = predict(self._model, self._preprocessing, block, place)
                except UserError as mistake:
                    mistakes[own.start] = mistake
                    return
                labels[own], distances[own], costs[own] = found.labels, found.distances, found.costs
                if agreement is not None:
                    agreement[own] = found.agreement
                tallies[worker] += found.tally

        if (
            self._grain * self._width > PIECE_VALUES
        ):  # the file's chunks force large pieces: threads share each
            work(0, 0, count, pool.size)
        else:
            pool.spread(work, count, self._width * len(self._model.centroids), self._grain)
        with world.agreed():
            if mistakes:
                raise mistakes[min(mistakes)]
        tally = Tally(*world.allreduce(tallies.sum(axis=0)).tolist())
        costs *= 1 if weights is None else weights
        return Prediction(labels, distances, costs, tally, agreement), digest_of(
            hashes, weights, self.rows, world
        )

    def tables(self) -> Iterator[tuple[Array, Array]]:
        """The distances to every centroid, from a second reading."""
        local = self._grid.alone(self._grid.pool.size)
        for own in self._pieces(0, len(self.rows)):
            block, place = self._read(own, local)
            block, kept, _ = preprocessed(block, self._preprocessing, place)
            yield from distance_tables(self._model, block, self.rows.start + own.start, kept)

    def scores(self, labels: Array, seed: int) -> Scores:
        """From a sample of the rows, which is read again. Collective."""
        source, alone, world = self._source, self._grid.alone(1), self._grid.world
        nothing = preprocessed(self._read(slice(0), alone)[0], self._preprocessing, source.place)[0]
        size = sample_size(
            (self._model.voters or (self._model,))[0].metric_on(nothing).pair_work,
            [len(self._model.centroids)],
        )
        rows = sampled_rows(source.sample_count, size, seed) - self.rows.start
        rows = rows[(rows >= 0) & (rows < len(labels))]
        rows = rows[labels[rows] >= 0]
        values = source.take(self.rows.start + rows)
        weights = source.weights(self.rows)
        local = Block(
            self._grid, 0, source.length, source.channels, range(len(rows)), range(values.shape[1]), values
        )
        sample = local.subset(np.arange(len(rows)), None if weights is None else weights[rows])
        if weights is not None and not any(world.allgather(weights[rows].any())):
            return Scores()
        sample = preprocessed(sample, self._preprocessing, source.place)[0]
        scores = sample_scores(self._model, sample, labels[rows], size >= source.sample_count)
        assigned = sum(world.allgather(int(np.count_nonzero(labels >= 0))))
        if scores.calinski_harabasz is None or sample.sample_count == assigned:
            return scores
        # An F ratio: its excess over 1 grows with the samples. So scaled, it compares with the fit's.
        excess = (scores.calinski_harabasz - 1) * assigned / sample.sample_count
        return replace(scores, calinski_harabasz=max(0.0, 1 + excess))

    def _pieces(self, start: int, stop: int) -> Iterator[slice]:
        return (slice(row, min(row + self._step, stop)) for row in range(start, stop, self._step))

    def _read(self, own: slice, local: Grid) -> tuple[Block, Place]:
        """Some of this rank's rows as a block of their own, and the places of that block's rows."""
        source, rows = self._source, self.rows[own]
        values = source.read(rows, range(source.length), local.pool)
        extent = len(rows), source.length, source.channels, range(len(rows)), range(values.shape[1])
        block = Block(local, *extent, values, owns_values=True)

        def place(row: int, column: int | None) -> str:
            return source.place(rows.start + row, column)

        return block, place
