"""The thread pool of one rank. Its threads run kernels, which release the GIL, and never call MPI."""

import math
import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from tsclust.parallel.group import Group
from tsclust.parallel.regions import DISMISSED, Region, new_control, serve_regions

SMALLEST_PIECE = 200_000  # Fewer values than this are processed sooner than a thread wakes.
FEWEST_PIECES = 20  # It takes this many such pieces, in all, to repay starting and ending the threads.
REGION_GAIN = 20  # A thread joins a parallel region this many times sooner than it wakes.


@cache
def _core_limit() -> float:
    """Return the number of cores that a container's quota allows, or infinity."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such controller, or "max"
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files)
            quota, period = map(int, text.split())
            return math.ceil(quota / period) if quota > 0 else math.inf
    return math.inf


def usable_cores() -> set[int]:
    """Return the cores in this process's affinity mask, or all cores on a system without masks."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def fair_thread_count(node: Group) -> int:
    """Return this rank's part of the node's usable cores. Collective."""
    cores = usable_cores()
    share: float = len(cores)
    if node.size > 1:
        claims = Counter(core for mask in node.allgather(cores) for core in mask)
        share = sum(1 / claims[core] for core in cores)
    share = min(share, _core_limit() / node.size)
    if (granted := os.environ.get("SLURM_CPUS_ON_NODE", "")).isdigit():
        share = min(share, int(granted) / node.size)
    return max(1, int(share + 1e-6))


def _guided_pieces(count: int, cost: float, multiple: int, workers: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into ever smaller pieces, so that few calls let the threads finish together.

    This is guided self-scheduling (Polychronopoulos and Kuck, 1987).
    """
    smallest = max(SMALLEST_PIECE / cost, count / (16 * workers))
    pieces = []
    start = 0
    while start < count:
        size = math.ceil(max(smallest, (count - start) / (2 * workers)) / multiple) * multiple
        pieces.append((start, min(count, start + size)))
        start += size
    return pieces


class ThreadPool:
    """Divides loops among the calling thread and `size - 1` more."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._is_busy = False
        self._offered = 0.0  # The work so far that was worth dividing.
        self._control = new_control(size)
        self._serving: dict[int, Future[None]] = {}  # by worker, the last call of `serve_regions`

    @cached_property
    def _executor(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.size - 1, "tsclust")

    def close(self) -> None:
        """End the other threads.

        Python would otherwise wait at exit for a helper's last yield, which takes seconds on a busy core.
        """
        if "_executor" in vars(self):
            self._control[DISMISSED] = True
            self._executor.shutdown()

    def spread(
        self, work: Callable[[int, int, int], object], count: int, cost: float, multiple: int = 1
    ) -> None:
        """Call `work(worker, start, stop)` on pieces of `range(count)`; an item touches `cost` values.

        Pieces start at multiples of `multiple`. No two calls at once have the same `worker`, which is
        below `size`. A call made from within a piece runs whole on its thread, as worker 0.
        """
        workers = self._workers(count, cost, multiple, SMALLEST_PIECE)
        if workers == 1:
            if count:
                work(0, 0, count)
            return
        pieces = _guided_pieces(count, cost, multiple, workers)
        waiting = iter(pieces)

        def serve(worker: int) -> None:
            for piece in waiting:
                work(worker, *piece)

        self._is_busy = self._control[DISMISSED] = True
        helpers = [self._executor.submit(serve, worker) for worker in range(1, workers)]
        try:
            serve(0)
        finally:
            pieces.clear()
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
            self._is_busy = False
        for helper in started:
            helper.result()

    def region(self, count: int, cost: float, multiple: int = 1) -> Region:
        """Return a parallel region for one call of a kernel, and wake its helpers. See `spread`."""
        workers = self._workers(count, cost, multiple, SMALLEST_PIECE / REGION_GAIN)
        for worker in range(1, workers):
            self._control[DISMISSED] = False
            if worker not in self._serving or self._serving[worker].done():
                self._serving[worker] = self._executor.submit(serve_regions, worker, self._control)
        return Region(self._control, count, multiple, workers)

    def _workers(self, count: int, cost: float, multiple: int, smallest: float) -> int:
        """Return how many threads should divide a loop, so that each touches at least `smallest` values."""
        if self.size == 1 or self._is_busy:
            return 1
        workers = min(self.size, int(count * cost / smallest), -(-count // multiple))
        if workers < 2:
            return 1
        self._offered += count * cost
        return workers if self._offered >= FEWEST_PIECES * SMALLEST_PIECE else 1


SINGLE_THREAD = ThreadPool(1)
