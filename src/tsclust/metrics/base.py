"""What the one loop asks of a distance, and of the way its centroids are averaged."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.parallel.block import Block
from tsclust.parallel.exact import GroupSums
from tsclust.settings import ClusterSettings

TYPICAL_SAMPLES = 15
SPARE_BYTES = 1024  # that a row's bounds may take, however short the row
TABLE_ENTRIES = 2**22  # of one piece of a sample-by-centroid table


def typical_samples(block: Block) -> Array:
    """A few, evenly spaced from the first to the last. Collective."""
    last, steps = block.sample_count - 1, TYPICAL_SAMPLES - 1
    return block.gather(np.array([int(step * (last / steps)) for step in range(steps)] + [last]))


@dataclass(frozen=True, eq=False)
class MetricParameters:
    """All that defines a fitted distance. A result stores it.

    Centroids are (k, length x channels) float64. The arithmetic subtracts `origin`, so that a large offset
    costs no precision: a typical sample or, where time is warped, one value a channel.
    """

    metric: str
    length: int
    channels: int
    origin: Array
    radius: int = 0  # of the band, in time steps
    precision: str = "float64"  # the least in which a warping distance is computed
    centroid: str = "auto"
    penalty: float = 1.0  # of a split or a merge, under MSM


class ValueRange(NamedTuple):
    """The largest and the smallest nonzero magnitude, over all ranks, that size the fixed-point sums."""

    largest: Array  # (width,)
    smallest: Array
    heaviest: float  # among the weights
    lightest: float


class Moves(NamedTuple):
    """Local rows that changed cluster, in ascending order. A source of -1 is no cluster."""

    rows: Array
    sources: Array
    targets: Array


class Totals(NamedTuple):
    """Merged over all ranks."""

    counts: Array  # (k,): each cluster's rows of some weight
    statistics: Array


class CachedBounds(NamedTuple):
    """The last assignment, for a metric that keeps a lower bound for each pair."""

    centroids: Array
    labels: Array
    costs: Array
    lower: Array | None  # (rows, k), unless that would outweigh the data

    @staticmethod
    def afresh(block: Block, centroids: Array, dtype: np.dtype) -> "CachedBounds":
        room = min(max(SPARE_BYTES, block.width * block.dtype.itemsize), block.spare_row_bytes)
        lower = (
            np.zeros((block.count, len(centroids)), dtype)
            if len(centroids) * dtype.itemsize <= room
            else None
        )
        return CachedBounds(centroids, np.zeros(block.count, np.int32), np.empty(block.count), lower)

    def is_of(self, centroids: Array, labels: Array) -> bool:
        return np.array_equal(self.centroids, centroids) and np.array_equal(self.labels, labels)


class Candidates(NamedTuple):
    """The centroids that may be the cheapest for some rows. A row's pairs come in the centroids' order."""

    labels: Array  # (rows,) int32: the only contender of each row that is in no pair
    places: Array  # (pairs,) int32: among the rows
    clusters: Array  # int32
    costs: Array  # float64, unweighted


class CentroidRule(ABC):
    """Turns one fit's labels into centroids, through statistics that add across ranks."""

    settles = True  # fixed labels give fixed centroids
    may_cycle = False  # an update may raise the inertia

    def passes(self, iterations: int) -> int:
        """How many times to take statistics and update, after the assignment that follows `iterations`."""
        return 1

    @abstractmethod
    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        """Flat int64 for this rank's rows. `moves` are the changes to `labels` since the last call."""

    @abstractmethod
    def update(self, centroids: Array, totals: Totals) -> Array:
        """The next centroids. No cluster is empty."""

    def inertia(self, centroids: Array, totals: Totals) -> float | None:
        """The inertia to about 8 digits, if the totals give it without a pass over the samples."""
        return None


