"""Projects long rows onto the centroids' principal directions, for bounds that prove most labels cheaply.

Centroids average their members' noise away, so they often lie close to a space of few directions. A
*sketch* holds a vector's coordinates along those, and then the length of its *residual*, the part
orthogonal to them. It has the vector's norm. Two sketches are no farther apart than their vectors, and the
squares of the two distances differ by at most four times the product of the residuals. This is the lower
bound of dimensionality reduction (Faloutsos et al., 1994), tightened by the Cauchy-Schwarz inequality.

Each rank chooses its directions, or none, for itself: they change no label.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.euclidean.dense import Dense
from tsclust.metrics.euclidean.products import (
    STRIP,
    QuantisedCentroids,
    Rows,
    quantise_centroids,
    quantise_rows,
)
from tsclust.metrics.euclidean.projection import Projection
from tsclust.parallel.block import Block
from tsclust.simd.lanes import aligned

WIDTHS = (STRIP, 2 * STRIP, 4 * STRIP)  # A sketch has one of these widths.
MOST_SPANNED = 192  # The directions are found from at most this many centroids.
TRIAL_ROWS = 96
RUN = 1024  # This many rows are sketched at a time.
SKEW = 1e-9  # The directions may miss being orthonormal by this much.
LEAST_CYCLES = 2e7  # Sketches are tried only if an estimate of all rows takes this long.
ROWS_A_CLUSTER = 30  # Fewer would not repay sketching the centroids in every iteration.
MOST_UNPROVEN = 0.3
BUSY = 0.2  # While this fraction of the rows is due, the fit has enough iterations left to repay a pass.
LONGEST_WAIT = 16  # At most this many assignments pass between two trials.
_NO_INTEGERS = np.empty((0, 0), np.int16)


def _dots(first: Array, second: Array) -> Array:
    """Return `first @ second.T` without BLAS, whose threads would compete with the other ranks."""
    return np.einsum("ij,kj->ik", first, second)


def _lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _spanning(vectors: Array, most: int) -> Array:
    """Return at most `most` orthonormal rows that span the vectors, by Gram-Schmidt with pivoting."""
    residuals = vectors / _lengths(vectors).max()
    directions = np.empty((min(most, len(vectors)), vectors.shape[1]))
    for count, direction in enumerate(directions):
        if (lengths := _lengths(residuals)).max() < 1e-5:
            return directions[:count]
        direction[:] = residuals[lengths.argmax()] / lengths.max()
        residuals -= _dots(residuals, direction[None]) * direction
    return directions


def _directions(centred: Array, most: int) -> Array:
    """Return orthonormal rows near the centroids' principal components, by a step of subspace iteration."""
    spanned = centred / np.abs(centred).max()
    directions = _spanning(spanned, most)
    if len(directions) == most < len(spanned):
        directions = _spanning(np.einsum("ij,jk->ik", _dots(directions, spanned), spanned), most)
    return directions


class Sketched(NamedTuple):
    """The quantised sketches of the rows and of the centroids, for one assignment."""

    integers: Array  # the rows' sketches
    centroids: QuantisedCentroids


class _CentroidSketches(NamedTuple):
    centroids: Array
    projection: Projection
    sketches: Array


