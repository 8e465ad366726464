"""Starts a job with or without MPI, and ends it so that no rank is left waiting."""

import errno
import math
import os
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from tsclust.errors import Key, Remedy, UserError
from tsclust.parallel.group import Group
from tsclust.parallel.launcher import (
    INDEPENDENT_VARIABLE,
    RANK_VARIABLES,
    SIZE_VARIABLES,
    first_set,
    is_launched,
    undo_default_binding,
)
from tsclust.parallel.threads import usable_cores
from tsclust.passwords import without_passwords

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
PATIENCE_SECONDS = 30  # how long a rank with a user's mistake waits for the others to meet it too
POLL_SECONDS = 0.001


def _start_mpi() -> Any:
    """Initialise MPI and return the world communicator. A launcher of another MPI library is refused."""
    import mpi4py

    # MPICH spins while it waits, which starves the other ranks if they outnumber the cores.
    if (first_set("MPI_LOCALNRANKS") or 1) > len(usable_cores()):
        os.environ.setdefault("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1")
        os.environ.setdefault("MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "64")
    mpi4py.rc.initialize = False
    mpi4py.rc.finalize = True
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise UserError(
            "No MPI library was found. Load the cluster's MPI module, or install the extra `mpich`."
        ) from None
    from tsclust.parallel.mpi import library_name

    # Over UCX, MPICH 5.0 sends stray heap bytes with its address, which overflow Slurm's PMI line at random.
    spans_nodes = "PMI_JOBID" in os.environ and (first_set("SLURM_STEP_NUM_NODES") or 1) > 1
    if spans_nodes and library_name().startswith("MPICH 5.0") and "ucx ofi" in MPI.Get_library_version():
        os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")
    # MPICH aborts as it starts under Open MPI's launcher, so that pair is caught beforehand.
    foreign = "OMPI_COMM_WORLD_SIZE" in os.environ and library_name().startswith("MPICH")
    if not foreign:
        MPI.Init_thread(MPI.THREAD_MULTIPLE)  # the thread that watches for signals may have to abort the job
    expected = first_set(*SIZE_VARIABLES) or 1
    if foreign or MPI.COMM_WORLD.size == 1 < expected:
        raise UserError(
            f"The launcher started {expected} ranks, but it does not match the MPI library, "
            f"{library_name()}, so each would run alone. Use that library's own mpirun, or srun with "
            f"--mpi=pmi2 (MPICH) or --mpi=pmix (Open MPI). If the tasks are meant to be independent, "
            f"set {INDEPENDENT_VARIABLE}=1."
        )
    return MPI.COMM_WORLD


def _is_gpu_full(error: BaseException) -> bool:
    """Return whether PyTorch ran out of memory. It is loaded only in a job that uses a GPU."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(error, torch.OutOfMemoryError)


def _error_message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, MemoryError):
        cause = f" ({error})" if str(error) else ""
        advice = "Set a lower ", Key("parallel.memory"), " to stream the data, or use more nodes."
        return str(UserError(f"Out of memory{cause}. ", *advice))
    if _is_gpu_full(error):
        text = "The GPU is out of memory. Use more GPUs, end other programs on this one, or set "
        return str(UserError(text, Remedy({"parallel.device": "cpu"}), "."))
    # Polars gives no error number, so the text is compared.
    if isinstance(error, OSError) and any(os.strerror(number) in str(error) for number in NO_ROOM):
        return f"The output does not fit: {error}. Free some space, or write to another disk."
    return str(error)


def _report_failure(error: BaseException) -> int:
    """Print why this rank stops, and return the exit status."""
    if isinstance(error, UserError | OSError | MemoryError | KeyboardInterrupt) or _is_gpu_full(error):
        print(f"tsclust: error: {without_passwords(_error_message(error))}", file=sys.stderr)
    else:
        print(without_passwords("".join(traceback.format_exception(error))), end="", file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    return 2 if isinstance(error, UserError) else 1


def _all_arrive(communicator: Any, seconds: float) -> bool:
    """Return whether every rank calls this within so many seconds."""
    barrier = communicator.Ibarrier()
    deadline = time.monotonic() + seconds
    while not barrier.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def _abort(communicator: Any, error: BaseException) -> int:
    status = _report_failure(error)
    time.sleep(0.1)  # lets the launcher forward the message
    return communicator.Abort(status)


def _end_together(communicator: Any, outcome: int | UserError) -> int:
    """Wait for every rank's outcome, report the first mistake once, and return the exit status. Collective.

    No rank may end early, even with success: `srun --wait` would then kill the root amid its last write,
    and MPI_Finalize does not hold ranks back across nodes.
    """
    from tsclust.parallel.mpi import MpiGroup

    sys.stdout.flush()
    if not isinstance(outcome, UserError):
        _all_arrive(communicator, math.inf)
    elif not _all_arrive(communicator, PATIENCE_SECONDS):
        return _abort(communicator, outcome)
    ranks = MpiGroup(communicator)
    own = ranks.rank if isinstance(outcome, UserError) else ranks.size
    first_failed = int(ranks.allreduce(np.array([own]), "min")[0])
    if not isinstance(outcome, UserError) and first_failed == ranks.size:
        return outcome
    if isinstance(outcome, UserError) and first_failed == ranks.rank:
        _report_failure(outcome)
    ranks.barrier()
    return 2


def run_job(job: Callable[[Group], int]) -> int:
    """Run the job on this rank and return its exit status. A crash on one rank aborts them all."""
    undo_default_binding()
    if not is_launched():
        try:
            return job(Group())
        except (Exception, KeyboardInterrupt) as error:
            return _report_failure(error)
    try:
        communicator = _start_mpi()
    except UserError as error:
        if not first_set(*RANK_VARIABLES, "SLURM_PROCID"):
            return _report_failure(error)
        time.sleep(2)  # a launcher may kill the first rank, before it has printed, when another one exits
        return 2
    from tsclust.parallel.mpi import MpiGroup

    closing = communicator.Dup()  # A failed rank's calls must not meet the collectives of the job.
    outcome: int | UserError
    try:
        outcome = job(MpiGroup(communicator))
    except UserError as error:
        outcome = error
    except BaseException as error:  # `sys.exit` on one rank would hang the others too
        return _abort(communicator, error)
    return _end_together(closing, outcome)
