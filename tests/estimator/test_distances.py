import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tsclust import UserError, pairwise
from tsclust.estimator import distances

import naive
from jobs import random_walks

REFERENCES = {
    "euclidean": lambda first, second: np.linalg.norm(first - second),
    "dtw": lambda first, second: naive.dtw(first, second, 3)[0] ** 0.5,
    "msm": lambda first, second: naive.msm(first, second, 3, 0.5)[0],
    "shape": lambda first, second: naive.shape(first, second)[0],
}


@pytest.mark.parametrize("metric", REFERENCES)
def test_either_side_may_be_the_long_one_or_be_left_out(metric, monkeypatch):
    monkeypatch.setattr(distances, "BATCH_ROWS", 4)
    warps, channels = metric in ("dtw", "msm"), 1 if metric == "msm" else 2
    many, few = (
        [naive.trimmed(walk) for walk in random_walks(count, length, channels, 4 * warps, seed=count)]
        for count, length in ((11, 12), (6, 15 if warps else 12))
    )
    for first, second in ((many, few), (few, many), (many, None)):
        expected = [[REFERENCES[metric](one, other) for other in second or first] for one in first]
        found = pairwise(first, second, metric=metric, window=3, msm_cost=0.5)
        np.testing.assert_allclose(found, expected, atol=1e-6 if metric == "shape" else 1e-12)
        assert found.flags.c_contiguous
    assert (found == found.T).all() and not found.diagonal().any()


def test_the_definitions_example_and_an_empty_side():
    assert pairwise([[0, 0, 0]], [[2, 2, 2]], metric="dtw") == 12**0.5
    assert pairwise([], np.ones((3, 2))).shape == (0, 3)


def test_many_samples_with_a_large_offset():
    first, second = (
        random_walks(count, 37, dtype=np.float64, seed=count)[:, :, 0] + 1e9 for count in (700, 301)
    )
    np.testing.assert_allclose(pairwise(first, second), cdist(first, second), rtol=1e-13)


def test_the_window_and_the_precision_suit_both_sides():
    short, long = random_walks(5, 8), random_walks(2, 20, dtype=np.float64, seed=1)
    expected = [[naive.dtw(one, other, 4)[0] ** 0.5 for other in long] for one in short]
    np.testing.assert_allclose(pairwise(short, long, metric="dtw", window="20%"), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("second", "metric", "message"),
    [
        ([[1, np.nan, 3]], "dtw", r"Y\[0, 1\] is NaN, a gap. pairwise needs"),
        ([[1, 2, 3], [1, 2]], "shape", "may end early only if the metric"),
        ([[1, 2, np.inf]], "euclidean", r"Y\[0, 2\] is inf"),
        ([[1, 2]], "euclidean", "the same length"),
        (np.ones((1, 3, 2)), "dtw", "the same channels"),
        (None, "consensus", "no distance"),
        (None, "manhattan", "metric takes .euclidean"),
    ],
)
def test_mistakes(second, metric, message):
    with pytest.raises(UserError, match=message):
        pairwise([[1, 2, 3]], second, metric=metric)
