import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from tsclust.workloads import generate

from jobs import read_result, write_samples

((SAMPLES, CLASSES),) = generate("warped", 60, 32, groups=3)


def summary(folder="results"):
    return json.loads(Path(folder, "summary.json").read_text())


@pytest.mark.parametrize("metric", ["euclidean", "msm", "shape", "consensus"])
def test_a_sweep_keeps_every_model_and_predict_repeats_the_fit(command, metric):
    samples = SAMPLES.copy()
    samples[5, 3] = np.nan
    write_samples("data.h5", samples, ids=[f"p{row}" for row in range(60)])
    job = "input.path=data.h5", f"cluster.metric={metric}", "preprocess.missing=drop", "cluster.restarts=2"
    status, output, _ = command(*job, "cluster.k=2..4", "output.all_distances=true")
    assert status == 0
    assert "<- chosen" in output
    found, result = summary(), read_result("results")
    assert [fit["k"] for fit in found["sweep"]["fits"]] == [2, 3, 4]
    highest = max(found["sweep"]["fits"], key=lambda fit: fit["silhouette"])["k"]
    assert (found["k"], found["sweep"]["highest_silhouette_k"]) == (3, highest)
    assert [cluster["stability"] for cluster in found["clusters"]] == result["stability"].tolist()
    assert found["scores"]["stability"] == pytest.approx(result["stability"].mean())
    assert (found["scores"]["davies_bouldin"] is None) == (
        metric not in found["score_guide"]["davies_bouldin"]["metrics"]
    )
    assert result["centroids"].shape == (found["k"], 32)
    np.testing.assert_array_equal(result["all_distances"].min(axis=1), result["distances"])
    for cluster in found["clusters"]:
        rows = np.flatnonzero(result["labels"] == cluster["cluster"])
        assert cluster["typical"] == f"p{rows[result['distances'][rows].argmin()]}"
        assert cluster["farthest"][0] == f"p{rows[result['distances'][rows].argmax()]}"
        assert cluster["spread"] == pytest.approx(result["distances"][rows].mean())

    assert command("predict", "results", "input.path=data.h5")[0] == 0
    again = read_result("predictions")
    for name in ["labels", "distances"] + ["agreement"] * (metric == "consensus"):
        np.testing.assert_array_equal(again[name], result[name])
    assert summary("predictions")["scores"] == pytest.approx(found["scores"] | {"stability": None})

    assert command("predict", "results", "input.path=data.h5", "cluster.k=4", "output.dir=four")[0] == 0
    assert command(*job, "cluster.k=4", "output.dir=alone")[0] == 0
    assert (read_result("four")["labels"] == read_result("alone")["labels"]).all()
    with h5py.File("results/result.h5") as file:
        assert ("members" in file) == (metric == "consensus")


def test_the_verdicts_of_a_sweep(command):
    write_samples("groups.h5", np.repeat([0, 10, 20, 30, 40], 9) + np.linspace(0, 1, 45))
    assert "at an end of the range" in command("input.path=groups.h5", "cluster.k=[3, 4, 5]")[1]
    assert "at an end" not in command("input.path=groups.h5", "cluster.k=3..7", "output.dir=wide")[1]
    write_samples("noise.h5", np.random.default_rng(0).random((300, 20)))
    assert "no clear groups" in command("input.path=noise.h5", "cluster.k=2..5", "output.dir=noise")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cluster.k=5..2"], "a range such as 2..12"),
        (["cluster.k=2..99999"], "at most 200"),
        (["cluster.k=2..3", "cluster.init=start.npy"], "several numbers"),
        (["cluster.k=2", "cluster.init=start.npy", "cluster.metric=consensus"], "voters"),
        (["cluster.k=2", "cluster.centroid=mean", "cluster.metric=shape"], "no plain mean"),
    ],
)
def test_refusals(command, words, message):
    status, _, errors = command("input.path=data.h5", *words)
    assert status == 2
    assert message in errors
