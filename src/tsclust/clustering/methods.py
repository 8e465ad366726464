"""Plans the fits that make a model of k clusters: under a metric, by a vote, or in an embedding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.central_members import cheapest_members
from tsclust.clustering.lloyd import State
from tsclust.clustering.medoids.metric import with_centroid
from tsclust.clustering.model import Model, slopes_of
from tsclust.clustering.stages import AUTO_RESTARTS, Stage, averages, model_of, stage_for
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.registry import Voter, is_embedded, traits_of
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings, amount_of

if TYPE_CHECKING:
    from tsclust.clustering.embedded import Embedded

VOTERS_SETTINGS = {"k", "init", "seed", "max_iter", "stop_reassigned", "tolerance", "prune"}  # no size limits


class OneMetric:
    """k-means under one metric, in one stage for each k. Construction and all methods are collective."""

    stages = 1

    def __init__(
        self, block: Block, value_range: ValueRange, settings: ClusterSettings, given: Array | None
    ) -> None:
        length = given.shape[1] if given is not None and given.ndim > 1 else None
        self._stage = stage_for(block, value_range, settings, length)
        if given is not None:
            self._stage = self._stage._replace(restarts=1)
        self.metric, self.restarts = self._stage.metric, self._stage.restarts

    def stage(self, k: int, earlier: Sequence[State]) -> Stage:
        """Return the stage that follows those of this k whose best fits are `earlier`."""
        return self._stage

    def model(self, winners: Sequence[State], labels: Array, numbers: Array) -> Model:
        """Make the model of each stage's best fit. `numbers` turns the fit's `labels` into the final ones."""
        return model_of(self._stage, winners[-1].centroids, labels, numbers)


class Consensus:
    """Each voter is a stage of one fit, and the last stage clusters the samples by the voters' labels.

    It has the interface of `OneMetric`. Its `metric`, the distance between samples, is the first voter's.
    """

    def __init__(self, block: Block, value_range: ValueRange, settings: ClusterSettings) -> None:
        self._settings, self._value_range = settings, value_range
        slopes, radius = slopes_of(block), amount_of(settings.window, block.length)
        slope_range = validate(slopes, lambda *_: "A slope").value_range
        self._voters: list[tuple[Voter, Stage]] = []
        for kind in traits_of(settings.metric).voter_kinds:
            own = ClusterSettings(
                **settings.model_dump(include=VOTERS_SETTINGS),
                metric=kind.metric,
                window=int(radius * kind.window_share),
                restarts=1,
            )
            stage = (
                stage_for(slopes, slope_range, own)
                if kind.is_of_slopes
                else stage_for(block, value_range, own)
            )
            self._voters += [(kind, stage._replace(may_abstain=bool(self._voters)))] * kind.seeds
        self.stages = len(self._voters) + 1
        self.metric = self._voters[0][1].metric
        self.restarts = settings.restarts if isinstance(settings.restarts, int) else AUTO_RESTARTS

    def stage(self, k: int, earlier: Sequence[State]) -> Stage:
        if len(earlier) < len(self._voters):
            return self._voters[len(earlier)][1]._replace(
                name=f"voter {len(earlier) + 1}/{len(self._voters)}"
            )
        return Stage(
            metric=self._vote(k, earlier),
            value_range=self._value_range,
            settings=self._settings,
            restarts=self.restarts,
            name="vote",
        )

    def model(self, winners: Sequence[State], labels: Array, numbers: Array) -> Model:
        voters = tuple(
            Model(
                parameters=stage.metric.parameters,
                centroids=state.centroids,
                tie_order=np.arange(len(numbers), dtype=np.int32),
                is_of_slopes=kind.is_of_slopes,
            )
            for (kind, stage), state in zip(self._voters, winners, strict=False)
        )
        ballots = winners[-1].centroids
        k = len(ballots)
        first = self._voters[0][1]
        if self._settings.centroid == "medoid":
            costs = self._vote(k, winners[:-1]).costs(ballots, labels)
            centroids = cheapest_members(self.metric.block, costs, labels, k)
            first = first._replace(metric=with_centroid(self.metric, "medoid"))
        else:
            likest = voters[0].centroids[ballots[:, :k].argmax(axis=1)]  # of the first voter's
            centroids = averages(self.metric, self._value_range, likest, labels)
        shown = model_of(first, centroids, labels, numbers)
        parameters = replace(shown.parameters, metric=self._settings.metric)
        return replace(shown, parameters=parameters, voters=voters, ballots=ballots[np.argsort(numbers)])

    def _vote(self, k: int, fits: Sequence[State]) -> Metric:
        """Return the metric on the labels that the voters' fits give the samples."""
        votes = [
            stage.metric.assigner().assign(state.centroids)
            for (_, stage), state in zip(self._voters, fits, strict=True)
        ]
        return with_centroid(Vote.among(self.metric.block, votes, k), self._settings.centroid)


def method_for(
    block: Block, value_range: ValueRange, settings: ClusterSettings, given: Array | None
) -> "OneMetric | Consensus | Embedded":
    """Return the method that the settings ask for. Collective."""
    if traits_of(settings.metric).voters:
        return Consensus(block, value_range, settings)
    if is_embedded(settings):
        from tsclust.clustering.embedded import Embedded  # Other jobs need none of its kernels.

        return Embedded(block, value_range, settings)
    return OneMetric(block, value_range, settings, given)
