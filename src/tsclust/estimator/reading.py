"""Reads a file, a data frame or a DataArray into memory, as the command would read its input.

A frame or a DataArray is first written to a temporary file, so that one reader decides for all of them.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError, suggest
from tsclust.estimator.parameters import GIVEN, plain, python_spelling
from tsclust.estimator.structure import panel_time_level, time_dimension
from tsclust.io.atomic import scratch_folder
from tsclust.io.input.opening import describe_reading, open_samples
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings, validate_section

CHANNEL_DIMENSIONS = ("channel", "channels", "variable", "variables", "feature", "features")


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleSet:
    """Samples with their names, as `tsclust.read` returns them and `KMeans` takes them.

    `values` is (samples, time[, channels]), with NaN for a gap. `times` are numbers or `datetime64`.
    The names, the times and the weights are None if the input has none. `notes` say how it was read.
    """

    values: Array
    ids: Array
    attribute_names: list[str] | None
    channel_names: list[str] | None
    categories: list[str] = field(default_factory=list)  # Each has an attribute for each of its levels.
    times: Array | None
    time_name: str
    is_time_axis: bool
    weights: Array | None
    notes: list[str]
    settings: InputSettings
    columns_by_sample: dict[str, Array] = field(default_factory=dict)  # further columns of `labels.csv`

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `values`."""
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    def __repr__(self) -> str:
        return "\n".join([f"SampleSet of shape {self.shape}", *self.notes])


def without_rows(samples: SampleSet) -> SampleSet:
    """Return no sample, but the names, the times and the settings of these."""
    return replace(
        samples,
        values=samples.values[:0],
        ids=samples.ids[:0],
        weights=None if samples.weights is None else samples.weights[:0],
        columns_by_sample={name: column[:0] for name, column in samples.columns_by_sample.items()},
    )


def read(source: Any, **keys: Any) -> SampleSet:
    """Read a path, a database URL, a pandas or Polars frame, or a DataArray.

    The keywords are the `input` settings, as in `read("meters.csv", period="1d")` or
    `read(frame, id="unit", time="step", values="load")`. Printing the result shows how it was read.
    """
    known = InputSettings.model_fields.keys() - {"path"}
    if unknown := next((key for key in keys if key not in known), None):
        raise UserError(
            f"read takes no {unknown}.{suggest(unknown, known) or ' It takes the input settings.'}"
        )
    keys = {key: plain(value) for key, value in keys.items()}
    is_path = isinstance(source, str | os.PathLike)
    with python_spelling(reads_files=True), scratch_folder() as folder:
        if is_path:
            keys["path"] = os.fspath(source)
        elif hasattr(source, "dims") and hasattr(source, "dtype"):
            keys = _write_data_array(source, folder / "DataArray.nc") | keys
        elif hasattr(source, "columns"):
            keys = _write_frame(source, folder / "frame.parquet", keys)
        else:
            raise UserError(
                f"read takes a path, a data frame or a DataArray, not {type(source).__name__}. "
                "KMeans.fit takes an array as it is."
            )
        settings = validate_section(InputSettings, keys)
        opened = open_samples(settings, folder, Group(), say=lambda _: None)
        # The samples and their model may be pickled, so they keep these as a result does: with no password.
        shown = settings.model_dump(include={"path", "query"})
        notes = describe_reading(opened)
        if not is_path:  # The temporary file would mean nothing to the user.
            notes[0] = f"Read the {type(source).__name__}"
        rows = range(opened.sample_count)
        shape = (len(rows), opened.length, opened.channels)[: 3 if opened.has_channel_axis else 2]
        samples = SampleSet(
            values=opened.read(rows, range(opened.length)).reshape(shape),
            ids=np.strings.decode(opened.ids(rows), errors="replace"),
            attribute_names=opened.attribute_names,
            channel_names=opened.channel_names,
            categories=opened.categories,
            times=opened.times,
            time_name=opened.time_name,
            is_time_axis=opened.is_time_axis,
            weights=opened.weights(rows),
            notes=notes,
            columns_by_sample={
                name: np.strings.decode(part, errors="replace")
                for name, part in opened.id_parts(rows).items()
            },
            settings=settings.model_copy(update=shown if is_path else {"path": GIVEN}),
        )
        opened.check_unchanged()
        del opened  # This closes the file, which Windows requires before the folder is removed.
    return samples


def _write_frame(frame: Any, path: Path, keys: dict[str, Any]) -> dict[str, Any]:
    """Write a frame with its index as Parquet. Return the keys, with those that the index implies."""
    from tsclust.io.input.tables.frames import write_frame

    implied: dict[str, Any] = {"path": str(path)}
    index = getattr(frame, "index", None)
    if index is not None and (any(index.names) or type(index).__name__ != "RangeIndex"):
        is_panel = (level := panel_time_level(frame)) is not None
        is_dated = index.nlevels == 1 and (index.dtype.kind == "M" or hasattr(index, "freqstr"))
        names = [f"level_{place}" if name is None else str(name) for place, name in enumerate(index.names)]
        if level is not None and not {"id", "time"} & keys.keys():
            numbers = [str(name) for name, kind in frame.dtypes.items() if kind.kind in "biuf"]
            ids = names[:level] + names[level + 1 :]
            implied |= {"id": ids, "time": names[level], "values": numbers or None, "layout": "long"}
        # An unnamed index of numbers is usually what a filter has left of the row numbers.
        is_meaningful = is_panel or any(index.names) or index.dtype.kind not in "iu"
        if is_meaningful and not set(names) & set(map(str, frame.columns)):
            frame = frame.reset_index(names=names)
            is_undecided = not (is_panel or {"id", "time", "layout", "values"} & keys.keys())
            if is_undecided and is_dated and index.is_unique:
                implied["layout"] = "columns"
            elif is_undecided and not (is_dated or any(index.names)):
                implied["id"] = names
    write_frame(frame, path)
    return implied | keys


def _write_data_array(array: Any, path: Path) -> dict[str, Any]:
    """Write a DataArray with the coordinates of its dimensions as netCDF. Return the keys that read it."""
    dimensions, time = list(array.dims), time_dimension(array)
    if time is None:
        axes = ["sample", "time", "channel"][: len(dimensions)]
    else:
        axes = [
            "time" if name == time else "channel" if str(name).lower() in CHANNEL_DIMENSIONS else "sample"
            for name in dimensions
        ]
        if axes == ["sample", "time", "sample"]:  # the order in which an array has its channels
            axes[2] = "channel"
    coordinates = {}
    for name in filter(array.coords.__contains__, dimensions):
        labels = array.coords[name].to_numpy()
        coordinates[name] = labels if labels.dtype.kind in "biufM" else np.array(list(map(str, labels)))
    type(array)(array.to_numpy(), coordinates, dimensions, "samples").to_netcdf(path, engine="netcdf4")
    return {"path": str(path), "axes": axes}
