"""The interface of the collective operations, and their form for one rank, which needs no MPI.

`MpiGroup` implements the same methods over a communicator. Array operations are named as in MPI.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NoReturn, TypeVar

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError

Item = TypeVar("Item")
Reduction = Literal["sum", "min", "max"]

ROUND_BYTES = 2**25  # By default a rank receives about this much in one round of `alltoallv`.


class Group:
    """Ranks that work together. Every method is collective unless it says otherwise."""

    rank = 0
    size = 1
    library = "no MPI"

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    @property
    def traffic(self) -> Array:
        """Return this rank's seconds (with waiting), calls and array bytes so far. Not collective."""
        return np.zeros(3)

    def abort(self, status: int) -> NoReturn:
        """End the job now, whatever its ranks are doing. Each rank should call it, from any thread."""
        os._exit(status)

    def barrier(self) -> None:
        """Wait until every rank has arrived."""

    def allreduce(self, array: Array, reduction: Reduction = "sum") -> Array:
        """Reduce a contiguous array over the ranks, in place, and return it.

        Only sums of integers, minima and maxima have the same bits on any number of ranks.
        """
        return array

    def any(self, flag: bool) -> bool:
        """Return whether the flag is set on any rank."""
        return bool(self.allreduce(np.array([bool(flag)], np.int64), "max")[0])

    def total(self, count: int) -> int:
        """Return the sum of the ranks' counts."""
        return int(self.allreduce(np.array([count], np.int64))[0])

    def exscan(self, array: Array) -> Array:
        """Return the elementwise sum of the arrays of the ranks before this one. The root gets zeros."""
        return np.zeros_like(array)

    def number(self, count: int) -> tuple[range, int]:
        """Number all ranks' items in rank order. Return this rank's numbers, and the count of all."""
        start = int(self.exscan(np.array([count], np.int64))[0])
        return range(start, start + count), self.total(count)

    def broadcast(self, array: Array, root: int = 0) -> Array:
        """Overwrite a contiguous array with that of the rank `root`, and return it."""
        return array

    def allgatherv(self, rows: Array) -> Array:
        """Return all ranks' rows, joined along the first axis in rank order.

        The type and the other axes must be the same on every rank. The result may be `rows` itself.
        """
        return rows

    def gatherv(self, rows: Array) -> Array | None:
        """Return on the root what `allgatherv` would, and None on the other ranks."""
        return rows

    def alltoallv(
        self, rows: Array, counts: Array, round_bytes: int = ROUND_BYTES
    ) -> Iterator[tuple[Array, Array]]:
        """Send the first `counts[0]` rows to rank 0, the next `counts[1]` to rank 1, and so on, in rounds.

        Each round yields the rows that arrived, ordered by sender, and the (size,) count from each sender.
        They take at most `round_bytes`, plus one row from each sender. A sender's rows arrive in order.
        All ranks get the same number of rounds, which may be none, and must iterate to the end.
        """
        rounds = -(-rows.nbytes // round_bytes)
        for index in range(rounds):
            part = rows[len(rows) * index // rounds : len(rows) * (index + 1) // rounds]
            yield part, np.array([len(part)])

    def broadcast_object(self, item: Item, root: int = 0) -> Item:
        """Return the object of the rank `root`. It is pickled, and may have any size."""
        return item

    def allgather(self, item: Item) -> list[Item]:
        """Return every rank's small object, in rank order. Prefer a reduction, which grows more slowly."""
        return [item]

    def gather(self, item: Item) -> list[Item] | None:
        """Return every rank's object in rank order on the root, and None on the other ranks."""
        return [item]

    def allreduce_object(self, item: Item, combine: Callable[[Item, Item], Item]) -> Item:
        """Reduce the ranks' small objects along a tree, with an associative `combine(earlier, later)`."""
        return item

    def stream_to_root(self, pieces: Iterable[Item]) -> Iterator[Item]:
        """Yield every rank's pieces on the root, in rank order and one at a time, and nothing elsewhere."""
        yield from pieces

    def relay(self, array: Array, step: Callable[[Array], Any]) -> None:
        """Pass an array from rank to rank, each changing it with `step`. The last rank has the outcome."""
        step(array)

    def split(self, colour: int) -> "Group":
        """Return the group of the ranks that give the same colour, in their present order."""
        return self

    def node(self) -> "Group":
        """Return the group of the ranks on this rank's machine."""
        return self

    def spans_nodes(self) -> bool:
        """Return whether the ranks are on more than one machine. Collective."""
        return self.node().size < self.size

    def close(self) -> None:
        """Free this group's communicator, and those of all the groups that were split from it."""

    @contextmanager
    def agreed(self) -> Iterator[None]:
        """Raise on all ranks the `UserError` of the lowest rank that meets one in the body.

        The body must call no collective. Without an error, this costs one Allreduce of one number.
        """
        mistake = None
        try:
            yield
        except UserError as error:
            mistake = error
        own = self.size if mistake is None else self.rank
        first = int(self.allreduce(np.array([own], np.int64), "min")[0])
        if first < self.size:
            mistake = self.broadcast_object(mistake, root=first)
            assert mistake is not None
            try:
                raise mistake
            finally:
                del mistake  # A cycle through the traceback would keep the callers' files open.

    @contextmanager
    def idle_barrier(self) -> Iterator[None]:
        """Let the ranks that finish the body early sleep until all have. A barrier would use their cores."""
        yield

    def on_root(self, action: Callable[[], Item]) -> Item:
        """Call `action` on the root alone, and give every rank its result or its `UserError`."""
        result: Any = None
        mistake = None
        if self.is_root:
            try:
                result = action()
            except UserError as error:
                mistake = error
        result, mistake = self.broadcast_object((result, mistake))
        if mistake is not None:
            try:
                raise mistake
            finally:
                del mistake  # As in `agreed`.
        return result
