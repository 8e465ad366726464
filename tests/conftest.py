import os
import signal
from importlib.util import find_spec

import pytest

from tsclust.cli import main


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and os.environ.get("TRITON_INTERPRET") != "1":
        if not (find_spec("torch") and find_spec("triton")):
            pytest.skip("the extra `gpu` is not installed")
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no GPU; TRITON_INTERPRET=1 runs the kernels on the CPU")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder. Returns its status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def patient_stop(monkeypatch):
    """A job that is stopped in this process must not end it, or leave a signal ignored."""
    monkeypatch.setattr("tsclust.commands.checkpoints.GRACE_SECONDS", 600)
    handlers = {
        number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)
    }
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Give each worker whole files, and one of them all the MPI tests, which share their launches.

    The Slurm tests go with those, so that they start early and their waiting overlaps the other worker's
    work.
    """
    from xdist.scheduler import LoadFileScheduling

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            is_on_ranks = nodeid.startswith(("tests/mpi/", "tests/slurm/"))
            return "ranks" if is_on_ranks else super()._split_scope(nodeid)

    return Scheduling(config, log)
