import tracemalloc

import numpy as np
import pytest
from sklearn import metrics

from tsclust.clustering.cluster_sums import cluster_radii
from tsclust.clustering.notable_members import notable_members
from tsclust.parallel.group import Group
from tsclust.scores import pair_distances, silhouette
from tsclust.scores.choosing_k import choose
from tsclust.workloads import generate

import naive
from jobs import block_of, fit, metric_of, random_walks, same_bits, search_of


def chosen(samples, k, **settings):
    search = search_of(samples, k, **settings)
    for _ in search.steps():
        pass
    clustering, candidates = choose(search)
    return clustering, candidates[len(clustering.counts)].scores, candidates


@pytest.mark.parametrize("max_iter", [1, 300])
def test_scores_match_scikit_learns(max_iter):
    samples = random_walks(600, 9, dtype=np.float64)[:, :, 0]
    samples[0] += 99  # a cluster of one
    clustering, scores, _ = chosen(samples, 6, max_iter=max_iter)
    assert scores.silhouette == pytest.approx(metrics.silhouette_score(samples, clustering.labels))
    assert scores.calinski_harabasz == pytest.approx(
        metrics.calinski_harabasz_score(samples, clustering.labels)
    )
    assert scores.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(samples, clustering.labels))


def test_the_silhouette_of_unequal_series_is_that_of_their_dtw_distances():
    samples = random_walks(25, 12, shortest=6)
    clustering, scores, _ = chosen(samples, 3, metric="dtw", window=2)
    table = np.sqrt([[naive.dtw(first, second, 2)[0] for first in samples] for second in samples])
    assert scores.silhouette == pytest.approx(
        metrics.silhouette_score(table, clustering.labels, metric="precomputed"), 1e-5
    )
    assert (scores.calinski_harabasz, scores.davies_bouldin) == (None, None)


def test_a_large_silhouette_comes_from_a_sample_and_is_near_the_whole():
    samples = random_walks(7000, 5)[:, :, 0]
    clustering, scores, _ = chosen(samples, 5, restarts=1)
    assert scores.silhouette_samples >= 2000
    assert scores.silhouette == pytest.approx(metrics.silhouette_score(samples, clustering.labels), abs=0.015)


def test_each_k_of_a_sweep_is_the_fit_of_that_k_alone():
    samples = [0, 1, 10, 11]
    clustering, _, candidates = chosen(samples, "1..4")
    assert [candidate.clustering.inertia for candidate in candidates.values()] == [101, 1, 0.5, 0]
    assert clustering.labels.tolist() == [0, 0, 1, 1]
    assert all(
        same_bits(candidate.clustering, fit(samples, k), slice(0)) for k, candidate in candidates.items()
    )


@pytest.mark.parametrize(("kind", "groups"), [("blobs", 3), ("blobs", 14), ("warped", 5)])
def test_a_sweep_finds_planted_groups(kind, groups):
    random = np.random.default_rng(0)
    if kind == "blobs":
        samples = random.normal(0, 3, (groups, 12))[random.integers(groups, size=500)] + random.normal(
            size=(500, 12)
        )
    else:
        ((samples, _),) = generate("warped", 150, 64, groups=groups)
    clustering, scores, _ = chosen(
        samples, f"2..{groups + 3}", metric="euclidean" if kind == "blobs" else "dtw"
    )
    assert len(clustering.counts) == groups
    assert scores.shows_groups


@pytest.mark.parametrize("ks", ["1..4", "2..4"])
def test_a_sweep_finds_a_rare_cluster_that_the_sample_misses(ks):
    samples = np.random.default_rng(0).normal(size=(100_000, 4))
    samples[-20:] += 1000
    clustering, scores, _ = chosen(samples, ks, restarts=1, max_iter=5)
    assert clustering.counts.tolist() == [99_980, 20]
    assert scores.silhouette_samples == 2005


def test_fine_groups_within_broad_ones_are_found_but_a_long_cloud_is_not_cut():
    random = np.random.default_rng(0)
    centres = np.repeat(random.normal(0, 20, (2, 30)), 3, axis=0) + random.normal(0, 1.5, (6, 30))
    samples = np.repeat(centres, 60, axis=0) + random.normal(size=(360, 30))
    samples[:60, 0] += np.linspace(-8, 8, 60)
    clustering, _, candidates = chosen(samples, "2..9")
    assert max(candidates, key=lambda k: candidates[k].scores.silhouette) == 2
    assert clustering.counts.tolist() == [60] * 6


@pytest.mark.parametrize("width", [1, 2, 3, 10, 60])
@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_noise_has_no_clear_groups(width, draw):
    samples = getattr(np.random.default_rng(0), draw)((500, width))
    assert not chosen(samples, "2..8", restarts=2)[1].shows_groups
    assert len(chosen(samples, "1..4", restarts=2)[0].counts) == 1


def test_each_clusters_reach_and_notable_members():
    labels = np.int32([0, 1, 0, -1, 0, 0, 0])
    distances = np.array([3, 7, 1, np.nan, 5, 3, 0.5])
    assert notable_members(labels, distances, 3, 10, Group()).tolist() == [
        [16, 14, 10, 15],
        [11, 11, -1, -1],
        [-1] * 4,
    ]
    assert cluster_radii(labels, distances, np.array([5, 1, 0]), Group()).tolist() == [
        [2.5, 5],
        [7, 7],
        [0, 0],
    ]


@pytest.mark.parametrize("settings", [{}, {"metric": "dtw", "window": 1}])
def test_batches_and_pieces_change_no_silhouette(settings, monkeypatch):
    random = np.random.default_rng(0)
    samples = random_walks(400, 6)
    metric = metric_of(samples, **settings).on(block_of(samples, random.integers(3, size=400)))
    labelings = [random.integers(k, size=400) for k in (2, 1, 3, 30, 4, 150)]
    expected = silhouette.silhouettes(metric, labelings, is_whole=True)
    assert [found is None for found in expected] == [False, True, False, False, False, False]
    monkeypatch.setattr(silhouette, "BUFFER_VALUES", 20_000)
    monkeypatch.setattr(pair_distances, "PIECE_VALUES", 1)
    assert silhouette.silhouettes(metric, labelings, is_whole=True) == expected


@pytest.mark.parametrize(("count", "ks"), [(2000, range(2, 202, 8)), (2400, range(595, 601))])
def test_the_silhouettes_of_a_long_sweep_stay_within_a_fixed_buffer(count, ks):
    random = np.random.default_rng(0)
    samples = random.normal(size=(count, 16))
    labelings = [random.integers(k, size=count) for k in ks]
    metric = metric_of(samples)
    silhouette.silhouettes(metric, [labelings[0] % 2], is_whole=True)  # compiles
    tracemalloc.start()
    found = silhouette.silhouettes(metric, labelings, is_whole=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * 2**20
    assert found[-1].score == pytest.approx(metrics.silhouette_score(samples, labelings[-1]))
