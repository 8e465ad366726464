import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tsclust.parallel.exact import GroupSums, from_digits, limbs_needed, to_digits


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(-1e300, 1e300)), st.integers(0, 9))
def test_digits_add_to_the_correctly_rounded_sum(values, cut):
    assert from_digits(to_digits(np.array(values[:cut])) + to_digits(np.array(values[cut:]))) == math.fsum(
        values
    )


def test_rows_leave_a_group_without_a_trace():
    random = np.random.default_rng(0)
    values = random.standard_normal((500, 19)) * 10.0 ** random.integers(-9, 9, (500, 1))
    weights, rows = random.random(500), np.arange(500, dtype=np.int32)
    largest = np.abs(values).max(axis=0)
    sizes = largest, limbs_needed(largest, np.abs(values).min(axis=0) * weights.min(), 500), 500
    moved, fresh, labels = GroupSums(4, *sizes), GroupSums(4, *sizes), np.full(500, -1, np.int32)
    for _ in range(5):
        before, labels = labels, random.integers(4, size=500, dtype=np.int32)
        moved.move(values, rows, before, labels, weights)
    fresh.move(values, rows, np.full_like(labels, -1), labels, weights)
    assert (moved.digits == fresh.digits).all()
    expected = [[math.fsum(column[labels == group]) for column in values.T * weights] for group in range(4)]
    np.testing.assert_allclose(moved.totals(moved.digits), expected, rtol=1e-15)
