import numpy as np
import pytest

from tsclust.workloads import generate

import naive
from jobs import block_of, fit, metric_of, random_walks, same_bits, search_of


def test_the_vote_is_euclidean_k_means_on_the_voters_one_hot_labels():
    samples = random_walks(90, 20)
    result = fit(samples, 4, metric="consensus", max_iter=30)
    votes = result.model.metric_on(block_of(samples)).block.values.astype(int)
    hot = np.eye(4)[votes].reshape(90, -1)
    labels, ballots, inertia, iterations = naive.lloyd(hot, result.model.ballots)
    assert (labels.tolist(), iterations) == (result.labels.tolist(), 1)
    np.testing.assert_allclose(result.model.ballots, ballots)
    assert result.inertia == pytest.approx(inertia) == (result.distances**2).sum()
    favourites = np.array([[np.bincount(voter).argmax() for voter in votes[labels == c].T] for c in range(4)])
    np.testing.assert_array_equal(result.agreement, (votes == favourites[labels]).mean(axis=1))
    assert len({voter.centroids.tobytes() for voter in result.model.voters}) == len(result.model.voters)


@pytest.mark.parametrize("slope", [0, 1])
def test_voters_that_cannot_tell_the_samples_apart_abstain(slope):
    levels = np.array([1.0, 2, 10, 11, 20, 21])[:, None]
    result = fit(levels * (1 + slope * np.arange(12)), 3, metric="consensus", window=0)
    assert result.labels.tolist() == [0, 0, 1, 1, 2, 2]


def test_a_consensus_finds_planted_groups_and_shows_them_as_series():
    ((samples, classes),) = generate("warped", 80, 48, groups=3)
    result = fit(samples, 3, metric="consensus")
    assert len(set(zip(classes, result.labels, strict=True))) == 3
    assert (metric_of(samples, metric="dtw").assigner().assign(result.model.centroids) == result.labels).all()


@pytest.mark.parametrize("settings", [{}, {"metric": "msm"}, {"metric": "shape"}, {"metric": "consensus"}])
def test_a_sweep_resumes_from_any_step(settings):
    def search():
        return search_of(random_walks(50, 12), [2, 3], restarts=2, max_iter=4, **settings)

    whole = search()
    steps = list(whole.steps())
    for step in steps[:: max(1, len(steps) // 9)] + steps[-1:]:
        resumed = search()
        assert len(list(resumed.steps(step))) == len(steps) - steps.index(step)
        assert all(same_bits(resumed.result(k), whole.result(k)) for k in (2, 3))
