import numpy as np
import pytest
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

from tsclust.clustering.seeding import plus_plus, random_samples
from tsclust.workloads import generate

import naive
from jobs import fit, metric_of, search_of


def test_seeds_are_as_good_as_scikit_learns():
    ((samples, _),) = generate("profiles", 1500, 12)
    metric = metric_of(samples)
    ours = [plus_plus(metric, 25, np.random.default_rng(seed)) for seed in range(30)]
    theirs = [kmeans_plusplus(samples, 25, random_state=seed)[0] for seed in range(30)]
    mine, peers = (
        np.mean([naive.squared_distances(samples, seeds).min(1).sum() for seeds in side])
        for side in (ours, theirs)
    )
    assert mine == pytest.approx(peers, rel=0.015)


@pytest.mark.parametrize("far", [[1e4], [1e4, 1e9]])
def test_rare_far_groups_among_a_million_get_their_own_clusters(far):
    random = np.random.default_rng(0)
    centres = np.concatenate([10.0 * random.integers(5, size=1_000_000), np.repeat(far, 20)])
    result = fit(centres + random.normal(0, 0.5, len(centres)), 5 + len(far))
    assert result.counts[5:].tolist() == [20] * len(far)
    assert result.counts[4] > 190_000


def test_rare_values_among_masses_of_duplicates_are_found():
    samples = np.zeros(200_000)
    samples[[7, 70_000, 199_999]] = 1e-9, 1, 1e9
    assert fit(samples, 4, restarts=1).inertia == 0


@pytest.mark.parametrize("seeding", [plus_plus, random_samples])
def test_seeds_are_different_samples_of_some_weight(seeding):
    metric = search_of(np.arange(40.0), 20, weights=np.arange(40) % 2).metric
    assert sorted(seeding(metric, 20, np.random.default_rng(0)).ravel()) == list(range(1, 40, 2))


def test_the_seed_decides_the_draws():
    samples = np.random.default_rng(0).random((200, 2))
    first, again, other = (fit(samples, 8, restarts=1, max_iter=0, seed=seed).inertia for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("settings", [{"prune": False}, {"metric": "dtw", "window": 1}])
def test_seeds_are_the_same_when_the_proposals_are_measured_in_runs_of_rows(monkeypatch, settings):
    metric = metric_of(np.random.default_rng(0).normal(size=(700, 6)), **settings)
    whole = plus_plus(metric, 300, np.random.default_rng(1))
    monkeypatch.setattr("tsclust.metrics.distance.TABLE_ENTRIES", 10_000)
    assert np.array_equal(plus_plus(metric, 300, np.random.default_rng(1)), whole)
    assert len(np.unique(whole, axis=0)) == 300


def test_the_long_rounds_of_many_clusters_seed_as_well_as_scikit_learn():
    ((samples, _),) = generate("profiles", 6000, 8)
    ours = plus_plus(metric_of(samples), 1200, np.random.default_rng(0))
    theirs, _ = kmeans_plusplus(samples, 1200, random_state=0)
    mine, peers = (pairwise_distances_argmin_min(samples, seeds)[1] for seeds in (ours, theirs))
    assert np.sum(mine**2) == pytest.approx(np.sum(peers**2), rel=0.02)
