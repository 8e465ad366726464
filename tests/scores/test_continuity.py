from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tsclust import KMeans
from tsclust.scores.best_k import best_k
from tsclust.scores.continuity import continuity
from tsclust.scores.scoring import Scores


def of_halves(points):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    return continuity(distances, distances.argsort().argsort(), np.arange(len(points)) * 2 // len(points))


def test_an_even_line_has_a_continuity_of_one_and_a_gap_has_none():
    line = np.arange(200.0)[:, None]
    assert of_halves(line) == pytest.approx(1, abs=0.1)
    assert of_halves(line + 50 * (line >= 100)) == 0


def test_links_that_come_from_noise_in_many_dimensions_do_not_count():
    points = np.random.default_rng(0).normal(size=(200, 60))
    points[100:, 0] += 4
    assert of_halves(points) == 0


def test_a_cut_curve_loses_only_to_separated_clusters():
    whole = Scores(silhouette=0.2, silhouette_by_chance=0.1, separation=1.0, continuity=0.0)
    cut = replace(whole, silhouette=0.25, continuity=0.9)
    choice = best_k({4: whole, 5: cut})
    assert (choice.k, choice.reason, choice.chosen_by) == (4, "highest_of_whole_groups", "continuity")
    assert best_k({4: replace(whole, separation=-1.0), 5: cut}).k == 5


def test_cycles_that_differ_a_little_in_period_stay_one_group():
    random = np.random.default_rng(0)
    kinds = np.arange(160)[:, None] % 4
    turns = 2 * np.pi * np.arange(96) * random.uniform(0.8, 1.2, kinds.shape)
    cycles = [np.sin(turns / period + random.uniform(0, 7, kinds.shape)) for period in (8, 40)]
    samples = np.choose(kinds, [*cycles, random.normal(size=turns.shape), random.random(turns.shape) < 0.05])
    samples += random.normal(0, 0.05, samples.shape)
    model = KMeans(range(3, 7), metric="features", scale="zscore", stability=0, n_init=2).fit(samples)
    assert model.n_clusters_ == 4
    assert model.scores_[5]["silhouette"] > model.scores_[4]["silhouette"]
