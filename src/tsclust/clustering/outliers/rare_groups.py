"""Tells the far samples that form a tight group, and so deserve a cluster, from scattered ones."""

import math
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.outliers.tails import Tails
from tsclust.parallel.block import PIECE_VALUES
from tsclust.preprocess.view import View, medians_of

ORDINARY_ROWS = 64  # whose distances show how wide the data and its groups are
PAIR_VALUES = 2**25  # the work of comparing the far samples with one another
FEWEST_MEMBERS, FEWEST_IN_SMALL_DATA, SMALL_DATA = 5, 3, 1000
ISOLATION = 4  # Three in four of the far samples within so many diameters of a group must belong to it.
LOOSEST = 6.5  # A group's members may be this many times as far apart as those of an ordinary group.
LOOSEST_BY_COLUMN = 3.5  # If they are far in one column only, this holds in it and in the others.


def in_rare_groups(view: View, is_far: Array, tails: Tails, k: int) -> Array:
    """Return which of the local rows that `is_far` marks belong to a tight group, as a mask. Collective.

    The ordinary samples are taken to form at most k groups. Distances are Euclidean under every metric.
    """
    factors = 1.0 if view.share_units else 1 / tails.columns.anchors
    width = len(tails.centre)

    def placed(values: Array) -> Array:
        return np.nan_to_num((values - tails.centre) * factors)

    is_ordinary = ~is_far if view.kept is None else view.kept & ~is_far
    ordinary = placed(replace(view, kept=is_ordinary).sample(ORDINARY_ROWS))
    diameter = 1.25 * float(np.quantile(_pair_distances(ordinary), 0.9))
    far_values = replace(view, kept=is_far).sample(min(max(48, math.isqrt(PAIR_VALUES // width)), 512))
    far = placed(far_values)
    fewest = FEWEST_MEMBERS if view.block.sample_count > SMALL_DATA else FEWEST_IN_SMALL_DATA
    centres = [
        medians_of(far[members])
        for members in _clumps(far, diameter, fewest)
        if _is_tight(far[members], tails.is_gross(medians_of(far_values[members])), ordinary, k)
    ]
    is_member = np.zeros(len(is_far), bool)
    rows, step = np.flatnonzero(is_far), max(1, PIECE_VALUES // width)
    for start in range(0, len(rows) if centres else 0, step):
        part = rows[start : start + step]
        values = placed(view.take(part))
        is_member[part] = np.any([_distances(values, centre) <= 1.5 * diameter for centre in centres], axis=0)
    return is_member


def _clumps(far: Array, diameter: float, fewest: int) -> list[Array]:
    """Return masks of the sets of at least `fewest` rows that lie within a diameter, with few around them."""
    clumps = []
    is_taken = np.zeros(len(far), bool)
    for index, row in enumerate(far):
        if not is_taken[index]:
            distances = _distances(far, row)
            members = distances <= diameter
            if members.sum() >= max(fewest, 0.75 * np.count_nonzero(distances <= ISOLATION * diameter)):
                clumps.append(members)
                is_taken |= members
    return clumps


def _is_tight(members: Array, is_gross: Array, ordinary: Array, k: int) -> bool:
    """Return whether a clump is about as tight as an ordinary group. `is_gross` marks its far columns.

    Ordinary samples that share one wrong value, such as a code for "unknown", form a clump too. They are told
    by that value being exactly the same or varying widely, or by other columns that span several groups.
    """
    members = members[:ORDINARY_ROWS]
    spread, within = _pair_distances(members).mean(), _distance_within(ordinary, k)
    if not 0 < spread <= LOOSEST * within:
        return bool(spread == 0)
    if np.count_nonzero(is_gross) != 1 or len(is_gross) == 1:
        return True
    own_spread, ordinary_spread = (_pair_distances(rows[:, is_gross]).mean() for rows in (members, ordinary))
    if not 0 < own_spread <= LOOSEST_BY_COLUMN * max(ordinary_spread, within / math.sqrt(len(is_gross))):
        return False
    others_within = _distance_within(ordinary[:, ~is_gross], k)
    others_spread = _pair_distances(members[:, ~is_gross]).mean()
    return len(is_gross) == 2 or bool(others_spread <= LOOSEST_BY_COLUMN * others_within)


def _distance_within(ordinary: Array, k: int) -> float:
    """Estimate the median distance between two members of one of k groups."""
    # At least one pair in k lies within a group. A lower quantile would say little of a group's width.
    return float(np.quantile(_pair_distances(ordinary), 0.5 / min(k, 6)))


def _distances(rows: Array, point: Array) -> Array:
    return np.sqrt(np.square(rows - point).sum(axis=1))


def _pair_distances(rows: Array) -> Array:
    return np.concatenate([_distances(rows[index:], rows[index - 1]) for index in range(1, len(rows))])
