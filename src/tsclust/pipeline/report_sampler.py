"""Draws the samples that a report shows: all of them on small data, and a sample keyed by row on large."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_sums
from tsclust.clustering.model import Clustering, Model
from tsclust.clustering.notable_members import FARTHEST, notable_members
from tsclust.io.output.profiles import Profiles
from tsclust.io.output.report_sample import (
    MOST_CHANNELS,
    MOST_CLUSTERS,
    MOST_STEPS,
    SMALL_DATA,
    Members,
    ReportSample,
    outline,
    stride_of,
)
from tsclust.parallel.grid import Grid
from tsclust.pipeline.profiler import Profiler
from tsclust.pipeline.samples import Samples
from tsclust.preprocess import Prepared, Preprocessing

KEPT_VALUES, FETCHED_VALUES, BATCH_VALUES = 2**20, 2**26, 2**22
MEMBERS_A_CLUSTER, DROPPED_IDS = 150, 60
MOST_PROFILED_FITS = 40  # The labels of each are held until the table is read again.
GOLDEN = np.uint32(2654435769)  # Fibonacci hashing: its multiples spread evenly over 32 bits.


class _Part(NamedTuple):
    """One rank's drawn samples. `views` has an entry for each batch of them."""

    rows: Array
    ids: Array
    is_outlier: Array
    views: list[list[Array]]
    members: dict[int, Members]


