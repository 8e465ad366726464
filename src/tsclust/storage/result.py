"""`result.h5`: the model, the history, and a label and a distance for every sample."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from tsclust import __version__
from tsclust.arrays import Array
from tsclust.clustering.model import Clustering, Model
from tsclust.errors import UserError
from tsclust.metrics.base import Geometry
from tsclust.storage.hdf5 import open_hdf5, reading
from tsclust.storage.staging import new_hdf5

FORMAT_VERSION = 1
HISTORY = np.dtype([("iteration", np.int64), ("reassigned", np.int64), ("inertia", np.float64)])


class Piece(NamedTuple):
    """A run of samples, in input order."""

    ids: Array  # UTF-8 bytes of fixed width
    labels: Array
    distances: Array


@dataclass(frozen=True)
class Description:
    """What a result says about its samples and its run."""

    samples: int
    has_channel_axis: bool
    attribute_names: list[str] | None
    channel_names: list[str] | None
    config: str
    fingerprint: str  # of the data and of the settings that shape the result


class ResultWriter:
    def __init__(self, file: h5py.File, samples: int, id_width: int) -> None:
        kinds = h5py.string_dtype("utf-8", id_width), np.int32, np.float64
        self._datasets = [
            file.create_dataset(name, (samples,), kind)
            for name, kind in zip(Piece._fields, kinds, strict=True)
        ]
        self._written = 0

    def append(self, piece: Piece) -> None:
        rows = slice(self._written, self._written + len(piece.labels))
        for dataset, entries in zip(self._datasets, piece, strict=True):
            dataset[rows] = entries.astype(dataset.dtype)
        self._written = rows.stop


@contextmanager
def result_writer(
    path: Path, clustering: Clustering, description: Description, id_width: int
) -> Iterator[ResultWriter]:
    """Write all that the ranks have in common. The caller appends the samples."""
    with new_hdf5(path) as file:
        file.attrs.update(
            format_version=FORMAT_VERSION,
            tsclust_version=__version__,
            inertia=clustering.inertia,
            iterations=clustering.iterations,
            stop_reason=clustering.stop_reason,
            config=description.config,
            fingerprint=description.fingerprint,
        )
        _write_model(file, clustering.model, description.has_channel_axis)
        file["counts"] = clustering.counts
        file["history"] = np.array([(index, *step) for index, step in enumerate(clustering.history)], HISTORY)
        for name, names in (
            ("attributes", description.attribute_names),
            ("channels", description.channel_names),
        ):
            if names:
                file.create_dataset(name, data=names, dtype=h5py.string_dtype())
        yield ResultWriter(file, description.samples, id_width)


def _write_model(file: h5py.Group, model: Model, has_channel_axis: bool) -> None:
    geometry = model.geometry
    file["centroids"] = model.centroids.reshape(
        (-1, geometry.length, geometry.channels)[: 2 + has_channel_axis]
    )
    file["tie_order"] = model.tie_order
    group = file.create_group("geometry")
    for field in fields(geometry):
        value = getattr(geometry, field.name)
        (group if isinstance(value, np.ndarray) else group.attrs)[field.name] = value


@contextmanager
def open_result(path: Path, key: str) -> Iterator[h5py.File]:
    """`key` is the setting or argument that named the file."""
    with open_hdf5(path, key) as file, reading(path):
        if "format_version" not in file.attrs or "centroids" not in file:
            raise UserError(f"{key}: {path} is no tsclust result. Name the result.h5 of a run.")
        if file.attrs["format_version"] > FORMAT_VERSION:
            raise UserError(f"{key}: {path} was written by a later tsclust. Upgrade to read it.")
        yield file


def read_model(file: h5py.Group) -> Model:
    group, centroids = file["geometry"], file["centroids"][...]
    stored: dict[str, Any] = {name: np.asarray(value).item() for name, value in group.attrs.items()}
    geometry = Geometry(**stored, **{name: group[name][...] for name in group})
    return Model(geometry, centroids.reshape(len(centroids), -1), file["tie_order"][...])


def read_fingerprint(path: Path) -> str | None:
    """None if the file is no result."""
    try:
        with open_result(path, "output.dir") as file:
            return file.attrs.get("fingerprint")
    except UserError:
        return None


def read_centroids(path: Path) -> Array:
    """The starting centroids that `cluster.init` names: a `.npy` file or an earlier result."""
    if not path.is_file():
        raise UserError(
            f"cluster.init: there is no file {path}. It takes k-means++, random, a .npy file or a result.h5."
        )
    if path.suffix.lower() != ".npy":
        with open_result(path, "cluster.init") as file:
            return file["centroids"][...]
    try:
        return np.array(np.lib.format.open_memmap(path, "r")).astype(np.float64, casting="same_kind")
    except (OSError, ValueError, TypeError):
        raise UserError(
            f"cluster.init: {path} is no whole NumPy array of real numbers. Save it again."
        ) from None
