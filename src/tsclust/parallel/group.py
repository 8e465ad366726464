"""The collectives. A group of one needs no MPI; `MpiGroup` is the same over a communicator."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NoReturn, TypeVar

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError

Item = TypeVar("Item")
Reduction = Literal["sum", "min", "max"]


class Group:
    """Ranks that work together. Every method is collective."""

    rank = 0
    size = 1
    library = "no MPI"

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    @property
    def traffic(self) -> Array:
        """The seconds (waiting included), calls and array bytes of all collectives so far. Not collective."""
        return np.zeros(3)

    def abort(self, status: int) -> NoReturn:
        """End the job now, whatever its ranks are doing. Each should call it, from any thread."""
        os._exit(status)

    def allreduce(self, array: Array, reduction: Reduction = "sum") -> Array:
        """Merge a contiguous array over the ranks, in place."""
        return array

    def broadcast(self, array: Array) -> Array:
        """Overwrite a contiguous array with the root's."""
        return array

    def broadcast_object(self, item: Item, root: int = 0) -> Item:
        """One rank's small object."""
        return item

    def allgather(self, item: Item) -> list[Item]:
        """Every rank's small object, in rank order."""
        return [item]

    def stream_to_root(self, pieces: Iterable[Item]) -> Iterator[Item]:
        """Yield every rank's pieces on the root, in rank order and one at a time; nothing elsewhere."""
        yield from pieces

    def relay(self, array: Array, step: Callable[[Array], Any]) -> None:
        """Pass an array from rank to rank, each changing it with `step`. The last rank has the outcome."""
        step(array)

    def split(self, colour: int) -> "Group":
        """The ranks that give the same colour, in their present order."""
        return self

    def node(self) -> "Group":
        """The ranks on this rank's machine."""
        return self

    def close(self) -> None:
        """Give back this group's communicator, and those of all that were split from it."""

    @contextmanager
    def agreed(self) -> Iterator[None]:
        """Raise on all ranks the first `UserError` that any of them meets. The body has no collective."""
        mistake = None
        try:
            yield
        except UserError as error:
            mistake = error
        for found in self.allgather(mistake):
            if found is not None:
                raise found

    @contextmanager
    def idle_barrier(self) -> Iterator[None]:
        """Ranks that finish the body early sleep until all have: a collective would keep their cores busy."""
        yield

    def on_root(self, action: Callable[[], Item]) -> Item:
        """Act once, and give every rank the outcome or the `UserError`."""
        outcome: Any = None
        with self.agreed():
            if self.is_root:
                outcome = action()
        return self.broadcast_object(outcome)
