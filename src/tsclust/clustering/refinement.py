"""Leads a converged fit out of a local optimum, by moving centroids from where they are least needed.

Each trial makes some swaps, runs Lloyd's algorithm, and is kept if the inertia falls. This is the local
search of Kanungo et al. (2004), with many chosen swaps at once. Large data is refined on a weighted sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.lloyd import Lloyd, State
from tsclust.clustering.methods import Stage
from tsclust.clustering.swaps import promising_swaps, swapped
from tsclust.metrics.base import Metric
from tsclust.parallel.exact import exact_sum
from tsclust.preprocess.validation import TooFewDistinct, mix

NEARLY_STABLE = 0.005  # A fit that met `max_iter` is refined only if at most this share still moved.
MOST_TRIALS = 40
PATIENCE = 2  # The refinement ends after this many trials in a row that were not worthwhile.
HORIZON = 12  # A trial is given up if so many more iterations like its last would not be enough.
# These three are shares of the average cluster's inertia.
WORTHWHILE = 0.1
LEAST_FALL = 0.01  # A trial must save this much to be kept.
SETTLED = 0.015  # A trial that has done so is paused once an iteration saves less than this.

SMALLEST_SAMPLE = 16_384
ROWS_A_CLUSTER = 40
LARGE = 3  # Data is large if it has this many times the rows of a sample.
LEAST_SAMPLED_FALL = 0.002  # All rows are fitted again if a second sample's inertia falls by this share.


class Assignment(NamedTuple):
    """A fit's state, with the labels and costs of this rank's rows."""

    state: State
    labels: Array
    costs: Array


@dataclass(frozen=True, eq=False)
class Trials:
    """Where a refinement stands. With the state of the trial under way, it is all that is needed to go on."""

    kept: State  # the best so far, which may have been paused before it converged
    number: int = 0  # of the trial under way
    has_gained: bool = False
    idle: int = 0  # the trials since the last that was worthwhile
    first_swap: int = 0  # The trial makes the promising swaps from this one on,
    swap_count: int = 2**31  # and this many of them.

    @property
    def may_go_on(self) -> bool:
        return self.number < MOST_TRIALS and self.idle < PATIENCE and self.kept.inertia > 0

    def after_success(self, state: State) -> "Trials":
        """Keep a trial's state, and plan to try all the promising swaps from there."""
        is_worthwhile = self.kept.inertia - state.inertia > WORTHWHILE * state.inertia / len(state.centroids)
        idle = 0 if is_worthwhile else self.idle + 1
        return Trials(kept=state, number=self.number + 1, has_gained=True, idle=idle)

    def after_failure(self) -> "Trials":
        """Plan to try the best third of the swaps that failed or, if there was only one, the next."""
        return replace(
            self,
            number=self.number + 1,
            idle=self.idle + 1,
            first_swap=self.first_swap + (self.swap_count == 1),
            swap_count=max(1, self.swap_count // 3),
        )


def assignment_of(stage: Stage, state: State) -> Assignment:
    """Repeat a fit's last assignment. Collective."""
    if state.warm_starts:  # under size limits
        fit = Lloyd(stage.metric, stage.value_range, stage.settings, state)
        next(iter(fit))
        return Assignment(state=state, labels=fit.labels, costs=fit.costs)
    return _nearest(stage.metric, state)


def _nearest(metric: Metric, state: State) -> Assignment:
    """Assign the rows to their nearest centroids. Collective."""
    with metric.block.grid.sample_group.agreed():
        assigner = metric.assigner()
        labels = assigner.assign(state.centroids)
        return Assignment(state=state, labels=labels, costs=assigner.costs(state.centroids, labels))


def is_refinable(state: State, sample_count: int) -> bool:
    """Return whether a finished fit has converged, or nearly, and has any inertia to lose."""
    if len(state.centroids) < 2 or state.inertia == 0:
        return False
    is_calm = state.iterations > 0 and state.history[-1].reassigned <= NEARLY_STABLE * sample_count
    return state.stop_reason != "max_iter" or is_calm


class Refinement:
    """The trials of one fit. Iterating is collective, and yields the state after each of their assignments.

    `trials` belongs to the state just yielded. Afterwards `better` is the state from which to go on to
    convergence, or None if none was found. A new refinement is given the `start` of its kept state, and
    one that is resumed the state of its trial.
    """

    def __init__(
        self, stage: Stage, trials: Trials, start: Assignment | None = None, resumed: State | None = None
    ) -> None:
        self._stage = stage
        self._start = start
        self._resumed = resumed
        self.trials = trials
        self.better: State | None = None

    def __iter__(self) -> Iterator[State]:
        size = max(SMALLEST_SAMPLE, ROWS_A_CLUSTER * len(self.trials.kept.centroids))
        if self._start and self._stage.metric.block.sample_count > LARGE * size:
            self.better = _refined_on_sample(self._stage, self._start, size)
        else:
            yield from self.on_all_rows(self._start.labels if self._start else None)

    def on_all_rows(self, labels: Array | None) -> Iterator[State]:
        """Make the trials on the stage's own rows. `labels` are those of the kept state, if at hand."""
        stage, state, swaps = self._stage, self._resumed, None
        while self.trials.may_go_on:
            kept = self.trials.kept
            if state is None:
                if swaps is None:
                    labels = assignment_of(stage, kept).labels if labels is None else labels
                    swaps = promising_swaps(stage.metric, stage.value_range, kept.centroids, labels)
                chosen = swaps[self.trials.first_swap :][: self.trials.swap_count]
                if not chosen:
                    break
                self.trials = replace(self.trials, swap_count=len(chosen))
                state = State(swapped(kept.centroids, chosen))
            target = kept.inertia * (1 - LEAST_FALL / len(kept.centroids))
            fit = Lloyd(stage.metric, stage.value_range, stage.settings, state)
            for state in fit:
                yield state
                if _is_decided(state, target):
                    break
            if state.inertia < target:
                self.trials = self.trials.after_success(state)
                labels, swaps = fit.labels, None
            else:
                self.trials = self.trials.after_failure()
            state = None
            del fit  # frees its bounds
        self.better = self.trials.kept if self.trials.has_gained else None


def _is_decided(state: State, target: float) -> bool:
    """Return whether a trial has settled below the target inertia, or has no prospect of reaching it."""
    if state.iterations < 2:
        return False
    fall = state.history[-2].inertia - state.inertia
    if state.inertia < target:
        return fall < SETTLED * state.inertia / len(state.centroids)
    return fall * HORIZON < state.inertia - target


def _refined_on_sample(stage: Stage, start: Assignment, size: int) -> State | None:
    """Refine on one sample without size limits, and return the centroids if a second sample agrees."""
    sample, held_out = _two_samples(stage, start, size)
    unlimited = {"min_size": None, "max_size": None, "shares": None, "stop_reassigned": 0}
    sampled = _stage_on(sample, stage)._replace(settings=stage.settings.model_copy(update=unlimited))
    try:
        # Both sets of centroids are fitted to the sample, so that neither has the advantage of all rows.
        fit = Lloyd(sample, sampled.value_range, sampled.settings, State(start.state.centroids))
        before = next(state for state in fit if state.stop_reason or _is_decided(state, np.inf))
        refinement = Refinement(sampled, Trials(kept=before))
        for _ in refinement.on_all_rows(fit.labels):
            pass
    except TooFewDistinct:
        return None
    if (after := refinement.better) is None:
        return None
    target = _inertia(held_out, before) * (1 - LEAST_SAMPLED_FALL)
    return State(after.centroids) if _inertia(held_out, after) < target else None


def _two_samples(stage: Stage, start: Assignment, size: int) -> tuple[Metric, Metric]:
    """Return the metric on two samples of about `size` rows, weighted so that each stands for all rows.

    A third of a row's chance comes from its weight and a third from its cost, and a third is even among the
    clusters (Bachem, Lucic and Krause, 2017). Its draw is a hash of its global row.
    """
    block, k = stage.metric.block, len(start.state.centroids)
    group = block.grid.sample_group
    weights = block.weighted(np.ones(block.count))
    is_counted = weights > 0
    counts = group.allreduce(np.bincount(start.labels[is_counted], minlength=k))
    chances = weights * (1 / exact_sum(weights, group) + start.costs / start.state.inertia)
    chances += is_counted / (k * counts.clip(1))[start.labels]
    chances = np.minimum(chances * (size / 3), 1)
    key = np.random.default_rng(stage.settings.seed).integers(2**63, dtype=np.uint64)
    draws = mix(np.arange(block.rows.start, block.rows.stop, dtype=np.uint64) + key) / 2.0**64

    def sample(is_drawn: Array) -> Metric:
        rows = np.flatnonzero(is_drawn)
        return stage.metric.on(block.subset(rows, weights[rows] / chances[rows]))

    return sample(draws < chances), sample(1 - draws < chances)


def _stage_on(sample: Metric, stage: Stage) -> Stage:
    """Return the stage on a sample, whose weights have another range."""
    weights = sample.block.weighted(np.ones(sample.block.count))
    extremes = np.array([weights.max(initial=0), -weights.min(initial=np.inf)])
    heaviest, negated = sample.block.grid.sample_group.allreduce(extremes, "max").tolist()
    value_range = stage.value_range._replace(heaviest=heaviest, lightest=-negated)
    return stage._replace(metric=sample, value_range=value_range)


def _inertia(metric: Metric, state: State) -> float:
    costs = _nearest(metric, state).costs
    return exact_sum(metric.block.weighted(costs), metric.block.grid.sample_group)
