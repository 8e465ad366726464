"""Writes `labels.nc`: the clusters and distances of a gridded input, on the input's own coordinates."""

import errno
import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tsclust import __version__
from tsclust.io.hdf5 import open_for_reading
from tsclust.io.input.maps import Coordinate, Map, unused_name
from tsclust.io.input.periods import Periods
from tsclust.io.input.source import Source

PIECE_ROWS = 2**20
# The variables, by their datasets in a result: the name, the fill value and the meaning.
VARIABLES: dict[str, tuple[str, np.generic, str]] = {
    "labels": ("cluster", np.int32(-1), "number of the cluster"),
    "distances": ("distance", np.float64("nan"), "distance to the cluster's centroid"),
}


def write_map(path: Path, result: Path, points: Map, source: Source) -> None:
    """Write the labels of a finished `result`. A point without a label gets the fill value.

    Under `input.period`, the periods are a last dimension.
    """
    import netCDF4  # It is slow to load.

    try:
        with netCDF4.Dataset(path.absolute(), "w") as file, open_for_reading(result) as stored:
            file.setncatts({"Conventions": "CF-1.8", "source": f"tsclust {__version__}"})
            sizes, coordinates = points.sizes, points.coordinates
            if isinstance(source, Periods):
                name = unused_name("period", {*sizes, *coordinates})
                sizes = sizes | {name: source.period_count}
                coordinates = coordinates | {name: _period_coordinate(source, name)}
            for name, size in sizes.items():
                file.createDimension(name, size)
            for name, coordinate in coordinates.items():
                _write_coordinate(file, name, coordinate)
            for dataset, (name, fill, meaning) in VARIABLES.items():
                name = unused_name(name, {*sizes, *coordinates})
                variable = file.createVariable(name, fill.dtype.str[1:], tuple(sizes), fill_value=fill)
                variable.setncatts({"long_name": meaning, **points.links})
                _scatter(stored[dataset], variable, source)
    except RuntimeError as failure:  # The netCDF library reports a full disk in this way.
        raise OSError(errno.EIO, str(failure), str(path.parent)) from None


def describe_map(group: h5py.Group, points: Map, source: Source) -> None:
    """Store in a group of a result where each series lies on the map."""
    group.attrs["dimensions"] = list(points.sizes)
    group.attrs["shape"] = list(points.sizes.values())
    for name, labels in points.axis_labels.items():
        group[f"coordinates/{name}"] = labels
    if (count := source.series_count) < math.prod(points.sizes.values()):
        positions = group.create_dataset("positions", (count,), np.int64)
        for start in range(0, count, PIECE_ROWS):
            positions[start : start + PIECE_ROWS] = source.positions(range(count)[start : start + PIECE_ROWS])


def _period_coordinate(source: Periods, name: str) -> Coordinate:
    starts = source.placement.starts
    if starts is None:
        names = np.array(source.placement.period_names, object)
        return Coordinate(dimensions=(name,), values=names, attributes={})
    seconds = (starts - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    attributes = {"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian"}
    return Coordinate(dimensions=(name,), values=seconds, attributes=attributes)


def _write_coordinate(file: Any, name: str, coordinate: Coordinate) -> None:
    values, attributes = coordinate.values, dict(coordinate.attributes)
    kind = str if values.dtype.kind == "O" else values.dtype.newbyteorder("=")
    fill = attributes.pop("_FillValue", None)
    variable = file.createVariable(name, kind, coordinate.dimensions, fill_value=fill)
    variable.set_auto_maskandscale(False)  # The values are packed already, if their attributes say so.
    variable.setncatts(attributes)
    variable[...] = values


def _scatter(column: h5py.Dataset, variable: Any, source: Source) -> None:
    """Copy a dataset with an entry for each sample to its places on the map, some slices at a time."""
    variable.set_auto_maskandscale(False)
    periods = source.sample_count // source.series_count
    plane = math.prod(variable.shape[1:]) // periods
    step = max(PIECE_ROWS // periods, 1)
    for start in range(0, source.series_count, step):
        positions = source.positions(range(source.series_count)[start : start + step])
        part = slice(positions[0] // plane, positions[-1] // plane + 1)
        slab = variable[part]
        entries = column[start * periods : (start + step) * periods]
        slab.reshape(-1, periods)[positions - part.start * plane] = entries.reshape(-1, periods)
        variable[part] = slab
