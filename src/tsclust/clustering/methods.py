"""Which fits make a model of k clusters: the restarts of one metric, or several voters and their vote."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.lloyd import State
from tsclust.clustering.members import Members
from tsclust.clustering.model import Model, slopes_of, vote_on
from tsclust.metrics import metric_class
from tsclust.metrics.base import Metric, ValueRange
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings, amount_of

SMALL_DATA = 1_000_000  # values
SEEDS_A_MEMBER = 3
SHOWING_PASSES = 10


class Member(NamedTuple):
    """A kind of voter."""

    metric: str
    is_of_slopes: bool = False
    window_share: float = 1.0  # of `cluster.window`


MEMBERS = (Member("dtw"), Member("dtw", True, 0.5), Member("shape"), Member("shape", True))


class Contest(NamedTuple):
    """Fits from several seedings, of which the lowest inertia wins."""

    name: str
    metric: Metric
    value_range: ValueRange
    settings: ClusterSettings
    restarts: int
    may_abstain: bool = False  # if its metric sees fewer distinct samples than clusters


def _contest(
    block: Block, value_range: ValueRange, settings: ClusterSettings, length: int | None = None
) -> Contest:
    kind = metric_class(settings.metric, block.grid)
    metric = kind(block, kind.fit_parameters(block, settings, value_range, length), settings.prune)
    automatic = 10 if block.sample_count * block.width <= SMALL_DATA else 1
    return Contest(
        "",
        metric,
        value_range,
        settings,
        settings.restarts if isinstance(settings.restarts, int) else automatic,
    )


class OneMetric:
    """A method has `stages` contests for each k. `metric` is the distance between samples. Collective."""

    stages = 1

    def __init__(
        self, block: Block, value_range: ValueRange, settings: ClusterSettings, given: Array | None
    ) -> None:
        length = given.shape[1] if given is not None and given.ndim > 1 else None
        self._contest = _contest(block, value_range, settings, length)
        if given is not None:
            self._contest = self._contest._replace(restarts=1)
        self.metric, self.restarts = self._contest.metric, self._contest.restarts

    def contest(self, k: int, earlier: Sequence[State]) -> Contest:
        """The one that follows the `earlier` winners of this k."""
        return self._contest

    def model(self, winners: Sequence[State], labels: Array, numbers: Array) -> Model:
        """`labels` are in the fit's order, and `numbers` are the clusters' final ones."""
        return Model(self.metric.parameters, winners[-1].centroids[np.argsort(numbers)], numbers)


class Consensus(OneMetric):
    """Each voter is one fit. The last contest clusters the samples by the labels that the voters gave."""

    stages = len(MEMBERS) * SEEDS_A_MEMBER + 1

    def __init__(
        self, block: Block, value_range: ValueRange, settings: ClusterSettings, given: Array | None
    ) -> None:
        self._settings, self._value_range = settings, value_range
        radius, slopes = amount_of(settings.window, block.length), None
        self._voters: list[tuple[Member, Contest]] = []
        for member in MEMBERS:
            # Size limits bind the vote alone.
            kept = settings.model_dump(
                include={"k", "init", "seed", "max_iter", "stop_reassigned", "tolerance", "prune"}
            )
            own = ClusterSettings(
                **kept, metric=member.metric, window=int(radius * member.window_share), restarts=1
            )
            if member.is_of_slopes and slopes is None:
                slopes = (changed := slopes_of(block)), validate(changed, lambda *_: "A slope").value_range
            contest = _contest(*(slopes if slopes and member.is_of_slopes else (block, value_range)), own)
            self._voters += [(member, contest)] * SEEDS_A_MEMBER
        self.metric = self._voters[0][1].metric
        self.restarts = settings.restarts if isinstance(settings.restarts, int) else 10

    def contest(self, k: int, earlier: Sequence[State]) -> Contest:
        if len(earlier) < len(self._voters):
            return self._voters[len(earlier)][1]._replace(
                name=f"voter {len(earlier) + 1}/{len(self._voters)}",
                may_abstain=len(earlier) >= SEEDS_A_MEMBER,
            )
        pairs = zip(self._voters, earlier, strict=True)
        votes = [contest.metric.assign(state.centroids).copy() for (_, contest), state in pairs]
        return Contest(
            "vote", vote_on(self.metric.block, votes, k), self._value_range, self._settings, self.restarts
        )

    def model(self, winners: Sequence[State], labels: Array, numbers: Array) -> Model:
        order, unchanged = np.argsort(numbers), np.arange(len(numbers), dtype=np.int32)
        voters = tuple(
            Model(contest.metric.parameters, state.centroids, unchanged, is_of_slopes=member.is_of_slopes)
            for (member, contest), state in zip(self._voters, winners, strict=False)
        )
        ballots = winners[-1].centroids
        parameters = replace(self.metric.parameters, metric="consensus")
        return Model(
            parameters, self._shown(voters[0], ballots, labels)[order], numbers, voters, ballots[order]
        )

    def _shown(self, first: Model, ballots: Array, labels: Array) -> Array:
        """Each cluster's average under the first voter's metric, from that voter's likest centroid."""
        block, k = self.metric.block, len(ballots)
        centroids = first.centroids[ballots[:, :k].argmax(axis=1)]
        centroid_rule, members = self.metric.centroid_rule(k, self._value_range), Members(block, k)
        for _ in range(SHOWING_PASSES):
            _, totals = members.merge(centroid_rule, centroids, labels)
            with np.errstate(invalid="ignore"):  # a cluster may be empty at `max_iter`
                centroids = np.where(
                    totals.counts[:, None] > 0, centroid_rule.update(centroids, totals), centroids
                )
        return centroids
