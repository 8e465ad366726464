"""The samples of a constrained assignment. A rank measures its identical rows only once."""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.hashing import distinct
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import mix, validate

SUBSAMPLE_STRIDE = 4  # a subsample has one in this many of the samples; it must be a power of two


class UniqueRows:
    """A set of this rank's rows, in which those with equal values and weight count as one.

    Attributes:
        members: (members,) the local rows to assign, in ascending order.
        numbers: (members,) the unique row that each member equals.
        rows: (unique,) the first local row of each unique row.
        weights: (unique,) the weight of each.
        amounts: (unique,) how many members each stands for.
        weightless: the local rows that count towards the sizes, but have no costs and get no label here.
        total: the count of members and weightless rows on all ranks.
        stride: the set has about one in this many of the samples.
    """

    def __init__(
        self, block: Block, members: Array, hashes: Array, weights: Array, weightless: Array, stride: int = 1
    ) -> None:
        """Merge the members, given their `hashes` and `weights`. Collective."""
        self._block = block
        self._hashes = hashes
        self._subsample: UniqueRows | None = None
        self.members = members
        self.weightless = weightless
        self.stride = stride
        self.numbers, firsts = distinct(hashes)
        if len(firsts) < len(members):
            self.rows = members[firsts]
            self.weights = weights[firsts]
            self.amounts = np.bincount(self.numbers)
        else:
            self.rows = members
            self.weights = weights
            self.amounts = np.ones(len(members), np.int64)
        self.total = int(block.grid.sample_group.allreduce(np.array([len(members) + len(weightless)]))[0])

    def subsample(self) -> "UniqueRows":
        """Return a part of these rows, chosen by a hash of the global row number. Collective."""
        if self._subsample is None:
            stride = self.stride * SUBSAMPLE_STRIDE
            kept = self._drawn(self.members, stride)
            self._subsample = UniqueRows(
                self._block,
                members=self.members[kept],
                hashes=self._hashes[kept],
                weights=self.weights[self.numbers[kept]],
                weightless=self.weightless[self._drawn(self.weightless, stride)],
                stride=stride,
            )
        return self._subsample

    def _drawn(self, rows: Array, stride: int) -> Array:
        """Return the indices of the local `rows` that belong to the subsample with this stride."""
        hashes = mix(rows.astype(np.uint64) + np.uint64(self._block.rows.start + 1))
        return np.flatnonzero(hashes & (stride - 1) == 0)


def unique_rows_of(block: Block) -> list[UniqueRows]:
    """Return the sets of rows that are assigned in turn. Collective.

    The first has the rows of positive weight. If there are rows of weight zero, a second has those, as if
    each weighed 1, so that they fill the remaining room as near to a centroid as they can.
    """
    rows = np.arange(block.count, dtype=np.int32)
    hashes = validate(block, lambda *_: "A value").hashes
    if block.weights is None:
        return [UniqueRows(block, rows, hashes, np.ones(block.count), weightless=rows[:0])]
    positive = rows[block.weights > 0]
    zero = rows[block.weights == 0]
    weights = block.weights[positive]
    hashes_with_weights = hashes[positive] + mix(weights.view(np.uint64))
    first = UniqueRows(block, positive, hashes_with_weights, weights, weightless=zero)
    second = UniqueRows(block, zero, hashes[zero], np.ones(len(zero)), weightless=rows[:0])
    return [first, second] if second.total else [first]
