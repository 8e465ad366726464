"""Lloyd's algorithm (1982), for any metric: broadcast the centroids, assign, merge, test, update."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained import WarmStart, constrained_assigner
from tsclust.clustering.members import Members
from tsclust.clustering.resident_members import ResidentMembers
from tsclust.errors import UserError
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.centroid_rule import Totals
from tsclust.parallel.exact import from_digits, to_digits
from tsclust.preprocess.validation import too_few_distinct
from tsclust.settings import ClusterSettings, amount_of

PATIENCE = 10  # iterations without a new lowest inertia, after which a fit is taken to cycle


class Step(NamedTuple):
    """One assignment."""

    reassigned: int
    inertia: float


@dataclass(frozen=True, eq=False)
class State:
    """A fit just after an assignment to `centroids`, or before the first if `history` is empty.

    It is the same on every rank, and is all that the loop needs to go on.
    """

    centroids: Array
    history: tuple[Step, ...] = ()
    stop_reason: str | None = None
    best: Array | None = None  # the centroids of the lowest inertia so far, where it may rise
    warm_starts: tuple[WarmStart, ...] = ()  # under size limits, where the assignment started

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    @property
    def inertia(self) -> float:
        return self.history[-1].inertia


class Lloyd:
    """One fit. Iterating is collective, and yields the state after each assignment."""

    def __init__(
        self, metric: Metric, value_range: ValueRange, settings: ClusterSettings, start: State
    ) -> None:
        self.metric, self._settings, self._start = metric, settings, start
        self._grid = metric.block.grid
        k = len(start.centroids)
        self._centroid_rule = metric.centroid_rule(k, value_range)
        self.assigner = metric.assigner(self._centroid_rule)
        self._constrained = constrained_assigner(metric, settings, k, start.warm_starts)
        resident = None if self._constrained else self.assigner.resident_labels(k)
        self._members = ResidentMembers(metric.block, k, resident) if resident else Members(metric.block, k)
        self._allowed = amount_of(settings.stop_reassigned, metric.block.sample_count)
        self._broadcast_versions: Array | None = None  # of the statistics behind the centroids last sent
        self._measured = start.centroids  # the last whose exact inertia was taken
        self._costs: Array | None = None  # to those, unless they stayed on a device

    @property
    def labels(self) -> Array:
        return self._members.labels

    @property
    def costs(self) -> Array:
        """Return the costs of this rank's rows, once the fit has stopped."""
        return self.assigner.costs(self._measured, self.labels) if self._costs is None else self._costs

    def __iter__(self) -> Iterator[State]:
        state = self._start
        if state.history:  # a resumed fit repeats its last assignment, which restores the labels and sums
            _, totals = self._assign(state.centroids)
            self._measure(state.centroids)
        else:
            state, totals = self._step(state, state.centroids)
        yield self._with_warm_starts(state)
        while not state.stop_reason:
            state, totals = self._step(state, self._updated(state, totals))
            yield self._with_warm_starts(state)

    def _with_warm_starts(self, state: State) -> State:
        return replace(state, warm_starts=self._constrained.warm_starts) if self._constrained else state

    def _step(self, before: State, centroids: Array) -> tuple[State, Totals]:
        reassigned, totals = self._assign(centroids)
        iterations, settings = len(before.history), self._settings
        is_calm = iterations and reassigned <= self._allowed and totals.counts.all()
        is_last = iterations >= settings.max_iter
        inertia = None if is_calm or is_last else self._centroid_rule.inertia(centroids, totals)
        if inertia is None:
            inertia = self._measure(centroids)
        history = (*before.history, Step(reassigned, inertia))
        slack = settings.tolerance * inertia
        is_stable = is_calm and (self._centroid_rule.settles or before.inertia - inertia <= slack)
        stop_reason = "stable" if is_stable else "max_iter" if is_last else None
        if not (iterations and self._centroid_rule.may_cycle):
            return State(centroids=centroids, history=history, stop_reason=stop_reason), totals
        # The seeds are no averages, so they are never the state to go back to.
        lowest = min(range(1, len(history)), key=lambda index: history[index].inertia)
        best = centroids if lowest == iterations or before.best is None else before.best
        has_risen = is_stable and inertia - history[lowest].inertia > slack
        if not has_risen and (stop_reason or iterations - lowest < PATIENCE):
            kept = None if stop_reason else best
            return State(centroids=centroids, history=history, stop_reason=stop_reason, best=kept), totals
        _, totals = self._assign(best)
        self._measure(best)
        return State(centroids=best, history=history[: lowest + 1], stop_reason="cycle"), totals

    def _assign(self, centroids: Array) -> tuple[int, Totals]:
        self._broadcast(centroids)
        if self._constrained:
            return self._merge(centroids, self._constrained.assign(centroids))
        if isinstance(self._members, ResidentMembers):
            return self._members.assign(self._centroid_rule, centroids)
        try:
            labels = self.assigner.assign(centroids)
        except UserError as error:
            self._members.errors.defer(error)
            labels = np.zeros_like(self.labels)
        return self._merge(centroids, labels)

    def _broadcast(self, centroids: Array) -> None:
        """Give every rank the root's copy of the centroids whose statistics have changed."""
        world, versions, before = self._grid.world, self._members.versions, self._broadcast_versions
        self._broadcast_versions = versions
        if world.size == 1 or before is None or (changed := np.asarray(versions != before)).all():
            world.broadcast(centroids)
        else:
            centroids[changed] = world.broadcast(centroids[changed])

    def _measure(self, centroids: Array) -> float:
        """Return the exact inertia, and keep what `costs` needs."""
        block, errors = self.metric.block, self._members.errors
        self._measured = centroids
        try:
            if isinstance(self._members, ResidentMembers):
                terms = self.assigner.inertia_terms(centroids)
            else:
                self._costs = self.assigner.costs(centroids, self.labels)
                terms = block.weighted(self._costs)
        except UserError as error:
            errors.defer(error)
            terms = np.empty(0)
        (digits,) = errors.allreduce(to_digits(terms))
        return from_digits(digits)

    def _updated(self, state: State, totals: Totals) -> Array:
        centroids = state.centroids
        if np.count_nonzero(totals.counts) < len(centroids):
            centroids, labels = self._refilled(centroids, totals.counts)
            _, totals = self._merge(centroids, labels)
        for _ in range(self._centroid_rule.passes(state.iterations) - 1):
            centroids = self._centroid_rule.update(centroids, totals)
            totals = self._members.merge_again(self._centroid_rule, centroids)
        return self._centroid_rule.update(centroids, totals)

    def _merge(self, centroids: Array, labels: Array) -> tuple[int, Totals]:
        return self._members.merge(self._centroid_rule, centroids, labels)

    def _refilled(self, centroids: Array, counts: Array) -> tuple[Array, Array]:
        """Give each empty cluster a farthest sample, but no cluster's last. Return centroids and labels."""
        block, k = self.metric.block, len(centroids)
        costs = self.assigner.costs(centroids, self.labels)
        # At most one sample of each cluster is passed over, so the k farthest are enough.
        positions, farthest = block.highest(
            costs if block.weights is None else np.where(block.weights > 0, costs, -1), k
        )
        if farthest[0] <= 0:
            raise too_few_distinct(int(np.count_nonzero(counts)), k, " under this metric")
        held, rows = block.locate(positions)
        clusters = np.zeros(len(positions), np.int32)
        clusters[held] = self.labels[rows]
        empty, left = np.flatnonzero(counts == 0).tolist(), counts.copy()
        for index, donor in enumerate(self._grid.sample_group.allreduce(clusters).tolist()):
            if empty and left[donor] > 1:
                left[donor] -= 1
                clusters[index] = empty.pop(0)
        labels, centroids, taken = self.labels.copy(), centroids.copy(), counts[clusters] == 0
        labels[rows] = clusters[held]
        centroids[clusters[taken]] = self.metric.as_centroids(block.gather(positions[taken]))
        return centroids, labels
