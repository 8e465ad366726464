"""Parallel regions, as in OpenMP: a rank's threads all run one call of a kernel, and divide its loop.

Waking a Python thread and passing it the GIL takes longer than many an iteration. So between regions the
helper threads wait for a moment inside a kernel, where they can join the next one within a microsecond.

Such a kernel takes `worker` and a `Region` first. Python calls it once, as worker 0:

    start, stop = first_piece(worker, region, this_call())
    while start < stop:
        ...
        start, stop = next_piece(worker, region)

The loop must run to its end, where worker 0 waits for the others. Each worker has a part of the range, which
it takes in ever smaller pieces, and it then takes what is left of the others' parts. So the same rows stay in
one core's cache from call to call, and a helper that comes late or never holds up nothing.
"""

import ctypes
import sys
from functools import cache
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.atomics import atomic_add, atomic_load, call_address
from tsclust.simd.jit import inline, kernel
from tsclust.simd.lanes import CACHE_LINE_BYTES, aligned

PIECES = 6  # A worker's part is cut into a half, a quarter and so on.
# A helper yields its core this often before it goes to sleep. That takes milliseconds if the core is free.
MOST_YIELDS = 4000
LINE = CACHE_LINE_BYTES // 8
# These are the places in a pool's `control` array. Those that several threads write have a cache line each.
ROUND = 0  # It rises when a region opens and when it closes, so it is odd while one is open.
ENTRY, ARGUMENTS = 1, 2  # of the open region's call
YIELD = 3  # the address of the system call that lets another thread have the core
DISMISSED = 4  # While this is set, the helpers return to Python.
INSIDE = LINE  # the number of helpers that may be using the call's arguments
TAKEN = 2 * LINE  # From here on, each worker has a line that counts the pieces taken from its part.


class Region(NamedTuple):
    """A loop over `range(length)`, for `workers` threads. Pieces start at multiples of `multiple`."""

    control: Array
    length: int
    multiple: int
    workers: int


@cache
def _yield_address() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def new_control(threads: int) -> Array:
    """Return the array through which so many threads open, join and divide their regions."""
    control = aligned((TAKEN + threads * LINE,), np.int64)
    control[YIELD] = _yield_address()
    return control


@kernel
def serve_regions(worker: int, control: Array) -> None:
    """Join every region that opens, until none has for a while or the helpers are dismissed."""
    served = waited = 0
    while waited < MOST_YIELDS and not atomic_load(control, DISMISSED):
        current = atomic_load(control, ROUND)
        if current % 2 == 0 or current == served:
            call_address(control[YIELD], 0, 0)
            waited += 1
            continue
        atomic_add(control, INSIDE, 1)
        if atomic_load(control, ROUND) == current:  # Otherwise worker 0 may have returned already.
            call_address(control[ENTRY], worker, control[ARGUMENTS])
        atomic_add(control, INSIDE, -1)
        served, waited = current, 0


@inline
def first_piece(worker: int, region: Region, call: tuple[int, int]) -> tuple[int, int]:
    """Return the start and stop of this worker's first piece. Worker 0 opens the region for the `call`."""
    if region.workers == 1:
        return 0, region.length
    if worker == 0:
        control = region.control
        control[ENTRY], control[ARGUMENTS] = call
        for owner in range(region.workers):
            control[TAKEN + owner * LINE] = 0
        atomic_add(control, ROUND, 1)
    return next_piece(worker, region)


@inline
def next_piece(worker: int, region: Region) -> tuple[int, int]:
    """Return this worker's next piece, or an empty one. Worker 0 gets that only once all pieces are done."""
    control, length, multiple, workers = region
    if workers == 1 or worker >= workers:
        return 0, 0
    units, turn = (length + multiple - 1) // multiple, 0
    while turn < workers:
        owner = (worker + turn) % workers
        piece = atomic_add(control, TAKEN + owner * LINE, 1)
        if piece >= PIECES:
            turn += 1
            continue
        end = units * (owner + 1) // workers
        size = end - units * owner // workers
        start = end - (size >> piece)
        stop = end - (size >> piece + 1) if piece + 1 < PIECES else end
        if start < stop:
            return start * multiple, min(stop * multiple, length)
    if worker == 0:
        atomic_add(control, ROUND, 1)
        while atomic_load(control, INSIDE):
            call_address(control[YIELD], 0, 0)
    return 0, 0
