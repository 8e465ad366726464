"""Provides the distances between all pairs of a small block's samples, a piece at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.parallel.block import PIECE_VALUES

UNIT_SAMPLES = 250  # the greatest distance from the first so many samples is the unit
CACHED_VALUES = 2**14  # the samples that are measured in one call should stay in the cache


class PairDistances:
    """The distances from every sample to this rank's rows. Its construction is collective.

    They are in a unit of about the greatest distance, which keeps their squares and those of the margins in
    range.
    """

    def __init__(self, metric: Metric) -> None:
        block = metric.block
        samples = block.gather(np.arange(block.sample_count))
        self._metric = metric
        self._later_samples = samples[UNIT_SAMPLES:]
        self._from_first = metric.distances(metric.to_samples(samples[:UNIT_SAMPLES]))
        greatest = np.array([self._from_first.max(initial=0)])
        self._unit = block.grid.sample_group.allreduce(greatest, "max")[0] or 1.0

    def pieces(self) -> Iterator[tuple[slice, Array]]:
        """Yield runs of local rows with their distances, (samples, rows), which the next run overwrites.

        Collective over the ranks that share rows.
        """
        block = self._metric.block
        step = max(64, PIECE_VALUES // block.sample_count // 64 * 64)
        buffer = np.empty(block.sample_count * min(step, block.count))
        for start in range(0, block.count, step):
            count = min(step, block.count - start)
            rows = slice(start, start + count)
            table = buffer[: block.sample_count * count].reshape(-1, count)
            np.divide(self._from_first[:, rows], self._unit, out=table[:UNIT_SAMPLES])
            self._fill_from_later(rows, table[UNIT_SAMPLES:])
            yield rows, table

    def _fill_from_later(self, rows: slice, table: Array) -> None:
        """Fill `table`, (later samples, rows), with the distances to some local rows."""
        metric = self._metric
        if table.shape[1] < metric.block.count:
            values = metric.block.take(np.arange(rows.start, rows.stop))
            metric = metric.on(replace(metric.block, rows=range(len(values)), values=values, weights=None))
        step = max(UNIT_SAMPLES, CACHED_VALUES // metric.block.width)
        for start in range(0, len(table), step):
            part = slice(start, start + step)
            distances = metric.distances(metric.to_samples(self._later_samples[part]))
            np.divide(distances, self._unit, out=table[part])
