import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tsclust.clustering.search import Search
from tsclust.commands import checkpoints
from tsclust.io.output.own_files import OUTPUTS

from jobs import LAUNCH_ENVIRONMENT, MPIRUN, read_result, tsclust, write_samples

JOB = ("input.path=samples.h5", "cluster.k=7", "cluster.restarts=2", "output.csv=false")
CHECKPOINT = Path("results/checkpoint.h5")
# `run`, slowed down: it sleeps for argv[1] seconds where `sleep` is called, and marks that it got there.
SLOWED = """
import pathlib, sys, time
from tsclust.cli import main
from tsclust.clustering.search import Search
from tsclust.clustering import schedule
from tsclust.commands import checkpoints

schedule.FIRST_SECONDS = schedule.FEWEST_STEPS = 0  # Teams of ranks meet after every step.
steps, checkpoints.GRACE_SECONDS = Search.steps, 0.5
def slowed(self, resumed):
    for index, step in enumerate(steps(self, resumed)):
        if index >= int(sys.argv[1]):
            pathlib.Path("reached").touch()
            time.sleep(float(sys.argv[2]))
        yield step
Search.steps = slowed
sys.exit(main(sys.argv[3:]))
"""


@pytest.fixture
def unbroken(command):
    """Writes the samples. Returns a check that the result is that of a run with no break."""
    write_samples("samples.h5", np.random.default_rng(0).random((300, 6)))
    assert command(*JOB, "output.dir=unbroken")[0] == 0

    def check():
        result, expected = read_result("results"), read_result("unbroken")
        for name in ("labels", "distances", "centroids", "history"):
            assert result[name].tobytes() == expected[name].tobytes(), name
        assert {path.name for path in Path("results").iterdir()} <= {".tsclust-lock", *OUTPUTS}

    return check


@pytest.fixture
def signalled(command, monkeypatch):
    """Runs the job, and sends it a signal at its step of that index."""
    handlers = {
        number: signal.getsignal(number) for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
    }
    steps = Search.steps

    def run(number, at, *overrides):
        def broken(self, resumed):
            for index, step in enumerate(steps(self, resumed)):
                if index == at:
                    signal.raise_signal(number)
                yield step

        with monkeypatch.context() as patch:
            patch.setattr(Search, "steps", broken)
            return command(*JOB, *overrides)

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


def start_slowed(first_step, seconds, *overrides, ranks=None):
    """Returns once the job is at the first of its slow steps."""
    Path("reached").unlink(missing_ok=True)
    launcher = [MPIRUN, "-n", str(ranks)] if ranks else []
    job = subprocess.Popen(
        [*launcher, sys.executable, "-c", SLOWED, str(first_step), str(seconds), *JOB, *overrides],
        env=os.environ | LAUNCH_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )
    while not Path("reached").exists() and job.poll() is None:
        time.sleep(0.005)
    return job


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_job_and_the_same_command_resumes(command, unbroken, signalled, number):
    status, said, errors = signalled(number, 3)
    assert (status, errors) == (75, "")
    assert f"Stopped by {number.name}" in said and not Path("results/result.h5").exists()
    status, said, _ = command(*JOB)
    assert status == 0 and f"Resuming from {CHECKPOINT}, at iteration 3" in said
    unbroken()


def test_a_time_limit_that_allows_one_step_a_run_still_gets_there(command, unbroken):
    statuses = [75]
    while statuses[-1] == 75 and len(statuses) < 200:
        statuses.append(command(*JOB, "checkpoint.time_limit=0", "checkpoint.every=off")[0])
    assert statuses[-1] == 0 and len(statuses) > len(read_result("results")["history"])
    unbroken()


