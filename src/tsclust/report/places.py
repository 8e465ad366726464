"""Lays the labels out in time and space: a calendar of periods, and a map of a grid's points."""

import math
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.io.output.result import ResultFile, ResultGroup
from tsclust.report.page import packed

MOST_PERIODS, MOST_SIDE = 4000, 360  # that are drawn
MOST_LABELS = 2**22  # are held at a time
EASTWARD = ("lon", "longitude", "x")


def calendar_of(file: ResultFile) -> dict[str, Any] | None:
    """Return each period's most common cluster and its share, among evenly spaced series."""
    if "periods" not in file:
        return None
    group = file["periods"]
    count = len(file["labels"]) // len(group["names"])
    series = np.arange(0, count, math.ceil(len(file["labels"]) / MOST_LABELS))
    labels, shares = _most_common(_labels_of(file, series)[:, :MOST_PERIODS].T)
    return {
        "names": group["names"].asstr()[:MOST_PERIODS].tolist(),
        "starts": group["starts"][:MOST_PERIODS].tolist() if "starts" in group else None,
        "periodCount": len(group["names"]),
        "seriesCount": count,
        "countedSeries": len(series),
        "labels": packed(labels, "i4"),
        "shares": packed(shares),
    }


def map_of(file: ResultFile) -> dict[str, Any] | None:
    """Return the clusters of evenly spaced points of the last two axes, with north at the top."""
    if "map" not in file:
        return None
    group = file["map"]
    *others, down, across = map(str, group.attrs["dimensions"])
    height, width = group.attrs["shape"][-2:].tolist()
    thinning = math.sqrt(height * width * _period_count(file) / MOST_LABELS)
    stride = math.ceil(max(height / MOST_SIDE, width / MOST_SIDE, thinning))
    points = np.arange(0, height, stride)[:, None] * width + np.arange(0, width, stride)
    is_read, series = np.ones(points.shape, bool), points.ravel()
    if "positions" in group:
        positions = group["positions"][...]
        is_read = np.isin(points, positions)
        series = np.searchsorted(positions, points[is_read])
    labels = np.full(points.shape, -1)
    labels[is_read] = _most_common(_labels_of(file, series))[0]
    rows, columns = _coordinates(group, down, height)[::stride], _coordinates(group, across, width)[::stride]
    if down.lower() in EASTWARD:
        labels, down, across, rows, columns = labels.T, across, down, columns, rows
    if f"coordinates/{down}" in group and rows[0] < rows[-1]:
        labels, rows = labels[::-1], rows[::-1]
    return {
        "labels": packed(labels, "i4"),
        "rows": {"title": down, "names": _words(rows)},
        "columns": {"title": across, "names": _words(columns)},
        "stride": stride,
        "otherAxes": others,
    }


def _coordinates(group: ResultGroup, name: str, size: int) -> Array:
    return group[f"coordinates/{name}"][...] if f"coordinates/{name}" in group else np.arange(size)


def _words(coordinates: Array) -> list[str]:
    if coordinates.dtype.kind in "iuf":
        return [f"{value:.7g}" for value in coordinates.tolist()]
    return [value.decode(errors="backslashreplace") for value in coordinates.tolist()]


def _period_count(file: ResultFile) -> int:
    return len(file["periods/names"]) if "periods" in file else 1


def _labels_of(file: ResultFile, series: Array) -> Array:
    """Return the (series, periods) labels of some rising series."""
    periods = _period_count(file)
    step = max(1, MOST_LABELS // periods)
    found = np.empty((len(series), periods), np.int32)
    for start in np.unique(series // step) * step:
        is_here = (series >= start) & (series < start + step)
        piece = file["labels"][start * periods : (start + step) * periods].reshape(-1, periods)
        found[is_here] = piece[series[is_here] - start]
    return found


def _most_common(labels: Array) -> tuple[Array, Array]:
    """Return each row's most common cluster, or -1 if it has none, and its share of the row's clusters."""
    k = int(labels.max(initial=0)) + 1
    cells, counts = np.unique((np.arange(len(labels))[:, None] * k + labels)[labels >= 0], return_counts=True)
    order = np.lexsort((-counts, cells // k))
    rows, firsts = np.unique(cells[order] // k, return_index=True)
    winners, shares = np.full(len(labels), -1), np.full(len(labels), np.nan)
    winners[rows] = cells[order[firsts]] % k
    shares[rows] = counts[order[firsts]] / np.count_nonzero(labels[rows] >= 0, axis=1)
    return winners, shares
