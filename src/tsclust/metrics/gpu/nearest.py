"""Finds the nearest Euclidean centroids in three kernels. Each lists the rows that the next must see.

The first skips the rows whose label no move of the centroids can have changed (Hamerly, 2010). The second
labels the others by their brackets. Where brackets overlap, the third decides by the true distance.
The lists' lengths stay on the card, so the host waits for none of them.
"""

import math
from typing import NamedTuple

import torch
import triton.language as tl
from torch import Tensor

from tsclust.metrics.gpu.card import INTERPRETED, Card, kernel, launch, list_places
from tsclust.metrics.gpu.distance import true_cost
from tsclust.metrics.gpu.estimates import (
    PANEL,
    Polar,
    cosine_error,
    lower_costs,
    scaled_norms,
    unit_of,
    upper_cost,
)

INFINITY = tl.constexpr(math.inf)
SLACK = tl.constexpr(1e-6)  # covers, as a share of a distance or a drift, all rounding in a gap
SCANNED_ROWS = 1024
LIKELY_ROWS, LIKELY_PROGRAMS = 128, 2  # of a program, and of a multiprocessor
LIKELY_OPTIONS = {"num_warps": 8, "num_stages": 3, "maxnreg": 128}
TIED_ROWS, TIED_PROGRAMS = 256 if INTERPRETED else 64, 2
TIED_OPTIONS = {"num_warps": 8, "num_stages": 2, "maxnreg": 128}


class Vectors(NamedTuple):
    """Samples or centroids, as they are and in polar form."""

    values: Tensor
    polar: Polar


class Bounds(NamedTuple):
    """What is known of some rows from their last assignment."""

    labels: Tensor  # int32
    gaps: Tensor  # float64: every other centroid is at least this much farther than the label's


@kernel
def _list_due(labels, gaps, drifts, largest_drift, due, lengths, count, TILE: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    loss = tl.load(drifts + tl.load(labels + row, row < count, 0)) + tl.load(largest_drift)
    gap = tl.load(gaps + row, row < count, 0) - (loss + loss * SLACK)
    tl.store(gaps + row, gap, row < count)
    is_due = (row < count) & (gap <= 0)
    tl.store(due + list_places(lengths, is_due), row, is_due)


@kernel
def _label_likely(
    labels, gaps, samples, centroids, due, tied, ceilings, lengths, k, padded_width, error, count,
    TILE: tl.constexpr,
):  # fmt: skip
    """Label the due rows. List as `tied` those whose label is not proven, with a ceiling on their cost."""
    length, unit = tl.load(lengths), unit_of(samples, centroids)
    for start in range(tl.program_id(0) * TILE, length, tl.num_programs(0) * TILE):
        entry = start + tl.arange(0, TILE)
        row = tl.load(due + tl.minimum(entry, length - 1))
        best = tl.full((TILE,), INFINITY, tl.float32)
        second, label = best, tl.zeros((TILE,), tl.int32)
        for first in range(0, k, PANEL):
            lower = lower_costs(samples, row, centroids, first, unit, k, padded_width, error)
            cluster, least = first + tl.arange(0, PANEL), tl.min(lower, 1)
            nearest = tl.max(tl.where(lower == least[:, None], cluster, 0), 1)  # equals will count as tied
            other = tl.min(tl.where(cluster == nearest[:, None], INFINITY, lower), 1)
            second = tl.minimum(tl.minimum(second, other), tl.maximum(best, least))
            label = tl.where(least < best, nearest, label)
            best = tl.minimum(best, least)
        upper = upper_cost(
            best, scaled_norms(samples, row, unit), scaled_norms(centroids, label, unit), error
        )
        gap = tl.sqrt(tl.maximum(second, 0)) * (1 - SLACK) - tl.sqrt(upper) * (1 + SLACK)
        tl.store(labels + row, label, entry < length)
        tl.store(gaps + row, gap.to(tl.float64) * unit, entry < length)
        is_tied = (entry < length) & (second <= upper)
        place = list_places(lengths + 1, is_tied)
        tl.store(tied + place, row, is_tied)
        tl.store(ceilings + place, upper, is_tied)


@kernel
def _decide_ties(
    labels, values, exact_centroids, samples, centroids, tied, ceilings, lengths,
    k, width, padded_width, error, count, TILE: tl.constexpr,
):  # fmt: skip
    """Measure the centroids whose brackets start under a tied row's ceiling, and keep the first nearest."""
    length, unit = tl.load(lengths + 1), unit_of(samples, centroids)
    for start in range(tl.program_id(0) * TILE, length, tl.num_programs(0) * TILE):
        entry = start + tl.arange(0, TILE)
        row = tl.load(tied + entry, entry < length, 0)
        ceiling = tl.load(ceilings + entry, entry < length, -INFINITY)
        best, label = tl.full((TILE,), INFINITY, tl.float64), tl.zeros((TILE,), tl.int32)
        for first in range(0, k, PANEL):
            lower = lower_costs(samples, row, centroids, first, unit, k, padded_width, error)
            candidates = tl.where(lower <= ceiling[:, None], first + tl.arange(0, PANEL), k)
            cluster = tl.min(candidates, 1)
            while tl.min(cluster) < k:
                cost = true_cost(values, row, exact_centroids, cluster, cluster < k, width)
                is_nearer = (cluster < k) & (cost < best)
                best, label = tl.where(is_nearer, cost, best), tl.where(is_nearer, cluster, label)
                cluster = tl.min(tl.where(candidates > cluster[:, None], candidates, k), 1)
        tl.store(labels + row, label, entry < length)


def find_nearest(card: Card, samples: Vectors, centroids: Vectors, drifts: Tensor, bounds: Bounds) -> Tensor:
    """Bring the bounds up to date, after the centroids have moved by the (k,) float64 `drifts`.

    Return, on the card, how many rows were due and how many of those were tied.
    """
    (count, width), k = samples.values.shape, len(centroids.values)
    padded_width, labels = samples.polar.directions.shape[1], bounds.labels
    lengths, due, tied = labels.new_zeros(2), labels.new_empty(count), labels.new_empty(count)
    launch(_list_due, count, SCANNED_ROWS, *bounds, drifts, drifts.max(), due, lengths)
    polar, error = (samples.polar, centroids.polar), cosine_error(padded_width)
    ties = tied, labels.new_empty(count, dtype=torch.float32), lengths
    estimating = *bounds, *polar, due, *ties, k, padded_width, error
    programs = LIKELY_PROGRAMS * card.multiprocessors
    launch(_label_likely, count, LIKELY_ROWS, *estimating, programs=programs, **LIKELY_OPTIONS)
    deciding = labels, samples.values, centroids.values, *polar, *ties, k, width, padded_width, error
    programs = TIED_PROGRAMS * card.multiprocessors
    launch(_decide_ties, count, TIED_ROWS, *deciding, programs=programs, **TIED_OPTIONS)
    return lengths