@dataclass(eq=False, kw_only=True)
class ReportSampler:
    """Gathers a `ReportSample` that is the same on any ranks. Every method is collective.

    `rows` are this rank's input rows; `ids`, `weights` and the labels of every clustering have an entry for
    each. `prepared` holds a fit's samples in memory, which may spare reading them again.
    """

    source: Samples
    grid: Grid
    rows: range
    ids: Array
    weights: Array | None
    preprocessing: Preprocessing
    prepared: Prepared | None = None
    _members: dict[int, Members] = field(default_factory=dict)
    _labelings: dict[int, Array] = field(default_factory=dict)

    def add_sweep_fit(self, clustering: Clustering, fits: int) -> None:
        """Draw members of one of a sweep's `fits` clusterings. Together these get half the room."""
        if fits > 1:
            self._draw(clustering, 2 * fits)
        if 1 < fits <= MOST_PROFILED_FITS and not self.source.is_time_axis:
            k = len(clustering.counts)
            self._labelings[k] = clustering.labels.astype(np.min_scalar_type(-k))

    def profiles(self, chosen: Clustering) -> Profiles:
        """Return the profiles of the chosen clustering and of the sweep's. Time series have none."""
        if self.source.is_time_axis:
            return {}
        k = len(chosen.counts)
        return Profiler(
            source=self.source,
            grid=self.grid,
            rows=self.rows,
            weights=self.weights,
            outliers=chosen.outliers,
            labelings=dict(sorted((self._labelings | {k: chosen.labels}).items())),
            chosen=k,
        ).profiles()

    def finish(self, chosen: Clustering) -> ReportSample:
        """Draw members of the chosen clustering, and return all that were drawn. Only the root gets them."""
        self._draw(chosen, 2 if self._members else 1)
        rows = np.unique(np.concatenate([members.rows for members in self._members.values()]))
        stride = stride_of(self.source.length, self.source.is_time_axis)
        step = max(1, BATCH_VALUES // (self.source.length * self.source.channels))
        batches = (self._values_of(rows[start : start + step]) for start in range(0, len(rows), step))
        with self.grid.world.agreed():
            views = [self._views(values, chosen.model, stride) for values in batches]
        local = rows - self.rows.start
        is_outlier = np.zeros(len(rows), bool) if chosen.outliers is None else chosen.outliers[local] > 0
        own = _Part(rows=rows, ids=self.ids[local], is_outlier=is_outlier, views=views, members=self._members)
        group = self.grid.sample_group
        own_dropped = self.ids[np.flatnonzero(chosen.labels < 0)[:DROPPED_IDS]]
        dropped = group.allreduce_object(own_dropped, lambda *both: np.concatenate(both)[:DROPPED_IDS])
        parts = group.gather(own) or []
        if not any(len(part.rows) for part in parts):
            return ReportSample(dropped_ids=dropped)
        all_views = [views for part in parts for views in part.views]
        values, gaps, *clustered = map(np.concatenate, zip(*all_views, strict=True))
        return ReportSample(
            rows=np.concatenate([part.rows for part in parts]),
            ids=np.concatenate([part.ids for part in parts]),
            values=values,
            is_filled=gaps,
            clustered=clustered[0] if clustered else None,
            is_outlier=np.concatenate([part.is_outlier for part in parts]),
            stride=stride,
            dropped_ids=dropped,
            members={k: _joined([part.members[k] for part in parts]) for k in self._members},
        )

    def _draw(self, clustering: Clustering, parts: int) -> None:
        """Draw members that fill at most one in `parts` of the room."""
        labels, counts, k = clustering.labels, clustering.counts, len(clustering.counts)
        group, room = self.grid.sample_group, self._room(clustering.model)
        is_drawn = labels >= 0
        if counts.sum() > min(room, SMALL_DATA):
            shown = min(k, MOST_CLUSTERS, room // parts // (1 + FARTHEST))
            each = min(room // parts // max(shown, 1) - (1 + FARTHEST), MEMBERS_A_CLUSTER)
            thresholds = np.zeros(k + 1, np.uint32)  # The last is for the label -1.
            thresholds[:shown] = np.minimum(each / counts[:shown].clip(1), 1) * (2**32 - 1)
            keys = np.arange(len(labels), dtype=np.uint32)
            keys += np.uint32(self.rows.start % 2**32)
            keys *= GOLDEN
            is_drawn = keys < thresholds[labels]
            notable = notable_members(labels, clustering.distances, k, self.rows.start, group)[:shown]
            is_drawn[self._own(notable)] = True
        rows = np.flatnonzero(is_drawn)
        agreement = np.full(len(rows), np.nan) if clustering.agreement is None else clustering.agreement[rows]
        self._members[k] = Members(
            rows=rows + self.rows.start,
            labels=labels[rows],
            distances=clustering.distances[rows],
            agreement=agreement,
            masses=np.empty(0) if self.weights is None else cluster_sums(self.weights, labels, k, group),
        )

    def _values_of(self, rows: Array) -> Array:
        """Return the (rows, width) values of some of this rank's rising input rows, as they were read."""
        prepared = self.prepared
        if prepared is None or not self.preprocessing.is_lossless:
            return self.source.take(rows)
        if prepared.gap_counts.filled_values or prepared.gap_counts.dropped_samples:
            return self.source.take(rows)
        block = prepared.block
        values = block.join_columns(block.take(rows - block.rows.start))
        return self.preprocessing.restored(values.astype(np.float64))

    def _views(self, values: Array, model: Model, stride: int) -> list[Array]:
        """Return the outlines of the filled values, their gaps, and what was clustered if that differs."""
        fitted, channels = self.preprocessing, self.source.channels
        filled = fitted.filled(values)
        is_filled = outline(np.isnan(values) & ~np.isnan(filled), channels, stride) > 0
        views = [outline(filled, channels, stride), is_filled]
        if self._has_two_views(model):
            clustered = model.shown(fitted.apply(values), fitted)
            own_stride = stride_of(fitted.length, self.source.is_time_axis) if fitted.length else stride
            views.append(outline(clustered, channels, own_stride))
        return views

    def _has_two_views(self, model: Model) -> bool:
        return bool(self.preprocessing.length) or model.units(self.preprocessing) != "input"

    def _room(self, model: Model) -> int:
        """Return how many samples a report can hold."""
        channels = self.source.channels
        length = max(self.source.length, self.preprocessing.length or 0)
        points = min(length, MOST_STEPS) if self.source.is_time_axis else length
        kept = points * min(channels, MOST_CHANNELS) * (2 if self._has_two_views(model) else 1)
        return min(KEPT_VALUES // max(kept, 100), FETCHED_VALUES // (length * channels))

    def _own(self, rows: Array) -> Array:
        return rows[(rows >= self.rows.start) & (rows < self.rows.stop)] - self.rows.start


def _joined(parts: list[Members]) -> Members:
    """Join the ranks' members. Each rank has the masses of all."""
    return Members._make(map(np.concatenate, zip(*parts, strict=True)))._replace(masses=parts[0].masses)
