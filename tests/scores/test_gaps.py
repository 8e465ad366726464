import numpy as np
import pytest

from tsclust import KMeans
from tsclust.scores.best_k import best_k
from tsclust.scores.scoring import Scores
from tsclust.scores.silhouette import silhouettes

from jobs import metric_of


def swept(samples, ks, **parameters):
    return KMeans(ks, **{"stability": 0, "n_init": 3} | parameters).fit(samples)


def valley_of_halves(values):
    values = np.sort(values)
    labels = (np.arange(len(values)) >= len(values) // 2).astype(np.int32)
    return silhouettes(metric_of(values[:, None]), [labels], is_whole=True)[0].valley


def test_the_valley_compares_counts_at_the_border_and_in_the_middle():
    # The mean distance from the border is 1. Ten members lie within half of it, and 70 about the mean.
    half = np.repeat([0.2, 1.0, 1.4], [10, 70, 20])
    assert valley_of_halves(np.append(-half, half)) == pytest.approx((70 - 10) / np.sqrt(70 + 10))


def test_an_even_line_has_no_valley_and_a_bell_has_a_ridge():
    assert valley_of_halves(np.arange(400.0)) == pytest.approx(0, abs=0.3)
    assert valley_of_halves(np.random.default_rng(0).normal(size=400)) < -1


def test_close_groups_are_told_apart_beside_a_far_one_without_refits():
    centres = np.array([[0, 0], [3.6, 0], [40, 0]])
    samples = np.repeat(centres, 500, axis=0) + np.random.default_rng(0).normal(size=(1500, 2))
    model = swept(samples, range(2, 6))
    assert model.n_clusters_ == 3
    assert model.scores_[3]["separation"] < 0


def test_even_bars_are_not_cut_although_the_cuts_are_stable():
    samples = np.random.default_rng(0).uniform(-1, 1, (600, 2)) * [5, 1]
    samples[300:, 1] += 20
    model = swept(samples, [2, 4], stability=5)
    assert model.n_clusters_ == 2
    assert min(model.scores_[4]["cluster_stability"]) > 0.75


@pytest.mark.parametrize("parameters", [{"metric": "cosine"}, {"scale": "zscore"}])
@pytest.mark.parametrize("wild", [1, 8])
def test_wild_rows_that_scaling_brings_near_make_no_further_cluster(parameters, wild):
    random = np.random.default_rng(0)
    samples = np.eye(3).repeat(8, axis=1)[np.arange(600) % 3] + random.normal(0, 0.05, (600, 24))
    samples[:wild] = random.normal(0, 100, (wild, 24))
    model = swept(samples, range(2, 7), **parameters)
    assert model.n_clusters_ == 3
    assert model.scores_[4]["stray_clusters"] == 1


def test_a_tight_rare_group_is_no_cluster_of_strays():
    samples = np.random.default_rng(0).normal(size=(600, 4))
    samples[:300, 0] += 12
    samples[:6, 1] += 30
    model = swept(samples, range(2, 6))
    assert (model.n_clusters_, model.scores_[3]["stray_clusters"]) == (3, 0)


def test_a_k_with_strays_loses_only_if_a_smaller_k_has_as_many_groups():
    def scores(silhouette, strays):
        return Scores(silhouette=silhouette, silhouette_by_chance=0.3, stray_clusters=strays)

    assert best_k({3: scores(0.7, 0), 4: scores(0.8, 1)})[:2] == (3, "highest_without_strays")
    assert best_k({3: scores(0.7, 1), 4: scores(0.8, 1)})[:2] == (4, "highest_silhouette")


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tailed_rows_of_many_attributes_have_no_groups(seed):
    random = np.random.default_rng(seed)
    samples = random.lognormal(0, 0.7, (120, 1)) * random.chisquare(4, (120, 80))
    assert swept(samples, range(1, 11), scale="standard").n_clusters_ == 1
