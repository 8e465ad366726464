"""An array in an HDF5 file, with the conventions that netCDF-4 and MATLAB 7.3 lay over that format."""

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError, listing, suggest
from tsclust.settings import InputSettings
from tsclust.storage.array_file import ArrayFile, Box, float_type
from tsclust.storage.hdf5 import check_whole, open_hdf5, reading

DESCRIBING_DATASETS = ("ids", "classes", "weights", "attributes", "channels", "times", "table_rows")
PACKING = (
    "scale_factor",
    "add_offset",
    "_FillValue",
    "missing_value",
    "valid_range",
    "valid_min",
    "valid_max",
)
SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3, "microsecond": 1e-6}


class Hdf5File(ArrayFile):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        self.path, self.files = path, [path]
        self._file = open_hdf5(path, "input.path")
        if settings.values and len(settings.values) > 1:
            raise UserError(f"input.values: name one dataset of {path}. Its channels are an axis of it.")
        name = settings.values[0] if settings.values else self._only_candidate(settings)
        self._values = values = self._dataset(name, "input.values")
        if not _is_numeric(values) or not values.ndim or not values.size:
            raise UserError(
                f"input.values: {name} in {path} is {values.dtype} of shape {values.shape}. "
                "Name a dataset of real numbers, shaped (sample, time) or (sample, time, channel)."
            )
        self.is_transposed = "MATLAB_class" in values.attrs
        self.shape = values.shape[::-1] if self.is_transposed else values.shape
        self.chunk_rows = values.chunks[0] if values.chunks else 1
        self._packing = _packing(values)
        scales = [self._packing[key].dtype for key in PACKING[:2] if key in self._packing]
        self.dtype = float_type(np.result_type(values.dtype, *scales))
        if not self._packing and values.id.get_type() == h5py.h5t.py_create(self.dtype):
            offset = values.id.get_offset()
            self.plain_bytes = (Path(values.file.filename), offset) if offset else None
        self._axes = [axis[0] if len(axis) else None for axis in values.dims]
        self.time_axis = next((axis for axis, scale in enumerate(self._axes) if _tells_time(scale)), None)
        self.description = f"the {'MATLAB array' if self.is_transposed else 'dataset'} {name}"
        self.description += ", unpacked" if scales else ""

    def read(self, box: Box, dtype: np.dtype[Any]) -> Array:
        box = box[::-1] if self.is_transposed else box
        with reading(self.path), np.errstate(over="ignore"):
            if self._packing or self._values.dtype.kind == "b":
                slab = _unpacked(self._values[box], self._packing).astype(dtype, copy=False)
            else:
                slab = np.empty([side.stop - side.start for side in box], dtype)
                self._values.read_direct(slab, box)
        return slab.T if self.is_transposed else slab

    def has(self, name: str, size: int | None = None) -> bool:
        dataset = self._file.get(name)
        return isinstance(dataset, h5py.Dataset) and size in (None, dataset.size)

    def vector(self, name: str, key: str, count: int, noun: str) -> Any:
        entries = dataset = self._dataset(name, key)
        kind = _text(dataset, "MATLAB_class")
        if kind == "char":
            entries = np.array([_matlab_text(codes).rstrip() for codes in dataset[()].T])
        elif kind == "cell":
            entries = np.array([_matlab_cell(self._file[cell]) for cell in dataset[()].T.ravel()])
        elif dataset.shape and (packing := _packing(dataset)) and dataset.dtype.kind == "f":
            entries = _unpacked(dataset[()], packing).ravel()
        elif dataset.dtype == "S1" and dataset.ndim == 2:  # netCDF's text, a letter an entry
            entries = dataset[()].view(f"S{dataset.shape[1]}").ravel()
        elif dataset.ndim > 1 and dataset.size == count:
            entries = (dataset[()].T if kind else dataset[()]).ravel()
        if entries.shape != (count,) or entries.dtype.kind in "Vc":
            raise UserError(
                f"{key}: {name} has shape {dataset.shape}, but needs an entry for each of {count:,} {noun}."
            )
        return entries

    def times(self, name: str, key: str, count: int) -> Array:
        dataset = self._dataset(name, key)
        if not _is_numeric(dataset):
            raise UserError(f"{key}: {name} in {self.path} does not hold numbers.")
        times = self.vector(name, key, count, "steps")[:].astype(np.float64)
        units = re.match(
            r"(\w+?)s? since (\d{4})-(\d\d?)-(\d\d?)(?:[ T](\d\d?):(\d\d?)(?::(\d\d?))?)?",
            _text(dataset, "units"),
        )
        is_real_calendar = _text(dataset, "calendar") in ("", "standard", "gregorian", "proleptic_gregorian")
        if not (units and units[1] in SECONDS and is_real_calendar and int(units[2]) > 1582):
            return times
        year, month, day, hour, minute, second = (int(part or 0) for part in units.groups()[1:])
        start = np.datetime64((year - 1970) * 12 + month - 1, "M")
        offset = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second
        return start + np.rint(times * (SECONDS[units[1]] * 1e6) + offset * 1e6).astype("m8[us]")

    def coordinate(self, axis: int) -> str | None:
        scale = self._axes[axis]
        if scale is None or "not a netCDF variable" in _text(scale, "NAME"):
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
        described |= {settings.rows, *(_text(dataset, "bounds") for dataset in datasets.values())}
        numeric = {
            name: sum(side > 1 for side in dataset.shape)
            for name, dataset in datasets.items()
            if _is_numeric(dataset) and dataset.ndim and not dataset.is_scale and name not in described
        }
        candidates = [name for name, axes in numeric.items() if axes > 1] or list(numeric)
        if not candidates:
            raise UserError(f"input.path: {self.path} holds no array of numbers.")
        if any("pandas_type" in group.attrs for group in self._file.values() if group):
            raise UserError(f"input.path: {self.path} is a pandas store. Save its table with `to_parquet`.")
        if len(candidates) > 1:
            raise UserError(f"{self.path} holds {listing(candidates, 20)}. Choose one with input.values.")
        return candidates[0]


