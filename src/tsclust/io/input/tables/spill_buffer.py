"""Buffers what has been read from a table: in memory while it is little, and then in a temporary file."""

import mmap
import os
import pickle
from collections.abc import Iterator
from typing import IO, Any, Generic, NamedTuple, TypeVar

HELD_BYTES = 2**26
ALIGNMENT = 64  # bytes

Item = TypeVar("Item")


class _Stored(NamedTuple):
    """An item that was pickled with its arrays out of band (PEP 574)."""

    pickled: bytes
    arrays: list[Any]  # their buffers or, once spilled, their slices of the file from `offset`
    offset: int | None


class SpillBuffer(Generic[Item]):
    """A list of items that hold arrays. `scratch` is an unnamed temporary file, which buffers may share."""

    def __init__(self, scratch: IO[bytes], in_memory: bool = True) -> None:
        self.scratch = scratch
        self._free_bytes = HELD_BYTES if in_memory else 0
        self._items: list[_Stored] = []

    def __len__(self) -> int:
        return len(self._items)

    def add(self, item: Item) -> None:
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(item, protocol=5, buffer_callback=buffers.append)
        self._free_bytes -= sum(buffer.raw().nbytes for buffer in buffers)
        if self._free_bytes > 0:
            self._items.append(_Stored(pickled=pickled, arrays=buffers, offset=None))
            return
        end = self.scratch.seek(0, os.SEEK_END)
        offset = self.scratch.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
        spans = []
        for buffer in buffers:
            start = self.scratch.tell() - offset
            size = self.scratch.write(buffer.raw())
            spans.append(slice(start, start + size))
            self.scratch.write(bytes(ALIGNMENT - size % ALIGNMENT))
        self.scratch.flush()
        self._items.append(_Stored(pickled=pickled, arrays=spans, offset=offset))

    def __getitem__(self, index: int) -> Item:
        """Return an item. Spilled arrays are mapped, so those that the caller does not read cost nothing."""
        pickled, arrays, offset = self._items[index]
        buffers = arrays
        if offset is not None and arrays:
            size = arrays[-1].stop + 1
            mapped = mmap.mmap(self.scratch.fileno(), size, access=mmap.ACCESS_READ, offset=offset)
            buffers = [memoryview(mapped)[span] for span in arrays]
        return pickle.loads(pickled, buffers=buffers)

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))
