"""`report.html`, from a result file alone."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tsclust.io.output.report_sample import (
    MOST_CHANNELS,
    MOST_CLUSTERS,
    SMALL_DATA,
    ReportSample,
    outline,
    read_report_sample,
    stride_of,
)
from tsclust.io.output.result import Attributes, Fit, open_result, read_fit
from tsclust.report.page import packed, page, texts
from tsclust.settings import declarations

CENTROID_VALUES = 2**20  # over all the k of a sweep
SCRIPTS = ["model.js", "curves.js", "profiles.js", "clusters.js", "diagnostics.js"]


def report_page(path: Path) -> bytes:
    fit = read_fit(path, "The result")
    with open_result(path, "The result") as file:
        report_sample, summary = read_report_sample(file)
    description, model = fit.description, fit.clustering.model
    attributes, fitted, chosen = description.attributes, description.preprocessing, len(model.centroids)
    own_stride = stride_of(fitted.length or model.parameters.length, attributes.is_time_axis)
    stride = report_sample.stride if len(report_sample.rows) else own_stride
    ks = sorted(description.sweep) or [chosen]
    content = {
        "samples": description.sample_count,
        "smallData": SMALL_DATA,
        "metric": model.parameters.metric,
        "isPrediction": description.is_prediction,
        "axis": axis_of(attributes, stride, model.parameters.channels),
        "isRetimed": model.typical_curves is not None,
        "units": model.restored(fitted)[1],
        "isOfSlopes": fitted.transform == "derivative",
        "isResampled": bool(fitted.length),
        "ids": texts(report_sample.ids),
        "droppedIds": texts(report_sample.dropped_ids),
        "values": packed(report_sample.values),
        "filled": packed(
            np.packbits(report_sample.is_filled) if report_sample.is_filled.any() else np.empty(0)
        ),
        "clustered": None if report_sample.clustered is None else packed(report_sample.clustered),
        "chosen": chosen,
        "fits": [
            _fit(
                fit.of(k),
                report_sample,
                own_stride if fitted.length else stride,
                1 if k == chosen else len(ks),
            )
            for k in ks
        ],
        "summary": {key: value for key, value in summary.items() if key not in ("clusters", "counts")},
        "settings": _settings(description.config),
    }
    return page("report", SCRIPTS, content)


def axis_of(attributes: Attributes, stride: int, channels: int) -> dict[str, Any]:
    """A name and a time for each point, if the input has them, and the names of the drawn channels."""
    names = attributes.channel_names or [f"channel {index}" * (channels > 1) for index in range(channels)]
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


def _fit(fit: Fit, report_sample: ReportSample, stride: int, among: int) -> dict[str, Any]:
    """Of very many clusters, only the first have their centroids drawn."""
    clustering, description = fit
    model, k = clustering.model, len(clustering.counts)
    centroids = outline(
        model.restored(description.preprocessing)[0][:MOST_CLUSTERS], model.parameters.channels, stride
    )
    members = report_sample.members.get(k)
    return {
        "k": k,
        "counts": clustering.counts.tolist(),
        "centroids": packed(centroids[: max(2, CENTROID_VALUES // among // centroids[0].size)]),
        "spreads": packed(description.radii[:MOST_CLUSTERS, 0]),
        "inertia": clustering.inertia,
        "history": [[step.reassigned, step.inertia] for step in clustering.history],
        "stopReason": clustering.stop_reason,
        "scores": asdict(description.scores),
        "members": members
        and {name: packed(getattr(members, name)) for name in ("labels", "agreement", "masses")}
        | {
            "rows": np.searchsorted(report_sample.rows, members.rows).tolist(),
            "distances": members.distances.tolist(),
        },
    }


def _settings(config: str) -> list[tuple[str, Any, bool]]:
    """Each key with its value, and whether that is the default."""
    defaults = {key: field.default for key, field in declarations().items()}
    values = {
        f"{name}.{key}": value
        for name, section in yaml.safe_load(config).items()
        for key, value in section.items()
    }
    return [(key, value, value == defaults.get(key)) for key, value in values.items()]
