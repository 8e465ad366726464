"""Writes the samples of a wide table, which has a row for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.naming import stem_of
from tsclust.io.input.selection import position_range
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.batch import Batch, Origin
from tsclust.io.input.tables.carrying import Carrier
from tsclust.io.input.tables.categories import Indicators
from tsclust.io.input.tables.columns import Choice, offer, one_or_list
from tsclust.io.input.tables.date_order import order_evidence
from tsclust.io.input.tables.gridding import place_readings
from tsclust.io.input.tables.ids import SampleIds
from tsclust.io.input.tables.job import Axes, Job
from tsclust.io.input.tables.readings import Part
from tsclust.io.input.tables.time_grid import real_times
from tsclust.io.input.tables.time_spellings import Unit
from tsclust.io.input.tables.times import TimeReader

GRID_KEYS = ("step", "align", "timezone")  # any of these puts a wide table on a time grid


@dataclass
class _Rows:
    """What this rank keeps of its rows, batch by batch. Positions count from its own first row."""

    ids: list[pl.Series] = field(default_factory=list)  # or the positions, if no column is the id
    classes: list[pl.Series] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    filled: int = 0  # rows, whether chosen or not
    empty: int = 0  # rows of empty cells that have a position


def write_wide(job: Job) -> None:
    """Write the samples in the order of the rows. Collective."""
    settings, roles, world = job.settings, job.roles, job.world
    times, unit = _order_by_time(job)
    is_cut_by_time = isinstance(settings.period, str) and times is not None
    is_gridded = bool(settings.given(*GRID_KEYS)) or is_cut_by_time
    if is_gridded and times is None and job.first.has_header:
        raise UserError(
            Key(f"input.{settings.given(*GRID_KEYS)[0]}"),
            f" needs times, but the columns of {job.first.name} name none. Leave it out with ",
            Remedy(dict.fromkeys(f"input.{key}" for key in settings.given(*GRID_KEYS))),
            ".",
        )
    steps = np.arange(len(roles.values), dtype=np.float64) if times is None else times
    indicators, carrier = Indicators(job), Carrier(job)
    attributes = [*roles.values, *indicators.names]
    job.expect_samples(job.first.head_height, len(attributes))
    with job.reading():
        rows = _read(job, steps if is_gridded else None, indicators, carrier)
    indicators.finish()
    carrier.write_samples()
    if empty := world.total(rows.empty):
        job.notes.append(f"rows of empty cells skipped, though the numbering counts them: {empty:,}")
    earlier = world.number(rows.filled + rows.empty)[0].start
    names = rows.ids if roles.id else [(positions + earlier).cast(pl.String) for positions in rows.ids]
    ids = SampleIds(cells.same_spelling(_joined(names)), world)
    if not ids.count:
        raise _no_rows(job)
    if roles.id and settings.layout == "auto":
        _check_distinct(ids, rows.origins, job)
    job.write_ids(ids)
    if roles.classes:
        job.write_text("classes", _joined(rows.classes))
    _write_row_numbers(rows.origins, job)
    if is_gridded:
        place_readings(job, ids, np.arange(ids.own.start, ids.own.stop), unit, None)
    else:
        job.axes = Axes(
            attributes=attributes if job.first.has_header or roles.levels else None,
            times=None if times is None else real_times(times, unit),
            is_time_axis=roles.is_time_axis,
        )


def _read(job: Job, steps: Array | None, indicators: Indicators, carrier: Carrier) -> _Rows:
    """Write this rank's values and weights. Given the times of `steps`, keep the values as readings."""
    roles = job.roles
    rows = _Rows()
    count = 0
    for batch, positions in _chosen_batches(job, rows):
        rows.ids.append(_ids(batch, roles.id) if roles.id else pl.Series(positions))
        rows.origins.append(batch.origin)
        values = indicators.appended(job.values(batch), batch)
        carrier.add_samples(batch)
        if steps is None:
            job.write_samples(values)
        else:
            samples = np.arange(count, count + len(batch))
            job.readings.add(Part(batch.origin, samples[:, None], steps, None, values[:, :, None]))
        if roles.weight:
            job.writer.add("weights", batch.weights(roles.weight))
        if roles.classes:
            rows.classes.append(cells.as_text(batch.joined([roles.classes])).fill_null(""))
        count += len(batch)
    return rows


def _joined(texts: list[pl.Series]) -> pl.Series:
    return pl.concat(texts) if texts else pl.Series(dtype=pl.String)


def _ids(batch: Batch, names: list[str]) -> pl.Series:
    """Return each row's id: the cells of these columns that are filled, joined by slashes."""
    if len(names) > 1:
        parts = [cells.as_text(batch.joined([name])) for name in names]
        ids = pl.select(pl.concat_str(parts, separator=" / ", ignore_nulls=True)).to_series()
        if ids.str.len_bytes().min():
            return ids
        names = names[:1]  # to report the row that has no id
    return batch.ids(names)


