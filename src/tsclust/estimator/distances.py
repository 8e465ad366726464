"""Computes matrices of distances between samples."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.estimator.parameters import DEFAULT, documented, settings_from
from tsclust.estimator.ranks import ranks_of
from tsclust.estimator.samples import ArraySamples, samples_of
from tsclust.metrics import check_samples, metric_class
from tsclust.metrics.base import Metric
from tsclust.metrics.embedding import embedding_class
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.pipeline.preparing import attributes_of
from tsclust.pipeline.runnable import check_time_axis, started_grid
from tsclust.preprocess import require_values
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings

BATCH_ROWS = 256  # So many samples of the shorter side stay in the cache while the longer side is read.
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
    """Return the float64 distance from every sample of X to every sample of Y or, without Y, of X.

    Either is anything that `KMeans.fit` takes, without gaps. Under DTW, MSM and features, lengths may
    differ. The features are fitted to X.
    """
    with ranks_of(None) as world:
        distance = {"metric": metric, "window": window, "msm_cost": msm_cost}
        settings = settings_from({"n_clusters": 1, **distance, "threads": threads, "device": device})
        traits = traits_of(metric)
        if not traits.is_pairwise:
            raise UserError(f"A {metric} is no distance between two samples. Choose another metric.")
        sides = [samples_of(X)]
        if Y is not None:
            sides.append(
                samples_of(Y, "Y", like=attributes_of(sides[0]), any_length=traits.takes_unequal_lengths)
            )
        matrix = np.empty((len(sides[0].values), len(sides[-1].values)))
        if matrix.size:
            check_time_axis(settings.cluster, max(side.length for side in sides), sides[0].channels)
            with started_grid(settings, world) as grid:
                blocks = _blocks(sides, grid, traits.takes_unequal_lengths)
                for side, block in zip(sides, blocks, strict=True):
                    check_samples(metric, block, side.place)
                if embedding := embedding_class(metric):
                    fitted = embedding.fit(blocks[0], validate(blocks[0], sides[0].place).hashes, seed=0)
                    blocks = [fitted.points_of(block) for block in blocks]
                _fill(matrix, blocks[0], blocks[-1], settings.cluster)
    return matrix


def _blocks(sides: list[ArraySamples], grid: Grid, warps: bool) -> list[Block]:
    first, second = sides[0], sides[-1]
    if first.channels != second.channels or not (warps or first.length == second.length):
        raise UserError(
            f"X has shape {first.values.shape} and Y {second.values.shape}. Give both the same channels and, "
            "unless the metric is dtw, msm or features, the same length."
        )
    blocks = [side.own_block(grid) for side in sides]
    for side, block in zip(sides, blocks, strict=True):
        advice = (
            "pairwise needs finite values. A series may end early only if the metric takes unequal lengths."
        )
        require_values(block, warps, side.place, advice)
    return blocks


def _fill(matrix: Array, first: Block, second: Block, settings: ClusterSettings) -> None:
    """Fill the matrix.

    The kernels put a block's rows in their SIMD lanes, so the longer side is the block.
    """
    if first.count < second.count:
        matrix, first, second = matrix.T, second, first
    metric = _metric(first, second, settings)
    step = BATCH_ROWS
    if first is second:  # only a triangle is computed, but for the corners of its steps
        step = min(step, math.ceil(max(first.count / 16, math.sqrt(CALL_WORK / metric.pair_work))))
        np.fill_diagonal(matrix, 0)
    for start in range(0, second.count - (first is second), step):
        part, after = slice(start, start + step), slice(start + 1, None)
        batch = second.take(np.arange(second.count)[part]).astype(np.float64)
        if first is second:
            ((_, rest),) = first.chunks(after)
            below = metric.on(replace(first, rows=range(len(rest)), values=rest))
            matrix[part, after] = metric.distances(below.to_samples(batch))
            corner = np.triu(matrix[part, part], 1)
            matrix[part, part] = corner + corner.T
            matrix[start + step :, part] = matrix[part, start + step :].T
        else:
            matrix[:, part] = metric.distances(metric.to_samples(batch)).T


def _metric(first: Block, second: Block, settings: ClusterSettings) -> Metric:
    """Return the metric on the first block, with a band and a precision that suit both."""
    kind, sides = metric_class(settings.metric, first.grid), dict.fromkeys((first, second))
    fitted = [
        kind.fit_parameters(block, settings, validate(block, lambda *_: "A value").value_range, None)
        for block in sides
    ]
    radius, precision = max(each.radius for each in fitted), max(each.precision for each in fitted)
    return kind(first, replace(fitted[0], radius=radius, precision=precision))
