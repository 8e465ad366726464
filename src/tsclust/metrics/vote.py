"""The distance of a consensus: Euclidean between the voters' labels as one-hot vectors, side by side.

A block's row holds just one label for each voter. A centroid holds each voter's share of votes for each
label, so a cost is the sum of one looked-up term a voter.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.centroid_rule import CentroidRule, Moves, Totals
from tsclust.metrics.distance import MetricParameters
from tsclust.parallel.block import Block
from tsclust.parallel.exact import GroupSums, limbs_needed

BATCH_VALUES = 2**20  # of one-hot vectors


def _one_hot(votes: Array, labels: int) -> Array:
    return (votes[..., None] == np.arange(labels)).reshape(len(votes), -1).astype(np.float64)


class Vote(Metric):
    """The block has a column for each voter, and a centroid has (voters x labels) values."""

    @classmethod
    def among(cls, block: Block, votes: list[Array], k: int) -> "Vote":
        """Return the metric of the labels, each below k, that some voters gave a block's rows."""
        ballots = Block(
            grid=block.grid,
            sample_count=block.sample_count,
            length=len(votes),
            channels=1,
            rows=block.rows,
            columns=range(len(votes)),
            values=np.stack(votes, axis=1).astype(np.float32),
            weights=block.weights,
        )
        return cls(
            ballots, MetricParameters(metric="", length=len(votes) * k, channels=1, origin=np.zeros(0))
        )

    def as_centroids(self, samples: Array) -> Array:
        return _one_hot(samples, self._label_count)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return _Shares(self.block, k, self._label_count, value_range)

    def costs(self, centroids: Array, labels: Array) -> Array:
        terms = self._terms(centroids)
        return np.asarray(sum(terms[labels, voter, votes] for voter, votes in enumerate(self._votes())))

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        terms = self._terms(centroids)
        table = np.asarray(
            sum(terms[:, voter].take(votes, axis=1) for voter, votes in enumerate(self._votes(rows)))
        )
        return table if limits is None else np.minimum(table, limits)

    def agreement(self, centroids: Array, labels: Array) -> Array:
        """Return, for each row, the share of the voters that put it where they put most of its cluster."""
        favourites = centroids.reshape(len(centroids), self.block.width, -1).argmax(axis=2)
        return (self._votes() == favourites[labels].T).mean(axis=0)

    @property
    def _label_count(self) -> int:
        return self.parameters.length // self.block.width

    def _votes(self, rows: slice = slice(None)) -> Array:
        """Return the (voters, rows) labels."""
        parts = [values for _, values in self.block.chunks(rows)]
        return np.concatenate([np.empty((0, self.block.width), np.float32), *parts]).T.astype(np.int32)

    def _terms(self, centroids: Array) -> Array:
        """Return the squared distance of each voter's shares from a one-hot vector, (k, voters, labels)."""
        shares = centroids.reshape(len(centroids), self.block.width, -1)
        return (shares**2).sum(axis=2, keepdims=True) - shares**2 + (1 - shares) ** 2


class _Shares(CentroidRule):
    """The weighted mean of the one-hot vectors, which are made only for the rows that changed cluster."""

    is_by_cluster = True

    def __init__(self, block: Block, k: int, labels: int, value_range: ValueRange) -> None:
        self._block, self._labels = block, labels
        largest = np.full(block.width * labels, value_range.heaviest)
        limbs = limbs_needed(largest, np.array([value_range.lightest]), block.sample_count)
        self._sums = GroupSums(k, largest, limbs, block.sample_count)
        self.size = self._sums.digits.size

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        block = self._block
        step = max(1, BATCH_VALUES // centroids.shape[1])
        for part in (slice(start, start + step) for start in range(0, len(moves.rows), step)):
            rows = moves.rows[part]
            vectors = _one_hot(block.take(rows), self._labels)
            weights = None if block.weights is None else block.weights[rows]
            places = np.arange(len(rows), dtype=np.int32)
            self._sums.move(vectors, places, moves.sources[part], moves.targets[part], weights)
        return self._sums.digits.ravel()

    def update(self, centroids: Array, totals: Totals) -> Array:
        votes = self._sums.totals(totals.statistics).reshape(len(centroids), -1, self._labels)
        return (votes / votes.sum(axis=2, keepdims=True)).reshape(len(centroids), -1)
