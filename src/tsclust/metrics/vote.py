"""The distance of a consensus: Euclidean between the voters' labels as one-hot vectors, side by side.

A block's row holds just one label for each voter. A centroid is each voter's share of votes for each
label, so a cost is one looked-up term a voter.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import CentroidRule, Metric, Moves, Totals, ValueRange
from tsclust.parallel.block import Block
from tsclust.parallel.exact import GroupSums, limbs_needed


def _ballots(block: Block, rows: slice = slice(None)) -> Array:
    """(voters, rows) labels."""
    parts = [values for _, values in block.chunks(rows)]
    return np.concatenate([np.empty((0, block.width), np.float32), *parts]).T.astype(np.int32)


def _one_hot(ballots: Array, labels: int) -> Array:
    return (ballots[..., None] == np.arange(labels)).reshape(len(ballots), -1).astype(np.float64)


class Vote(Metric):
    """The parameters's `length` is the number of voters, and its `channels` the labels that each can give."""

    def as_centroids(self, samples: Array) -> Array:
        return _one_hot(samples, self.parameters.channels)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        return _Shares(self.block, k, self.parameters.channels, value_range)

    def costs(self, centroids: Array, labels: Array) -> Array:
        terms = self._terms(centroids)
        return np.asarray(
            sum(terms[labels, voter, votes] for voter, votes in enumerate(_ballots(self.block)))
        )

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        terms = self._terms(centroids)
        table = np.asarray(
            sum(terms[:, voter].take(votes, axis=1) for voter, votes in enumerate(_ballots(self.block, rows)))
        )
        return table if limits is None else np.minimum(table, limits)

    def agreement(self, centroids: Array, labels: Array) -> Array:
        """For each row, the share of the voters that put it where they put most of its cluster."""
        favourites = centroids.reshape(len(centroids), self.parameters.length, -1).argmax(axis=2)
        return (_ballots(self.block) == favourites[labels].T).mean(axis=0)

    def _terms(self, centroids: Array) -> Array:
        """(k, voters, labels): the squared distance of a voter's shares from each one-hot vector."""
        shares = centroids.reshape(len(centroids), self.parameters.length, -1)
        return (shares**2).sum(axis=2, keepdims=True) - shares**2 + (1 - shares) ** 2


class _Shares(CentroidRule):
    def __init__(self, block: Block, k: int, labels: int, value_range: ValueRange) -> None:
        self._block, self._labels = block, labels
        heaviest = np.array([value_range.heaviest])
        limbs = limbs_needed(heaviest, np.array([value_range.lightest]), block.sample_count)
        self._sums = GroupSums(
            k, np.full(block.width * labels, value_range.heaviest), limbs, block.sample_count
        )

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        block, step = self._block, max(1, 2**20 // centroids.shape[1])
        for part in (slice(start, start + step) for start in range(0, len(moves.rows), step)):
            rows = moves.rows[part]
            hot = _one_hot(block.take(rows), self._labels)
            weights = None if block.weights is None else block.weights[rows]
            self._sums.move(
                hot, np.arange(len(rows), dtype=np.int32), moves.sources[part], moves.targets[part], weights
            )
        return self._sums.digits.ravel()

    def update(self, centroids: Array, totals: Totals) -> Array:
        votes = self._sums.totals(totals.statistics).reshape(len(centroids), -1, self._labels)
        return (votes / votes.sum(axis=2, keepdims=True)).reshape(len(centroids), -1)
