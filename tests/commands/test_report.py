"""`tsclust report`, and what a result keeps for it."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from tsclust.io.output import report_sample
from tsclust.io.output.report_sample import read_report_sample
from tsclust.pipeline import report_sampler

from jobs import MPIRUN, random_walks, read_result, tsclust, write_samples

WALKS = random_walks(3000, 12, dtype=np.float64)[:, :, 0]
RUN = "input.path=walks.h5", "cluster.k=4", "cluster.restarts=1"


def stored(folder="results"):
    with h5py.File(f"{folder}/result.h5") as file:
        return read_report_sample(file)[0]


def test_the_page_is_rebuilt_without_the_data(command):
    write_samples("walks.h5", WALKS)
    assert command(*RUN)[0] == 0
    page = Path("results/report.html")
    written = page.read_bytes()
    Path("walks.h5").unlink()
    assert command("report", "results/result.h5", "--html", "again.html")[0] == 0
    assert Path("again.html").read_bytes() == written
    assert command("report", "results", "--html", "results/result.h5")[0] == 2
    assert "is no result" in command("report", "again.html")[2]


def test_a_run_without_the_page_removes_a_stale_one_and_keeps_no_sample(command):
    write_samples("walks.h5", WALKS)
    assert command(*RUN)[0] == command(*RUN, "output.report=false")[0] == 0
    assert not Path("results/report.html").exists()
    assert command("report", "results")[0] == 0
    assert Path("results/report.html").exists() and not len(stored().rows)


@pytest.mark.parametrize(
    "settings",
    [
        ["preprocess.scale=standard"],
        ["preprocess.scale=zscore"],
        ["preprocess.scale=zscore", "input.axes=[time,sample]"],
        ["preprocess.missing=drop"],
    ],
)
def test_the_members_are_a_bounded_sample_as_it_was_read(command, monkeypatch, settings):
    monkeypatch.setattr(report_sampler, "KEPT_VALUES", 20_000)
    monkeypatch.setattr(report_sampler, "BATCH_VALUES", 500)
    walks = WALKS.copy()
    walks[::7, 3] = np.nan if "drop" in settings[0] else 0
    with h5py.File("walks.h5", "w") as file:
        file.create_dataset("samples", data=walks.T if len(settings) > 1 else walks, compression="gzip")
    assert command(*RUN, *settings)[0] == 0
    kept, result = stored(), read_result("results")
    members = kept.members[4]
    assert all(30 <= count <= 70 for count in np.bincount(members.labels))
    assert kept.ids.astype(int).tolist() == kept.rows.tolist() == members.rows.tolist()
    np.testing.assert_allclose(kept.values[:, 0], walks[kept.rows], atol=1e-5)
    assert (members.labels == result["labels"][kept.rows]).all()
    assert (members.distances == result["distances"][kept.rows]).all()
    assert kept.dropped_ids.astype(int).tolist() == np.flatnonzero(result["labels"] < 0)[:60].tolist()


def test_long_series_are_averaged_over_their_known_steps():
    series = np.array([[1, 10, 3, 30, 5, np.nan, np.nan, np.nan, np.nan, np.nan]])
    np.testing.assert_array_equal(
        report_sample.outline(series, 2, 2), [[[2, 5, np.nan], [20, np.nan, np.nan]]]
    )


@pytest.mark.skipif(not MPIRUN, reason="there is no mpirun")
@pytest.mark.parametrize("setting", ["preprocess.scale=standard", "preprocess.missing=drop"])
def test_ranks_and_an_attribute_split_keep_the_same_members(command, setting):
    walks = WALKS.copy()
    walks[::7, 3] = np.nan if "drop" in setting else 0
    write_samples("walks.h5", walks, weights=np.arange(3000) / 7)
    words = "input.path=walks.h5", "input.weight=weights", "cluster.k=[3,4]", "cluster.restarts=1", setting
    assert command(*words)[0] == 0
    job = tsclust(*words, "output.dir=split", "parallel.attribute_split=2", ranks=4)
    assert job.returncode == 0, job.stderr
    np.testing.assert_equal(vars(stored("split")), vars(stored()))
