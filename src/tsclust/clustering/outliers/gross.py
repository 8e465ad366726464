"""Finds the scattered samples that are grossly far from all others, before any clustering.

The samples' probabilities under the `tails` are tested at a false discovery rate, by Benjamini and Hochberg,
"Controlling the False Discovery Rate" (1995). So one far sample must be farther than each of many.
"""

import math
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.outliers.rare_groups import in_rare_groups
from tsclust.clustering.outliers.tails import Tails
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.group import Group
from tsclust.preprocess.step import apply_steps
from tsclust.preprocess.view import View
from tsclust.simd.jit import kernel

AUTO_SHARE = 0.02  # of the samples, at most
FALSE_DISCOVERIES = 0.01
FEWEST_SAMPLES = 10  # from which tails can be fitted
SAMPLE_VALUES, FEWEST_SAMPLED, MOST_SAMPLED = 2**19, 256, 4096
PROBE_ROWS = 32  # These few rows rule outliers out on most data.
PROBE_REACH = 5.5  # in halves of their trimmed range: about 8 standard deviations of a Gaussian
BINS_A_UNIT = 8  # of the histogram of surprises


def gross_outliers(view: View, share: float, k: int) -> Array | None:
    """Return the mask of the local rows to set aside, or None if no rank has any. Collective.

    They are at most the `share` of the kept rows that have some weight. k is the most clusters to be fitted.
    """
    block, group = view.block, view.block.grid.sample_group
    if block.weights is not None:
        view = replace(view, kept=(block.weights > 0) & (True if view.kept is None else view.kept))
    count = block.sample_count if view.kept is None else group.total(int(np.count_nonzero(view.kept)))
    most = int(share * count)
    if not most or count < FEWEST_SAMPLES or (share <= AUTO_SHARE and _is_plainly_clean(view)):
        return None
    sample = view.sample(min(max(FEWEST_SAMPLED, SAMPLE_VALUES // block.width), MOST_SAMPLED))
    anchor_share = min(1.5 * max(share, AUTO_SHARE), 0.4)
    tails = Tails.fitted(sample, anchor_share, block.channels if view.share_units else None)
    if view.extremes is not None and not tails.is_gross(view.extremes).any():
        return None

    surprises = _surprises(view, tails)
    is_far = surprises >= _least_significant(surprises, count, group)
    far_count = group.total(int(np.count_nonzero(is_far)))
    if not 0 < far_count <= count // 2:
        return None
    is_far &= ~in_rare_groups(view, is_far, tails, k)
    if block.weights is not None:  # So heavy a sample stands for a group.
        is_far &= block.weights <= max(share, 10 / count) * exact_sum(block.weights, group)
    far_count = group.total(int(np.count_nonzero(is_far)))
    if far_count > most:
        return highest_rows(block, np.where(is_far, surprises, -np.inf), most)
    return is_far if far_count else None


def highest_rows(block: Block, scores: Array, count: int) -> Array:
    """Return the mask of the local rows that have the `count` highest scores of all ranks. Collective."""
    is_among = np.zeros(block.count, bool)
    is_among[block.locate(block.highest(scores, count)[0])[1]] = True
    return is_among


def _is_plainly_clean(view: View) -> bool:
    """Return whether every column's extremes lie near the values of a few rows. Collective."""
    if view.extremes is None:
        return False
    probe = np.sort(view.sample(PROBE_ROWS), axis=0)
    return _stays_near(probe[2], probe[-3], view.extremes, view.block.channels if view.share_units else 0)


@kernel
def _stays_near(lows: Array, highs: Array, extremes: Array, pooled_channels: int) -> bool:
    """Return whether the extremes are within `PROBE_REACH` of the middles of the ranges. NaN is not near.

    With `pooled_channels`, a range counts as at least the harmonic mean of those of its channel.
    """
    stride = max(pooled_channels, 1)
    for channel in range(stride):
        columns = range(channel, len(lows), stride)
        inverses = 0.0
        for column in columns:
            inverses += 1 / np.float64(highs[column] - lows[column])
        least_range = len(columns) / inverses if pooled_channels else 0.0
        for column in columns:
            middle = (np.float64(lows[column]) + highs[column]) / 2
            reach = PROBE_REACH / 2 * max(highs[column] - lows[column], least_range)
            if not (middle - reach <= extremes[0, column] and extremes[1, column] <= middle + reach):
                return False
    return True


def _surprises(view: View, tails: Tails) -> Array:
    """Return the surprise of each local row, in one pass. Collective over the ranks that share rows."""
    found = np.full(view.block.count, -np.inf)

    def work(_: int, rows: slice, values: Array) -> None:
        kept = slice(None) if view.kept is None or view.kept[rows].all() else view.kept[rows]
        found[rows][kept] = tails.surprises(apply_steps(view.steps, values[kept]))

    view.block.visit(work, len(tails.centre) // view.block.channels)
    return found


def _least_significant(surprises: Array, count: int, group: Group) -> float:
    """Return the least surprise that is significant among `count` samples, or infinity. Collective."""
    levels = np.arange(math.ceil(BINS_A_UNIT * math.log(count / FALSE_DISCOVERIES)) + 1) / BINS_A_UNIT
    bins = levels.searchsorted(surprises[surprises >= 0], "right") - 1
    reached = group.allreduce(np.bincount(bins, minlength=len(levels)))[::-1].cumsum()[::-1]
    return float(levels[count * np.exp(-levels) <= FALSE_DISCOVERIES * reached].min(initial=np.inf))
