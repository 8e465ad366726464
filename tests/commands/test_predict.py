import json
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest
from preparations import SCALES, ragged

from tsclust.io.input import inflating
from tsclust.io.output import row_files
from tsclust.metrics import distance
from tsclust.parallel import threads
from tsclust.pipeline import predict

from jobs import random_walks, read_result, write_samples

FIT = "cluster.k=3", "cluster.restarts=1"


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def customers(path, seed=0, columns=("id", "income", "rooms", "age")):
    random = np.random.default_rng(seed)
    groups = np.arange(60) % 3
    values = (np.array([[2e4, 2, 25], [5e4, 5, 45], [9e4, 3, 70]])[groups]) * random.normal(1, 0.02, (60, 3))
    table = pl.DataFrame(values, ["income", "rooms", "age"]).with_columns(
        id=pl.format("c{}", pl.row_index()), pets=1.5
    )
    table.select(columns).write_csv(path)
    return table


@pytest.fixture
def fitted(command):
    table = customers("fit.csv")
    assert command("input.path=fit.csv", "preprocess.scale=standard", *FIT)[0] == 0
    return table


@pytest.mark.parametrize(
    ("scale", "missing"), list(zip(SCALES, ["drop", "mean", "interpolate"] * 2, strict=True))
)
def test_the_fitted_samples_get_the_fitted_bits_in_any_pieces(command, monkeypatch, scale, missing):
    write_samples("data.h5", ragged(0, 90).astype(np.float32), weights=np.arange(90.0) // 30)
    both = "input.path=data.h5", "input.weight=weights", "output.all_distances=true"
    steps = f"preprocess.scale={scale}", f"preprocess.missing={missing}", "preprocess.length=12"
    assert command(*both, *steps, "preprocess.attribute_weights={0: 3}", *FIT)[0] == 0
    for module, name in (
        (predict, "PIECE_VALUES"),
        (threads, "SMALLEST_PIECE"),
        (row_files, "DENSE_ENTRIES"),
    ):
        monkeypatch.setattr(module, name, 20)
    assert command("predict", "results/result.h5", *both, "parallel.threads=3")[0] == 0
    fit, new = read_result("results"), read_result("predictions")
    assert set(fit) - set(new) == {"history", "stability"}
    for name in ("labels", "distances", "centroids", "counts", "ids", "inertia", "reach", "all_distances"):
        np.testing.assert_array_equal(new[name], fit[name], name)
    assert summary("predictions")["preprocess"] == summary("results")["preprocess"]
    for name in ("labels.csv", "centroids.csv"):
        assert Path("predictions", name).read_text() == Path("results", name).read_text()


def test_ties_go_as_in_the_fit(command):
    np.save("fit.npy", [[-1.0], [1], [1], [1]])
    np.save("middle.npy", [[0.0]])
    winners = set()
    for seed in range(12):
        command(
            "input.path=fit.npy",
            "cluster.k=2",
            f"cluster.seed={seed}",
            "cluster.restarts=1",
            f"output.dir={seed}",
        )
        command("predict", seed, "input.path=middle.npy", "output.overwrite=true")
        winners.add(first := read_result(str(seed))["tie_order"][0])
        assert read_result("predictions")["labels"].tolist() == [first]
    assert winners == {0, 1}


def test_all_distances_are_true_and_a_dropped_sample_has_none(command, monkeypatch):
    samples = np.random.default_rng(0).normal(size=(200, 4))
    samples[[0, 70, 199], 1] = np.nan
    np.save("data.npy", samples)
    monkeypatch.setattr(distance, "TABLE_ENTRIES", 1)
    _, said, _ = command("input.path=data.npy", "preprocess.missing=drop", "output.all_distances=true", *FIT)
    found = read_result("results")
    np.testing.assert_allclose(
        found["all_distances"], np.linalg.norm(samples[:, None] - found["centroids"], axis=2)
    )
    assert np.flatnonzero(found["labels"] == -1).tolist() == [0, 70, 199] and found["counts"].sum() == 197
    assert Path("results/labels.csv").read_text().splitlines()[1] == "0,-1,,0"
    assert "Dropped 3 samples" in said and summary("results")["preprocess"]["dropped_samples"] == 3


def test_attributes_are_matched_by_name(command, fitted):
    customers("new.csv", 1, ("age", "pets", "id", "rooms", "income"))
    assert command("predict", "results", "input.path=new.csv")[0] == 0
    assert read_result("predictions")["labels"].tolist() == read_result("results")["labels"].tolist()
    customers("new.csv", 1, ("id", "rooms", "income"))
    status, _, error = command("predict", "results", "input.path=new.csv")
    assert status == 2 and "age" in error


def test_an_unused_cluster_is_counted_and_the_shift_is_reported(command, fitted):
    fitted.filter(pl.col("age") < 60).with_columns(pl.col("rooms") + 1).write_csv("new.csv")
    _, said, _ = command("predict", "results", "input.path=new.csv")
    found, new = summary("predictions"), read_result("predictions")
    shift = found["against_fit"]
    assert found["counts"] == [20, 20, 0] and shift["mean_distances"][2][1] is None
    assert shift["shares"] == [[1 / 3, 0.5], [1 / 3, 0.5], [1 / 3, 0]] and shift["beyond_reach"] == 40
    assert shift["mean_distance"] == pytest.approx(
        [read_result("results")["distances"].mean(), new["distances"].mean()]
    )
    assert "moved by 33.3%" in said


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("preprocess.scale=minmax", "was fitted with standard"),
        ("preprocess.length=5", "was fitted with none"),
        ("preprocess.attribute_weights={age: 2}", "attribute_weights is"),
        ("preprocess.missing=mean", "needs the means"),
        ("cluster.k=4", "cluster.k is 4, but results/result.h5 was fitted with 3"),
        ("output.dir=results", "would replace it"),
    ],
)
def test_settings_against_the_model_are_refused(command, fitted, word, message):
    status, _, error = command("predict", "results/result.h5", "input.path=fit.csv", word)
    assert status == 2 and message in error


