"""A fitted preprocessing: a pure function of each sample, and its inverse for centroids."""

from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.preprocess import series as steps
from tsclust.compiled.jit import kernel
from tsclust.errors import UserError


@kernel
def _scale(values: Array, offsets: Array, spreads: Array, factors: Array, changed: Array) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            changed[row, column] = (values[row, column] - offsets[column]) / spreads[column] * factors[column]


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
        if self.missing == "mean" and self.means is not None:
            values = self._filled(values, self.means)
        rows, length = len(values), values.shape[1] // self.channels
        series = _turned(values.reshape(rows, length, self.channels)).reshape(-1, length)
        if self.missing == "interpolate":
            series = steps.interpolated(series)
        if self.length is not None:
            series, length = steps.resampled(series, self.length), self.length
        if self.transform != "none":
            series = np.log1p(series) if self.transform == "log1p" else steps.differentiated(series)
        if self.scale == "zscore":
            series = steps.zscored(series)
        return _turned(series.reshape(rows, self.channels, length)).reshape(rows, length * self.channels)

    def scaled(self, values: Array) -> Array:
        if self.offsets is None and self.weights is None:
            return values
        offsets, spreads, factors = self._terms(values.shape[1])
        _scale(values, offsets, spreads, factors, changed := np.empty_like(values))
        return changed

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

    def _filled(self, values: Array, means: Array) -> Array:
        """A step past the fitted ones takes the means of the last."""
        if not len(rows := steps.glance(values)[0]):
            return values
        missing, filled = np.isnan(values[rows]).reshape(len(rows), -1, self.channels), values.copy()
        positions, means = np.arange(missing.shape[1]), means.reshape(-1, self.channels)
        if self.takes_any_length:
            missing &= (positions < lengths_of(missing)[:, None])[:, :, None]
        means = means.take(positions, axis=0, mode="clip").astype(values.dtype)
        filled[rows] = np.where(missing.reshape(len(rows), -1), means.ravel(), values[rows])
        return filled


def _turned(values: Array) -> Array:
    """The last two axes swapped. With one channel, that moves nothing."""
    return np.ascontiguousarray(values.transpose(0, 2, 1))


def lengths_of(missing: Array) -> Array:
    """The steps up to each row's last value, given where (rows, steps, channels) is NaN."""
    is_blank: Array = missing[:, :, 0] if missing.shape[2] == 1 else np.logical_and.reduce(missing, axis=2)
    lengths = np.full(len(missing), missing.shape[1])
    shorter = is_blank[is_blank[:, -1]]
    lengths[is_blank[:, -1]] -= np.where(
        shorter.all(axis=1), missing.shape[1], shorter[:, ::-1].argmin(axis=1)
    )
    return lengths
