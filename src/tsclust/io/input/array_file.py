"""Defines what every file with an array of samples offers, whatever its format."""

from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.variables import Vector

Box = tuple[slice, ...]


class ArrayFile:
    """The defaults are those of a file that holds one array and nothing else.

    Where a method takes a `key`, that is the setting which named the dataset, or None if tsclust found it.
    """

    path: Path
    files: list[Path]  # with those that it links to
    description: str
    shape: tuple[int, ...]  # with the axes in the order in which the file's own program shows them
    dtype: np.dtype[Any]
    notes: tuple[str, ...] = ()  # what the user should know about how it is read
    time_axis: int | None = None  # if the file itself says which that is
    chunk: tuple[int, ...] | None = None  # the shape of the pieces in which it is stored, if it is
    is_transposed = False  # stored with its first axis running fastest
    plain_bytes: tuple[Path, int] | None = None  # its file and offset, if it is contiguous and of `dtype`

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        """Return the values within a slice on each axis, perhaps read-only. Gaps are NaN."""
        raise NotImplementedError

    def has(self, name: str, size: int | None = None) -> bool:
        """Return whether there is a dataset of that name, and of that size if one is given."""
        return False

    def labels(self, name: str, key: str | None, count: int) -> Vector:
        """Return another dataset with `count` entries, such as ids. Text and integers keep their type."""
        raise dataset_error(key, f"{self.path} holds one array, and no dataset {name}.")

    def numbers(self, name: str, key: str | None, count: int) -> Vector:
        """Return another dataset with `count` entries as floats, with NaN for gaps."""
        return self.labels(name, key, count)

    def times(self, name: str, key: str | None, count: int) -> Array | None:
        """Return such a dataset as float64 or datetime64; None if no `key` named it and it has no times."""
        return self.numbers(name, key, count)[:]

    def coordinate(self, axis: int) -> str | None:
        """Return the name of the dataset that labels an axis."""
        return None

    def mark(self, name: str) -> Any:
        """Return an attribute that tsclust stored when it wrote the file, or None."""
        return None


def dataset_error(key: str | None, problem: str) -> UserError:
    """Return the error for a dataset that cannot be used, with the advice to do without it if possible."""
    if key is None:
        return UserError(f"{problem} Write the file again.")
    without = {"input.id": [], "input.weight": "none"}.get(key)
    return UserError(Key(key), f": {problem} Name another, or set ", Remedy({key: without}), ".")
