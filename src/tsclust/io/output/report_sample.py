"""The samples that a report draws, and their place in a result: the group `/report`."""

import json
import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.io.output.models import read_record, write_record

MOST_STEPS, MOST_CHANNELS, MOST_CLUSTERS = 600, 16, 500  # that are drawn
SMALL_DATA = 1000  # samples, up to which all are kept


class Members(NamedTuple):
    """The drawn samples of one clustering, by rising input row. They include the notable members."""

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
    is_outlier: Array | None = None
    stride: int = 1
    dropped_ids: Array = field(default_factory=lambda: np.empty(0, "S1"))
    members: dict[int, Members] = field(default_factory=dict)


def stride_of(length: int, is_time_axis: bool) -> int:
    """Return how many steps make one point of a curve. Attributes are never merged."""
    return math.ceil(length / MOST_STEPS) if is_time_axis else 1


def outline(values: Array, channels: int, stride: int) -> Array:
    """Reduce (rows, width) values to float32 (rows, first channels, points), by means of `stride` steps."""
    series = values.reshape(len(values), -1, channels)[:, :, :MOST_CHANNELS].transpose(0, 2, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        if stride > 1:
            starts, is_gap = np.arange(0, series.shape[2], stride), np.isnan(series)
            counts = np.diff(starts, append=series.shape[2])
            if is_gap.any():
                series = np.where(is_gap, 0, series)
                counts = counts - np.add.reduceat(is_gap, starts, axis=2, dtype=np.int64)
            series = np.add.reduceat(series, starts, axis=2, dtype=np.float64) / counts
        return np.ascontiguousarray(series, np.float32)


def write_report_sample(file: h5py.File, report_sample: ReportSample, summary: dict[str, Any]) -> None:
    group = file.create_group("report")
    group["summary"] = json.dumps(summary)
    write_record(group.create_group("samples"), replace(report_sample, members=None))  # type: ignore[arg-type]
    for k, members in report_sample.members.items():
        group.create_group(f"members/{k}").update(members._asdict())


def read_report_sample(file: h5py.File) -> tuple[ReportSample, dict[str, Any]]:
    """Return the drawn samples and the summary. Both are empty for a model."""
    if "report" not in file:
        return ReportSample(), {}
    group = file["report"]
    members = {
        int(k): Members(**{name: found[name][...] for name in Members._fields})
        for k, found in group.get("members", {}).items()
    }
    return read_record(group["samples"], ReportSample, members=members), json.loads(group["summary"][()])
