"""Matrices of distances between samples."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.estimator.parameters import DEFAULT, choices_of, documented
from tsclust.estimator.ranks import grid_of, ranks_of
from tsclust.estimator.samples import Samples, samples_of
from tsclust.metrics import metric_class
from tsclust.metrics.base import Metric
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.preprocess import Preprocessing, screen
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings

PASSING = 256  # samples of the shorter side at a time: they stay in the cache while the longer side is read
CALL_WORK = 6e6  # what the Python around a step costs, in the units of `Metric.pair_work`


@documented
def pairwise(
    X: Any,
    Y: Any = None,
    *,
    metric: str = DEFAULT.metric,
    window: int | str = DEFAULT.window,
    msm_cost: float = DEFAULT.msm_cost,
    threads: int | str = DEFAULT.threads,
    device: str = DEFAULT.device,
) -> Array:
    """The float64 distance from every sample of X to every sample of Y or, without Y, of X.

    Either is anything that `KMeans.fit` takes, without gaps. Under DTW and MSM, lengths may differ.
    """
    with ranks_of(None) as world:
        distance = {"metric": metric, "window": window, "msm_cost": msm_cost}
        chosen = choices_of({"n_clusters": 1, **distance, "threads": threads, "device": device})
        if metric == "consensus":
            raise UserError("A consensus is no distance between two samples. Choose another metric.")
        sides = [samples_of(X)] if Y is None else [samples_of(X), samples_of(Y, "Y")]
        matrix = np.empty((len(sides[0].values), len(sides[-1].values)))
        if matrix.size:
            with grid_of(world, chosen.parallel) as grid:
                blocks = _blocks(sides, grid, chosen.cluster.takes_unequal_lengths)
                _fill(matrix, blocks[0], blocks[-1], chosen.cluster)
    return matrix


def _blocks(sides: list[Samples], grid: Grid, warps: bool) -> list[Block]:
    first, second = sides[0], sides[-1]
    if first.channels != second.channels or not (warps or first.length == second.length):
        raise UserError(
            f"X has shape {first.values.shape} and Y {second.values.shape}. Give both the same channels and, "
            "unless the metric is dtw or msm, the same length."
        )
    blocks = [side.block(grid) for side in sides]
    for side, block in zip(sides, blocks, strict=True):
        try:
            screen(block, Preprocessing(block.channels, warps), side.place)
        except UserError as mistake:  # the remedies that it offers are a fit's
            cause = str(mistake).partition(". ")[0]
            raise UserError(
                f"{cause}. pairwise needs finite values; only under dtw and msm may a series end early."
            ) from None
    return blocks


def _fill(matrix: Array, first: Block, second: Block, settings: ClusterSettings) -> None:
    """The kernels put a block's rows side by side in their lanes, so the longer side is the block."""
    if first.count < second.count:
        matrix, first, second = matrix.T, second, first
    metric = _metric(first, second, settings)
    step = PASSING
    if first is second:  # only a triangle is computed, but for the corners of its steps
        step = min(step, math.ceil(max(first.count / 16, math.sqrt(CALL_WORK / metric.pair_work))))
        np.fill_diagonal(matrix, 0)
    for start in range(0, second.count - (first is second), step):
        part, after = slice(start, start + step), slice(start + 1, None)
        passing = second.take(np.arange(second.count)[part]).astype(np.float64)
        if first is second:
            ((_, rest),) = first.chunks(after)
            below = metric.on(replace(first, rows=range(len(rest)), values=rest))
            matrix[part, after] = metric.distances(below.to_samples(passing))
            corner = np.triu(matrix[part, part], 1)
            matrix[part, part] = corner + corner.T
            matrix[start + step :, part] = matrix[part, start + step :].T
        else:
            matrix[:, part] = metric.distances(metric.to_samples(passing)).T


def _metric(first: Block, second: Block, settings: ClusterSettings) -> Metric:
    """On the first block, with a band and a precision that suit both."""
    kind, sides = metric_class(settings.metric, first.grid), dict.fromkeys((first, second))
    geometries = [
        kind.fit_parameters(block, settings, validate(block, lambda *_: "A value").value_range, None)
        for block in sides
    ]
    radius, precision = max(each.radius for each in geometries), max(each.precision for each in geometries)
    return kind(first, replace(geometries[0], radius=radius, precision=precision))
