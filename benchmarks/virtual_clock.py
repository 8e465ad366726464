"""Runs a real MPI job on few cores, and models the time that it would take with a core for each rank.

    mpirun -n 64 python benchmarks/virtual_clock.py tsclust run job.yaml parallel.threads=1

Each rank has a virtual clock (Lamport, 1978), which advances with its CPU time outside MPI. A collective sets
its ranks' clocks to the latest of them plus a network cost, by the latency and bandwidth model of Hockney
(1994). A message carries its sender's clock. `time.perf_counter` reads this clock, so the job's own timings
are modelled too. An MPI call that has no cost here raises an error.

File calls cost their CPU time, and `fsync` its real wait. An `fsync` on another thread runs beside the job,
and delays the job's next one until it has ended. --file-latency and --file-bandwidth add the cost of
a shared file system to every open, read and write. The model leaves out contention for memory, network and
disks, pages read through a memory map, sleeps, and MPI's start. It needs Linux, and one thread a rank.
"""

import argparse
import json
import os
import runpy
import sys
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

# These must be set before NumPy, Polars and MPI start. With the last two, waiting ranks give up their core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.setdefault("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1")
os.environ.setdefault("MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "1")

from mpi_costs import MPI, Communicator, Costs, File, clock

COLUMNS = {  # Each figure has a heading, a unit and a number of decimals.
    "seconds": ("seconds", 1, 3),
    "collectives": ("collectives", 1, 0),
    "messages": ("messages", 1, 0),
    "bytes": ("MB moved", 1e6, 2),
    "file_calls": ("file calls", 1, 0),
    "file_bytes": ("file MB", 1e6, 1),
}


def charge_mpi():
    """Put the charged communicators and files in the place of the real ones."""
    from mpi4py.util import pkl5

    init_thread, pickling_communicator = MPI.Init_thread, pkl5.Intracomm

    def start(level):
        with clock.stopped():
            provided = init_thread(level)
            MPI.COMM_WORLD = Communicator(MPI.COMM_WORLD)
        return provided

    MPI.Init_thread = start
    MPI.File = File
    pkl5.Intracomm = lambda charged: Communicator(pickling_communicator(charged.real), charged.stamps)


def charge_files():
    """Charge the waits of `fsync`, and count the files that are opened and the kernels that are compiled."""
    fsync = os.fsync
    flushed_at = 0.0  # when the flushes of other threads end, on the virtual clock

    def waited(descriptor):
        started = time.monotonic()
        fsync(descriptor)
        return time.monotonic() - started

    def charged_fsync(descriptor):
        nonlocal flushed_at
        if threading.current_thread() is threading.main_thread():
            with clock.stopped():
                clock.seconds = max(clock.seconds, flushed_at) + waited(descriptor)
        else:
            flushed_at = max(clock.seconds, flushed_at) + waited(descriptor)

    def count(event, arguments):
        if event == "open":
            clock.opens += 1
        elif event == "os.rename" and str(arguments[1]).endswith(".nbc"):
            clock.tally[clock.phase].update(compiled=1)

    os.fsync = charged_fsync
    sys.addaudithook(count)


def follow_phases():
    """Let the job's stopwatch read the clock, and tell it the phase."""
    from tsclust.parallel.stopwatch import PHASES, Stopwatch

    create, start = Stopwatch.__init__, Stopwatch.start

    def created(stopwatch, *arguments, **options):
        clock.enter(PHASES[0])
        create(stopwatch, *arguments, **options)

    def started(stopwatch, phase):
        clock.enter(phase)
        start(stopwatch, phase)

    Stopwatch.__init__ = created
    Stopwatch.start = started
    time.perf_counter = clock.now


def report():
    """Return, on the root, the last clock and each phase's figures on the rank where they are highest."""
    clock.enter(clock.phase)
    own = clock.seconds, dict(clock.tally)
    ranks = MPI.COMM_WORLD.real.gather(own) if MPI.Is_initialized() else [own]
    if not ranks:
        return None
    phases = defaultdict(Counter)
    for _, tally in ranks:
        for phase, figures in tally.items():
            phases[phase] |= figures
    return {"ranks": len(ranks), "seconds": max(seconds for seconds, _ in ranks), "phases": phases}


def table(phases):
    lines = ["phase".ljust(11) + "".join(heading.rjust(13) for heading, _, _ in COLUMNS.values())]
    for phase, figures in phases.items():
        cells = [
            f"{figures.get(name, 0) / unit:>13,.{digits}f}" for name, (_, unit, digits) in COLUMNS.items()
        ]
        lines.append(phase.ljust(11) + "".join(cells))
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in Costs._field_defaults.items():
        unit = "seconds" if name.endswith("latency") else "bytes a second"
        option = "--" + name.replace("_", "-")
        parser.add_argument(option, type=float, default=default, help=f"{unit} (default {default:g})")
    parser.add_argument("--json", type=Path, help="write the figures to this file too")
    parser.add_argument("module", help="the module to run, such as tsclust")
    parser.add_argument("words", nargs=argparse.REMAINDER, help="its arguments")
    options = parser.parse_args()
    clock.costs = Costs(**{name: getattr(options, name) for name in Costs._fields})
    charge_mpi()
    charge_files()
    follow_phases()
    sys.argv = [options.module, *options.words]
    try:
        runpy.run_module(options.module, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if ending.code:
            raise
    if figures := report():
        print(f"Modelled: {figures['seconds']:.3f} s on {figures['ranks']} ranks. The most of any rank:")
        print(table(figures["phases"]))
        if options.json:
            options.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
