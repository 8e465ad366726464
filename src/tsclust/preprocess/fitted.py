"""A preprocessing: the user's choices, what was measured for them, and the list of steps that they make."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Part, Remedy, UserError
from tsclust.preprocess.filling import Fill, FillInZScores, Interpolate
from tsclust.preprocess.scaling import Clip, Scale
from tsclust.preprocess.series import Derivative, Resample, ZScore
from tsclust.preprocess.step import Step, apply_steps, for_each_column
from tsclust.preprocess.transforms import CODES, NONE, Transform, TransformByAttribute
from tsclust.preprocess.uneven import InterpolateInTime, ResampleInTime
from tsclust.settings import PreprocessSettings
from tsclust.settings.preprocess import fraction_of

BY_ATTRIBUTE = "by attribute"  # the `transform` of a preprocessing that has `transforms`
SWAYED_SCALES = ("standard", "minmax", "global")  # A single outlier can decide these.


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """A result stores these fields under their names. Methods take (rows, steps x channels) values.

    Under a metric that `warps` time, series may differ in length, and an attribute is a channel; otherwise
    it is a column. `means` and `medians` have an entry for each column of the input, and the other arrays one
    for each attribute. A step's arrays have the same names here as in the step.
    """

    channels: int = 1
    warps: bool = False
    missing: str = "error"
    length: int | None = None
    transform: str = "none"
    scale: str = "none"
    edges: str = "auto"
    max_missing: float | None = None
    counts_ends: bool = False  # whether `max_missing` counts the steps after a shorter series' end
    clip: float | None = None
    fills_zscores: bool = False  # whether `means` or `medians` are z-scores
    transforms: Array | None = None
    weights: Array | None = None
    is_category: Array | None = None  # marks the attributes of 0 and 1 that are levels of a category
    step_times: Array | None = None  # of the input's time steps, if those are unevenly spaced

    means: Array | None = None
    medians: Array | None = None
    floors: Array | None = None
    ceilings: Array | None = None
    offsets: Array | None = None
    spreads: Array | None = None

    @classmethod
    def planned(
        cls, settings: PreprocessSettings, channels: int, *, warps: bool = False, ignores_scale: bool = False
    ) -> Self:
        """Return the preprocessing that the settings ask for, before `prepare` fits it.

        A metric `ignores_scale` if it takes z-scores itself. The caller adds `transforms` and `weights`,
        which the settings give by name.
        """
        takes_zscores = ignores_scale or settings.scale == "zscore"
        return cls(
            channels=channels,
            warps=warps,
            missing=settings.missing,
            length=settings.length,
            transform=settings.transform if isinstance(settings.transform, str) else BY_ATTRIBUTE,
            scale=settings.scale or "none",
            edges=settings.edges,
            max_missing=fraction_of(settings.max_missing),
            clip=fraction_of(settings.clip) or None,
            fills_zscores=takes_zscores and settings.missing in ("mean", "median"),
        )

    @classmethod
    def slopes(cls, channels: int) -> Self:
        """Return the preprocessing that only takes the derivative."""
        return cls(channels=channels, transform="derivative")

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The steps in their order. The last is always the scaling, which may do nothing."""
        is_zscored = self.scale == "zscore"
        steps = (
            self._filling,
            self._resampling,
            self._function,
            Derivative(self.channels, levels_lines=is_zscored) if self.transform == "derivative" else None,
            Clip(self.clip, floors=self.floors, ceilings=self.ceilings, is_category=self.is_category)
            if self.clip
            else None,
            ZScore(self.channels) if is_zscored else None,
            self._scaling,
        )
        return tuple(step for step in steps if step is not None)

    @property
    def _resampling(self) -> Step | None:
        if self.length and self.step_times is not None:
            return ResampleInTime(self.channels, self.length, self.step_times)
        return Resample(self.channels, self.length) if self.length else None

    @property
    def _filling(self) -> Step | None:
        if self.missing == "interpolate" and self.step_times is not None:
            return InterpolateInTime(self.channels, self.takes_any_length, self.step_times)
        if self.missing == "interpolate":
            return Interpolate(self.channels, self.takes_any_length)
        if self.missing not in ("mean", "median"):
            return None
        fill = Fill(self.missing, self.channels, self.takes_any_length, self.means, self.medians)
        return FillInZScores(**vars(fill), transform=self._function) if self.fills_zscores else fill

    @property
    def _function(self) -> Step | None:
        if self.transforms is not None:
            return TransformByAttribute(self.transforms)
        code = CODES.get(self.transform, NONE)
        return None if code == NONE else Transform(code)

    @cached_property
    def _scaling(self) -> Scale:
        method = "none" if self.scale == "zscore" else self.scale
        return Scale(
            method,
            offsets=self.offsets,
            spreads=self.spreads,
            weights=self.weights,
            is_category=self.is_category,
        )

    @property
    def takes_any_length(self) -> bool:
        """Whether NaN in every channel up to the end of a row marks a shorter series, not a gap."""
        return self.warps or self.length is not None

    @property
    def changes_values(self) -> bool:
        """Whether it changes a sample that has no gap."""
        is_plain = (
            self.transform == self.scale == "none" and self.weights is None and self.is_category is None
        )
        return not is_plain or self.length is not None or self.clip is not None

    @property
    def is_swayed_by_outliers(self) -> bool:
        """Whether it measures means, variances or extremes, which a single sample can move at will."""
        weighs_levels = self.is_category is not None and self.scale == "none"
        return (
            self.scale in SWAYED_SCALES
            or weighs_levels
            or (self.missing == "mean" and not self.fills_zscores)
        )

    @property
    def is_lossless(self) -> bool:
        """Whether `restored` gives back a sample that had no gap, but for rounding."""
        keeps_every_attribute = self.weights is None or bool(self.weights.all())
        return keeps_every_attribute and all(step.is_lossless for step in self.with_missing("error").steps)

    @property
    def units(self) -> str:
        """The units of `restored` centroids: `input`, `slopes` or `z-scores`."""
        return next((step.units for step in reversed(self.steps) if step.units), "input")

    def supports_missing(self, missing: str) -> bool:
        """Return whether the fit measured what this choice of `preprocess.missing` needs."""
        measured = {"mean": self.means, "median": self.medians}
        return missing not in measured or measured[missing] is not None

    def with_missing(self, missing: str) -> Self:
        """Return this preprocessing with another treatment of gaps, for which it `supports_missing`."""
        return replace(self, missing=missing)

    def function_codes(self, width: int) -> Array:
        """Return the code of the function, such as `LOG1P`, that each of `width` columns undergoes."""
        if self.transforms is None:
            return np.full(width, CODES.get(self.transform, NONE))
        return for_each_column(self.transforms, width)

    def apply(self, values: Array) -> Array:
        """Return rows that passed `screen` after every step."""
        return apply_steps(self.steps, values)

    def filled(self, values: Array) -> Array:
        """Return rows with their gaps filled and nothing else changed."""
        return apply_steps([] if self._filling is None else [self._filling], values)

    def restored(self, centroids: Array) -> Array:
        """Return centroids with the steps undone, from the last as far back as they can be: see `units`."""
        for step in reversed(self.steps):
            if step.units:
                break
            centroids = step.invert(centroids)
        return centroids

    def adopted(self, centroids: Array, earlier: "Preprocessing", columns: Array) -> Array:
        """Return some `columns` of an `earlier` preprocessing's centroids as this one would give them."""
        if earlier.weights is not None:  # an attribute that it ignored starts at its offset
            earlier = replace(earlier, weights=np.where(earlier.weights > 0, earlier.weights, 1))
        width = centroids.shape[1]
        differs_only_in_scaling = (
            earlier.units == self.units
            and (earlier.transform == "derivative") == (self.transform == "derivative")
            and np.array_equal(earlier.function_codes(width)[columns], self.function_codes(len(columns)))
        )
        if differs_only_in_scaling:
            earlier_terms = np.array(earlier._scaling.terms(width))[:, columns]
            if np.array_equal(earlier_terms, self._scaling.terms(len(columns))):
                return centroids[:, columns]  # to the bit
            return self._scaling.apply(earlier._scaling.invert(centroids).take(columns, axis=1))
        if earlier.units != "input":
            raise _cannot_be_undone(earlier)
        restored = earlier.restored(centroids).take(columns, axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            return replace(self, missing="error", length=None).apply(restored)


def _cannot_be_undone(earlier: Preprocessing) -> UserError:
    repeated: tuple[Part, ...] = (Key("preprocess.transform"), " and ", Key("preprocess.scale"))
    if earlier.transform != BY_ATTRIBUTE:
        repeated = (Remedy({"preprocess.transform": earlier.transform, "preprocess.scale": earlier.scale}),)
    return UserError(
        Key("cluster.init"),
        f" holds centroids in {earlier.units}, which cannot be undone. Repeat that run's ",
        *repeated,
        ", or seed anew with ",
        Remedy({"cluster.init": "k-means++"}),
        ".",
    )
