import numpy as np
import pytest

from tsclust.metrics.euclidean.bounds import EPOCHS

import naive
from jobs import metric_of

HARD = {
    "plain": lambda x, random: x,
    "large offset": lambda x, random: x + 1e5,
    "huge": lambda x, random: x * 1e35,
    "tiny": lambda x, random: x * 1e-36,
    "mixed scales": lambda x, random: x * 10.0 ** random.integers(-6, 7, x.shape[1]),
    "heavy tails": lambda x, random: x / random.random((len(x), 1)) ** 6,
    "a sentinel": lambda x, random: np.where(random.random(x.shape) < 0.002, 9.97e36, x),
    "tight far groups": lambda x, random: 1e-3 * x + 1e3 * random.integers(3, size=(len(x), 1)),
    "a lattice with ties": lambda x, random: np.round(x),
}


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("width", "k"), [(1, 3), (2, 150), (33, 130), (131, 40), (600, 11)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_filter_and_bounds_never_change_a_label(kind, width, k, dtype):
    random = np.random.default_rng(width)
    samples = HARD[kind](random.standard_normal((333, width)), random).astype(dtype)
    metric, centroids = metric_of(samples), samples[:k].astype(np.float64)
    for pull in (0.3, 0.02, 0.001, 0.0):
        table = metric.table(centroids, slice(None))
        np.testing.assert_allclose(table.T, naive.squared_distances(samples, centroids), rtol=1e-13)
        assert (metric.assign(centroids) == table.argmin(axis=0)).all()
        limits = np.median(table, axis=0)
        assert (metric.table(centroids, slice(None), limits) == np.minimum(table, limits)).all()
        centroids = centroids + pull * (samples[random.integers(len(samples), size=k)] - centroids)


def test_rounding_that_all_leans_one_way_stays_within_the_margin():
    # Every element of a constant vector rounds alike, which is the worst case of the int16 product.
    samples = np.linspace(-1, 1, 2001)[:, None] * np.ones(523)
    centroids = np.array([0.5, 0.5004, 0.5008])[:, None] * np.ones(523) + 1e-4 * np.eye(3, 523)
    assert (
        metric_of(samples).assign(centroids) == naive.squared_distances(samples, centroids).argmin(1)
    ).all()


def test_bounds_outlast_their_epochs():
    random = np.random.default_rng(0)
    samples = random.standard_normal((200, 140))
    metric, centroids, heading = metric_of(samples), samples[:30] / 4, random.standard_normal((30, 140))
    for _ in range(EPOCHS + 20):
        centroids = centroids + 5e-4 * heading
        assert (metric.assign(centroids) == metric.table(centroids, slice(None)).argmin(axis=0)).all()
