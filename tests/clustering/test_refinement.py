import numpy as np
import pytest

from tsclust.clustering import refinement, swaps
from tsclust.clustering.progress import REFINING, Progress
from tsclust.io.output.checkpoint import read_checkpoint, write_checkpoint
from tsclust.preprocess.validation import validate

from jobs import fit, metric_of, random_walks, same_bits, search_of

POOR_START = {"init": "random", "restarts": 1}


def planted(k, each, seed=0):
    """Return k clearly separate groups of series, and their labels."""
    random = np.random.default_rng(seed)
    centres = 4 * random_walks(k, 16, seed=seed)[..., 0] + 4 * random.normal(size=(k, 16))
    labels = np.arange(k * each) % k
    return centres[labels] + random.normal(size=(k * each, 16)) / 4, labels


def is_found(result, labels):
    return len(set(zip(result.labels, labels, strict=True))) == len(result.counts)


@pytest.mark.parametrize("seed", range(4))
def test_the_planted_groups_are_found(seed):
    samples, labels = planted(60, 12, seed)
    plain = fit(samples, 60, refine=False, **POOR_START)
    result = fit(samples, 60, **POOR_START)
    assert not is_found(plain, labels) and is_found(result, labels)
    groups = samples.reshape(12, 60, 16)
    assert result.inertia == pytest.approx(((groups - groups.mean(axis=0)) ** 2).sum())
    assert (result.stop_reason, result.history[-1].inertia) == ("stable", result.inertia)
    assert result.history[0].reassigned == len(samples)


@pytest.mark.parametrize(
    "settings",
    [
        {"metric": "dtw"},
        {"metric": "msm"},
        {"metric": "shape"},
        {"metric": "cosine"},
        {"max_size": 20},
        {"weights": np.arange(120) % 7 + 0.5},
    ],
)
def test_other_metrics_limits_and_weights(settings):
    samples, labels = planted(12, 10)
    assert not is_found(fit(samples, 12, refine=False, **POOR_START, **settings), labels)
    assert is_found(fit(samples, 12, **POOR_START, **settings), labels)


@pytest.mark.parametrize("seed", range(12))
def test_a_refined_fit_is_the_plain_one_or_a_better_fixed_point(seed):
    random = np.random.default_rng(seed)
    samples = random.lognormal(size=(random.integers(40, 200), 3)).round(seed % 2)  # with duplicates
    weights, k = random.integers(3, size=len(samples)), int(random.integers(2, 14))
    plain, result = (fit(samples, k, weights=weights, restarts=1, refine=each) for each in (False, True))
    assert result.inertia < plain.inertia or same_bits(result, plain)
    costs = ((samples[:, None] - result.model.centroids) ** 2).sum(axis=2)
    assert result.inertia == pytest.approx(costs.min(axis=1) @ weights)
    for cluster, centroid in enumerate(result.model.centroids):
        assert centroid == pytest.approx(np.average(samples, 0, weights * (result.labels == cluster)))


def test_given_centroids_are_refined_only_on_request():
    samples, start = [0, 1, 50, 51, 70, 71.0], [[0.0], [1], [60]]
    assert fit(samples, 3, start).counts.tolist() == [1, 1, 4]
    assert fit(samples, 3, start, refine=True).counts.tolist() == [2, 2, 2]


@pytest.mark.parametrize("max_iter", [0, 1])
def test_a_fit_that_was_cut_short_is_not_refined(max_iter):
    samples = np.random.default_rng(0).random((400, 2))
    result = fit(samples, 20, max_iter=max_iter, **POOR_START)
    assert same_bits(result, fit(samples, 20, max_iter=max_iter, refine=False, **POOR_START))


def test_a_sample_of_large_data_keeps_a_rare_far_group(monkeypatch):
    monkeypatch.setattr(refinement, "SMALLEST_SAMPLE", 100)
    samples, labels = planted(10, 600)
    samples[:3], labels[:3] = samples[0] + 100, 10
    search = search_of(samples, 11, **POOR_START)
    refining = [step.latest for step in search.steps() if step.restart == REFINING]
    assert refining and not any(attempt.trials for attempt in refining)  # one run on all the rows
    assert is_found(search.result(), labels)


@pytest.mark.parametrize("settings", [{}, {"max_size": 25}, {"metric": "dtw"}])
def test_a_refinement_resumes_from_every_step(settings, tmp_path):
    def search():
        return search_of(random_walks(150, 6, seed=2), 14, **POOR_START, **settings)

    whole = search()
    steps = [step for step in whole.steps() if step.restart == REFINING]
    assert (
        steps[-1].latest.trials is None
        and max(step.latest.trials.number for step in steps if step.latest.trials) > 0
    )
    for step in steps[:: 1 + len(steps) // 12]:
        write_checkpoint(tmp_path / "checkpoint.h5", step, "")
        resumed = search()
        later = list(resumed.steps(read_checkpoint(tmp_path / "checkpoint.h5", Progress, "")))
        assert len(later) == len(steps) - steps.index(step)
        assert same_bits(resumed.result(), whole.result())


def test_a_swap_takes_one_of_two_centroids_that_share_a_group():
    samples = np.array([0, 1, 2, 3, 50, 51, 70, 71, 200, 201.0])[:, None]
    metric = metric_of(samples)
    centroids = np.array([[0.5], [2.5], [60.5], [200.5]])
    labels = np.array([0, 0, 1, 1, 2, 2, 2, 2, 3, 3], np.int32)
    found = swaps.promising_swaps(metric, validate(metric.block, str).value_range, centroids, labels)
    assert [(swap.removed, swap.split) for swap in found] == [(0, 2)]
    assert sorted(swaps.swapped(centroids, found).ravel()) == [2.5, 50.5, 70.5, 200.5]
