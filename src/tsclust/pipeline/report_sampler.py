"""Ties the report's report_sample, which knows samples by row alone, to an input."""

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.source import Source
from tsclust.io.output.report_sample import Fetch, ReportSampler
from tsclust.parallel.grid import Grid, even_part
from tsclust.preprocess import Preprocessing


def sampler_of(
    source: Source, rows: range, ids: Array, preprocessing: Preprocessing, grid: Grid
) -> ReportSampler:
    """`rows` and `ids` are this rank's. Collective."""
    with grid.world.agreed():
        weights = source.weights(rows)
    return ReportSampler(
        grid.sample_group, rows.start, ids, weights, preprocessing, source.length, source.is_time_axis
    )


def reader_of(source: Source, grid: Grid) -> Fetch:
    """Each rank reads a part of the rows."""

    def read(rows: Array) -> Array:
        own = even_part(len(rows), grid.world)
        with grid.world.agreed():
            values = source.take(rows[own.start : own.stop])
        return np.concatenate(grid.world.allgather(values))

    return read
