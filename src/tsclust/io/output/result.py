"""Writes and reads `model.h5`, and `result.h5`, which adds a label and a distance for every sample."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import h5py
import numpy as np
import yaml

from tsclust import __version__
from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.errors import Key, Part, UserError
from tsclust.io.atomic import new_hdf5
from tsclust.io.hdf5 import open_hdf5, reading
from tsclust.io.output.models import (
    copy_sweep_images,
    read_record,
    read_sweep_fit,
    sweep_images,
    write_record,
    write_sweep_fit,
)
from tsclust.io.output.preprocessing_group import read_preprocessing, write_preprocessing
from tsclust.io.output.profiles import Profiles, read_profiles, shareable, write_profiles
from tsclust.io.output.report_sample import ReportSample, write_report_sample
from tsclust.parallel.group import Group
from tsclust.preprocess import Preprocessing
from tsclust.scores.choosing_k import SweepFit
from tsclust.scores.scoring import Scores
from tsclust.settings.cluster import SEEDINGS
from tsclust.settings.dialect import Dumper
from tsclust.settings.schema import TIME_KEYS, read_stored

FORMAT_VERSION = 1
ResultFile: TypeAlias = h5py.File  # as `open_result` yields it
ResultGroup: TypeAlias = h5py.Group
NAME_DATASETS = ("attributes", "channels", "categories")
# The datasets that have an entry for each sample, beside `ids`. Each is a field of `Clustering` too.
ROW_DATASETS = {
    "labels": np.int32,
    "distances": np.float64,
    "agreement": np.float64,
    "outliers": np.int8,
    "second": np.int32,
    "margin": np.float64,
}


@dataclass(frozen=True)
class Attributes:
    """The names and times of the input's attributes, before preprocessing.

    `spacing` is the distance between the first two times, in days for dates.

    `times` that are dates count milliseconds from 1970.
    """

    names: list[str] | None = None
    channel_names: list[str] | None = None
    categories: list[str] | None = None  # the columns whose levels are attributes, such as `region=North`
    has_channel_axis: bool = False
    is_time_axis: bool = True
    spacing: float | None = None
    times: Array | None = None
    is_dated: bool = False
    time_name: str = ""

    def column_names(self, length: int, channels: int) -> list[str]:
        """Name each of the first `length` steps' values. Steps that have no names are numbered."""
        steps = self.names if self.names and len(self.names) >= length else list(map(str, range(length)))
        if channels == 1:
            return steps[:length]
        return [f"{step}:{name}" for step in steps[:length] for name in self.channel_names or range(channels)]


@dataclass(frozen=True, eq=False)
class Description:
    """What a result says about its samples and its run."""

    sample_count: int
    attributes: Attributes
    preprocessing: Preprocessing
    radii: Array  # (k, 2): the mean and the greatest distance within each cluster
    config: str = ""  # every setting, as YAML
    fingerprint: str = ""  # of the data and of the settings that shape the result
    scores: Scores = field(default_factory=Scores)
    sweep: dict[int, SweepFit] = field(default_factory=dict)  # every k, if there were several
    is_prediction: bool = False
    profiles: Profiles = field(default_factory=dict)


class Fit(NamedTuple):
    """A clustering with its description. One that was read from a file has no labels or distances."""

    clustering: Clustering
    description: Description

    def of(self, k: int) -> "Fit":
        """Return the fit of another k of the sweep, or this one if there was no sweep."""
        if k not in self.description.sweep:
            return self
        clustering, scores, radii = self.description.sweep[k]
        return Fit(clustering, replace(self.description, scores=scores, radii=radii))


def columns_of(ids: Array, clustering: Clustering) -> dict[str, Array]:
    """Return the entries that some samples have in a result, by dataset. `ids` are UTF-8 of a fixed width."""
    columns = {"ids": ids}
    for name, kind in ROW_DATASETS.items():
        if (column := getattr(clustering, name)) is not None:
            columns[name] = column.astype(kind, copy=False)
    return columns


def lay_out_result(
    path: Path, fit: Fit, columns: Mapping[str, Array], has_all_distances: bool, model: Path | None = None
) -> dict[str, int]:
    """Write all that the ranks have in common, with room for every sample's entries.

    Returns the offset in the file of each dataset that is still to be filled. `columns` give their types.
    `model` is the fit's file from `write_model`, which is copied much sooner than a sweep is written again.
    """
    count = fit.description.sample_count
    layouts: dict[str, tuple[tuple[int, ...], Any]] = {
        name: (
            (count,),
            h5py.string_dtype("utf-8", column.itemsize) if column.dtype.kind == "S" else column.dtype,
        )
        for name, column in columns.items()
    }
    if has_all_distances:
        layouts["all_distances"] = (count, len(fit.clustering.counts)), np.float64
    offsets = {}
    if model:
        shutil.copyfile(model, path)
    with new_hdf5(path, is_begun=model is not None) as file:
        if model:
            file.attrs["config"] = fit.description.config
            write_profiles(file, fit.description.profiles)
        else:
            _write_fit(file, fit)
        for name, (shape, kind) in layouts.items():
            properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            dataset = file.create_dataset(name, shape, kind, dcpl=properties, fill_time="never")
            offsets[name] = dataset.id.get_offset() or 0
    return offsets