class Metric(ABC):
    """A distance from one block's samples to centroids. A *cost* is what inertia sums.

    A pair's cost has the same bits wherever and however it is asked for. Methods are local, except that
    ranks which share rows call them together.
    """

    def __init__(self, block: Block, parameters: MetricParameters, prune: bool = True) -> None:
        self.block = block
        self.parameters = parameters
        self.prune = prune
        self.pair_counts: Counter[str] = Counter()  # of assignments, by the stage that dealt with the pair

    @classmethod
    def fit_parameters(
        cls, block: Block, settings: ClusterSettings, value_range: ValueRange, length: int | None
    ) -> MetricParameters:
        """`length` is that of given centroids, for a metric that can choose. Collective."""
        if block.grid.attribute_group.size > 1 and settings.metric != "euclidean":
            raise UserError(
                f"parallel.attribute_split cannot be used with {settings.metric}: a warping path or a shift "
                "runs through all of a sample's time steps, so one rank must hold them. Leave it at 1."
            )
        origin = np.sort(typical_samples(block), axis=0)[TYPICAL_SAMPLES // 2]
        return MetricParameters(settings.metric, block.length, block.channels, origin)

    def on(self, block: Block) -> Self:
        """The same distance for other samples."""
        return type(self)(block, self.parameters, self.prune)

    def assign(self, centroids: Array) -> Array:
        """Each row's nearest centroid, the first of equals, as int32 that the next call may overwrite."""
        return self._assign_pruned(centroids) if self.prune else self._assign_plainly(centroids)

    def assign_unscreened(self, centroids: Array, largest: float) -> Array | None:
        """As `assign`, if the metric finds in passing that every value is a number within ±`largest`."""
        return None

    def _assign_plainly(self, centroids: Array) -> Array:
        labels = np.empty(self.block.count, np.int32)
        for rows, costs in self.tables(centroids):
            labels[rows] = costs.argmin(axis=0)
        return labels

    def tables(self, centroids: Array) -> Iterator[tuple[slice, Array]]:
        """Every cost, in (k, rows) pieces of bounded size."""
        return ((rows, self.table(centroids, rows)) for rows in self.runs(len(centroids)))

    def runs(self, k: int, rows: slice = slice(None)) -> Iterator[slice]:
        """The rows, in runs few enough for one table."""
        (first, last, _), step = rows.indices(self.block.count), max(64, TABLE_ENTRIES // k)
        return (slice(start, min(start + step, last)) for start in range(first, last, step))

    def matrix(self, centroids: Array, rows: slice) -> Array:
        """(rows, k) float64 distances."""
        first, last, _ = rows.indices(self.block.count)
        matrix = np.empty((last - first, len(centroids)))
        for run in self.runs(len(centroids), rows):
            matrix[run.start - first : run.stop - first] = self.distances(self.table(centroids, run)).T
        return matrix

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        """At least the pairs that cost less than their row's limit."""
        return CandidateGains.in_table(self.table(centroids, slice(None), limits), limits)

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        """At least the centroids that can give a row its least weight x cost + price, for duals from
        `lowest` to `highest`. `rows` are local, ascending and int32, and few enough for one table.
        A row has the same weight in every call."""
        if rows[-1] - rows[0] < len(rows):
            table = self.table(centroids, slice(int(rows[0]), int(rows[-1]) + 1))
        else:
            alone = replace(self.block, rows=range(len(rows)), values=self.block.take(rows), weights=None)
            table = self.on(alone).table(centroids, slice(None))
        weighted = table * weights
        best = (weighted + highest[:, None]).min(axis=0)
        clusters, places = np.array(np.nonzero(weighted + lowest[:, None] <= best), np.int32, order="C")
        return Candidates(np.zeros(len(rows), np.int32), places, clusters, table[clusters, places])

    def move_rows(self, sums: GroupSums, moves: Moves) -> None:
        """Keep each cluster's weighted sum of rows up to date."""
        block = self.block
        for part, held, values, places in block.chunks_with(moves.rows):
            weights = None if block.weights is None else block.weights[held]
            sums.move(values, places, moves.sources[part], moves.targets[part], weights, block.grid.pool)

    def as_centroids(self, samples: Array) -> Array:
        """Whole samples in the form of centroids."""
        return samples

    def distances(self, costs: Array) -> Array:
        return np.sqrt(costs)

    def to_samples(self, samples: Array) -> Array:
        """(samples, rows) costs to other whole samples, as they are."""
        return self.table(self.as_centroids(samples), slice(None))

    @property
    def pair_work(self) -> float:
        """The time of one pair, roughly, in attributes of a Euclidean one."""
        return self.block.width

    def _assign_pruned(self, centroids: Array) -> Array:
        """As `assign`, with bounds carried from the last call, whichever centroids that had."""
        return self._assign_plainly(centroids)

    @abstractmethod
    def costs(self, centroids: Array, labels: Array) -> Array:
        """Each row's cost to the centroid of its label, as float64."""

    @abstractmethod
    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        """(k, rows) float64 costs. With one limit a row, a higher cost is given as that limit."""

    @abstractmethod
    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        """A fresh centroid_rule for one fit. Collective."""
