"""The operations on picked elements and rows, against NumPy."""

import numpy as np
from numpy.testing import assert_array_equal

from tsclust.simd.indexed import QUAD, count_bits, gather, scatter, transpose_rows
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import load

WIDTH = 32


@kernel
def indexed_operations(rows, numbers, copies, matrix, transposed):
    picks = load(rows, 0, WIDTH)
    scatter(copies, picks, gather(numbers, picks))
    transpose_rows(matrix, 6, picks, transposed, WIDTH)
    return count_bits(rows[0])


def test_picked_elements_and_rows_are_those_that_numpy_picks():
    random = np.random.default_rng(0)
    rows = random.integers(100, size=WIDTH, dtype=np.int32)
    numbers, copies = random.random(100), np.zeros(100)
    matrix = random.integers(-(2**15), 2**15, (100, 20), np.int16)
    transposed = np.zeros((QUAD + 2, WIDTH), np.int32)
    assert indexed_operations(rows, numbers, copies, matrix, transposed) == int(rows[0]).bit_count()
    assert_array_equal(copies, np.where(np.isin(np.arange(100), rows), numbers, 0))
    assert_array_equal(transposed[1:-1], matrix[rows, 6:14].copy().view(np.int32).T)
    assert not transposed[[0, -1]].any()
