"""The members that show the clusters in a report: all of them on small data, and a keyed sample on large."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.clusters import FARTHEST, cluster_sums, notable_members
from tsclust.clustering.model import Clustering, Model
from tsclust.parallel.group import Group
from tsclust.preprocess import Prepared, Preprocessing

MOST_STEPS, MOST_CHANNELS, MOST_CLUSTERS = 600, 16, 500  # that are drawn
KEPT_VALUES, FETCHED_VALUES, BATCH_VALUES = 2**20, 2**26, 2**22
SMALL_DATA = 1000  # samples, up to which all are kept
MEMBERS_A_CLUSTER, DROPPED_IDS = 150, 60
GOLDEN = np.uint32(2654435769)  # its multiples spread evenly over 32 bits, along any stride of rows

Fetch = Callable[[Array], Array]  # rising input rows to their (rows, width) values as read; collective


class Members(NamedTuple):
    """Some of one clustering's samples by rising input row, with each cluster's nearest and farthest."""

    rows: Array
    labels: Array
    distances: Array
    agreement: Array  # NaN, unless of a consensus
    masses: Array  # (k,): the clusters' summed weights; empty without weights


@dataclass(frozen=True, eq=False)
class ReportSample:
    """The samples that any k's `members` name, by rising input row. The default has none.

    `values` are in the input's units with their gaps filled, and `clustered` in the centroids' units, where
    those differ. Both are `outline`s, as is the mask `is_filled`.
    """

    rows: Array = field(default_factory=lambda: np.empty(0, np.int64))
    ids: Array = field(default_factory=lambda: np.empty(0, "S1"))
    values: Array = field(default_factory=lambda: np.empty((0, 0, 0), np.float32))
    is_filled: Array = field(default_factory=lambda: np.empty((0, 0, 0), bool))
    clustered: Array | None = None
    stride: int = 1
    dropped_ids: Array = field(default_factory=lambda: np.empty(0, "S1"))
    members: dict[int, Members] = field(default_factory=dict)


def stride_of(length: int, is_time_axis: bool) -> int:
    """The steps that make one point of a curve. Attributes are never merged."""
    return math.ceil(length / MOST_STEPS) if is_time_axis else 1


def outline(values: Array, channels: int, stride: int) -> Array:
    """(rows, width) as float32 (rows, first channels, points): the means of every `stride` steps."""
    series = values.reshape(len(values), -1, channels)[:, :, :MOST_CHANNELS].transpose(0, 2, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        if stride > 1:
            starts, is_known = np.arange(0, series.shape[2], stride), ~np.isnan(series)
            sums = np.add.reduceat(np.where(is_known, series, 0), starts, axis=2, dtype=np.float64)
            series = sums / np.add.reduceat(is_known, starts, axis=2, dtype=np.int64)
        return np.ascontiguousarray(series, np.float32)


def fetch_of(prepared: Prepared, read: Fetch) -> Fetch:
    """From the prepared block if it can give the input back, which spares the file; else by `read`."""
    fitted, tally = prepared.preprocessing, prepared.tally
    has_lost = tally.filled_values or tally.dropped_samples or fitted.length or fitted.units != "input"
    if has_lost or (fitted.weights is not None and not fitted.weights.all()):
        return read
    return lambda rows: fitted.restored(prepared.block.gather(rows))


@dataclass(eq=False)
class ReportSampler:
    """Gathers a `ReportSample` that is the same on any ranks. Every method is collective over `group`.

    `ids`, `weights` and the clusterings' rows are of this rank's input rows, which begin at `first`.
    `length` is the input's.
    """

    group: Group
    first: int
    ids: Array
    weights: Array | None
    preprocessing: Preprocessing
    length: int
    is_time_axis: bool
    _members: dict[int, Members] = field(default_factory=dict)

    def note(self, clustering: Clustering, among: int) -> None:
        """Show it one of `among` clusterings, before the best is known. They share half the room."""
        if among > 1:
            self._choose(clustering, 2 * among)

    def report_sample(self, chosen: Clustering, fetch: Fetch) -> ReportSample:
        """Of the chosen clustering, and of those that were noted."""
        self._choose(chosen, 2 if self._members else 1)
        rows = np.unique(np.concatenate([members.rows for members in self._members.values()]))
        dropped = self._joined(self.ids[np.flatnonzero(chosen.labels < 0)[:DROPPED_IDS]])[:DROPPED_IDS]
        if not len(rows):
            return ReportSample(dropped_ids=dropped)
        stride = stride_of(self.length, self.is_time_axis)
        step = max(1, BATCH_VALUES // (self.length * self.preprocessing.channels))
        batches = (fetch(rows[start : start + step]) for start in range(0, len(rows), step))
        views = zip(*(self._views(values, chosen.model, stride) for values in batches), strict=True)
        values, gaps, *clustered = map(np.concatenate, views)
        ids = self._joined(self.ids[self._own(rows)])
        return ReportSample(
            rows, ids, values, gaps > 0, next(iter(clustered), None), stride, dropped, self._members
        )

    def _choose(self, clustering: Clustering, among: int) -> None:
        """Members that fill at most one in `among` parts of the room."""
        labels, counts, k = clustering.labels, clustering.counts, len(clustering.counts)
        room = self._room(clustering.model)
        is_chosen = labels >= 0
        if counts.sum() > min(room, SMALL_DATA):
            shown = min(k, MOST_CLUSTERS, room // among // (1 + FARTHEST))
            each = min(room // among // max(shown, 1) - (1 + FARTHEST), MEMBERS_A_CLUSTER)
            limits = np.zeros(k + 1, np.uint32)  # the last is for the label -1
            limits[:shown] = np.minimum(each / counts[:shown].clip(1), 1) * (2**32 - 1)
            keys = np.arange(len(labels), dtype=np.uint32)
            keys += np.uint32(self.first % 2**32)
            keys *= GOLDEN
            is_chosen = keys < limits[labels]
            notable = notable_members(labels, clustering.distances, k, self.first, self.group)[:shown]
            is_chosen[self._own(notable)] = True
        rows = np.flatnonzero(is_chosen)
        agreement = np.full(len(rows), np.nan) if clustering.agreement is None else clustering.agreement[rows]
        masses = np.empty(0) if self.weights is None else cluster_sums(self.weights, labels, k, self.group)
        found = map(self._joined, (rows + self.first, labels[rows], clustering.distances[rows], agreement))
        self._members[k] = Members(*found, masses)  # type: ignore[call-arg]

    def _views(self, values: Array, model: Model, stride: int) -> list[Array]:
        fitted, channels = self.preprocessing, self.preprocessing.channels
        filled = replace(fitted, length=None, transform="none", scale="none").shaped(values)
        views = [outline(each, channels, stride) for each in (filled, np.isnan(values) & ~np.isnan(filled))]
        if self._has_two_views(model):
            prepared = fitted.apply(values)
            if model.parameters.metric == "shape":
                prepared = Preprocessing(channels, scale="zscore").apply(prepared)
            clustered = replace(model, centroids=prepared).restored(fitted)[0]
            own_stride = stride_of(fitted.length, self.is_time_axis) if fitted.length else stride
            views.append(outline(clustered, channels, own_stride))
        return views

    def _has_two_views(self, model: Model) -> bool:
        return bool(self.preprocessing.length) or model.restored(self.preprocessing)[1] != "input"

    def _room(self, model: Model) -> int:
        """In samples."""
        channels, length = self.preprocessing.channels, max(self.length, self.preprocessing.length or 0)
        points = min(length, MOST_STEPS) if self.is_time_axis else length
        kept = points * min(channels, MOST_CHANNELS) * (1 + self._has_two_views(model))
        return min(KEPT_VALUES // max(kept, 100), FETCHED_VALUES // (length * channels))

    def _own(self, rows: Array) -> Array:
        return rows[(rows >= self.first) & (rows < self.first + len(self.ids))] - self.first

    def _joined(self, part: Array) -> Array:
        return np.concatenate(self.group.allgather(part))
