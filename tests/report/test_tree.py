"""The tree of the centroids."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from tsclust.report.tree import average_linkage


@pytest.mark.parametrize("count", [2, 3, 40])
def test_the_tree_is_scipys(count):
    points = 1e6 + np.random.default_rng(count).normal(size=(count, 5))
    merges, expected = np.array(average_linkage(points)), linkage(points, "average")
    np.testing.assert_array_equal(np.sort(merges[:, :2]), expected[:, :2])
    np.testing.assert_allclose(merges[:, 2], expected[:, 2])
