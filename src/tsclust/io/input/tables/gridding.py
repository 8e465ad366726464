"""Writes the readings of a table as samples on one time grid."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from tsclust.errors import Key, Part, Remedy, UserError, listing
from tsclust.io.input.tables import clock_changes
from tsclust.io.input.tables.job import Job
from tsclust.io.input.tables.placing import Placing, Reading
from tsclust.io.input.tables.time_grid import TimeGrid
from tsclust.io.input.tables.times import Unit


def place_readings(job: Job, ids: pl.Series, unit: Unit, channels: Sequence[str] | None) -> None:
    """Write `job.readings` as the samples with these ids, and note what was done."""
    settings = job.settings
    if not job.readings.count:
        raise UserError(
            Key("input.rows"),
            f": {settings.rows} chooses no row of {settings.path}. Choose others, or all with ",
            Remedy({"input.rows": None}),
            ".",
        )
    if settings.timezone and unit != "date":
        raise UserError(
            Key("input.timezone"),
            f" needs dates, but the times of {settings.path} have none. Leave it out (",
            Remedy({"input.timezone": None}),
            ").",
        )
    time = job.roles.time[0] if job.roles.time else job.roles.values[0]
    grid = TimeGrid(job.readings, len(ids), unit, time, settings)
    shape = (len(ids), grid.length, len(channels) if channels else 1)
    placing = Placing(job.readings, grid.steps_of, shape, settings.timezone)
    for start, window in placing.windows(settings.duplicates, partial(_clash_error, job, ids, unit, grid)):
        samples = window if shape[2] > 1 else window[:, :, 0]
        job.write_samples(start, samples.astype(job.dtype, copy=False))
        del window, samples
    names, times = grid.axis()
    job.writer.name_axes(names, channels, times)
    counted = ", counted from each sample's first reading" if settings.align == "first" else ""
    job.notes.append(f"steps of {grid.spacing} from {names[0]} to {names[-1]}{counted}")
    if gaps := math.prod(shape) - placing.filled:
        job.notes.append(f"{gaps:,} of {math.prod(shape):,} values have no reading")
    if placing.merged and settings.duplicates == "error":
        job.notes.append(f"{placing.merged:,} pairs of readings averaged where the clocks went back")
    elif placing.merged:
        job.notes.append(f"{placing.merged:,} repeated readings merged ({settings.duplicates})")


def _clash_error(
    job: Job, ids: pl.Series, unit: Unit, grid: TimeGrid, one: Reading, other: Reading
) -> UserError:
    elsewhere = "" if other.table == one.table else f"{other.table}, "
    times = dict.fromkeys(map(grid.label, (one.time, other.time)))
    parts: list[Part] = [
        f"{one.table}, row {one.row} and {elsewhere}row {other.row}: {ids[one.sample]} has two readings "
        f"at one step of {grid.spacing} ({' and '.join(times)}). "
    ]
    zone = clock_changes.zone_that_repeats(one.time) if unit == "date" and len(times) == 1 else None
    given = job.settings.timezone
    if zone and not (given and clock_changes.is_repeated(np.array([one.time]), given)[0]):
        parts += ["A clock change repeats that hour in some zones. ", *clock_changes.name_the_zone(zone)]
        parts.append(", to have it averaged. Otherwise remove one")
    else:
        parts.append("Remove one")
    if spare := job.roles.spare_keys:
        parts += [f", add {listing(spare)} to ", Key("input.id")]
        parts += [" (", Remedy({"input.id": [*job.roles.id, *spare]}), ")"]
    if len(times) > 1:
        parts += [", set a shorter ", Key("input.step")]
    return UserError(
        *parts, ", or merge them with ", Remedy({"input.duplicates": "mean"}), " (or sum, first or last)."
    )
