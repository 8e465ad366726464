import numpy as np
import pytest
from sklearn.cluster import KMeans

from tsclust.errors import UserError
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.workloads import generate

import naive
from jobs import fit, same_bits, search_of


def workload(kind, count, length, dtype=None):
    return np.concatenate([values for values, _ in generate(kind, count, length, dtype=dtype)])


@pytest.mark.parametrize(("kind", "length", "k"), [("profiles", 130, 33), ("noise", 5, 4), ("warped", 40, 9)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_fit_is_plain_lloyd_and_scikit_learns(kind, length, k, dtype, is_weighted):
    samples = workload(kind, 700, length, dtype)
    weights = np.random.default_rng(0).uniform(0.1, 5, len(samples)) if is_weighted else None
    result = fit(samples, k, samples[:k], weights)
    labels, centroids, inertia, iterations = naive.lloyd(samples, samples[:k], weights)
    assert (result.labels == labels).all()
    assert (result.iterations, result.stop_reason) == (iterations, "stable")
    np.testing.assert_allclose(result.model.centroids, centroids, rtol=1e-14)
    assert result.inertia == pytest.approx(inertia, rel=1e-13)
    peer = KMeans(k, init=samples[:k], n_init=1, tol=0).fit(samples.astype(float), sample_weight=weights)
    assert (result.labels == peer.labels_).all()
    assert same_bits(result, fit(samples, k, samples[:k], weights, prune=False))


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_the_history_has_each_assignments_inertia(outlier):
    samples = workload("profiles", 500, 8, "float64") + 1e4
    samples[0] += outlier
    history = fit(samples, 6, samples[:6]).history
    expected = [naive.lloyd(samples, samples[:6], max_iter=steps)[2] for steps in range(len(history))]
    np.testing.assert_allclose([step.inertia for step in history], expected, rtol=1e-7)
    assert (history[0].reassigned, history[-1].reassigned) == (500, 0)


@pytest.mark.parametrize("settings", [{}, {"metric": "dtw", "max_iter": 4}])
def test_threads_change_no_bit(settings):
    samples = workload("profiles", 36_000, 40)
    one, many = (fit(samples, 12, grid=Grid(Group(), threads=count), **settings) for count in (1, 5))
    assert same_bits(one, many)
    assert (one.distances == many.distances).all()


def test_labels_belong_to_the_centroids_that_are_written():
    result = fit([0, 2, 3, 10], 2, [0, 2], max_iter=1)
    assert (result.labels.tolist(), result.inertia, result.stop_reason) == ([0, 0, 1, 1], 33, "max_iter")


def test_an_empty_cluster_takes_the_farthest_sample():
    assert fit([0, 1, 10, 11], 2, [0, 1000]).model.centroids.ravel().tolist() == [0.5, 10.5]
    assert fit([2, 8], 2, [0, 100], [3, 0.5]).model.centroids.ravel().tolist() == [2, 8]


def test_refilling_empties_no_other_cluster_and_skips_weightless_samples():
    result = fit([0, 1, 2, 50, 50, 90, 999], 5, [0, 70, 95, -900, -901], [1, 1, 1, 1, 1, 1, 0])
    assert sorted(result.model.centroids.ravel()) == [0, 1, 2, 50, 90]


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_too_few_distinct_samples_are_counted(init):
    with pytest.raises(UserError, match="only 2 distinct samples"):
        fit([1, 1, 1, 5, 5], 3, init=init)
    with pytest.raises(UserError, match="only 1 distinct sample with a weight"):
        fit([0.0, -0.0, 7], 2, weights=[1, 1, 0], init=init)


def test_no_cancellation_under_a_large_offset():
    assert fit(np.float32([10000, 10000.5, 10004, 10004.5]), 2).inertia == 0.25


@pytest.mark.parametrize("outlier", [1e9, 1e37])
def test_a_far_outlier_costs_the_other_centroid_no_digits(outlier):
    small = np.random.default_rng(0).normal(0.001, 1e-5, 1000)
    assert fit([*small, outlier], 2).model.centroids[0, 0] == pytest.approx(small.mean(), rel=1e-10)


def test_inertia_over_k():
    assert [fit([0, 1, 10, 11], k).inertia for k in (1, 2, 3, 4)] == [101, 1, 0.5, 0]


@pytest.mark.parametrize(("allowed", "count"), [(12, 12), ("2.5%", 25)])
def test_stop_reassigned_stops_at_the_first_calm_iteration(allowed, count):
    samples = workload("noise", 1000, 6)
    full, early = (fit(samples, 8, samples[:8], stop_reassigned=limit) for limit in (0, allowed))
    assert early.iterations == next(n for n, step in enumerate(full.history) if step.reassigned <= count)
    assert early.stop_reason == "stable"


def test_clusters_are_numbered_by_size_then_first_member():
    assert fit([30, 20, 10, 10.1, 0, 0.1, 0.2, 30.1], 4).labels.tolist() == [1, 3, 2, 2, 0, 0, 0, 1]


def test_the_restart_with_the_lowest_inertia_wins():
    samples = workload("noise", 300, 3)
    search = search_of(samples, 9, restarts=7)
    inertias = [progress.state.inertia for progress in search.steps() if progress.state.stop_reason]
    result = search.result()
    assert len(set(inertias)) == 7
    assert result.inertia == min(inertias) != inertias[-1]
    assert (result.labels == naive.squared_distances(samples, result.model.centroids).argmin(axis=1)).all()


@pytest.mark.parametrize(
    ("samples", "weights", "message"),
    [
        ([[1, 2], [3, -np.inf]], None, "row 1, attribute 1 is -inf"),
        ([1, 1e200], None, "row 1, attribute 0 is 1e"),
        ([1e-200, 0], None, "too small"),
        ([1, 2], [1, -1], "row 1.* weight -1"),
        ([1, 2], [np.nan, 1], "row 0.* weight nan"),
        ([1, 2], [1, 1e-200], "too small to count"),
        ([1, 2], [0, 0], "Every sample weight is zero"),
    ],
)
def test_bad_values_are_named(samples, weights, message):
    with pytest.raises(UserError, match=message):
        fit(samples, 1, weights=weights)


class CentralMember(CentroidRule):
    """A rule that chooses a sample: the member with the least total cost to the others."""

    def __init__(self, metric):
        self.samples = metric.block.gather(np.arange(metric.block.count))
        self.costs = metric.to_samples(self.samples)

    def update(self, centroids, totals):
        groups = [np.flatnonzero(totals.labels == cluster) for cluster in range(len(centroids))]
        return self.samples[[rows[self.costs[np.ix_(rows, rows)].sum(axis=1).argmin()] for rows in groups]]


def test_a_centroid_rule_may_choose_samples():
    samples = np.array([0, 1, 5, 20, 24, 25, 26, 40.0])[:, None]
    search = search_of(samples, 2, samples[:2])
    search.metric.centroid_rule = lambda *_: CentralMember(search.metric)
    for _ in search.steps():
        pass
    result = search.result()
    assert result.model.centroids.ravel().tolist() == [1, 26]
    assert (result.inertia, result.stop_reason) == (17 + 36 + 4 + 1 + 196, "stable")