def _no_rows(job: Job) -> UserError:
    if not job.settings.rows:
        return UserError(f"{job.first.name} has no rows of data. Export it again.")
    return UserError(
        Key("input.rows"),
        f": {job.settings.rows} chooses no row of {job.settings.path}. Read them all with ",
        Remedy({"input.rows": None}),
        ".",
    )


def _write_row_numbers(origins: list[Origin], job: Job) -> None:
    """Write each sample's row number, for later messages, if all come from one file. Collective."""
    own = {origins[0].place(0)[0], origins[-1].place(-1)[0]} if origins else set()
    if len(job.world.allreduce_object(own, lambda one, other: set(sorted(one | other)[:2]))) == 1:
        for rows in (origin.rows for origin in origins):
            job.writer.add(
                "table_rows", np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows
            )


def _chosen_batches(job: Job, rows: _Rows) -> Iterator[tuple[Batch, Array]]:
    """Yield the rows that `input.rows` chooses, with their positions. Rows of empty cells have one too."""
    chosen = position_range(job.settings.rows) or slice(0, None)
    stop = np.inf if chosen.stop is None else chosen.stop
    empty_rows = 0
    for table in job.share.tables():
        if not table.has_header and table.head.width != job.first.head.width:
            raise UserError(f"{table.name} and {job.first.name} differ in their number of columns.")
        empty_above = 0
        for batch in job.batches(table):
            positions = np.arange(rows.filled, rows.filled + len(batch)) + empty_rows
            rows.filled += len(batch)
            if table.empty_rows and not job.roles.id:
                shifts = np.searchsorted(np.sort(list(table.empty_rows)), batch.rows)
                positions += shifts
                empty_above = int(shifts[-1])
            kept = (
                batch.flags(job.roles.flag)
                if job.roles.flag
                else (positions >= chosen.start) & (positions < stop)
            )
            if kept.any():
                yield batch.only(kept), positions[kept]
            if positions[-1] + 1 >= stop:
                return
        is_continued = table.span.stop and not job.roles.id
        empty_rows += len(table.empty_rows) if is_continued else empty_above
    rows.empty = empty_rows


def _order_by_time(job: Job) -> tuple[Array | None, Unit]:
    """Sort the value columns by the times in their names, if they have some; return those times."""
    roles = job.roles
    if not (job.first.has_header and roles.is_time_axis):
        return None, "number"
    names = pl.Series(roles.values)
    before, _, after = stem_of(names[0]).rpartition("#")
    if "#" not in before:
        names = names.str.slice(len(before)).str.head(-len(after) or 10**6)
    reader = TimeReader(names, job.settings.dates, job.settings)
    if reader.needs_order:
        reader.find_order(order_evidence([names]), job.first.name)
    times = reader.read(names)
    has_repeats = len(np.unique(times)) < len(times)
    if not np.isfinite(times).all() or (has_repeats and not job.settings.given("timezone", "step")):
        return None, "number"
    if reader.unit != "date" and (np.diff(times) < 0).sum() == 1 and times[-1] < times[0] and len(times) > 2:
        return None, "number"  # July to June, or 06:00 to 05:00: the file's order is that of time
    order = np.argsort(times)
    if (np.diff(order) < 0).any():
        roles.values = [roles.values[position] for position in order]
        job.notes.append("columns put in the order of time")
    return times[order], reader.unit


def _check_distinct(ids: SampleIds, origins: list[Origin], job: Job) -> None:
    """Refuse an id that two rows have. Collective."""
    repeats = ids.repeats(ids.ids)
    first = pl.col("sample").first().over("text").alias("first")
    own = repeats.select("sample", first, "text").filter(pl.col("sample") > pl.col("first")).head(1).rows()
    found = job.world.allreduce_object(own, lambda one, other: sorted(one + other)[:1])
    if not found:
        return
    later, earlier, repeated = found[0]
    places = [_place(sample - ids.own.start, origins) for sample in (earlier, later) if sample in ids.own]
    (table, row), (other, other_row) = job.world.allreduce_object(places, list.__add__)
    elsewhere = "" if other == table else f"{other}, "
    roles = job.roles
    choices: list[Choice] = [
        ({"layout": "long", "time": name}, "a row a reading") for name in roles.spare_times[:1]
    ]
    if spare := [*roles.spare_keys, *roles.spare_times][:3]:
        choices.append(({"id": one_or_list([*roles.id, *spare])}, "a longer id"))
    choices.append(({"layout": "wide"}, "allow repeats"))
    raise UserError(
        f"{table}, row {row} and {elsewhere}row {other_row} have the same id, {repeated}. "
        "If a row is a reading, name its time with ",
        Key("input.time"),
        ". Otherwise correct the id, or decide with ",
        *offer(choices),
        ".",
    )


def _place(sample: int, origins: list[Origin]) -> tuple[str, int]:
    """Return the file and the row number of one of this rank's samples."""
    ends = np.cumsum([len(origin.rows) for origin in origins])
    batch = int(np.searchsorted(ends, sample, side="right"))
    return origins[batch].place(sample - ends[batch])
