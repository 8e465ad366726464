"""Tight lower bounds on DTW and MSM, from the recurrence in int16, which has twice float32's SIMD lanes.

Each pair is scaled so that the distance which it has to beat nearly fills the 16 bits. The cost of the
rounded series along the true path is then at most the scaled true cost, plus the rounding of the values.
Everything else lowers it: squares and penalties are rounded down, sums stop at the top, and neither cutting
a value off nor letting a difference wrap around makes a difference larger.
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.elastic.loading import Rounding, Series
from tsclust.metrics.elastic.pairs import Pairs
from tsclust.metrics.elastic.recurrence import is_msm

TOP = 2**16
ROOM = 1.5  # The highest bound is this multiple of the distance to beat, so it lasts as centroids drift.
MOST_VALUES = 2048  # A series may have this many values, since each adds to the error.
FEWEST_CELLS = 1000  # With fewer cells, loading a pair takes longer than its recurrence.
FEWEST_PAIRS = 512


def is_worthwhile(pairs: Pairs, count: int) -> bool:
    """Return whether the int16 bounds of `count` pairs are likely to save more time than they take."""
    is_short = pairs.longest * pairs.parameters.channels <= MOST_VALUES
    return is_short and pairs.cells >= FEWEST_CELLS and count >= FEWEST_PAIRS


def int16_bounds(
    pairs: Pairs, samples: Series, centroids: Series, rows: Array, clusters: Array, reach: Array
) -> Array:
    """Return a lower bound on the distance of each pair of `rows` and `clusters`, as (pairs,).

    `reach` is the distance that each pair has to beat. A bound is within a percent or so of the distance,
    unless that is far beyond the reach.
    """
    scales = (TOP / ROOM / reach).astype(pairs.dtype)
    terms = 2 * pairs.longest * pairs.parameters.channels
    # Under DTW a scaled value is off by 1/4 and then rounded, so a cell's difference is off by 3/2.
    # An MSM path changes by no more than its values do, but tells their order, so nothing may wrap.
    is_dtw = not is_msm(pairs.recurrence)
    largest, error = (2.0**22, 1.5 * terms**0.5) if is_dtw else (TOP / 4 - 1, 0.51 * terms)
    costs = pairs.costs(samples, centroids, rows, clusters, Rounding(scales, largest))
    with np.errstate(divide="ignore"):
        return ((np.sqrt(TOP * costs) if is_dtw else costs) - error) * pairs.shrink / scales
