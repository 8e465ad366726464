"""The true Euclidean cost on the GPU, with the additions of `euclidean.distance` in the same order."""

import math

import triton
import triton.language as tl
from torch import Tensor

from tsclust.metrics.euclidean import distance
from tsclust.metrics.gpu.card import INTERPRETED, kernel, launch

PAIRS = 2048 if INTERPRETED else 32
SUMS = tl.constexpr(distance.WIDTH)
FOLDS = tl.constexpr(int(math.log2(distance.WIDTH)))


@triton.jit
def true_cost(values, row, centroids, cluster, is_wanted, width):
    """Return the float64 cost of each wanted pair of a row and a cluster."""
    count: tl.constexpr = row.shape[0]
    sample = values + row.to(tl.int64)[:, None] * width
    centroid = centroids + cluster.to(tl.int64)[:, None] * width
    running = tl.zeros((count, SUMS), tl.float64)
    for first in tl.range(0, width, SUMS, loop_unroll_factor=2):
        column = first + tl.arange(0, SUMS)[None, :]
        is_inside = is_wanted[:, None] & (column < width)
        value = tl.load(sample + column, is_inside, 0).to(tl.float64)
        difference = value - tl.load(centroid + column, is_inside, 0)
        running += difference * difference
    for _ in tl.static_range(FOLDS):  # a sum of two has no order to choose
        running = tl.sum(tl.reshape(running, (count, 2, running.shape[1] // 2)), 1)
    return tl.reshape(running, (count,))


@kernel
def _true_costs(values, centroids, rows, clusters, costs, width, count, TILE: tl.constexpr):
    pair = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    row, cluster = tl.load(rows + pair, pair < count, 0), tl.load(clusters + pair, pair < count, 0)
    tl.store(costs + pair, true_cost(values, row, centroids, cluster, pair < count, width), pair < count)


def true_costs(values: Tensor, centroids: Tensor, rows: Tensor, clusters: Tensor) -> Tensor:
    """Return the cost of each pair of a row of `values` and a float64 centroid."""
    costs = centroids.new_empty(len(rows))
    launch(_true_costs, len(rows), PAIRS, values, centroids, rows, clusters, costs, values.shape[1])
    return costs
