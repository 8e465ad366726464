import csv
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from filelock import FileLock

from tsclust.io.output.own_files import CHECKPOINT, OUTPUTS
from tsclust.parallel.threads import ThreadPool

import naive
from jobs import PROJECT, random_walks, read_result, write_samples

SAMPLES = random_walks(60, 7)[:, :, 0]
JOB = "input.path=data.h5", "cluster.k=3"


def rows_of(name):
    with Path("results", name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def refused(command):
    """The one line with which a job is refused."""

    def refused(*words):
        status, output, errors = command(*words)
        assert (status, errors.count("\n")) == (2, 1)
        assert "iteration" not in output
        return errors

    return refused


def test_the_files_agree_with_each_other_and_the_reference(command):
    write_samples("data.h5", SAMPLES, weights=np.arange(60) + 1)
    np.save("start.npy", SAMPLES[:3])
    status, output, _ = command(*JOB, "cluster.init=start.npy", "input.weight=weights")
    assert status == 0
    assert "iteration 0  reassigned 60  inertia" in output
    labels, centroids, inertia, iterations = naive.lloyd(SAMPLES, SAMPLES[:3], np.arange(60) + 1.0)
    result, summary = read_result("results"), json.loads(Path("results/summary.json").read_text())
    assert (result["labels"].dtype, result["labels"].tolist()) == (np.int32, labels.tolist())
    np.testing.assert_allclose(result["centroids"], centroids, rtol=1e-14)
    np.testing.assert_allclose(result["distances"] ** 2, naive.squared_distances(SAMPLES, centroids).min(1))
    assert result["counts"].tolist() == np.bincount(labels).tolist()
    assert (
        result["inertia"] == summary["inertia"] == result["history"]["inertia"][-1] == pytest.approx(inertia)
    )
    assert result["iterations"] == summary["iterations"] == iterations
    assert yaml.safe_load(result["config"])["cluster"]["max_iter"] == 300
    assert set(summary["seconds"]) >= {
        "read",
        "preprocess",
        "seed",
        "iterate",
        "communicate",
        "write",
        "total",
    }
    header, *rows = rows_of("labels.csv")
    assert header == ["id", "cluster", "distance", "outlier"]
    assert np.array(rows, float).T.tolist() == [
        list(range(60)),
        labels.tolist(),
        result["distances"].tolist(),
        result["outliers"].tolist(),
    ]
    assert (np.array(rows_of("centroids.csv")[1:], float)[:, 2:] == result["centroids"]).all()


@pytest.mark.parametrize("dtype", ["i2", ">i4", "i8", "f2", ">f4", "f8"])
@pytest.mark.parametrize("layout", [{}, {"chunks": (2,), "compression": "gzip"}])
def test_any_numeric_type_and_layout(command, dtype, layout):
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("readings", data=np.array([30000, -30000, 1], dtype), **layout)
    assert command("input.path=data.h5", "cluster.k=1")[0] == 0
    assert read_result("results")["centroids"].tolist() == [[1 / 3]]


def test_a_virtual_dataset_reads_until_a_source_is_missing(command, refused):
    layout = h5py.VirtualLayout(SAMPLES.shape, SAMPLES.dtype)
    for part in (0, 1):
        write_samples(f"part{part}.h5", SAMPLES[30 * part :][:30])
        layout[30 * part : 30 * part + 30] = h5py.VirtualSource(f"part{part}.h5", "samples", (30, 7))
    with h5py.File("data.h5", "w") as file:
        file.create_virtual_dataset("samples", layout)
    assert command("input.path=data.h5", "cluster.k=1")[0] == 0
    np.testing.assert_allclose(read_result("results")["centroids"][0], SAMPLES.mean(axis=0, dtype=float))
    Path("part1.h5").unlink()
    assert "part1.h5" in refused(*JOB)


def test_ids_and_names_stay_text_in_a_spreadsheet(command):
    ids = ["=1+1", "@a", "-5", '"x", y', "病人", "007", "\t=2"]
    write_samples("data.h5", SAMPLES[:7, :2], ids=ids, attributes=["+a", "b,c"])
    assert command(*JOB)[0] == 0
    assert [row[0] for row in rows_of("labels.csv")[1:]] == [
        "'=1+1",
        "'@a",
        "-5",
        '"x", y',
        "病人",
        "007",
        "'\t=2",
    ]
    assert rows_of("centroids.csv")[0] == ["cluster", "size", "'+a", "b,c"]
    assert [name.decode() for name in read_result("results")["ids"]] == ids


def test_only_the_same_job_replaces_a_result_unasked(command, refused):
    write_samples("data.h5", SAMPLES)
    assert command(*JOB)[0] == command(*JOB, "parallel.threads=1")[0] == 0
    before = Path("results/result.h5").read_bytes()
    assert "output.overwrite" in refused(*JOB, "cluster.seed=1")
    write_samples("data.h5", SAMPLES[::-1])
    assert "output.overwrite" in refused(*JOB)
    assert "would replace it" in refused(*JOB, "cluster.init=results/result.h5", "output.overwrite=true")
    assert Path("results/result.h5").read_bytes() == before
    assert command(*JOB, "output.overwrite=true", "output.csv=false")[0] == 0
    assert not Path("results/labels.csv").exists()


def test_a_strangers_file_is_not_replaced(refused):
    write_samples("data.h5", SAMPLES)
    Path("labels.csv").write_text("mine")
    assert "labels.csv" in refused(*JOB, "output.dir=.")
    assert Path("labels.csv").read_text() == "mine"


def test_run_and_predict_close_the_pool_so_that_the_exit_waits_for_no_thread(command, monkeypatch):
    closed = []
    monkeypatch.setattr(ThreadPool, "close", lambda pool: closed.append(pool.size))
    write_samples("data.h5", SAMPLES)
    for words in (JOB, ("predict", "results", JOB[0], "output.dir=new")):
        closed.clear()
        assert command(*words, "parallel.threads=3")[0] == 0
        assert 3 in closed


def test_overwrite_loses_no_file_of_the_users(command, refused):
    write_samples("data.h5", SAMPLES)
    Path("results").mkdir()
    own = {name: f"my {name}" for name in (*OUTPUTS, CHECKPOINT, "labels.kept.csv")}
    for name, text in own.items():
        Path("results", name).write_text(text)
    assert "renamed result.kept.h5" in refused(*JOB)
    status, said, _ = command(*JOB, "output.overwrite=true", "output.report=false")
    assert status == 0 and "labels.csv was not as a run wrote it, and is kept as labels.kept2.csv" in said
    assert command(*JOB, "output.overwrite=true", "output.report=false", "cluster.seed=1")[0] == 0
    found = {path.name: path.read_text("latin-1") for path in Path("results").iterdir()}
    assert {text for text in found.values() if text.startswith("my ")} == set(own.values())
    assert all(found[name] == own[name] for name in ("mixes.csv", "labels.nc", "report.html"))
    assert sum(".kept" in name for name in found) == 8


def test_a_rerun_spares_a_file_that_the_user_has_added_a_column_to(command, refused):
    write_samples("data.h5", SAMPLES)
    assert command(*JOB)[0] == 0
    labels = Path("results/labels.csv")
    labels.write_text(edited := labels.read_text().replace("\n", ",note\n"))
    assert "labels.csv is in the way" in refused(*JOB)
    assert command(*JOB, "output.csv=false")[0] == 0
    assert labels.read_text() == edited and not Path("results/centroids.csv").exists()


def test_an_earlier_result_starts_a_fit_with_its_numbers(command):
    write_samples("data.h5", SAMPLES)
    assert command(*JOB)[0] == command(*JOB, "cluster.init=results/result.h5", "output.dir=again")[0] == 0
    assert (read_result("again")["labels"] == read_result("results")["labels"]).all()
    assert read_result("again")["iterations"] == 1


def test_bad_input_gets_one_line(refused):
    assert "data.h5" in refused(*JOB)
    whole = Path(write_samples("data.h5", SAMPLES)).read_bytes()
    assert "cannot be written" in refused(*JOB, "output.dir=data.h5/results")
    assert "does not divide" in refused(*JOB, "parallel.attribute_split=2")
    assert "k-means++" in refused(*JOB, "cluster.init=kmeans")
    np.save("start.npy", SAMPLES[:2])
    assert "(3, 7)" in refused(*JOB, "cluster.init=start.npy")
    assert "Did you mean generate" in refused("genrate")
    with FileLock("results/.tsclust-lock"):
        assert "Another job" in refused(*JOB)
    Path("data.h5").write_bytes(whole[:-100])
    assert "cut short" in refused(*JOB)


def test_a_terminal_gets_a_bar(tmp_path):
    screen, terminal = pty.openpty()
    words = [sys.executable, "-m", "tsclust", "configs/run.yaml", f"output.dir={tmp_path}"]
    subprocess.run(
        words, cwd=PROJECT, stdout=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}, check=True
    )
    shown = os.read(screen, 100_000).decode()
    assert "━" in shown
    assert "reassigned 0" in shown


@pytest.mark.parametrize(("config", "data"), [("run.yaml", "profiles.h5"), ("dtw.yaml", "warped.h5")])
def test_the_examples_find_most_of_their_planted_groups(command, config, data):
    from sklearn.metrics import adjusted_rand_score

    Path("configs").symlink_to(PROJECT / "configs")
    assert command(f"configs/{config}", "output.dir=results")[0] == 0
    with h5py.File(f"configs/{data}") as file:
        assert adjusted_rand_score(file["classes"], read_result("results")["labels"]) > 0.5