def test_the_settings_of_the_fit_may_be_given_again(command, fitted):
    words = "input.path=fit.csv", "preprocess.scale=standard", "cluster.seed=5", *FIT
    assert command("predict", "results", *words)[0] == 0


def test_new_gaps_are_named_and_may_be_dropped(command, fitted, monkeypatch):
    monkeypatch.setattr(predict, "PIECE_VALUES", 9)
    fitted.with_columns(age=pl.when(pl.row_index() < 57).then("age")).write_csv("new.csv")
    status, _, error = command("predict", "results", "input.path=new.csv")
    assert status == 2 and "(id c57), attribute age is NaN" in error
    assert command("predict", "results", "input.path=new.csv", "preprocess.missing=drop")[0] == 0
    assert read_result("predictions")["labels"][-4:].tolist() == [2, -1, -1, -1]


def test_other_data_replaces_a_prediction_only_when_asked(command, fitted):
    customers("new.csv", 1)
    statuses = [command("predict", "results", f"input.path={name}.csv")[0] for name in ("fit", "fit", "new")]
    assert statuses == [0, 0, 2]


def test_a_wrong_shape_or_a_file_that_is_no_result_is_refused(command, fitted):
    write_samples("wide.h5", np.ones((2, 4)))
    assert "fitted on 3 values" in command("predict", "results", "input.path=wide.h5")[2]
    assert "is no tsclust result" in command("predict", "wide.h5", "input.path=wide.h5")[2]
    assert "cannot be read" in command("predict", "absent.h5", "input.path=wide.h5")[2]


def test_the_alignment_carries_over_and_another_time_step_is_refused(command):
    def write(path, starts, stride):
        rows = [
            f"p{n},{start + stride * day},{n % 3 + day}" for n, start in enumerate(starts) for day in range(4)
        ]
        Path(path).write_text("\n".join(["patient,day,count", *rows]))

    write("fit.csv", [1, 5, 9], 1)
    write("new.csv", [30, 2, 11], 1)
    assert command("input.path=fit.csv", "input.align=first", *FIT)[0] == 0
    assert command("predict", "results", "input.path=new.csv")[0] == 0
    assert read_result("predictions")["distances"].tolist() == [0, 0, 0]
    for name, step in (("fit", 1), ("new", 2)):
        write_samples(f"{name}.h5", np.eye(4), times=np.arange(4) * step)
    with h5py.File("new.h5", "a") as file:
        file["times"].attrs["units"] = "days since 2020-01-01"
    command("input.path=fit.h5", "output.dir=daily", *FIT)
    assert "2 times as far apart" in command("predict", "daily", "input.path=new.h5", "output.dir=other")[2]


