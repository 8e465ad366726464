"""The cost model of `virtual_clock.py`: a rank's clock, and wrappers that charge MPI's calls to it."""

import math
import os
import pickle
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from typing import NamedTuple

import mpi4py
import numpy as np

mpi4py.rc.initialize = False  # The job starts MPI, as it does without the clock.
mpi4py.rc.finalize = True

from mpi4py import MPI  # noqa: E402

PAGE_CACHE_BANDWIDTH = 2e9  # A collective read or write of MPI-IO copies this many bytes a second.
EAGER_BYTES = 2**16  # The sender of a longer message waits for its receiver.

# The messages that follow one another in a collective on p ranks, and how often its bytes cross a link.
ONE_TREE = (math.log2, 1)
TWO_TREES = (lambda p: 2 * math.log2(p), 2)
EVERY_RANK = (lambda p: p - 1, 1)
COLLECTIVES = {
    **dict.fromkeys(["Allreduce", "Bcast", "Reduce", "allreduce", "bcast"], TWO_TREES),
    **dict.fromkeys(["Allgather", "Allgatherv", "Gather", "Gatherv", "Scatter", "Scatterv"], ONE_TREE),
    **dict.fromkeys(["Barrier", "Exscan", "Scan", "Reduce_scatter", "Reduce_scatter_block"], ONE_TREE),
    **dict.fromkeys(["Dup", "Split", "Split_type"], TWO_TREES),
    **dict.fromkeys(["Alltoall", "Alltoallv"], EVERY_RANK),
    "allgather": (lambda p: 2 * math.log2(p), 1),  # The lengths go first.
}
PKL5_COLLECTIVES = {"bcast": (lambda p: 3 * math.log2(p), 2), "gather": (lambda p: 2 * (p - 1), 1)}
SENDS = {"Send", "Ssend", "send", "ssend"}
RECEIVES = {"Recv", "recv"}
FILE_COLLECTIVES = {"Close", "Read_at_all", "Set_size", "Sync", "Write_at_all"}
FILE_CALLS = {"Read_at", "Write_at"}
LOCAL = {"rank", "size", "Get_rank", "Get_size", "Abort"}
CHARGED = {
    *COLLECTIVES,
    *SENDS,
    *RECEIVES,
    *FILE_COLLECTIVES,
    *FILE_CALLS,
    "Ibarrier",
    "Test",
    "Open",
    "Free",
}


RealFile = MPI.File


class Costs(NamedTuple):
    """The seconds of a message or file call, and the bytes a second that one rank can move."""

    latency: float = 2e-6
    bandwidth: float = 10e9
    file_latency: float = 0.0
    file_bandwidth: float = math.inf


class Clock:
    """One rank's virtual time, and what the rank has done in each phase of the job."""

    def __init__(self):
        self.costs = Costs()
        self.seconds = 0.0
        self.phase = "start"
        self.tally = defaultdict(Counter)
        self.opens = 0
        self._counters = os.open("/proc/self/io", os.O_RDONLY)
        self._files_then = self._file_counts()
        self._cpu_then = 0.0

    def now(self):
        return self.seconds + time.process_time() - self._cpu_then

    @contextmanager
    def stopped(self):
        """Charge the work done so far. During the body, only changes to `seconds` move the clock."""
        before, self.seconds = self.seconds, self.now()
        calls, size = (now - then for now, then in zip(self._file_counts(), self._files_then, strict=True))
        self.charge_files(calls - 1, size)  # One call read the counters.
        try:
            yield
        finally:
            self.tally[self.phase]["seconds"] += self.seconds - before
            self._files_then = self._file_counts()
            self._cpu_then = time.process_time()

    def enter(self, phase):
        with self.stopped():  # This charges the work so far to the phase that ends.
            pass
        self.phase = phase

    def charge_files(self, calls, size):
        self.seconds += calls * self.costs.file_latency + size / self.costs.file_bandwidth
        self.tally[self.phase].update(file_calls=calls, file_bytes=size)

    def synchronise(self, communicator, size=0, pattern=ONE_TREE, step_seconds=0.0):
        """Charge a collective that moves `size` bytes, and computes for `step_seconds` at each level."""
        latest = np.array([self.seconds, size, step_seconds], float)
        communicator.Allreduce(MPI.IN_PLACE, latest, MPI.MAX)
        self.finish_collective(communicator.size, latest, pattern)
        self.tally[self.phase].update(bytes=size)

    def finish_collective(self, ranks, latest, pattern):
        seconds, size, step_seconds = latest.tolist()
        messages, crossings = pattern
        network = messages(ranks) * self.costs.latency + crossings * size / self.costs.bandwidth
        self.seconds = seconds + (network + math.log2(ranks) * step_seconds if ranks > 1 else 0)
        self.tally[self.phase].update(collectives=1)

    def _file_counts(self):
        """Return this process's opens, reads and writes so far, and their bytes."""
        counters = os.pread(self._counters, 1024, 0)
        read, written, reads, writes = map(int, counters.split()[1:8:2])
        return reads + writes + self.opens, read + written


clock = Clock()


def buffer_bytes(message):
    """Return the size of a buffer, or of a list of buffer, counts and datatype."""
    if isinstance(message, list | tuple) and len(message) > 2:
        counts = message[1][0] if isinstance(message[1], tuple) else message[1]
        return int(np.sum(counts)) * message[-1].size
    buffer = message[0] if isinstance(message, list | tuple) else message
    return len(buffer) if isinstance(buffer, bytes | bytearray) else getattr(buffer, "nbytes", 0)


