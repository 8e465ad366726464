"""What the loop relies on, for every metric and device."""

import numpy as np
import pytest

from tsclust.metrics import gpu, metric_class
from tsclust.metrics.base import Moves
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings

from jobs import block_of, random_walks

K = 7
LENGTHS = {"cpu": 21, "gpu": 10}  # Triton's interpreter is slow
CASES = {
    "msm": ({"metric": "msm", "window": 3}, {}),
    "msm, unequal lengths, channels": ({"metric": "msm", "msm_cost": 0.3}, {"shortest": 9, "channels": 2}),
    "shape": ({"metric": "shape"}, {}),
    "shape, channels": ({"metric": "shape"}, {"channels": 2}),
    "euclidean": ({}, {}),
    "euclidean, float64, channels": ({}, {"dtype": np.float64, "channels": 3}),
    "dtw": ({"metric": "dtw", "window": 3}, {}),
    "dtw, unequal lengths, channels": ({"metric": "dtw", "window": 2}, {"shortest": 9, "channels": 2}),
    "dtw, float64, mean": ({"metric": "dtw", "window": "100%", "centroid": "mean"}, {"dtype": np.float64}),
}


class Case:
    def __init__(self, settings, shape, device):
        self.samples = random_walks(150, LENGTHS[device], **shape)
        self.weights = np.random.default_rng(1).uniform(0, 2, len(self.samples))
        self.settings = ClusterSettings(k=K, **settings)
        self.grid = Grid(Group(), threads=1, device=device)
        block = block_of(self.samples, self.weights, self.grid)
        self.value_range = validate(block, str).value_range
        self.kind = metric_class(self.settings.metric, self.grid)
        self.parameters = self.kind.fit_parameters(block, self.settings, self.value_range, None)
        self.centroids = self.metric().as_centroids(block.gather(np.arange(K)))

    def metric(self, rows=slice(None), prune=True):
        return self.kind(block_of(self.samples[rows], self.weights[rows], self.grid), self.parameters, prune)


ON_CPU = [pytest.param((*case, "cpu"), id=name) for name, case in CASES.items()]
ON_GPU = [
    pytest.param((*case, "gpu"), id=f"{name}, gpu", marks=pytest.mark.gpu)
    for name, case in CASES.items()
    if case[0].get("metric", "euclidean") in gpu.CLASSES
]


@pytest.fixture(params=ON_CPU + ON_GPU)
def case(request):
    return Case(*request.param)


def test_pruned_labels_are_those_of_the_full_table_however_the_centroids_move(case):
    random, metric, centroids = np.random.default_rng(2), case.metric(), case.centroids
    for step in (0, 0, 1e-6, 0.01, 0.05, 0.05, 0.3, 5, 0.02):
        moving = random.random((K, 1)) < 0.6
        centroids = centroids + step * moving * random.standard_normal(centroids.shape)
        table = case.metric(prune=False).table(centroids, slice(None))
        labels = metric.assign(centroids)
        assert (labels == table.argmin(axis=0)).all()
        assert (metric.costs(centroids, labels) == table.min(axis=0)).all()


def test_ties_go_to_the_first_centroid(case):
    metric, labels = case.metric(), case.metric().assign(case.centroids)
    metric.assign(np.vstack([case.centroids + 0.1 * np.sin(case.centroids), case.centroids]))
    assert (metric.assign(np.vstack([case.centroids, case.centroids])) == labels).all()


def test_a_pair_has_the_same_bits_among_any_other_rows(case):
    table = case.metric().table(case.centroids, slice(None))
    assert (case.metric().table(case.centroids[2:5], slice(37, 102)) == table[2:5, 37:102]).all()
    assert (case.metric(slice(None, None, -3)).table(case.centroids, slice(None)) == table[:, ::-3]).all()


def test_limits_only_cap_the_table(case):
    table = case.metric().table(case.centroids, slice(None))
    limits = np.sort(table, axis=0)[2]
    assert (case.metric().table(case.centroids, slice(None), limits) == np.minimum(table, limits)).all()


def test_savings_list_every_cost_under_its_limit(case):
    table = case.metric().table(case.centroids, slice(None))
    limits = np.sort(table, axis=0)[2]
    starts, rows, costs = case.metric().candidate_gains(case.centroids, limits)
    listed = np.tile(limits, (len(table), 1))
    for cluster, pairs in enumerate(map(slice, starts, starts[1:])):
        assert len(set(rows[pairs])) == len(rows[pairs])
        listed[cluster, rows[pairs]] = costs[pairs]
    assert (np.minimum(listed, limits) == np.minimum(table, limits)).all()


def test_statistics_add_over_parts_of_the_rows(case):
    labels = case.metric().assign(case.centroids)

    def statistics(rows):
        metric = case.metric(rows)
        object.__setattr__(metric.block, "samples", len(labels))  # as a rank's part of them all
        own = labels[rows]
        moves = Moves(np.arange(len(own), dtype=np.int32), np.full_like(own, -1), own)
        return metric.centroid_rule(K, case.value_range).statistics(case.centroids, own, moves)

    assert (statistics(slice(0, 41)) + statistics(slice(41, None)) == statistics(slice(None))).all()


def test_inputs_stay_unchanged(case):
    metric, centroids = case.metric(), case.centroids.copy()
    before = metric.block.values.copy()
    metric.costs(centroids, metric.assign(centroids))
    metric.table(centroids, slice(None), np.ones(len(before)))
    np.testing.assert_array_equal(metric.block.values, before)
    np.testing.assert_array_equal(centroids, case.centroids)
