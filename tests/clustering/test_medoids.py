import numpy as np
import pytest
from sklearn import metrics

import tsclust
from tsclust import KMeans

from jobs import block_of, fit, random_walks, read_result, same_bits, search_of, write_samples


@pytest.mark.parametrize(
    ("metric", "shortest"), [("euclidean", None), ("cosine", None), ("shape", None), ("dtw", 8), ("msm", 8)]
)
def test_a_medoid_is_the_member_with_the_least_weighted_sum_of_distances(metric, shortest, tmp_path):
    samples = random_walks(50, 12, shortest=shortest, dtype=np.float64)[:, :, 0]
    weights = np.random.default_rng(0).integers(4, size=50)
    options = {"metric": metric, "window": 3}
    model = KMeans(3, centroid="medoid", n_init=2, **options).fit(samples, sample_weight=weights)
    matrix = tsclust.pairwise(samples, samples, **options)
    medoids = []
    for cluster in range(3):
        members = np.flatnonzero((model.labels_ == cluster) & (weights > 0))
        sums = matrix[np.ix_(members, members)] @ weights[members]
        medoids.append(members[model.distances_[members].argmin()])
        assert sums[members == medoids[-1]] == pytest.approx(sums.min())
    if metric not in ("cosine", "shape"):
        np.testing.assert_array_equal(model.cluster_centers_, samples[medoids])
    assert model.inertia_ == pytest.approx(matrix[:, medoids].min(axis=1) @ weights)
    model.save(tmp_path / "model.h5")
    loaded = tsclust.load(tmp_path / "model.h5")
    assert loaded.score(samples, sample_weight=weights) == pytest.approx(-model.inertia_)
    np.testing.assert_allclose(loaded.transform(samples), matrix[:, medoids], atol=1e-6)
    assert np.array_equal(loaded.predict(samples), model.labels_)


def test_the_medoid_of_a_large_cluster_is_a_sample_near_the_best():
    samples = np.random.default_rng(0).lognormal(size=(9000, 3))
    found = fit(samples, 1, centroid="medoid", restarts=1)
    assert (samples == found.model.centroids[0]).all(axis=1).any()
    central = samples[np.argsort(np.abs(samples - 1.2).sum(axis=1))[:200]]
    assert found.inertia < 1.005 * metrics.pairwise_distances(central, samples).sum(axis=1).min()


def test_size_limits_hold_and_the_indices_are_about_the_means():
    samples = random_walks(60, 5, dtype=np.float64)[:, :, 0]
    model = KMeans(3, centroid="medoid", shares="equal", stability=2, n_init=1).fit(samples)
    assert np.bincount(model.labels_).tolist() == [20] * 3
    expected = metrics.calinski_harabasz_score(samples, model.labels_)
    assert model.scores_[3]["calinski_harabasz"] == pytest.approx(expected)


def test_the_commands_take_medoids_of_unequal_lengths(command):
    write_samples("data.h5", random_walks(30, 12, shortest=8))
    words = "cluster.k=2..3", "cluster.metric=dtw", "cluster.centroid=medoid", "cluster.stability=2"
    assert command("input.path=data.h5", *words, "cluster.restarts=1")[0] == 0
    assert command("predict", "results", "input.path=data.h5")[0] == 0


INDIRECT = {
    "consensus": ({"metric": "consensus"}, None),
    "features": ({"metric": "features"}, 18),
    "features-kmeans": ({"metric": "features", "method": "kmeans"}, None),
    "spectral": ({"method": "spectral"}, None),
    "spectral-dtw": ({"metric": "dtw", "method": "spectral"}, 18),
}


@pytest.mark.parametrize("name", INDIRECT)
def test_the_medoid_among_points_or_ballots_is_shown_as_its_sample(name, tmp_path):
    options, shortest = INDIRECT[name]
    samples = random_walks(40, 24, shortest=shortest, dtype=np.float64)[:, :, 0]
    found = fit(samples, 3, centroid="medoid", restarts=2, **options)
    metric = found.model.metric_on(block_of(samples))
    points = metric.as_centroids(metric.block.gather(np.arange(40)))
    matrix = np.linalg.norm(points[:, None] - points, axis=2)
    for cluster, centroid in enumerate(found.model.centroids):
        (row,) = [row for row in range(40) if np.array_equal(samples[row], centroid, equal_nan=True)]
        members = found.labels == cluster
        assert matrix[row, members].sum() == pytest.approx(matrix[members][:, members].sum(axis=1).min())
        np.testing.assert_allclose(found.distances[members], matrix[row, members], atol=1e-6)
    assert found.inertia == pytest.approx(found.distances.sum())
    assert (found.agreement is not None) == (name == "consensus")

    model = KMeans(3, centroid="medoid", n_init=2, outliers="none", **options).fit(samples)
    model.save(tmp_path / "model.h5")
    loaded = tsclust.load(tmp_path / "model.h5")
    np.testing.assert_array_equal(loaded.restored_centers_, found.model.centroids)
    assert np.array_equal(loaded.predict(samples), found.labels)
    assert loaded.score(samples) == pytest.approx(-found.inertia)


@pytest.mark.parametrize("name", ["dtw", "consensus", "features"])
def test_a_resumed_fit_has_the_same_bits(name):
    samples = random_walks(30, 24, shortest=None if name == "consensus" else 18)
    options = {"metric": name, "centroid": "medoid", "restarts": 2}
    unbroken = search_of(samples, 4, **options)
    steps = list(unbroken.steps())
    for step in steps[len(steps) * 3 // 4], steps[-2]:
        resumed = search_of(samples, 4, **options)
        list(resumed.steps(step))
        assert same_bits(resumed.result(), unbroken.result())


@pytest.mark.parametrize("name", ["dtw", "consensus", "features"])
def test_a_streamed_job_that_is_stopped_and_resumed_has_the_same_result(name, command, monkeypatch):
    write_samples("data.h5", random_walks(40, 24, shortest=18 if name in ("dtw", "features") else None))
    job = "input.path=data.h5", "cluster.k=3", f"cluster.metric={name}", "cluster.centroid=medoid"
    job += "cluster.restarts=1", "cluster.stability=1"
    assert command(*job, "output.dir=held")[0] == 0
    monkeypatch.setattr("tsclust.parallel.memory.MemoryEstimate.fit_in", lambda *_: False)
    for _ in range(2):
        assert command(*job, "output.dir=streamed", "checkpoint.time_limit=0")[0] == 75
    status, said, _ = command(*job, "output.dir=streamed")
    assert status == 0 and "Resuming" in said
    held, streamed = read_result("held"), read_result("streamed")
    for key in "centroids", "labels", "distances":
        np.testing.assert_array_equal(held[key], streamed[key])
    assert command("predict", "held", "input.path=data.h5", "output.dir=new")[0] == 0
    assert np.array_equal(read_result("new")["labels"], held["labels"])
