"""From samples and settings to a clustering for each k: every fit in turn, as one run of steps."""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.clusters import counts_and_order, renumbered
from tsclust.clustering.constrained import size_limits
from tsclust.clustering.lloyd import Lloyd, State
from tsclust.clustering.methods import Consensus, Contest, OneMetric
from tsclust.clustering.model import Clustering
from tsclust.clustering.seeding import plus_plus, random_samples
from tsclust.errors import UserError
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.preprocess.validation import LARGEST, TooFewDistinct, Validation, check_distinct
from tsclust.settings import ClusterSettings


@dataclass(frozen=True, eq=False)
class Progress:
    """Where a search stands: the same on every rank, and all that it needs to go on."""

    restart: int
    state: State
    best: State | None  # of this contest's restarts before this one
    winners: tuple[State, ...] = ()  # of the contests before this one


class Search:
    """Construct it, iterate over its `steps`, then take the `result` for any k. All of that is collective.

    `found` is the block's validate. `given` holds the starting centroids if `init` is no seeding's name.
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
        method = Consensus if settings.metric == "consensus" else OneMetric
        self._method = method(block, found.value_range, settings, given)
        self.metric, self.restarts = self._method.metric, self._method.restarts
        self._given = None if given is None else self._checked(given)

    def steps(self, resumed: Progress | None = None) -> Iterator[Progress]:
        """Yields after every assignment."""
        winners, stages = resumed.winners if resumed else (), self._method.stages
        while len(winners) < len(self.ks) * stages:
            index = len(winners) // stages
            self._contest = contest = self._method.contest(self.ks[index], winners[index * stages :])
            try:
                best = yield from self._hold(contest, self.ks[index], winners, resumed)
            except TooFewDistinct:
                if not contest.may_abstain:
                    raise
                # Equal centroids give every sample one label, which sways no vote.
                best = State(np.zeros((self.ks[index], contest.metric.block.width)))
            winners, resumed = (*winners, best), None
        self._winners = winners
        self._pair_shares = self._merged_pair_shares()

    def _hold(
        self, contest: Contest, k: int, winners: tuple[State, ...], resumed: Progress | None
    ) -> Generator[Progress, None, State]:
        """Returns the winner."""
        best, stage = resumed.best if resumed else None, len(winners) % self._method.stages
        for restart in range(resumed.restart if resumed else 0, contest.restarts):
            self._stopwatch.start("seed")
            start = resumed.state if resumed else State(self._seed(contest, k, stage, restart))
            self._stopwatch.start("iterate")
            fit, resumed = Lloyd(contest.metric, contest.value_range, contest.settings, start), None
            for state in fit:
                yield Progress(restart, state, best, winners)
            if best is None or state.inertia < best.inertia:
                best = state
        assert best is not None
        self._last = state, fit
        return best

    def stage_words(self, progress: Progress) -> str:
        """Which fit the step just yielded belongs to, if there are several."""
        k, restarts = len(progress.state.centroids), self._contest.restarts
        words = (
            f"k={k}" * (len(self.ks) > 1),
            self._contest.name,
            f"restart {progress.restart + 1}/{restarts}" * (restarts > 1),
        )
        return "  ".join(filter(None, words))

    def share_done(self, progress: Progress) -> float:
        """Of all the steps, if every fit took `max_iter`."""
        state = progress.state
        fit = 1 if state.stop_reason else state.iterations / self.settings.max_iter
        contests = len(progress.winners) + (progress.restart + fit) / self._contest.restarts
        return contests / (len(self.ks) * self._method.stages)

    def result(self, k: int | None = None) -> Clustering:
        """Of one of the `ks`; by default the last."""
        k, stages, block = k or self.ks[-1], self._method.stages, self.metric.block
        winners = self._winners[self.ks.index(k) * stages :][:stages]
        best, (last, fit) = winners[-1], self._last
        if best is not last:  # only the last fit's labels are at hand
            contest = self._method.contest(k, winners[:-1])
            fit = Lloyd(contest.metric, contest.value_range, contest.settings, best)
            next(iter(fit))
        counts, order = counts_and_order(fit.labels, k, block.rows.start, block.grid.sample_group)
        if self._given is not None or isinstance(self.settings.shares, list):
            order = np.arange(k)
        numbers = order.argsort().astype(np.int32)
        clustering = Clustering(
            self._method.model(winners, fit.labels, numbers),
            renumbered(fit.labels, numbers),
            fit.metric.distances(fit.costs),
            counts[order],
            best.inertia,
            best.history,
            str(best.stop_reason),
            self._pair_shares,
        )
        if isinstance(fit.metric, Vote):
            return replace(clustering, agreement=fit.metric.agreement(best.centroids, fit.labels))
        return clustering

    def _merged_pair_shares(self) -> dict[str, float]:
        counts: Counter[str] = Counter()
        for part in self.metric.block.grid.sample_group.allgather(self._contest.metric.pair_counts):
            counts.update(part)
        return {stage: count / counts.total() for stage, count in counts.items()}

    def _seed(self, contest: Contest, k: int, stage: int, restart: int) -> Array:
        if self._given is not None:
            return self._given
        random = np.random.default_rng([self.settings.seed, restart, stage])
        seeding = random_samples if self.settings.init == "random" else plus_plus
        return seeding(contest.metric, k, random)

    def _checked(self, given: Array) -> Array:
        parameters, (k,) = self.metric.parameters, self.ks
        shape = (k, parameters.length, parameters.channels)
        if (*given.shape, 1, 1)[:3] != shape or given.ndim > 3:
            raise UserError(
                f"cluster.init holds an array of shape {given.shape}, but k={k} on this data needs "
                f"{shape if parameters.channels > 1 else shape[:2]}. Change cluster.k, or give other centroids."
            )
        centroids = np.array(given, np.float64, order="C").reshape(k, -1)
        if not (np.abs(centroids) <= LARGEST).all():
            raise UserError(f"cluster.init holds NaN, or a value beyond ±{LARGEST:g}. Give finite centroids.")
        return centroids
