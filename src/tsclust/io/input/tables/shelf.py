"""Keeps what has been read until all is known: in memory while it is little, and then on disk."""

import mmap
import os
import pickle
from collections.abc import Iterator
from typing import IO, Any, Generic, TypeVar

HELD_BYTES = 2**26

Item = TypeVar("Item")


class Shelf(Generic[Item]):
    """Items that hold arrays. `scratch` is an unnamed temporary file, which shelves may share."""

    def __init__(self, scratch: IO[bytes], in_memory: bool = True) -> None:
        self.scratch, self._room = scratch, HELD_BYTES * in_memory
        self._items: list[tuple[bytes, list[Any], int | None]] = []

    def add(self, item: Item) -> None:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(item, protocol=5, buffer_callback=buffers.append)
        self._room -= sum(buffer.raw().nbytes for buffer in buffers)
        if self._room > 0:
            self._items.append((outline, buffers, None))
            return
        end = self.scratch.seek(0, os.SEEK_END)
        start, spans = end + -end % mmap.ALLOCATIONGRANULARITY, []
        self.scratch.seek(start)
        for buffer in buffers:
            first = self.scratch.tell() - start
            spans.append(slice(first, first + (size := self.scratch.write(buffer.raw()))))
            self.scratch.write(bytes(64 - size % 64))  # aligns the next array
        self.scratch.flush()
        self._items.append((outline, spans, start))

    def __iter__(self) -> Iterator[Item]:
        """Arrays on disk are mapped, so those that the caller does not look at cost nothing."""
        for outline, buffers, start in self._items:
            if start is not None and buffers:
                size = buffers[-1].stop + 1
                mapped = mmap.mmap(self.scratch.fileno(), size, access=mmap.ACCESS_READ, offset=start)
                buffers = [memoryview(mapped)[span] for span in buffers]
            yield pickle.loads(outline, buffers=buffers)
