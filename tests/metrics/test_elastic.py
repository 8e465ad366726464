"""What DTW and MSM share: the bounds in int16, long series, and the sums that stay from pass to pass."""

import numpy as np
import pytest

from tsclust.metrics.elastic import band, int16_bound, wavefront
from tsclust.metrics.elastic.pairs import Pairs
from tsclust.preprocess.validation import validate

import naive
from jobs import fit, metric_of, random_walks, same_bits

CASES = [
    ("dtw", {}),
    ("dtw", {"shortest": 8, "channels": 2, "dtype": np.float64}),
    ("msm", {"shortest": 8, "channels": 2}),
]


def bounds_and_distances(name, samples, share):
    """Of each sample to one of five, given a reach of that share of the distance."""
    metric = metric_of(samples, metric=name, window=6)
    pairs, rows = metric.pairs, np.arange(5, len(samples))
    centroids = pairs.centroids(metric.as_centroids(metric.block.gather(np.arange(5))))
    listed = pairs.samples(slice(None), metric.block.values), centroids, rows, rows % 5
    true = metric.distances(pairs.costs(*listed))
    return int16_bound.int16_bounds(pairs, *listed, pairs.reach(np.zeros(1)) + true * share), true


@pytest.mark.parametrize(("name", "shape"), CASES)
def test_int16_bounds_are_close(name, shape):
    bounds, true = bounds_and_distances(name, random_walks(300, 40, **shape), 1)
    assert (bounds <= true).all()
    assert np.median(bounds / true) > 0.99


@pytest.mark.parametrize(("name", "shape"), CASES)
@pytest.mark.parametrize("share", [0, 1e-4, 0.3, 1, 50, np.inf])
def test_int16_bounds_hold_for_any_values_and_reach(name, shape, share):
    walks, random = random_walks(300, 40, **shape), np.random.default_rng(1)
    noise = random.standard_cauchy(walks.shape).astype(walks.dtype)
    alike = 1000 * walks[:1] + 0 * walks  # the scaled values are far beyond 16 bits, and the differences not
    for samples in walks, walks + noise, alike + walks, alike + noise / 1000, 1e-7 * walks, 1e9 * walks:
        bounds, true = bounds_and_distances(name, samples, share)
        assert (bounds <= true).all()


@pytest.mark.parametrize(("name", "shape"), CASES)
def test_a_fit_through_int16_bounds_has_the_unpruned_bits(name, shape, monkeypatch):
    samples, weights = random_walks(1500, 50, **shape), np.random.default_rng(0).uniform(0, 2, 1500)
    measured, bounds = [], int16_bound.int16_bounds
    monkeypatch.setattr(int16_bound, "int16_bounds", lambda *listed: measured.append(1) or bounds(*listed))
    for limits in {"max_iter": 12}, {"max_iter": 2, "shares": "equal"}:
        measured.clear()
        pruned, plain = (
            fit(samples, 8, None, weights, metric=name, window=12, restarts=1, prune=prune, **limits)
            for prune in (True, False)
        )
        assert measured and same_bits(pruned, plain)
        assert pruned.history == plain.history and (pruned.labels == plain.labels).all()


@pytest.mark.parametrize(("name", "shape"), CASES)
def test_sums_that_are_kept_equal_fresh_ones(name, shape):
    metric, random = metric_of(random_walks(150, 20, **shape), metric=name), np.random.default_rng(0)
    value_range, centroids = (
        validate(metric.block, str).value_range,
        metric.as_centroids(metric.block.gather(np.arange(4))),
    )
    kept, labels = metric.centroid_rule(4, value_range), np.zeros(150, np.int32)
    for moving, changing in (0, 0.5), (0, 0), (0, 0.1), (0.5, 0), (0.5, 0.3), (1, 1):
        centroids = centroids + (random.random((4, 1)) < moving) * random.standard_normal(centroids.shape)
        labels = np.where(random.random(150) < changing, random.integers(4, size=150, dtype=np.int32), labels)
        fresh = metric.centroid_rule(4, value_range).statistics(centroids, labels, None)
        assert (kept.statistics(centroids, labels, None) == fresh).all()
        assert (kept.member_costs(centroids, labels) == metric.costs(centroids, labels)).all()


@pytest.mark.parametrize(("name", "shape"), CASES)
@pytest.mark.parametrize(("steps", "window"), [(1, 0), (128, 0), (200, 3), (150, 70), (290, "100%")])
def test_one_pair_at_a_time_has_the_bits_of_full_lanes(name, shape, steps, window, monkeypatch):
    samples = random_walks(9, 200, **shape).round()  # whole numbers make paths tie
    samples[::2] *= 1.1
    centroids = random_walks(2, steps, samples.shape[2], dtype=np.float64, seed=1).round().reshape(2, -1)
    found, labels = [], np.arange(9, dtype=np.int32) % 2
    for is_alone, pointer_bytes in (
        (False, 0),
        (True, wavefront.POINTER_BYTES),
        (True, 1),
    ):  # the last, by segments
        monkeypatch.setattr(Pairs, "are_few", lambda *_, answer=is_alone: answer)
        monkeypatch.setattr(wavefront, "POINTER_BYTES", pointer_bytes)
        metric = metric_of(samples, steps, metric=name, window=window)
        centroid_rule = metric.centroid_rule(2, validate(metric.block, str).value_range)
        sums, costs = (
            centroid_rule.statistics(centroids, labels, None),
            centroid_rule.member_costs(centroids, labels),
        )
        found.append((metric.table(centroids, slice(None)).tobytes(), sums.tobytes(), costs.tobytes()))
        assert (costs == metric.costs(centroids, labels)).all()
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("name", ["dtw", "msm"])
def test_a_band_of_several_tiles_matches_the_definition(name):
    samples, centroid = random_walks(2, 170, shortest=140, dtype=np.float64), random_walks(1, 150, seed=1)[0]
    assert band.TILE_BYTES / 256 < 2 * 80
    table = metric_of(samples, 150, metric=name, window=80).table(centroid.T.astype(float), slice(None))
    np.testing.assert_allclose(table[0], [getattr(naive, name)(centroid, x, 80)[0] for x in samples], 1e-13)
