"""Lets every rank write its own consecutive samples into one sample file, with no parallel HDF5.

The datasets are contiguous, and ranks write plain bytes into them, as `row_files` describes. The number of
samples is known only at the end. `/samples` is therefore made the file's first large dataset, which HDF5
aligns at `SAMPLES_OFFSET`, so a rank that knows its first row can write before the dataset is declared.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.atomic import new_hdf5
from tsclust.io.input.source import Source
from tsclust.io.input.tables.spill_buffer import SpillBuffer
from tsclust.io.output.row_files import SharedFile, shared_file
from tsclust.parallel.group import Group

SAMPLES_OFFSET = 2**14  # bytes. The metadata of an empty file and of one dataset fit before it.
ALIGNED_BYTES = 2**13  # HDF5 aligns what is at least this large, which none of that metadata is.

Layouts = dict[str, tuple[tuple[int, ...], np.dtype[Any]]]  # the shape of a row and the type, by dataset


class DividedWriter:
    """Takes this rank's rows of each dataset in order. `scratch` is a temporary file of this rank's own.

    `first` is the number of this rank's first sample. Until it is set, the rows wait in a buffer.
    """

    def __init__(self, path: Path, file: SharedFile, scratch: IO[bytes], world: Group, cached: bool) -> None:
        self.scratch = scratch
        self.first = 0 if world.is_root else None
        self._path = path
        self._file = file
        self._world = world
        self._is_cached = cached or not hasattr(os, "posix_fadvise")
        self._waiting: SpillBuffer[tuple[str, int, Array]] = SpillBuffer(scratch)
        self._layouts: Layouts = {}
        self._counts: Counter[str] = Counter()

    @property
    def count(self) -> int:
        """The number of samples that this rank has added."""
        return self._counts["samples"]

    def add(self, name: str, rows: Array) -> None:
        """Append rows to this rank's part of a dataset. Texts of different widths get the greatest."""
        if not len(rows):
            return
        start = self._counts[name]
        self._counts[name] += len(rows)
        self._layouts = _joined(self._layouts, {name: (rows.shape[1:], rows.dtype)})
        if name == "samples" and self.first is not None and rows.nbytes >= ALIGNED_BYTES:
            self._write(SAMPLES_OFFSET, self.first + start, rows)
        else:
            self._waiting.add((name, start, rows))

    def copy(self, source: Source) -> range:
        """Add an even share of the chosen samples of another file, and return their rows there."""
        world, grain = self._world, source.least_piece()
        grains = -(-source.sample_count // grain)
        start, stop = (grains * rank // world.size * grain for rank in (world.rank, world.rank + 1))
        own = range(source.sample_count)[start:stop]
        shape = (-1, source.length, source.channels) if source.has_channel_axis else (-1, source.length)
        self.first = own.start
        for piece in source.pieces():
            if rows := range(max(piece.start, own.start), min(piece.stop, own.stop)):
                self.add("samples", source.read(rows, range(source.length)).reshape(shape))
                self.add("ids", source.ids(rows))
                for name, entries in {
                    "weights": source.weights(rows),
                    "classes": source.classes(rows),
                    **{name: source.entries(name, rows) for name in source.table_columns.datasets},
                }.items():
                    if entries is not None:
                        self.add(name, entries)
        return own

    def finish(self) -> None:
        """Declare the datasets, and write the rows that are still waiting. Collective."""
        own, count = self._world.number(self.count)
        layouts = self._world.allreduce_object(self._layouts, _joined)
        offsets = self._world.on_root(lambda: _declare(self._path, layouts, count))
        for name, start, rows in self._waiting:
            self._write(offsets[name], own.start + start, rows.astype(layouts[name][1], copy=False))

    def _write(self, offset: int, start: int, rows: Array) -> None:
        self._file.write(offset + start * rows[:1].nbytes, rows)
        if not self._is_cached:
            with self._path.open("rb") as stream:
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def divided_writer(path: Path, world: Group, cached: bool = True) -> Iterator[DividedWriter]:
    """Yield this rank's writer. The file has all ranks' rows once the block has ended. Collective.

    Unless `cached`, rows go to disk as they come and leave the system's file cache, which is faster than
    filling it, where nothing reads the file next. The root must flush the finished file.
    """
    world.on_root(lambda: _create(path))
    with world.agreed():
        if not path.exists():
            raise UserError(f"Not every rank can see {path.parent}. Write to a folder that all nodes share.")
    with shared_file(path, world) as file, tempfile.TemporaryFile(dir=path.parent) as scratch:
        writer = DividedWriter(path, file, scratch, world, cached)
        yield writer
        writer.finish()


def _create(path: Path) -> None:
    with new_hdf5(path):
        pass


def _declare(path: Path, layouts: Layouts, count: int) -> dict[str, int]:
    """Create the datasets without filling them, and return the offset of each."""
    offsets = {}
    alignment = {"alignment_threshold": ALIGNED_BYTES, "alignment_interval": SAMPLES_OFFSET}
    with new_hdf5(path, is_begun=True, **alignment) as file:
        for name in sorted(layouts, key=lambda name: name != "samples"):
            shape, dtype = layouts[name]
            properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            dataset = file.create_dataset(name, (count, *shape), dtype, dcpl=properties, fill_time="never")
            offsets[name] = dataset.id.get_offset()
            if name == "samples" and dataset.nbytes >= ALIGNED_BYTES and offsets[name] != SAMPLES_OFFSET:
                raise RuntimeError(f"HDF5 put the samples at byte {offsets[name]}, not {SAMPLES_OFFSET}")
        if "weights" in layouts:
            file.attrs["is_weighted"] = True
    return offsets


def _joined(earlier: Layouts, later: Layouts) -> Layouts:
    """Return the layouts that hold the rows of both."""
    return earlier | {
        name: (shape, np.result_type(dtype, earlier[name][1]) if name in earlier else dtype)
        for name, (shape, dtype) in later.items()
    }
