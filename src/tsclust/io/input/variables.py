"""Describes a named array in an HDF5 or netCDF file, and reads one as a vector."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from tsclust.arrays import Array


class Variable(Protocol):
    """The part of `h5py.Dataset` that a netCDF-3 variable offers too. Indexing gives the stored values."""

    name: str
    shape: tuple[int, ...]
    size: int
    dtype: np.dtype[Any]
    attrs: Mapping[str, Any]
    is_scale: bool  # it labels an axis of other variables

    def __getitem__(self, box: Any) -> Array: ...


class Vector:
    """A vector in a file. Each slice is read when it is asked for."""

    def __init__(self, count: int, read: Callable[[slice], Array]) -> None:
        self._count = count
        self._read = read

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, part: slice) -> Array:
        return self._read(part)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[:1].dtype

    def mapped(self, convert: Callable[[Array], Array]) -> "Vector":
        """Return this vector with a conversion applied to each slice."""
        return Vector(self._count, lambda part: convert(self._read(part)))


def flattened(variable: Variable, is_transposed: bool = False) -> Vector:
    """Return the stored entries of a variable in C order, or in Fortran order if it `is_transposed`."""
    shape = variable.shape
    if not shape:
        return Vector(0, lambda part: np.empty(0))
    if variable.dtype == "S1" and len(shape) == 2:  # netCDF stores a text as a row of letters
        return Vector(shape[0], lambda part: variable[part].view(f"S{shape[1]}").ravel())
    if max(shape) == variable.size:
        longest = shape.index(variable.size)
        before, after = (0,) * longest, (0,) * (len(shape) - longest - 1)
        return Vector(variable.size, lambda part: variable[(*before, part, *after)])
    whole = variable[...].ravel("F" if is_transposed else "C")
    return Vector(variable.size, lambda part: whole[part].copy())


def text_attribute(variable: Variable, name: str) -> str:
    """Return an attribute as text, however the file stores it, or "" if there is none."""
    value = variable.attrs.get(name, "")
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
