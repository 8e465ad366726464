"""What each metric can do. Code outside a metric's module asks its traits, and never tests its name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    takes_unequal_lengths: bool = False  # NaN in every channel up to the end of a row marks a shorter series
    splits_attributes: bool = False  # ranks may share the attributes of one sample
    is_pairwise: bool = True  # it is a distance between two samples
    has_variance_scores: bool = False  # Calinski-Harabasz and Davies-Bouldin are defined
    zscores_samples: bool = False  # it z-scores each sample itself, so its centroids are in z-scores
    devices: tuple[str, ...] = ("cpu",)
    centroid_rules: tuple[str, ...] = ("auto", "mean")  # the values of `cluster.centroid` that it takes
    series_bytes: int = 0  # what a busy thread holds for each value of a series
    voters: int = 0  # of a consensus


_TRAITS = {
    "euclidean": Traits(splits_attributes=True, has_variance_scores=True, devices=("cpu", "gpu")),
    "dtw": Traits(takes_unequal_lengths=True, devices=("cpu", "gpu"), series_bytes=2500),
    "msm": Traits(takes_unequal_lengths=True, series_bytes=2500),
    "shape": Traits(zscores_samples=True, centroid_rules=("auto",), series_bytes=250),
    "consensus": Traits(is_pairwise=False, centroid_rules=("auto",), series_bytes=2500, voters=12),
}


def metric_names() -> list[str]:
    return list(_TRAITS)


def traits_of(name: str) -> Traits:
    return _TRAITS[name]
