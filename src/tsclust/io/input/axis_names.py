"""Reads the names and times that an array file gives its time steps and channels."""

from dataclasses import dataclass

from tsclust.arrays import Array
from tsclust.io.input.array_file import ArrayFile
from tsclust.io.input.axes import Axes
from tsclust.io.input.naming import decoded, names_tell_time, time_labels


@dataclass(frozen=True)
class AxisNames:
    """The fields are as `Source` describes them, for all the steps and channels of the file."""

    attributes: list[str] | None
    channels: list[str] | None
    times: Array | None
    time_name: str
    is_time_axis: bool


def read_axis_names(file: ArrayFile, axes: Axes, time_dataset: str | None) -> AxisNames:
    """Return the names. `time_dataset` is the one that `input.time` names, if any."""
    _, length, channels = axes.shape
    time_name = time_dataset or _find_time_dataset(file, axes)
    times = file.times(time_name, "input.time" if time_dataset else None, length) if time_name else None
    if times is None or file.has("attributes", length):
        attributes = _read_names(file, "attributes", axes.of("time"), length)
    else:
        attributes = time_labels(times)
    if times is not None or not attributes:
        is_time_axis = True
    elif (marked := file.mark("is_time_axis")) is not None:
        is_time_axis = bool(marked)
    else:
        is_time_axis = time_name is not None or names_tell_time(attributes)
    return AxisNames(
        attributes=attributes,
        channels=_read_names(file, "channels", axes.of("channel"), channels),
        times=times,
        time_name=file.mark("time_name") or (time_name if time_name and time_name != "times" else ""),
        is_time_axis=is_time_axis,
    )


def _find_time_dataset(file: ArrayFile, axes: Axes) -> str | None:
    if file.has("times", axes.shape[1]):
        return "times"
    if file.time_axis is not None and file.time_axis in axes.of("time"):
        return file.coordinate(file.time_axis)
    return None


def _read_names(file: ArrayFile, dataset: str, axis: list[int], count: int) -> list[str] | None:
    """Return a dataset's entries, or else those of the axis's coordinate. `axis` has one entry or none."""
    name = dataset if file.has(dataset, count) else next(map(file.coordinate, axis), None)
    return decoded(file.labels(name, None, count)[:], file.path) if name else None
