"""Finds the principal components of the features, and projects on them in a fixed order of operations.

The components come from a randomised range finder (Halko, Martinsson and Tropp, 2011).
"""

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.features.counting import LANES
from tsclust.metrics.landmarks import with_fixed_signs
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import load, splat, store

COMPONENTS = 32
OVERSAMPLING = 8
POWER_ITERATIONS = 2
LEAST_VARIANCE = 1e-8  # A component with less than this share of the first's variance is rounding noise.


def principal_directions(shares: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Return the centre, (features,), and directions, (features, COMPONENTS), of some series' features.

    `shares` is (series, features) float32, and is used up. The directions standardise the features, and
    half whiten the components: each is divided by the square root of its standard deviation, so that the
    leading few do not decide alone.
    """
    centre = shares.mean(axis=0, dtype=np.float64).astype(np.float32)
    shares -= centre
    spreads = np.sqrt(np.einsum("ij,ij->j", shares, shares))
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    shares *= scales
    sketch = random.standard_normal((COMPONENTS + OVERSAMPLING, len(shares)), np.float32) @ shares
    for _ in range(POWER_ITERATIONS + 1):
        sketch = np.linalg.qr(shares @ sketch.T).Q.T @ shares
    sketch = sketch.astype(np.float64)
    variances, rotation = np.linalg.eigh(sketch @ sketch.T)
    kept = np.flatnonzero(variances > LEAST_VARIANCE * variances[-1])[::-1][:COMPONENTS]
    directions = np.zeros((len(centre), COMPONENTS), np.float32)
    components = with_fixed_signs(sketch.T @ rotation[:, kept])
    directions[:, : len(kept)] = components * variances[kept] ** -0.75 * scales[:, None]
    return centre, directions


@kernel
def project(shares: Array, centre: Array, directions: Array, points: Array) -> None:
    """Fill the (series, COMPONENTS) `points` from `shares`, (features, LANES), which is used up."""
    for feature in range(len(centre)):
        store(shares, feature * LANES, load(shares, feature * LANES, LANES) - centre[feature])
    for first in range(0, len(points), 4):  # Four series share each load of the directions.
        a = b = c = d = splat(0, np.float32, COMPONENTS)
        for feature in range(len(centre)):
            direction, own = load(directions, feature * COMPONENTS, COMPONENTS), shares[feature, first:]
            a, b = a + direction * own[0], b + direction * own[1]
            c, d = c + direction * own[2], d + direction * own[3]
        for series, point in enumerate((a, b, c, d)):
            if first + series < len(points):
                store(points, (first + series) * COMPONENTS, point)
