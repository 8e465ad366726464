"""Brackets Euclidean costs with one half-precision matrix product on the tensor cores.

A sample and a centroid at distances a and b from the origin, at an angle t, have the cost
a*a + b*b - 2*a*b*cos(t). Only the cosine is estimated, from unit vectors in float16, so the margin holds
at any magnitude and an outlier widens no bracket but its own.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

from tsclust.metrics.gpu.card import Card, kernel, launch
from tsclust.simd.lanes import padded

ROWS = 128
PANEL = tl.constexpr(128)  # centroids in one product
STEP = tl.constexpr(64)  # attributes
INFINITY = tl.constexpr(math.inf)
# a and b are float32, in a unit that makes them at most 1. Their rounding, that of the six operations on
# them and that of the true distance come to under ROUNDING x (a*a + b*b), and underflow to under TINY.
ROUNDING, TINY = tl.constexpr(2.0**-19), tl.constexpr(1e-30)
SMALLEST_UNIT = 1e-120  # so that TINY also covers what underflows in float64
FAR = 1e10  # the norm of the centroids that fill the last panel
OPTIONS = {"num_warps": 8, "num_stages": 3, "maxnreg": 128}  # two programs fit a multiprocessor


class Polar(NamedTuple):
    """Vectors from the origin, as their directions and their lengths."""

    directions: Tensor  # (count, width padded to whole steps) float16
    norms: Tensor  # (count,) float64


def to_polar(card: Card, vectors: Tensor, origin: Tensor) -> Polar:
    count, width = vectors.shape
    directions = vectors.new_zeros((count, padded(width, STEP.value)), dtype=torch.float16)
    norms = origin.new_empty(count)
    for batch in card.batches(count, 24 * width):
        centred = vectors[batch] - origin
        norms[batch] = torch.linalg.vector_norm(centred, dim=1)
        directions[batch, :width] = centred / norms[batch, None].clamp(min=1e-150)
    return Polar(directions, norms)


def cosine_error(width: int) -> float:
    """Return the most by which the product of two directions can miss the cosine.

    Rounding moves a unit vector by 2**-11 (and a little, by way of float32), plus 2**-25 for each
    subnormal component. Products of float16 are exact in float32, but tensor cores add them in any
    order, and truncate where IEEE rounds: a term can lose 2**-23 of the largest partial sum when it is
    aligned, and as much when the sum is normalised.
    """
    moved = 2.0**-11 + 2.0**-23 + 2.0**-25 * math.sqrt(width)
    return (1 + moved) ** 2 * (1 + 2.0**-22) ** width - 1


@triton.jit
def _lower_costs(samples, a, centroids, norms, first, width, error):
    """Bracket the costs from the rows at `samples`, with norms `a`, to the centroids from `first`."""
    column, cluster = tl.arange(0, STEP), tl.arange(0, PANEL).to(tl.int64)
    panel = centroids + tl.cast(first, tl.int64) * width
    cosine = tl.zeros((a.shape[0], PANEL), tl.float32)
    for start in range(0, width, STEP):
        left = tl.load(samples[:, None] + start + column)
        cosine = tl.dot(left, tl.load(panel + start + (cluster * width + column[:, None])), cosine)
    a, b = a[:, None], tl.load(norms + first + cluster)
    return tl.fma(tl.fma(cosine + error, -2 * a, b * (1 - ROUNDING)), b, a * a * (1 - ROUNDING))


@kernel
def _likely(
    samples,
    sample_norms,
    centroids,
    norms,
    unit,
    labels,
    ceilings,
    padded_k,
    width,
    error,
    count,
    TILE: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    existing = tl.minimum(row, count - 1)
    a = (tl.load(sample_norms + existing) / tl.load(unit)).to(tl.float32)
    best = tl.full((TILE,), INFINITY, tl.float32)
    second, label = best, tl.zeros((TILE,), tl.int32)
    for first in range(0, padded_k, PANEL):
        lower = _lower_costs(samples + existing * width, a, centroids, norms, first, width, error)
        cluster, least = first + tl.arange(0, PANEL), tl.min(lower, 1)
        nearest = tl.max(tl.where(lower == least[:, None], cluster, 0), 1)  # equals will count as tied
        other = tl.min(tl.where(cluster == nearest[:, None], INFINITY, lower), 1)
        second = tl.minimum(tl.minimum(second, other), tl.maximum(best, least))
        label = tl.where(least < best, nearest, label)
        best = tl.minimum(best, least)
    b = tl.load(norms + label)
    upper = best + (2 * ROUNDING * (a * a + b * b) + 4 * error * a * b + TINY)
    tl.store(labels + row, label, row < count)
    tl.store(ceilings + row, tl.where(second > upper, -INFINITY, upper), row < count)


@kernel
def _mark_candidates(
    samples, sample_norms, centroids, norms, unit, rows, ceilings, is_open, padded_k, width, error, count,
    TILE: tl.constexpr,
):  # fmt: skip
    entry = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    row = tl.load(rows + entry, entry < count, 0)
    a = (tl.load(sample_norms + row) / tl.load(unit)).to(tl.float32)
    ceiling, marks = tl.load(ceilings + row), is_open + entry * padded_k
    for first in range(0, padded_k, PANEL):
        lower = _lower_costs(samples + row * width, a, centroids, norms, first, width, error)
        tl.store(
            marks[:, None] + first + tl.arange(0, PANEL), lower <= ceiling[:, None], entry[:, None] < count
        )


class Estimates:
    """`labels` are proven, except in the rows that are `tied`."""

    def __init__(self, samples: Polar, centroids: Polar) -> None:
        count, width = samples.directions.shape
        unit = torch.maximum(samples.norms.max(), centroids.norms.max()).clamp(min=SMALLEST_UNIT)
        spare = -len(centroids.norms) % PANEL.value
        norms = pad((centroids.norms / unit).float(), (0, spare), value=FAR)
        self._vectors = *samples, pad(centroids.directions, (0, 0, 0, spare)), norms, unit
        self._sizes = len(norms), width, cosine_error(width)
        self.labels = unit.new_empty(count, dtype=torch.int32)
        self._ceilings = unit.new_empty(count, dtype=torch.float32)  # on a tied row's least cost
        launch(_likely, count, ROWS, *self._vectors, self.labels, self._ceilings, *self._sizes, **OPTIONS)
        self.tied = (self._ceilings > -math.inf).nonzero().ravel()

    def candidates(self, rows: Tensor) -> Tensor:
        """Return, for some tied rows, a (rows, k padded) mask of the centroids that may be nearest."""
        is_open = rows.new_empty((len(rows), self._sizes[0]), dtype=torch.bool)
        tied = rows, self._ceilings, is_open
        launch(_mark_candidates, len(rows), ROWS, *self._vectors, *tied, *self._sizes, **OPTIONS)
        return is_open
