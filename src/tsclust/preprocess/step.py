"""Defines a preprocessing step, and what it may measure while it is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from tsclust.arrays import Array
from tsclust.preprocess.moments import Moments


class StepInput(Protocol):
    """The kept samples of all ranks, after the steps before this one. Measurements leave NaN out."""

    @property
    def dtype(self) -> np.dtype:
        """The type of the values."""

    @property
    def width(self) -> int:
        """The number of columns: time steps x channels."""

    @property
    def attribute_count(self) -> int:
        """The number of columns or, if the metric warps time, of channels."""

    def after(self, *steps: "Step") -> "StepInput":
        """Return the same samples after some further steps."""

    def moments(self, powers: int) -> Moments:
        """Return each column's extremes and its first `powers` moments, in one pass. Collective."""

    def quantiles(self, tail: float, groups: int) -> Array:
        """Return the quantiles at `tail`, 0.5 and 1 - `tail`, as (3, groups). Collective.

        Column j belongs to the group j mod `groups`.
        """


@dataclass(frozen=True, eq=False)
class Step:
    """A function of each sample by itself. What it has measured are array fields, which a result stores."""

    # Whether each column of the output depends on the same column of the input alone.
    is_by_column: ClassVar[bool] = False
    # Whether `invert` gives back the very input, but for rounding.
    is_lossless: ClassVar[bool] = False
    # The units of the output, if no `invert` can lead back to those of the input.
    units: ClassVar[str | None] = None

    def fit(self, samples: StepInput) -> Self:
        """Return this step with all that it needs measured. Collective."""
        return self

    def apply(self, values: Array) -> Array:
        """Return contiguous (rows, steps x channels) values changed, in their type. The argument is kept."""
        raise NotImplementedError

    def invert(self, centroids: Array) -> Array:
        """Return (k, steps x channels) centroids in the units that this step was given."""
        return centroids

    def shape_after(self, length: int, channels: int) -> tuple[int, int]:
        """Return the time steps and the channels of a sample that leaves this step."""
        return length, channels

    def arrays(self) -> dict[str, Array]:
        """Return the array fields by name."""
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in named.items() if isinstance(value, np.ndarray)}

    def on_columns(self, columns: slice) -> Self:
        """Return a step that `is_by_column` for rows that hold only some of the columns."""
        return replace(self, **{name: array[columns] for name, array in self.arrays().items()})


def apply_steps(steps: Iterable[Step], values: Array) -> Array:
    """Return (rows, steps x channels) values after each of the steps in turn."""
    values = np.ascontiguousarray(values)
    for step in steps:
        values = step.apply(values)
    return values


def shape_after(steps: Iterable[Step], length: int, channels: int) -> tuple[int, int]:
    """Return the time steps and the channels of a sample after all the steps."""
    for step in steps:
        length, channels = step.shape_after(length, channels)
    return length, channels


def for_each_column(by_attribute: Array, width: int) -> Array:
    """Repeat an entry for each attribute, which may be a whole channel, to one for each column."""
    return np.tile(by_attribute, width // len(by_attribute))
