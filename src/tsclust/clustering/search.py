"""Runs every fit that the settings ask for, for each k, stage and restart, as one sequence of steps."""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained import size_limits
from tsclust.clustering.lloyd import Lloyd, State
from tsclust.clustering.methods import Stage, method_for
from tsclust.clustering.model import Clustering, Model
from tsclust.clustering.numbering import counts_and_order, renumbered
from tsclust.clustering.seeding import plus_plus, random_samples
from tsclust.errors import Key, UserError
from tsclust.metrics.base import Metric
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.preprocess.validation import LARGEST, TooFewDistinct, Validation, check_distinct
from tsclust.settings import ClusterSettings


@dataclass(frozen=True, eq=False)
class Progress:
    """Where a search stands. It is the same on every rank, and is all that the search needs to go on."""

    restart: int
    state: State
    best: State | None  # of this stage's restarts before this one
    winners: tuple[State, ...] = ()  # the best fit of each stage before this one


class _Outcome(NamedTuple):
    """A finished fit, with the labels and costs of this rank's rows."""

    state: State
    metric: Metric
    labels: Array
    costs: Array


class Search:
    """Construct it, iterate over its `steps`, then take the `result` for any k. All of that is collective.

    `found` is the block's validation. `given` holds the starting centroids if `init` is no seeding's name.
    """

    def __init__(
        self,
        block: Block,
        found: Validation,
        settings: ClusterSettings,
        given: Array | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self.settings, self.value_range, self.ks = settings, found.value_range, settings.ks
        self._stopwatch = stopwatch or Stopwatch()
        check_distinct(block, found, self.ks[-1])
        for k in self.ks:  # refused before the first fit
            size_limits(settings, k, block.sample_count)
        self._method = method_for(block, found.value_range, settings, given)
        self.metric, self.restarts = self._method.metric, self._method.restarts
        self._given = None if given is None else self._checked(given)
        self._pair_counts: Counter[str] = Counter()
        self._models: dict[int, Model] = {}  # by k

    def steps(self, resumed: Progress | None = None) -> Iterator[Progress]:
        """Yield after every assignment."""
        winners, stages = resumed.winners if resumed else (), self._method.stages
        while len(winners) < len(self.ks) * stages:
            index = len(winners) // stages
            self._stage = stage = self._method.stage(self.ks[index], winners[index * stages :])
            try:
                best = yield from self._run_stage(stage, self.ks[index], winners, resumed)
            except TooFewDistinct:
                if not stage.may_abstain:
                    raise
                # Equal centroids give every sample one label, which sways no vote.
                best = State(np.zeros((self.ks[index], stage.metric.block.width)))
            winners, resumed = (*winners, best), None
        self._winners = winners
        self._pair_shares = self._merged_pair_shares()

    def stage_words(self, progress: Progress) -> str:
        """Say which fit the step just yielded belongs to, if there are several."""
        words = []
        if len(self.ks) > 1:
            words.append(f"k={len(progress.state.centroids)}")
        if self._stage.name:
            words.append(self._stage.name)
        if self._stage.restarts > 1:
            words.append(f"restart {progress.restart + 1}/{self._stage.restarts}")
        return "  ".join(words)

    def share_done(self, progress: Progress) -> float:
        """Return the share of all steps that are done, if every fit took `max_iter`."""
        state = progress.state
        fit = 1 if state.stop_reason else state.iterations / self.settings.max_iter
        stages = len(progress.winners) + (progress.restart + fit) / self._stage.restarts
        return stages / (len(self.ks) * self._method.stages)

    def result(self, k: int | None = None) -> Clustering:
        """Return the clustering for one of the `ks`, by default the last."""
        k, stages, block = k or self.ks[-1], self._method.stages, self.metric.block
        winners = self._winners[self.ks.index(k) * stages :][:stages]
        best, metric, labels, costs = self._outcome(k, winners)
        counts, order = counts_and_order(labels, k, block.rows.start, block.grid.sample_group)
        if self._given is not None or isinstance(self.settings.shares, list):
            order = np.arange(k)
        numbers = order.argsort().astype(np.int32)
        if k not in self._models:
            self._models[k] = self._method.model(winners, labels, numbers)
        return Clustering(
            model=self._models[k],
            labels=renumbered(labels, numbers),
            distances=metric.distances(costs),
            counts=counts[order],
            inertia=best.inertia,
            history=best.history,
            stop_reason=str(best.stop_reason),
            pair_shares=self._pair_shares,
            agreement=metric.agreement(best.centroids, labels) if isinstance(metric, Vote) else None,
        )

    def _run_stage(
        self, stage: Stage, k: int, winners: tuple[State, ...], resumed: Progress | None
    ) -> Generator[Progress, None, State]:
        """Run the stage's restarts, and return the best."""
        best, index = resumed.best if resumed else None, len(winners) % self._method.stages
        for restart in range(resumed.restart if resumed else 0, stage.restarts):
            self._stopwatch.start("seed")
            start = resumed.state if resumed else State(self._seed(stage, k, index, restart))
            resumed = None
            self._stopwatch.start("iterate")
            fit = Lloyd(stage.metric, stage.value_range, stage.settings, start)
            for state in fit:
                yield Progress(restart=restart, state=state, best=best, winners=winners)
            if best is None or state.inertia < best.inertia:
                best = state
            if index == self._method.stages - 1:
                self._pair_counts.update(fit.assigner.pair_counts)
            self._last = _Outcome(state=state, metric=stage.metric, labels=fit.labels, costs=fit.costs)
            del fit  # frees its bounds before the next seeding
        assert best is not None
        return best

    def _outcome(self, k: int, winners: tuple[State, ...]) -> _Outcome:
        """Return the last winner with its rows. Only the last fit's are at hand; any other assigns again."""
        if winners[-1] is self._last.state:
            return self._last
        stage = self._method.stage(k, winners[:-1])
        fit = Lloyd(stage.metric, stage.value_range, stage.settings, winners[-1])
        next(iter(fit))
        return _Outcome(state=winners[-1], metric=stage.metric, labels=fit.labels, costs=fit.costs)

    def _merged_pair_shares(self) -> dict[str, float]:
        counts: Counter[str] = Counter()
        for part in self.metric.block.grid.sample_group.allgather(self._pair_counts):
            counts.update(part)
        return {name: count / counts.total() for name, count in counts.items()}

    def _seed(self, stage: Stage, k: int, index: int, restart: int) -> Array:
        if self._given is not None:
            return self._given
        random = np.random.default_rng([self.settings.seed, restart, index])
        seeding = random_samples if self.settings.init == "random" else plus_plus
        return seeding(stage.metric, k, random)

    def _checked(self, given: Array) -> Array:
        parameters, (k,) = self.metric.parameters, self.ks
        shape = (k, parameters.length, parameters.channels)
        if (*given.shape, 1, 1)[:3] != shape or given.ndim > 3:
            raise UserError(
                Key("cluster.init"),
                f" holds an array of shape {given.shape}, but k={k} on this data needs "
                f"{shape if parameters.channels > 1 else shape[:2]}. Change ",
                Key("cluster.k"),
                ", or give other centroids.",
            )
        centroids = np.array(given, np.float64, order="C").reshape(k, -1)
        if not (np.abs(centroids) <= LARGEST).all():
            raise UserError(
                Key("cluster.init"), f" holds NaN, or a value beyond ±{LARGEST:g}. Give finite centroids."
            )
        return self.metric.given_centroids(centroids)
