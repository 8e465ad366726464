"""Reads an array of a netCDF-3 file (classic, 64-bit offset or 64-bit data), with the netCDF library."""

import math
import threading
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, UserError
from tsclust.io.hdf5 import reading
from tsclust.io.input.array_file import Box
from tsclust.io.input.dataset_file import DatasetFile
from tsclust.io.input.packing import DEFAULT_FILLS, Packing, packing_of
from tsclust.io.input.variables import Variable
from tsclust.settings import InputSettings

# The bytes of a count and of an offset in the header, by format.
HEADER_WORDS = {"NETCDF3_CLASSIC": (4, 4), "NETCDF3_64BIT_OFFSET": (4, 8), "NETCDF3_64BIT_DATA": (8, 8)}

_library_lock = threading.Lock()  # the netCDF library is not thread-safe


class _StoredVariable:
    """Gives a netCDF variable the interface of `Variable`."""

    def __init__(self, variable: Any) -> None:
        self._variable = variable
        self.name: str = variable.name
        self.shape: tuple[int, ...] = variable.shape
        self.size = math.prod(self.shape)
        self.dtype: np.dtype[Any] = variable.dtype
        self.attrs: Any = vars(variable)
        self.dimensions: tuple[str, ...] = variable.dimensions
        self.is_scale = self.dimensions[:1] == (self.name,)

    def __getitem__(self, box: Any) -> Array:
        with _library_lock:
            return self._variable[box]


class Netcdf3File(DatasetFile):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        with _library_lock:
            self._file = netCDF4.Dataset(path.absolute())
            self._file.set_auto_maskandscale(False)  # `Packing` does that, as it does for netCDF-4
            self._file.set_auto_chartostring(False)
            self._variables = {name: _StoredVariable(own) for name, own in self._file.variables.items()}
            is_cut = path.stat().st_size < _least_size(self._file)
        if is_cut:  # the library would read zeros in place of the missing part
            raise UserError(Key("input.path"), f": {path} is cut short. Copy or write it again.")
        super().__init__(path, settings)

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        with reading(self.path), np.errstate(over="ignore"):
            return self._packing.unpack(self._values[box]).astype(dtype, copy=False)

    def dimension_names(self, variable: _StoredVariable) -> list[str | None]:
        return list(variable.dimensions)

    def _find(self, name: str) -> Variable | None:
        return self._variables.get(name.lstrip("/"))

    def _datasets(self) -> dict[str, Variable]:
        return dict(self._variables)

    def _packing_of(self, variable: _StoredVariable) -> Packing:
        return packing_of(variable, DEFAULT_FILLS.get(variable.dtype.str[1:]), is_netcdf=True)

    def _dimensions_of(self, variable: _StoredVariable) -> list[Variable | None]:
        return [self._variables.get(name) for name in variable.dimensions]


def _least_size(file: Any) -> int:
    """Return the bytes that a whole file has at the least, by the netCDF classic format specification."""
    count_bytes, offset_bytes = HEADER_WORDS[file.data_model]
    list_bytes = 4 + count_bytes

    def item_bytes(value: Any) -> int:
        size = len(value) if isinstance(value, str | bytes) else np.asarray(value).nbytes
        return count_bytes + size + -size % 4

    def attribute_bytes(owner: Any) -> int:
        return list_bytes + sum(
            item_bytes(name) + 4 + item_bytes(value) for name, value in vars(owner).items()
        )

    size = 3 * list_bytes + attribute_bytes(file)
    size += sum(item_bytes(name) + count_bytes for name in file.dimensions)
    for name, variable in file.variables.items():
        size += item_bytes(name) + (variable.ndim + 2) * count_bytes + attribute_bytes(variable)
        size += 4 + offset_bytes
    return size + _data_bytes(file)


def _data_bytes(file: Any) -> int:
    """Return the bytes of all variables. Each is padded to four, unless it is alone in a record."""
    unlimited = {name: len(own) for name, own in file.dimensions.items() if own.isunlimited()}
    fixed, in_record = [], []
    for variable in file.variables.values():
        if unlimited.keys() & set(variable.dimensions):
            in_record.append(math.prod(variable.shape[1:]) * variable.dtype.itemsize)
        else:
            fixed.append(math.prod(variable.shape) * variable.dtype.itemsize)
    record_bytes = in_record[0] if len(in_record) == 1 else sum(size + -size % 4 for size in in_record)
    last = (in_record or fixed or [0])[-1]
    last_padding = 0 if len(in_record) == 1 else -last % 4  # which a writer may leave out
    return sum(size + -size % 4 for size in fixed) + record_bytes * sum(unlimited.values()) - last_padding
