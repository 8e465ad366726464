"""Reads chosen rows, steps and channels of an array in tiles that follow the way it is stored."""

from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.axes import Axes
from tsclust.parallel.threads import ThreadPool

TILE_VALUES = 2**20
LONGEST_READ = 2**30  # bytes: macOS and Windows take less than 2 GiB in one call
LINE_VALUES = 16  # fewer steps to a tile would write each cache line of the result several times


def gather(
    axes: Axes, rows: range | Array, steps: Array, channels: Array, dtype: np.dtype[Any], pool: ThreadPool
) -> Array:
    """Return the values as (rows, steps, channels). The rows must rise. No chunk lies in two tiles."""
    slab = np.empty((len(rows), len(steps), len(channels)), dtype)
    channel_span, channel_picks = span_of(channels)
    depth = channel_span.stop - channel_span.start
    tiles, tile_values = _plan_tiles(axes, rows, steps, depth, slab.size)

    def read(_: int, start: int, stop: int) -> None:
        for part, band in tiles[start:stop]:
            row_span, row_picks = span_of(rows[part])
            step_span, step_picks = span_of(steps[band])
            tile = axes.read(row_span, step_span, channel_span, dtype)
            for axis, picks in enumerate((row_picks, step_picks, channel_picks)):
                if picks is not None:  # `take` would first copy a transposed tile whole
                    is_plain = tile.flags.c_contiguous
                    tile = tile.take(picks, axis) if is_plain else tile[(slice(None),) * axis + (picks,)]
            places, scattered = span_of(band)
            slab[part, places if scattered is None else band] = tile

    pool.spread(read, len(tiles), tile_values)
    return slab


def _plan_tiles(
    axes: Axes, rows: range | Array, steps: Array, depth: int, slab_values: int
) -> tuple[list[tuple[slice, Array]], int]:
    """Return the tiles, each a slice of `rows` and some indices into `steps`, and the values in a tile.

    `depth` is the number of channels that are read at each step.
    """
    row_extent = int(rows[-1] - rows[0]) + 1
    step_extent = int(np.ptp(steps)) + 1
    is_sparse = len(rows) * axes.grain_rows < row_extent  # then most grains need not be read
    grains = 1 if is_sparse else max(TILE_VALUES // (step_extent * depth * axes.grain_rows), 1)
    height = grains * axes.grain_rows
    values_per_step = min(height, row_extent) * depth
    most_values = max(TILE_VALUES, min(LINE_VALUES * values_per_step, slab_values // 8))
    width = max(most_values // (values_per_step * axes.grain_steps), 1) * axes.grain_steps
    order = np.argsort(steps, kind="stable")
    bands = [np.sort(order[part]) for part in runs(steps[order], width)]
    tiles = [(part, band) for part in runs(rows, height) for band in bands]
    return tiles, values_per_step * min(width, len(steps))


def read_bytes(path: Path, offset: int, slab: Array, pool: ThreadPool) -> Array:
    """Fill an array from a file that holds it just as memory does."""
    content = slab.reshape(-1).view(np.uint8).data
    files: dict[int, FileIO] = {}  # Each thread has its own, and so its own position.

    def read(worker: int, start: int, stop: int) -> None:
        if worker not in files:
            files[worker] = path.open("rb", buffering=0)
        files[worker].seek(offset + start)
        while start < stop:
            if not (count := files[worker].readinto(content[start : min(stop, start + LONGEST_READ)])):
                raise OSError("it is cut short")
            start += count

    try:
        pool.spread(read, len(content), 1 / 16, 2**21)
    finally:
        for file in files.values():
            file.close()
    return slab


def span_of(positions: range | Array) -> tuple[slice, Array | None]:
    """Return the slice that covers the positions, and their indices in it (None if they fill it in order)."""
    if isinstance(positions, range):
        return slice(positions.start, positions.stop), None
    span = slice(int(positions.min()), int(positions.max()) + 1)
    return span, None if (np.diff(positions) == 1).all() else positions - span.start


def runs(positions: range | Array, size: int) -> list[slice]:
    """Split rising positions at the multiples of `size`."""
    if isinstance(positions, range):
        cuts = list(range(size - positions.start % size, len(positions), size))
    else:
        cuts = (np.flatnonzero(np.diff(positions // size)) + 1).tolist()
    return list(map(slice, [0, *cuts], [*cuts, len(positions)]))
