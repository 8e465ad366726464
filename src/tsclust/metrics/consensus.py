"""A consensus: several fits vote, and k-means clusters the samples by their votes (Topchy et al., 2003)."""

from tsclust.metrics.registry import Traits, Voter

TRAITS = Traits(
    classes={"cpu": "tsclust.metrics.vote:Vote"},
    compares_series=True,
    centroid_rules=("auto",),
    series_bytes=2500,
    data_copies=1,  # the slopes
    voter_kinds=(
        Voter("dtw"),
        Voter("dtw", is_of_slopes=True, window_share=0.5),
        Voter("shape"),
        Voter("shape", is_of_slopes=True),
    ),
)
