import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from tsclust import KMeans, UserError, load

from jobs import random_walks, read_result, write_samples

WALKS = random_walks(40, 12)


@pytest.mark.parametrize(
    "parameters",
    [
        {"scale": "minmax", "attribute_weights": {1: 2}},
        {"n_clusters": [2, 4], "metric": "dtw"},
        {"metric": "consensus"},
    ],
)
def test_load_and_the_predict_command_read_a_saved_model(command, parameters):
    model = KMeans(**parameters).fit(WALKS)
    model.save("models/walks.h5")
    loaded = load("models/walks.h5")
    assert (loaded.inertia_, loaded.scores_) == (model.inertia_, model.scores_)
    np.testing.assert_array_equal(loaded.labels_, model.labels_)
    np.testing.assert_array_equal(loaded.transform(-WALKS), model.transform(-WALKS))
    assert clone(loaded).fit(WALKS).cluster_centers_.tobytes() == model.cluster_centers_.tobytes()
    assert command("predict", "models/walks.h5", f"input.path={write_samples('new.h5', -WALKS)}")[0] == 0
    np.testing.assert_array_equal(read_result("predictions")["labels"], model.predict(-WALKS))


def test_a_runs_result_loads_with_its_ids_and_starts_a_fit(command):
    frame = pd.DataFrame(WALKS[:, :3, 0], [f"客户{row}" for row in range(40)], ["age", "cars", "debt"], float)
    frame.to_csv("table.csv", index_label="id")
    assert command("run", "input.path=table.csv", "cluster.k=2..4", "preprocess.scale=standard")[0] == 0
    load("results").save("copy.h5")
    model = load("copy.h5")
    assert (model.ids_.tolist(), model.scale) == (frame.index.tolist(), "standard")
    np.testing.assert_array_equal(model.predict(frame.iloc[:, ::-1]), read_result("results")["labels"])
    refit = KMeans(model.n_clusters_, init="copy.h5", scale="standard").fit(frame.iloc[:, ::-1])
    np.testing.assert_array_equal(refit.labels_, model.labels_)


def contents(path):
    """Return every dataset and attribute of a file, by its path."""
    found = {}

    def visit(name, item):
        found.update({f"{name}@{key}": np.asarray(value) for key, value in item.attrs.items()})
        if isinstance(item, h5py.Dataset):
            found[name] = np.asarray(item[()])

    with h5py.File(path) as file:
        visit("", file)
        file.visititems(visit)
    return {name: repr(value.tolist()) for name, value in found.items()}


@pytest.mark.parametrize(
    "words",
    [
        ("input.path=grid.npy", "input.axes=[sample,sample,time]", "input.period=6", "cluster.k=2..3"),
        ("input.path=table.csv", "cluster.k=2", "input.categories=kind", "output.describe=note"),
        ("predict", "fitted.h5", "input.path=table.csv"),
    ],
    ids=["periods of a map", "table", "prediction"],
)
def test_a_loaded_result_is_saved_whole(command, words):
    np.save("grid.npy", WALKS.reshape(5, 8, 12))
    frame = pd.DataFrame(WALKS[:, :3, 0], columns=["age", "cars", "debt"])
    KMeans(2).fit(frame).save("fitted.h5")
    frame.assign(kind=list("ab" * 20), note=list("wxyz" * 10)).to_csv("table.csv", index_label="id")
    assert command(*words, "output.dir=.", "output.all_distances=true", "output.confidence=true")[0] == 0
    with h5py.File("result.h5", "r+") as file:
        file["mine"] = [1, 2]
        file.attrs["note"] = "kept"
    before, model = contents("result.h5"), load("result.h5")
    for _ in range(2):
        model.save("result.h5")
        assert contents("result.h5") == before
    without_report = {name: value for name, value in before.items() if not name.startswith("report")}
    model.save("copy.h5")
    assert contents("copy.h5") == without_report != before
    labels = pd.read_csv("labels.csv", index_col="id", dtype={"id": str, "series": str, "period": str})
    pd.testing.assert_frame_equal(model.to_frame(), labels, check_dtype=False, check_index_type=False)
    pickle.loads(pickle.dumps(model)).save("result.h5")
    assert contents("result.h5") == before
    KMeans(2, random_state=1).fit(frame).save("result.h5")
    model.save("late.h5")
    assert without_report.keys() - contents("late.h5").keys() == {"all_distances", "mine", "@note"}


@pytest.mark.parametrize("folder", ["scaled-sweep", "consensus"])
def test_a_result_of_the_first_release_is_saved_whole(tmp_path, folder):
    path = shutil.copy(Path(__file__).parents[1] / "io/output/version1" / folder / "result.h5", tmp_path)
    before = contents(path)
    load(path).save(path)
    after = contents(path)
    assert [name for name in before if after.get(name) != before[name]] in ([], ["@tsclust_version"])


def test_another_k_is_saved_without_samples(tmp_path):
    KMeans([2, 9]).fit(WALKS).save(tmp_path / "sweep.h5")
    sweep = load(tmp_path / "sweep.h5")
    sweep.with_k(k := 11 - sweep.n_clusters_).save(tmp_path / "model.h5")
    loaded = load(tmp_path / "model.h5")
    assert (loaded.n_clusters, len(loaded.labels_)) == (k, 0)
    np.testing.assert_array_equal(loaded.predict(WALKS), KMeans(k).fit_predict(WALKS))


def test_only_a_result_is_replaced(tmp_path):
    model, path = KMeans(init=WALKS[:3]).fit(WALKS), write_samples(tmp_path / "samples.h5", WALKS)
    before = path.read_bytes()
    for refused in (model.save, load):
        with pytest.raises(UserError, match=r"is no (tsclust )?result"):
            refused(path)
    assert path.read_bytes() == before
    KMeans(2).fit(WALKS).save(tmp_path / "model.h5")
    model.save(tmp_path / "model.h5")
    assert load(tmp_path / "model.h5").get_params() == KMeans(3).get_params()
