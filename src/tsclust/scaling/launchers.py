"""Runs a scaling study's jobs on this machine, or submits them to Slurm."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tsclust.errors import UserError

Jobs = list[tuple[int, list[list[str]]]]  # each job's size and commands

# As in the scripts under slurm/, except that a node's ranks divide its cores among themselves.
CHOOSE_PMI = 'eval "$({python} -m tsclust.parallel.pmi)"'
SRUN = "srun --cpu-bind=none --kill-on-bad-exit=1"


def local_launcher(given: str | None) -> list[str]:
    """Return the launcher's words. The default is this environment's `mpirun`, which matches its MPI."""
    name, *options = _words(given or "mpirun", "--launcher")
    beside_python = "" if given else f"{Path(sys.executable).parent}{os.pathsep}"
    if not (program := shutil.which(name, path=beside_python + os.environ.get("PATH", ""))):
        raise UserError(f"There is no {name}. Load an MPI, install the extra `mpich`, or give --launcher.")
    return [program, *options]


def run_here(jobs: Jobs, launcher: list[str]) -> None:
    """Run the jobs one after another, and raise at the first that fails."""
    for index, (ranks, commands) in enumerate(jobs):
        noun = "rank" if ranks == 1 else "ranks"
        print(f"{ranks} {noun}" if index else "Warming up", flush=True)
        for command in commands:
            done = subprocess.run(
                [*launcher, "-n", str(ranks), *command], stdin=subprocess.DEVNULL, capture_output=True
            )
            if done.returncode:
                said = (done.stderr or done.stdout).decode(errors="replace").strip()
                mistake = UserError if done.returncode == 2 else ChildProcessError
                raise mistake(f"The run with -n {ranks} failed: {said.removeprefix('tsclust: error: ')}")


def submit(jobs: Jobs, folder: Path, ranks_per_node: int, options: str, launcher: str | None) -> list[str]:
    """Submit a batch job for each job, and then one that collects the results. Return their ids.

    Each waits for the one before, so that no two compete for the file system.
    """
    if not shutil.which("sbatch"):
        raise UserError("--nodes needs Slurm's sbatch. For a study on this machine, give --ranks.")
    extra = _words(options, "--sbatch") if options.strip() else []
    ids: list[str] = []

    def sbatch(name: str, lines: list[str], *request: str) -> None:
        log = str(folder.resolve() / f"{name}.log").replace("%", "%%")
        after = [f"--dependency=afterany:{previous}" for previous in ids[-1:]]
        done = subprocess.run(
            [
                "sbatch",
                "--parsable",
                f"--job-name=tsclust-{name}",
                f"--output={log}",
                *after,
                *request,
                *extra,
            ],
            input="\n".join(["#!/bin/bash", "set -e", *lines, ""]),
            capture_output=True,
            text=True,
        )
        if done.returncode:
            if ids:
                subprocess.run(["scancel", *ids], capture_output=True)
            raise UserError(f"Slurm refused the job {name}: {done.stderr.strip()}. See --sbatch.")
        ids.append(done.stdout.strip().partition(";")[0])

    for index, (nodes, commands) in enumerate(jobs):
        lines = [CHOOSE_PMI.format(python=shlex.quote(sys.executable))]
        lines += [f"{launcher or SRUN} {shlex.join(command)}" for command in commands]
        request = f"--nodes={nodes}", f"--ntasks-per-node={ranks_per_node}", "--exclusive"
        sbatch(f"{nodes}-nodes" if index else "start", lines, *request)
    collect = [sys.executable, "-m", "tsclust", "scale", "--collect", str(folder.resolve())]
    sbatch("collect", [shlex.join(collect)], "--nodes=1", "--ntasks=1")
    return ids


def _words(text: str, option: str) -> list[str]:
    """Split an option's text as a shell does."""
    try:
        if words := shlex.split(text):
            return words
    except ValueError:
        pass
    raise UserError(f"{option} takes words as a shell reads them, not {text!r}.")
