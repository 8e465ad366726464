"""What netCDF-4 and MATLAB 7.3 mean by the attributes that they give an HDF5 dataset."""

import re
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.array_file import float_type

SCALES = ("scale_factor", "add_offset")
GAP_MARKS = ("_FillValue", "missing_value", "valid_range", "valid_min", "valid_max")
SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3, "microsecond": 1e-6}


class Entries:
    """A vector that is stored in another form. Each slice is read when it is asked for."""

    def __init__(self, count: int, read: Callable[[slice], Array]) -> None:
        self.shape, self._read = (count,), read

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, part: slice) -> Array:
        return self._read(part)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[:1].dtype


def entries_of(dataset: h5py.Dataset) -> Any:
    """The dataset as a vector, to be read by slice."""
    kind, shape = text_of(dataset, "MATLAB_class"), dataset.shape
    if not shape:
        return dataset
    if kind == "char":  # a column a name
        return Entries(
            shape[-1],
            lambda part: np.array([_matlab_text(codes).rstrip() for codes in dataset[..., part].T], str),
        )
    if dataset.dtype == "S1" and len(shape) == 2:  # netCDF's text, a letter an entry
        return Entries(shape[0], lambda part: dataset[part].view(f"S{shape[1]}").ravel())
    packing = packing_of(dataset) if dataset.dtype.kind == "f" else {}
    is_line = max(shape) == dataset.size
    whole = None if is_line else (dataset[()].T if kind else dataset[()]).ravel()

    def read(part: slice) -> Array:
        line = tuple(part if axis == np.argmax(shape) else 0 for axis in range(len(shape)))
        stored = dataset[line] if whole is None else whole[part].copy()
        if kind == "cell":
            return np.array([_matlab_cell(dataset, cell) for cell in stored], str)
        return unpacked(stored, packing) if packing else stored

    return Entries(dataset.size, read) if packing or kind == "cell" or len(shape) > 1 else dataset


def text_of(dataset: h5py.Dataset, attribute: str) -> str:
    value = dataset.attrs.get(attribute, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_numeric(dataset: h5py.Dataset) -> bool:
    is_matlab_number = re.fullmatch(r"|double|single|logical|u?int\d+", text_of(dataset, "MATLAB_class"))
    return dataset.dtype.kind in "biuf" and bool(is_matlab_number) and "MATLAB_empty" not in dataset.attrs


def tells_time(scale: h5py.Dataset | None) -> bool:
    return scale is not None and (scale.name.lower().endswith("time") or " since " in text_of(scale, "units"))


def dated(times: Array, dataset: h5py.Dataset) -> Array:
    """Times as datetime64, if the dataset counts them from a day of the real calendar."""
    units = re.match(
        r"(\w+?)s? since (\d{4})-(\d\d?)-(\d\d?)(?:[ T](\d\d?):(\d\d?)(?::(\d\d?))?)?",
        text_of(dataset, "units"),
    )
    is_real_calendar = text_of(dataset, "calendar") in ("", "standard", "gregorian", "proleptic_gregorian")
    if not (units and units[1] in SECONDS and is_real_calendar and int(units[2]) > 1582):
        return times
    year, month, day, hour, minute, second = (int(part or 0) for part in units.groups()[1:])
    start = np.datetime64((year - 1970) * 12 + month - 1, "M")
    offset = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second
    return start + np.rint(times * (SECONDS[units[1]] * 1e6) + offset * 1e6).astype("m8[us]")


def packing_of(dataset: h5py.Dataset) -> dict[str, Array]:
    """The attributes by which netCDF marks gaps and scales values. HDF5 itself ignores them."""
    packing = {key: np.ravel(dataset.attrs[key]) for key in (*SCALES, *GAP_MARKS) if key in dataset.attrs}
    packing = {key: value for key, value in packing.items() if value.dtype.kind in "iuf" and value.size}
    if "DIMENSION_LIST" in dataset.attrs and dataset.dtype.itemsize > 1 and dataset.fillvalue:
        packing.setdefault("_FillValue", np.ravel(dataset.fillvalue))  # the default one has no attribute
    if text_of(dataset, "_Unsigned").lower() == "true" and dataset.dtype.kind == "i":
        packing["_Unsigned"] = np.empty(0)
    return packing


def unpacked(stored: Array, packing: dict[str, Array]) -> Array:
    """It may overwrite `stored`."""
    kind = np.dtype(stored.dtype.str.replace("i", "u")) if "_Unsigned" in packing else stored.dtype
    marks = {key: packing[key].astype(stored.dtype).view(kind) for key in GAP_MARKS if key in packing}
    stored = stored.view(kind)
    gaps = np.zeros(stored.shape, bool)
    for key, value in marks.items():
        if key in ("_FillValue", "missing_value"):
            gaps |= stored == value[0] if len(value) == 1 else np.isin(stored, value)
        if key in ("valid_range", "valid_min"):
            gaps |= stored < value[0]
        if key in ("valid_range", "valid_max"):
            gaps |= stored > value[-1]
    values = stored.astype(float_type(stored.dtype), copy=False)
    values[gaps] = np.nan
    if "scale_factor" in packing:
        values = values * packing["scale_factor"][0]
    return values + packing["add_offset"][0] if "add_offset" in packing else values


def _matlab_text(codes: Array) -> str:
    return codes.astype("<u2").tobytes().decode("utf-16-le", "replace")


def _matlab_cell(dataset: h5py.Dataset, reference: h5py.Reference) -> str:
    cell = h5py.Dataset(h5py.h5r.dereference(reference, dataset.id))
    if "MATLAB_empty" in cell.attrs:  # its values are then its shape
        return ""
    return _matlab_text(cell[()]) if text_of(cell, "MATLAB_class") == "char" else f"{cell[()].flat[0]:.17g}"
