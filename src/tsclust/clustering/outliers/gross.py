"""Finds the scattered samples that are grossly far from all others, before any clustering.

The samples beyond some level are outliers if they are significantly more, and several times more, than the
`tails` explain. The test is that of Berk and Jones, "Goodness-of-Fit Test Statistics That Dominate the
Kolmogorov Statistics" (1979). So one far sample must be farther than each of many.
"""

import math
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.outliers.rare_groups import in_rare_groups
from tsclust.clustering.outliers.tails import EXCESSES, Tails
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.group import Group
from tsclust.preprocess.step import apply_steps
from tsclust.preprocess.view import View
from tsclust.simd.jit import kernel

AUTO_SHARE = 0.02  # of the samples, at most
SIGNIFICANCE = 0.01
LEAST_RATIO = 5  # of the outliers to the samples that the tails would put as far
FEWEST_SAMPLES = 10  # from which tails can be fitted
SAMPLE_VALUES, FEWEST_SAMPLED, MOST_SAMPLED = 2**19, 512, 4096
PROBE_ROWS = 32  # These few rows rule outliers out on most data.
PROBE_REACH = 5.5  # in halves of their trimmed range: about 8 standard deviations of a Gaussian
BIN = 0.25  # of the histograms of excesses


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
    sample = view.sample(
        min(max(FEWEST_SAMPLED, min(count // 4, SAMPLE_VALUES // block.width)), MOST_SAMPLED)
    )
    anchor_share = min(1.5 * max(share, AUTO_SHARE), 0.4)
    tails = Tails.fitted(sample, anchor_share, block.channels if view.share_units else None)
    if view.extremes is not None and not tails.is_gross(view.extremes).any():
        return None

    excesses = _excesses(view, tails)
    is_far = _unexplained(excesses, tails, count, group)
    far_count = group.total(int(np.count_nonzero(is_far)))
    if not 0 < far_count <= count // 2:
        return None
    is_far &= ~in_rare_groups(view, is_far, tails, k)
    if block.weights is not None:  # So heavy a sample stands for a group.
        is_far &= block.weights <= max(share, 10 / count) * exact_sum(block.weights, group)
    far_count = group.total(int(np.count_nonzero(is_far)))
    if far_count > most:
        scores = np.maximum(excesses["greatest"], excesses["overall"])
        return highest_rows(block, np.where(is_far, scores, -np.inf), most)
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


def _excesses(view: View, tails: Tails) -> Array:
    """Return the `EXCESSES` of each local row, in one pass. Collective over the ranks that share rows."""
    found = np.zeros(view.block.count, EXCESSES)

    def work(_: int, rows: slice, values: Array) -> None:
        kept = slice(None) if view.kept is None or view.kept[rows].all() else view.kept[rows]
        found[rows][kept] = tails.excesses(apply_steps(view.steps, values[kept]))

    view.block.visit(work, len(tails.centre) // view.block.channels)
    return found


def _unexplained(excesses: Array, tails: Tails, count: int, group: Group) -> Array:
    """Return the mask of the local rows that the tails of `count` samples cannot explain. Collective.

    There are three tests: of each column, of all columns together, and of the overall deviation.
    """
    width, rows = len(tails.centre), np.flatnonzero(excesses["greatest"])
    is_far = np.zeros(len(excesses), bool)
    if not group.any(len(rows) > 0):
        return is_far
    gross, at_anchor = excesses[rows], tails.anchor_share * count
    levels = np.arange(0, math.log(10 * at_anchor * width / SIGNIFICANCE), BIN)
    bins, overall_bins = (levels.searchsorted(gross[name], "right") - 1 for name in ("greatest", "overall"))
    counts = np.zeros((width + 1, len(levels)), np.int64)
    np.add.at(counts, (gross["column"], bins), 1)
    np.add.at(counts[-1], overall_bins, 1)
    reached = group.allreduce(counts)[:, ::-1].cumsum(axis=1)[:, ::-1]
    expected = at_anchor * np.exp(-levels)
    by_column = _first_unexplained(reached[:-1], expected, SIGNIFICANCE / width)
    together = _first_unexplained(reached[:-1].sum(axis=0), expected * width, SIGNIFICANCE)
    overall = _first_unexplained(reached[-1], expected, SIGNIFICANCE)
    is_far[rows] = (bins >= np.minimum(by_column, together)[gross["column"]]) | (
        overall_bins >= overall.clip(min=1)
    )
    return is_far


def _first_unexplained(reached: Array, expected: Array, significance: float) -> Array:
    """Return the first level, along the last axis, that far more samples have reached than are expected to.

    The Chernoff bound on a Poisson count must be under the `significance`. Without any, it is past the last.
    """
    ratios = np.maximum(reached / expected, 1)
    evidence = reached * (np.log(ratios) - 1) + expected
    is_unexplained = (ratios >= LEAST_RATIO) & (evidence >= -math.log(significance))
    return np.where(is_unexplained.any(axis=-1), is_unexplained.argmax(axis=-1), len(expected))
