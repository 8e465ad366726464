"""Tells from a process's environment whether, and how, a launcher such as mpirun or srun started it."""

import os
import re
from contextlib import suppress

# What launchers tell their processes. SLURM_NTASKS is absent: a batch script's own shell has it too.
SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE")
MPIRUN_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "PALS_RANKID", "ALPS_APP_PE")  # never srun's
INDEPENDENT_VARIABLE = "TSCLUST_INDEPENDENT"

MOST_CORE_BOUND_RANKS = 2  # Open MPI binds each rank of a job this small to one core, and others to a socket.
# The options and variables by which a user chooses the cores of Open MPI's ranks.
_BINDING_OPTION = re.compile(
    r"-bind-to|-cpu-(set|list)|rankfile|:pe[=-]|-cpus-per|binding_policy|taskset|numactl", re.IGNORECASE
)
_BINDING_VARIABLE = re.compile(r"_MCA_\w*(binding_policy|cpu_set|cpu_list|rankfile)")


def first_set(*names: str) -> int | None:
    """Return the value of the first of these environment variables that holds a whole number."""
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdigit()), None)


def is_launched() -> bool:
    """Return whether a launcher started this process as one of several ranks."""
    if os.environ.get(INDEPENDENT_VARIABLE) == "1":
        return False
    if first_set(*MPIRUN_VARIABLES) is None and _is_typed_in_slurm_shell():
        return False
    size = first_set(*SIZE_VARIABLES)
    return first_set(*RANK_VARIABLES) is not None if size is None else size > 1


def _is_typed_in_slurm_shell() -> bool:
    """Return whether this command was typed at the prompt of `srun --pty bash`.

    That shell has the variables of all the step's tasks, though the others have ended. The tasks of a later
    srun inherit its SLURM_PTY_PORT, but have no terminal. Under `srun --pty COMMAND` all tasks do run, and
    there no interactive shell has given the command a process group of its own.
    """
    if "SLURM_PTY_PORT" not in os.environ or (task := first_set("SLURM_TASK_PID")) is None:
        return False
    import psutil

    with suppress(OSError, psutil.Error):
        return psutil.Process(task).terminal() is not None and os.getpgid(task) != os.getpgrp()
    return False


def undo_default_binding() -> None:
    """Give a rank all its launcher's cores, if Open MPI has bound it to one without being asked to.

    Call it before any thread starts, since a thread keeps the cores that it began with.
    """
    ranks = first_set("OMPI_COMM_WORLD_SIZE")
    if ranks is None or ranks > MOST_CORE_BOUND_RANKS or not hasattr(os, "sched_setaffinity"):
        return
    if any(map(_BINDING_VARIABLE.search, os.environ)):
        return
    import psutil

    with suppress(OSError, psutil.Error):
        for ancestor in psutil.Process().parents():
            if any(map(_BINDING_OPTION.search, ancestor.cmdline())):
                return
            if "OMPI_COMM_WORLD_SIZE" not in ancestor.environ():  # It is the launcher, and no wrapper.
                os.sched_setaffinity(0, os.sched_getaffinity(ancestor.pid))
                return
