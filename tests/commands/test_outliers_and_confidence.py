"""The flags and the margins in the files of `run` and `predict`."""

import csv
import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from tsclust.commands.checkpoints import Checkpoints

from jobs import read_result, write_samples

JOB = ("input.path=samples.h5", "cluster.k=3", "cluster.restarts=2", "output.report=false")
IS_WILD = np.arange(3000) % 200 == 0


@pytest.fixture(autouse=True)
def samples(command):
    values = np.repeat(np.eye(3, 12) * 10, 1000, 0) + np.random.default_rng(0).normal(size=(3000, 12))
    values[IS_WILD] *= 300
    write_samples("samples.h5", values)
    return values


def columns(folder):
    with Path(folder, "labels.csv").open() as file:
        return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}


def test_outliers_are_flagged_and_counted(command):
    status, output, _ = command(*JOB)
    assert status == 0 and "Flagged 15 outliers: 15 set aside" in output
    assert list(columns("results")) == ["id", "cluster", "distance", "outlier"]
    assert columns("results")["outlier"] == [str(int(flag)) for flag in IS_WILD]
    summary = json.loads(Path("results/summary.json").read_text())
    assert summary["outliers"] == {"flagged": 15, "set_aside": 15}
    assert all(3 < cluster["spread"] < 4 for cluster in summary["clusters"])
    assert "15 fitting no cluster" in command("predict", "results/model.h5", JOB[0])[1]
    scores = json.loads(Path("predictions/summary.json").read_text())["scores"]
    assert scores["davies_bouldin"] == pytest.approx(summary["scores"]["davies_bouldin"], rel=0.05)
    for folder in ("results", "predictions"):
        assert (read_result(folder)["outliers"] == IS_WILD).all()


def test_a_model_without_a_rule_flags_by_its_radii(command, samples):
    write_samples("clean.h5", samples[~IS_WILD])
    assert command(*JOB[1:], "input.path=clean.h5", "preprocess.scale=zscore")[0] == 0
    with h5py.File("results/model.h5", "r+") as file:
        del file["distance_limits"], file["takes_flat"]
    new = samples[1:100].copy()
    new[0], new[1] = 5, np.arange(12)
    write_samples("new.h5", new)
    assert command("predict", "results/model.h5", "input.path=new.h5")[0] == 0
    assert np.flatnonzero(read_result("predictions")["outliers"]).tolist() == [0, 1]


@pytest.mark.parametrize("first", ["auto", "none"])
def test_a_checkpoint_resumes_as_it_began(command, monkeypatch, first):
    assert command(*JOB, f"cluster.outliers={first}", "output.dir=unbroken")[0] == 0
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "_agreed_cause", lambda _: 15)
        assert command(*JOB, f"cluster.outliers={first}")[0] == 75
    status, output, _ = command(*JOB)
    assert status == 0 and "Resuming" in output
    for name in ("centroids", "labels", "outliers"):
        assert read_result("results")[name].tobytes() == read_result("unbroken")[name].tobytes()


def test_the_second_cluster_and_the_margin(command, samples):
    samples[3, 0] = np.nan
    write_samples("samples.h5", samples)
    assert command(*JOB, "preprocess.missing=drop", "output.confidence=true")[0] == 0
    assert command("predict", "results", JOB[0], "output.confidence=true")[0] == 0
    distances = np.linalg.norm(samples[:, None] - read_result("results")["centroids"], axis=2)
    second = np.where(np.arange(3000) == 3, -1, distances.argsort(axis=1)[:, 1])
    nearest, next_nearest, _ = np.sort(distances, axis=1).T
    for folder in ("results", "predictions"):
        result, cells = read_result(folder), columns(folder)
        assert list(cells) == ["id", "cluster", "distance", "outlier", "second", "margin"]
        assert result["second"].tolist() == second.tolist() == list(map(int, cells["second"]))
        np.testing.assert_allclose(result["margin"], 1 - nearest / next_nearest, atol=1e-9)
        np.testing.assert_array_equal([float(cell or "nan") for cell in cells["margin"]], result["margin"])


def test_one_cluster_has_no_second(command):
    assert command(JOB[0], "cluster.k=1", "output.confidence=true")[0] == 0
    assert set(columns("results")["second"]) == {"-1"} and set(columns("results")["margin"]) == {""}


def test_more_wild_samples_than_auto_takes_get_advice_that_works(command, samples):
    samples[1::50] *= 300
    write_samples("wilder.h5", samples)
    job = "input.path=wilder.h5", *JOB[1:]
    (advice,) = re.findall(r"cluster\.outliers=\d+%", command(*job)[1])
    assert "One cluster holds" not in command(*job, advice, "output.dir=again")[1]
    assert read_result("again")["counts"].min() > 900
