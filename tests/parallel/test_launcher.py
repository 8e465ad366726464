"""What a process concludes from the launcher that started it."""

import os
import shutil

import pytest

from jobs import python

OPEN_MPI = shutil.which("mpirun.openmpi")
CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
COUNT_CORES = """
import os
from tsclust.parallel.launch import run_job
before = len(os.sched_getaffinity(0))
run_job(lambda world: print(before, len(os.sched_getaffinity(0))))
"""


@pytest.mark.skipif(not OPEN_MPI or len(CORES) < 2, reason="needs Debian's openmpi-bin, and two cores")
@pytest.mark.parametrize("options", ["", "--bind-to core"])
def test_only_a_binding_that_nobody_asked_for_is_undone(tmp_path, options):
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\nexec {OPEN_MPI} {options} "$@"\n')
    launcher.chmod(0o755)
    job = python("-c", COUNT_CORES, ranks=1, launcher=launcher)
    before, after = map(int, job.stdout.split())
    if before == len(CORES):
        pytest.skip("Open MPI does not bind ranks on this machine")
    assert after == (before if options else len(CORES))
