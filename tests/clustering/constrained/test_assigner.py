import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from tsclust.clustering.constrained import (
    ConstrainedAssigner,
    assigner,
    cluster_graph,
    heaps,
    rounds,
    screening,
    size_limits,
    working_set,
)
from tsclust.clustering.constrained.limits import Limits
from tsclust.clustering.search import Progress
from tsclust.errors import UserError
from tsclust.io.output.checkpoint import read_checkpoint, write_checkpoint
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.settings import ClusterSettings, validate_section

import naive
from jobs import (
    block_of,
    fit,
    metric_of,
    random_walks,
    read_result,
    same_bits,
    search_of,
    tsclust,
    write_samples,
)


def least_cost(costs, least, most):
    """The linear programme, for (samples, k) costs."""
    count, k = costs.shape
    choices, sizes = (
        sparse.kron(sparse.eye(count), np.ones((1, k))),
        sparse.kron(np.ones((1, count)), sparse.eye(k)),
    )
    bounds = np.concatenate([np.broadcast_to(most, k), -np.broadcast_to(least, k)])
    return linprog(costs.ravel(), sparse.vstack([sizes, -sizes]), bounds, choices, np.ones(count)).fun


def check_optimal(labels, costs, least, most):
    sizes = np.bincount(labels, minlength=costs.shape[1])
    assert (least <= sizes).all()
    assert (sizes <= most).all()
    assert costs[np.arange(len(costs)), labels].sum() == pytest.approx(
        least_cost(costs, least, most), rel=1e-9
    )


def samples_of(kind, count, random):
    if kind == "lattice":
        return random.integers(3, size=(count, 3)).astype(float)
    samples = random.standard_normal((count, 3))
    if kind == "groups":
        samples[:, 0] += 30 * random.geometric(0.5, count)
    if kind == "tails":
        samples *= random.lognormal(0, 2, (count, 1))
    if kind == "duplicates":
        samples[random.random(count) < 0.7] = 0
    return samples


def random_limits(count, k, random):
    sizes = random.multinomial(count, random.dirichlet(np.full(k, 3)))
    below, above = random.choice([0, 1, 10, count], 2)
    return Limits(
        (sizes - random.integers(below + 1, size=k)).clip(0), sizes + random.integers(above + 1, size=k)
    )


@pytest.mark.parametrize("kind", ["noise", "lattice", "groups", "duplicates", "tails"])
@pytest.mark.parametrize("seed", range(10))
def test_each_assignment_is_the_linear_programmes(kind, seed, monkeypatch):
    if seed % 5:  # as on large data
        monkeypatch.setattr(assigner, "FEW_PAIRS", 0)
    random = np.random.default_rng(seed)
    count, k = random.choice([12, 150, 500]), random.integers(1, 9)
    samples, limits = samples_of(kind, count, random), random_limits(count, k, random)
    weights = [np.ones(count), random.integers(3, size=count), random.lognormal(0, 2, count)][seed % 3]
    metric = metric_of(samples).on(block_of(samples, weights))
    constrained = ConstrainedAssigner(metric, limits)
    for shake in (0, 0, 0.01, 0.01, 1):
        centroids = samples[:k] + shake * random.standard_normal((k, 3)) + (not shake) * random.integers(2)
        costs = naive.squared_distances(samples, centroids) * weights[:, None]
        check_optimal(constrained.assign(centroids), costs, *limits)


@pytest.mark.parametrize("kind", ["noise", "lattice", "duplicates", "tails"])
@pytest.mark.parametrize(("count", "k"), [(90, 45), (400, 70)])
def test_many_small_clusters_get_the_cheapest_matching(kind, count, k):
    random = np.random.default_rng(k)
    samples, size = samples_of(kind, count, random), count // k
    constrained = ConstrainedAssigner(metric_of(samples), Limits(np.full(k, size), np.full(k, size + 1)))
    for shake in (0, 0.1, 3):
        centroids = samples[:k] + shake * random.standard_normal((k, 3))
        check_optimal(
            constrained.assign(centroids), naive.squared_distances(samples, centroids), size, size + 1
        )


