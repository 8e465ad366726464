"""Move-split-merge (MSM; Stefan, Athitsos and Das, 2013), which edits one series into the other.

Moving a value costs the difference, and splitting or merging one costs a fixed penalty. Each channel is
edited by itself, and the costs add. Its kernels are in `elastic`.
"""

from tsclust.metrics.registry import Traits

TRAITS = Traits(
    classes={"cpu": "tsclust.metrics.elastic.metric:Msm"},
    compares_series=True,
    takes_unequal_lengths=True,
    series_bytes=2500,
)
