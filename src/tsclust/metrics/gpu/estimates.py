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

from tsclust.metrics.gpu.card import INTERPRETED, kernel, launch
from tsclust.simd.lanes import padded

VECTORS = 512 if INTERPRETED else 8  # that a program turns into polar form
PANEL = tl.constexpr(128)  # centroids in one product
STEP = tl.constexpr(64)  # attributes
# a and b are float32, in a unit that makes them at most 1. Their rounding, that of the six operations on
# them and that of the true distance come to under ROUNDING x (a*a + b*b), and underflow to under TINY.
ROUNDING, TINY = tl.constexpr(2.0**-19), tl.constexpr(1e-30)
SMALLEST_UNIT = 1e-120  # so that TINY also covers what underflows in float64
FAR = tl.constexpr(1e10)  # the norm of the centroids that fill the last panel


class Polar(NamedTuple):
    """Vectors from the origin, as their directions and their lengths."""

    directions: Tensor  # (count, width padded to whole steps) float16
    norms: Tensor  # (count,) float64
    unit: Tensor  # one float64, which no norm exceeds


@kernel
def _to_polar(vectors, origin, directions, norms, width, count, TILE: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)[:, None]
    squares = tl.zeros((TILE, STEP), tl.float64)
    for start in range(0, width, STEP):
        centred = _centred(vectors, origin, row, start, width, count)
        squares += centred * centred
    norm = tl.sqrt(tl.sum(squares, 1, keep_dims=True))
    tl.store(norms + row, norm, row < count)
    scale, target = 1 / tl.where(norm > 0, norm, 1), directions + row * (tl.cdiv(width, STEP) * STEP)
    for start in range(0, width, STEP):
        direction = (_centred(vectors, origin, row, start, width, count) * scale).to(tl.float32)
        tl.store(target + start + tl.arange(0, STEP), direction.to(tl.float16), row < count)


@triton.jit
def _centred(vectors, origin, row, start, width, count):
    column = start + tl.arange(0, STEP)[None, :]
    values = tl.load(vectors + tl.minimum(row, count - 1) * width + column, column < width, 0)
    return values.to(tl.float64) - tl.load(origin + column, column < width, 0)


def to_polar(vectors: Tensor, origin: Tensor) -> Polar:
    """Return some vectors in polar form about a float64 origin."""
    count, width = vectors.shape
    directions = vectors.new_empty((count, padded(width, STEP.value)), dtype=torch.float16)
    norms = origin.new_empty(count)
    launch(_to_polar, count, VECTORS, vectors, origin, directions, norms, width)
    return Polar(directions=directions, norms=norms, unit=norms.max().clamp_(min=SMALLEST_UNIT))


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
def unit_of(samples, centroids):
    """Return the length that the brackets of two `Polar` count as 1."""
    return tl.maximum(tl.load(samples.unit), tl.load(centroids.unit))


@triton.jit
def scaled_norms(polar, index, unit):
    return (tl.load(polar.norms + index) * (1 / unit)).to(tl.float32)


@triton.jit
def lower_costs(samples, row, centroids, first, unit, k, padded_width, error):
    """Return the (rows, PANEL) lower ends of the brackets to the centroids from `first`."""
    column, cluster = tl.arange(0, STEP), first + tl.arange(0, PANEL)
    existing = tl.minimum(cluster, k - 1)
    left = samples.directions + row.to(tl.int64)[:, None] * padded_width + column
    right = centroids.directions + existing.to(tl.int64) * padded_width + column[:, None]
    cosine = tl.zeros((row.shape[0], PANEL), tl.float32)
    for start in range(0, padded_width, STEP):
        cosine = tl.dot(tl.load(left + start), tl.load(right + start), cosine)
    a = scaled_norms(samples, row, unit)[:, None]
    b = tl.where(cluster < k, scaled_norms(centroids, existing, unit), FAR)
    return tl.fma(tl.fma(cosine + error, -2 * a, b * (1 - ROUNDING)), b, a * a * (1 - ROUNDING))


@triton.jit
def upper_cost(lower, a, b, error):
    """Return the upper end of a bracket, from its lower end and the two scaled norms."""
    return lower + (2 * ROUNDING * (a * a + b * b) + 4 * error * a * b + TINY)
