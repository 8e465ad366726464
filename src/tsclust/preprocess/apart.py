"""Under an attribute split, a step that looks at one column at a time needs no exchange of rows."""

from copy import copy
from dataclasses import replace

from tsclust.parallel.block import Block
from tsclust.parallel.group import Group
from tsclust.preprocess.fitted import Preprocessing


def works_apart(block: Block, fitted: Preprocessing) -> bool:
    is_along_series = (
        fitted.missing == "interpolate" or fitted.transform == "derivative" or fitted.scale == "zscore"
    )
    return block.grid.attribute_group.size > 1 and not (is_along_series or fitted.takes_any_length)


def own_block(block: Block) -> Block:
    """As if the samples had this rank's columns only, and the grid only the ranks that hold those."""
    grid, width = copy(block.grid), len(block.columns)
    grid.world, grid.attribute_group = block.grid.sample_group, Group()
    return replace(block, grid=grid, length=width, channels=1, columns=range(width))


def own_steps(block: Block, fitted: Preprocessing) -> Preprocessing:
    """For the `own_block`."""
    means, offsets, spreads, weights = (
        None if terms is None else terms[block.own_columns]
        for terms in (fitted.means, fitted.offsets, fitted.spreads, fitted.weights)
    )
    return replace(fitted, channels=1, means=means, offsets=offsets, spreads=spreads, weights=weights)
