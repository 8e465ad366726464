"""An array in an HDF5 file, which may be one of netCDF-4 or MATLAB 7.3."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError, listing, suggest
from tsclust.io.hdf5 import check_whole, open_hdf5, reading
from tsclust.io.input.array_file import ArrayFile, Box, float_type
from tsclust.io.input.conventions import (
    SCALES,
    dated,
    entries_of,
    is_numeric,
    packing_of,
    tells_time,
    text_of,
    unpacked,
)
from tsclust.io.input.inflating import Inflater
from tsclust.settings import InputSettings

DESCRIBING_DATASETS = ("ids", "classes", "weights", "attributes", "channels", "times", "table_rows")


class Hdf5File(ArrayFile):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        self.path, self.files = path, [path]
        self._file = open_hdf5(path, "input.path")
        if settings.values and len(settings.values) > 1:
            raise UserError(f"input.values: name one dataset of {path}. Its channels are an axis of it.")
        name = settings.values[0] if settings.values else self._only_candidate(settings)
        self._values = values = self._dataset(name, "input.values")
        if not is_numeric(values) or not values.ndim or not values.size:
            raise UserError(
                f"input.values: {name} in {path} is {values.dtype} of shape {values.shape}. "
                "Name a dataset of real numbers, shaped (sample, time) or (sample, time, channel)."
            )
        self.is_transposed = "MATLAB_class" in values.attrs
        self.shape = values.shape[::-1] if self.is_transposed else values.shape
        self.chunk = values.chunks and values.chunks[:: -1 if self.is_transposed else 1]
        self._inflater = Inflater(values) if Inflater.suits(values) else None
        self._packing = packing_of(values)
        scales = [self._packing[key].dtype for key in SCALES if key in self._packing]
        self.dtype = float_type(np.result_type(values.dtype, *scales))
        if not self._packing and values.id.get_type() == h5py.h5t.py_create(self.dtype):
            offset = values.id.get_offset()
            self.plain_bytes = (Path(values.file.filename), offset) if offset else None
        self._axes = [axis[0] if len(axis) else None for axis in values.dims]
        self.time_axis = next((axis for axis, scale in enumerate(self._axes) if tells_time(scale)), None)
        self.description = f"the {'MATLAB array' if self.is_transposed else 'dataset'} {name}"
        self.description += ", unpacked" if scales else ""

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        box = box[::-1] if self.is_transposed else box
        with reading(self.path), np.errstate(over="ignore"):
            if self._packing or self._inflater or self._values.dtype.kind == "b":
                slab = self._inflater[box] if self._inflater else self._values[box]
                slab = (unpacked(slab, self._packing) if self._packing else slab).astype(dtype, copy=False)
            else:
                slab = np.empty([side.stop - side.start for side in box], dtype)
                self._values.read_direct(slab, box)
        return slab.T if self.is_transposed else slab

    def has(self, name: str, size: int | None = None) -> bool:
        dataset = self._file.get(name)
        return isinstance(dataset, h5py.Dataset) and size in (None, dataset.size)

    def vector(self, name: str, key: str, count: int, noun: str) -> Any:
        dataset = self._dataset(name, key)
        entries = entries_of(dataset)
        if entries.shape != (count,) or entries.dtype.kind in "Vc":
            raise UserError(
                f"{key}: {name} has shape {dataset.shape}, but needs an entry for each of {count:,} {noun}."
            )
        return entries

    def times(self, name: str, key: str, count: int) -> Array:
        dataset = self._dataset(name, key)
        if not is_numeric(dataset):
            raise UserError(f"{key}: {name} in {self.path} does not hold numbers.")
        return dated(self.vector(name, key, count, "steps")[:].astype(np.float64), dataset)

    def coordinate(self, axis: int) -> str | None:
        scale = self._axes[axis]
        if scale is None or "not a netCDF variable" in text_of(scale, "NAME"):
            return None
        return scale.name.lstrip("/") if scale.shape == (self.shape[axis],) else None

    def mark(self, name: str) -> Any:
        return self._file.attrs.get(name)

    def _datasets(self) -> dict[str, h5py.Dataset]:
        names: list[str] = []
        self._file.visit(names.append)
        return {name: self._file[name] for name in names if not name.startswith("#") and self.has(name)}

    def _dataset(self, name: str, key: str) -> h5py.Dataset:
        if not self.has(name):
            known = list(self._datasets())
            hint = suggest(name, known) or f" It has: {listing(known) or 'none'}."
            raise UserError(f"{key}: {self.path} has no dataset {name}.{hint}")
        self.files += [path for path in check_whole(self._file[name]) if path not in self.files]
        return self._file[name]

    def _only_candidate(self, settings: InputSettings) -> str:
        if self.has("samples"):
            return "samples"
        datasets = self._datasets()
        described = {*DESCRIBING_DATASETS, *(settings.id or ()), *(settings.time or ()), settings.weight}
        described |= {settings.rows, *(text_of(dataset, "bounds") for dataset in datasets.values())}
        numeric = {
            name: sum(side > 1 for side in dataset.shape)
            for name, dataset in datasets.items()
            if is_numeric(dataset) and dataset.ndim and not dataset.is_scale and name not in described
        }
        candidates = [name for name, axes in numeric.items() if axes > 1] or list(numeric)
        if not candidates:
            raise UserError(f"input.path: {self.path} holds no array of numbers.")
        if any("pandas_type" in group.attrs for group in self._file.values() if group):
            raise UserError(f"input.path: {self.path} is a pandas store. Save its table with `to_parquet`.")
        if len(candidates) > 1:
            raise UserError(f"{self.path} holds {listing(candidates, 20)}. Choose one with input.values.")
        return candidates[0]