def pickling(item, is_pkl5):
    """Return an object's pickled size, and the seconds to pickle and to unpickle it."""
    buffers = []
    started = time.process_time()
    data = pickle.dumps(item, 5, buffer_callback=buffers.append if is_pkl5 else None)
    dumped = time.process_time()
    pickle.loads(data, buffers=buffers)
    size = len(data) + sum(buffer.raw().nbytes for buffer in buffers)
    return size, dumped - started, time.process_time() - dumped


class Communicator:
    """Passes calls to a real communicator, and charges them. `stamps` is a duplicate, for the clocks."""

    def __init__(self, real, stamps=None):
        self.real = real
        self.is_pkl5 = stamps is not None
        self.stamps = stamps if self.is_pkl5 else real.Dup()

    def __getattr__(self, name):
        if name in LOCAL:
            return getattr(self.real, name)
        collectives = PKL5_COLLECTIVES if self.is_pkl5 else COLLECTIVES
        for names, charge in (
            (collectives, self._collective),
            (SENDS, self._send),
            (RECEIVES, self._receive),
        ):
            if name in names:
                return while_stopped(charge, name)
        raise AttributeError(f"The virtual clock has no cost for the MPI call {name}.")

    def Free(self):
        with clock.stopped():
            self.stamps.Free()
            self.real.Free()

    def Ibarrier(self):
        return Arrival(self.stamps)

    def _collective(self, name, *arguments, **options):
        pattern = (PKL5_COLLECTIVES if self.is_pkl5 else COLLECTIVES)[name]
        if name.islower():
            return self._pickled_collective(name, pattern, *arguments, **options)
        result = getattr(self.real, name)(*arguments, **options)
        clock.synchronise(self.stamps, max(map(buffer_bytes, arguments[:2]), default=0), pattern)
        return Communicator(result) if isinstance(result, MPI.Comm) and result else result

    def _pickled_collective(self, name, pattern, item, *arguments, **options):
        """MPI spins while it waits, so the time to pickle and to combine objects is measured apart."""
        combine = options.get("op")
        steps = [0.0]

        def timed_combine(first, second):
            started = time.process_time()
            combined = combine(first, second)
            steps.append(time.process_time() - started + sum(pickling(combined, False)[1:]))
            return combined

        sent, dumping, _ = pickling(item, self.is_pkl5)
        clock.seconds += dumping
        result = getattr(self.real, name)(item, *arguments, **({"op": timed_combine} if combine else options))
        received, _, loading = pickling(result, self.is_pkl5)
        clock.synchronise(self.stamps, max(sent, received), pattern, max(steps))
        clock.seconds += loading
        return result

    def _send(self, name, item, dest, *arguments):
        size, dumping, _ = pickling(item, self.is_pkl5) if name.islower() else (buffer_bytes(item), 0, 0)
        clock.seconds += dumping
        waits = name.lower() == "ssend" or size > EAGER_BYTES
        self.stamps.send((clock.seconds, size, waits), dest)
        getattr(self.real, name)(item, dest, *arguments)
        if waits:
            clock.seconds = self.stamps.recv(source=dest, tag=1)
        clock.tally[clock.phase].update(messages=1, bytes=size)

    def _receive(self, name, buffer=None, source=None):
        sent_at, size, is_awaited = self.stamps.recv(source=source, tag=0)
        result = getattr(self.real, name)(buffer, source)
        clock.seconds = max(clock.seconds, sent_at + clock.costs.latency) + size / clock.costs.bandwidth
        if is_awaited:
            self.stamps.send(clock.seconds, source, tag=1)
        if name.islower():
            clock.seconds += pickling(result, self.is_pkl5)[2]
        clock.tally[clock.phase].update(messages=1, bytes=size)
        return result


class Arrival:
    """The request of an Ibarrier, which is run as a reduction of the clocks. Polling it is free."""

    def __init__(self, stamps):
        with clock.stopped():
            self._ranks = stamps.size
            self._latest = np.array([clock.seconds, 0, 0], float)
            self._request = stamps.Iallreduce(MPI.IN_PLACE, self._latest, MPI.MAX)

    def Test(self):
        with clock.stopped():
            if is_done := self._request.Test():
                clock.finish_collective(self._ranks, self._latest, ONE_TREE)
        return is_done


class File:
    """Passes calls to a real file of MPI-IO. A collective is charged as if each rank moved its own bytes."""

    def __init__(self, real, stamps):
        self._real = real
        self._stamps = stamps

    @classmethod
    def Open(cls, communicator, *arguments):
        with clock.stopped():
            file = cls(RealFile.Open(communicator.real, *arguments), communicator.stamps)
            clock.charge_files(1, 0)
            clock.synchronise(communicator.stamps)
        return file

    def __getattr__(self, name):
        if name in FILE_CALLS:  # Nothing waits, so the CPU time and the counters of file calls cover it.
            return getattr(self._real, name)
        if name in FILE_COLLECTIVES:
            return while_stopped(self._collective, name)
        raise AttributeError(f"The virtual clock has no cost for the MPI call File.{name}.")

    def _collective(self, name, *arguments):
        self._stamps.Barrier()  # The real time of the call is then its own, and no wait for other ranks.
        started = time.monotonic() if name == "Sync" else None
        getattr(self._real, name)(*arguments)
        size = buffer_bytes(arguments[1]) if len(arguments) > 1 else 0
        clock.seconds += size / PAGE_CACHE_BANDWIDTH if started is None else time.monotonic() - started
        clock.charge_files(1, size)
        clock.synchronise(self._stamps)


def while_stopped(charge, name):
    def call(*arguments, **options):
        with clock.stopped():
            return charge(name, *arguments, **options)

    return call
