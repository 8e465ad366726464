"""A file with an array of numbers. The plainest kind is NumPy's `.npy`."""

import tokenize
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError

Box = tuple[slice, ...]


def float_type(stored: np.dtype[Any]) -> np.dtype[Any]:
    """float32 where that holds the stored values exactly, and float64 otherwise."""
    return np.dtype(np.float32 if np.can_cast(stored, np.float32) else np.float64)


class ArrayFile:
    """`shape` has the axes in the order in which the file's own program shows them."""

    path: Path
    files: list[Path]  # with those that it links to
    description: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    time_axis: int | None = None  # where the file itself says so
    chunk: tuple[int, ...] | None = None  # the shape of the pieces in which it is stored, if it is
    is_transposed = False  # stored with its first axis running fastest
    plain_bytes: tuple[Path, int] | None = None  # where it lies in one piece and as `dtype`, if it does

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        """The values within a slice on each axis, perhaps read-only. Gaps are NaN."""
        raise NotImplementedError

    def has(self, name: str, size: int | None = None) -> bool:
        return False

    def vector(self, name: str, key: str, count: int, noun: str) -> Any:
        """Another dataset, with an entry for each of `count` samples or steps, to be read by slice."""
        raise UserError(f"{key}: {self.path} holds one array, and no dataset {name}.")

    def times(self, name: str, key: str, count: int) -> Array:
        """Such a dataset as float64 or datetime64."""
        return self.vector(name, key, count, "steps")

    def coordinate(self, axis: int) -> str | None:
        """The dataset that labels an axis."""
        return None

    def mark(self, name: str) -> Any:
        """A note that tsclust left in the file when it wrote it."""
        return None


class NpyFile(ArrayFile):
    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path]
        self.description = "a NumPy array"
        values = self._mapped()
        if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
            raise UserError(
                f"input.path: {path} is {values.dtype} of shape {values.shape}. Save real numbers."
            )
        self.shape, self.dtype = values.shape, float_type(values.dtype)
        self.is_transposed = not values.flags.c_contiguous
        self.plain_bytes = (path, values.offset) if values.dtype == self.dtype else None

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        part = self._mapped()[box]  # for one read only: mapped pages count as this process's memory
        with np.errstate(over="ignore"):
            return np.asarray(part, dtype)

    def _mapped(self) -> np.memmap[Any, Any]:
        try:
            return np.lib.format.open_memmap(self.path, mode="r")
        except (OSError, ValueError, SyntaxError, TypeError, OverflowError, tokenize.TokenError) as error:
            raise UserError(
                f"input.path: {self.path} is no whole .npy file of numbers ({error}). Save it again."
            ) from None
