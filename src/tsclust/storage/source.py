"""An array of samples in a file, read in place by hyperslab."""

from pathlib import Path

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError, suggest
from tsclust.settings import InputSettings
from tsclust.storage.hdf5 import check_whole, open_hdf5, reading

DESCRIBING_DATASETS = ("ids", "classes", "weights", "attributes")


class Source:
    """The chosen samples of one file. Rows and time steps count from 0 among those chosen.

    `dtype` is float32 where that holds the stored values exactly, and float64 otherwise.
    `attribute_names` names the time steps or attributes, if the file does.
    """

    def __init__(self, settings: InputSettings) -> None:
        self.path = Path(settings.path).expanduser()
        self._file = open_hdf5(self.path, "input.path")
        with reading(self.path):
            self._values = self._find_values(settings)
            check_whole(self._values)
            self.samples, self.length, self.channels = (*self._values.shape, 1, 1)[:3]
            self.has_channel_axis = self._values.ndim == 3
            self.dtype = np.promote_types(self._values.dtype, np.float32)
            if self.dtype != np.float32:
                self.dtype = np.dtype(np.float64)
            self._ids = self._per_sample(settings.id or ("ids" if "ids" in self._file else None), "input.id")
            self._weights = self._per_sample(settings.weight, "input.weight")
            if self._weights is not None and not _is_numeric(self._weights):
                raise UserError(f"input.weight: {settings.weight} does not hold numbers.")
            names = self._file.get("attributes")
            has_names = isinstance(names, h5py.Dataset) and names.shape == (self.length,)
            self.attribute_names = [name.decode() for name in _as_text(names[:])] if has_names else None
        self.files = [self.path]
        self.channel_names: list[str] | None = None
        self.times: Array | None = None
        self.is_time_axis = self.attribute_names is None

    def read(self, rows: range, steps: range) -> Array:
        """The hyperslab as (rows, steps x channels), in `dtype`."""
        slab = np.empty((len(rows), len(steps), self.channels)[: self._values.ndim], self.dtype)
        where = np.s_[rows.start : rows.stop, steps.start : steps.stop][: self._values.ndim]
        if slab.size:
            with reading(self.path):
                if self._values.dtype.kind == "b":
                    slab[...] = self._values[where]
                else:
                    self._values.read_direct(slab, where)
        return slab.reshape(len(rows), len(steps) * self.channels)

    def weights(self, rows: range) -> Array | None:
        if self._weights is None:
            return None
        with reading(self.path):
            return self._weights[rows.start : rows.stop].astype(np.float64).ravel()

    def ids(self, rows: range) -> Array:
        """The samples' names as UTF-8 bytes of fixed width. Without names, their positions in the file."""
        if self._ids is None:
            return np.arange(rows.start, rows.stop).astype(f"S{len(str(self.samples))}")
        with reading(self.path):
            return _as_text(self._ids[rows.start : rows.stop].ravel())

    def place(self, row: int, column: int | None = None) -> str:
        """Where a sample, or one of its values, is: in words for a message."""
        words = f"{self.path}, row {row}"
        if self._ids is not None:
            words += f" (id {self.ids(range(row, row + 1))[0].decode()})"
        if column is not None:
            step, channel = divmod(column, self.channels)
            words += f", attribute {step}"
            words += f" ({self.attribute_names[step]})" if self.attribute_names else ""
            words += f", channel {channel}" if self.has_channel_axis else ""
        return words

    def _datasets(self) -> dict[str, h5py.Dataset]:
        names: list[str] = []
        self._file.visit(names.append)
        return {name: self._file[name] for name in names if isinstance(self._file[name], h5py.Dataset)}

    def _dataset(self, name: str, key: str) -> h5py.Dataset:
        dataset = self._file.get(name)
        if not isinstance(dataset, h5py.Dataset):
            known = list(self._datasets())
            hint = suggest(name, known) or f" It has: {', '.join(known[:20]) or 'none'}."
            raise UserError(f"{key}: {self.path} has no dataset {name}.{hint}")
        return dataset

    def _find_values(self, settings: InputSettings) -> h5py.Dataset:
        name = settings.values or ("samples" if "samples" in self._file else self._only_candidate(settings))
        values = self._dataset(name, "input.values")
        if not _is_numeric(values) or not 1 <= values.ndim <= 3 or not values.size:
            raise UserError(
                f"input.values: {name} in {self.path} is {values.dtype} of shape {values.shape}. "
                "Name a dataset of real numbers, shaped (sample, time) or (sample, time, channel)."
            )
        return values

    def _only_candidate(self, settings: InputSettings) -> str:
        described = (*DESCRIBING_DATASETS, settings.id, settings.weight)
        numeric = {
            name: dataset.ndim
            for name, dataset in self._datasets().items()
            if _is_numeric(dataset) and dataset.ndim and name not in described
        }
        candidates = [name for name, axes in numeric.items() if axes > 1] or list(numeric)
        if not candidates:
            raise UserError(f"input.path: {self.path} holds no array of numbers.")
        if len(candidates) > 1:
            raise UserError(f"{self.path} holds {', '.join(candidates[:20])}. Choose one with input.values.")
        return candidates[0]

    def _per_sample(self, name: str | None, key: str) -> h5py.Dataset | None:
        if name is None:
            return None
        dataset = self._dataset(name, key)
        if dataset.shape not in ((self.samples,), (self.samples, 1)):
            raise UserError(
                f"{key}: {name} has shape {dataset.shape}, but needs one entry for each "
                f"of the {self.samples:,} samples."
            )
        check_whole(dataset)
        return dataset


def _is_numeric(dataset: h5py.Dataset) -> bool:
    return dataset.dtype.kind in "biuf"


def _as_text(names: Array) -> Array:
    text = names.astype("S")
    return text.astype(f"S{max(1, np.strings.str_len(text).max(initial=1))}")
