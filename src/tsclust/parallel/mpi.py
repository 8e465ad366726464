"""The collective operations of `Group`, over an MPI communicator."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from tsclust.arrays import Array
from tsclust.parallel.group import ROUND_BYTES, Group, Item, Reduction

# MPI reduces through a scratch buffer as long as the message, and is slower once that leaves the cache.
LONGEST_REDUCTION = 2**20  # elements
LONGEST_BROADCAST = 2**30  # elements. Open MPI refuses counts from 2**31.
ROOT_SECONDS = 10  # The other ranks leave the root this long to finish saving, before they abort.
IDLE_SECONDS = 0.01  # A rank sleeps this long between two tests of `idle_barrier`.

_OPERATIONS = {"sum": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX}


def library_name() -> str:
    """Return the MPI library's name and version. It can be asked before MPI starts."""
    first_line = MPI.Get_library_version().strip("\0").splitlines()[0]
    return " ".join(first_line.split(",")[0].replace("Version:", "").split())


def _messages(array: Array, longest: int) -> list[Array]:
    """Cut a contiguous array into flat views of at most `longest` elements."""
    if not array.flags.c_contiguous:
        raise ValueError("collectives work in place, on contiguous arrays")
    flat = array.reshape(-1)
    return [flat[start : start + longest] for start in range(0, len(flat), longest)]


def _bytes_of(rows: Array) -> Array:
    """Return an array's bytes in C order. Those of a contiguous array are a view."""
    return np.ascontiguousarray(rows).reshape(-1).view(np.uint8)


def _row_bytes(rows: Array) -> int:
    return rows.itemsize * math.prod(rows.shape[1:])


def _room_for(counts: Array, like: Array) -> Array:
    """Return an empty array for `counts.sum()` rows like the given ones."""
    return np.empty((int(counts.sum()), *like.shape[1:]), like.dtype)


@contextmanager
def _row_type(rows: Array) -> Iterator[Any]:
    """Give the MPI datatype of one row. Counting rows and not bytes lets a message exceed 2 GiB."""
    datatype = MPI.BYTE.Create_contiguous(_row_bytes(rows)).Commit()
    try:
        yield datatype
    finally:
        datatype.Free()


