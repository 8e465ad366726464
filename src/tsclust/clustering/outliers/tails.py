"""Measures how far a sample lies in the tails of the others.

Beyond an anchor, a high quantile, each column's deviation from its median is taken to have a Pareto tail,
whose index comes from the ratios of lower quantiles, as in Pickands, "Statistical Inference Using Extreme
Order Statistics" (1975). Gaussian, exponential and log-normal tails all fall faster than that, so skewed data
is no surprise. An excess of x says that a deviation is exp(x) times as rare as one that passes the anchor.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tsclust.arrays import Array
from tsclust.preprocess.view import medians_of
from tsclust.simd.jit import inline, kernel

GROSS = 4.0  # No deviation of up to so many anchors is gross: for a Gaussian, 8.7 standard deviations.
SLOPES = 5  # The index is the median of so many slopes, so that a gap between two groups does not decide it.
SPAN = 8  # The slopes cover the ranks from the anchor's to this multiple of it.
LEAST_INDEX = 0.1
FEWEST_DEVIATING = 20  # Where most samples have one value, a tail needs this many others.
CAUTION = 2.0  # standard errors that are added to an index
FEW_COLUMNS = 100  # A sample with fewer gross values than one in so many is not far overall.
# A sample's greatest excess in a column, that column, and its overall excess. Only gross ones are above 0.
EXCESSES = np.dtype([("greatest", np.float32), ("column", np.int32), ("overall", np.float32)])


class Tail(NamedTuple):
    """For each column, the probability of passing x is that of its anchor times (anchor / x)^(1 / index).

    Where too few samples deviate at all, the anchor is infinite.
    """

    anchors: Array
    indices: Array


def tail_of(deviations: Array, anchor_rank: int) -> Tail:
    """Fit a tail to each row of (columns, samples) deviations. `anchor_rank` samples pass the anchor."""
    falling = np.sort(deviations, axis=1)[:, ::-1]
    first = anchor_rank + 1
    deviating = np.count_nonzero(falling, axis=1)
    last = np.minimum(SPAN * first, 2 * deviating // 3)
    is_known = (last >= 1.25 * first) & (deviating >= min(FEWEST_DEVIATING, falling.shape[1] // 2))
    growth = (np.maximum(last, first) / first)[:, None] ** (np.arange(SLOPES + 1) / SLOPES)
    ranks = np.rint(first * growth).astype(np.int64)
    levels = np.take_along_axis(falling, ranks - 1, axis=1).astype(np.float64)
    with np.errstate(all="ignore"):
        slopes = np.log(levels[:, :-1] / levels[:, 1:]) / np.log(growth[:, 1:2])
        has_ties = (slopes == 0).any(axis=1)  # Counts fall in steps, of which only the mean is a slope.
        indices = np.where(has_ties, slopes.mean(axis=1), np.sort(slopes, axis=1)[:, SLOPES // 2])
        indices *= 1 + CAUTION / np.sqrt(last - first)
    return Tail(
        anchors=np.where(is_known, levels[:, 0], np.inf),
        indices=np.where(is_known, np.maximum(indices, LEAST_INDEX), 1.0),
    )


@inline
def _overall_deviation(sample: Array, centre: Array, anchors: Array) -> float:
    """Return the power mean, of order 1/2, of the deviations in anchors. No single column dominates it."""
    total = 0.0
    for column in range(len(sample)):
        root = np.sqrt(abs(sample[column] - centre[column]) / anchors[column])
        total += root if root == root else 0.0
    return (total / len(sample)) ** 2


@kernel
def _overall_deviations(values: Array, centre: Array, anchors: Array, found: Array) -> None:
    for row in range(len(values)):
        found[row] = _overall_deviation(values[row], centre, anchors)


@kernel
def _measure(values: Array, centre: Array, floors: Array, tail: Tail, overall: Tail, found: Array) -> None:
    """Fill the (rows,) records of `EXCESSES` of the rows that pass a floor. Leave the others."""
    for row in range(len(values)):
        sample, passed = values[row], 0
        for column in range(len(sample)):
            passed += abs(sample[column] - centre[column]) > floors[column]
        if not passed:
            continue
        own = found[row]
        for column in range(len(sample)):
            deviation = abs(sample[column] - centre[column])
            if deviation > floors[column]:
                excess = np.log(deviation / tail.anchors[column]) / tail.indices[column]
                if excess > own["greatest"]:
                    own["greatest"] = excess
                    own["column"] = column
        if passed * FEW_COLUMNS >= len(sample):
            ratio = _overall_deviation(sample, centre, tail.anchors) / overall.anchors[0]
            if ratio > GROSS:
                own["overall"] = np.log(ratio) / overall.indices[0]


@dataclass(frozen=True, eq=False)
class Tails:
    """The tails of the `columns` about their `centre`, and that of a sample's `overall` deviation.

    A value is gross if it deviates by more than its column's entry in `floors`.
    """

    centre: Array
    floors: Array
    columns: Tail
    overall: Tail
    anchor_share: float

    @classmethod
    def fitted(cls, sample: Array, anchor_share: float, pooled_channels: int | None) -> Self:
        """Fit the tails to (rows, width) values, of which `anchor_share` pass each anchor.

        If the columns share their units, `pooled_channels` is the number of channels. A value must then be
        gross for the typical column of its channel too, and a column that is nearly constant is judged like
        the widest.
        """
        rank = math.ceil(anchor_share * len(sample))
        centre = medians_of(sample)
        with np.errstate(over="ignore"):
            columns = tail_of(np.fmax(np.abs(sample - centre).T, 0, order="C"), rank)
        centre = centre.astype(np.float64)
        floors = GROSS * columns.anchors
        for channel in range(pooled_channels or 0):
            own = slice(channel, None, pooled_channels)
            anchors, indices = columns.anchors[own], columns.indices[own]
            if (is_known := np.isfinite(anchors)).any():
                typical = medians_of(anchors[is_known, None])
                anchors[~is_known] = anchors[is_known].max()
                indices[~is_known] = indices[is_known].max()
                floors[own] = GROSS * np.maximum(anchors, typical)
        overall = np.empty(len(sample))
        _overall_deviations(sample, centre, columns.anchors, overall)
        return cls(
            centre=centre,
            floors=floors,
            columns=columns,
            overall=tail_of(overall[None], rank),
            anchor_share=(rank + 1) / (len(sample) + 1),
        )

    def is_gross(self, values: Array) -> Array:
        """Return which of (..., width) values pass their floors."""
        return np.abs(values - self.centre) > self.floors

    def excesses(self, values: Array) -> Array:
        """Return a record of `EXCESSES` for each row of (rows, width) values."""
        found = np.zeros(len(values), EXCESSES)
        _measure(values, self.centre, self.floors, self.columns, self.overall, found)
        return found
