"""k-Shape (Paparrizos and Gravano, 2015): series are alike if they correlate at some shift."""

from tsclust.metrics.registry import Traits

TRAITS = Traits(
    classes={"cpu": "tsclust.metrics.shape.metric:Shape"},
    compares_series=True,
    centroid_units="z-scores",
    centroid_rules=("auto",),
    series_bytes=250,
)
