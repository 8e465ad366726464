import tracemalloc

import numpy as np
import pytest
from dtaidistance import dtw_ndim

from tsclust.errors import UserError
from tsclust.metrics.elastic.cascade import Cascade, Targets, batches
from tsclust.metrics.elastic.recurrence import DtwRecurrence

import naive
from jobs import fit, metric_of, random_walks

SHAPES = [{}, {"dtype": np.float64}, {"shortest": 3}, {"shortest": 8, "channels": 3}]
NAN = np.nan


def cost(sample, centroid, window):
    metric = metric_of(np.array([sample], float), len(centroid), metric="dtw", window=window)
    return metric.table(np.array([centroid], float), slice(None)).item()


def keogh(metric, centroids):
    """(rows, k) LB_Keogh, as distances."""
    ((_, samples),) = batches(metric.pairs, slice(None), len(centroids))
    lower = np.zeros((metric.block.count, len(centroids)), metric.block.dtype)
    Cascade(Targets(metric.pairs, centroids), samples, slice(None), lower).screen(np.zeros(len(lower)))
    return lower


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("window", "radius"), [(0, 0), (3, 3), ("20%", 4), ("100%", 23)])
def test_distances_match_dtaidistance_and_the_definition(shape, window, radius):
    samples = random_walks(70, 23, **shape)
    centroids = random_walks(2, 17, samples.shape[2], dtype=np.float64, seed=1)
    table = metric_of(samples, 17, metric="dtw", window=window).table(centroids.reshape(2, -1), slice(None))
    peer = [
        [dtw_ndim.distance_fast(c, naive.trimmed(x), window=radius + 1, use_pruning=False) for x in samples]
        for c in centroids
    ]
    tolerance = 30 * np.finfo(samples.dtype).eps
    np.testing.assert_allclose(np.sqrt(table), peer, rtol=tolerance)
    np.testing.assert_allclose(
        table[0, :9], [naive.dtw(centroids[0], x, radius)[0] for x in samples[:9]], tolerance
    )


def test_known_values():
    assert cost([0, 0, 0], [2, 2, 2], 1) == 12
    assert [cost([0, 3, 0, 0, 0], [0, 0, 0, 3, 0], radius) for radius in (0, 1, 2)] == [18, 18, 0]
    assert cost([0, 5], [0] * 8 + [5], 1) == cost([0] * 8 + [5], [0, 5], 1) == 0


def test_lb_keogh_of_negative_values():
    metric = metric_of(np.full((1, 4), -2.0), metric="dtw", window=1)
    assert keogh(metric, np.full((1, 4), -5.0)).item() ** 2 == pytest.approx(36)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(6))
def test_every_bound_is_a_lower_bound(shape, seed):
    random = np.random.default_rng(seed)
    metric = metric_of(random_walks(90, 40, seed=seed, **shape), metric="dtw", window=int(random.integers(9)))
    centroids = metric.as_centroids(metric.block.gather(np.arange(6)))
    before = np.sqrt(metric.table(centroids, slice(None)))
    assert (keogh(metric, centroids) <= before.T).all()
    assert keogh(metric, centroids).sum() > 0.2 * before.sum()
    moves = random.standard_normal(centroids.shape) * (random.random(centroids.shape) < 0.5**seed)
    after = np.sqrt(metric.table(centroids + moves, slice(None)))
    drifts = metric.recurrence.drifts(moves.reshape(6, metric.parameters.length, -1), 40, metric.pairs.band)
    assert (np.abs(after - before) <= drifts[:, None] + 1e-5).all()


