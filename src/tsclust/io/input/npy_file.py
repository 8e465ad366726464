"""Reads the array of a NumPy `.npy` file."""

import tokenize
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, UserError
from tsclust.io.input.array_file import ArrayFile, Box
from tsclust.io.input.packing import Packing
from tsclust.settings import InputSettings


class NpyFile(ArrayFile):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        self.path = path
        self.files = [path]
        self.description = "a NumPy array"
        values = self._mapped()
        if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
            problem = f": {path} is {values.dtype} of shape {values.shape}. Save real numbers."
            raise UserError(Key("input.path"), problem)
        self._packing = Packing(stored_type=values.dtype).with_gap_values(settings.gap_numbers)
        self.shape = values.shape
        self.dtype = self._packing.dtype
        self.is_transposed = not values.flags.c_contiguous
        if values.dtype == self.dtype and not self._packing.changes_values:
            self.plain_bytes = path, values.offset

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        part = np.asarray(self._mapped()[box])  # mapped for one read, as mapped pages count as memory in use
        if self._packing.changes_values:
            part = self._packing.unpack(part)
        with np.errstate(over="ignore"):
            return part.astype(dtype, copy=False)

    def _mapped(self) -> np.memmap[Any, Any]:
        try:
            return np.lib.format.open_memmap(self.path, mode="r")
        except (OSError, ValueError, SyntaxError, TypeError, OverflowError, tokenize.TokenError) as error:
            problem = f": {self.path} is no whole .npy file of numbers ({error}). Save it again."
            raise UserError(Key("input.path"), problem) from None
