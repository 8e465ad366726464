"""Writes and reads a model's embeddings, under `embeddings/NAME` in its HDF5 group.

The models of a sweep share their filters and landmarks. So that a file and a reader hold those only once,
each large array is stored under `/shared_arrays` by its digest, and linked to from the models.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any
from weakref import WeakValueDictionary

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.spectral.embedding import SpectralMap
from tsclust.metrics.embedding import Embedding
from tsclust.metrics.features.embedding import FeatureMap
from tsclust.metrics.features.filters import Filters

SHARED_BYTES = 2**16

_in_memory: WeakValueDictionary[str, Array] = WeakValueDictionary()  # by digest


def write_embeddings(model: h5py.Group, embeddings: Sequence[Embedding]) -> None:
    """Write the embeddings into a model's group."""
    for embedding in embeddings:
        values = {field.name: getattr(embedding, field.name) for field in fields(embedding)}
        _write(model.create_group(f"embeddings/{embedding.name}"), values)


def read_embeddings(model: h5py.Group) -> tuple[Embedding, ...]:
    """Return the embeddings of a model's group, in the order in which they apply."""
    stored = _read(model["embeddings"]) if "embeddings" in model else {}
    embeddings: list[Embedding] = []
    if values := stored.get(FeatureMap.name):
        embeddings.append(FeatureMap(**values | {"filters": Filters(**values["filters"])}))
    if values := stored.get(SpectralMap.name):
        embeddings.append(SpectralMap(**values))
    return tuple(embeddings)


def _write(group: h5py.Group, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, Filters):
            _write(group.create_group(name), value._asdict())
        elif np.asarray(value).nbytes < SHARED_BYTES:
            group[name] = value
        else:
            group[name] = _shared(group.file, value)


def _shared(file: h5py.File, array: Array) -> h5py.Dataset:
    """Return the file's one dataset with this content."""
    content = hashlib.sha256(repr((array.dtype.str, array.shape)).encode())
    content.update(np.ascontiguousarray(array).data)
    digest, shared = content.hexdigest()[:32], file.require_group("shared_arrays")
    if digest not in shared:
        shared.create_dataset(digest, data=array).attrs["digest"] = digest
    return shared[digest]


def _read(item: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(item, h5py.Group):
        return {name: _read(member) for name, member in item.items()}
    if (digest := item.attrs.get("digest")) is None:
        return item[()]
    if (array := _in_memory.get(digest)) is None:
        array = _in_memory[digest] = item[()]
    return array
