"""The symmetric sparse matrix, against a full one."""

import numpy as np

from tsclust.clustering.spectral.sparse import Symmetric
from tsclust.parallel.threads import SINGLE_THREAD, ThreadPool

from jobs import treat_as_large


def test_a_polynomial_is_that_of_the_full_matrix_on_any_threads(monkeypatch):
    treat_as_large(monkeypatch)
    random = np.random.default_rng(0)
    columns, values = random.integers(40, size=(40, 9)), random.random((40, 9))  # Some places repeat.
    full = np.zeros((40, 40))
    np.add.at(full, (np.arange(40)[:, None], columns), values)
    full = full + full.T
    full /= np.sqrt(np.outer(full.sum(axis=0), full.sum(axis=0)))
    matrix = Symmetric.of(columns, values).normalised()
    assert np.allclose(matrix.dense(), full)

    vectors, pool = random.normal(size=(40, 48)), ThreadPool(2)
    found = matrix.chebyshev(vectors, 3, (-1, 0.5), pool)
    pool.close()
    mapped = (full + 0.25 * np.eye(40)) / 0.75
    assert np.allclose(found, (4 * mapped @ mapped @ mapped - 3 * mapped) @ vectors)
    assert np.array_equal(found, matrix.chebyshev(vectors, 3, (-1, 0.5), SINGLE_THREAD))
