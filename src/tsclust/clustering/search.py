"""From samples and settings to the best of several fits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.lloyd import Lloyd, State
from tsclust.clustering.model import Clustering, Model, cluster_counts, numbers_by_size
from tsclust.clustering.seeding import plus_plus, random_samples
from tsclust.clustering.survey import LARGEST, Place, Survey, check_distinct
from tsclust.errors import UserError
from tsclust.metrics import metric_class
from tsclust.parallel.block import Block
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.settings import ClusterSettings

SEEDINGS = {"k-means++": plus_plus, "random": random_samples}
SMALL_DATA = 1_000_000  # values


@dataclass(frozen=True, eq=False)
class Progress:
    """Where a search stands: the same on every rank, and all that it needs to go on."""

    restart: int
    state: State
    best: State | None  # of the restarts before this one


class Search:
    """Construct it, iterate over its `steps`, then take its `result`. All of that is collective.

    `found` is the block's survey. `given` holds the starting centroids if `init` is no seeding's name.
    """

    def __init__(
        self,
        block: Block,
        found: Survey,
        settings: ClusterSettings,
        place: Place,
        given: Array | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self._block, self._extent, self._settings = block, found.extent, settings
        self._stopwatch = stopwatch or Stopwatch()
        check_distinct(block, found, settings.k)
        kind = metric_class(settings.metric)
        length = given.shape[1] if given is not None and given.ndim > 1 else None
        self.metric = kind(block, kind.fit_geometry(block, settings, found.extent, length), settings.prune)
        self._given = None if given is None else self._checked(given)
        automatic = 10 if block.samples * block.width <= SMALL_DATA else 1
        self.restarts = settings.restarts if isinstance(settings.restarts, int) else automatic
        if given is not None:
            self.restarts = 1

    def steps(self, resumed: Progress | None = None) -> Iterator[Progress]:
        """Yields after every assignment."""
        first, best = (resumed.restart, resumed.best) if resumed else (0, None)
        for restart in range(first, self.restarts):
            self._stopwatch.start("seed")
            start = resumed.state if resumed and restart == first else State(self._seed(restart))
            self._stopwatch.start("iterate")
            fit = Lloyd(self.metric, self._extent, self._settings, start)
            for state in fit:
                yield Progress(restart, state, best)
            if best is None or state.inertia < best.inertia:
                best = state
        assert best is not None
        self._best, self._labels, self._costs = best, fit.labels, fit.costs
        if best is not state:
            self._labels = self.metric.assign(best.centroids)
            self._costs = self.metric.costs(best.centroids, self._labels)

    def result(self) -> Clustering:
        best, k = self._best, self._settings.k
        counts = cluster_counts(self._block, self._labels, k)
        if self._given is None:
            numbers = numbers_by_size(self._block, self._labels, counts)
        else:
            numbers = np.arange(k, dtype=np.int32)
        order = np.argsort(numbers)
        return Clustering(
            Model(self.metric.geometry, best.centroids[order], numbers),
            numbers[self._labels],
            self.metric.distances(self._costs),
            counts[order],
            best.inertia,
            best.history,
            str(best.stop_reason),
            self._pair_shares(),
        )

    def _pair_shares(self) -> dict[str, float]:
        counts: Counter[str] = Counter()
        for part in self._block.grid.samples.allgather(self.metric.pair_counts):
            counts.update(part)
        return {stage: count / counts.total() for stage, count in counts.items()}

    def _seed(self, restart: int) -> Array:
        if self._given is not None:
            return self._given
        random = np.random.default_rng([self._settings.seed, restart])
        return SEEDINGS[self._settings.init](self.metric, self._settings.k, random)

    def _checked(self, given: Array) -> Array:
        geometry, k = self.metric.geometry, self._settings.k
        shape = (k, geometry.length, geometry.channels)
        if (*given.shape, 1, 1)[:3] != shape or given.ndim > 3:
            raise UserError(
                f"cluster.init holds an array of shape {given.shape}, but k={k} on this data needs "
                f"{shape if geometry.channels > 1 else shape[:2]}. Change cluster.k, or give other centroids."
            )
        centroids = np.array(given, np.float64, order="C").reshape(k, -1)
        if not (np.abs(centroids) <= LARGEST).all():
            raise UserError(f"cluster.init holds NaN, or a value beyond ±{LARGEST:g}. Give finite centroids.")
        return centroids
