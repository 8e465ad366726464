import numpy as np
import pytest

import naive
from jobs import fit, metric_of, random_walks


def test_a_case_worked_by_hand():
    # Two merges at 1/2 each turn 1, 2, 2, 2, 5 into 1, 2, 5; one move of 1/4 then ends it.
    metric = metric_of(np.array([[1.0, 2, 2, 2, 5]]), 3, metric="msm", msm_cost=0.5)
    assert metric.table(np.array([[1.0, 2, 5.25]]), slice(None)).item() == 1.25


@pytest.mark.parametrize("shape", [{}, {"dtype": np.float64}, {"shortest": 4, "channels": 2}])
@pytest.mark.parametrize(("radius", "penalty"), [(0, 1.0), (3, 1.0), (23, 0.1)])
def test_distances_match_the_definition(shape, radius, penalty):
    samples = random_walks(12, 23, **shape)
    (centroid,) = random_walks(1, 19, samples.shape[2], dtype=np.float64, seed=1)
    metric = metric_of(samples, 19, metric="msm", window=radius, msm_cost=penalty)
    expected = [
        sum(naive.msm(c, x, radius, penalty)[0] for c, x in zip(centroid.T, sample.T, strict=True))
        for sample in samples
    ]
    np.testing.assert_allclose(
        metric.table(centroid.reshape(1, -1), slice(None))[0], expected, 30 * np.finfo(samples.dtype).eps
    )


def test_one_averaging_step_matches_the_plain_reference_channel_by_channel():
    samples = random_walks(40, 15, channels=2, shortest=9, dtype=np.float64)
    start = random_walks(1, 12, channels=2, dtype=np.float64, seed=1)
    result = fit(samples, 1, start, metric="msm", window=3, max_iter=1)
    expected = [naive.barycentre(start[0, :, c], samples[:, :, c], 3, distance=naive.msm) for c in (0, 1)]
    np.testing.assert_allclose(result.model.centroids.reshape(12, 2), np.hstack(expected))
    assert result.inertia == pytest.approx(result.distances.sum())


@pytest.mark.parametrize("seed", range(6))
def test_a_fit_never_ends_above_its_lowest_inertia(seed):
    result = fit(random_walks(60, 30, seed=seed), 2, metric="msm", restarts=1)
    assert result.inertia <= min(step.inertia for step in result.history[1:]) * (1 + 2e-4)


@pytest.mark.parametrize("shape", [{"dtype": np.float64}, {"shortest": 2, "channels": 2}])
@pytest.mark.parametrize(("radius", "penalty"), [(1, 1.0), (5, 0.01), (23, 0.3)])
def test_a_distance_changes_by_no_more_than_the_centroids_values(shape, radius, penalty):
    random = np.random.default_rng(radius)
    samples = random_walks(500, 23, **shape)
    samples[::2] = np.sign(np.sin(5 * samples[::2]))  # crosses a centroid's step again and again
    metric = metric_of(samples, 9, metric="msm", window=radius, msm_cost=penalty)
    centroids = random.standard_normal((40, 9 * samples.shape[2]))
    moves = random.standard_normal(centroids.shape) * (random.random(centroids.shape) < 0.2)
    change = np.abs(metric.table(centroids + moves, slice(None)) - metric.table(centroids, slice(None)))
    drifts = metric.recurrence.drifts(moves.reshape(40, 9, -1), 23, metric.pairs.band)
    assert (change.max(axis=1) <= drifts + 1e-4).all()
    assert change.max(axis=1).sum() > 0.5 * drifts.sum()
