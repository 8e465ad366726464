"""The layout with a row for each sample."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.naming import stem_of
from tsclust.io.input.selection import position_range
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.batch import Batch, Origin
from tsclust.io.input.tables.job import Job
from tsclust.io.input.tables.readings import Part
from tsclust.io.input.tables.time_grid import real_times
from tsclust.io.input.tables.times import TimeReader, Unit


def write_wide(job: Job) -> None:
    settings, roles, writer = job.settings, job.roles, job.writer
    times, unit = _order_by_time(job)
    is_gridded = bool(settings.given("step", "align"))
    if is_gridded and times is None and job.first.has_header:
        raise UserError(
            f"input.step and input.align need times, but the columns of {job.first.name} name none."
        )
    ids, origins, classes, count = [], [], [], 0
    for batch, positions in _chosen_batches(job):
        ids.append(batch.ids(roles.id) if roles.id else pl.Series(positions).cast(pl.String))
        origins.append(batch.origin)
        values = job.values(batch)
        if is_gridded:
            steps = np.arange(values.shape[1], dtype=np.float64) if times is None else times
            samples = np.arange(count, count + len(batch))
            job.readings.add(Part(batch.origin, samples[:, None], steps, None, values[:, :, None]))
        else:
            writer.write_rows("samples", count, values)
        if roles.weight:
            writer.write_rows("weights", count, batch.weights(roles.weight))
        if roles.classes:
            classes.append(cells.as_text(batch.joined([roles.classes])).fill_null(""))
        count += len(batch)
    if not count:
        raise UserError(f"input.rows: {settings.rows} chooses no row of {settings.path}.")
    names = cells.same_spelling(pl.concat(ids))
    if roles.id and settings.layout == "auto":
        _check_distinct(names, origins, job)
    job.write_text("ids", names)
    if classes:
        job.write_text("classes", pl.concat(classes))
    if origins[0].place(0)[0] == origins[-1].place(-1)[0]:
        rows = (origin.rows for origin in origins)
        spelled = [np.arange(own.start, own.stop) if isinstance(own, range) else own for own in rows]
        writer.write_rows("table_rows", 0, np.concatenate(spelled))
    if is_gridded:
        job.place_readings(names, unit, None)
    else:
        axis = None if times is None else real_times(times, unit)
        writer.name_axes(roles.values if job.first.has_header else None, None, axis, roles.is_time_axis)


def _chosen_batches(job: Job) -> Iterator[tuple[Batch, Array]]:
    """The rows that `input.rows` chooses, with their positions among all rows."""
    ends, start = position_range(job.settings.rows) or slice(0, None), 0
    for table in job.tables():
        if not table.has_header and table.head.width != job.first.head.width:
            raise UserError(f"{table.name} and {job.first.name} differ in their number of columns.")
        for batch in job.batches(table):
            positions = np.arange(start, start := start + len(batch))
            kept = (positions >= ends.start) & (positions < (start if ends.stop is None else ends.stop))
            if job.roles.flag:
                kept = batch.flags(job.roles.flag)
            if kept.any():
                yield batch.only(kept), positions[kept]
            if ends.stop is not None and start >= ends.stop:
                return


def _order_by_time(job: Job) -> tuple[Array | None, Unit]:
    """Sort the value columns by the times in their names, if they have some; return those times."""
    roles = job.roles
    if not (job.first.has_header and roles.is_time_axis):
        return None, "number"
    names = pl.Series(roles.values)
    before, _, after = stem_of(names[0]).rpartition("#")
    if "#" not in before:
        names = names.str.slice(len(before)).str.head(-len(after) or 10**6)
    reader = TimeReader(names, job.settings.dates)
    if reader.needs_order:
        reader.find_order([names], job.first.name)
    times = reader.read(names)
    if not np.isfinite(times).all() or len(np.unique(times)) < len(times):
        return None, "number"
    if reader.unit != "date" and (np.diff(times) < 0).sum() == 1 and times[-1] < times[0] and len(times) > 2:
        return None, "number"  # July to June, or 06:00 to 05:00: the file's order is that of time
    order = np.argsort(times)
    if (np.diff(order) < 0).any():
        roles.values = [roles.values[position] for position in order]
        job.notes.append("columns put in the order of time")
    return times[order], reader.unit


def _check_distinct(ids: pl.Series, origins: list[Origin], job: Job) -> None:
    hashes = np.sort(ids.hash().to_numpy())  # far quicker to compare than the ids
    if (hashes[1:] == hashes[:-1]).any() and len(later := (~ids.is_first_distinct()).arg_true()):
        pair = [ids.index_of(ids[later[0]]) or 0, later[0]]
        ends = np.cumsum([len(origin.rows) for origin in origins])
        (table, row), (other, other_row) = (
            origins[batch].place(at - ends[batch])
            for at, batch in zip(pair, np.searchsorted(ends, pair, side="right"), strict=True)
        )
        elsewhere = "" if other == table else f"{other}, "
        raise UserError(
            f"{table}, row {row} and {elsewhere}row {other_row} have the same id, {ids[later[0]]}. "
            "If a row is a reading, name its time with input.time=COLUMN. If it is a sample, name other "
            f"columns than {', '.join(job.roles.id)} with input.id, or allow repeats with input.layout=wide."
        )
