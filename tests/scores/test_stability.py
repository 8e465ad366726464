from dataclasses import replace

import numpy as np
import pytest

import tsclust
from tsclust import KMeans
from tsclust.scores.best_k import best_k
from tsclust.scores.scoring import Scores
from tsclust.scores.stability import jaccard_indices
from tsclust.workloads import generate


def test_jaccard_indices_are_those_of_sets():
    random = np.random.default_rng(0)
    labels, others = random.integers(4, size=(2, 50))
    weights = random.random(50)
    expected = [
        max(
            weights[(labels == own) & (others == other)].sum()
            / weights[(labels == own) | (others == other)].sum()
            for other in range(4)
        )
        for own in range(4)
    ]
    np.testing.assert_allclose(jaccard_indices(labels, others, weights, 5), [*expected, np.nan])


def test_a_real_group_is_stable_and_the_halves_of_a_round_one_are_not(tmp_path):
    samples = np.random.default_rng(0).normal(size=(400, 8))
    samples[:40] += 10
    model = KMeans(3, stability=12).fit(samples)
    *halves, real = model.scores_[3]["cluster_stability"]
    assert real == 1 and max(halves) < 0.7
    model.save(tmp_path / "model.h5")
    assert tsclust.load(tmp_path / "model.h5").scores_ == model.scores_
    assert KMeans(3).fit(samples).scores_ == {}
    assert KMeans([2, 3], stability=0).fit(samples).scores_[3]["stability"] is None


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": "consensus"},
        {"metric": "features"},
        {"metric": "cosine"},
        {"min_size": 30},
        {"shares": "equal"},
    ],
)
def test_every_kind_of_fit_is_refitted(parameters):
    ((samples, groups),) = generate("warped", 260, 24, groups=2)
    samples = np.vstack([samples[groups == group][:100] for group in range(2)])
    assert KMeans(2, stability=3, **parameters).fit(samples).scores_[2]["stability"] > 0.9


def test_a_resample_with_too_few_distinct_samples_counts_against_that_k_alone():
    scores = KMeans([2, 4]).fit([[0.0], [1], [10], [11]]).scores_
    assert scores[4]["stability"] < 0.4 < scores[2]["stability"]


def scores(silhouette, chance=0.3, separation=-1.0, stability=None, valley=None):
    found = Scores(
        silhouette=silhouette, silhouette_by_chance=chance, silhouette_samples=300, separation=separation
    )
    found = replace(found, valley=valley)
    return found if stability is None else found.with_stability(np.array([stability]))


@pytest.mark.parametrize(
    ("two", "three", "expected"),
    [
        (scores(0.6), scores(0.5, stability=1), (2, "highest_silhouette", "silhouette")),
        (scores(0.6, chance=0.7), scores(0.5), (3, "highest_above_chance", "silhouette")),
        (scores(0.6, stability=0.4), scores(0.5, stability=0.9), (3, "highest_of_the_stable", "stability")),
        (scores(0.6), scores(0.5, separation=0.1), (3, "finer_and_separated", "separation")),
        (scores(0.6), scores(0.5, valley=4), (3, "finer_and_separated", "separation")),
        (scores(0.6), scores(0.5, valley=2, stability=0.9), (3, "finer_and_stable", "stability")),
        (scores(0.6), scores(0.5, valley=2, stability=0.6), (2, "highest_silhouette", "silhouette")),
        (scores(0.6), scores(0.5, separation=0.1, stability=0.6), (2, "highest_silhouette", "silhouette")),
        (scores(0.6), scores(0.5, separation=2, stability=0.6), (3, "finer_and_separated", "separation")),
        (scores(0.2), scores(0.1), (2, "no_groups", "silhouette")),
    ],
)
def test_each_reason_for_a_k(two, three, expected):
    choice = best_k({2: two, 3: three})
    assert (choice.k, choice.reason, choice.chosen_by, choice.highest_silhouette_k) == (*expected, 2)


def test_unstable_clusters_lose_to_fewer_firm_ones_despite_their_silhouette():
    finer = scores(0.6, stability=0.6)
    assert best_k({2: scores(0.5, separation=1, stability=1), 3: finer})[:2] == (2, "highest_of_the_stable")
    assert best_k({2: scores(0.5, stability=1), 3: finer}).k == 3
    assert best_k({2: scores(0.5, separation=1, stability=1), 3: scores(0.6, stability=0.9)}).k == 3


def test_a_few_strays_make_no_finer_k():
    finer = replace(scores(0.5, separation=1), fewest_members=2)
    assert best_k({2: scores(0.6), 3: finer}).k == 2