def test_under_dtw_new_series_may_be_longer_or_shorter(command):
    def save(path, *rows):
        np.save(path, [row + [np.nan] * (max(map(len, rows)) - len(row)) for row in rows])

    save("fit.npy", [0, 1, 0], [0, 0, 1, 1, 0], [9, 8], [9, 9, 8, 8])
    words = "cluster.metric=dtw", "cluster.k=2", "preprocess.scale=standard", "preprocess.missing=mean"
    command("input.path=fit.npy", *words, "preprocess.attribute_weights={0: 4}")
    fit = read_result("results")
    command("predict", "results", "input.path=fit.npy")
    assert read_result("predictions")["distances"].tolist() == fit["distances"].tolist()
    for rows in ([[9, 9, 9, 9, 8, 8, np.nan, 8], [0, 0, 0, 1, 1, 0, 0]], [[9.0], [0.0]]):
        save("new.npy", *rows)
        command(
            "predict", "results", "input.path=new.npy", "output.overwrite=true", "output.all_distances=true"
        )
        new = read_result("predictions")
        assert new["labels"].tolist() == [1, 0]
        assert new["all_distances"].min(axis=1).tolist() == new["distances"].tolist()
    assert "fitted with 20%" in command("predict", "results", "input.path=new.npy", "cluster.window=1")[2]
    assert command("input.path=new.npy", *words, "cluster.init=results/result.h5", "output.dir=refit")[0] == 0
    assert read_result("refit")["labels"].tolist() == [1, 0]


@pytest.mark.parametrize("metric", ["euclidean", "dtw"])
def test_a_batch_in_which_every_sample_is_dropped_is_no_error(command, metric):
    np.save("fit.npy", np.eye(4))
    np.save("new.npy", np.full((2, 4), np.nan))
    steps = "preprocess.missing=drop", "preprocess.scale=zscore", "preprocess.length=5"
    command("input.path=fit.npy", f"cluster.metric={metric}", *steps, *FIT)
    assert command("predict", "results", "input.path=new.npy", "output.all_distances=true")[0] == 0
    new = read_result("predictions")
    assert new["labels"].tolist() == [-1, -1] and np.isnan(new["all_distances"]).all()


@pytest.mark.parametrize("metric", ["msm", "shape", "consensus"])
def test_every_metric_predicts_its_fit(command, monkeypatch, metric):
    samples = np.random.default_rng(0).normal(size=(30, 16)).cumsum(axis=1)
    samples[4, 4] = np.nan
    np.save("data.npy", samples)
    both = "input.path=data.npy", "output.all_distances=true"
    steps = "preprocess.missing=drop", "preprocess.scale=zscore"
    assert command(*both, *steps, f"cluster.metric={metric}", "cluster.k=2..3", "cluster.restarts=1")[0] == 0
    monkeypatch.setattr(predict, "PIECE_VALUES", 100)
    assert command("predict", "results", *both)[0] == 0
    fit, new = read_result("results"), read_result("predictions")
    for name in ("labels", "distances", "all_distances"):
        np.testing.assert_array_equal(new[name], fit[name], name)


def test_scores_from_a_sample_compare_with_the_fits(command):
    np.save("a.npy", random_walks(9000, 6))
    assert command("input.path=a.npy", "cluster.k=5", "cluster.restarts=1")[0] == 0
    assert command("predict", "results", "input.path=a.npy")[0] == 0
    fitted, predicted = (
        json.loads(Path(folder, "summary.json").read_text())["scores"]
        for folder in ("results", "predictions")
    )
    assert predicted["silhouette_samples"] < 3000
    assert predicted["calinski_harabasz"] == pytest.approx(fitted["calinski_harabasz"], rel=0.1)


def test_chunks_that_span_all_samples_are_not_unpacked_for_each_piece(command, monkeypatch):
    with h5py.File("data.h5", "w") as file:
        values = np.random.default_rng(0).random((3000, 12))
        file.create_dataset("samples", data=values, chunks=(3000, 1), compression="gzip")
    assert command("input.path=data.h5", *FIT)[0] == 0
    for module, name in (
        (predict, "PIECE_VALUES"),
        (threads, "SMALLEST_PIECE"),
        (inflating, "SMALLEST_CHUNK"),
    ):
        monkeypatch.setattr(module, name, 20)
    corners, inflated = [], inflating.Inflater._inflated
    monkeypatch.setattr(inflating.Inflater, "_inflated", lambda *at: corners.append(at[1]) or inflated(*at))
    assert command("predict", "results/result.h5", "input.path=data.h5", "parallel.threads=3")[0] == 0
    np.testing.assert_array_equal(read_result("predictions")["labels"], read_result("results")["labels"])
    assert 12 <= len(corners) <= 4 * 12  # for the labels, the scores, the report and the representatives