def _text(dataset: h5py.Dataset, attribute: str) -> str:
    value = dataset.attrs.get(attribute, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _is_numeric(dataset: h5py.Dataset) -> bool:
    is_matlab_number = re.fullmatch(r"|double|single|logical|u?int\d+", _text(dataset, "MATLAB_class"))
    return dataset.dtype.kind in "biuf" and bool(is_matlab_number) and "MATLAB_empty" not in dataset.attrs


def _tells_time(scale: h5py.Dataset | None) -> bool:
    return scale is not None and (scale.name.lower().endswith("time") or " since " in _text(scale, "units"))


def _matlab_text(codes: Array) -> str:
    return codes.astype("<u2").tobytes().decode("utf-16-le", "replace")


def _matlab_cell(cell: h5py.Dataset) -> str:
    return _matlab_text(cell[()]) if _text(cell, "MATLAB_class") == "char" else f"{cell[()].flat[0]:.17g}"


def _packing(dataset: h5py.Dataset) -> dict[str, Array]:
    """The attributes by which netCDF marks gaps and scales values. HDF5 itself ignores them."""
    packing = {key: np.ravel(dataset.attrs[key]) for key in PACKING if key in dataset.attrs}
    packing = {key: value for key, value in packing.items() if value.dtype.kind in "iuf" and value.size}
    if "DIMENSION_LIST" in dataset.attrs and dataset.dtype.itemsize > 1 and dataset.fillvalue:
        packing.setdefault("_FillValue", np.ravel(dataset.fillvalue))  # the default one has no attribute
    if _text(dataset, "_Unsigned").lower() == "true" and dataset.dtype.kind == "i":
        packing["_Unsigned"] = np.empty(0)
    return packing


def _unpacked(stored: Array, packing: dict[str, Array]) -> Array:
    kind = np.dtype(stored.dtype.str.replace("i", "u")) if "_Unsigned" in packing else stored.dtype
    marks = {
        key: value.astype(stored.dtype).view(kind) for key, value in packing.items() if key in PACKING[2:]
    }
    stored = stored.view(kind)
    gaps = np.zeros(stored.shape, bool)
    for key, value in marks.items():
        if key in ("_FillValue", "missing_value"):
            gaps |= np.isin(stored, value)
        if key in ("valid_range", "valid_min"):
            gaps |= stored < value[0]
        if key in ("valid_range", "valid_max"):
            gaps |= stored > value[-1]
    values = stored.astype(float_type(stored.dtype), copy=False)
    values[gaps] = np.nan
    if "scale_factor" in packing:
        values = values * packing["scale_factor"][0]
    return values + packing["add_offset"][0] if "add_offset" in packing else values
