"""Gives each rank its own hyperslab of the samples: in memory if it fits, and streamed otherwise."""

import shutil
from pathlib import Path

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Part, Remedy, UserError
from tsclust.io.input.source import Source
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block, check_local_rows
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.parallel.memory import Allowance, MemoryEstimate, budget_of, size_in_words
from tsclust.parallel.shares import part_by_count, part_by_work, rank_shares
from tsclust.parallel.threads import ThreadPool
from tsclust.pipeline.memory_estimate import JobShape
from tsclust.preprocess.gaps import lengths_of
from tsclust.settings import Settings, amount_of

TYPICAL_IDS = 100
CELLS_A_STEP = 16  # what a time step costs beside its cells of the band: bounds and copies


def read_block(source: Source, grid: Grid, settings: Settings, folder: Path) -> Block:
    """Return this rank's block. Scratch files go to `folder`. Collective."""
    budget = min(grid.attribute_group.allgather(budget_of(settings.parallel.memory, grid.node)))
    shares = rank_shares(settings.parallel.rank_shares, grid)
    threads = max(grid.attribute_group.allgather(grid.pool.size))

    def needs(rows: range) -> MemoryEstimate:
        return job_shape_of(source, len(rows), settings, threads).needs

    def shortfalls(rows: range) -> list[tuple[int, float]]:
        with grid.world.agreed():
            check_local_rows(len(rows))
            least = needs(rows).least
        if not grid.world.any(least > budget):
            return []
        return [grid.world.allreduce_object((least, budget) if least > budget else (0, 0.0), max)]

    rows = part_by_count(source.sample_count, shares, grid.sample_group)
    if short := shortfalls(rows):
        least, allowed = map(size_in_words, max(short))
        raise UserError(
            Key("parallel.memory"),
            f" allows a rank {allowed}, but even with the data streamed it needs {least}, "
            "for its samples' labels and the centroids. Set ",
            Remedy({"parallel.memory": least}),
            ", or use more ranks (for the labels), or fewer clusters, attributes or threads (for the "
            "centroids).",
        )
    with grid.world.agreed():
        if (copy := job_shape_of(source, len(rows), settings, threads).copy_bytes) > budget:
            _check_scratch(copy, folder, "Resampling to ", Key("preprocess.length"))
    block = _read(source, grid, rows, needs(rows), budget, folder)
    may_differ = traits_of(settings.cluster.metric).takes_unequal_lengths and not settings.preprocess.length
    if may_differ and grid.sample_group.size > 1:
        work = _warping_work(block, settings.cluster.window)
        if work is not None and not shortfalls(rows := part_by_work(work, shares, grid.sample_group)):
            del block  # two might not fit
            block = _read(source, grid, rows, needs(rows), budget, folder)
    return block


def job_shape_of(source: Source, rows: int, settings: Settings, threads: int) -> JobShape:
    """Return the part of a job that a rank with that many rows has."""
    id_bytes = source.ids(range(max(0, source.sample_count - TYPICAL_IDS), source.sample_count)).itemsize
    return JobShape(
        settings=settings,
        sample_count=source.sample_count,
        rows=rows,
        length=source.length,
        channels=source.channels,
        value_bytes=source.dtype.itemsize,
        id_bytes=id_bytes,
        threads=threads,
    )


def _check_scratch(size: int, folder: Path, *purpose: Part) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise UserError(
            *purpose,
            f" takes a scratch copy of {size_in_words(size)} a rank, but ",
            Key("output.dir"),
            f" has {size_in_words(free)} free. Choose another, or raise ",
            Key("parallel.memory"),
            ".",
        )


def _read(
    source: Source, grid: Grid, rows: range, needs: MemoryEstimate, budget: float, folder: Path
) -> Block:
    steps, allowance = even_part(source.length, grid.attribute_group), needs.allowance(budget, folder)
    with grid.world.agreed():
        if needs.fit_in(budget) or not rows:
            values: Array | MappedRows = source.read(rows, steps, grid.pool)
        else:
            values = _mapped_rows(source, rows, steps, allowance, needs, grid.pool)
        weights = source.weights(rows)
    columns = range(steps.start * source.channels, steps.stop * source.channels)
    return Block(
        grid=grid,
        sample_count=source.sample_count,
        length=source.length,
        channels=source.channels,
        rows=rows,
        columns=columns,
        values=values,
        weights=weights,
        owns_values=True,
        allowance=allowance,
    )


def _mapped_rows(
    source: Source, rows: range, steps: range, allowance: Allowance, needs: MemoryEstimate, pool: ThreadPool
) -> MappedRows:
    """Map the input file itself if it holds the block just as memory would, and a decoded copy otherwise."""
    shape, window_rows = (
        (len(rows), len(steps) * source.channels),
        allowance.window_rows(needs.data // len(rows)),
    )
    if len(steps) == source.length and (place := source.bytes_at(rows.start)):
        return MappedRows(place[0].open("rb"), place[1], shape, source.dtype, window_rows)
    _check_scratch(needs.data, allowance.folder, "Streaming this input")
    copy = MappedRows.scratch(allowance.folder, shape, source.dtype, window_rows)
    for start in range(0, len(rows), window_rows):
        part = slice(start, start + window_rows)
        copy[part] = source.read(rows[part], steps, pool)
    return copy


def _warping_work(block: Block, window: int | str) -> Array | None:
    """Count the DTW cells between each series and a centroid; None if all have one length. Collective."""
    lengths = np.empty(block.count, np.int64)

    def measure(_: int, rows: slice, values: Array) -> None:
        lengths[rows] = lengths_of(values, block.channels)

    block.visit(measure)
    counts = block.grid.sample_group.allreduce(np.bincount(lengths, minlength=block.length + 1))
    if np.count_nonzero(counts) == 1:
        return None
    median = np.searchsorted(counts.cumsum(), block.sample_count / 2)  # the centroids' length
    band = (
        2 * min(amount_of(window, int(np.flatnonzero(counts)[-1])), block.length) + 1 + abs(lengths - median)
    )
    cells = np.minimum(np.minimum(lengths, median) * band, lengths * median)
    return cells + CELLS_A_STEP * (lengths + 1.0)
