"""A fitted model, and the clustering that it gives a block."""

from dataclasses import dataclass, field, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.lloyd import Step
from tsclust.metrics import metric_class
from tsclust.metrics.base import Metric, MetricParameters
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.preprocess import Preprocessing, with_dropped


@dataclass(frozen=True, eq=False)
class Model:
    """`centroids` is (k, width), by cluster number. `tie_order` lists the numbers in the fit's order.

    A consensus measures the labels that its `voters` give against `ballots`, (k, voters x k). Its
    `centroids` only show the clusters.
    """

    parameters: MetricParameters
    centroids: Array
    tie_order: Array
    voters: tuple["Model", ...] = ()
    ballots: Array | None = None
    is_of_slopes: bool = False  # a voter that sees the samples' derivative

    @property
    def targets(self) -> Array:
        """The centroids that `metric_on` measures against."""
        return self.centroids if self.ballots is None else self.ballots

    def metric_on(self, block: Block) -> Metric:
        """Collective."""
        if not self.voters:
            return metric_class(self.parameters.metric, block.grid)(block, self.parameters)
        views = {
            False: block,
            True: slopes_of(block) if any(each.is_of_slopes for each in self.voters) else block,
        }
        votes = [voter.metric_on(views[voter.is_of_slopes]).assign(voter.centroids) for voter in self.voters]
        return vote_on(block, votes, len(self.centroids))

    def restored(self, preprocessing: Preprocessing) -> tuple[Array, str]:
        """The centroids with the preprocessing undone as far as it can be, and their units."""
        if self.parameters.metric == "shape":
            return self.centroids, "z-scores"
        return preprocessing.restored(self.centroids), preprocessing.units


def slopes_of(block: Block) -> Block:
    """Collective."""
    derivative = Preprocessing(block.channels, False, transform="derivative")
    return replace(block, owns_values=False).transformed(derivative.apply, block.length, None)


def vote_on(block: Block, votes: list[Array], k: int) -> Vote:
    """The metric of the labels that some voters gave a block's rows."""
    values = np.stack(votes, axis=1).astype(np.float32)
    ballots = Block(
        block.grid, block.sample_count, len(votes), 1, block.rows, range(len(votes)), values, block.weights
    )
    return Vote(ballots, MetricParameters("consensus", len(votes), k, np.zeros(0)))


@dataclass(frozen=True, eq=False)
class Clustering:
    """`labels`, `distances` and a consensus's `agreement` are of this rank's rows. The rest is the same on
    every rank. `pair_shares` says which stage of pruning dealt with what share of the pairs."""

    model: Model
    labels: Array
    distances: Array
    counts: Array
    inertia: float
    history: tuple[Step, ...]
    stop_reason: str
    pair_shares: dict[str, float] = field(default_factory=dict)
    agreement: Array | None = None

    @property
    def iterations(self) -> int:
        return max(0, len(self.history) - 1)

    def with_dropped(self, kept: Array | None) -> "Clustering":
        """For all the input's rows, of which the block had those `kept`."""
        labels, distances = with_dropped(self.labels, kept, -1), with_dropped(self.distances, kept, np.nan)
        agreement = None if self.agreement is None else with_dropped(self.agreement, kept, np.nan)
        return replace(self, labels=labels, distances=distances, agreement=agreement)

    def without_rows(self) -> "Clustering":
        return replace(self, labels=np.empty(0, np.int32), distances=np.empty(0), agreement=None)
