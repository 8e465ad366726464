"""Column by column over rows of any width. Narrow rows are *folded*: several of them are seen as one.

A kernel then takes the values flat, in rows of a *stride*, and its terms for each column repeated to match.
"""

import math

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import inline
from tsclust.simd.lanes import Vector, load, load_first, mask_of, padded, where

WIDTH = 16
NARROW = 64  # columns
TILE_ROWS = 64  # that stay in the cache while a kernel goes down each strip of WIDTH columns


def stride_for(columns: int) -> int:
    return math.lcm(columns, WIDTH) if columns < NARROW else columns


def repeated(terms: Array) -> Array:
    """(..., columns) to (..., stride in whole strips)."""
    return terms.take(np.arange(padded(stride_for(terms.shape[-1]), WIDTH)), axis=-1, mode="wrap")


def by_fold(found: Array, columns: int) -> Array:
    """(..., stride in whole strips) to (..., folds, columns)."""
    return found[..., : stride_for(columns)].reshape(
        *found.shape[:-1], stride_for(columns) // columns, columns
    )


@inline
def load_strip(values: Array, index: int, count: int) -> Vector:
    """At most `count` of some flat values, and NaN beyond those or the end."""
    count = min(count, len(values) - index)
    if count >= WIDTH:
        return load(values, index, WIDTH)
    value = load_first(values, index, count, WIDTH)
    return where(mask_of((1 << count) - 1, value), value, np.nan)
