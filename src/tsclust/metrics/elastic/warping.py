"""What DTW and MSM are on every device: their parameters, their centroids' length and their timing."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.metrics.base import Metric, ValueRange
from tsclust.metrics.distance import MetricParameters
from tsclust.metrics.elastic.pairs import Pairs, block_lengths, overflow_error, series_lengths
from tsclust.metrics.elastic.recurrence import Recurrence
from tsclust.metrics.elastic.timing import on_members_timing
from tsclust.metrics.mean import Mean
from tsclust.parallel.block import Block
from tsclust.settings import ClusterSettings, amount_of

LONGEST_SERIES = 1_000_000  # values; each thread holds a few series for every lane
FLOAT32_RANGE = (1e-10, 1e13)  # of the largest magnitude, within which sums of squares are safe


class WarpedMean(Mean):
    may_cycle = True  # the mean does not minimise a warping distance


class Warping(Metric):
    @property
    @abstractmethod
    def recurrence(self) -> Recurrence: ...

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.block, self.parameters, self.recurrence)

    @classmethod
    def fit_parameters(
        cls, block: Block, settings: ClusterSettings, value_range: ValueRange, length: int | None
    ) -> MetricParameters:
        """Centroids take the median length of the samples, unless `length` is given. Collective."""
        if block.width > LONGEST_SERIES:
            raise UserError(
                f"A sample has {block.width:,} values, and {settings.metric} takes up to {LONGEST_SERIES:,}. "
                "Shorten the series with ",
                Remedy({"preprocess.length": max(2, 10_000 // block.channels)}),
                ".",
            )
        counts = np.bincount(block_lengths(block), minlength=block.length + 1)
        lengths = np.flatnonzero(block.grid.sample_group.allreduce(counts))
        if settings.centroid == "mean":
            if lengths[0] < block.length:
                raise UserError(
                    Key("cluster.centroid"),
                    ": a plain mean needs series of one length. Set ",
                    Remedy({"cluster.centroid": "auto"}),
                    ", or resample them with ",
                    Remedy({"preprocess.length": block.length}),
                    ".",
                )
            length = block.length
        plain = super().fit_parameters(block, settings, value_range, length)
        # A channel is shifted only where its values lie farther from zero than from one another.
        typical = plain.origin.reshape(block.length, -1)[: lengths[0]]
        middle = np.sort(typical, axis=0)[len(typical) // 2]
        is_in_range = FLOAT32_RANGE[0] < value_range.largest.max() < FLOAT32_RANGE[1]
        return replace(
            plain,
            length=length or int(np.searchsorted(counts.cumsum(), block.sample_count / 2)),
            origin=np.where(np.abs(middle) > 4 * np.ptp(typical, axis=0), middle, 0.0),
            radius=amount_of(settings.window, int(lengths[-1])),
            precision=block.dtype.name if is_in_range else "float64",
            centroid=settings.centroid,
            penalty=settings.msm_cost,
        )

    def given_centroids(self, centroids: Array) -> Array:
        """Refuse centroids whose costs could overflow. The precision was chosen so that no others can."""
        pairs = self.pairs
        cells = 2 * pairs.longest * self.block.channels  # of the longest path
        largest_cell = self.recurrence.distances(np.array(float(np.finfo(pairs.dtype).max) / cells))
        if np.abs(centroids).max() + 2 * FLOAT32_RANGE[1] > largest_cell:
            raise overflow_error()
        return centroids

    def as_centroids(self, samples: Array) -> Array:
        """Stretch the samples to the centroids' length."""
        steps, channels = self.parameters.length, self.parameters.channels
        lengths = series_lengths(samples, channels)[:, None]
        places = np.arange(steps) * (lengths - 1) / max(steps - 1, 1)
        before, rows = places.astype(np.int64), np.arange(len(samples))[:, None]
        series = samples.reshape(len(samples), -1, channels)
        first, second = series[rows, before], series[rows, np.minimum(before + 1, lengths - 1)]
        return (first + (places - before)[..., None] * (second - first)).reshape(len(samples), -1)

    def distances(self, costs: Array) -> Array:
        return self.recurrence.distances(costs)

    @property
    def pair_work(self) -> float:
        return self.block.width * min(2 * self.parameters.radius + 1, self.block.length) / 2

    def to_samples(self, samples: Array, limits: Array | None = None) -> Array:
        """Measure against each sample as a centroid of its own length."""
        channels = self.block.channels
        table = np.empty((len(samples), self.block.count))
        lengths = series_lengths(samples, channels)
        for length in np.unique(lengths).tolist():
            metric = type(self)(self.block, replace(self.parameters, length=length))
            chosen = lengths == length
            table[chosen] = metric.table(samples[chosen, : length * channels], slice(None), limits)
        return table

    def typical_curves(self, centroids: Array, labels: Array, value_range: ValueRange) -> Array | None:
        if self.parameters.centroid != "auto":
            return None
        return on_members_timing(self.pairs, centroids, labels, value_range)
