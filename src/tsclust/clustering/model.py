"""A fitted model, and the clustering that it gives a block."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.lloyd import Step
from tsclust.clustering.medoids.metric import metric_with, with_centroid, without_medoids
from tsclust.metrics.base import Metric
from tsclust.metrics.distance import MetricParameters
from tsclust.metrics.embedding import Embedding
from tsclust.metrics.registry import traits_of
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess import Preprocessing, with_dropped


@dataclass(frozen=True, eq=False)
class Model:
    """`centroids` is (k, width), by cluster number. `tie_order` lists the numbers in the fit's order.

    A consensus measures the labels that its `voters` give against `ballots`, (k, voters x k). Its
    `centroids` only show the clusters. Under a metric that shifts time, `typical_curves` are the centroids on
    their members' timing: they are shown, and never measured against.

    A model with `embeddings` maps a sample through each in turn, and measures its point against
    `embedded_centroids`, (k, dimensions). Its `centroids`, too, only show the clusters.

    With medoids, those `ballots` or `embedded_centroids` are real samples', and `centroids` holds the
    samples.
    """

    parameters: MetricParameters
    centroids: Array
    tie_order: Array
    voters: tuple["Model", ...] = ()
    ballots: Array | None = None
    is_of_slopes: bool = False  # a voter that sees the samples' derivative
    typical_curves: Array | None = None
    embeddings: tuple[Embedding, ...] = ()
    embedded_centroids: Array | None = None
    distance_limits: Array | None = None  # (k,): a sample farther than this from its centroid is a misfit
    takes_flat: Array | None = None  # (k,) bool: whether a flat series fits the cluster

    @property
    def targets(self) -> Array:
        """Return the centroids that `metric_on` measures against."""
        if self.embedded_centroids is not None:
            return self.embedded_centroids
        return self.centroids if self.ballots is None else self.ballots

    def metric_on(self, block: Block) -> Metric:
        """Return the model's metric for a block of preprocessed samples. Collective."""
        if self.embeddings:
            return with_centroid(self._through(self.embeddings, block), self.parameters.centroid)
        if not self.voters:
            return metric_with(block, self.parameters)
        slopes = slopes_of(block) if any(voter.is_of_slopes for voter in self.voters) else block
        votes = [
            voter.metric_on(slopes if voter.is_of_slopes else block).assigner().assign(voter.centroids)
            for voter in self.voters
        ]
        return with_centroid(Vote.among(block, votes, len(self.centroids)), self.parameters.centroid)

    def distance_on(self, block: Block) -> Metric:
        """Return the distance between a block's preprocessed samples, by which clusters are scored.

        Its own block holds the samples' points if the metric has an embedding.
        """
        if self.voters:
            return self.voters[0].distance_on(block)
        return self._through([each for each in self.embeddings if each.defines_distance], block)

    def _through(self, embeddings: Sequence[Embedding], block: Block) -> Metric:
        metric = metric_with(block, self.parameters)
        for embedding in embeddings:
            metric = embedding.apply(without_medoids(metric))
        return metric

    def restored(self, preprocessing: Preprocessing) -> Array:
        """Return the curves to show, with the preprocessing undone as far as it can be."""
        curves = self.centroids if self.typical_curves is None else self.typical_curves
        is_restorable = traits_of(self.parameters.metric).centroid_units is None
        return preprocessing.restored(curves) if is_restorable else curves

    def units(self, preprocessing: Preprocessing) -> str:
        """Return the units of the `restored` curves."""
        return traits_of(self.parameters.metric).centroid_units or preprocessing.units

    def shown(self, samples: Array, preprocessing: Preprocessing) -> Array:
        """Return whole preprocessed samples, (count, width), in the units of `restored`."""
        if traits_of(self.parameters.metric).centroid_units is None:
            return preprocessing.restored(samples)
        block = Block.whole(Grid(Group(), threads=1), samples, channels=self.parameters.channels)
        return self.distance_on(block).as_centroids(samples).astype(samples.dtype)


def slopes_of(block: Block) -> Block:
    """Return the block of the samples' derivatives. Collective."""
    derivative = Preprocessing.slopes(block.channels)
    return replace(block, owns_values=False).transformed(derivative.apply, block.length, None)


@dataclass(frozen=True, eq=False)
class Clustering:
    """A model with the clusters that it gives some samples.

    `labels`, `distances` and a consensus's `agreement` are of this rank's rows. The rest is the same on
    every rank. `pair_shares` says which stage of pruning dealt with what share of the pairs.
    """

    model: Model
    labels: Array
    distances: Array
    counts: Array
    inertia: float
    history: tuple[Step, ...]
    stop_reason: str
    pair_shares: dict[str, float] = field(default_factory=dict)
    agreement: Array | None = None
    outliers: Array | None = None  # (rows,) bool: set aside by the fit, or a misfit
    second: Array | None = None  # (rows,) int32: the nearest of the other clusters
    margin: Array | None = None  # (rows,) from -1 to 1: how much nearer the own cluster is

    @property
    def iterations(self) -> int:
        return max(0, len(self.history) - 1)

    def with_dropped(self, kept: Array | None) -> "Clustering":
        """Return the clustering of all the input's rows, of which the block had those `kept`."""
        labels, distances = with_dropped(self.labels, kept, -1), with_dropped(self.distances, kept, np.nan)
        agreement = None if self.agreement is None else with_dropped(self.agreement, kept, np.nan)
        return replace(self, labels=labels, distances=distances, agreement=agreement)

    def without_rows(self) -> "Clustering":
        return replace(self, labels=np.empty(0, np.int32), distances=np.empty(0), agreement=None)
