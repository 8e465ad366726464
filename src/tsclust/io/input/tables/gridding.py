"""Writes the readings of a table as samples on one time grid."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Part, Remedy, UserError, listing
from tsclust.io.input.tables import clock_changes
from tsclust.io.input.tables.ids import SampleIds
from tsclust.io.input.tables.job import Axes, Job
from tsclust.io.input.tables.placing import Clash, Placing
from tsclust.io.input.tables.readings import Readings, record_type
from tsclust.io.input.tables.time_grid import TimeGrid
from tsclust.io.input.tables.time_spellings import Unit
from tsclust.io.input.tables.uneven_grids import WidenedGrid, grid_of


def place_readings(
    job: Job, ids: SampleIds, numbers: Array, unit: Unit, channels: Sequence[str] | None
) -> None:
    """Write all ranks' readings as the samples with these ids, and note what was done. Collective.

    `numbers` has the final number of each sample that this rank has met.
    """
    settings, world = job.settings, job.world
    if not world.total(job.readings.count):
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
    width = len(channels) if channels else 1
    job.readings.renumbering = numbers
    readings = job.readings.delivered(ids, record_type(job.dtype, width))
    grid = grid_of(readings, ids, unit, time, settings, job.wanted.attributes)
    shape = (ids.count, grid.length, width)
    placing = Placing(readings, grid.steps_of, (len(ids.own), grid.length, width), settings.timezone)
    job.expect_samples(*shape)
    job.writer.first = ids.own.start
    for window in placing.windows(settings.duplicates):
        samples = window if width > 1 else window[:, :, 0]
        job.write_samples(samples.astype(job.dtype, copy=False))
        del window, samples
    own = placing.clash and placing.clash._replace(sample=ids.own.start + placing.clash.sample)
    if clash := world.allreduce_object(own, lambda earlier, later: earlier or later):
        raise _clash_error(job, ids, unit, grid, clash)
    filled, merged = world.allreduce(np.array([placing.filled, placing.merged], np.int64)).tolist()
    names, times = grid.axis()
    job.axes = Axes(attributes=names, channels=channels, times=times)
    counted = ", counted from each sample's first reading" if settings.align == "first" else ""
    job.notes.append(f"steps of {grid.spacing} from {names[0]} to {names[-1]}{counted}")
    if isinstance(grid, WidenedGrid) and grid.unfitted:
        job.omissions.append(f"times left out, since the model has no such step: {listing(grid.unfitted, 8)}")
    if gaps := math.prod(shape) - filled:
        job.notes.append(f"{gaps:,} of {math.prod(shape):,} values have no reading")
    if merged and settings.duplicates == "error":
        job.notes.append(f"{merged:,} pairs of readings averaged where the clocks went back")
    elif merged:
        job.notes.append(f"{merged:,} repeated readings merged ({settings.duplicates})")


def _places(readings: Readings, clash: Clash) -> Iterator[tuple[str, int]]:
    """Yield the file and row of each reading of a clash among those that this rank has read."""
    for part in readings:
        assert part.origin
        is_met = (part.samples == clash.sample) & part.by_reading(np.isin(part.times, clash.times))
        for row in np.nonzero(is_met & ~np.isnan(part.values[..., clash.channel]))[0]:
            yield part.origin.place(int(row))


def _clash_error(
    job: Job, ids: SampleIds, unit: Unit, grid: TimeGrid | WidenedGrid, clash: Clash
) -> UserError:
    """Return the error that names the rows of two readings of one cell. Collective."""
    own = list(itertools.islice(_places(job.readings, clash), 2))
    places = job.world.allreduce_object(own, lambda earlier, later: (earlier + later)[:2])
    (table, row), (other, other_row) = places
    elsewhere = "" if other == table else f"{other}, "
    times = dict.fromkeys(map(grid.label, clash.times))
    parts: list[Part] = [
        f"{table}, row {row} and {elsewhere}row {other_row}: {ids.name(clash.sample)} has two readings "
        f"at one step of {grid.spacing} ({' and '.join(times)}). "
    ]
    is_one_date = unit == "date" and len(times) == 1
    zone = clock_changes.zone_that_repeats(clash.times[0], job.stated_offset) if is_one_date else None
    given = job.settings.timezone
    if zone and not (given and clock_changes.is_repeated(np.array(clash.times[:1]), given)[0]):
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
