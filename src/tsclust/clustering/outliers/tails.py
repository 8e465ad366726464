"""Measures how surprising a sample is, given the tails of the others.

Beyond an anchor, a high quantile, each column's deviation from its median is taken to have a Pareto tail,
whose index comes from the ratios of lower quantiles, as in Pickands, "Statistical Inference Using Extreme
Order Statistics" (1975). Gaussian, exponential and log-normal tails all fall faster than that, so skewed data
is no surprise. A surprise is minus the logarithm of a probability.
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
SPAN = 11  # The slopes cover the ranks from the anchor's to this multiple of it.
LEAST_INDEX = 0.1
FEWEST_DEVIATING = 20  # Where most samples have one value, a tail needs this many others.
CAUTION = 2.0  # standard errors that are added to an index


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
    growth = (np.maximum(last, first) / first)[:, None] ** np.linspace(0, 1, SLOPES + 1)
    ranks = np.rint(first * growth).astype(np.int64)
    levels = np.take_along_axis(falling, ranks - 1, axis=1).astype(np.float64)
    with np.errstate(all="ignore"):
        slopes = np.log(levels[:, :-1] / levels[:, 1:]) / np.log(growth[:, 1:2])
        has_ties = (slopes == 0).any(axis=1)  # Counts fall in steps, of which only the mean is a slope.
        indices = np.where(has_ties, slopes.mean(axis=1), np.median(slopes, axis=1))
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
def _excesses(values: Array, centre: Array, floors: Array, tail: Tail, overall: Tail, found: Array) -> None:
    """Give each row that passes a floor its surprise beyond that of an anchor. Leave the other rows."""
    penalty = np.log(values.shape[1])  # Bonferroni's, for taking the greatest of the columns
    for row in range(len(values)):
        sample, passed = values[row], 0
        for column in range(len(sample)):
            passed += abs(sample[column] - centre[column]) > floors[column]
        if not passed:
            continue
        for column in range(len(sample)):
            deviation = abs(sample[column] - centre[column])
            if deviation > floors[column]:
                excess = np.log(deviation / tail.anchors[column]) / tail.indices[column] - penalty
                found[row] = max(found[row], excess)
        ratio = _overall_deviation(sample, centre, tail.anchors) / overall.anchors[0]
        if ratio > GROSS:
            found[row] = max(found[row], np.log(ratio) / overall.indices[0])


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
        centre = medians_of(sample).astype(np.float64)
        deviations = np.fmax(np.abs(sample.T - centre[:, None], order="C"), 0)
        columns = tail_of(deviations, rank)
        floors = GROSS * columns.anchors
        for channel in range(pooled_channels or 0):
            own = slice(channel, None, pooled_channels)
            anchors, indices = columns.anchors[own], columns.indices[own]
            if (is_known := np.isfinite(anchors)).any():
                typical = np.median(anchors[is_known])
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

    def surprises(self, values: Array) -> Array:
        """Return the surprise of each row of (rows, width) values, or -inf if none of its values is gross."""
        found = np.full(len(values), -np.inf)
        _excesses(values, self.centre, self.floors, self.columns, self.overall, found)
        return found - math.log(self.anchor_share)
