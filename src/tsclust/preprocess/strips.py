"""Lets a kernel go down the columns of flat rows, in strips of one SIMD vector's width."""

import numpy as np

from tsclust.arrays import Array
from tsclust.simd.jit import inline
from tsclust.simd.lanes import Vector, load, load_first, mask_of, padded, where

WIDTH = 16
TILE_ROWS = 64  # these rows stay in the cache while a kernel goes down each of their strips


def in_whole_strips(terms: Array) -> Array:
    """Return (..., columns) terms padded to whole strips, with copies of the last column."""
    return terms.take(np.arange(padded(terms.shape[-1], WIDTH)), axis=-1, mode="clip")


@inline
def load_strip(values: Array, index: int, count: int) -> Vector:
    """Return `count` flat values from `index` on, or as many as a vector holds. Other lanes are NaN."""
    if count >= WIDTH:
        return load(values, index, WIDTH)
    value = load_first(values, index, count, WIDTH)
    return where(mask_of((1 << count) - 1, value), value, np.nan)
