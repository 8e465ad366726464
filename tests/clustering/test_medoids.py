import numpy as np
import pytest
from sklearn import metrics

import tsclust
from tsclust import KMeans
from tsclust.errors import UserError

from jobs import fit, random_walks, write_samples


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


@pytest.mark.parametrize("options", [{"metric": "consensus"}, {"metric": "features"}, {"method": "spectral"}])
def test_fits_that_measure_no_distance_to_a_sample_are_refused(options):
    with pytest.raises(UserError, match="medoid"):
        KMeans(2, centroid="medoid", **options).fit(random_walks(30, 24))
