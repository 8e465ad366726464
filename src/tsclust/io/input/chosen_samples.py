"""Reads which samples of an array file are chosen, and their ids, weights and classes."""

import functools

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.hdf5 import reading
from tsclust.io.input.array_file import ArrayFile, dataset_error
from tsclust.io.input.axes import Axes
from tsclust.io.input.flagged import STRETCH, FlaggedRows
from tsclust.io.input.naming import as_ids, decoded, digits_of
from tsclust.io.input.selection import position_range
from tsclust.io.input.tiles import runs, span_of
from tsclust.io.input.variables import Vector
from tsclust.settings import InputSettings


class ChosenSamples:
    """A row counts from 0 among the chosen samples, and a position among all those of the file."""

    def __init__(self, file: ArrayFile, axes: Axes, settings: InputSettings) -> None:
        self._file = file
        self._axes = axes
        self._file_count = axes.shape[0]
        self.positions = self._choose(settings.rows)
        self._ids = self._open_ids(settings.id)
        self._grid_labels = self._label_grid() if settings.id is None and self._ids is None else []
        weight = settings.weight or ("weights" if file.mark("is_weighted") else "none")
        self.weight_name = None if weight == "none" else weight
        self._weights = None if weight == "none" else file.numbers(weight, "input.weight", self._file_count)
        self._classes = self._open_if_present("classes")
        self._table_rows = self._open_if_present("table_rows")

    @property
    def has_names(self) -> bool:
        """Whether the ids are more than positions."""
        return self._ids is not None or bool(self._grid_labels)

    def positions_of(self, rows: Array) -> Array:
        """Return the positions of some rising rows."""
        if isinstance(self.positions, range):
            return rows + self.positions.start
        groups = (rows[part] for part in runs(rows, STRETCH))
        return np.concatenate([self.positions[near[0] : near[-1] + 1][near - near[0]] for near in groups])

    def ids(self, rows: range) -> Array:
        """Return the samples' names as UTF-8 bytes of one width. Without names, their positions serve."""
        if self._ids is not None:
            return as_ids(self._entries(self._ids, rows), self._file.path)
        chosen = self.positions[rows.start : rows.stop]
        positions = np.arange(chosen.start, chosen.stop) if isinstance(chosen, range) else chosen
        if not self._grid_labels:
            return digits_of(positions, len(str(self._file_count)))
        indices = np.unravel_index(positions, self._axes.sample_shape)
        parts = [labels[index] for labels, index in zip(self._grid_labels, indices, strict=True)]
        return as_ids(functools.reduce(np.strings.add, parts), self._file.path)

    def weights(self, rows: range) -> Array | None:
        """Return the samples' weights as float64, if they have any."""
        return None if self._weights is None else self._entries(self._weights, rows).astype(np.float64)

    def classes(self, rows: range) -> Array | None:
        """Return the true groups, which labelled and generated data come with."""
        return None if self._classes is None else self._entries(self._classes, rows)

    def entries(self, dataset: str, rows: range) -> Array:
        """Return the samples' entries in another dataset, such as a described column."""
        return self._entries(self._file.labels(dataset, "output.describe", self._file_count), rows)

    def table_row(self, row: int) -> int | None:
        """Return a sample's row in the wide table from which the file was converted, if it was."""
        return (
            None if self._table_rows is None else int(self._entries(self._table_rows, range(row, row + 1))[0])
        )

    def _choose(self, choice: str | None) -> range | FlaggedRows:
        positions: range | FlaggedRows = range(self._file_count)
        if ends := position_range(choice):
            positions = range(self._file_count)[ends]
        elif choice:
            positions = FlaggedRows(self._file.labels(choice, "input.rows", self._file_count))
            if not positions.is_boolean:
                problem = f"{choice} in {self._file.path} holds more than true and false."
                raise dataset_error("input.rows", problem)
        if not len(positions):
            problem = (
                f": {choice} chooses none of the {self._file_count:,} samples. Choose others, or all with "
            )
            raise UserError(Key("input.rows"), problem, Remedy({"input.rows": None}), ".")
        return positions

    def _open_ids(self, names: list[str] | None) -> Vector | None:
        if names and len(names) > 1:
            problem = f": name one dataset of {self._file.path}, as in "
            raise UserError(Key("input.id"), problem, Remedy({"input.id": names[0]}), ".")
        sample_axes = self._axes.of("sample")
        if names is not None:
            name = names[0] if names else None
        elif self._file.has("ids"):
            name = "ids"
        else:
            name = self._file.coordinate(sample_axes[0]) if len(sample_axes) == 1 else None
        return None if name is None else self._file.labels(name, "input.id", self._file_count)

    def _label_grid(self) -> list[Array]:
        """Return for each sample axis its part of ids such as `lat=50 lon=7.5`, if all have coordinates."""
        labels: list[Array] = []
        for axis, side in zip(self._axes.of("sample"), self._axes.sample_shape, strict=True):
            if (name := self._file.coordinate(axis)) is None:
                return []
            values = decoded(self._file.labels(name, "input.id", side)[:], self._file.path)
            separator = " " if labels else ""
            labels.append(np.array([f"{separator}{name}={value}".encode() for value in values]))
        return labels

    def _open_if_present(self, name: str) -> Vector | None:
        is_present = self._file.has(name, self._file_count)
        return self._file.labels(name, None, self._file_count) if is_present else None

    def _entries(self, vector: Vector, rows: range) -> Array:
        if not rows:
            return vector[0:0]
        span, picks = span_of(self.positions[rows.start : rows.stop])
        with reading(self._file.path):
            return vector[span] if picks is None else vector[span][picks]
