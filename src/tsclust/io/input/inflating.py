"""Reads gzipped HDF5 chunks with ISA-L: faster than HDF5's zlib, and on several threads at once.

On one thread it saves about a fifth of the time of a short fit or a prediction on a gzipped file.
"""

import itertools
import math

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.io.hdf5 import filters_of
from tsclust.io.input.array_file import Box

SMALLEST_CHUNK = 2**14  # bytes: below this, Python's time for each chunk outweighs the gain
GZIP, SHUFFLE = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE


class Inflater:
    """Returns a box of a dataset, as h5py would."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset = dataset
        self._chunk = dataset.chunks
        self._dtype = dataset.dtype
        self._is_shuffled = SHUFFLE in filters_of(dataset)

    @staticmethod
    def suits(dataset: h5py.Dataset) -> bool:
        """Return whether the chunks are gzipped, of a native type, and large enough to gain."""
        return (
            list(filters_of(dataset)) in ([GZIP], [SHUFFLE, GZIP])
            and math.prod(dataset.chunks) * dataset.dtype.itemsize >= SMALLEST_CHUNK
            and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
        )

    def __getitem__(self, box: Box) -> Array:
        slab = np.empty([side.stop - side.start for side in box], self._dtype)
        for cuts in itertools.product(*map(_cuts, box, self._chunk)):
            corner, in_chunk, in_slab, in_file = zip(*cuts, strict=True)
            chunk = self._inflated(corner)
            slab[in_slab] = self._dataset[in_file] if chunk is None else chunk[in_chunk]
        return slab

    def _inflated(self, corner: tuple[int, ...]) -> Array | None:
        """Return a chunk, or None if it is absent, stored otherwise or damaged: HDF5 then deals with it."""
        from isal import isal_zlib

        try:
            skipped, packed = self._dataset.id.read_direct_chunk(corner)
        except (OSError, RuntimeError):
            return None
        size = math.prod(self._chunk) * self._dtype.itemsize
        try:
            plain = np.frombuffer(isal_zlib.decompress(packed, bufsize=size), np.uint8)
        except isal_zlib.error:  # type: ignore[misc]
            return None
        if skipped or len(plain) != size:
            return None
        if self._is_shuffled:
            plain = np.stack(list(plain.reshape(self._dtype.itemsize, -1)), axis=1)
        return plain.view(self._dtype).reshape(self._chunk)


def _cuts(side: slice, size: int) -> list[tuple[int, slice, slice, slice]]:
    """Return each chunk's start on an axis, and its overlap with `side` in the chunk, box and file."""
    cuts = []
    for corner in range(side.start - side.start % size, side.stop, size):
        start, stop = max(corner, side.start), min(corner + size, side.stop)
        in_chunk = slice(start - corner, stop - corner)
        in_box = slice(start - side.start, stop - side.start)
        cuts.append((corner, in_chunk, in_box, slice(start, stop)))
    return cuts