class MpiGroup(Group):
    """The ranks of an mpi4py communicator. `Group` documents the methods."""

    def __init__(self, communicator: Any, traffic: Array | None = None) -> None:
        self._communicator = communicator
        self._pickling = pkl5.Intracomm(communicator)  # It copies no arrays, and has no limit of 2 GiB.
        self._traffic = np.zeros(3) if traffic is None else traffic  # Subgroups add to the same counts.
        self._subgroups: list[Group] = []
        self._node: Group | None = None
        self.rank = communicator.rank
        self.size = communicator.size
        self.library = library_name()

    @property
    def traffic(self) -> Array:
        return self._traffic.copy()

    def abort(self, status: int) -> NoReturn:
        # srun would kill the other ranks and report that signal as the status, so there each just exits.
        is_srun = (
            os.environ.get("SLURM_STEP_NUM_TASKS") == str(self.size) and "MPI_LOCALNRANKS" not in os.environ
        )
        if not is_srun:
            if not self.is_root:
                time.sleep(ROOT_SECONDS)
            # A thread that may not call MPI just exits too, and the launcher then ends the other ranks.
            if MPI.Is_thread_main() or MPI.Query_thread() == MPI.THREAD_MULTIPLE:
                self._communicator.Abort(status)
        os._exit(status)

    @contextmanager
    def _timed(self, size: int = 0) -> Iterator[None]:
        """Count the body as one call that sends `size` bytes."""
        started = time.perf_counter()
        yield
        self._traffic += (time.perf_counter() - started, 1, size)

    def barrier(self) -> None:
        with self._timed():
            self._communicator.Barrier()

    def allreduce(self, array: Array, reduction: Reduction = "sum") -> Array:
        with self._timed(array.nbytes):
            for message in _messages(array, LONGEST_REDUCTION):
                self._communicator.Allreduce(MPI.IN_PLACE, message, _OPERATIONS[reduction])
        return array

    def exscan(self, array: Array) -> Array:
        sums = np.array(array, order="C")
        with self._timed(sums.nbytes):
            for message in _messages(sums, LONGEST_REDUCTION):
                self._communicator.Exscan(MPI.IN_PLACE, message, MPI.SUM)
        return np.zeros_like(sums) if self.is_root else sums

    def broadcast(self, array: Array, root: int = 0) -> Array:
        with self._timed(array.nbytes):
            for message in _messages(array, LONGEST_BROADCAST):
                self._communicator.Bcast(message, root)
        return array

    def allgatherv(self, rows: Array) -> Array:
        counts = np.empty(self.size, np.int64)
        with self._timed(rows.nbytes), _row_type(rows) as row:
            self._communicator.Allgather(np.array([len(rows)], np.int64), counts)
            joined = _room_for(counts, rows)
            self._communicator.Allgatherv([_bytes_of(rows), len(rows), row], [_bytes_of(joined), counts, row])
        return joined

    def gatherv(self, rows: Array) -> Array | None:
        counts = np.zeros(self.size, np.int64)
        with self._timed(rows.nbytes), _row_type(rows) as row:
            self._communicator.Gather(np.array([len(rows)], np.int64), counts)
            joined = _room_for(counts, rows)
            self._communicator.Gatherv([_bytes_of(rows), len(rows), row], [_bytes_of(joined), counts, row])
        return joined if self.is_root else None

    def alltoallv(
        self, rows: Array, counts: Array, round_bytes: int = ROUND_BYTES
    ) -> Iterator[tuple[Array, Array]]:
        outgoing = np.ascontiguousarray(counts, np.int64)
        incoming = np.empty(self.size, np.int64)
        with self._timed(outgoing.nbytes):
            self._communicator.Alltoall(outgoing, incoming)
        own_rounds = -(-int(incoming.sum()) * _row_bytes(rows) // round_bytes)
        rounds = int(self.allreduce(np.array([own_rounds], np.int64), "max")[0])
        source = _bytes_of(rows)
        starts = np.cumsum(outgoing) - outgoing
        # Every pair of ranks moves the same fraction of its rows in each round, so no rank stands idle.
        for index in range(rounds):
            sent_before = outgoing * index // rounds
            sending = outgoing * (index + 1) // rounds - sent_before
            receiving = incoming * (index + 1) // rounds - incoming * index // rounds
            received = _room_for(receiving, rows)
            with self._timed(int(sending.sum()) * _row_bytes(rows)), _row_type(rows) as row:
                self._communicator.Alltoallv(
                    [source, (sending, starts + sent_before), row], [_bytes_of(received), receiving, row]
                )
            yield received, receiving

    def broadcast_object(self, item: Item, root: int = 0) -> Item:
        with self._timed():
            return self._pickling.bcast(item, root)

    def allgather(self, item: Item) -> list[Item]:
        with self._timed():  # The allgather of pkl5 would send a message to every rank in turn.
            return self._communicator.allgather(item)

    def gather(self, item: Item) -> list[Item] | None:
        with self._timed():
            return self._pickling.gather(item)

    def allreduce_object(self, item: Item, combine: Callable[[Item, Item], Item]) -> Item:
        with self._timed():
            return self._communicator.allreduce(item, op=combine)

    def stream_to_root(self, pieces: Iterable[Item]) -> Iterator[Item]:
        if self.is_root:
            yield from pieces
            for sender in range(1, self.size):
                # A rank sends only when asked, so pieces never pile up on the root.
                self._pickling.send(None, sender)
                while (piece := self._pickling.recv(source=sender)) is not None:
                    yield piece
        else:
            self._pickling.recv(source=0)
            for piece in pieces:
                self._pickling.ssend(piece, 0)
            self._pickling.send(None, 0)

    def relay(self, array: Array, step: Callable[[Array], Any]) -> None:
        if not self.is_root:
            with self._timed():
                self._communicator.Recv(array, self.rank - 1)
        step(array)
        if self.rank + 1 < self.size:
            with self._timed(array.nbytes):
                self._communicator.Send(array, self.rank + 1)

    @contextmanager
    def idle_barrier(self) -> Iterator[None]:
        try:
            yield
        finally:
            barrier = self._communicator.Ibarrier()
            while not barrier.Test():
                time.sleep(IDLE_SECONDS)

    def split(self, colour: int) -> Group:
        return self._subgroup(self._communicator.Split(colour, self.rank))

    def node(self) -> Group:
        if self._node is None:
            self._node = self._subgroup(self._communicator.Split_type(MPI.COMM_TYPE_SHARED, self.rank))
        return self._node

    def close(self) -> None:
        for subgroup in self._subgroups:
            subgroup.close()
        self._communicator.Free()

    def _subgroup(self, communicator: Any) -> Group:
        if communicator.size > 1:
            self._subgroups.append(MpiGroup(communicator, self._traffic))
            return self._subgroups[-1]
        communicator.Free()
        return Group()
