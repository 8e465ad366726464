"""The Euclidean distance and the mean: k-means as in Lloyd (1982), with exactly its labels."""

from tsclust.metrics.registry import Traits

TRAITS = Traits(
    classes={
        "cpu": "tsclust.metrics.euclidean.metric:Euclidean",
        "gpu": "tsclust.metrics.gpu.euclidean:GpuEuclidean",
    },
    splits_attributes=True,
    has_variance_scores=True,
)
