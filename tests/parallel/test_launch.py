"""Whole jobs under real launchers."""

import json
import shutil

import numpy as np
import psutil
import pytest

from jobs import MPIRUN, PROJECT, python, random_walks, read_result, tsclust, write_samples

OPEN_MPI = shutil.which("mpirun.openmpi")
MAIN_JOB = ["configs/run.yaml", "cluster.restarts=2"]
needs_open_mpi = pytest.mark.skipif(not OPEN_MPI, reason="Debian's openmpi-bin is not installed")


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    assert tsclust(*MAIN_JOB, f"output.dir={folder}", cwd=PROJECT).returncode == 0
    return folder


@pytest.mark.parametrize(
    ("ranks", "split", "options"),
    [
        (7, 1, {}),
        (4, 2, {}),
        pytest.param(
            4, 2, {"launcher": OPEN_MPI, "env": {"MPI4PY_LIBMPI": "libmpi.so.40"}}, marks=needs_open_mpi
        ),
    ],
)
def test_the_main_job_writes_the_same_files_on_any_ranks(ranks, split, options, serial, tmp_path):
    words = *MAIN_JOB, f"output.dir={tmp_path}", f"parallel.attribute_split={split}"
    job = tsclust(*words, ranks=ranks, cwd=PROJECT, **options)
    assert job.returncode == 0, job.stderr
    assert job.stdout.count("Cluster sizes") == 1
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["ranks"] == ranks
    assert ("Open MPI" in summary["mpi"]) or not options
    for name in ("labels.csv", "centroids.csv"):
        assert (tmp_path / name).read_bytes() == (serial / name).read_bytes()


def test_three_samples_on_seven_ranks(tmp_path):
    write_samples(tmp_path / "few.h5", [0.0, 1, 9], ids=["a", "bb", "cccc"])
    assert (
        tsclust("input.path=few.h5", "cluster.k=2", "cluster.restarts=1", ranks=7, cwd=tmp_path).returncode
        == 0
    )
    result = read_result(tmp_path / "results")
    assert (result["labels"].tolist(), result["ids"].tolist()) == ([0, 0, 1], [b"a", b"bb", b"cccc"])


def test_a_nan_on_the_last_rank_gives_one_message(tmp_path):
    samples = random_walks(101, 5)[:, :, 0]
    samples[100, 3] = np.nan
    write_samples(tmp_path / "late.h5", samples)
    job = tsclust("input.path=late.h5", "cluster.k=2", ranks=3, cwd=tmp_path)
    assert job.returncode == 2
    assert len(job.stderr.splitlines()) == 1
    assert "row 100, attribute 3" in job.stderr
    assert "iteration" not in job.stdout


@pytest.mark.parametrize(
    ("target", "failure", "status"),
    [
        ("clustering.lloyd.Lloyd._updated", "1 / 0", 1),
        ("parallel.stopwatch.Stopwatch.slowest", "sys.exit(0)", 1),
        ("clustering.lloyd.Lloyd._updated", "tsclust.settings.load_settings([])", 2),
    ],
)
def test_a_failure_on_one_rank_ends_the_job_and_spares_the_earlier_result(
    target, failure, status, serial, tmp_path
):
    folder = shutil.copytree(serial, tmp_path / "results")
    script = f"""
import os, sys, tsclust.cli, tsclust.commands.run, tsclust.parallel.launch
tsclust.parallel.launch.PATIENCE_SECONDS = 1
if "1" in (os.environ.get("PMI_RANK"), os.environ.get("OMPI_COMM_WORLD_RANK")):
    tsclust.{target} = lambda *_: {failure}
sys.exit(tsclust.cli.main())
"""
    words = *MAIN_JOB, "cluster.k=3", f"output.dir={folder}", "output.overwrite=true"
    assert python("-c", script, *words, ranks=2, cwd=PROJECT, timeout=60).returncode == status
    for name in ("result.h5", "labels.csv", "summary.json"):
        assert (folder / name).read_bytes() == (serial / name).read_bytes()


@needs_open_mpi
@pytest.mark.skipif(
    not shutil.which(f"{MPIRUN}".replace("mpirun", "hydra_pmi_proxy")), reason="needs the mpich extra"
)
@pytest.mark.parametrize("options", [{"launcher": OPEN_MPI}, {"env": {"MPI4PY_LIBMPI": "libmpi.so.40"}}])
def test_a_launcher_of_another_library_is_refused(options, tmp_path):
    job = tsclust(*MAIN_JOB, f"output.dir={tmp_path}/results", ranks=2, cwd=PROJECT, **options)
    assert job.returncode == 2
    assert job.stderr.count("does not match the MPI library") == 1
    assert not (tmp_path / "results").exists()


def test_independent_tasks_can_be_asked_for(tmp_path):
    tasks = {"SLURM_STEP_NUM_TASKS": "4"}
    assert tsclust("--version", env=tasks).returncode == 2
    assert tsclust("--version", env=tasks | {"TSCLUST_INDEPENDENT": "1"}).returncode == 0
    assert tsclust("--version", env={"SLURM_NTASKS": "4"}).returncode == 0


def test_no_rank_ends_before_the_last_and_a_late_mistake_is_told_once():
    script = """
import sys, time
from tsclust.errors import UserError
from tsclust.parallel.launch import run_job
def job(world):
    if world.rank == 1:
        time.sleep(0.3)
        raise UserError("late")
    return 0
sys.stdout.write(f"{run_job(job)} ")
"""
    job = python("-c", script, ranks=2, timeout=60)
    assert (job.stdout, job.stderr) == ("2 2 ", "tsclust: error: late\n")


def test_a_thread_that_may_not_call_mpi_exits_without_it():
    script = """
import mpi4py, threading
mpi4py.rc.thread_level = "funneled"
from mpi4py import MPI
from tsclust.parallel.mpi import MpiGroup
class Forbidding(MPI.Intracomm):
    def Abort(self, status):
        raise AssertionError
threading.Thread(target=MpiGroup(Forbidding(MPI.COMM_WORLD)).abort, args=[75]).start()
"""
    job = python("-c", script)
    assert (job.returncode, job.stderr) == (75, "")


@needs_open_mpi
@pytest.mark.skipif(psutil.virtual_memory().available < 5e9, reason="needs 5 GB of free memory")
def test_an_object_of_2_gib_is_broadcast_under_open_mpi():
    script = """
import numpy as np
from tsclust.parallel.launch import run_job
def job(world):
    large = np.zeros(2**31 + 8, np.uint8)
    large[-1] = 7 + world.rank
    assert world.broadcast_object(large)[-1] == 7
    return 0
raise SystemExit(run_job(job))
"""
    job = python("-c", script, ranks=2, launcher=OPEN_MPI, env={"MPI4PY_LIBMPI": "libmpi.so.40"})
    assert job.returncode == 0, job.stderr
