"""Writes `mixes.csv`: for each series, the share of its clustered periods that lies in each cluster."""

from pathlib import Path

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.periods import Periods
from tsclust.io.output.csv_files import spell_lines
from tsclust.io.output.row_files import write_text
from tsclust.parallel.group import Group


class SeriesCounts:
    """Counts the periods of each series in each of `k` clusters. Constructing it is collective.

    `labels` are those of this rank's `rows`, which follow one another in rank order. A series belongs to the
    rank that has its first period: `series` are this rank's. Other ranks send it the counts of the rest.
    """

    def __init__(self, labels: Array, rows: range, period_count: int, k: int, group: Group) -> None:
        self.series = range(-(-rows.start // period_count), -(-rows.stop // period_count))
        self._period_count = period_count
        self._k = k
        head = min(self.series.start * period_count - rows.start, len(rows))
        self._labels = labels[head:]
        own_head = np.r_[rows.start // period_count, np.bincount(labels[:head] + 1, minlength=k + 1)[1:]]
        heads = group.allgatherv(own_head[None].astype(np.int64)[: min(head, 1)])
        self._rest_of_last = heads[heads[:, 0] == self.series.stop - 1, 1:].sum(axis=0)

    def of(self, series: range) -> Array:
        """Return the (series, k) counts of a run of this rank's series."""
        first = (series.start - self.series.start) * self._period_count
        labels = self._labels[first : first + len(series) * self._period_count]
        cells = np.arange(len(labels)) // self._period_count * (self._k + 1) + labels + 1
        counts = np.bincount(cells, minlength=len(series) * (self._k + 1)).reshape(-1, self._k + 1)[:, 1:]
        if series and series.stop == self.series.stop:
            counts[-1] += self._rest_of_last
        return counts

    def without_periods(self) -> Array:
        """Return those of this rank's series that have no period in any cluster."""
        if not self.series:
            return np.empty(0, np.int64)
        is_used = np.logical_or.reduceat(self._labels >= 0, np.arange(len(self.series)) * self._period_count)
        is_used[-1] |= self._rest_of_last.any()
        return self.series.start + np.flatnonzero(~is_used)


def write_mixes(path: Path, source: Periods, labels: Array, rows: range, k: int, world: Group) -> None:
    """Write the mixes from the `labels` of each rank's `rows`. Collective.

    A series without a clustered period has no mix, and gets no line.
    """
    counts = SeriesCounts(labels, rows, source.period_count, k, world)
    # A run of lines is sized by its cells or by its periods, whichever are more, which bounds the memory.
    size = max(k, source.period_count)

    def spell(run: slice) -> Array:
        series = counts.series[-(-run.start // size) : -(-run.stop // size)]
        table = counts.of(series)
        totals = table.sum(axis=1)
        if not totals.any():
            return np.empty(0, np.uint8)
        shares = table[totals > 0] / totals[totals > 0, None]
        return spell_lines([source.series.ids(series)[totals > 0], *shares.T])

    header = ",".join(["id", *(f"share_{cluster}" for cluster in range(k))])
    write_text(path, f"{header}\n".encode(), len(counts.series) * size, spell, world)


def describe_periods(group: h5py.Group, source: Periods) -> None:
    """Store in a group of a result the names of the periods and, as milliseconds from 1970, their starts."""
    group.create_dataset("names", data=source.placement.period_names, dtype=h5py.string_dtype())
    if (starts := source.placement.starts) is not None:
        group["starts"] = (starts - np.datetime64(0, "ms")) / np.timedelta64(1, "ms")
