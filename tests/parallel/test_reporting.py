"""The tests of tests/mpi must report what happened on the ranks."""

import os
import re
import shutil

from jobs import PROJECT, python

TESTS = """
import os, pytest

pytestmark = pytest.mark.mpi

def world():
    from mpi4py import MPI
    return MPI.COMM_WORLD

def test_passes():
    assert world().size == 2

def test_fails_on_one_rank():
    assert world().rank == 0, "the second rank objects"
    world().Barrier()

def test_skips():
    pytest.skip("not today")

def test_crashes():
    world().Barrier()
    os._exit(3)
"""


def test_each_test_has_its_own_outcome(tmp_path):
    shutil.copy(PROJECT / "tests" / "mpi" / "conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)
    paths = os.pathsep.join([str(PROJECT / "tests"), os.environ.get("PYTHONPATH", "")])
    job = python("-m", "pytest", "-v", cwd=tmp_path, env={"PYTHONPATH": paths, "TSCLUST_TEST_RANKS": "2"})
    assert re.findall(r"^test_some.py::test_(\w+) ([A-Z]+)", job.stdout, re.M) == [
        ("passes", "PASSED"),
        ("fails_on_one_rank", "FAILED"),
        ("skips", "SKIPPED"),
        ("crashes", "FAILED"),
    ]
    assert "the second rank objects" in job.stdout
