"""Reads an array of an HDF5 file, which may be a netCDF-4 or MATLAB 7.3 file."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, UserError
from tsclust.io.hdf5 import check_whole, open_hdf5, prepare_to_read, reading
from tsclust.io.input.array_file import Box
from tsclust.io.input.dataset_file import DatasetFile
from tsclust.io.input.inflating import Inflater
from tsclust.io.input.matlab import matlab_vector
from tsclust.io.input.packing import DEFAULT_FILLS, Packing, packing_of
from tsclust.io.input.variables import Variable, Vector, flattened
from tsclust.settings import InputSettings

NETCDF_ATTRIBUTES = ("_NCProperties", "_nc3_strict", "_Netcdf4Dimid", "_Netcdf4Coordinates")


class Hdf5File(DatasetFile):
    """Unless it `checks_whole`, another rank must: `files` then lacks the sources of a virtual dataset."""

    def __init__(self, path: Path, settings: InputSettings, checks_whole: bool = True) -> None:
        self._checks_whole = checks_whole
        self._file = open_hdf5(path, Key("input.path"))
        super().__init__(path, settings)
        values = self._values
        if values.chunks:
            self.chunk = values.chunks[::-1] if self.is_transposed else values.chunks
        self._inflater = Inflater(values) if Inflater.suits(values) else None
        is_stored_as_read = values.id.get_type() == h5py.h5t.py_create(self.dtype)
        is_flushed = self._file.mode == "r"  # otherwise this process has it open for writing too
        if is_stored_as_read and is_flushed and not self._packing.changes_values:
            offset = values.id.get_offset()
            self.plain_bytes = (Path(values.file.filename), offset) if offset else None

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        box = box[::-1] if self.is_transposed else box
        with reading(self.path), np.errstate(over="ignore"):
            if self._packing.changes_values or self._inflater or self._values.dtype.kind == "b":
                slab = self._inflater[box] if self._inflater else self._values[box]
                if self._packing.changes_values:
                    slab = self._packing.unpack(slab)
                slab = slab.astype(dtype, copy=False)
            else:
                slab = np.empty([side.stop - side.start for side in box], dtype)
                self._values.read_direct(slab, box)
        return slab.T if self.is_transposed else slab

    def mark(self, name: str) -> Any:
        return self._file.attrs.get(name)

    def _find(self, name: str) -> Variable | None:
        found = self._file.get(name)
        return found if isinstance(found, h5py.Dataset) else None

    def _datasets(self) -> dict[str, Variable]:
        names: list[str] = []
        self._file.visit(names.append)
        return {name: self._file[name] for name in names if not name.startswith("#") and self.has(name)}

    def _dataset(self, name: str, key: str | None) -> Variable:
        dataset = super()._dataset(name, key)
        files = check_whole(dataset) if self._checks_whole else prepare_to_read(dataset)
        self.files += [path for path in files if path not in self.files]
        return dataset

    def _candidates(self, settings: InputSettings) -> list[str]:
        if any("pandas_type" in group.attrs for group in self._file.values() if group):
            problem = f": {self.path} is a pandas store. Save its table with `to_parquet`."
            raise UserError(Key("input.path"), problem)
        return super()._candidates(settings)

    def _packing_of(self, variable: h5py.Dataset) -> Packing:
        is_netcdf = any(name in owner.attrs for name in NETCDF_ATTRIBUTES for owner in (self._file, variable))
        fill = DEFAULT_FILLS.get(variable.dtype.str[1:])
        if fill and not is_netcdf:  # older netCDF files show only by their dimensions
            fill = variable.fillvalue if "DIMENSION_LIST" in variable.attrs and variable.fillvalue else None
        return packing_of(variable, fill, is_netcdf)

    def _dimensions_of(self, variable: h5py.Dataset) -> list[Variable | None]:
        return [scales[0] if len(scales) else None for scales in variable.dims]

    def _flattened(self, variable: h5py.Dataset) -> Vector:
        return matlab_vector(variable) if "MATLAB_class" in variable.attrs else flattened(variable)
