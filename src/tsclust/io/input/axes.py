"""Presents an array with axes in any order as (sample, time, channel)."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.array_file import ArrayFile, Box

ROLES = ("sample", "time", "channel")
MAP_AXES = frozenset({"lat", "latitude", "lon", "longitude", "rlat", "rlon", "x", "y"})
PAGE_VALUES = 2**14  # this many neighbouring values take about as long to read as one


class Axes:
    """The axes of a file's array, as (sample, time, channel).

    Several sample axes count as one, on which the last of them runs fastest. With none, there is one sample.
    The file is read in whole chunks or pages, each of which spans `grain_rows` samples and `grain_steps`
    steps. `is_plain` says that the values are stored in the order in which they are presented.
    """

    def __init__(self, file: ArrayFile, given: Sequence[str] | None, has_periods: bool = False) -> None:
        self._file = file
        known = given or _evident_roles(file, has_periods)
        self.roles = list(known or ROLES[: len(file.shape)])
        _check_roles(file, self.roles, is_given=known is not None)
        self._order = [axis for role in ROLES for axis in self.of(role)]
        self.sample_shape = tuple(file.shape[axis] for axis in self.of("sample"))
        self.shape = tuple(math.prod(file.shape[axis] for axis in self.of(role)) for role in ROLES)
        self.is_plain = (
            len(self.sample_shape) == 1 and self._order == sorted(self._order) and not file.is_transposed
        )
        grain = file.chunk or _page(file)
        sides = [grain[axis] for axis in self.of("sample")] or [1]
        first = next((place for place, side in enumerate(sides) if side > 1), len(sides) - 1)
        self.grain_rows = sides[first] * math.prod(self.sample_shape[first + 1 :])
        self.grain_steps = math.prod(grain[axis] for axis in self.of("time"))

    def of(self, role: str) -> list[int]:
        """Return the axes of the file that have this role."""
        return [axis for axis, given in enumerate(self.roles) if given == role]

    def read(self, rows: slice, steps: slice, channels: slice, dtype: np.dtype[Any]) -> Array:
        """Return the values as (rows, steps, channels), not always contiguous."""
        others = [side for role, side in (("time", steps), ("channel", channels)) if role in self.roles]
        shape = (-1, steps.stop - steps.start, channels.stop - channels.start)
        parts = []
        for box in _boxes(rows.start, rows.stop, self.sample_shape) if self.sample_shape else [()]:
            sides = dict(zip(self._order, (*box, *others), strict=True))
            part = self._file.read(tuple(sides[axis] for axis in sorted(sides)), dtype)
            parts.append(part.transpose(self._order).reshape(shape))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _evident_roles(file: ArrayFile, has_periods: bool) -> list[str] | None:
    """Return the roles of one long series, or of a map over time. For any other array, return None."""
    if len(file.shape) == 1:
        return ["time"] if has_periods or file.time_axis == 0 else None
    others = [axis for axis, side in enumerate(file.shape) if axis != file.time_axis and side > 1]
    names = [(file.coordinate(axis) or "").rpartition("/")[2].lower() for axis in others]
    if file.time_axis in (None, 1) or not names or not MAP_AXES.issuperset(names):
        return None
    return ["time" if axis == file.time_axis else "sample" for axis in range(len(file.shape))]


def _check_roles(file: ArrayFile, roles: list[str], is_given: bool) -> None:
    axis_count = len(file.shape)
    described = f"{file.description} in {file.path} has shape {file.shape}"
    if not is_given and file.time_axis not in (None, 1):
        problem = f" is needed: {described}, and its axis {file.time_axis} is time. Give each axis its role"
    elif len(roles) != axis_count or roles == ["channel"] or max(map(roles.count, ROLES[1:])) > 1:
        problem = (
            f": {described}. Give each of its {axis_count} axes a role: "
            "any number are sample, and at most one each is time and channel"
        )
    else:
        return
    time_axis = axis_count - 1 if file.time_axis is None else file.time_axis
    likely = ["time" if axis == time_axis and axis_count > 1 else "sample" for axis in range(axis_count)]
    raise UserError(Key("input.axes"), f"{problem}, as in ", Remedy({"input.axes": likely}), ".")


def _page(file: ArrayFile) -> tuple[int, ...]:
    """Return the shape of some values that lie together in an array without chunks."""
    order = 1 if file.is_transposed else -1
    fastest_first = file.shape[::order]
    sides = (
        min(side, max(PAGE_VALUES // math.prod(fastest_first[:axis]), 1))
        for axis, side in enumerate(fastest_first)
    )
    return tuple(sides)[::order]


def _boxes(start: int, stop: int, shape: tuple[int, ...]) -> Iterator[Box]:
    """Yield the few boxes that make up a run of the flattened positions of an array."""
    plane = math.prod(shape[1:])
    while start < stop:
        first, offset = divmod(start, plane)
        if not offset and (whole := (stop - start) // plane):
            yield slice(first, first + whole), *(slice(0, side) for side in shape[1:])
            start += whole * plane
        else:
            end = min(stop, (first + 1) * plane)
            for box in _boxes(offset, end - first * plane, shape[1:]):
                yield slice(first, first + 1), *box
            start = end
