from dataclasses import replace

import numpy as np
import pytest

from tsclust.errors import UserError
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group

ALONE = Grid(Group(), threads=1)


def test_a_whole_block_has_all_rows_and_columns():
    block = Block.whole(ALONE, np.zeros((5, 6)), channels=2)
    assert (block.sample_count, block.length, block.rows, block.columns) == (5, 3, range(5), range(6))


def test_read_only_values_are_neither_copied_nor_overwritten():
    values = np.arange(12.0).reshape(4, 3)
    weights = np.ones(4)
    values.flags.writeable = weights.flags.writeable = False
    block = Block.whole(ALONE, values, weights=weights, owns_values=True)
    assert block.values.flags.writeable and block.weights.flags.writeable
    assert np.shares_memory(block.values, values)
    negated = block.transformed(np.negative, 3, np.array([False, True, True, True]))
    assert np.array_equal(values.ravel(), np.arange(12))
    assert np.array_equal(negated.values, -values[1:])


def test_more_rows_than_int32_can_number_are_refused():
    with pytest.raises(UserError, match=r"2,147,483,648 samples.* 2 times as many ranks"):
        replace(Block.whole(ALONE, np.zeros((1, 1))), sample_count=2**31, rows=range(2**31))