@pytest.mark.parametrize(
    "method",
    [["cluster.k=2..3", "cluster.shares=equal"], ["cluster.k=3", "cluster.metric=consensus"]],
)
def test_sweeps_size_limits_and_voters_resume_from_every_step(command, unbroken, method):
    job = *JOB[:1], *JOB[2:], *method, "cluster.max_iter=3", "output.overwrite=true"
    assert command(*job, "output.dir=unbroken")[0] == 0
    stops = next(count for count in range(200) if command(*job, "checkpoint.time_limit=0")[0] != 75)
    assert stops > 8
    unbroken()


@pytest.mark.parametrize("change", ["seed", "data", "cut", "flipped"])
def test_another_or_a_damaged_checkpoint_is_refused_and_kept(command, unbroken, signalled, change):
    signalled(signal.SIGUSR1, 3)
    saved = CHECKPOINT.read_bytes()
    if change == "data":
        write_samples("samples.h5", np.random.default_rng(1).random((300, 6)))
    damage = {"cut": saved[:-100], "flipped": saved.replace(b'"restart": 0', b'"restart": 1')}
    CHECKPOINT.write_bytes(saved := damage.get(change, saved))
    job = (*JOB, "cluster.seed=1") if change == "seed" else JOB
    status, _, error = command(*job)
    assert status == 2 and ("is damaged" if change in damage else "other data or settings") in error
    assert CHECKPOINT.read_bytes() == saved
    status, said, _ = command(*job, "output.overwrite=true")
    assert status == 0 and "Resuming" not in said and not CHECKPOINT.exists()


def test_overwrite_still_resumes_the_jobs_own_checkpoint(command, unbroken, signalled):
    signalled(signal.SIGUSR1, 3)
    assert "Resuming" in command(*JOB, "output.overwrite=true")[1]
    unbroken()


def test_checkpoints_are_periodic_unless_off(command, unbroken, monkeypatch):
    saved = []
    monkeypatch.setattr(checkpoints, "write_checkpoint", lambda path, progress, _: saved.append(progress))
    for every, is_saved in (("off", False), ("60s", False), ("0s", True)):
        assert command(*JOB, f"checkpoint.every={every}")[0] == 0
        assert bool(saved) == is_saved
    assert {progress.restart for progress in saved} >= {0, 1}


def test_a_full_disk_keeps_the_last_checkpoint_and_result(command, unbroken, signalled):
    command(*JOB)
    signalled(signal.SIGUSR1, 3)
    before = {path: path.read_bytes() for path in Path("results").iterdir()}
    full = subprocess.run(
        [sys.executable, "-m", "tsclust", *JOB, "checkpoint.every=0s"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 1 and "checkpoint.h5 could not be written" in full.stderr
    assert "Traceback" not in full.stderr
    assert {path: path.read_bytes() for path in Path("results").iterdir()} == before
    assert "Resuming" in command(*JOB)[1]
    unbroken()


def test_a_job_keeps_others_out_until_it_is_killed_at_a_random_moment(command, unbroken):
    moments = random.Random(0)
    for attempt in range(3):
        with start_slowed(0, 0.1 if attempt == 0 else 0.01, "checkpoint.every=0s") as job:
            if attempt == 0:
                status, _, error = command(*JOB)
                assert status == 2 and "Another job is writing" in error
            time.sleep(moments.uniform(0, 0.15))
            job.kill()
    assert command(*JOB)[0] == 0
    unbroken()


@pytest.mark.skipif(not MPIRUN, reason="there is no mpirun")
def test_ranks_stop_together_and_other_ranks_resume(unbroken):
    for first_step, seconds, ranks, words in [
        (0, 100, 2, "no iteration saved"),  # as in a long seeding
        (3, 100, 2, "at iteration 2"),  # amid a long step
        (3, 0.05, 3, "resumes from"),
    ]:
        with start_slowed(first_step, seconds, ranks=ranks) as job:
            job.send_signal(signal.SIGUSR1)
            said = job.communicate(timeout=60)[0]
        assert job.returncode == 75 and said.count("Stopped by SIGUSR1") == 1 and words in said
    assert "Resuming" in tsclust(*JOB, "parallel.attribute_split=2", ranks=2).stdout
    unbroken()
