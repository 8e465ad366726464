"""Features and spectral clustering, as a user meets them."""

import h5py
import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score

import tsclust
from tsclust.clustering import embedded_limits
from tsclust.errors import UserError
from tsclust.estimator.parameters import NAMES, checked
from tsclust.pipeline.runnable import check_runnable

from advice import follow_advice
from jobs import random_walks, same_bits, search_of


def operations(count, length=160, seed=0):
    """Return fast cycles, slow cycles, noise and spikes, at random phases and levels, and their kinds."""
    random = np.random.default_rng(seed)
    kinds, steps = np.arange(count) % 4, np.arange(length)
    phases = random.uniform(0, 2 * np.pi, (count, 1))
    periods = np.where(kinds == 0, 6, 50)[:, None] * random.uniform(0.9, 1.1, (count, 1))
    noise = random.normal(size=(count, length))
    spikes = 6.0 * (random.random((count, length)) < 0.05)
    signals = [np.sin(2 * np.pi * steps / periods + phases)] * 2 + [noise, spikes]
    series = np.choose(kinds[:, None], signals) + 0.2 * random.normal(size=(count, length))
    return (series + random.uniform(0, 50, (count, 1))).astype(np.float32), kinds


@pytest.fixture
def few_landmarks(monkeypatch):
    monkeypatch.setattr(embedded_limits, "MOST_LANDMARKS", 100)


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_features_part_behaviours_whatever_their_phase(method, few_landmarks):
    (samples, kinds), (later, later_kinds) = operations(240), operations(40, 200, seed=1)
    model = tsclust.KMeans(4, metric="features", method=method).fit(samples)
    assert adjusted_rand_score([*kinds, *later_kinds], [*model.labels_, *model.predict(later)]) > 0.95
    assert np.array_equal(model.predict(samples), model.labels_)
    for cluster, curve in enumerate(model.restored_centers_):
        assert (samples[model.labels_ == cluster] == curve).all(axis=1).any()


@pytest.mark.parametrize(("levels", "sizes"), [([0, 5, 10], [1, 1, 1]), ([0, 0, 0], [1, 3, 9])])
def test_features_see_level_and_amplitude(levels, sizes):
    groups = np.arange(300) % 3
    noise = np.random.default_rng(0).normal(size=(300, 80))
    samples = np.array(levels)[groups, None] + np.array(sizes)[groups, None] * noise
    assert adjusted_rand_score(groups, tsclust.KMeans(3, metric="features").fit_predict(samples)) > 0.9


def test_features_take_channels_and_unequal_lengths():
    samples, kinds = operations(120)
    random = np.random.default_rng(0)
    series = [np.column_stack([random.normal(size=160), row])[: random.integers(90, 161)] for row in samples]
    model = tsclust.KMeans(4, metric="features").fit(series)
    assert adjusted_rand_score(kinds, model.labels_) > 0.95
    assert np.array_equal(model.predict(series[:7]), model.labels_[:7])
    assert np.isfinite(model.cluster_centers_).all()
    assert abs(model.cluster_centers_.shape[1] - np.median(list(map(len, series)))) <= 1


def test_spectral_clustering_parts_rings_and_shows_their_means(few_landmarks, monkeypatch):
    monkeypatch.setattr(embedded_limits, "MOST_LANDMARKS", 450)
    points, rings = make_circles(900, noise=0.04, factor=0.5, random_state=0)
    model = tsclust.KMeans([2, 3], method="spectral").fit(points)
    two = tsclust.KMeans(2, method="spectral").fit(points)
    assert adjusted_rand_score(rings, two.labels_) == 1
    assert np.allclose(two.cluster_centers_, [points[two.labels_ == each].mean(axis=0) for each in range(2)])
    assert model.scores_[2]["silhouette"] == pytest.approx(silhouette_score(points, rings))
    assert model.scores_[2]["calinski_harabasz"] == pytest.approx(calinski_harabasz_score(points, rings))
    assert two.transform([[40.0, 40.0]]).min() >= 1 > two.transform(points).min(axis=1).max()