class Sketcher:
    """Decides when a block's rows are worth sketching, and keeps the sketches."""

    def __init__(self, block: Block, origin: Array, norms: Array) -> None:
        self._block = block
        self._origin = origin
        self._norms = norms
        self._projection: Projection | None = None
        self._integers = _NO_INTEGERS
        self._dense = Dense(block.grid.pool)
        self._last: _CentroidSketches | None = None
        self._wait = 2  # The first assignment may be the only one, and has no use for sketches.
        self._patience = 1  # The wait doubles after each trial.
        self.due = self.unproven = 0  # The caller counts these rows in each assignment.

    @property
    def width(self) -> int:
        """The numbers in a sketch, or zero while there are no sketches."""
        return self._integers.shape[1]

    def advance(
        self, centroids: Array, quantised: QuantisedCentroids, spare_row_bytes: float
    ) -> Sketched | None:
        """Return the sketches for the next assignment, or None if there are none.

        `quantised` holds the same (k, width) centroids, with all their columns. They must not change later.
        """
        is_wanted = self.due > BUSY * self._block.count and self.unproven > 2 * MOST_UNPROVEN * self.due
        self._wait -= 1
        self.due = self.unproven = 0
        if 2 * self._integers.shape[1] > spare_row_bytes:  # The gaps of more clusters have taken their room.
            self._projection, self._integers = None, _NO_INTEGERS
        if is_wanted and self._wait <= 0:
            self._wait = self._patience = min(2 * self._patience, LONGEST_WAIT)
            self._renew(centroids, spare_row_bytes)
        if self._projection is None:
            return None
        width = self._projection.width
        sketches = self._centroid_sketches(centroids, self._projection)
        own = quantise_centroids(sketches, np.zeros(width), range(width), 0.0, quantised.unit)
        residuals = (sketches[:, -1] / quantised.unit).astype(np.float32)
        return (
            Sketched(self._integers, own._replace(residuals=residuals))
            if own.unit == quantised.unit
            else None
        )

    def _centroid_sketches(self, centroids: Array, projection: Projection) -> Array:
        """Return the centroids' sketches, of which only those of the centroids that moved are new."""
        last = self._last
        if last and last.projection is projection and last.centroids.shape == centroids.shape:
            moved, sketches = (centroids != last.centroids).any(axis=1), last.sketches
            sketches[moved] = projection.sketches(centroids[moved])
        else:
            sketches = projection.sketches(centroids)
        self._last = _CentroidSketches(centroids=centroids, projection=projection, sketches=sketches)
        return sketches

    def _renew(self, centroids: Array, spare_row_bytes: float) -> None:
        """Keep the directions if they still prove most labels, or else seek the fewest new ones that do."""
        block, k = self._block, len(centroids)
        if (
            k < 2
            or block.count < ROWS_A_CLUSTER * k
            or block.count * block.width * (k + 40) < 64 * LEAST_CYCLES
        ):
            return
        trial = block.take(np.linspace(0, block.count - 1, TRIAL_ROWS).astype(np.int64))
        if self._projection and self._proves(trial, centroids, self._projection):
            return
        self._projection, self._integers = None, _NO_INTEGERS
        centred = centroids[:: -(-k // MOST_SPANNED)] - self._origin
        for width in WIDTHS:
            if 4 * width > block.width or 2 * width > spare_row_bytes or not centred.any():
                return
            directions = _directions(centred, width - 1)
            skew = np.abs(_dots(directions, directions) - np.eye(len(directions))).sum(axis=0).max()
            projection = Projection(self._origin, directions, width)
            if skew < SKEW and self._proves(trial, centroids, projection):
                self._projection, self._integers = projection, self._sketch_rows(projection)
                return
            if len(directions) < width - 1:
                return

    def _proves(self, trial: Array, centroids: Array, projection: Projection) -> bool:
        """Return whether these directions would prove most labels of the trial's rows."""
        costs = np.empty((len(centroids), len(trial)))
        self._dense.costs(trial, centroids, None, 0, costs)
        residuals, centroid_residuals = (projection.sketches(each)[:, -1] for each in (trial, centroids))
        margins = 2 * centroid_residuals[:, None] * residuals
        nearest = costs.argmin(axis=0), np.arange(len(trial))
        rivals = np.count_nonzero(costs - margins <= costs[nearest] + margins[nearest], axis=0)
        return bool(np.mean(rivals > 1) < MOST_UNPROVEN)

    def _sketch_rows(self, projection: Projection) -> Array:
        """Return the quantised sketches of all the block's rows, as (rows, width) int16."""
        block, width = self._block, projection.width
        integers = aligned((block.count, width), np.int16)
        zeros = np.zeros(width)
        for held, values in block.chunks():

            def work(_: int, start: int, stop: int) -> None:
                for part in (slice(row, min(row + RUN, stop)) for row in range(start, stop, RUN)):
                    sketches, norms = projection.sketches(values[part]), self._norms[held][part]
                    rows = Rows(values=sketches, norms=norms, origin=zeros, integers=integers[held][part])
                    quantise_rows(rows, 0, len(norms))

            block.grid.pool.spread(work, len(values), block.width * width / 16, STRIP)
        return integers
