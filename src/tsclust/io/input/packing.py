"""Turns stored numbers into values and gaps, by netCDF's attribute conventions.

The rules are those of the netCDF Users Guide ("Attribute Conventions") as netCDF4-python applies them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.variables import Variable, text_attribute

GAP_ATTRIBUTES = ("_FillValue", "missing_value", "valid_range", "valid_min", "valid_max")
# What netCDF stores where nothing was written, by type. Any byte may be a value, so bytes have no entry.
DEFAULT_FILLS = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}
STEP_TOLERANCE = 0.05  # of one packed step: how near a user's gap value must be to a value that can occur


def float_type(stored: np.dtype[Any]) -> np.dtype[Any]:
    """Return float32 if that holds every value of the stored type exactly, and float64 otherwise."""
    return np.dtype(np.float32 if np.can_cast(stored, np.float32) else np.float64)


@dataclass(frozen=True)
class Packing:
    """A value is `stored * scale + offset`, unless the stored number is among `marks` or out of range."""

    stored_type: np.dtype[Any]  # unsigned, if an attribute says so
    is_unsigned: bool = False  # the file declares a signed type for those numbers
    marks: tuple[Any, ...] = ()
    valid_min: Any = None
    valid_max: Any = None
    scale: Any = None
    offset: Any = None
    gap_values: tuple[float, ...] = ()  # the user's, which are compared with the unpacked values
    ignored: tuple[str, ...] = ()  # attributes with numbers that the stored type cannot hold

    @property
    def is_scaled(self) -> bool:
        return self.scale is not None or self.offset is not None

    @property
    def changes_values(self) -> bool:
        has_range = self.valid_min is not None or self.valid_max is not None
        return bool(self.is_scaled or self.is_unsigned or self.marks or self.gap_values or has_range)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the unpacked values."""
        factors = [factor.dtype for factor in (self.scale, self.offset) if factor is not None]
        return float_type(np.result_type(float_type(self.stored_type), *factors))

    def with_gap_values(self, numbers: Sequence[float]) -> "Packing":
        """Return this packing with further values that mean a gap. They are values after unpacking."""
        if self.stored_type.kind not in "iu" or not self.is_scaled:
            return replace(self, gap_values=tuple(numbers))
        # Unpacking rounds, so that -9999 * 0.1 is not -999.9. The stored number is compared in its place.
        with np.errstate(all="ignore"):
            steps = (np.array(numbers, float) - (self.offset or 0)) / (self.scale or 1)
            nearest = np.rint(steps[abs(steps - np.rint(steps)) < STEP_TOLERANCE])
        marks = (_exactly(step, self.stored_type) for step in nearest)
        return replace(self, marks=(*self.marks, *(mark for mark in marks if mark is not None)))

    def labels(self, stored: Array) -> Array:
        """Return ids or classes. Whole numbers that are not scaled keep their type, and so all digits."""
        if self.is_scaled or stored.dtype.kind == "f":
            return self.unpack(stored)
        return stored.view(self.stored_type)

    def unpack(self, stored: Array) -> Array:
        """Return the values, with NaN for gaps. A writable `stored` may be overwritten."""
        stored = stored.view(self.stored_type)
        gaps = np.zeros(stored.shape, bool)
        for mark in self.marks:
            gaps |= stored == mark
        if self.valid_min is not None:
            gaps |= stored < self.valid_min
        if self.valid_max is not None:
            gaps |= stored > self.valid_max
        values = stored.astype(float_type(stored.dtype), copy=not stored.flags.writeable)
        values[gaps] = np.nan
        with np.errstate(over="ignore"):
            if self.scale is not None:
                values = values * self.scale
            if self.offset is not None:
                values = values + self.offset
            precision = stored.dtype if stored.dtype.kind == "f" and not self.is_scaled else values.dtype
            for number in np.array(self.gap_values).astype(precision):
                values[values == number] = np.nan
        return values


def packing_of(variable: Variable, default_fill: Any, is_netcdf: bool) -> Packing:
    """Return what the attributes of a variable of numbers declare.

    `default_fill`, unless None, is the mark of a variable that has no `_FillValue`. netCDF ignores a mark
    that the stored type cannot hold exactly. In other HDF5 files a mark for floats is rounded to their type,
    since h5py writes any Python float as a double.
    """
    declared = variable.dtype
    is_unsigned = declared.kind == "i" and text_attribute(variable, "_Unsigned").lower() == "true"
    stored_type = np.dtype(declared.str.replace("i", "u")) if is_unsigned else declared
    given = {name: numbers for name in GAP_ATTRIBUTES if (numbers := _numbers(variable, name)) is not None}
    if declared.kind == "f" and not is_netcdf:
        with np.errstate(over="ignore"):
            given = {name: numbers.astype(declared) for name, numbers in given.items()}
    cast = {name: _exactly(numbers, declared) for name, numbers in given.items()}
    usable = {name: list(numbers.view(stored_type)) for name, numbers in cast.items() if numbers is not None}
    fills = [] if default_fill is None else list(np.array([default_fill], declared).view(stored_type))
    valid_range = usable.get("valid_range", [])
    if len(valid_range) != 2:
        valid_range = [usable.get(name, [None])[0] for name in ("valid_min", "valid_max")]
    scale, offset = (_numbers(variable, name) for name in ("scale_factor", "add_offset"))
    marks = (*usable.get("_FillValue", fills), *usable.get("missing_value", []))
    return Packing(
        stored_type=stored_type,
        is_unsigned=is_unsigned,
        marks=tuple(mark for mark in marks if not np.isnan(mark)),
        valid_min=valid_range[0],
        valid_max=valid_range[1],
        scale=None if scale is None else scale[0],
        offset=None if offset is None else offset[0],
        ignored=tuple(name for name in given if name not in usable),
    )


def _numbers(variable: Variable, attribute: str) -> Array | None:
    numbers = np.ravel(variable.attrs.get(attribute, ""))
    return numbers if numbers.dtype.kind in "iuf" and numbers.size else None


def _exactly(numbers: Any, dtype: np.dtype[Any]) -> Any:
    """Return the numbers in another type, or None if that changes any of them."""
    with np.errstate(all="ignore"):
        cast = numbers.astype(dtype)
    return cast if np.array_equal(cast, numbers, equal_nan=True) else None
