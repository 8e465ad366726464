"""Tells rounding noise from variation, so that no scaling blows the noise up.

`.3` and `.1 + .2` differ in their last bit. Divided by their spread, they would look like two groups.
"""

from functools import cache

import numpy as np

from tsclust.arrays import Array

# In machine epsilons. Float32 has few digits to spare; float64 allows for long sums and 15-digit exports.
EPSILONS = {"float32": 4, "float64": 64}


@cache
def relative_noise(dtype: np.dtype) -> float:
    """Return the fraction of their magnitude up to which values may differ and still count as equal."""
    return EPSILONS[dtype.name] * float(np.finfo(dtype).eps)


def is_constant(least: Array, greatest: Array, dtype: np.dtype) -> Array:
    """Return where ranges of values that were stored as `dtype` are no wider than rounding noise."""
    return greatest - least <= relative_noise(dtype) * np.maximum(np.abs(least), np.abs(greatest))
