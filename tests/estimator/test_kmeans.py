import inspect
import pickle
import re
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tsclust import KMeans, UserError
from tsclust.estimator.parameters import NAMES, settings_from
from tsclust.settings import ClusterSettings, PreprocessSettings, declarations

from jobs import PROJECT, python, random_walks, read_result, write_samples

WALKS = random_walks(60, 24, dtype=np.float64)[:, :, 0]
GAPPY = np.where(
    (np.arange(WALKS.size) % 97 == 5).reshape(WALKS.shape) & (np.arange(24) % 23 > 0), np.nan, WALKS
)
WEIGHTS = np.arange(60) % 4 / 2
# scikit-learn excuses its own KMeans from this one: the seeding draws other samples.
EXCUSED = {"check_sample_weight_equivalence_on_dense_data": "weights are not repeated samples"}


@parametrize_with_checks([KMeans()], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("samples", "parameters"),
    [
        (WALKS, {"random_state": 3, "n_init": 2, "init": "random"}),
        (WALKS.astype(np.float32), {"n_clusters": [2, 3, 5], "scale": "robust", "attribute_weights": {2: 4}}),
        (GAPPY, {"missing": "drop", "transformation": "derivative"}),
        (GAPPY, {"missing": "interpolate", "length": 10, "scale": "zscore"}),
        (WALKS, {"shares": [1, 2, 3]}),
        (random_walks(40, 16, channels=2, shortest=9), {"metric": "dtw", "window": 3, "n_init": 2}),
        (random_walks(40, 16), {"metric": "msm", "msm_cost": 0.5, "n_init": 1}),
        (WALKS, {"metric": "shape", "n_init": 1}),
        (random_walks(30, 16), {"metric": "consensus"}),
    ],
)
def test_the_command_gives_the_same_bits(command, samples, parameters):
    weights, parameters = WEIGHTS[: len(samples)], {"n_clusters": 3} | parameters
    write_samples("samples.h5", samples, weights=weights)
    keys = {name: key for key, name in NAMES.items()}
    words = "input.path=samples.h5", "input.weight=weights", "output.all_distances=true"
    assert command("run", *words, *(f"{keys[name]}={value}" for name, value in parameters.items()))[0] == 0
    result, model = read_result("results"), KMeans(**parameters).fit(samples, sample_weight=weights)
    assert model.cluster_centers_.tobytes() == result["centroids"].tobytes()
    assert model.cluster_centers_.shape == result["centroids"].shape
    assert (model.inertia_, model.n_iter_) == (result["inertia"], result["iterations"])
    np.testing.assert_array_equal(model.labels_, result["labels"])
    np.testing.assert_array_equal(model.distances_, result["distances"])
    np.testing.assert_array_equal(model.transform(samples), result["all_distances"])
    assert model.predict([]).shape == (0,)
    if "shares" not in parameters:
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(samples), model.labels_)
        assert model.score(samples, sample_weight=weights) == -model.inertia_


def test_a_given_start_agrees_with_scikit_learn():
    ours, theirs = (
        kind.fit(WALKS, sample_weight=WEIGHTS + 1)
        for kind in (KMeans(4, init=WALKS[:4]), cluster.KMeans(4, init=WALKS[:4], tol=0))
    )
    np.testing.assert_array_equal(ours.predict(-WALKS), theirs.predict(-WALKS))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_allclose(ours.transform(-WALKS), theirs.transform(-WALKS))
    assert ours.score(-WALKS) == pytest.approx(theirs.score(-WALKS))


def test_a_sweep_keeps_every_k_with_its_scores():
    model = KMeans(range(2, 6)).fit(WALKS)
    assert model.n_clusters_ == max(model.scores_, key=lambda k: model.scores_[k]["silhouette"])
    for k, scores in model.scores_.items():
        single = KMeans(k).fit(WALKS)
        assert (single.scores_, single.inertia_) == ({}, scores["inertia"])
        assert scores["silhouette"] == pytest.approx(metrics.silhouette_score(WALKS, single.labels_))
        np.testing.assert_array_equal(model.with_k(k).predict(WALKS), single.labels_)
    with pytest.raises(UserError, match="no k=9, only 2, 3, 4, 5"):
        model.with_k(9)


def test_restored_centroids_are_in_the_inputs_units():
    model = KMeans(scale="standard").fit(WALKS)
    means = [WALKS[model.labels_ == label].mean(axis=0) for label in range(3)]
    np.testing.assert_allclose(model.restored_centers_, means)


def test_pipelines_and_searches():
    frame = pd.DataFrame(WALKS).add_prefix("week")
    pipeline = make_pipeline(StandardScaler(), KMeans(4)).set_output(transform="pandas")
    labels = clone(pipeline).fit_predict(frame, kmeans__sample_weight=WEIGHTS)
    distances = pipeline.fit_transform(frame, kmeans__sample_weight=WEIGHTS)
    assert distances.idxmin(axis=1).tolist() == [f"kmeans{label}" for label in labels]
    assert GridSearchCV(KMeans(), {"n_clusters": np.array([1, 4])}, cv=2).fit(WALKS).best_params_ == {
        "n_clusters": 4
    }


