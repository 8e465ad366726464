"""Writes and reads a model and its outcome as an HDF5 group: the root of a result, or one k of its sweep."""

import io
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

import h5py
import numpy as np

from tsclust.clustering.lloyd import Step
from tsclust.clustering.model import Clustering, Model
from tsclust.io.output.embeddings import read_embeddings, write_embeddings
from tsclust.metrics.distance import MetricParameters
from tsclust.parallel.group import Group
from tsclust.scores.choosing_k import SweepFit
from tsclust.scores.scoring import Scores

HISTORY = np.dtype([("iteration", np.int64), ("reassigned", np.int64), ("inertia", np.float64)])
OPTIONAL_ARRAYS = ("ballots", "embedded_centroids", "distance_limits", "takes_flat")  # of a model
MOST_IMAGE_BYTES = 2**20  # of the centroids of a fit that another rank prepares for the root

Record = TypeVar("Record")


def write_sweep_fit(
    group: h5py.Group, candidate: SweepFit, has_channel_axis: bool, has_history: bool
) -> None:
    clustering, scores, radii = candidate
    group.attrs.update(
        inertia=clustering.inertia, iterations=clustering.iterations, stop_reason=clustering.stop_reason
    )
    group.update(counts=clustering.counts, reach=radii)
    if has_history:
        group["history"] = np.array(
            [(index, *step) for index, step in enumerate(clustering.history)], HISTORY
        )
    write_record(group.create_group("scores"), replace(scores, cluster_stability=None))
    if scores.cluster_stability is not None:
        group["stability"] = np.array(scores.cluster_stability, np.float64)
    _write_model(group, clustering.model, has_channel_axis)


def sweep_images(sweep: Mapping[int, SweepFit], has_channel_axis: bool, world: Group) -> dict[int, bytes]:
    """Return on the root, by k, HDF5 files in memory that hold some of the fits. Collective.

    The other ranks make them, since HDF5 copies a whole group much sooner than h5py creates its many small
    parts. They leave to the root the fits whose time goes to large arrays.
    """
    ks = [k for k, each in sweep.items() if each.clustering.model.centroids.nbytes <= MOST_IMAGE_BYTES]
    if not ks or world.size == 1:
        return {}
    own = {}
    for k in [] if world.is_root else ks[world.rank - 1 :: world.size - 1]:
        stream = io.BytesIO()
        with h5py.File(stream, "w") as file:
            write_sweep_fit(file.create_group("fit"), sweep[k], has_channel_axis, True)
        own[k] = stream.getvalue()
    return {k: image for part in world.gather(own) or () for k, image in part.items()}


def copy_sweep_images(file: h5py.File, images: Mapping[int, bytes]) -> None:
    """Add the fits from `sweep_images` to the file's sweep."""
    for k, image in sorted(images.items()):
        with h5py.File(io.BytesIO(image)) as source:
            source.copy("fit", file.require_group("sweep"), str(k))


def read_sweep_fit(group: h5py.Group) -> SweepFit:
    steps = group["history"][...].tolist() if "history" in group else ()
    clustering = Clustering(
        model=_read_model(group),
        labels=np.empty(0, np.int32),
        distances=np.empty(0),
        counts=group["counts"][...],
        inertia=float(group.attrs["inertia"]),
        history=tuple(Step(reassigned=reassigned, inertia=inertia) for _, reassigned, inertia in steps),
        stop_reason=group.attrs["stop_reason"],
    )
    scores = read_record(group["scores"], Scores)
    if "stability" in group:
        scores = scores.with_stability(group["stability"][...])
    return SweepFit(clustering, scores, group["reach"][...])


def _write_model(group: h5py.Group, model: Model, has_channel_axis: bool) -> None:
    parameters = model.parameters
    shape = (-1, parameters.length, parameters.channels) if has_channel_axis else (-1, parameters.length)
    group["centroids"] = model.centroids.reshape(shape)
    if model.typical_curves is not None:
        group["typical_curves"] = model.typical_curves.reshape(shape)
    group["tie_order"] = model.tie_order
    write_record(group.create_group("geometry"), parameters)
    group.update({name: array for name in OPTIONAL_ARRAYS if (array := getattr(model, name)) is not None})
    write_embeddings(group, model.embeddings)
    for index, voter in enumerate(model.voters):
        member = group.create_group(f"members/{index}")
        member.attrs["is_of_slopes"] = voter.is_of_slopes
        _write_model(member, voter, has_channel_axis)


def _read_model(group: h5py.Group) -> Model:
    centroids = group["centroids"][...]
    k = len(centroids)
    return Model(
        parameters=read_record(group["geometry"], MetricParameters),
        centroids=centroids.reshape(k, -1),
        typical_curves=group["typical_curves"][...].reshape(k, -1) if "typical_curves" in group else None,
        tie_order=group["tie_order"][...],
        voters=tuple(
            _read_model(group[f"members/{index}"]) for index in range(len(group.get("members", ())))
        ),
        embeddings=read_embeddings(group),
        is_of_slopes=bool(group.attrs.get("is_of_slopes")),
        **{name: group[name][...] for name in OPTIONAL_ARRAYS if name in group},
    )


def write_record(group: h5py.Group, record: Any) -> None:
    """Write a dataclass: its arrays as datasets, and its other fields, unless None, as attributes."""
    for field in fields(record):
        if (value := getattr(record, field.name)) is not None:
            (group if isinstance(value, np.ndarray) else group.attrs)[field.name] = value


def read_record(group: h5py.Group, kind: type[Record], **others: Any) -> Record:
    scalars = {name: np.asarray(value).item() for name, value in group.attrs.items()}
    return kind(**scalars, **{name: group[name][...] for name in group}, **others)