def test_the_drift_bound_is_reached_when_a_whole_band_meets_the_moved_step():
    sample, centroid = [0, 9, 9, 9, 9, 9, 0], np.array([0, 0, 0, 9.0, 0, 0, 0])
    move = np.eye(7)[3] / 2
    assert cost(sample, centroid + move, 2) == pytest.approx(
        DtwRecurrence().drifts(move[None, :, None], 7, 5) ** 2
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_one_dba_step_matches_the_plain_reference(shape):
    samples, weights = random_walks(70, 23, **shape), np.random.default_rng(0).uniform(0.1, 3, 70)
    start = random_walks(2, 40, samples.shape[2], dtype=np.float64, seed=1)
    labels = fit(samples, 2, start, metric="dtw", window=4, max_iter=0).labels
    result = fit(samples, 2, start, weights, metric="dtw", window=4, max_iter=1)
    for cluster, centroid in enumerate(result.model.centroids):
        expected = naive.barycentre(start[cluster], samples[labels == cluster], 4, weights[labels == cluster])
        np.testing.assert_allclose(centroid, expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_pruning_changes_nothing_and_removes_pairs(shape):
    samples = random_walks(400, 30, **shape)
    pruned, plain = (fit(samples, 9, metric="dtw", restarts=1, prune=prune) for prune in (True, False))
    assert (pruned.labels == plain.labels).all()
    assert (pruned.model.centroids == plain.model.centroids).all()
    assert pruned.history == plain.history
    assert sum(pruned.pair_shares.values()) == pytest.approx(1)
    assert min(pruned.pair_shares["lb_keogh"], pruned.pair_shares["carried_bounds"]) > 0.05


def test_a_window_of_zero_is_euclidean():
    samples = random_walks(200, 12, dtype=np.float64)
    warped, plain = fit(samples, 4, samples[:4], metric="dtw", window=0), fit(samples, 4, samples[:4])
    assert (warped.labels == plain.labels).all()
    np.testing.assert_allclose(warped.model.centroids, plain.model.centroids, atol=1e-12)


def test_inertia_never_rises_under_dba():
    bumps = np.exp(-((np.arange(60) - np.random.default_rng(0).uniform(10, 50, 20)[:, None]) ** 2) / 18)
    inertias = [step.inertia for step in fit(bumps, 2, metric="dtw", window=5, restarts=1).history]
    assert len(inertias) > 3
    assert (np.diff(inertias) <= 1e-12 * inertias[0]).all()


def test_a_cycle_under_the_mean_ends_at_the_best_state():
    results = [
        (samples, fit(samples, 5, metric="dtw", window="50%", centroid="mean", restarts=1))
        for samples in (random_walks(120, 24, seed=seed) for seed in range(8))
    ]
    cycled = [(samples, result) for samples, result in results if result.stop_reason == "cycle"]
    assert cycled
    for samples, result in cycled:
        assert result.inertia == min(step.inertia for step in result.history[1:])
        table = metric_of(samples, metric="dtw", window="50%").table(result.model.centroids, slice(None))
        assert (table.argmin(axis=0) == result.labels).all()
        assert table.min(axis=0).sum() == pytest.approx(result.inertia)


def test_unequal_lengths_pair_up():
    samples = [[0, 1, 0, NAN, NAN], [0, 0, 1, 1, 0], [9, 8, NAN, NAN, NAN], [9, 9, 8, 8, NAN]]
    result = fit(np.array(samples), 2, metric="dtw")
    assert result.labels.tolist() == [0, 0, 1, 1]
    assert result.model.centroids.shape == (2, 3)  # the lower median of the lengths
    with pytest.raises(UserError, match="one length"):
        fit(np.array(samples), 2, metric="dtw", centroid="mean")


def test_series_that_warp_into_each_other_are_not_distinct():
    with pytest.raises(UserError, match="2 distinct samples under this metric"):
        fit(np.array([[0, 0, 1], [0, 1, 1], [5, 5, 5.0]]), 3, metric="dtw", window=1)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (2.0**80, 0), (2.0**-90, 0)])
def test_float32_survives_offsets_and_extreme_magnitudes(scale, offset):
    samples = np.round(random_walks(60, 16) * 8) / 8
    plain = fit(samples, 3, samples[:3], metric="dtw", max_iter=1)
    moved = samples * np.float32(scale) + np.float32(offset)
    result = fit(moved, 3, moved[:3], metric="dtw", max_iter=1)
    np.testing.assert_allclose(result.distances / scale, plain.distances, rtol=1e-5)


@pytest.mark.parametrize(
    ("count", "length", "window", "megabytes"), [(500, 10_000, 10, 100), (3, 6000, "100%", 200)]
)
def test_memory_does_not_follow_the_square_of_the_length(count, length, window, megabytes):
    samples = random_walks(count, length)
    fit(samples[:, :9], 2, metric="dtw", restarts=1)  # compiling takes memory too
    tracemalloc.start()
    result = fit(samples, 2, samples[:2], metric="dtw", window=window, max_iter=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.history[1].inertia < result.history[0].inertia
    assert peak < megabytes * 1e6
