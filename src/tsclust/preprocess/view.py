"""Shows the samples after some preprocessing steps, without storing them, for the search for outliers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.preprocess.step import Step, apply_steps

GOLDEN = (5**0.5 - 1) / 2  # The fractions of its multiples spread evenly, and follow no period of the rows.


@lru_cache(maxsize=16)
def spread_positions(count: int, size: int) -> Array:
    """Return one number from each of `size` equal parts of `range(count)`, or all if they are fewer."""
    if count <= size:
        return np.arange(count)
    edges = np.arange(size + 1) * count // size
    multiples = np.arange(1, size + 1) * GOLDEN
    return edges[:-1] + ((multiples - np.floor(multiples)) * np.diff(edges)).astype(np.int64)


def spread_rows(block: Block, is_eligible: Array | None, size: int) -> Array:
    """Return this rank's local rows of a systematic sample, which is the same on any ranks. Collective.

    The sample has at most `size` of the rows that the mask `is_eligible` marks; None marks all.
    """
    if is_eligible is None:
        return block.locate(spread_positions(block.sample_count, size))[1]
    rows = np.flatnonzero(is_eligible)
    own, count = block.grid.sample_group.number(len(rows))
    positions = spread_positions(count, size)
    return rows[positions[(positions >= own.start) & (positions < own.stop)] - own.start]


def medians_of(sample: Array) -> Array:
    """Return the upper median of each column of (rows, width) values, without NaN. An empty one gets 0."""
    rising = np.sort(sample, axis=0)
    if not np.isnan(rising[-1]).any():
        return rising[len(rising) // 2]
    middles = np.count_nonzero(~np.isnan(rising), axis=0) // 2
    return np.nan_to_num(rising[middles, np.arange(sample.shape[1])])


@dataclass(frozen=True, eq=False)
class View:
    """A block after some `steps`. Only the local rows that `kept` marks count; None marks all.

    `extremes` are each column's least and greatest value after the steps, (2, width), if they are known.
    If the columns `share_units`, no later scaling will give a narrow one the weight of a wide one. The
    view `is_final` if it shows the samples as the metric gets them.
    """

    block: Block
    steps: tuple[Step, ...] = ()
    kept: Array | None = None
    extremes: Array | None = None
    share_units: bool = True
    is_final: bool = False

    def take(self, rows: Array) -> Array:
        """Return a few local rows, (rows, width). Collective over the ranks that share rows."""
        return apply_steps(self.steps, self.block.join_columns(self.block.take(rows)))

    def sample(self, size: int) -> Array:
        """Return a systematic sample of at most `size` kept rows, (rows, width), on all ranks. Collective."""
        return self.block.grid.sample_group.allgatherv(self.take(spread_rows(self.block, self.kept, size)))


# Returns the mask of the view's local rows to set aside, or None if no rank has any. Collective.
OutlierFinder = Callable[[View], Array | None]