def test_the_nearest_parts_merge_where_the_graph_has_more_than_k():
    for seed in range(3):
        random = np.random.default_rng(seed)
        parts = random.permutation(240) % 4
        points = random.normal(size=(240, 3)) + np.array([0, 30, 1000, 1030])[parts, None]
        assert adjusted_rand_score(parts // 2, tsclust.KMeans(2, method="spectral").fit_predict(points)) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dtw", "msm", "shape", "features"])
def test_a_saved_sweep_gives_the_fitted_samples_their_labels(metric, few_landmarks, tmp_path):
    samples = random_walks(130, 12, shortest=6 if metric == "dtw" else None)
    model = tsclust.KMeans([2, 3], metric=metric, method="spectral", n_init=2).fit(samples)
    model.save(tmp_path / "model.h5")
    loaded = tsclust.load(tmp_path / "model.h5")
    assert np.array_equal(loaded.predict(samples), model.labels_)
    assert np.array_equal(loaded.transform(samples), model.transform(samples))
    assert np.array_equal(loaded.restored_centers_, model.restored_centers_)


def test_a_sweep_stores_its_features_once(tmp_path):
    tsclust.KMeans(range(2, 6), metric="features", n_init=1).fit(random_walks(40, 12)).save(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert len(file["shared_arrays"]) == 1


def finished(search, resumed=None):
    steps = list(search.steps(resumed))
    return search, steps


def test_a_sweep_a_single_fit_and_a_resumed_one_agree(few_landmarks):
    samples = random_walks(150, 20)
    sweep, steps = finished(search_of(samples, [3, 9], metric="features", restarts=2))
    resumed, _ = finished(search_of(samples, [3, 9], metric="features", restarts=2), steps[len(steps) // 2])
    for k in (3, 9):
        single, _ = finished(search_of(samples, k, metric="features", restarts=2))
        assert same_bits(sweep.result(k), single.result()) and same_bits(resumed.result(k), single.result())


def test_samples_without_weight_shape_nothing():
    samples, _ = operations(60)
    weights = np.r_[np.zeros(10), np.ones(60)]
    padded = np.vstack([100 * random_walks(10, 160)[:, :, 0], samples])
    plain = tsclust.KMeans(4, metric="features").fit(samples)
    weighted = tsclust.KMeans(4, metric="features").fit(padded, sample_weight=weights)
    assert adjusted_rand_score(plain.labels_, weighted.labels_[10:]) == 1
    assert weighted.inertia_ == pytest.approx(plain.inertia_)


def test_size_limits_bind():
    model = tsclust.KMeans(3, metric="features", shares="equal").fit(operations(60)[0])
    assert np.bincount(model.labels_).tolist() == [20, 20, 20]


@pytest.mark.parametrize("metric", ["euclidean", "features"])
@pytest.mark.parametrize(("distinct", "length"), [(1, 5), (2, 2), (3, 3), (5, 8)])
def test_as_many_clusters_as_distinct_samples(metric, distinct, length):
    samples = np.tile(random_walks(distinct, length), (3, 1, 1))
    labels = tsclust.KMeans(distinct, metric=metric, method="spectral").fit_predict(samples)
    assert adjusted_rand_score(np.tile(np.arange(distinct), 3), labels) == 1


def test_pairwise_features_are_those_that_a_fit_scores():
    samples, _ = operations(40)
    model = tsclust.KMeans([3, 4], metric="features", random_state=0).fit(samples)
    matrix = tsclust.pairwise(samples, metric="features")
    expected = silhouette_score(matrix, model.labels_, metric="precomputed")
    assert model.scores_[model.n_clusters_]["silhouette"] == pytest.approx(expected)
    assert np.array_equal(tsclust.pairwise(samples, samples[:5], metric="features"), matrix[:, :5])


WALKS = random_walks(220, 6)


@pytest.mark.parametrize(
    ("samples", "settings", "words"),
    [
        (WALKS[:, :1], {"cluster.metric": "features"}, "at least 2"),
        (WALKS[:20], {"cluster.metric": "consensus", "cluster.method": "spectral"}, "needs a distance"),
        (WALKS, {"cluster.method": "spectral", "cluster.k": 201}, "at most 200"),
        (WALKS, {"cluster.metric": "features", "cluster.init": WALKS[:2].tolist()}, "given centroids"),
        (1e-9 * np.eye(3, 8), {"cluster.metric": "features", "cluster.k": 4}, "only 3 distinct"),
    ],
)
def test_a_refusal_has_advice_that_works(samples, settings, words):
    def attempt(chosen):
        parameters = {"n_clusters": 2, "n_init": 1} | {NAMES[key]: value for key, value in chosen.items()}
        return tsclust.KMeans(**parameters).fit(samples)

    assert not any(isinstance(each, UserError) for each in follow_advice(attempt, settings, words))


def test_spectral_clustering_needs_whole_samples():
    settings = checked({"cluster": {"k": 2, "method": "spectral"}, "parallel": {"attribute_split": 2}})
    with pytest.raises(UserError, match="whole on one rank"):
        check_runnable(settings, ranks=2)
