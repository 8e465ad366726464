"""Draws a result as a matplotlib figure for a paper. Its clusters can be told apart in greyscale."""

import io
import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import dates, rc_context
from matplotlib.figure import Figure

from tsclust.arrays import Array
from tsclust.io.output.report_sample import ReportSample, outline, read_report_sample, stride_of
from tsclust.io.output.result import Fit, open_result, read_fit
from tsclust.report.profiles import attribute_names, first_shown, profiles_of

MOST_PANELS, MOST_CHANNELS, MOST_MEMBERS, MOST_ATTRIBUTES, MOST_COLUMNS = 24, 6, 60, 25, 40
COLOURS = ("#1f66b0", "#d9661f", "#1d8f6b", "#b83a73", "#7553b8", "#a67c00")
MEANINGS = {"all": "mean", "inliers": "mean without outliers", "estimate": "centroid"}
# Users' names are never read as formulas, and text stays text in an SVG or a PDF.
STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 8, "svg.fonttype": "none", "pdf.fonttype": 42}


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=130)
        return picture.getvalue()


def figure_of(path: Path) -> Figure:
    """Return each cluster's typical curve over its members or, for a table, a map of its attributes."""
    fit = read_fit(path, "The result")
    with open_result(path, "The result") as file:
        sample, summary = read_report_sample(file)
    with rc_context(STYLE):
        if fit.description.attributes.is_time_axis:
            return _curves(fit, sample)
        return _profiles(fit, sample, summary)


def save_figure(figure: Figure, path: Path, kind: str) -> None:
    with rc_context(STYLE):
        figure.savefig(path, format=kind, dpi=300)


