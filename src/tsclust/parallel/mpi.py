"""The collectives over an MPI communicator."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from mpi4py import MPI

from tsclust.arrays import Array
from tsclust.parallel.group import Group, Item, Reduction

# In elements. MPI copies each message into a fresh buffer, which is far faster while that fits the cache.
# Open MPI also refuses counts from 2**31.
LONGEST_MESSAGE = 2**16
ROOT_SECONDS = 10  # that the other ranks leave the root to finish saving, before they abort

_OPERATIONS = {"sum": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX}


def _messages(array: Array) -> list[Array]:
    if not array.flags.c_contiguous:
        raise ValueError("collectives work in place, on contiguous arrays")
    flat = array.reshape(-1)
    return [flat[start : start + LONGEST_MESSAGE] for start in range(0, len(flat), LONGEST_MESSAGE)]


def library_name() -> str:
    """The MPI library's name and version. It can be asked before MPI starts."""
    first_line = MPI.Get_library_version().strip("\0").splitlines()[0]
    return " ".join(first_line.split(",")[0].replace("Version:", "").split())


class MpiGroup(Group):
    def __init__(self, communicator: Any, traffic: Array | None = None) -> None:
        self._communicator = communicator
        self._traffic = np.zeros(3) if traffic is None else traffic  # shared with the subgroups
        self._subgroups: list[Group] = []
        self.rank = communicator.rank
        self.size = communicator.size
        self.library = library_name()

    @property
    def traffic(self) -> Array:
        return self._traffic.copy()

    def abort(self, status: int) -> NoReturn:
        # srun would kill the other ranks and report that signal as the status, so there each just exits.
        if os.environ.get("SLURM_STEP_NUM_TASKS") != str(self.size) or "MPI_LOCALNRANKS" in os.environ:
            time.sleep(ROOT_SECONDS * (not self.is_root))
            self._communicator.Abort(status)
        os._exit(status)

    @contextmanager
    def _timed(self, size: int = 0) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._traffic += (time.perf_counter() - started, 1, size)

    def allreduce(self, array: Array, reduction: Reduction = "sum") -> Array:
        with self._timed(array.nbytes):
            for message in _messages(array):
                self._communicator.Allreduce(MPI.IN_PLACE, message, _OPERATIONS[reduction])
        return array

    def broadcast(self, array: Array) -> Array:
        with self._timed(array.nbytes):
            for message in _messages(array):
                self._communicator.Bcast(message)
        return array

    def broadcast_object(self, item: Item, root: int = 0) -> Item:
        with self._timed():
            return self._communicator.bcast(item, root)

    def allgather(self, item: Item) -> list[Item]:
        with self._timed():
            return self._communicator.allgather(item)

    def stream_to_root(self, pieces: Iterable[Item]) -> Iterator[Item]:
        if self.is_root:
            yield from pieces
            for sender in range(1, self.size):
                # A rank sends only when asked, so pieces never pile up on the root.
                self._communicator.send(None, sender)
                while (piece := self._communicator.recv(source=sender)) is not None:
                    yield piece
        else:
            self._communicator.recv(source=0)
            for piece in pieces:
                self._communicator.ssend(piece, 0)
            self._communicator.send(None, 0)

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
                time.sleep(0.01)

    def split(self, colour: int) -> Group:
        return self._subgroup(self._communicator.Split(colour, self.rank))

    def node(self) -> Group:
        return self._subgroup(self._communicator.Split_type(MPI.COMM_TYPE_SHARED, self.rank))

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
