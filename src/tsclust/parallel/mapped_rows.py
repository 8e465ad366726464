"""Rows that stay in a file, and are read through one memory-mapped window after another.

A window is an ordinary array, so kernels need no second form, and it copies nothing from the page cache.
"""

import io
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tsclust.arrays import Array

try:
    from resource import RUSAGE_SELF, getrusage

    COUNTS_DISK_READS = True
except ImportError:  # Windows
    COUNTS_DISK_READS = False

HUGE_PAGE = 2**21
FAULT_BYTES = 2**16  # Linux maps this much at one page fault.


class MappedRows:
    """An array of `shape`, (rows, columns), that lies in a file in C order from `offset` on.

    The file is closed when this object is collected.
    """

    def __init__(
        self, file: BinaryIO, offset: int, shape: tuple[int, int], dtype: np.dtype, window_rows: int
    ) -> None:
        self.shape = shape
        self.dtype = dtype
        self.window_rows = window_rows
        self._offset = offset
        self._row_bytes = shape[1] * dtype.itemsize
        self._file = file
        self._unbuffered = io.FileIO(file.fileno(), "r+", closefd=False)
        self._file_position = threading.Lock()
        self._reader = ThreadPoolExecutor(1, "tsclust-ahead")
        weakref.finalize(self, file.close)

    @classmethod
    def scratch(cls, folder: Path, shape: tuple[int, int], dtype: np.dtype, window_rows: int) -> "MappedRows":
        """Return rows to be filled, in a temporary file that not even a killed job leaves behind."""
        return cls(tempfile.TemporaryFile(dir=folder), 0, shape, dtype, window_rows)

    def __setitem__(self, rows: slice, values: Array) -> None:
        """Write a run of rows, from any thread. Through a map, a full disk would crash and not raise."""
        rest = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        with self._file_position:
            self._unbuffered.seek(self._offset + rows.start * self._row_bytes)
            while len(rest):
                rest = rest[self._unbuffered.write(rest.data) :]

    def __getitem__(self, rows: Array) -> Array:
        """Return a copy of some rows: through one window if they lie close together, or else one by one."""
        if len(rows):
            first, stop = int(rows.min()), int(rows.max()) + 1
            if stop - first <= 2 * len(rows):
                _, values = self._mapped(first, stop)
                return values[rows - first]
        content = bytearray()
        with self._file_position:
            for row in rows.tolist():
                self._unbuffered.seek(self._offset + row * self._row_bytes)
                content += self._unbuffered.read(self._row_bytes)
        if len(content) < len(rows) * self._row_bytes:
            raise OSError(self._loss_message())
        return np.frombuffer(content, self.dtype).reshape(len(rows), self.shape[1])

    def windows(self, start: int, stop: int) -> Iterator[tuple[slice, Array]]:
        """Yield runs of at most `window_rows` rows, with their values.

        While the caller works on one, a thread reads the next, unless the last came from the page cache.
        """
        coming = None
        reads = _disk_reads()
        for first in range(start, stop, self.window_rows):
            end = min(first + self.window_rows, stop)
            window, values = coming.result() if coming else self._mapped(first, end)
            coming = None
            earlier_reads, reads = reads, _disk_reads()
            if end < stop and (reads > earlier_reads or not COUNTS_DISK_READS):
                coming = self._reader.submit(self._loaded, end, min(end + self.window_rows, stop))
            yield slice(first, end), values
            self._check_size(end)  # What was cut from a file's last page has been read as zeros.
            _advise(window, "MADV_DONTNEED")  # This frees it now. A view that lingers would read it again.

    def _mapped(self, start: int, stop: int) -> tuple[mmap.mmap, Array]:
        """Map a run of rows. Return the map, and the values as an array."""
        self._check_size(stop)
        first = self._offset + start * self._row_bytes
        size = (stop - start) * self._row_bytes
        lead = first % (HUGE_PAGE if size >= 2 * HUGE_PAGE else mmap.ALLOCATIONGRANULARITY)
        # A private map is writable, which gives it numba's usual array type, and cannot change the file.
        window = mmap.mmap(self._file.fileno(), lead + size, access=mmap.ACCESS_COPY, offset=first - lead)
        _advise(window, "MADV_HUGEPAGE")  # Large pages map far faster.
        return window, np.frombuffer(window, self.dtype, offset=lead).reshape(stop - start, -1)

    def _loaded(self, start: int, stop: int) -> tuple[mmap.mmap, Array]:
        """Map a run of rows, and touch its pages so that the system reads them."""
        window, values = self._mapped(start, stop)
        values.reshape(-1).view(np.uint8)[::FAULT_BYTES].max()
        return window, values

    def _check_size(self, rows: int) -> None:
        if os.fstat(self._file.fileno()).st_size < self._offset + rows * self._row_bytes:
            raise OSError(self._loss_message())

    def _loss_message(self) -> str:
        name = "A scratch file" if self._file.writable() else self._file.name
        return f"{name} was cut short while the job was reading it."


def _advise(window: mmap.mmap, advice: str) -> None:
    """Pass a hint to `madvise`, if the system has that call and that hint."""
    with suppress(AttributeError, OSError):
        window.madvise(getattr(mmap, advice))


def _disk_reads() -> int:
    """Return a count that grows whenever this process reads from a disk, or zero if there is none."""
    if not COUNTS_DISK_READS:
        return 0
    usage = getrusage(RUSAGE_SELF)
    return usage.ru_majflt + usage.ru_inblock