@pytest.fixture
def solved_arcs(monkeypatch):
    """The count of arcs in each flow problem that is solved."""
    counts, solve = [], rounds.accurate_flow

    def counting(problem, *rest):
        counts.append(len(problem.nodes.costs))
        return solve(problem, *rest)

    monkeypatch.setattr(rounds, "accurate_flow", counting)
    return counts


def equal_sizes(count, k):
    return Limits(np.full(k, count // k), np.full(k, -(-count // k)))


@pytest.mark.parametrize("is_tied", [False, True])
def test_a_round_gathers_no_more_than_its_room_unless_the_costs_tie(is_tied, solved_arcs, monkeypatch):
    samples = samples_of("tails", 600, np.random.default_rng(0))
    centroids = samples[:6] * (not is_tied)
    monkeypatch.setattr(assigner, "FEW_PAIRS", 0)
    monkeypatch.setattr(assigner, "MOST_ARCS", 700)
    monkeypatch.setattr(screening, "POLL_STRIDE", 1)
    labels = ConstrainedAssigner(metric_of(samples), equal_sizes(600, 6)).assign(centroids)
    check_optimal(labels, naive.squared_distances(samples, centroids), 100, 100)
    assert (max(solved_arcs) > 1000) == is_tied


@pytest.mark.parametrize("kind", ["noise", "lattice", "groups", "duplicates", "tails"])
@pytest.mark.parametrize("seed", range(3))
def test_a_working_set_gives_the_linear_programmes_assignment(kind, seed, monkeypatch):
    monkeypatch.setattr(assigner, "FEW_PAIRS", 0)
    monkeypatch.setattr(assigner, "suits_working_set", lambda *_: True)
    monkeypatch.setattr(working_set, "NEAR_BORDER", 1)
    random = np.random.default_rng(seed)
    samples, limits = samples_of(kind, 500, random), random_limits(500, 7, random)
    weights = [np.ones(500), random.integers(3, size=500), random.lognormal(0, 2, 500)][seed]
    constrained = ConstrainedAssigner(metric_of(samples).on(block_of(samples, weights)), limits)
    for shake in (0, 0.01, 1):
        centroids = samples[:7] + shake * random.standard_normal((7, 3))
        costs = naive.squared_distances(samples, centroids) * weights[:, None]
        check_optimal(constrained.assign(centroids), costs, *limits)


def test_a_working_set_gathers_a_small_part_and_changes_no_label(solved_arcs, monkeypatch):
    samples = np.random.default_rng(0).standard_normal((200_000, 8))

    def assigned():
        solved_arcs.clear()
        constrained = ConstrainedAssigner(metric_of(samples), equal_sizes(200_000, 40))
        return constrained.assign(samples[:40]), max(solved_arcs)

    labels, arcs = assigned()
    monkeypatch.setattr(assigner, "suits_working_set", lambda *_: False)
    expected, all_arcs = assigned()
    assert (labels == expected).all()
    assert arcs < all_arcs / 2


def test_a_graph_that_outgrows_its_room_is_built_again(monkeypatch):
    monkeypatch.setattr(cluster_graph, "SPARE_ROOM", 1)
    growths, starts_of_lists = set(), cluster_graph._starts_of_lists
    monkeypatch.setattr(
        cluster_graph,
        "_starts_of_lists",
        lambda expected, growth: growths.add(growth) or starts_of_lists(expected, growth),
    )
    samples = samples_of("groups", 300, np.random.default_rng(0))
    labels = ConstrainedAssigner(metric_of(samples), equal_sizes(300, 60)).assign(samples[:60] / 3)
    check_optimal(labels, naive.squared_distances(samples, samples[:60] / 3), 5, 5)
    assert max(growths) > 1


@pytest.mark.parametrize("has_weightless", [False, True])
def test_the_graph_of_many_clusters_is_sparse(has_weightless):
    k, random = 4000, np.random.default_rng(0)
    centroids = np.arange(k, dtype=float)[:, None]
    samples = np.repeat(centroids, 2, axis=0) + random.uniform(-0.505, 0.505, (2 * k, 1))
    weights = np.where(np.arange(2 * k) % 8 == 0, 0.0, 1.0) if has_weightless else None
    metric = metric_of(samples).on(block_of(samples, weights))
    ConstrainedAssigner(metric, equal_sizes(2 * k, 2)).assign(centroids[:2])  # compiles
    tracemalloc.start()
    labels = ConstrainedAssigner(metric, equal_sizes(2 * k, k)).assign(centroids)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (np.bincount(labels) == 2).all()
    assert has_weightless or (np.diff(labels[np.argsort(samples[:, 0])]) >= 0).all()  # optimal on a line
    assert peak < 8 * k * k  # dense edges alone would take 24 bytes for each pair of clusters


def test_an_index_type_holds_every_index():
    for count in (2**31 - 1, 2**31, 2**33):
        assert np.iinfo(heaps.index_type(count)).max >= count


def has_gainful_cycle(labels, costs, limits, tolerance):
    """Whether moves around a cycle would lower the cost, by Floyd and Warshall in exact arithmetic."""
    k, sizes = costs.shape[1], np.bincount(labels, minlength=costs.shape[1])
    edges = np.full((k + 1, k + 1), Fraction(10) ** 400)
    for own, row in zip(labels, costs, strict=True):
        moves = [Fraction(cost) - Fraction(row[own]) + Fraction(tolerance) for cost in row]
        edges[own, :k] = np.minimum(edges[own, :k], moves)
    edges[:k, k][sizes < limits.most] = Fraction(0)
    edges[k, :k][sizes > limits.least] = Fraction(0)
    for middle in range(k + 1):
        edges = np.minimum(edges, edges[:, middle, None] + edges[middle])
    return (edges.diagonal() < 0).any()


@pytest.mark.parametrize("seed", range(24))
def test_distant_clusters_blur_no_choice_among_the_others(seed, monkeypatch):
    monkeypatch.setattr(assigner, "FEW_PAIRS", 4096 * (seed % 2))
    random = np.random.default_rng(seed)
    far = random.choice([1e20, 9.97e36, -3e50, 1e80], random.integers(1, 5), replace=False)
    k = len(far) + random.integers(2, 6)
    samples = random.standard_normal((120, 3))
    samples[np.arange(len(far)), random.integers(3, size=len(far))] = far
    limits = random_limits(120, k, random)
    limits.least[: len(far)] = limits.least[: len(far)].clip(1)
    metric = metric_of(samples)
    constrained = ConstrainedAssigner(metric, limits)
    for shrink in (1, 0.9, 0.9001):
        centroids = samples[:k] * shrink
        labels = constrained.assign(centroids)
        assert limits.missed_by(np.bincount(labels, minlength=k)) == 0
        # The distant samples' own costs are rounded too coarsely to judge them.
        costs = metric.table(centroids, slice(None)).T
        rest = limits.remaining(np.bincount(labels[: len(far)], minlength=k))
        assert not has_gainful_cycle(labels[len(far) :], costs[len(far) :], rest, 1e-7)


@pytest.mark.parametrize(
    ("huge", "dtype", "settings"),
    [
        ([9.97e36], np.float64, {}),
        ([9.97e36], np.float32, {}),
        ([-1e30, 9.97e36], np.float64, {}),
        ([9.97e36] * 5, np.float32, {}),
        ([1e30], np.float64, {"metric": "dtw", "window": 1}),
    ],
)
def test_huge_values_leave_the_groups_whole_in_few_rounds(huge, dtype, settings, solved_arcs):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(4), 250)
    samples = (20 * np.eye(4, 6)[groups] + 10 * groups[:, None] + random.normal(size=(1000, 6))).astype(dtype)
    samples[np.arange(len(huge)), np.arange(len(huge))] = huge
    result = fit(samples, 4 + len(huge), min_size=10, restarts=1, **settings)
    assert (result.counts[4:] == 10).all()
    is_ordinary = result.labels < 4
    assert len(set(zip(groups[is_ordinary], result.labels[is_ordinary], strict=True))) == 4
    assert result.stop_reason == "stable"
    assert len(solved_arcs) < 20 + 15 * len(huge)


def test_identical_samples_are_divided_in_the_order_of_their_rows():
    result = fit([5, 0, 5, 5, 10, 5], 2, [0, 10], shares="equal", max_iter=0)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("settings", [{}, {"metric": "dtw"}, {"metric": "dtw", "centroid": "mean"}])
def test_a_fit_ends_on_the_best_assignment_however_it_is_pruned(settings):
    samples, weights = random_walks(300, 12, dtype=float), np.random.default_rng(0).uniform(0.5, 2, 300)
    settings = settings | {"min_size": 50, "max_size": "22%", "restarts": 2, "window": 2, "max_iter": 15}
    result = fit(samples, 5, weights=weights, **settings)
    radius = 2 if "metric" in settings else 0
    costs = np.array(
        [[naive.dtw(row, centroid, radius)[0] for centroid in result.model.centroids] for row in samples]
    )
    check_optimal(result.labels, costs * weights[:, None], 50, 66)
    assert result.inertia == pytest.approx(costs[np.arange(300), result.labels] @ weights)
    plain = fit(samples, 5, weights=weights, prune=False, **settings)
    assert same_bits(result, plain)
    assert (result.labels == plain.labels).all()


def test_warped_series_of_unequal_lengths():
    samples, settings = random_walks(200, 20, channels=2, shortest=9), {"metric": "dtw", "shares": "equal"}
    pruned, plain = (
        fit(samples, 4, restarts=1, max_iter=5, prune=prune, **settings) for prune in (True, False)
    )
    assert pruned.counts.tolist() == [50] * 4
    assert same_bits(pruned, plain)


def test_limits_that_never_bind_change_no_bit():
    samples = samples_of("lattice", 400, np.random.default_rng(0))
    free, loose = (fit(samples, 6, samples[:6], **limits) for limits in ({}, {"max_size": 399}))
    assert same_bits(free, loose)
    assert (free.labels == loose.labels).all()


@pytest.mark.parametrize("kind", ["lattice", "duplicates", "groups"])
def test_threads_and_batches_change_no_bit(kind, monkeypatch):
    samples = samples_of(kind, 30_000, np.random.default_rng(0))
    one = fit(samples, 7, shares="equal", restarts=1)
    monkeypatch.setattr(screening, "TABLE_ENTRIES", 50_000)
    many = fit(samples, 7, shares="equal", restarts=1, grid=Grid(Group(), threads=3))
    assert (one.stop_reason, set(one.counts)) == ("stable", {4285, 4286})
    assert same_bits(one, many)
    assert (one.labels == many.labels).all()


@pytest.mark.parametrize("settings", [{}, {"metric": "dtw", "centroid": "mean", "window": 1}])
def test_a_resume_from_any_checkpoint_repeats_the_ties(settings, tmp_path):
    random = np.random.default_rng(1)
    samples, weights = random.integers(2, size=(200, 5)).astype(float), random.integers(3, size=200)
    settings = settings | {"weights": weights, "min_size": 28, "max_size": 36, "restarts": 3}
    whole = search_of(samples, 6, **settings)
    steps, expected = list(whole.steps()), whole.result()
    for progress in steps[:: 1 + len(steps) // 12]:
        write_checkpoint(tmp_path / "checkpoint.h5", progress, "")
        resumed = search_of(samples, 6, **settings)
        list(resumed.steps(read_checkpoint(tmp_path / "checkpoint.h5", Progress, "")))
        assert same_bits(resumed.result(), expected)
        assert (resumed.result().labels == expected.labels).all()
    costs = naive.squared_distances(samples, expected.model.centroids)
    assert "metric" in settings or expected.inertia == pytest.approx(
        least_cost(costs * weights[:, None], 28, 36)
    )


def test_a_list_of_shares_keeps_its_order():
    counts = fit(random_walks(101, 5), 3, shares=[0.1, 0.7, 0.2]).counts
    assert (np.abs(counts - [10.1, 70.7, 20.2]) < 1).all()


def test_weightless_samples_count_and_go_as_near_as_they_can():
    result = fit([0, 1, 2, 10, 3, 4, 9, 11], 2, [0, 10], [1, 1, 1, 1, 0, 0, 0, 0], shares="equal")
    assert (result.labels.tolist(), result.stop_reason) == ([0, 0, 0, 1, 0, 1, 1, 1], "stable")


@pytest.mark.parametrize("max_iter", [0, 1, 2, 50])
def test_a_refill_breaks_no_limit(max_iter):
    result = fit(np.arange(20.0), 5, [0, 1e3, 2e3, 3e3, 4e3], max_size=8, max_iter=max_iter)
    assert result.counts.max() <= 8
    assert max_iter < 50 or (result.counts.all() and result.stop_reason == "stable")


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_a_far_outlier_and_the_scale_blur_no_other_choice(scale):
    samples = np.random.default_rng(0).exponential(size=200)
    result = fit(np.append(samples, 1e12) * scale, 5, np.array([0, 1, 2, 3, 1e12]) * scale, max_size=55)
    costs = naive.squared_distances(samples, result.model.centroids[:4] / scale)
    check_optimal(result.labels[:200], costs, 0, 55)


def test_one_cluster_and_one_sample_a_cluster():
    assert fit([1, 2, 6], 1, shares="equal").inertia == 14
    assert fit([1, 2, 6], 3, [0, 0, 0], max_size=1).inertia == 0


def test_percentages_round_towards_the_limit_being_met():
    limits = size_limits(ClusterSettings(k=3, min_size="10%", max_size="50%"), 3, 45)
    assert (limits.least.tolist(), limits.most.tolist()) == ([5] * 3, [22] * 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_size": 12}, "4 x 12 = 48 samples, but there are 45.*at most cluster.min_size=11"),
        ({"max_size": "25%"}, "4 x 11 = 44 samples, but there are 45.*at least cluster.max_size=12"),
        ({"shares": [1, 33, 33, 33]}, "cluster 0 .* or 0.45, which is less than one"),
        ({"shares": [1, 1, 1, 2], "max_size": 15}, "cluster 3 .* or 18.00, which is over cluster.max_size"),
        ({"shares": [1, 1, 1, 2], "min_size": 10}, "cluster 0 .* or 9.00, which is under cluster.min_size"),
    ],
)
def test_impossible_limits_are_refused_before_seeding(settings, message):
    with pytest.raises(UserError, match=message) as caught:
        search_of(random_walks(45, 5), 4, **settings)
    (remedy,) = caught.value.remedies
    mended = settings | {key.removeprefix("cluster."): value for key, value in remedy.items()}
    assert fit(random_walks(45, 5), 4, restarts=1, **mended).counts.sum() == 45


def test_a_list_of_shares_needs_its_own_single_k():
    for k in (3, "2..3"):
        with pytest.raises(UserError, match=f"lists 2 sizes, but cluster.k is {k}"):
            validate_section(ClusterSettings, {"k": k, "shares": [1, 2]})


def test_a_sweep_limits_every_k_and_is_refused_for_any():
    search = search_of(random_walks(60, 5), "2..4", shares="equal", restarts=2)
    list(search.steps())
    assert [search.result(k).counts.tolist() for k in (2, 3, 4)] == [[30] * 2, [20] * 3, [15] * 4]
    with pytest.raises(UserError, match="2 x 25 = 50"):
        search_of(random_walks(60, 5), "2..4", max_size=25)


@pytest.mark.parametrize("metric", ["msm", "shape", "consensus"])
def test_every_metric_takes_limits(metric):
    samples, settings = random_walks(200, 16), {"metric": metric, "restarts": 1, "max_iter": 4}
    pruned, plain = (fit(samples, 3, shares=[1, 2, 5], prune=prune, **settings) for prune in (True, False))
    assert pruned.counts.tolist() == [25, 50, 125]
    assert same_bits(pruned, plain)


def test_a_run_meets_its_shares_and_predict_ignores_them(tmp_path):
    samples = np.array([[0.0], [1], [2], [3], [4], [100]])
    path = f"input.path={write_samples(tmp_path / 'samples.h5', samples)}"
    assert tsclust("run", path, "cluster.k=2", "cluster.shares=[1,2]", cwd=tmp_path).returncode == 0
    assert read_result(tmp_path / "results")["labels"].tolist() == [1, 1, 1, 1, 0, 0]
    assert tsclust("predict", "results/result.h5", path, cwd=tmp_path).returncode == 0
    assert read_result(tmp_path / "predictions")["labels"].tolist() == [1, 1, 1, 1, 1, 0]
