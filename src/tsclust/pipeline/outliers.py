"""Joins the outliers to a fit: sets them aside before the search, and flags them in its clusterings."""

from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_radii
from tsclust.clustering.model import Clustering, Model
from tsclust.clustering.outliers.gross import AUTO_SHARE, gross_outliers
from tsclust.clustering.outliers.misfits import flat_rows, misfits, with_rule
from tsclust.clustering.outliers.trimming import farthest_share, without_rows
from tsclust.io.output.result import Fit
from tsclust.metrics.cosine import unit_rows
from tsclust.metrics.registry import traits_of
from tsclust.parallel.group import Group
from tsclust.preprocess import Prepared, with_dropped
from tsclust.preprocess.series import ZScore
from tsclust.preprocess.step import Step
from tsclust.preprocess.validation import TooFewDistinct, check_distinct
from tsclust.preprocess.view import OutlierFinder, View
from tsclust.settings import ClusterSettings
from tsclust.settings.preprocess import fraction_of


@dataclass(frozen=True, eq=False)
class _UnitLength(Step):
    """Scales each sample to the length 1."""

    def apply(self, values: Array) -> Array:
        return unit_rows(values)


def outlier_finder(settings: ClusterSettings) -> OutlierFinder | None:
    """Return the function by which the preprocessing finds gross outliers, or None if none are wanted."""
    share = _share_of(settings)
    if not share:
        return None
    units = traits_of(settings.metric).centroid_units

    def find(view: View) -> Array | None:
        if units and view.is_final:  # The metric scales each sample itself, so a large one is not far.
            step = ZScore(view.block.channels) if units == "z-scores" else _UnitLength()
            view = replace(view, steps=(*view.steps, step), extremes=None)
        return gross_outliers(view, share, settings.ks[-1])

    return find


def with_outliers_aside(prepared: Prepared, settings: ClusterSettings, given: Array | None) -> Prepared:
    """Return the samples with the weight zero for all that are set aside. Collective.

    None is set aside if too few distinct samples would be left. `given` holds the starting centroids.
    """
    set_aside = prepared.set_aside
    if settings.outliers != "auto" and (share := _share_of(settings)):
        set_aside = farthest_share(prepared.block, set_aside, share, settings, given)
    if set_aside is not None:
        block = without_rows(prepared.block, set_aside)
        try:
            check_distinct(block, prepared.validation, settings.ks[-1])
        except TooFewDistinct:
            return replace(prepared, set_aside=None)
        return replace(prepared, block=block, set_aside=set_aside)
    return prepared if prepared.set_aside is None else replace(prepared, set_aside=None)


def _share_of(settings: ClusterSettings) -> float:
    """Return the share of the samples that may be set aside."""
    if settings.outliers in ("auto", "none"):
        return AUTO_SHARE if settings.outliers == "auto" else 0.0
    return fraction_of(settings.outliers) or 0.0


class Flagging:
    """Fits the rule for misfits to each clustering of the prepared samples. Every method is collective."""

    def __init__(self, prepared: Prepared, is_time_axis: bool) -> None:
        self._prepared = prepared
        self._is_flat = flat_rows(prepared.block) if is_time_axis else None
        self._models: dict[int, Model] = {}  # by k
        self._radii: dict[int, Array] = {}

    def learn(self, clustering: Clustering) -> None:
        """Fit the rule to a clustering of the block's rows, and measure its radii without the outliers."""
        block, set_aside, k = self._prepared.block, self._prepared.set_aside, len(clustering.counts)
        self._models[k] = with_rule(clustering, block, self._is_flat)
        if set_aside is not None:
            group = block.grid.sample_group
            counts = clustering.counts - group.allreduce(
                np.bincount(clustering.labels[set_aside], minlength=k)
            )
            labels = np.where(set_aside, np.int32(-1), clustering.labels)
            self._radii[k] = cluster_radii(labels, clustering.distances, counts, group)

    def finish(self, fit: Fit) -> Fit:
        """Return a fit of the block's rows as one of the input's rows, with its rules and its flags."""
        prepared, (clustering, description) = self._prepared, fit
        k = len(clustering.counts)
        if k not in self._models:
            self.learn(clustering)
        model = self._models[k]
        flags = misfits(model, prepared.block, clustering.labels, clustering.distances, self._is_flat)
        if prepared.set_aside is not None:
            flags |= prepared.set_aside
        clustering = replace(
            clustering.with_dropped(prepared.kept),
            model=model,
            outliers=with_dropped(flags, prepared.kept, 0),
        )
        sweep = {
            count: each._replace(
                clustering=replace(each.clustering, model=self._models[count]),
                radii=self._radii.get(count, each.radii),
            )
            for count, each in description.sweep.items()
        }
        return Fit(clustering, replace(description, sweep=sweep, radii=self._radii.get(k, description.radii)))


def outlier_counts(clustering: Clustering, set_aside: Array | None, group: Group) -> dict[str, int]:
    """Return how many samples are `flagged`, and how many of those the fit has `set_aside`. Collective."""
    counts = [0 if mask is None else np.count_nonzero(mask) for mask in (clustering.outliers, set_aside)]
    return dict(zip(("flagged", "set_aside"), group.allreduce(np.array(counts)).tolist(), strict=True))


def model_with_rule(fit: Fit) -> Model:
    """Return a fit's model. One that was stored without a rule gets one from its clusters' radii.

    A misfit is then farther than every fitted member, or flat among series that were made z-scores.
    """
    model, description = fit.clustering.model, fit.description
    if model.distance_limits is not None:
        return model
    limits = np.full(len(model.centroids), np.inf) if model.voters else description.radii[:, 1]
    takes_flat = None
    if model.units(description.preprocessing) == "z-scores":
        takes_flat = np.square(model.centroids).mean(axis=1) < 0.01  # A mean of flat series is about zero.
    return replace(model, distance_limits=limits, takes_flat=takes_flat)
