"""Chooses and decodes the datasets of a file that holds several by name, as HDF5 and netCDF files do."""

from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Part, Remedy, UserError, listing, nearest
from tsclust.io.input.array_file import ArrayFile, dataset_error
from tsclust.io.input.cf_times import decode_times, is_time_coordinate
from tsclust.io.input.matlab import is_matlab_non_number
from tsclust.io.input.packing import Packing
from tsclust.io.input.variables import Variable, Vector, flattened, text_attribute
from tsclust.settings import InputSettings

DESCRIBING_DATASETS = ("ids", "classes", "weights", "attributes", "channels", "times", "table_rows")
VALUES = Key("input.values")


class DatasetFile(ArrayFile):
    """A subclass opens the file, calls this constructor, and supplies the methods that raise here."""

    def __init__(self, path: Path, settings: InputSettings) -> None:
        self.path = path
        self.files = [path]
        name = self._values_name(settings)
        self._values: Any = self._dataset(name, VALUES.name)
        if not _holds_numbers(self._values) or not self._values.shape or not self._values.size:
            raise UserError(
                VALUES,
                f": {name} in {path} is {self._values.dtype} of shape {self._values.shape}. "
                "Name a dataset of real numbers, shaped (sample, time) or (sample, time, channel).",
                *_offer(VALUES.name, [other for other in self._candidates(settings) if other != name][:1]),
            )
        self.is_transposed = "MATLAB_class" in self._values.attrs
        self.shape = self._values.shape[::-1] if self.is_transposed else self._values.shape
        self._packing = self._packing_of(self._values).with_gap_values(settings.gap_numbers)
        self.dtype = self._packing.dtype
        self._dimensions = self._dimensions_of(self._values)
        time_axes = (axis for axis, own in enumerate(self._dimensions) if own and is_time_coordinate(own))
        self.time_axis = next(time_axes, None)
        self.description = f"the {'MATLAB array' if self.is_transposed else 'dataset'} {name}"
        if self._packing.is_scaled:
            self.description += ", unpacked"
        self.notes = tuple(
            f"{attribute} {self._values.attrs[attribute]} is not applied: {self._values.dtype.name} cannot "
            "hold it exactly (input.gap_values marks gaps too)"
            for attribute in self._packing.ignored
        )

    def _find(self, name: str) -> Variable | None:
        """Return the dataset of that name, if there is one."""
        raise NotImplementedError

    def _datasets(self) -> dict[str, Variable]:
        """Return all the datasets by name."""
        raise NotImplementedError

    def _packing_of(self, variable: Any) -> Packing:
        """Return how a dataset of numbers is packed."""
        raise NotImplementedError

    def _dimensions_of(self, variable: Any) -> list[Variable | None]:
        """Return the dataset that stands for each axis of a variable, or None for an axis without one."""
        raise NotImplementedError

    def _flattened(self, variable: Any) -> Vector:
        return flattened(variable)

    def has(self, name: str, size: int | None = None) -> bool:
        variable = self._find(name)
        if variable is None or size in (None, variable.size):
            return variable is not None
        return variable.dtype == "S1" and len(variable.shape) == 2 and variable.shape[0] == size

    def labels(self, name: str, key: str | None, count: int) -> Vector:
        variable, stored = self._vector(name, key, count)
        return stored.mapped(self._packing_of(variable).labels) if _holds_numbers(variable) else stored

    def numbers(self, name: str, key: str | None, count: int) -> Vector:
        variable, stored = self._vector(name, key, count)
        if not _holds_numbers(variable):
            raise dataset_error(key, f"{name} in {self.path} does not hold numbers.")
        return stored.mapped(self._packing_of(variable).unpack)

    def times(self, name: str, key: str | None, count: int) -> Array | None:
        variable = self._dataset(name, key)
        if key is None and not _holds_numbers(variable):
            return None
        if np.isfinite(self.numbers(name, key, count)[:]).all():
            return decode_times(self.labels(name, key, count)[:], variable)
        if key is None:
            self.notes += (f"{name} has gaps, so the steps have no times",)
            return None
        raise dataset_error(key, f"{name} in {self.path} has gaps.")

    def coordinate(self, axis: int) -> str | None:
        variable = self._dimensions[axis]
        if variable is None or "not a netCDF variable" in text_attribute(variable, "NAME"):
            return None
        name = variable.name.lstrip("/")
        return name if self.has(name, self.shape[axis]) else None

    def variable(self, name: str | None = None) -> Variable | None:
        """Return the dataset of that name, if there is one. Without a name, return that of the samples."""
        return self._values if name is None else self._find(name)

    def dimension_names(self, variable: Any) -> list[str | None]:
        """Return the name of each axis of a dataset, or None for an axis without one."""
        is_axis = variable.is_scale and len(variable.shape) == 1
        scales = [variable] if is_axis else self._dimensions_of(variable)
        return [None if scale is None else scale.name.rpartition("/")[2] for scale in scales]

    def _vector(self, name: str, key: str | None, count: int) -> tuple[Variable, Vector]:
        variable = self._dataset(name, key)
        stored = self._flattened(variable)
        if len(stored) != count or stored.dtype.kind in "Vc":
            problem = f"{name} in {self.path} has shape {variable.shape}, but needs {count:,} entries."
            raise dataset_error(key, problem)
        return variable, stored

    def _dataset(self, name: str, key: str | None) -> Variable:
        if (variable := self._find(name)) is not None:
            return variable
        known = list(self._datasets())
        problem = f"{self.path} has no dataset {name}."
        if key and (meant := nearest(name, known)):
            raise UserError(Key(key), f": {problem} Did you mean {meant}?", *_offer(key, [meant]))
        raise dataset_error(key, f"{problem} It has: {listing(known) or 'none'}.")

    def _values_name(self, settings: InputSettings) -> str:
        """Return the name of the dataset with the samples."""
        if settings.values and len(settings.values) > 1:
            problem = f": name one dataset of {self.path}. Its channels are an axis of it."
            raise UserError(VALUES, problem, *_offer(VALUES.name, settings.values[:1]))
        if settings.values or self.has("samples"):
            return settings.values[0] if settings.values else "samples"
        candidates = self._candidates(settings)
        if not candidates:
            raise UserError(Key("input.path"), f": {self.path} holds no array of numbers.")
        if len(candidates) > 1:
            problem = f"{self.path} holds {listing(candidates, 20)}. Choose one with "
            raise UserError(problem, VALUES, ".", *_offer(VALUES.name, candidates[:1]))
        return candidates[0]

    def _candidates(self, settings: InputSettings) -> list[str]:
        """Return the datasets of numbers that have no other role: those with several axes, if any has."""
        datasets = self._datasets()
        taken = {*DESCRIBING_DATASETS, *(settings.id or ()), *(settings.time or ()), settings.weight}
        taken |= {settings.rows, *(text_attribute(variable, "bounds") for variable in datasets.values())}
        axis_counts = {
            name: sum(side > 1 for side in variable.shape)
            for name, variable in datasets.items()
            if _holds_numbers(variable) and variable.shape and not variable.is_scale and name not in taken
        }
        return [name for name, count in axis_counts.items() if count > 1] or list(axis_counts)


def _holds_numbers(variable: Variable) -> bool:
    return variable.dtype.kind in "biuf" and not is_matlab_non_number(variable)


def _offer(key: str, names: list[str]) -> list[Part]:
    """Return a sentence for each name that proposes it as the key's value."""
    return [part for name in names for part in (" Try ", Remedy({key: name}), ".")]
