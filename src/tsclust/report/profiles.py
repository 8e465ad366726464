"""Chooses the profiles of a table that are shown: the stored ones, or else an estimate."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsclust.io.output.profiles import Profile
from tsclust.io.output.report_sample import MOST_CLUSTERS, ReportSample
from tsclust.io.output.result import Fit

DISTORTION = 10  # Outliers that widen an attribute this many times hide what sets the clusters apart.
ESTIMATED_VALUES = 2**19


def profiles_of(fit: Fit, sample: ReportSample, among: int = 1) -> dict[str, Profile]:
    """Return the stored profiles by name, or one `estimate`, which gets one in `among` parts of the room."""
    k = len(fit.clustering.counts)
    return fit.description.profiles.get(k) or {"estimate": _estimate(fit, sample, among)}


def first_shown(profiles: dict[str, Profile], summary: dict[str, Any]) -> str:
    """Return the name of the profile of all samples, unless outliers that were set aside distort it."""
    if summary.get("outliers", {}).get("set_aside") and "inliers" in profiles:
        wide, narrow = profiles["all"].overall_deviations, profiles["inliers"].overall_deviations
        if ((narrow > 0) & (wide > DISTORTION * narrow)).any():
            return "inliers"
    return "all" if "all" in profiles else "estimate"


def attribute_names(fit: Fit, profile: Profile) -> list[str]:
    """Return the name of each of a profile's columns. Those of resampled centroids are numbered."""
    attributes, channels = fit.description.attributes, fit.clustering.model.parameters.channels
    length = len(profile.overall_means) // channels
    if len(attributes.names or ()) != length:
        attributes = replace(attributes, names=None)
    return attributes.column_names(length, channels)


def _estimate(fit: Fit, sample: ReportSample, among: int) -> Profile:
    """Estimate a profile from the centroids and, where they can help, from the drawn members."""
    counts, fitted = fit.clustering.counts, fit.description.preprocessing
    centroids, units = fit.clustering.model.restored(fitted), fit.clustering.model.units(fitted)
    shown = min(MOST_CLUSTERS, max(2, ESTIMATED_VALUES // among // centroids.shape[1]))
    means = centroids[:shown].copy()
    variances, masses = np.zeros_like(means), counts[:shown]
    members = sample.members.get(len(counts))
    if members is not None and sample.values[0].size == means.shape[1]:
        values = sample.values[np.searchsorted(sample.rows, members.rows)].astype(np.float64)
        values = values.transpose(0, 2, 1).reshape(len(values), -1)
        masses = members.masses[:shown] if len(members.masses) else masses
        for cluster in np.unique(members.labels[members.labels < shown]):
            own = np.flatnonzero(members.labels == cluster)
            own = own[np.argsort(members.distances[own])]
            if 8 <= len(own) < counts[cluster]:  # The nearest and the farthest were not drawn by chance.
                own = own[1:-3]
            is_known = ~np.isnan(means[cluster]) & (units == "input")
            means[cluster] = np.where(is_known, means[cluster], values[own].mean(axis=0))
            variances[cluster] = values[own].var(axis=0)
    overall = np.average(means, axis=0, weights=masses)
    deviations = np.sqrt(np.average(variances + (means - overall) ** 2, axis=0, weights=masses))
    if fitted.scale == "standard" and fitted.transform == "none" and fitted.spreads is not None:
        deviations = np.resize(fitted.spreads, len(overall))
    return Profile(means=means, overall_means=overall, overall_deviations=deviations)
