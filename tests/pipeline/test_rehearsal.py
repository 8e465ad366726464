"""A first run that must stop names all that it needs."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from jobs import MPIRUN, read_result, tsclust


@pytest.fixture(autouse=True)
def table(command):
    random = np.random.default_rng(0)
    rows = [f"c{row},{random.normal(5e4, 9e3):.1f},{random.normal(3, 0.5):.2f}" for row in range(60)]
    rows[7], rows[9] = "c7,,2.5", "c9,-9999,3.5"
    rows[20] = "c20,41000.5,unknown"
    Path("table.csv").write_text("\n".join(["id,income,rooms", *rows]))


@pytest.mark.parametrize("given", [[], ["cluster.k=3"]])
def test_the_last_line_pasted_finishes_the_job(command, given):
    status, output, error = command("input.path=table.csv", *given)
    assert (status, output.count("iteration"), error.count("tsclust: error")) == (2, 0, 1)
    pasted = shlex.split(error.splitlines()[-1])
    assert {"input.gap_values", "preprocess.missing", "preprocess.scale"} <= {
        word.split("=")[0] for word in pasted
    }
    assert command("input.path=table.csv", *given, *pasted)[0] == 0
    assert len(read_result("results")["labels"]) == 60


def test_a_single_need_keeps_its_one_line(command):
    words = "input.text_cells=gap", "input.gap_values=[-9999]", "preprocess.missing=mean"
    status, _, error = command("input.path=table.csv", "cluster.k=3", *words)
    assert (status, len(error.splitlines())) == (2, 1)


@pytest.mark.skipif(not MPIRUN, reason="there is no mpirun")
def test_ranks_give_the_same_message(command):
    alone = command("input.path=table.csv", "cluster.k=3")[2]
    job = tsclust("input.path=table.csv", "cluster.k=3", ranks=2)
    assert (job.returncode, job.stderr) == (2, alone)
