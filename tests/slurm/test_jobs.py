import csv
import json
import os
import pty
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from jobs import PROJECT, read_result, write_samples

JOB = ("input.path=samples.h5", "cluster.k=7", "cluster.restarts=2", "output.csv=false")
CHOOSE_PMI = 'eval "$(python -m tsclust.parallel.pmi)"'
# Imported by every Python of a job. In the job's first life, the search lingers from its fourth step on.
LINGER = """
import os, pathlib, time
if "SLURM_STEP_ID" in os.environ and not os.environ.get("SLURM_RESTART_COUNT"):
    from tsclust.clustering import schedule
    from tsclust.clustering.search import Search

    schedule.FIRST_SECONDS = schedule.FEWEST_STEPS = 0  # Teams of ranks then meet after every step.
    steps = Search.steps
    def slowed(self, resumed):
        for index, step in enumerate(steps(self, resumed)):
            if index >= 3:
                pathlib.Path("reached").touch()
                time.sleep(float(os.environ["LINGER"]))
            yield step
    Search.steps = slowed
"""


@pytest.fixture
def expected(command):
    write_samples("samples.h5", np.random.default_rng(0).random((300, 6)))
    assert command(*JOB, "output.dir=unbroken")[0] == 0
    return read_result("unbroken")


@pytest.fixture(params=["MPICH", "Open MPI"])
def library(request, slurm):
    """The variables that choose an MPI library."""
    if request.param == "MPICH":
        return {}
    if not shutil.which("mpirun.openmpi") or slurm("bash", "-c", "srun --mpi=pmix true || echo no"):
        pytest.skip("Debian's openmpi-bin or libpmix-dev is not installed")
    # The nodes have one host name, but no memory in common.
    return {"MPI4PY_LIBMPI": "libmpi.so.40", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


def assert_same(expected):
    for name in ("labels", "centroids", "history"):
        assert read_result("results")[name].tobytes() == expected[name].tobytes()


def submit(slurm, script, *options, **variables):
    return slurm(
        "sbatch", "--parsable", "--output=log", *options, PROJECT / "slurm" / script, *JOB, **variables
    )


def submit_lingering(slurm, seconds, **variables):
    Path("sitecustomize.py").write_text(LINGER)
    variables |= {"PYTHONPATH": f"{Path.cwd()}:{PROJECT / 'src'}", "LINGER": str(seconds)}
    job = submit(slurm, "requeue.sbatch", "--ntasks-per-node=1", **variables)
    slurm.until(Path("reached").exists)
    return job


@pytest.mark.parametrize(
    ("script", "options", "ranks"), [("mpi.sbatch", ["--ntasks-per-node=2"], 4), ("threads.sbatch", [], 2)]
)
def test_the_scripts_run(slurm, expected, script, options, ranks):
    assert slurm.outcome(submit(slurm, script, *options))["JobState"] == "COMPLETED", Path("log").read_text()
    assert json.loads(Path("results/summary.json").read_text())["ranks"] == ranks
    assert_same(expected)


def test_a_signalled_job_requeues_itself_and_ends_as_an_unbroken_one(slurm, expected):
    job = submit_lingering(slurm, 0.3)
    slurm("scancel", "--signal=USR1", job)
    outcome, log = slurm.outcome(job), Path("log").read_text()
    assert (outcome["JobState"], outcome["Restarts"]) == ("COMPLETED", "1"), log
    assert "Stopped by SIGUSR1" in log and "Resuming" in log
    assert_same(expected)


def test_preemption_amid_a_long_step_gives_75_and_requeues_are_bounded(slurm, expected):
    job = submit_lingering(slurm, 100, MOST_REQUEUES="0")
    slurm("scancel", "--signal=TERM", f"{job}.0")
    outcome, log = slurm.outcome(job), Path("log").read_text()
    assert (outcome["ExitCode"], outcome["Restarts"]) == ("75:0", "0"), log
    assert "Not requeued again" in log and Path("results/checkpoint.h5").exists()


def test_a_cancelled_job_saves_and_stays_cancelled(slurm, expected):
    job = submit_lingering(slurm, 0.3)
    slurm("scancel", job)
    outcome = slurm.outcome(job)
    assert (outcome["JobState"], outcome["Restarts"]) == ("CANCELLED", "0")
    assert Path("results/checkpoint.h5").exists()


def test_the_limits_are_slurms(slurm):
    ask = "from tsclust.commands.signals import seconds_allowed as s; print(s('auto'))"
    assert 240 < float(slurm("srun", "--ntasks=1", "--time=5", sys.executable, "-c", ask)) < 290


def test_a_study_over_nodes_gives_its_table_and_plot(slurm, expected):
    study = "scale", *JOB, "--nodes=1,2", "--repeats=1", "--iterations=3", "--project=8", "--sbatch=--time=5"
    slurm(sys.executable, "-m", "tsclust", *study)
    slurm.until(lambda: not slurm("squeue", "--noheader"))
    assert "All runs gave the same centroids" in Path("scaling/collect.log").read_text()
    rows = list(csv.DictReader(Path("scaling/scaling.csv").read_text().splitlines()))
    assert [(row["basis"], row["nodes"], row["ranks"]) for row in rows] == [
        ("measured", "1", "1"),
        ("measured", "2", "2"),
        ("projected", "8", "8"),
    ]
    assert Path("scaling/scaling.png").read_bytes().startswith(b"\x89PNG")


def test_a_slow_last_write_is_not_cut_off(slurm, expected, library):
    script = """
import sys, time, tsclust.cli, tsclust.io.output.outputs as outputs
add_report = outputs.add_report
outputs.add_report = lambda *given: time.sleep(4) or add_report(*given)
sys.exit(tsclust.cli.main())
"""
    job = shlex.join(["python", "-c", script, *JOB, "checkpoint.every=off"])
    slurm("bash", "-c", f"{CHOOSE_PMI}; srun --nodes=2 --wait=2 {job}", **library)
    assert_same(expected)


def test_preemption_without_grace_time_requeues_the_job(slurm, expected, library):
    job = submit_lingering(slurm, 0.3, **library)
    slurm("srun", "--partition=urgent", "--nodes=2", "--exclusive", "true")
    slurm.until(Path("results/result.h5").exists)
    outcome, log = slurm.outcome(job), Path("log").read_text()
    assert (outcome["JobState"], outcome["Restarts"]) == ("COMPLETED", "1"), log
    assert "Resuming" in log
    assert_same(expected)


def test_a_shell_from_srun_is_one_rank_and_may_launch_more(slurm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ranks.py").write_text(
        "from tsclust.parallel.launch import run_job\n"
        "run_job(lambda world: world.is_root and print(world.size, flush=True))\n"
    )
    launchers = "", "mpirun -launcher fork -hosts localhost -n 2", "srun --overlap --mpi=pmi2"
    Path("lines").write_text("".join(f"{each} python ranks.py >> sizes < /dev/null\n" for each in launchers))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"source lines; exit\n")
    slurm("bash", "-c", f"srun --ntasks=3 --mpi=pmi2 --pty bash --norc <> {os.ttyname(terminal)} >&0")
    os.close(keyboard)
    os.close(terminal)
    assert Path("sizes").read_text().split() == ["1", "2", "3"]