def test_a_generator_or_none_draws_the_seed():
    def inertia(random_state):
        return KMeans(9, n_init=1, max_iter=0, random_state=random_state).fit(WALKS).inertia_

    for kind in (np.random.RandomState, np.random.default_rng):
        assert inertia(kind(1)) == inertia(kind(1)) != inertia(kind(2))
    assert len({inertia(None) for _ in range(4)}) > 1


def test_every_setting_is_a_parameter_with_its_default_and_help():
    keys = [key for key in declarations() if key.startswith(("cluster.", "preprocess."))]
    assert (
        {NAMES[key] for key in keys}
        <= set(NAMES.values())
        == inspect.signature(KMeans).parameters.keys() - {"verbose"}
    )
    chosen = settings_from(KMeans(2).get_params())
    assert (chosen.cluster, chosen.preprocess) == (ClusterSettings(k=2), PreprocessSettings())
    assert all(f"\n{name} : " in KMeans.__doc__ for name in NAMES.values())


@pytest.mark.parametrize(
    ("parameters", "samples", "message"),
    [
        ({"n_init": 0}, WALKS, "n_init takes 'auto' or a whole number from 1 to 100,000, not 0."),
        ({"window": 0.5}, WALKS, "window takes whole time steps, or a percentage such as '10%', not 0.5."),
        ({"window": "101%"}, WALKS, "not '101%'."),
        ({"n_clusters": range(2, 10**12)}, WALKS, "a range such as range(2, 13)"),
        ({"n_clusters": 61}, WALKS, "n_clusters is 61, but the data has only 60 distinct samples."),
        ({"init": WALKS[:2]}, WALKS, "init holds an array of shape (2, 24)"),
        ({"init": "kmeans++"}, WALKS, "init: there is no file kmeans++."),
        ({"threads": -1}, WALKS, "threads takes 'auto' or"),
        ({"transformation": "log1p"}, WALKS, "log1p needs values above -1"),
        ({}, GAPPY, "X[0, 5] is NaN, a gap. Set missing='interpolate'"),
        ({}, [[1, 2, 3], [1, 2], [3, 4, 5]], "length 2, not 3. Set metric='dtw'"),
        ({}, [[1, 2, 3], [1, 2], [3, 4, 5]], "X[1, 2] is NaN"),
        ({}, [[np.nan, 2], [1, 2], [3, 4]], "X[0, 0] is NaN, a gap at the start"),
        ({"missing": "drop"}, [[np.nan, 2]] * 3, "time step 0 has no value in any sample"),
    ],
)
def test_messages_use_the_python_names(parameters, samples, message):
    with pytest.raises(UserError) as caught:
        KMeans(**parameters).fit(samples)
    assert message in str(caught.value)
    assert not any(key in str(caught.value) for key in declarations())


def test_threads_change_no_bit_and_end_with_the_call():
    samples, before = random_walks(4000, 200, dtype=np.float64), threading.enumerate()
    one, three = (KMeans(20, n_init=1, threads=threads).fit(samples) for threads in (1, 3))
    assert one.cluster_centers_.tobytes() == three.cluster_centers_.tobytes()
    assert set(threading.enumerate()) <= set(before)


def test_the_import_loads_nothing_and_a_fit_starts_no_mpi():
    script = """
import os, sys
os.environ.pop("OPENBLAS_NUM_THREADS", None)
before = dict(os.environ)
import tsclust
assert not {"numpy", "numba", "pydantic", "sklearn"} & set(sys.modules) and os.environ == before
sys.modules["mpi4py"] = None
print(tsclust.KMeans(2).fit_predict([[0.0], [1], [9]]))
assert not any("THREADS" in name for name in set(os.environ) - set(before))
"""
    done = python("-c", script)
    assert done.stdout == "[0 0 1]\n", done.stderr


def test_the_manuals_examples_run(tmp_path):
    script = "".join(re.findall(r"```python\n(.*?)```", (PROJECT / "docs/python.md").read_text(), re.DOTALL))
    done = python("-c", script, cwd=tmp_path)
    assert (tmp_path / "model.h5").exists() and done.returncode == 0, done.stderr


@pytest.mark.parametrize(("width", "k"), [(3, 2), (60, 40)])  # every pair is computed; pairs are estimated
@pytest.mark.parametrize("bad", [np.nan, -np.inf, 2e100])
def test_predict_names_a_bad_value_wherever_it_lies(width, k, bad):
    values = np.random.default_rng(0).standard_normal((3001, width))
    model = KMeans(k, n_init=1, max_iter=2).fit(values)
    values[3000, 2] = bad
    with pytest.raises(ValueError, match=r"X\[3000, 2\] is"):
        model.predict(values)
    values[3000, 2] = 9e99
    assert (model.predict(values)[:-1] == model.labels_[:-1]).all()


def test_the_score_counts_the_outliers_that_the_inertia_omits():
    samples = np.random.default_rng(0).normal(size=(200, 4))
    samples[7] = 1000
    model = KMeans(2).fit(samples)
    costs = np.square(samples[:, None] - model.cluster_centers_).sum(axis=2).min(axis=1)
    assert model.score(samples) == pytest.approx(-costs.sum())
    assert model.inertia_ == pytest.approx(np.delete(costs, 7).sum())
