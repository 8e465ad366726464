"""Dynamic time warping (DTW) in a band (Sakoe and Chiba, 1978).

A pair's cost is the least sum of squared differences along one path that all channels share. Its kernels
are in `elastic`.
"""

from tsclust.metrics.registry import Traits

TRAITS = Traits(
    classes={"cpu": "tsclust.metrics.elastic.metric:Dtw", "gpu": "tsclust.metrics.gpu.dtw:GpuDtw"},
    compares_series=True,
    takes_unequal_lengths=True,
    series_bytes=2500,
)