def _curves(fit: Fit, sample: ReportSample) -> Figure:
    clustering, description = fit
    model, attributes, k = clustering.model, description.attributes, len(clustering.counts)
    centroids, units = model.restored(description.preprocessing), model.units(description.preprocessing)
    length = description.preprocessing.length or len(attributes.names or ()) or model.parameters.length
    has_own_axis = description.preprocessing.length or not len(sample.rows)
    stride = stride_of(length, True) if has_own_axis else sample.stride
    curves = outline(centroids[:MOST_PANELS], model.parameters.channels, stride)[:, :MOST_CHANNELS]
    members = sample.values if sample.clustered is None else sample.clustered
    clusters, channels = curves.shape[:2]
    columns = channels if channels > 1 else min(clusters, 3 if clusters in (5, 6, 9) else 4)
    rows = math.ceil(clusters * channels / columns)
    figure = NotebookFigure((min(7.2, 3.2 * columns), 0.7 + 1.6 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey="col" if channels > 1 else "all", squeeze=False).ravel()
    for panel, (cluster, channel) in zip(panels, np.ndindex(clusters, channels), strict=False):
        for member in _members_of(sample, k, cluster):
            series = members[member, channel]
            panel.plot(_times(fit, stride, len(series)), series, color="0.7", linewidth=0.5, label="members")
        curve = curves[cluster, channel]
        colour = COLOURS[cluster % len(COLOURS)]
        panel.plot(_times(fit, stride, len(curve)), curve, color=colour, linewidth=2, label="typical curve")
        name = (attributes.channel_names or [f"channel {index}" for index in range(channels)])[channel]
        title = f"Cluster {cluster} (n = {clustering.counts[cluster]:,})"
        panel.set_title(f"{title}: {name}" if channels > 1 else title, loc="left")
        _mark_times(panel, fit, stride)
    for panel in panels[clusters * channels :]:
        panel.remove()
    _label_curves(figure, fit, units, is_cut=clusters < k or channels < model.parameters.channels)
    return figure


def _label_curves(figure: Figure, fit: Fit, units: str, is_cut: bool) -> None:
    attributes = fit.description.attributes
    names = attributes.channel_names or []
    quantity = [*(names if len(names) == 1 else []), *([] if units == "input" else [units])]
    figure.supylabel(", ".join(quantity) or "value", fontsize=9)
    is_resampled = fit.description.preprocessing.length
    figure.supxlabel(
        "% of each series' length" if is_resampled else attributes.time_name or "step", fontsize=9
    )
    lines, labels = figure.axes[0].get_legend_handles_labels()
    by_label = dict(zip(labels, lines, strict=True))
    title = f"At most the first {MOST_PANELS} clusters and {MOST_CHANNELS} channels" if is_cut else None
    figure.legend(by_label.values(), by_label, loc="outside upper right", ncols=2, frameon=False, title=title)


def _members_of(sample: ReportSample, k: int, cluster: int) -> Array:
    """Return the places in the sample of some of a cluster's members, from the nearest to the farthest."""
    if k not in sample.members:
        return np.empty(0, np.int64)
    members = sample.members[k]
    own = np.flatnonzero(members.labels == cluster)
    own = own[np.argsort(members.distances[own])]
    if len(own) > MOST_MEMBERS:  # The last few were kept for being the farthest, and would set the scale.
        own = own[np.linspace(0, len(own) - 4, MOST_MEMBERS).astype(int)]
    return np.searchsorted(sample.rows, members.rows[own])


def _times(fit: Fit, stride: int, points: int) -> Array:
    attributes = fit.description.attributes
    if fit.description.preprocessing.length:
        return np.linspace(0, 100, points)
    if attributes.times is None or len(attributes.times[::stride]) < points:
        return np.arange(points) * stride
    times = attributes.times[::stride][:points]
    return times.astype("M8[ms]") if attributes.is_dated else times


def _mark_times(panel: Any, fit: Fit, stride: int) -> None:
    attributes = fit.description.attributes
    panel.spines[["top", "right"]].set_visible(False)
    if fit.description.preprocessing.length:
        return
    if attributes.is_dated:
        locator = dates.AutoDateLocator(minticks=2, maxticks=5)
        panel.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    elif attributes.names and not all(
        name.lstrip("-")[:1].isdigit() and ":" not in name for name in attributes.names
    ):
        steps = np.arange(0, len(attributes.names), math.ceil(len(attributes.names) / 4))
        panel.set_xticks(
            _times(fit, 1, len(attributes.names))[steps], [attributes.names[step] for step in steps]
        )


def _profiles(fit: Fit, sample: ReportSample, summary: dict[str, Any]) -> Figure:
    """Print the means of the attributes that part the clusters most, shaded from lowest to highest."""
    profiles = profiles_of(fit, sample)
    kind = first_shown(profiles, summary)
    profile, clustering = profiles[kind], fit.clustering
    means, names = profile.means[:MOST_COLUMNS], attribute_names(fit, profile)
    counts = clustering.counts[: len(means)]
    deviations = np.where(profile.overall_deviations > 0, profile.overall_deviations, np.inf)
    contrasts = counts @ np.nan_to_num((means - profile.overall_means) / deviations) ** 2
    shown = np.sort(np.argsort(-contrasts, kind="stable")[:MOST_ATTRIBUTES])
    values = means[:, shown].T
    lowest = np.fmin.reduce(values, axis=1, keepdims=True)
    spans = np.fmax.reduce(values, axis=1, keepdims=True) - lowest
    shades = (values - lowest) / np.where(spans > 0, spans, 1)
    figure = NotebookFigure(
        (min(7.2, 2.6 + 0.7 * len(counts)), 1.3 + 0.24 * len(shown)), layout="constrained"
    )
    panel = figure.subplots()
    image = panel.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    panel.set_yticks(range(len(shown)), [textwrap.fill(names[column], 45) for column in shown], fontsize=7)
    is_few = len(counts) <= 10
    headings = [
        f"{cluster}\nn = {count:,}" if is_few else str(cluster) for cluster, count in enumerate(counts)
    ]
    panel.set_xticks(range(len(counts)), headings, fontsize=7)
    panel.set_xlabel(
        "cluster" if len(counts) == len(clustering.counts) else f"the first {len(counts)} clusters"
    )
    if len(shown) < len(names):
        panel.set_title(
            f"The {len(shown)} of {len(names):,} attributes that part the clusters most", loc="left"
        )
    for (row, cluster), value in np.ndenumerate(values if is_few else np.empty((0, 0))):
        text = _written(value, spans[row, 0])
        colour = "white" if shades[row, cluster] > 0.6 else "black"
        panel.text(cluster, row, text, ha="center", va="center", color=colour, fontsize=7)
    figure.colorbar(image, ticks=[0, 1], label=MEANINGS[kind]).set_ticklabels(["lowest", "highest"])
    return figure


def _written(value: float, span: float) -> str:
    """Return a value with enough digits to tell it from others that lie within `span`."""
    if math.isnan(value):
        return ""
    if abs(value) <= span * 1e-14:
        return "0"
    digits = 3 + max(0, int(math.log10(abs(value) / span))) if span else 3
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
