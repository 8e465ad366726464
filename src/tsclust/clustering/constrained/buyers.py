"""The samples that a market assigns. A rank's identical samples are one buyer, whose costs are found once."""

from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.hashing import distinct
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import mix, validate

THINNING = 4  # a part has one in so many of the samples; a power of two


class Buyers:
    """`members` are local rows in ascending order, and each buyer has the first of its own in `rows`.

    The `idle` rows count towards the sizes, but have no costs. `count` has both kinds, on all ranks.
    """

    def __init__(
        self, block: Block, members: Array, hashes: Array, weights: Array, idle: Array, stride: int = 1
    ) -> None:
        """`hashes` and `weights` are the members'. Collective."""
        self._block, self._hashes = block, hashes
        self.members, self.idle, self.stride = members, idle, stride
        self.places, firsts = distinct(hashes)  # of each member among the buyers
        self.rows, self.weights, self.amounts = members, weights, np.ones(len(members), np.int64)
        if len(firsts) < len(members):
            self.rows, self.weights, self.amounts = members[firsts], weights[firsts], np.bincount(self.places)
        self.count = int(block.grid.sample_group.allreduce(np.array([len(members) + len(idle)]))[0])

    @cached_property
    def part(self) -> "Buyers":
        """Those whose global row hashes to a multiple of the next stride. Collective."""
        first, stride = np.uint64(self._block.rows.start + 1), self.stride * THINNING
        kept, idle = (
            np.flatnonzero(mix(rows.astype(np.uint64) + first) & (stride - 1) == 0)
            for rows in (self.members, self.idle)
        )
        weights = self.weights[self.places[kept]]
        return Buyers(self._block, self.members[kept], self._hashes[kept], weights, self.idle[idle], stride)


def buyers_in(block: Block) -> list[Buyers]:
    """The samples of some weight and then, if there are others, those, as if they weighed 1. Collective."""
    rows, hashes = np.arange(block.count, dtype=np.int32), validate(block, lambda *_: "A value").hashes
    if block.weights is None:
        return [Buyers(block, rows, hashes, np.ones(block.count), rows[:0])]
    counted, idle = rows[block.weights > 0], rows[block.weights == 0]
    weights = block.weights[counted]
    weighted = Buyers(block, counted, hashes[counted] + mix(weights.view(np.uint64)), weights, idle)
    weightless = Buyers(block, idle, hashes[idle], np.ones(len(idle)), rows[:0])
    return [weighted, weightless] if weightless.count else [weighted]
