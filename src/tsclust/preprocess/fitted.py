"""A fitted preprocessing: a pure function of each sample, and its inverse for centroids."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.preprocess import gaps, series
from tsclust.simd.jit import kernel

LONG_RUN = 1024  # values, beside which the start of a vector loop costs little


@kernel
def _scale(values: Array, offsets: Array, spreads: Array, factors: Array, changed: Array) -> None:
    """Flat values, in runs as long as the terms. Division is slow, so `spreads` may be empty."""
    for start in range(0, len(values), len(offsets)):
        given, scaled = values[start : start + len(offsets)], changed[start:]
        for index in range(len(given)):
            value = given[index] - offsets[index]
            scaled[index] = (value / spreads[index] if len(spreads) else value) * factors[index]


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The settings, and what was measured for them. Methods take (rows, steps x channels), and keep the type.

    Under a metric that `warps` time, series may differ in length, and an attribute is a channel; otherwise
    it is a column. `offsets`, `spreads` and `weights` have an entry an attribute, and `means` one a column.
    """

    channels: int = 1
    warps: bool = False
    missing: str = "error"
    length: int | None = None
    transform: str = "none"
    scale: str = "none"
    means: Array | None = None
    offsets: Array | None = None
    spreads: Array | None = None
    weights: Array | None = None

    @property
    def takes_any_length(self) -> bool:
        """Whether NaN in every channel up to the end of a row marks a shorter series, not a gap."""
        return self.warps or self.length is not None

    @property
    def changes_values(self) -> bool:
        """Other than by filling gaps."""
        return (self.length, self.transform, self.scale) != (None, "none", "none") or self.weights is not None

    @property
    def units(self) -> str:
        """Those of `restored` centroids."""
        if self.scale == "zscore":
            return "z-scores"
        return "slopes" if self.transform == "derivative" else "input"

    def apply(self, values: Array) -> Array:
        """Every step, for rows that passed `screen`."""
        return self.scaled(self.shaped(values))

    def shaped(self, values: Array) -> Array:
        """The steps before the attributes are scaled and weighted."""
        values = np.ascontiguousarray(values)
        if self.missing == "mean" and self.means is not None:
            values = gaps.filled(values, self.channels, self.means, self.takes_any_length)
        if self.missing == "interpolate":
            values = gaps.interpolated(values, self.channels)
        if self.length is not None:
            values = series.resampled(values, self.channels, self.length)
        if self.transform == "log1p":
            values = np.log1p(values)
        if self.transform == "derivative":
            values = series.differentiated(values, self.channels)
        return series.zscored(values, self.channels) if self.scale == "zscore" else values

    def scaled(self, values: Array) -> Array:
        if self.offsets is None and self.weights is None:
            return values
        _scale(values.ravel(), *self._run, changed := np.empty(values.size, values.dtype))
        return changed.reshape(values.shape)

    def unscaled(self, centroids: Array) -> Array:
        """The inverse of `scaled`. An attribute of weight zero has left no trace, and is NaN."""
        offsets, spreads, factors = self._terms(centroids.shape[1])
        return centroids / np.where(factors > 0, factors, np.nan) * spreads + offsets

    def restored(self, centroids: Array) -> Array:
        """Centroids with every step undone that can be: see `units`."""
        centroids = self.unscaled(centroids)
        return np.expm1(centroids) if self.transform == "log1p" and self.units == "input" else centroids

    def adopted(self, centroids: Array, earlier: "Preprocessing", columns: Array) -> Array:
        """Some `columns` of centroids that an `earlier` preprocessing gave, as this one would give them."""
        if earlier.weights is not None:  # an attribute that it ignored starts at its offset
            earlier = replace(earlier, weights=np.where(earlier.weights > 0, earlier.weights, 1))
        kinds = [(each.transform, each.scale == "zscore") for each in (earlier, self)]
        if kinds[0] == kinds[1]:
            before = [terms[columns] for terms in earlier._terms(centroids.shape[1])]
            if np.array_equal(before, self._terms(len(columns))):
                return centroids[:, columns]  # to the bit
            centroids = earlier.unscaled(centroids).take(columns, axis=1)
        elif earlier.units == "input":
            centroids = earlier.restored(centroids).take(columns, axis=1)
            with np.errstate(invalid="ignore", divide="ignore"):
                centroids = replace(self, missing="error", length=None).shaped(centroids)
        else:
            raise UserError(
                f"cluster.init holds centroids in {earlier.units}, which cannot be undone. Repeat that run's "
                f"preprocess.transform={earlier.transform} and preprocess.scale={earlier.scale}, "
                "or seed anew."
            )
        return self.scaled(centroids)

    def _terms(self, width: int) -> list[Array]:
        """Each column's offset, spread and factor."""
        factors = None if self.weights is None else np.sqrt(self.weights)
        return [
            np.full(width, neutral) if given is None else np.tile(given, width // len(given))
            for given, neutral in ((self.offsets, 0.0), (self.spreads, 1.0), (factors, 1.0))
        ]

    @cached_property
    def _run(self) -> tuple[Array, Array, Array]:
        """The terms of whole rounds of the attributes."""
        attributes = max(len(given) for given in (self.offsets, self.weights) if given is not None)
        offsets, spreads, factors = self._terms(attributes * max(1, LONG_RUN // attributes))
        return offsets, spreads[:0] if self.spreads is None else spreads, factors
