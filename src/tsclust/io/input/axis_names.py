"""Reads the names and times that an array file gives its time steps and channels."""

from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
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
    zone_note: str | None  # how `input.timezone` was applied, if it is set


def read_axis_names(file: ArrayFile, axes: Axes, time_dataset: str | None, zone: str | None) -> AxisNames:
    """Return the names. `time_dataset` and `zone` are those that `input.time` and `input.timezone` name."""
    _, length, channels = axes.shape
    time_name = time_dataset or _find_time_dataset(file, axes)
    times = file.times(time_name, "input.time" if time_dataset else None, length) if time_name else None
    zone_note = None
    if zone:
        times, zone_note = _local_times(file, times, zone)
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
        zone_note=zone_note,
    )


def _local_times(file: ArrayFile, times: Array | None, zone: str) -> tuple[Array, str]:
    """Return the times as the clocks of a zone show them, and a note on how they were taken."""
    if times is None or times.dtype.kind != "M":
        problem = f" needs dates, but the steps of {file.path} have none. Leave it out ("
        raise UserError(Key("input.timezone"), problem, Remedy({"input.timezone": None}), ").")
    if file.mark("is_time_axis") is not None:
        return times, f"times: taken as local to {zone}, since a sample file keeps the zone of its conversion"
    spacings = np.diff(np.sort(times))
    if (spacings == np.timedelta64(0)).any():
        return times, f"times: taken as local to {zone}, since some are repeated"
    if (times == times.astype("M8[D]")).all():
        return times, "times: whole dates, which are the same in any zone"
    from tsclust.io.input.tables.clock_changes import wall_clock  # Polars is slow to load

    local = wall_clock(times.astype("M8[us]").astype(np.float64), zone).astype(np.int64).astype("M8[us]")
    if (spacings >= np.timedelta64(23, "h")).all():
        local = local.astype("M8[D]").astype("M8[us]")
    return local, f"times: converted from UTC to {zone}"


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
