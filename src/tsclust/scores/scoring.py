"""The record of a clustering's scores, and their computation from a labelled sample."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Model
from tsclust.metrics.base import Metric
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import validate
from tsclust.scores.chance import chance_levels
from tsclust.scores.indices import VarianceIndices, cluster_means, variance_indices
from tsclust.scores.silhouette import Silhouette, silhouettes

TAIL_EXCESS = 0.1  # If a cluster is a tail, the level rises by this share of its distance from 0 or 1.


@dataclass(frozen=True)
class Scores:
    """A clustering's scores, each None where it is not defined. Results store the fields by name."""

    silhouette: float | None = None
    silhouette_by_chance: float | None = None
    silhouette_samples: int = 0
    separation: float | None = None
    calinski_harabasz: float | None = None
    davies_bouldin: float | None = None
    separation_by_chance: float | None = None
    fewest_members: int | None = None  # of any cluster, among the scored samples
    stray_clusters: int | None = None
    valley: float | None = None
    continuity: float | None = None  # in a sweep under a metric for series
    stability: float | None = None  # the mean over the clusters
    cluster_stability: tuple[float | None, ...] | None = None

    def overall(self) -> dict[str, float | None]:
        """Return, by name, the scores of the clustering as a whole."""
        # All but the first only compare the fits of a sweep.
        left_out = "cluster_stability", "stray_clusters", "valley", "continuity"
        return {name: score for name, score in vars(self).items() if name not in left_out}

    def with_stability(self, by_cluster: Array) -> "Scores":
        """Return these scores with the clusters' (k,) stabilities, which are NaN where unknown, added."""
        known = by_cluster[~np.isnan(by_cluster)]
        return replace(
            self,
            stability=math.fsum(known) / len(known),
            cluster_stability=tuple(None if math.isnan(each) else each for each in by_cluster.tolist()),
        )

    @property
    def is_separated(self) -> bool:
        """Whether a gap parts every cluster from the others."""
        return (self.separation or 0) > (self.separation_by_chance or 0)

    @property
    def shows_groups(self) -> bool:
        """Whether the clusters score better than those of reference data without groups."""
        return self.is_separated or (self.silhouette or 0) > (self.silhouette_by_chance or 0)

    def with_indices(self, indices: VarianceIndices) -> "Scores":
        """Return these scores with the two indices added."""
        return replace(
            self, calinski_harabasz=indices.calinski_harabasz, davies_bouldin=indices.davies_bouldin
        )


def distance_scores(metric: Metric, labelings: Mapping[int, Array], is_whole: bool) -> dict[int, Scores]:
    """Return, by k, the scores that come from the distances between the metric's samples. Collective.

    `labelings` has the labels of the local rows, by k. `is_whole` says that there are no other samples.
    """
    found = zip(labelings, silhouettes(metric, list(labelings.values()), is_whole), strict=True)
    defined = {k: silhouette for k, silhouette in found if silhouette is not None}
    scores = dict.fromkeys(labelings, Scores())
    # Clusters of strays leave the other samples cut into fewer pieces, which can score far higher by chance.
    pieces = [max(2, k - silhouette.stray_clusters) for k, silhouette in defined.items()]
    levels = chance_levels(metric, pieces) if defined else []
    for (k, silhouette), chance in zip(defined.items(), levels, strict=True):
        scores[k] = Scores(
            silhouette=silhouette.score,
            silhouette_by_chance=_level_for(silhouette, chance.silhouette),
            silhouette_samples=metric.block.sample_count,
            separation=silhouette.separation,
            fewest_members=silhouette.fewest_members,
            separation_by_chance=chance.separation,
            stray_clusters=silhouette.stray_clusters,
            valley=silhouette.valley,
        )
    return scores


def _level_for(silhouette: Silhouette, level: float) -> float:
    """Return the references' level for the silhouette, raised if the clusters were cut from long tails.

    The score then depends on a few extreme samples, which references of a few hundred imitate badly.
    """
    if silhouette.has_tail:
        level += TAIL_EXCESS * min(abs(level), 1 - level)
    return max(level, silhouette.score) if silhouette.is_one_cloud else level


def sample_scores(model: Model, sample: Block, labels: Array, is_whole: bool) -> Scores:
    """Return all the scores from some labelled samples, for a job that holds no others. Collective.

    `is_whole` says that they are all the samples there are.
    """
    if sample.sample_count < 2:
        return Scores()
    metric = model.distance_on(sample)
    k = len(model.centroids)
    scores = distance_scores(metric, {k: labels}, is_whole)[k]
    if traits_of(model.parameters.metric).has_variance_scores:
        value_range = validate(sample, lambda *_: "A sample").value_range
        means, distances = cluster_means(metric, value_range, model.centroids, labels)
        scores = scores.with_indices(variance_indices(metric, means, labels, distances))
    return scores
