"""The `cluster` section: the model and how it is fitted."""

from typing import Annotated, Literal

from pydantic import Field

from tsclust.settings.fields import Amount, Positive, Section, Text, Whole, setting

MOST_CLUSTERS = 100_000

ClusterCount = Annotated[int, Field(strict=True, ge=1, le=MOST_CLUSTERS)]


class ClusterSettings(Section):
    k: ClusterCount = setting(..., f"a whole number from 1 to {MOST_CLUSTERS:,}", "The number of clusters.")
    metric: Literal["euclidean", "dtw"] = setting(
        "euclidean", "`euclidean` or `dtw`", "The distance between two samples."
    )
    window: Amount = setting(
        "20%",
        "whole time steps, or a percentage such as `10%`",
        "How far warping may shift a step: the band's radius. "
        "A percentage is of the longest series, rounded down.",
    )
    centroid: Literal["auto", "mean"] = setting(
        "auto", "`auto` or `mean`", "`auto` is the metric's own average; `mean` makes DTW use the plain mean."
    )
    init: Text = setting(
        "k-means++",
        "`k-means++`, `random` or a path",
        "How the first centroids are chosen. A path names a `.npy` file or an earlier `result.h5`.",
    )
    restarts: Positive | Literal["auto"] = setting(
        "auto",
        "`auto` or a whole number from 1",
        "Fits from different seedings; the lowest inertia wins. "
        "`auto` is 10 up to a million values, and 1 beyond.",
    )
    seed: Whole = setting(0, "a whole number from 0", "Keys every random draw.")
    max_iter: Whole = setting(300, "a whole number from 0", "Centroid updates at most.")
    stop_reassigned: Amount = setting(
        0,
        "a count or a percentage such as `0.1%`",
        "The fit is stable once at most this many samples change cluster.",
    )
    tolerance: Annotated[float, Field(strict=True, ge=0, le=1)] = setting(
        1e-4,
        "a number from 0 to 1",
        "Where centroids keep moving under fixed labels, "
        "also wait until inertia improves by less than this share.",
    )
    prune: bool = setting(
        True, "`true` or `false`", "`false` computes every distance; the result is the same."
    )

    @property
    def takes_unequal_lengths(self) -> bool:
        """Whether NaN in every channel up to the end of a row marks a shorter series."""
        return self.metric in ("dtw", "msm")
