"""Reads the axes and coordinates of an input whose samples are the points of a map, by the CF conventions."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.array_file import ArrayFile
from tsclust.io.input.dataset_file import DatasetFile
from tsclust.io.input.naming import decoded
from tsclust.io.input.variables import Variable, text_attribute

# These attributes serve the storage of the input, or name datasets that are not copied.
UNCOPIED_ATTRIBUTES = frozenset({
    "CLASS", "NAME", "REFERENCE_LIST", "DIMENSION_LIST", "DIMENSION_LABELS", "_Netcdf4Dimid",
    "_Netcdf4Coordinates", "_nc3_strict", "bounds",
})  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Coordinate:
    """A dataset that locates the points, with its values and attributes as they are stored."""

    dimensions: tuple[str, ...]
    values: Array
    attributes: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Map:
    """The sample axes of an array, with their sizes by name. The last of them runs fastest.

    `axis_labels` hold the unpacked coordinate of each axis that has one. `links` are the attributes by which
    a variable on this map names its further coordinates and its projection.
    """

    sizes: dict[str, int]
    axis_labels: dict[str, Array]
    coordinates: dict[str, Coordinate]
    links: dict[str, str]


def read_map(file: ArrayFile, axes: list[int]) -> Map:
    """Return the map that these axes of the file span."""
    values = file.variable() if isinstance(file, DatasetFile) else None
    known = file.dimension_names(values) if isinstance(file, DatasetFile) and values is not None else None
    sizes: dict[str, int] = {}
    for axis in axes:
        sizes[unused_name((known and known[axis]) or f"axis_{axis}", sizes)] = file.shape[axis]
    if values is None or not isinstance(file, DatasetFile):
        return Map(sizes=sizes, axis_labels={}, coordinates={}, links={})

    own = {name: file.coordinate(axis) for name, axis in zip(sizes, axes, strict=True)}
    linked = {link: text_attribute(values, link).split() for link in ("coordinates", "grid_mapping")}
    coordinates = {}
    for path in filter(None, [*own.values(), *linked["coordinates"], *linked["grid_mapping"]]):
        variable = file.variable(path)
        dimensions = () if variable is None else tuple(map(str, file.dimension_names(variable)))
        if variable is not None and tuple(map(sizes.get, dimensions)) == variable.shape:
            coordinates[path.rpartition("/")[2]] = _coordinate(variable, dimensions, file)
    links = {link: " ".join(filter(coordinates.__contains__, names)) for link, names in linked.items()}
    return Map(
        sizes=sizes,
        axis_labels={name: file.labels(path, None, sizes[name])[:] for name, path in own.items() if path},
        coordinates=coordinates,
        links={link: names for link, names in links.items() if names},
    )


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return the name, with as many underscores after it as make it differ from those taken."""
    while name in taken:
        name += "_"
    return name


def _coordinate(variable: Variable, dimensions: tuple[str, ...], file: ArrayFile) -> Coordinate:
    values = np.asarray(variable[...])
    attributes: dict[str, Any] = {}
    for name in [name for name in variable.attrs if name not in UNCOPIED_ATTRIBUTES]:
        value = np.asarray(variable.attrs[name])
        if value.dtype.kind in "iuf":
            attributes[name] = value
        elif value.dtype.kind in "SU":
            attributes[name] = text_attribute(variable, name)
    if values.dtype.kind not in "iuf":
        values = np.array(decoded(values.ravel(), file.path), object).reshape(values.shape)
        attributes.pop("_FillValue", None)
    return Coordinate(dimensions=dimensions, values=values, attributes=attributes)
