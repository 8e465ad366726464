"""Lets the ranks of an attribute split run steps on their own columns, with no exchange of rows."""

from copy import copy
from dataclasses import replace

from tsclust.parallel.block import Block
from tsclust.parallel.group import Group
from tsclust.preprocess.fitted import Preprocessing


def works_on_own_columns(block: Block, preprocessing: Preprocessing) -> bool:
    """Return whether the attributes are split, and no step looks beyond one column."""
    is_by_column = all(step.is_by_column for step in preprocessing.steps) and not preprocessing.warps
    return block.grid.attribute_group.size > 1 and is_by_column


def own_columns_of(block: Block) -> Block:
    """Return the block as if samples had only this rank's columns, and the grid only the ranks with those."""
    grid = copy(block.grid)
    grid.world = block.grid.sample_group
    grid.attribute_group = Group()
    width = len(block.columns)
    return replace(block, grid=grid, length=width, channels=1, columns=range(width))
