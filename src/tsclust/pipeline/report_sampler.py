"""Draws the samples that a report shows: all of them on small data, and a sample keyed by row on large."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.clusters import FARTHEST, cluster_sums, notable_members
from tsclust.clustering.model import Clustering, Model
from tsclust.io.input.source import Source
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
from tsclust.parallel.grid import Grid, even_part
from tsclust.preprocess import Prepared, Preprocessing

KEPT_VALUES, FETCHED_VALUES, BATCH_VALUES = 2**20, 2**26, 2**22
MEMBERS_A_CLUSTER, DROPPED_IDS = 150, 60
GOLDEN = np.uint32(2654435769)  # Fibonacci hashing: its multiples spread evenly over 32 bits.


@dataclass(eq=False, kw_only=True)
class ReportSampler:
    """Gathers a `ReportSample` that is the same on any ranks. Every method is collective.

    `rows` are this rank's input rows; `ids` and the labels of every clustering have an entry for each.
    `prepared` holds a fit's samples in memory, which may spare reading them again.
    """

    source: Source
    grid: Grid
    rows: range
    ids: Array
    preprocessing: Preprocessing
    prepared: Prepared | None = None
    _members: dict[int, Members] = field(default_factory=dict)

    def add_sweep_fit(self, clustering: Clustering, fits: int) -> None:
        """Draw members of one of a sweep's `fits` clusterings. Together these get half the room."""
        if fits > 1:
            self._draw(clustering, 2 * fits)

    def finish(self, chosen: Clustering) -> ReportSample:
        """Draw members of the chosen clustering, and fetch the values of all that were drawn."""
        self._draw(chosen, 2 if self._members else 1)
        rows = np.unique(np.concatenate([members.rows for members in self._members.values()]))
        dropped = self._gathered(self.ids[np.flatnonzero(chosen.labels < 0)[:DROPPED_IDS]])[:DROPPED_IDS]
        if not len(rows):
            return ReportSample(dropped_ids=dropped)
        stride = stride_of(self.source.length, self.source.is_time_axis)
        step = max(1, BATCH_VALUES // (self.source.length * self.source.channels))
        fetch = self._fetcher()
        batches = (fetch(rows[start : start + step]) for start in range(0, len(rows), step))
        views = zip(*(self._views(values, chosen.model, stride) for values in batches), strict=True)
        values, gaps, *clustered = map(np.concatenate, views)
        return ReportSample(
            rows=rows,
            ids=self._gathered(self.ids[self._own(rows)]),
            values=values,
            is_filled=gaps > 0,
            clustered=clustered[0] if clustered else None,
            stride=stride,
            dropped_ids=dropped,
            members=self._members,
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
        with self.grid.world.agreed():
            weights = self.source.weights(self.rows)
        self._members[k] = Members(
            rows=self._gathered(rows + self.rows.start),
            labels=self._gathered(labels[rows]),
            distances=self._gathered(clustering.distances[rows]),
            agreement=self._gathered(agreement),
            masses=np.empty(0) if weights is None else cluster_sums(weights, labels, k, group),
        )

    def _fetcher(self) -> Callable[[Array], Array]:
        """Return a collective function from rising input rows to their (rows, width) values as read."""
        prepared, fitted = self.prepared, self.preprocessing
        if prepared is None or prepared.tally.filled_values or prepared.tally.dropped_samples:
            return self._read
        has_zero_weight = fitted.weights is not None and not fitted.weights.all()
        if fitted.length or fitted.units != "input" or has_zero_weight:
            return self._read
        return lambda rows: fitted.restored(prepared.block.gather(rows))

    def _read(self, rows: Array) -> Array:
        world = self.grid.world
        own = even_part(len(rows), world)
        with world.agreed():
            values = self.source.take(rows[own.start : own.stop])
        return np.concatenate(world.allgather(values))

    def _views(self, values: Array, model: Model, stride: int) -> list[Array]:
        """Return the outlines of the filled values, of their gaps and, if that differs, of what was
        clustered.
        """
        fitted, channels = self.preprocessing, self.source.channels
        filled = replace(fitted, length=None, transform="none", scale="none").shaped(values)
        views = [outline(each, channels, stride) for each in (filled, np.isnan(values) & ~np.isnan(filled))]
        if self._has_two_views(model):
            clustered = model.shown(fitted.apply(values), fitted)
            own_stride = stride_of(fitted.length, self.source.is_time_axis) if fitted.length else stride
            views.append(outline(clustered, channels, own_stride))
        return views

    def _has_two_views(self, model: Model) -> bool:
        return bool(self.preprocessing.length) or model.restored(self.preprocessing)[1] != "input"

    def _room(self, model: Model) -> int:
        """Return how many samples a report can hold."""
        channels = self.source.channels
        length = max(self.source.length, self.preprocessing.length or 0)
        points = min(length, MOST_STEPS) if self.source.is_time_axis else length
        kept = points * min(channels, MOST_CHANNELS) * (2 if self._has_two_views(model) else 1)
        return min(KEPT_VALUES // max(kept, 100), FETCHED_VALUES // (length * channels))

    def _own(self, rows: Array) -> Array:
        return rows[(rows >= self.rows.start) & (rows < self.rows.stop)] - self.rows.start

    def _gathered(self, part: Array) -> Array:
        return np.concatenate(self.grid.sample_group.allgather(part))
