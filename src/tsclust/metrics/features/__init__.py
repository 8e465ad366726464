"""Convolution features of series, reduced to points between which the Euclidean distance is taken."""

from tsclust.metrics.registry import Traits

TRAITS = Traits(
    classes={"cpu": "tsclust.metrics.euclidean.metric:Euclidean"},
    embedding="tsclust.metrics.features.embedding:FeatureMap",
    compares_series=True,
    takes_unequal_lengths=True,
    centroid_rules=("auto",),
    series_bytes=450,
)
