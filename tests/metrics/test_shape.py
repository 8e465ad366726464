import tracemalloc

import numpy as np
import pytest

import tsclust
from tsclust.errors import UserError

import naive
from jobs import fit, metric_of, random_walks


@pytest.mark.parametrize(("length", "channels"), [(2, 1), (31, 1), (100, 1), (17, 3)])
def test_distances_match_the_definition(length, channels):
    samples = random_walks(20, length, channels) * 50 + 1e3
    table = metric_of(samples, metric="shape").to_samples(samples[:3].reshape(3, -1).astype(float))
    expected = [[naive.shape(centroid, sample)[0] for sample in samples] for centroid in samples[:3]]
    np.testing.assert_allclose(table, expected, atol=1e-13)


def test_a_settled_centroid_is_the_leading_eigenvector_of_its_aligned_members():
    random = np.random.default_rng(0)
    samples = np.exp(-((np.arange(50) - random.uniform(15, 35, (30, 1))) ** 2) / 30) + random.normal(
        0, 0.05, (30, 50)
    )
    (centroid,) = fit(samples, 1, metric="shape", restarts=1, tolerance=0.0).model.centroids
    aligned = np.array([naive.shape(centroid, sample)[1][:, 0] for sample in samples])
    leading = np.linalg.svd(aligned - aligned.mean(axis=1, keepdims=True))[2][0]
    assert (centroid.mean(), centroid.std()) == pytest.approx((0, 1))
    assert abs(leading @ centroid) / np.sqrt(50) == pytest.approx(1, abs=1e-6)


def test_shift_level_and_amplitude_do_not_matter_and_flat_series_stay_finite():
    times, random = np.arange(64), np.random.default_rng(0)
    bumps = [np.exp(-((times - at) ** 2) / 8) for at in (20, 26, 33, 40)]
    waves = [np.sin(times + at) for at in range(3)]
    samples = np.array([*bumps, *waves, np.zeros(64), np.zeros(64)]) * random.uniform(
        1, 99, (9, 1)
    ) + random.normal(0, 99, (9, 1))
    result = fit(samples, 3, metric="shape")
    assert result.labels.tolist() == [0] * 4 + [1] * 3 + [2] * 2
    assert np.isfinite(result.model.centroids).all()
    assert result.inertia == pytest.approx(result.distances.sum())
    assert np.isfinite(fit(samples, 2, metric="shape").distances).all()


@pytest.mark.parametrize("seed", range(5))
def test_scaled_copies_are_not_distinct(seed):
    samples = (
        np.repeat(random_walks(2, 30, seed=seed, dtype=np.float64), 5, axis=0)
        * np.arange(1, 11)[:, None, None]
    )
    with pytest.raises(UserError, match="2 distinct samples under this metric"):
        fit(samples, 3, metric="shape")


def test_memory_does_not_follow_rows_times_clusters():
    metric = metric_of(random_walks(3000, 4), metric="shape")
    centroids = metric.as_centroids(metric.block.gather(np.arange(500)))
    metric.table(centroids, slice(2))  # compiling takes memory too
    tracemalloc.start()
    metric.assigner().assign(centroids)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 500 * 8


@pytest.mark.parametrize("start", ["k-means++", "given"])
@pytest.mark.parametrize("channels", [2, 3])
def test_with_channels_the_distances_to_the_centres_give_the_labels(channels, start):
    samples = random_walks(120, 25, channels, dtype=np.float64)
    samples[:, :, 0] = np.random.default_rng(1).standard_normal((120, 25))  # a channel that averages away
    given = {"init": samples[:4] * np.arange(1, channels + 1), "max_iter": 0} if start == "given" else {}
    model = tsclust.KMeans(4, metric="shape", n_init=1, random_state=0, **given).fit(samples)
    distances = tsclust.pairwise(samples, model.cluster_centers_, metric="shape")
    np.testing.assert_allclose(distances, model.transform(samples), atol=1e-12)
    assert (distances.argmin(axis=1) == model.labels_).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("level", [0.3, -1e9])
def test_a_series_that_varies_only_by_rounding_is_flat(level, dtype):
    level = dtype(level)
    noisy = np.where(np.arange(12) % 3 == 0, level, np.nextafter(level, dtype(1)))
    samples = np.array([noisy, noisy[::-1], np.full(12, 5), np.arange(12) % 3 == 0], dtype)
    assert tsclust.pairwise(samples, metric="shape")[0].tolist() == [0, 0, 0, 1]
    assert fit(samples, 2, metric="shape").labels.tolist() == [0, 0, 0, 1]


def test_a_channel_of_rounding_noise_does_not_count():
    samples = np.stack([random_walks(9, 12, dtype=np.float64)[:, :, 0], np.full((9, 12), 0.3)], axis=2)
    expected = tsclust.pairwise(samples[:, :, 0], metric="shape")
    samples[::2, ::3, 1] = 0.1 + 0.2
    np.testing.assert_allclose(tsclust.pairwise(samples, metric="shape"), expected, atol=1e-13)
