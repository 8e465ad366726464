"""Lets kernels work column by column on rows of any width, with their SIMD lanes full.

Narrow rows are folded: several of them are seen as one row of `stride` values. A kernel takes the values
flat, and its terms for each column repeated to match.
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
    """Return the number of values in a folded row."""
    return math.lcm(columns, WIDTH) if columns < NARROW else columns


def repeated(terms: Array) -> Array:
    """Repeat (..., columns) terms to fill a folded row, padded to whole SIMD vectors."""
    return terms.take(np.arange(padded(stride_for(terms.shape[-1]), WIDTH)), axis=-1, mode="wrap")


def by_fold(found: Array, columns: int) -> Array:
    """Return a kernel's findings for a padded, folded row as (..., folds, columns)."""
    stride = stride_for(columns)
    return found[..., :stride].reshape(*found.shape[:-1], stride // columns, columns)


@inline
def load_strip(values: Array, index: int, count: int) -> Vector:
    """Return at most `count` of some flat values, and NaN beyond those or the end."""
    count = min(count, len(values) - index)
    if count >= WIDTH:
        return load(values, index, WIDTH)
    value = load_first(values, index, count, WIDTH)
    return where(mask_of((1 << count) - 1, value), value, np.nan)
