"""What the loop relies on, for every registered metric and each of its devices."""

import numpy as np
import pytest

from tsclust.metrics import metric_class
from tsclust.metrics.centroid_rule import Moves
from tsclust.metrics.registry import metric_names, traits_of
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings

from jobs import block_of, random_walks

K = 7
LENGTHS = {"cpu": 21, "gpu": 10}  # Triton's interpreter is slow


def variants(name):
    """Yield a label, settings and a shape of samples for each kind of job that the traits allow."""
    traits = traits_of(name)
    yield "plain", {"window": 3}, {}
    shortest = 9 if traits.takes_unequal_lengths else None
    yield "channels", {"window": 2, "msm_cost": 0.3}, {"channels": 2, "shortest": shortest}
    if "mean" in traits.centroid_rules:
        yield "float64, mean", {"window": "100%", "centroid": "mean"}, {"dtype": np.float64}


CASES = [
    pytest.param(
        ({"metric": name, **settings}, shape, device),
        id=f"{name}, {label}, {device}",
        marks=[pytest.mark.gpu] if device == "gpu" else [],
    )
    for name in metric_names()
    if traits_of(name).is_pairwise and not traits_of(name).embedding
    for label, settings, shape in variants(name)
    for device in traits_of(name).devices
]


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


@pytest.fixture(params=CASES)
def case(request):
    return Case(*request.param)


def test_pruned_labels_are_those_of_the_full_table_however_the_centroids_move(case):
    random, assigner, centroids = np.random.default_rng(2), case.metric().assigner(), case.centroids
    for step in (0, 0, 1e-6, 0.01, 0.05, 0.05, 0.3, 5, 0.02):
        moving = random.random((K, 1)) < 0.6
        centroids = centroids + step * moving * random.standard_normal(centroids.shape)
        table = case.metric(prune=False).table(centroids, slice(None))
        labels = assigner.assign(centroids)
        assert (labels == table.argmin(axis=0)).all()
        assert (assigner.costs(centroids, labels) == table.min(axis=0)).all()
    assert (case.metric().costs(centroids, labels) == table.min(axis=0)).all()


@pytest.mark.parametrize("prune", [True, False])
def test_candidates_include_the_cheapest_at_any_duals_in_range(case, prune):
    random, assigner, centroids = (
        np.random.default_rng(3),
        case.metric(prune=prune).assigner(),
        case.centroids,
    )
    for step, share in (0, 1), (0, 0.5), (0.02, 0.3), (0.3, 1):
        centroids = centroids + step * random.standard_normal(centroids.shape)
        rows = np.flatnonzero(random.random(len(case.samples)) < share).astype(np.int32)
        table, weights = case.metric(prune=False).table(centroids, slice(None))[:, rows], case.weights[rows]
        lowest = table.min(axis=0).mean() * random.uniform(-1, 1, K)
        highest = lowest + 0.1 * np.abs(lowest)
        found = assigner.candidates(centroids, rows, weights, lowest, highest)
        assert (found.costs == table[found.clusters, found.places]).all()
        is_listed = np.zeros(table.shape, bool)
        is_listed[found.clusters, found.places] = True
        decided = np.flatnonzero(~is_listed.any(axis=0))
        is_listed[found.labels[decided], decided] = True
        for duals in lowest, highest, np.where(random.random(K) < 0.5, lowest, highest):
            assert is_listed[(table * weights + duals[:, None]).argmin(axis=0), np.arange(len(rows))].all()


def test_ties_go_to_the_first_centroid(case):
    assigner, labels = case.metric().assigner(), case.metric().assigner().assign(case.centroids)
    assigner.assign(np.vstack([case.centroids + 0.1 * np.sin(case.centroids), case.centroids]))
    assert (assigner.assign(np.vstack([case.centroids, case.centroids])) == labels).all()


def test_a_pair_has_the_same_bits_among_any_other_rows(case):
    table = case.metric().table(case.centroids, slice(None))
    assert (case.metric().table(case.centroids[2:5], slice(37, 102)) == table[2:5, 37:102]).all()
    assert (case.metric(slice(None, None, -3)).table(case.centroids, slice(None)) == table[:, ::-3]).all()


def test_limits_only_cap_the_table(case):
    table = case.metric().table(case.centroids, slice(None))
    limits = np.sort(table, axis=0)[2]
    assert (case.metric().table(case.centroids, slice(None), limits) == np.minimum(table, limits)).all()


def test_candidate_gains_list_every_cost_under_its_limit(case):
    table = case.metric().table(case.centroids, slice(None))
    limits = np.sort(table, axis=0)[2]
    starts, rows, costs = case.metric().assigner().candidate_gains(case.centroids, limits)
    listed = np.tile(limits, (len(table), 1))
    for cluster, pairs in enumerate(map(slice, starts, starts[1:])):
        assert len(set(rows[pairs])) == len(rows[pairs])
        listed[cluster, rows[pairs]] = costs[pairs]
    assert (np.minimum(listed, limits) == np.minimum(table, limits)).all()


def test_statistics_add_over_parts_of_the_rows(case):
    labels = case.metric().assigner().assign(case.centroids)

    def statistics(rows):
        metric = case.metric(rows)
        object.__setattr__(metric.block, "sample_count", len(labels))  # as a rank's part of them all
        own = labels[rows]
        moves = Moves(np.arange(len(own), dtype=np.int32), np.full_like(own, -1), own)
        rule = metric.centroid_rule(K, case.value_range)
        found = rule.statistics(case.centroids, own, moves)
        assert found.shape == (rule.size,)
        return found

    assert (statistics(slice(0, 41)) + statistics(slice(41, None)) == statistics(slice(None))).all()


def test_inputs_stay_unchanged(case):
    metric, centroids = case.metric(), case.centroids.copy()
    before = metric.block.values.copy()
    metric.costs(centroids, metric.assigner().assign(centroids))
    metric.table(centroids, slice(None), np.ones(len(before)))
    np.testing.assert_array_equal(metric.block.values, before)
    np.testing.assert_array_equal(centroids, case.centroids)
