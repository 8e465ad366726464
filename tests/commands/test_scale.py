import csv
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest

from jobs import LAUNCH_ENVIRONMENT, MPIRUN, read_result, write_samples

JOB = ("scale", "input.path=samples.h5", "cluster.k=7", "cluster.max_iter=50", "output.csv=false")
needs_mpi = pytest.mark.skipif(not MPIRUN, reason="there is no mpirun")


@pytest.fixture(autouse=True)
def samples(command, monkeypatch):
    write_samples("samples.h5", np.random.default_rng(0).random((300, 6)))
    for name, value in LAUNCH_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


def rows_of(folder):
    return list(csv.DictReader(Path(folder, "scaling.csv").read_text().splitlines()))


@needs_mpi
def test_a_strong_study_is_tabulated_plotted_and_checked(command):
    study = *JOB, "--ranks", "2,1", "--iterations", "3", "--repeats", "1", "--project", "8"
    status, said, _ = command(*study)
    assert status == 0 and "the same centroids" in said and "a model, not a measurement" in said
    assert Path("scaling/scaling.md").read_text() in said
    assert Path("scaling/scaling.png").read_bytes().startswith(b"\x89PNG")
    one, two, far = rows_of("scaling")
    assert [(row["basis"], row["ranks"], row["threads"], row["iterations"]) for row in (one, two, far)] == [
        ("measured", "1", "1", "3"),
        ("measured", "2", "1", "3"),
        ("projected", "8", "1", ""),
    ]
    assert float(two["speed_up"]) == pytest.approx(
        float(one["iterate_seconds"]) / float(two["iterate_seconds"])
    )
    assert float(two["message_bytes"]) > 7 * 6 * 8

    status, _, error = command(*study)
    assert status == 2 and "earlier study" in error
    with h5py.File("scaling/runs/2-ranks-1/result.h5", "r+") as file:
        file["centroids"][0, 0] = np.nextafter(file["centroids"][0, 0], 9)
    status, said, _ = command("scale", "--collect", "scaling")
    assert status == 1 and "DIFFER from the first run's in 2-ranks-1" in said
    Path("scaling/runs/2-ranks-1/result.h5").unlink()
    status, said, _ = command("scale", "--collect", "scaling")
    assert status == 1 and "Not finished: 2 ranks" in said


@needs_mpi
def test_a_weak_study_grows_the_samples_from_one_start(command):
    assert (
        command(*JOB, "output.dir=it's weak", "--ranks=1,2", "--weak", "--repeats=1", "--iterations=2")[0]
        == 0
    )
    assert [row["samples"] for row in rows_of("it's weak")[:3]] == ["150", "300", "600"]
    assert "start/result.h5" in read_result("it's weak/runs/2-ranks-1")["config"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give one of"),
        (["--ranks=1,x"], "no whole number"),
        (["--ranks=1", "--launcher=no-such-launcher"], "There is no no-such-launcher"),
        (["--nodes=1,2", "parallel.attribute_split=2"], "does not divide 1 ranks"),
        (["--nodes=1", "--weak", "input.rows=0:9"], "sets input.rows itself"),
        (["--nodes=1", "input.values=other"], "has no dataset other"),
        (["--collect=."], "holds no scaling study"),
    ],
)
def test_mistakes_show_before_anything_runs(command, words, message):
    status, _, error = command(*JOB, *words)
    assert status == 2 and message in error


@pytest.fixture
def submitted(tmp_path, monkeypatch):
    """A file in which a stand-in for sbatch collects its arguments and scripts."""
    (tmp_path / "sbatch").write_text('#!/bin/sh\necho "$@" >> submitted; cat >> submitted; echo 1\n')
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with closing(sqlite3.connect("a.db")) as database, database:
        database.execute(
            "create table sites as select 1.5 x, 2.5 y union select 3.5, 4.5 union select 5.5, 0.5"
        )
    return Path("submitted")


QUERY = "select x, y from sites /* password=hunter2 */"


@pytest.mark.parametrize(
    "words",
    [
        ["input.path=sqlite:///a.db?password=hunter2", "input.query=sites"],
        ["input.path=sqlite:///a.db", f"input.query={QUERY}"],
    ],
)
def test_a_password_on_the_command_line_is_not_handed_to_slurm(command, submitted, words):
    status, _, error = command("scale", *words, "cluster.k=2", "--nodes=1")
    assert status == 2 and "holds a password" in error and "hunter2" not in error
    assert not submitted.exists()


def test_a_password_in_the_settings_file_stays_there(command, submitted):
    Path("job.yaml").write_text(f"input:\n  path: sqlite:///a.db\n  query: '{QUERY}'\n")
    assert command("scale", "job.yaml", "cluster.k=2", "--nodes=1")[0] == 0
    assert "job.yaml" in submitted.read_text()
    assert not any(b"hunter2" in path.read_bytes() for path in [submitted, *Path("scaling").rglob("*.*")])
