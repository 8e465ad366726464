"""Lets every rank write its own rows into files that the root has created, with no parallel HDF5.

The root lays the files out at their full size and closes them. Each rank then writes plain bytes at its own
offsets and closes the file. On several nodes it first flushes them, which is all that NFS and the parallel
file systems ask for.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, UserError
from tsclust.parallel.group import Group

PIECE_ROWS = 2**18
# A rank keeps this much text between measuring and writing it, and spells the rest twice.
KEPT_TEXT_BYTES = 2**26
DENSE_ENTRIES = 2**22  # of `/all_distances`, written at a time


class SharedFile:
    """One rank's handle on a shared file. A failed write is recorded, so that the rank goes on in step."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stream: BinaryIO | None = None
        self.failure: OSError | None = None

    def write(self, offset: int, content: Array) -> None:
        if self.failure or not content.size:
            return
        try:
            self._stream = self._stream or self._path.open("r+b")
            self._stream.seek(offset)
            self._stream.write(np.ascontiguousarray(content).reshape(-1).view(np.uint8).data)
        except OSError as error:
            self._record(error)

    def close(self, is_flushed: bool) -> None:
        try:
            if self._stream:
                with self._stream:
                    self._stream.flush()
                    if is_flushed:
                        os.fsync(self._stream.fileno())
        except OSError as error:
            self._record(error)

    def _record(self, error: OSError) -> None:
        self.failure = self.failure or OSError(error.errno, error.strerror, str(self._path.parent))


@contextmanager
def shared_file(path: Path, world: Group) -> Iterator[SharedFile]:
    """Yield this rank's handle, and wait until all ranks have closed theirs. Collective.

    A rank's failure is raised on the root, which removes the unfinished files and ends the job.
    The root must flush the finished file, which covers all that its own node has written.
    """
    file, spans_nodes = SharedFile(path), world.spans_nodes()
    try:
        yield file
    finally:
        file.close(is_flushed=spans_nodes)
    failure = world.allreduce_object(file.failure, lambda earlier, later: earlier or later)
    if isinstance(failure, FileNotFoundError):
        raise UserError(
            Key("output.dir"),
            f": not every rank can see {path.parent}. Choose a folder that all nodes share.",
        )
    if failure and world.is_root:
        raise failure


def write_columns(
    file: SharedFile, offsets: Mapping[str, int], columns: Mapping[str, Array], first: int
) -> None:
    """Write each column into its contiguous dataset, from the row `first` on."""
    for name, column in columns.items():
        file.write(offsets[name] + first * column.itemsize, column)


def write_tables(
    file: SharedFile, offset: int, tables: Iterable[tuple[Array, Array]], rows: range, k: int
) -> None:
    """Write some `rows` of a contiguous (samples, k) float64 dataset.

    Each table comes with its rising global rows. A row that is in no table, a dropped sample's, gets NaN.
    """
    step = max(1, DENSE_ENTRIES // k)

    def write_dense(start: int, stop: int, held: Array, table: Array) -> None:
        for first in range(start, stop, step):
            dense = np.full((min(step, stop - first), k), np.nan)
            part = slice(*np.searchsorted(held, [first, first + step]))
            dense[held[part] - first] = table[part]
            file.write(offset + 8 * k * first, dense)

    done = rows.start
    for held, table in tables:
        stop = int(held[-1]) + 1
        if len(held) == stop - done:
            file.write(offset + 8 * k * done, table)
        else:
            write_dense(done, stop, held, table)
        done = stop
    write_dense(done, rows.stop, np.empty(0, np.int64), np.empty((0, k)))


def write_text(path: Path, header: bytes, count: int, spell: Callable[[slice], Array], world: Group) -> None:
    """Write a header and then all ranks' lines, in rank order. Collective.

    `spell` gives the bytes of a run of this rank's `count` lines. A scan of their lengths gives the offsets.
    """
    runs = [slice(start, start + PIECE_ROWS) for start in range(0, count, PIECE_ROWS)]
    kept: list[Array] = []
    size = 0
    for text in map(spell, runs if world.size > 1 else []):
        size += len(text)
        if size <= KEPT_TEXT_BYTES:
            kept.append(text)
    own_bytes, all_bytes = world.number(size)

    def create() -> None:
        with path.open("wb") as file:
            file.write(header)
            file.truncate(len(header) + all_bytes)

    world.on_root(create)
    offset = len(header) + own_bytes.start
    with shared_file(path, world) as file:
        for index, run in enumerate(runs):
            text = kept[index] if index < len(kept) else spell(run)
            file.write(offset, text)
            offset += len(text)
