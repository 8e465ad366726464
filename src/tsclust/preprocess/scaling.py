"""The steps that measure each attribute over all samples: clipping (winsorising), scaling and weighting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.rounding import is_constant
from tsclust.preprocess.step import Step, StepInput, for_each_column
from tsclust.simd.jit import kernel

# The standard deviation of a scaled number. The quartiles of a Gaussian are 1.349 of them apart.
KNOWN_DEVIATIONS = {"standard": 1.0, "robust": 1 / 1.349}
LONG_RUN = 1024  # values, beside which the start of a vector loop costs little


@kernel
def _scale(values: Array, offsets: Array, spreads: Array, factors: Array, changed: Array) -> None:
    """Scale flat values, in runs as long as `offsets`. Division is slow, so `spreads` may be empty."""
    for start in range(0, len(values), len(offsets)):
        given, scaled = values[start : start + len(offsets)], changed[start:]
        for index in range(len(given)):
            value = given[index] - offsets[index]
            scaled[index] = (value / spreads[index] if len(spreads) else value) * factors[index]


@dataclass(frozen=True, eq=False)
class Clip(Step):
    """Brings each attribute within its quantiles at `tail` and 1 - `tail`: `floors` and `ceilings`."""

    tail: float
    floors: Array | None = None
    ceilings: Array | None = None
    is_category: Array | None = None  # marks the attributes of 0 and 1, which are never clipped

    is_by_column = True

    def fit(self, samples: StepInput) -> Self:
        floors, _, ceilings = samples.quantiles(self.tail, samples.attribute_count)
        if self.is_category is not None:
            floors, ceilings = np.where(self.is_category, 0, floors), np.where(self.is_category, 1, ceilings)
        return replace(self, floors=floors, ceilings=ceilings)

    def apply(self, values: Array) -> Array:
        assert self.floors is not None and self.ceilings is not None
        floors = for_each_column(self.floors, values.shape[1]).astype(values.dtype)
        ceilings = for_each_column(self.ceilings, values.shape[1]).astype(values.dtype)
        return values.clip(floors, ceilings)


class Terms(NamedTuple):
    """A value becomes (value - offset) / spread x factor. Each field has an entry for each column."""

    offsets: Array
    spreads: Array
    factors: Array


@dataclass(frozen=True, eq=False)
class Scale(Step):
    """Scales the attributes by a `method`, then multiplies them by the square roots of their `weights`.

    The two are one step so that a value is rounded to its type once. Arrays have an entry for each attribute.
    An attribute that `is_category` is only multiplied, so that two levels lie two standard deviations of a
    typical scaled number apart.
    """

    method: str = "none"
    offsets: Array | None = None
    spreads: Array | None = None
    weights: Array | None = None
    is_category: Array | None = None

    is_by_column = True
    is_lossless = True

    def fit(self, samples: StepInput) -> Self:
        measured = self._measured(samples)
        if self.is_category is None:
            return measured
        offsets, spreads, _ = measured.terms(samples.width)
        deviation = KNOWN_DEVIATIONS.get(self.method)
        if deviation is None:
            moments = samples.moments(2)
            is_varying = ~(self.is_category | is_constant(moments.least, moments.greatest, samples.dtype))
            deviations = (np.sqrt(moments.variances) / spreads)[is_varying]
            deviation = float(np.median(deviations)) if len(deviations) else 1.0
        # Two levels differ in two attributes.
        spreads = np.where(self.is_category, 1 / (np.sqrt(2) * deviation), spreads)
        return replace(self, offsets=np.where(self.is_category, 0, offsets), spreads=spreads)

    def _measured(self, samples: StepInput) -> Self:
        if self.method == "none":
            return self
        count = samples.attribute_count
        if self.method == "robust":
            lower, offsets, upper = samples.quantiles(0.25, count)
            spreads = upper - lower
            least, greatest = offsets - spreads, offsets + spreads  # the quartiles span about half the range
        elif self.method == "standard":
            moments = samples.moments(2).pooled(count)
            least, greatest = moments.least, moments.greatest
            offsets, spreads = moments.means, np.sqrt(moments.variances)
        else:
            moments = samples.moments(0).pooled(1 if self.method == "global" else count)
            least, greatest = moments.least, moments.greatest
            offsets, spreads = least, greatest - least
        # The noise of large values is large itself, so it is divided by their magnitude.
        is_noise = is_constant(least, greatest, samples.dtype)
        spreads = np.where(is_noise, np.abs(greatest).clip(min=1), spreads)
        spreads = np.where((least < greatest) & (spreads > 0), spreads, 1)
        return replace(self, offsets=np.resize(offsets, count), spreads=np.resize(spreads, count))

    def apply(self, values: Array) -> Array:
        if self.offsets is None and self.weights is None:
            return values
        changed = np.empty(values.size, values.dtype)
        _scale(values.ravel(), *self._kernel_terms, changed)
        return changed.reshape(values.shape)

    def invert(self, centroids: Array) -> Array:
        """Return the centroids unscaled. An attribute of weight zero has left no trace, and is NaN."""
        offsets, spreads, factors = self.terms(centroids.shape[1])
        restored = centroids / np.where(factors > 0, factors, np.nan)
        restored *= spreads
        restored += offsets
        return restored

    def terms(self, width: int) -> Terms:
        """Return the terms for rows of `width` columns."""
        return Terms(
            offsets=np.zeros(width) if self.offsets is None else for_each_column(self.offsets, width),
            spreads=np.ones(width) if self.spreads is None else for_each_column(self.spreads, width),
            factors=np.ones(width) if self.weights is None else for_each_column(np.sqrt(self.weights), width),
        )

    @cached_property
    def _kernel_terms(self) -> Terms:
        """The terms, repeated to about `LONG_RUN` values."""
        count = max(len(array) for array in self.arrays().values())
        terms = self.terms(count * max(1, LONG_RUN // count))
        return terms._replace(spreads=np.empty(0)) if self.spreads is None else terms
