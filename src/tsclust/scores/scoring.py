"""The record of a clustering's scores, and their computation from a labelled sample."""

from dataclasses import dataclass, replace

from tsclust.arrays import Array
from tsclust.clustering.model import Model
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import validate
from tsclust.scores.indices import VarianceIndices, cluster_means, variance_indices
from tsclust.scores.silhouette import Silhouette, silhouettes


@dataclass(frozen=True)
class Scores:
    """A clustering's scores, each None where it is not defined. Results store the fields by name."""

    silhouette: float | None = None
    silhouette_by_chance: float | None = None
    silhouette_samples: int = 0
    separation: float | None = None
    calinski_harabasz: float | None = None
    davies_bouldin: float | None = None

    @property
    def is_separated(self) -> bool:
        """Whether a gap parts every cluster from the others."""
        return (self.separation or 0) > 0

    @property
    def shows_groups(self) -> bool:
        """Whether the clusters score better than pieces cut from one cloud would."""
        return self.is_separated or (self.silhouette or 0) > (self.silhouette_by_chance or 0)

    def with_indices(self, indices: VarianceIndices) -> "Scores":
        """Return these scores with the two indices added."""
        return replace(
            self, calinski_harabasz=indices.calinski_harabasz, davies_bouldin=indices.davies_bouldin
        )

    def with_silhouette(self, found: Silhouette | None, sample_count: int) -> "Scores":
        """Return these scores with a silhouette of so many samples added, if there is one."""
        if found is None:
            return self
        return replace(
            self,
            silhouette=found.score,
            silhouette_by_chance=found.chance,
            silhouette_samples=sample_count,
            separation=found.separation,
        )


def sample_scores(model: Model, sample: Block, labels: Array, is_whole: bool) -> Scores:
    """Return all the scores from some labelled samples, for a job that holds no others. Collective.

    `is_whole` says that they are all the samples there are.
    """
    scores = Scores()
    if sample.sample_count < 2:
        return scores
    metric = model.distance_on(sample)
    if traits_of(model.parameters.metric).has_variance_scores:
        value_range = validate(sample, lambda *_: "A sample").value_range
        means, distances = cluster_means(metric, value_range, model.centroids, labels)
        scores = scores.with_indices(variance_indices(metric, means, labels, distances))
    return scores.with_silhouette(silhouettes(metric, [labels], is_whole)[0], sample.sample_count)
