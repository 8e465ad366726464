"""The `cluster` section: the model and how it is fitted."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tsclust.errors import Key, Remedy, UserError
from tsclust.settings.fields import Amount, Section, Text, Whole, setting
from tsclust.settings.metric_names import METRICS
from tsclust.settings.preprocess import MinorPortion

MOST_CLUSTERS = 100_000
MOST_SWEPT, LARGEST_SWEPT = 200, 2000
MOST_RESTARTS = 100_000
MOST_RESAMPLES = 10_000
SEEDINGS = ("k-means++", "random")

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[tuple(METRICS)]
ClusterCount = Annotated[int, Field(strict=True, ge=1, le=MOST_CLUSTERS)]
Swept = Annotated[int, Field(strict=True, ge=1, le=LARGEST_SWEPT)]
Shares = Annotated[list[Annotated[float, Field(strict=True, gt=0)]], Field(max_length=MOST_CLUSTERS)]


def _span(text: str) -> range:
    first, last = map(int, text.split(".."))
    if not 1 <= first <= last <= LARGEST_SWEPT or last - first >= MOST_SWEPT:
        raise ValueError(text)
    return range(first, last + 1)


Range = Annotated[
    str, Field(pattern=r"^[0-9]{1,6} ?\.\. ?[0-9]{1,6}$"), AfterValidator(lambda text: _span(text) and text)
]


class ClusterSettings(Section):
    k: ClusterCount | Annotated[list[Swept], Field(min_length=1, max_length=MOST_SWEPT)] | Range = setting(
        ...,
        f"a whole number from 1 to {MOST_CLUSTERS:,}, or a range such as `2..12` or a list such as "
        f"`[2,4,8]`, of at most {MOST_SWEPT} numbers up to {LARGEST_SWEPT:,}",
        "The number of clusters. Of several, all are fitted and kept, and the best is chosen.",
    )
    metric: MetricName = setting(
        "euclidean",
        ", ".join(f"`{name}`" for name in list(METRICS)[:-1]) + f" or `{list(METRICS)[-1]}`",
        "The distance between two samples. "
        + "; ".join(f"`{name}` {words}" for name, words in METRICS.items())
        + ".",
    )
    method: Literal["auto", "kmeans", "spectral"] = setting(
        "auto",
        "`auto`, `kmeans` or `spectral`",
        "`spectral` runs k-means on the eigenvectors of the metric's neighbour graph, and so finds groups "
        "of any shape. `auto` is `spectral` for `features`, and otherwise `kmeans`.",
    )
    window: Amount = setting(
        "20%",
        "whole time steps, or a percentage such as `10%`",
        "How far warping may shift a step: the band's radius. "
        "A percentage is of the longest series, rounded down.",
    )
    centroid: Literal["auto", "mean", "medoid"] = setting(
        "auto",
        "`auto`, `mean` or `medoid`",
        "`auto` is the metric's own average; `mean` makes DTW use the plain mean; "
        "`medoid` is a real sample, and inertia then sums distances.",
    )
    msm_cost: Annotated[float, Field(strict=True, gt=0, le=1e12)] = setting(
        1.0, "a number above 0", "The cost of a split or a merge under MSM, in the values' units."
    )
    init: Text = setting(
        "k-means++",
        "`k-means++`, `random` or a path",
        "How the first centroids are chosen. A path names a `.npy` file or an earlier `result.h5`.",
    )
    restarts: Annotated[int, Field(strict=True, ge=1, le=MOST_RESTARTS)] | Literal["auto"] = setting(
        "auto",
        f"`auto` or a whole number from 1 to {MOST_RESTARTS:,}",
        "Fits from different seedings; the lowest inertia wins. "
        "`auto` is 10 up to a million values, and 1 beyond.",
    )
    refine: bool | Literal["auto"] = setting(
        "auto",
        "`auto`, `true` or `false`",
        "After convergence, moves centroids from where they are least needed to where they are most needed. "
        "`auto` is true, unless centroids are given.",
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
    outliers: Literal["auto", "none"] | MinorPortion = setting(
        "auto",
        "`auto`, `none`, a percentage under 50 such as `1%`, or a number under 0.5",
        "Samples that move no centroid and count in no score, but get their nearest cluster and a flag. "
        "`auto` takes scattered, grossly far ones, at most 2%; a share takes that many of the farthest.",
    )
    min_size: Amount | None = setting(
        None,
        "a count or a percentage such as `5%`",
        "Every cluster gets at least this many samples, whatever their weights.",
    )
    max_size: Amount | None = setting(
        None,
        "a count or a percentage such as `20%`",
        "No cluster gets more samples than this, whatever their weights.",
    )
    shares: Literal["equal"] | Shares | None = setting(
        None,
        "`equal`, or a list of one positive number for each cluster, such as `[2, 1, 1]`",
        "The clusters' relative sizes, met to within one sample.",
    )
    stability: Annotated[int, Field(strict=True, ge=0, le=MOST_RESAMPLES)] | Literal["auto"] = setting(
        "auto",
        f"`auto` or a whole number from 0 to {MOST_RESAMPLES:,}",
        "Refits on this many resamples, to score how well each cluster comes back. "
        "`auto` is 20 up to a million values, and 0 beyond.",
    )
    prune: bool = setting(
        True, "`true` or `false`", "`false` computes every distance; the result is the same."
    )

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if isinstance(self.shares, list) and self.ks != [len(self.shares)]:
            raise UserError(
                Key("cluster.shares"),
                f" lists {len(self.shares):,} sizes, but ",
                Key("cluster.k"),
                f" is {self.k}. Give one size for each cluster, or set ",
                Remedy({"cluster.shares": "equal"}),
                ".",
            )
        return self

    @property
    def ks(self) -> list[int]:
        """Return every number of clusters to fit, ascending."""
        if isinstance(self.k, int):
            return [self.k]
        return sorted(set(_span(self.k) if isinstance(self.k, str) else self.k))

    @property
    def is_seeded(self) -> bool:
        """Return whether `init` names a seeding, and not starting centroids."""
        return self.init in SEEDINGS
