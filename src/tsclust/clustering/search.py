"""Runs every fit that the settings ask for: each k, stage and restart, and the refinement of the best.

On small data, teams of ranks run them side by side. The outcome is the same in any order.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained import size_limits
from tsclust.clustering.lloyd import Lloyd, State
from tsclust.clustering.methods import Stage, method_for
from tsclust.clustering.model import Clustering, Model
from tsclust.clustering.numbering import counts_and_order, renumbered
from tsclust.clustering.progress import REFINING, Attempt, StageProgress
from tsclust.clustering.progress import Progress as Progress
from tsclust.clustering.refinement import Assignment, Refinement, Trials, assignment_of, is_refinable
from tsclust.clustering.schedule import Schedule, Task
from tsclust.clustering.seeding import plus_plus, random_samples
from tsclust.clustering.teams import Copies, Teams, fit_work, team_count
from tsclust.errors import Key, UserError
from tsclust.metrics.assigner import PRUNING_STAGES
from tsclust.metrics.vote import Vote
from tsclust.parallel.block import Block
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.preprocess.validation import LARGEST, TooFewDistinct, Validation, check_distinct
from tsclust.settings import ClusterSettings

REFINEMENT_FITS = 2  # A refinement takes about as long as this many fits.
RESTARTS_A_TEAM = 16  # At most this many of a stage's restarts wait for each team.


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
        self.block = block
        self._stopwatch = stopwatch or Stopwatch()
        check_distinct(block, found, self.ks[-1])
        for k in self.ks:  # refused before the first fit
            size_limits(settings, k, block.sample_count)
        self._method = method_for(block, found.value_range, settings, given)
        self.metric, self.restarts = self._method.metric, self._method.restarts
        self._given = None if given is None else self._checked(given)
        self._refines = given is None if settings.refine == "auto" else settings.refine
        self._pair_counts: Counter[str] = Counter()
        self._models: dict[int, Model] = {}  # by k
        self._progress: list[StageProgress] = []  # by position
        self._stages: dict[int, Stage] = {}  # by position, of those that are under way
        self._at_hand: tuple[Stage, Assignment] | None = None  # the best fit of the latest stage
        self._ended: Assignment | None = None  # that of the attempt that has just ended

    def steps(self, resumed: Progress | None = None) -> Iterator[Progress]:
        """Yield after every assignment or, where teams work side by side, whenever they meet."""
        self._progress = list(resumed.stages) if resumed else []
        self._progress += [StageProgress()] * (len(self.ks) * self._method.stages - len(self._progress))
        if (count := self._team_count()) > 1:
            yield from self._side_by_side(Teams(self.metric.block.grid, count))
        for position in range(len(self._progress)):
            yield from self._in_turn(position)
        own = np.array([self._pair_counts[name] for name in PRUNING_STAGES], np.int64)
        counts = self.metric.block.grid.sample_group.allreduce(own)
        shares = (counts / max(counts.sum(), 1)).tolist()
        self._pair_shares = dict(zip(PRUNING_STAGES, shares, strict=True)) if counts.any() else {}

    def stage_words(self, progress: Progress) -> str:
        """Say which fit the step just yielded belongs to, if there are several."""
        stage, trials = self._stages[progress.latest.position], progress.latest.trials
        words = [f"k={len(progress.state.centroids)}"] if len(self.ks) > 1 else []
        if stage.name:
            words.append(stage.name)
        if progress.restart == REFINING:
            words.append(f"refining, trial {trials.number + 1}" if trials else "refined")
        elif stage.restarts > 1:
            words.append(f"restart {progress.restart + 1}/{stage.restarts}")
        return "  ".join(words)

    def share_done(self, progress: Progress) -> float:
        """Return the share of all steps that are done, if every fit took `max_iter` and refining one fit."""
        done = float(sum(stage.is_done for stage in progress.stages))
        for position, stage in self._stages.items():
            own = progress.stages[position]
            fits: float = min(own.begun, stage.restarts) + own.is_refined
            for attempt in own.running:
                fits -= attempt.restart != REFINING
                if (state := attempt.state) and not attempt.trials:
                    fits += 1 if state.stop_reason else state.iterations / self.settings.max_iter
            done += fits / (stage.restarts + self._is_refined(position))
        return done / len(progress.stages)

    def result(self, k: int | None = None) -> Clustering:
        """Return the clustering for one of the `ks`, by default the last."""
        k, block = k or self.ks[-1], self.metric.block
        winners = self._winners(self.ks.index(k), self._method.stages)
        best = winners[-1]
        is_at_hand = self._at_hand is not None and self._at_hand[1].state is best
        stage = self._at_hand[0] if self._at_hand and is_at_hand else self._method.stage(k, winners[:-1])
        metric, (_, labels, costs) = stage.metric, self._assignment(stage, best)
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

    def _in_turn(self, position: int) -> Iterator[Progress]:
        """Run a stage's remaining attempts one after another, on all ranks."""
        while running := self._running(position, 1):
            stage = self._stages[position]
            try:
                for step in self._attempt_steps(stage, running[0]):
                    self._progress[position] = self._progress[position].with_step(step)
                    yield Progress(stages=tuple(self._progress), latest=step)
            except TooFewDistinct:
                if not stage.may_abstain:
                    raise
                # Equal centroids give every sample one label, which sways no vote.
                equal = np.zeros((self._k_at(position), stage.metric.block.width))
                self._progress[position] = StageProgress(begun=stage.restarts, best=State(equal))
                continue
            self._progress[position] = self._progress[position].with_finished(running[0].restart)
            if self._ended and self._ended.state is self._progress[position].best:
                self._at_hand = stage, self._ended
            self._ended = None

    def _side_by_side(self, teams: Teams) -> Iterator[Progress]:
        """Run attempts on the teams, until all are done or one fails.

        The attempts that remain then run in turn, so a job meets the same error on any ranks.
        """
        schedule: Schedule[tuple[int, int], Attempt] = Schedule(teams)
        copies = Copies(teams)
        while tasks := self._tasks(copies, RESTARTS_A_TEAM * teams.count):
            reports = schedule.run_round(tasks)
            if any(report.has_failed for report in reports):
                return
            latest = None
            for report in reports:
                position, restart = report.name
                if report.step:
                    latest = report.step
                    self._progress[position] = self._progress[position].with_step(latest)
                if report.is_finished:
                    self._progress[position] = self._progress[position].with_finished(restart)
            if latest:
                yield Progress(stages=tuple(self._progress), latest=latest)

    def _tasks(self, copies: Copies, most: int) -> dict[tuple[int, int], Task[Attempt]]:
        """Return the attempts that can run now, by position and restart, with at most `most` of a stage."""
        tasks: dict[tuple[int, int], Task[Attempt]] = {}
        for position in sorted(range(len(self._progress)), key=self._k_at, reverse=True):
            if position not in self._stages and tasks and copies.is_full:
                continue
            for attempt in self._running(position, most):
                stage = self._stages[position]
                steps = partial(self._attempt_steps, stage._replace(metric=copies.of(stage.metric)), attempt)
                fits = REFINEMENT_FITS if attempt.restart == REFINING else 1
                work = fits * fit_work(stage.metric, self._k_at(position))
                tasks[position, attempt.restart] = Task(work=work, steps=steps)
        copies.keep_only(stage.metric for stage in self._stages.values())
        return tasks

    def _team_count(self) -> int:
        ranks, voters = self.metric.block.grid.world.size, self._method.stages - 1
        if ranks == 1:
            return 1
        chain = 1 + REFINEMENT_FITS * self._refines
        fits = voters or min(self.restarts, RESTARTS_A_TEAM * ranks) + chain - 1
        metric = self._method.stage(self.ks[-1], ()).metric
        works = [fit_work(metric, k) for k in self.ks] * fits
        return team_count(metric.block, works, 1 if voters else chain)

    def _running(self, position: int, most: int) -> tuple[Attempt, ...]:
        """Begin attempts of a stage until `most` are running, as far as they can be, and return them."""
        index, step = divmod(position, self._method.stages)
        if self._progress[position].is_done:
            return ()
        if position not in self._stages:
            # Only the last stage of a k depends on the earlier ones.
            earlier = [State(np.empty(0))] * step
            if step == self._method.stages - 1:
                if not all(each.is_done for each in self._progress[position - step : position]):
                    return ()
                earlier = self._winners(index, step)
            self._stages[position] = self._method.stage(self.ks[index], earlier)
        restarts, refines = self._stages[position].restarts, self._is_refined(position)
        progress = self._progress[position].with_more_attempts(position, restarts, refines, most)
        self._progress[position] = progress
        if progress.is_done:
            del self._stages[position]
        return progress.running

    def _attempt_steps(self, stage: Stage, attempt: Attempt) -> Iterator[Attempt]:
        """Yield the attempt after every assignment. Collective over the ranks of the stage's block."""
        start, best = attempt.state, self._progress[attempt.position].best
        self._stopwatch.start("iterate")
        if attempt.restart == REFINING and (start is None or attempt.trials):
            assert best is not None
            if attempt.trials:
                refinement = Refinement(stage, attempt.trials, resumed=start)
            elif is_refinable(best, stage.metric.block.sample_count):
                refinement = Refinement(stage, Trials(kept=best), self._assignment(stage, best))
            else:
                return
            for state in refinement:
                yield replace(attempt, state=state, trials=refinement.trials)
            start = refinement.better
            del refinement  # frees its labels
            if start is None:
                return
        elif start is None:
            self._stopwatch.start("seed")
            start = State(self._seed(stage, attempt))
            self._stopwatch.start("iterate")
        fit = Lloyd(stage.metric, stage.value_range, stage.settings, start)
        for state in fit:
            yield Attempt(position=attempt.position, restart=attempt.restart, state=state)
        if self._is_last_stage(attempt.position):
            self._pair_counts.update(fit.assigner.pair_counts)
        self._ended = Assignment(state=state, labels=fit.labels, costs=fit.costs)

    def _assignment(self, stage: Stage, state: State) -> Assignment:
        """Return a finished fit with its rows. Only one fit's are at hand; any other assigns again."""
        if self._at_hand and self._at_hand[1].state is state:
            return self._at_hand[1]
        return assignment_of(stage, state)

    def _winners(self, index: int, count: int) -> list[State]:
        """Return the best fits of the first `count` stages of `ks[index]`."""
        stages = self._progress[index * self._method.stages :][:count]
        return [stage.best for stage in stages if stage.best]

    def _k_at(self, position: int) -> int:
        return self.ks[position // self._method.stages]

    def _is_last_stage(self, position: int) -> bool:
        return (position + 1) % self._method.stages == 0

    def _is_refined(self, position: int) -> bool:
        return self._refines and self._is_last_stage(position)

    def _seed(self, stage: Stage, attempt: Attempt) -> Array:
        if self._given is not None:
            return self._given
        key = [self.settings.seed, attempt.restart, attempt.position % self._method.stages]
        seeding = random_samples if self.settings.init == "random" else plus_plus
        return seeding(stage.metric, self._k_at(attempt.position), np.random.default_rng(key))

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
