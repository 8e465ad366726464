"""Rows that stay in a file, and are seen through one window of a memory map after another.

A window is an ordinary array, so kernels need no second form, and it copies nothing from the page cache.
"""

import mmap
import os
import resource
import tempfile
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tsclust.arrays import Array

HUGE_PAGE = 2**21
FAULT_BYTES = 2**16  # that Linux maps at one fault


class MappedRows:
    """`shape` (rows, columns) of `dtype`, in C order from `offset` on. It closes the file in the end."""

    def __init__(
        self, file: BinaryIO, offset: int, shape: tuple[int, int], dtype: np.dtype, window_rows: int
    ) -> None:
        self._file, self._offset, self._row_bytes = file, offset, shape[1] * dtype.itemsize
        self.shape, self.dtype, self.window_rows = shape, dtype, window_rows
        self._reader = ThreadPoolExecutor(1, "tsclust-ahead")
        weakref.finalize(self, file.close)

    @classmethod
    def scratch(cls, folder: Path, shape: tuple[int, int], dtype: np.dtype, window_rows: int) -> "MappedRows":
        """To be filled. Its file has no name, so not even a killed job leaves it behind."""
        return cls(tempfile.TemporaryFile(dir=folder), 0, shape, dtype, window_rows)

    def __setitem__(self, rows: slice, values: Array) -> None:
        """Safe on threads. Written, not mapped: a full disk is then an error and no crash."""
        rest, place = np.ascontiguousarray(values).reshape(-1).view(np.uint8), rows.start * self._row_bytes
        while len(rest):
            written = os.pwrite(self._file.fileno(), rest.data, self._offset + place)
            rest, place = rest[written:], place + written

    def __getitem__(self, rows: Array) -> Array:
        """Some rows: through one window if they lie close together, and else each read by itself."""
        if len(rows) and (span := int(rows.max()) + 1 - (first := int(rows.min()))) <= 2 * len(rows):
            return self._mapped(first, first + span)[1][rows - first]
        places = (self._offset + row * self._row_bytes for row in rows.tolist())
        read = bytearray().join(os.pread(self._file.fileno(), self._row_bytes, place) for place in places)
        return np.frombuffer(read, self.dtype).reshape(len(rows), self.shape[1])

    def windows(self, start: int, stop: int) -> Iterator[tuple[slice, Array]]:
        """While the caller works on one, a thread reads the next, unless the page cache has been enough."""
        coming, reads = None, _disk_reads()
        for first in range(start, stop, self.window_rows):
            end = min(first + self.window_rows, stop)
            window, values = coming.result() if coming else self._mapped(first, end)
            coming, earlier, reads = None, reads, _disk_reads()
            if end < stop and reads > earlier:
                coming = self._reader.submit(self._loaded, end, min(end + self.window_rows, stop))
            yield slice(first, end), values
            window.madvise(mmap.MADV_DONTNEED)  # frees it now; a view that lingers would read it again

    def _mapped(self, start: int, stop: int) -> tuple[mmap.mmap, Array]:
        first, size = self._offset + start * self._row_bytes, (stop - start) * self._row_bytes
        lead = first % (HUGE_PAGE if size >= 2 * HUGE_PAGE else mmap.ALLOCATIONGRANULARITY)
        # A private map is writable, which gives it numba's usual array type, and cannot change the file.
        window = mmap.mmap(self._file.fileno(), lead + size, access=mmap.ACCESS_COPY, offset=first - lead)
        with suppress(AttributeError, OSError):  # where the system has them, large pages map far faster
            window.madvise(mmap.MADV_HUGEPAGE)
        return window, np.frombuffer(window, self.dtype, offset=lead).reshape(stop - start, -1)

    def _loaded(self, start: int, stop: int) -> tuple[mmap.mmap, Array]:
        window, values = self._mapped(start, stop)
        values.reshape(-1).view(np.uint8)[::FAULT_BYTES].max()
        return window, values


def _disk_reads() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_majflt + usage.ru_inblock