def add_report(path: Path, report_sample: ReportSample, summary: dict[str, Any]) -> None:
    with new_hdf5(path, is_begun=True) as file:
        write_report_sample(file, report_sample, summary)


def write_model(path: Path, fit: Fit, world: Group) -> None:
    """Write what a prediction needs, and nothing that names the samples or their source. Collective."""
    sweep = fit.description.sweep
    images = sweep_images(sweep, fit.description.attributes.has_channel_axis, world)
    if not world.is_root:
        return
    stored = read_stored(fit.description.config)
    times = {key: value for key, value in stored["input"].items() if key in TIME_KEYS}
    sections = {"input": times, "preprocess": stored["preprocess"], "cluster": stored["cluster"]}
    if stored["cluster"]["init"] not in SEEDINGS:
        del stored["cluster"]["init"]
    config = yaml.dump(sections, Dumper=Dumper, sort_keys=False, allow_unicode=True)
    description = replace(fit.description, config=config, profiles=shareable(fit.description.profiles))
    with new_hdf5(path) as file:
        own = {k: each for k, each in sweep.items() if k not in images}
        _write_fit(file, fit._replace(description=replace(description, sweep=own)))
        copy_sweep_images(file, images)


def _write_fit(file: h5py.File, fit: Fit) -> None:
    clustering, description = fit
    file.attrs.update(
        format_version=FORMAT_VERSION,
        tsclust_version=__version__,
        config=description.config,
        fingerprint=description.fingerprint,
    )
    attributes = description.attributes
    chosen = SweepFit(clustering=clustering, scores=description.scores, radii=description.radii)
    write_sweep_fit(file, chosen, attributes.has_channel_axis, not description.is_prediction)
    for k, each in description.sweep.items():
        write_sweep_fit(file.create_group(f"sweep/{k}"), each, attributes.has_channel_axis, True)
    write_profiles(file, description.profiles)
    write_preprocessing(file.create_group("preprocessing"), description.preprocessing)
    write_record(
        file.create_group("input"), replace(attributes, names=None, channel_names=None, categories=None)
    )
    for name, names in zip(
        NAME_DATASETS, (attributes.names, attributes.channel_names, attributes.categories), strict=True
    ):
        if names:
            file.create_dataset(name, data=names, dtype=h5py.string_dtype())


@contextmanager
def open_result(path: Path, key: Part) -> Iterator[h5py.File]:
    """Open a result or a model. `key` is the setting or argument that named the file."""
    with open_hdf5(path, key) as file, reading(path):
        if "format_version" not in file.attrs or "centroids" not in file:
            raise UserError(key, f": {path} is no tsclust result. Name the result.h5 of a run.")
        if file.attrs["format_version"] > FORMAT_VERSION:
            raise UserError(key, f": {path} was written by a later tsclust. Upgrade to read it.")
        yield file


def read_fit(path: Path, key: Part) -> Fit:
    """Read all of a result or a model that is not by sample."""
    with open_result(path, key) as file:
        names, channel_names, categories = (
            file[name].asstr()[...].tolist() if name in file else None for name in NAME_DATASETS
        )
        chosen = read_sweep_fit(file)
        description = Description(
            sample_count=len(file["labels"]) if "labels" in file else int(chosen.clustering.counts.sum()),
            attributes=read_record(
                file["input"], Attributes, names=names, channel_names=channel_names, categories=categories
            ),
            preprocessing=read_preprocessing(file["preprocessing"]),
            radii=chosen.radii,
            config=file.attrs["config"],
            fingerprint=file.attrs["fingerprint"],
            scores=chosen.scores,
            sweep={k: read_sweep_fit(file[f"sweep/{k}"]) for k in sorted(map(int, file.get("sweep", ())))},
            is_prediction=not chosen.clustering.history,
            profiles=read_profiles(file),
        )
    return Fit(chosen.clustering, description)


def read_columns(path: Path, key: Part) -> dict[str, Array]:
    """Read every sample's entries, as `columns_of` gives them. A model has none."""
    with open_result(path, key) as file:
        if "labels" not in file:
            return {"ids": np.empty(0, "S1")}
        return {name: file[name][...] for name in ("ids", *ROW_DATASETS) if name in file}


def read_fingerprint(path: Path) -> str | None:
    """Return the fingerprint of a result or a model, or None if the file is neither."""
    try:
        with open_result(path, Key("output.dir")) as file:
            return file.attrs.get("fingerprint")
    except UserError:
        return None


def read_start(path: Path) -> Array | Fit:
    """Read the starting centroids that `cluster.init` names: a `.npy` file or an earlier result."""
    key = Key("cluster.init")
    if not path.is_file():
        raise UserError(
            key, f": there is no file {path}. It takes k-means++, random, a .npy file or a result.h5."
        )
    if path.suffix.lower() != ".npy":
        return read_fit(path, key)
    try:
        return np.array(np.lib.format.open_memmap(path, "r")).astype(np.float64, casting="same_kind")
    except (OSError, ValueError, TypeError):
        raise UserError(key, f": {path} is no whole NumPy array of real numbers. Save it again.") from None
