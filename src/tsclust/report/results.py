"""Gathers the content of `report.html` from a result file alone."""

from pathlib import Path
from typing import Any

import numpy as np

from tsclust.io.output.profiles import Profile
from tsclust.io.output.report_sample import (
    MOST_CHANNELS,
    MOST_CLUSTERS,
    SMALL_DATA,
    Members,
    ReportSample,
    outline,
    read_report_sample,
    stride_of,
)
from tsclust.io.output.result import Attributes, Fit, ResultFile, open_result, read_fit
from tsclust.report.page import packed, page, texts
from tsclust.report.places import calendar_of, map_of
from tsclust.report.profiles import attribute_names, first_shown, profiles_of
from tsclust.report.tree import average_linkage
from tsclust.settings import declarations
from tsclust.settings.schema import read_stored

CENTROID_VALUES = 2**20  # over all the k of a sweep
MOST_INDEXED, MOST_INDEXED_BYTES = 200_000, 2**24  # The search finds every id up to these limits.


def report_page(path: Path) -> bytes:
    """Return the report of a result or a model."""
    fit = read_fit(path, "The result")
    with open_result(path, "The result") as file:
        sample, summary = read_report_sample(file)
        by_sample = {"index": _index(file), "calendar": calendar_of(file), "map": map_of(file)}
    description, model = fit.description, fit.clustering.model
    attributes, fitted, chosen = description.attributes, description.preprocessing, len(model.centroids)
    own_stride = stride_of(fitted.length or model.parameters.length, attributes.is_time_axis)
    stride = sample.stride if len(sample.rows) else own_stride
    ks = sorted(description.sweep) or [chosen]
    content = {
        "samples": description.sample_count,
        "smallData": SMALL_DATA,
        "metric": model.parameters.metric,
        "isPrediction": description.is_prediction,
        "axis": _axis(attributes, stride, model.parameters.channels),
        "isRetimed": model.typical_curves is not None,
        "units": model.units(fitted),
        "isOfSlopes": fitted.transform == "derivative",
        "isResampled": bool(fitted.length),
        "chosen": chosen,
        "fits": [
            _fit(fit.of(k), sample, own_stride if fitted.length else stride, 1 if k == chosen else len(ks))
            for k in ks
        ],
        "summary": {key: value for key, value in summary.items() if key not in ("clusters", "counts")},
        "settings": _settings(description.config),
    }
    if not attributes.is_time_axis:
        profiles = profiles_of(fit, sample)
        first = first_shown(profiles, summary)
        content |= {"firstProfile": first, "attributes": attribute_names(fit, profiles[first])}
    return page(content | by_sample | _drawn(sample, attributes.is_time_axis))


def _axis(attributes: Attributes, stride: int, channels: int) -> dict[str, Any]:
    """Return a name and a time for each point, if the input has them, and the names of the drawn channels."""
    names = attributes.channel_names or [
        f"channel {index}" if channels > 1 else "" for index in range(channels)
    ]
    times = attributes.times
    return {
        "isTime": attributes.is_time_axis,
        "isDated": attributes.is_dated,
        "title": attributes.time_name,
        "stride": stride,
        "names": attributes.names and attributes.names[::stride],
        "times": times[::stride].tolist() if times is not None and np.isfinite(times).all() else None,
        "channels": names[:MOST_CHANNELS],
        "channelCount": channels,
    }


def _drawn(sample: ReportSample, is_time_axis: bool) -> dict[str, Any]:
    """Return the samples whose values the page holds."""
    clustered = sample.clustered if is_time_axis else None
    return {
        "ids": texts(sample.ids),
        "rows": sample.rows.tolist(),
        "flags": None if sample.is_outlier is None else packed(sample.is_outlier, "u1"),
        "droppedIds": texts(sample.dropped_ids),
        "values": packed(sample.values),
        "filled": packed(np.packbits(sample.is_filled) if sample.is_filled.any() else np.empty(0), "u1"),
        "clustered": None if clustered is None else packed(clustered),
    }


def _index(file: ResultFile) -> dict[str, Any] | None:
    """Return every sample's id, cluster, distance and flag, unless there are none or too many."""
    if "ids" not in file or not 0 < len(file["ids"]) <= MOST_INDEXED:
        return None
    ids = file["ids"][...]
    if np.strings.str_len(ids).sum() > MOST_INDEXED_BYTES:
        return None
    return {
        "ids": texts(ids),
        "labels": packed(file["labels"][...], "i4"),
        "distances": packed(file["distances"][...]),
        "flags": packed(file["outliers"][...] if "outliers" in file else np.empty(0), "u1"),
    }


def _fit(fit: Fit, sample: ReportSample, stride: int, among: int) -> dict[str, Any]:
    """Return one k, which gets one in `among` parts of the room. Of many clusters, the first are drawn."""
    clustering, description = fit
    model, k = clustering.model, len(clustering.counts)
    figures: dict[str, Any]
    if description.attributes.is_time_axis:
        curves = model.restored(description.preprocessing)[:MOST_CLUSTERS]
        curves = outline(curves, model.parameters.channels, stride)
        drawn = min(len(curves), max(2, CENTROID_VALUES // among // curves[0].size))
        figures = {"centroids": packed(curves[:drawn])}
    else:
        profiles = profiles_of(fit, sample, among)
        drawn = min(len(profile.means) for profile in profiles.values())
        figures = {"profiles": {name: _profile(each, among == 1) for name, each in profiles.items()}}
    candidates = model.embedded_centroids, model.typical_curves, model.centroids
    points = next(each for each in candidates if each is not None)
    return figures | {
        "k": k,
        "drawn": drawn,
        "counts": clustering.counts.tolist(),
        "spreads": packed(description.radii[:drawn, 0], "f8"),
        "merges": average_linkage(points[:drawn]),
        "inertia": clustering.inertia,
        "history": [[step.reassigned, step.inertia] for step in clustering.history],
        "stopReason": clustering.stop_reason,
        "scores": vars(description.scores),
        "showsGroups": description.scores.shows_groups,
        "members": _members(sample.members[k], sample) if k in sample.members else None,
    }


def _profile(profile: Profile, has_deviations: bool) -> dict[str, Any]:
    deviations = profile.deviations if has_deviations else None
    return {
        "means": packed(profile.means, "f8"),
        "deviations": None if deviations is None else packed(deviations),
        "overallMeans": packed(profile.overall_means, "f8"),
        "overallDeviations": packed(profile.overall_deviations, "f8"),
    }


def _members(members: Members, sample: ReportSample) -> dict[str, Any]:
    return {
        "places": packed(np.searchsorted(sample.rows, members.rows), "i4"),
        "labels": packed(members.labels, "i4"),
        "distances": packed(members.distances, "f8"),
        "agreement": packed(members.agreement),
        "masses": packed(members.masses, "f8"),
    }


def _settings(config: str) -> list[tuple[str, Any, bool]]:
    """Return each key with its value, and whether that is the default."""
    defaults = {key: field.default for key, field in declarations().items()}
    values = {
        f"{name}.{key}": value
        for name, section in read_stored(config).items()
        for key, value in section.items()
    }
    return [(key, value, value == defaults.get(key)) for key, value in values.items()]
