import numpy as np
import pytest

from tsclust.parallel.group import Group
from tsclust.preprocess.validation import count_distinct


@pytest.mark.parametrize("count", [0, 1, 7, 99, 100, 5000])
def test_distinct_hashes_are_counted_exactly_below_enough(count):
    hashes = np.random.default_rng(count).integers(2**64, size=count, dtype=np.uint64)
    assert min(count_distinct(np.tile(hashes, 3), 100, Group()), 100) == min(count, 100)
