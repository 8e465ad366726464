"""Says what each metric can do. Code outside a metric's module asks its traits, and never tests its name."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from tsclust.settings import ClusterSettings
from tsclust.settings.metric_names import METRICS


@dataclass(frozen=True)
class Voter:
    """A kind of fit that votes in a consensus."""

    metric: str
    is_of_slopes: bool = False  # it sees the samples' derivative
    window_share: float = 1.0  # of `cluster.window`
    seeds: int = 3  # each gives one vote


@dataclass(frozen=True)
class Traits:
    """What a metric's module declares as `TRAITS`.

    `classes` names the metric's class for each device, as "module:Class". It is imported on first use, so
    that a job loads only its own kernels.
    """

    classes: Mapping[str, str]
    embedding: str | None = None  # as "module:Class": it turns samples into the points that `classes` measure
    compares_series: bool = False  # it lets time shift, so the attributes must be time steps
    takes_unequal_lengths: bool = False  # NaN in every channel up to the end of a row marks a shorter series
    splits_attributes: bool = False  # ranks may share the attributes of one sample
    has_variance_scores: bool = False  # Calinski-Harabasz and Davies-Bouldin are defined
    centroid_units: str | None = None  # the units of its centroids, if it scales each sample itself
    centroid_rules: tuple[str, ...] = ("auto", "mean")  # the values of `cluster.centroid` that it takes
    series_bytes: int = 0  # what a busy thread holds for each value of a series
    data_copies: int = 0  # how many changed copies of the samples it holds
    voter_kinds: tuple[Voter, ...] = ()  # of a consensus; the first also draws the centroids

    @property
    def devices(self) -> tuple[str, ...]:
        return tuple(self.classes)

    @property
    def voters(self) -> int:
        """Return the number of fits that vote, which is 0 unless the metric is a consensus."""
        return sum(kind.seeds for kind in self.voter_kinds)

    @property
    def is_pairwise(self) -> bool:
        """Return whether the metric is a distance between two samples."""
        return not self.voter_kinds


def metric_names() -> list[str]:
    return list(METRICS)


@cache
def traits_of(name: str) -> Traits:
    return importlib.import_module(f"tsclust.metrics.{name}").TRAITS


def is_spectral(cluster: ClusterSettings) -> bool:
    """Return whether the method is spectral, as `auto` is for a metric that has an embedding."""
    return (
        bool(traits_of(cluster.metric).embedding)
        if cluster.method == "auto"
        else cluster.method == "spectral"
    )


def is_embedded(cluster: ClusterSettings) -> bool:
    """Return whether k-means runs on points that are made from the samples."""
    return is_spectral(cluster) or bool(traits_of(cluster.metric).embedding)
