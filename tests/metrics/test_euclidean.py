from dataclasses import replace

import numpy as np
import pytest

from tsclust.metrics.euclidean.bounds import EPOCHS
from tsclust.metrics.euclidean.sketch import Sketcher
from tsclust.parallel.memory import Allowance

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


@pytest.fixture(autouse=True)
def gaps_on_small_data(monkeypatch):
    monkeypatch.setattr("tsclust.metrics.euclidean.bounds.CHEAP_PRODUCT", 1000)


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("width", "k"), [(1, 3), (2, 150), (33, 130), (131, 40), (600, 11)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_filter_and_bounds_never_change_a_label(kind, width, k, dtype):
    random = np.random.default_rng(width)
    samples = HARD[kind](random.standard_normal((333, width)), random).astype(dtype)
    metric, centroids = metric_of(samples), samples[:k].astype(np.float64)
    assigner = metric.assigner()
    for pull in (0.3, 0.3, 0.3, 0.02, 0.001, 0.0):  # Rows get gaps after the long moves.
        table = metric.table(centroids, slice(None))
        np.testing.assert_allclose(table.T, naive.squared_distances(samples, centroids), rtol=1e-13)
        assert (assigner.assign(centroids) == table.argmin(axis=0)).all()
        limits = np.median(table, axis=0)
        starts, rows, costs = assigner.candidate_gains(centroids, limits)
        clusters = np.repeat(np.arange(k), np.diff(starts))
        assert (costs == table[clusters, rows]).all()
        assert (costs < limits[rows]).sum() == (table < limits).sum()
        centroids = centroids + pull * (samples[random.integers(len(samples), size=k)] - centroids)


def test_rounding_that_all_leans_one_way_stays_within_the_margin():
    # Every element of a constant vector rounds alike, which is the worst case of the int16 product.
    samples = np.linspace(-1, 1, 2001)[:, None] * np.ones(523)
    centroids = np.array([0.5, 0.5004, 0.5008])[:, None] * np.ones(523) + 1e-4 * np.eye(3, 523)
    assert (
        metric_of(samples).assigner().assign(centroids)
        == naive.squared_distances(samples, centroids).argmin(1)
    ).all()


def test_bounds_outlast_their_epochs():
    random = np.random.default_rng(0)
    samples = random.standard_normal((200, 140))
    metric, centroids, heading = metric_of(samples), samples[:30] / 4, random.standard_normal((30, 140))
    assigner = metric.assigner()
    for step in [0.1] * 4 + [5e-4] * (EPOCHS + 20):
        centroids = centroids + step * heading
        assert (assigner.assign(centroids) == metric.table(centroids, slice(None)).argmin(axis=0)).all()
        assert step == 0.1 or assigner._cached.bounds.gaps.size


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 127, 128, 130, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_all_pairs_at_once_have_the_bits_of_one_at_a_time(width, dtype):
    random = np.random.default_rng(width)
    samples, centroids = (
        random.standard_normal((77, width)).astype(dtype),
        random.standard_normal((70, width)),
    )
    centroids[69] = centroids[3] = samples[5]
    metric = metric_of(samples)
    metric.prune = False
    singly = np.array([metric.costs(centroids, np.full(77, label, np.int32)) for label in range(70)])
    assert (metric.table(centroids, slice(3, 75)) == singly[:, 3:75]).all()
    assert (metric.matrix(centroids, slice(3, 75)) == np.sqrt(singly.T[3:75])).all()
    assert (metric.assigner().assign(centroids) == singly.argmin(axis=0)).all()


@pytest.mark.parametrize(("width", "k"), [(65, 3), (99, 70), (1100, 3)])
def test_a_slow_fit_keeps_long_rows_in_int16_and_changes_no_label(width, k, monkeypatch):
    monkeypatch.setattr(Sketcher, "_proves", lambda *_: False)
    random = np.random.default_rng(width)
    samples = random.standard_normal((501, width), np.float32)
    metric, centroids = metric_of(samples), samples[:k].astype(np.float64)
    assigner = metric.assigner()
    for _ in range(8):
        centroids = centroids + random.normal(0, 0.1, centroids.shape)
        labels = naive.squared_distances(samples, centroids).argmin(axis=1)
        assert (assigner.assign(centroids) == labels).all()
    assert metric._kernels.estimates.has_rows


def smooth_samples(random, count, width, components):
    patterns = random.standard_normal((components, width))
    return random.standard_normal((count, components)) @ patterns + 0.3 * random.standard_normal(
        (count, width)
    )


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("width", "components", "k"), [(130, 5, 4), (150, 20, 40), (260, 45, 50)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sketches_never_change_a_label(kind, width, components, k, dtype, monkeypatch):
    monkeypatch.setattr(Sketcher, "_proves", lambda *_: True)  # however poor the directions
    random = np.random.default_rng(width)
    samples = HARD[kind](smooth_samples(random, 1500, width, components), random).astype(dtype)
    metric, centroids = metric_of(samples), samples[:k].astype(np.float64)
    assigner = metric.assigner()
    for _ in range(8):
        labels = metric.table(centroids, slice(None)).argmin(axis=0)
        assert (assigner.assign(centroids) == labels).all()
        for label in np.unique(labels):
            centroids[label] = samples[labels == label].mean(axis=0, dtype=np.float64)
    assert metric._kernels.sketcher._projection is not None


def test_rests_that_point_apart_stay_within_a_sketchs_margin(monkeypatch):
    monkeypatch.setattr(Sketcher, "_proves", lambda *_: True)
    samples = np.zeros((4000, 128))
    samples[:, :2] = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    metric, centroids = metric_of(samples), np.zeros((2, 128))
    centroids[:, 0] = -0.5, 0.5
    centroids += metric.parameters.origin
    assigner = metric.assigner()
    for lift in (0, 0, 0, 0.01, 0.1, -0.3):  # across the one direction that the first centroids span
        lifted = centroids.copy()
        lifted[:, 1] += lift, -lift
        assert (assigner.assign(lifted) == naive.squared_distances(samples, lifted).argmin(axis=1)).all()
    assert len(metric._kernels.sketcher._projection.directions) == 1


@pytest.mark.parametrize(("components", "is_sketched"), [(12, True), (200, False)])
def test_only_rows_that_sketches_can_label_are_sketched(components, is_sketched):
    samples = smooth_samples(np.random.default_rng(0), 5000, 200, components)
    metric, centroids = metric_of(samples), samples[:100]
    assigner = metric.assigner()
    for _ in range(4):
        labels = assigner.assign(centroids)
        centroids = np.array([samples[labels == label].mean(axis=0) for label in range(100)])
    assert (metric._kernels.sketcher._projection is not None) == is_sketched


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("k", [2, 200])
def test_centroids_at_the_origin_give_no_directions_and_no_warning(k):
    # As random seeds are when most rows are zeros. Of many centroids, only every other one is spanned.
    samples = smooth_samples(np.random.default_rng(0), 6000, 128, 3)
    metric = metric_of(samples)
    centroids = np.tile(metric.parameters.origin, (k, 1))
    centroids[3::2] = samples[3:k:2]
    assigner = metric.assigner()
    for _ in range(4):
        assert (assigner.assign(centroids) == metric.table(centroids, slice(None)).argmin(axis=0)).all()


@pytest.mark.parametrize("width", [32, 128])
def test_rows_kept_for_few_clusters_make_way_for_the_gaps_of_many(width):
    samples = smooth_samples(np.random.default_rng(0), 500, width, 3)
    metric = metric_of(samples)
    metric = metric.on(replace(metric.block, allowance=Allowance(spare_row_bytes=64)))
    assigner = metric.assigner()
    for k in (4, 130):
        for start in range(4):
            centroids = samples[start : start + k]
            assert (assigner.assign(centroids) == metric.table(centroids, slice(None)).argmin(axis=0)).all()
        kept = (
            assigner._cached.bounds.gaps,
            metric._kernels.estimates._integers,
            metric._kernels.sketcher._integers,
        )
        assert sum(array.nbytes for array in kept) == 64 * len(samples)
