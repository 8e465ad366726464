"""Converts the layouts in which each row has a time: long, a column a sample, and a file a sample."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, UserError, listing
from tsclust.io.input.tables.batch import Batch, batches
from tsclust.io.input.tables.carrying import Carrier
from tsclust.io.input.tables.cells import same_spelling
from tsclust.io.input.tables.date_order import OrderEvidence, order_evidence
from tsclust.io.input.tables.findings import FAILURES, first_failure
from tsclust.io.input.tables.gridding import place_readings
from tsclust.io.input.tables.ids import SampleIds, by_rank, exchange, ordered
from tsclust.io.input.tables.job import Job
from tsclust.io.input.tables.readings import Part
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.times import TimeReader
from tsclust.parallel.group import Group


def write_long(job: Job) -> None:
    """Write a table with a row for each reading, with the samples in the order of their ids. Collective."""
    roles = job.roles
    reader = _time_reader(job)
    weights, carrier = _Weights(job), Carrier(job)
    categories = pl.Categories.random()
    alive = pl.Series(dtype=pl.Categorical(categories))  # Polars forgets categories that no column has
    with job.reading():
        for table in job.share.tables():
            for batch, times, codes in _timed_batches(job, table, reader):
                samples = batch.ids(roles.id).cast(alive.dtype).to_physical().to_numpy()
                values = job.values(batch)
                job.readings.add(Part(batch.origin, numbers=samples, times=times, codes=codes, values=values))
                weights.add(batch, samples)
                carrier.add_readings(batch, samples, times, codes)
    ids, numbers = ordered(same_spelling(categories.to_series()), job.world)
    own = ids.repeats(ids.ids.str.to_lowercase())["sample"][:8].to_list()
    if alike := job.world.allreduce_object(own, lambda one, other: sorted(one + other)[:8]):
        names = listing(map(ids.name, alike))
        job.notes.append(f"different samples, though they differ only in letter case: {names}")
    weights.write(ids, numbers)
    carrier.write_readings(ids, numbers)
    place_readings(job, ids, numbers, reader.unit, roles.values)
    job.write_ids(ids)


def write_columns(job: Job) -> None:
    """Write a table with a column for each sample. Collective."""
    roles, world = job.roles, job.world
    reader = _time_reader(job)
    samples = np.arange(len(roles.values))
    with job.reading():
        for table in job.share.tables():
            for batch, times, codes in _timed_batches(job, table, reader):
                times, codes = (times[:, None], None) if codes is None else (times, codes[:, None])
                values = job.values(batch)[:, :, None]
                job.readings.add(Part(batch.origin, numbers=samples, times=times, codes=codes, values=values))
    own = np.array_split(samples, world.size)[world.rank]
    ids = SampleIds(same_spelling(pl.Series(roles.values).gather(own)), world)
    place_readings(job, ids, samples, reader.unit, None)
    job.write_ids(ids)


def write_files(job: Job, files: list[Path]) -> None:
    """Write a sample for each file, named after it. Collective."""
    reader = _time_reader(job)
    weights, carrier = _Weights(job), Carrier(job)
    met = 0
    with job.reading():
        for table in job.share.tables():
            for batch, times, codes in _timed_batches(job, table, reader):
                within = batch.origin.files
                samples = np.full(len(batch), met, np.uint32) if within is None else met + within
                values = job.values(batch)
                job.readings.add(Part(batch.origin, numbers=samples, times=times, codes=codes, values=values))
                weights.add(batch, samples)
                carrier.add_readings(batch, samples, times, codes)
            met += len(table.files)
    folder = job.world.on_root(lambda: _common_folder(files))
    own = [files[number] for number in job.share.files]
    names = [path.absolute().relative_to(folder).as_posix() if folder else path.stem for path in own]
    texts = pl.Series([os.fsencode(name).decode(errors="replace") for name in names], dtype=pl.String)
    ids = SampleIds(texts, job.world)
    numbers = job.share.first_file + np.arange(met)
    weights.write(ids, numbers)
    carrier.write_readings(ids, numbers)
    place_readings(job, ids, numbers, reader.unit, job.roles.values)
    job.write_ids(ids)


def _common_folder(files: list[Path]) -> str | None:
    """Return the folder from which the files must be named, or None if their stems tell them apart."""
    if len({path.stem for path in files}) == len(files):
        return None
    return os.path.commonpath([path.absolute() for path in files])


def _time_reader(job: Job) -> TimeReader:
    """Return a reader that reads times alike on all ranks. Collective."""
    columns, world = job.roles.time, job.world
    if not columns:
        job.notes.append("no time column, so readings are placed in the order of the rows")
        return TimeReader(pl.Series([0]), None)
    head = Batch(job.first, job.first.head).joined(columns)
    top = world.broadcast_object(head.head(1000))
    reader = TimeReader(head if world.is_root else top, job.settings.dates, job.settings)

    def own_column() -> Iterator[pl.Series]:
        return (batch.joined(columns) for table in job.share.tables() for batch in batches(table, columns))

    if reader.needs_order:
        reader.find_order(_order_in(own_column(), world), job.settings.path)
        job.notes.append(f"dates are {reader.order}")
    if reader.needs_hours:
        with first_failure(world):
            own = {cell for column in own_column() for cell in column.unique()}
        spellings = world.allreduce_object(own, lambda earlier, later: earlier | later)
        reader.find_hours(pl.Series(sorted(filter(None, spellings))))
    if reader.reading_note:
        job.notes.append(reader.reading_note)
    reader.follow_root(world)
    note, job.stated_offset = world.on_root(lambda: (reader.zone_note, reader.stated_offset))
    if note:
        job.notes.append(note)
    return reader


def _order_in(column: Iterator[pl.Series], world: Group) -> OrderEvidence:
    """Return what the first dates that tell show about the order of day and month. Collective."""
    own, failure = OrderEvidence(order=None, example=None), None
    try:
        own = order_evidence(column)
    except FAILURES as error:
        failure = error
    is_settled = world.exscan(np.array([bool(own.order)], np.int64))[0]
    with first_failure(world):  # One rank would not have read beyond the dates that tell.
        if failure and not is_settled:
            raise failure
    return world.allreduce_object(own, OrderEvidence.followed_by)


def _timed_batches(job: Job, table: Table, reader: TimeReader) -> Iterator[tuple[Batch, Array, Array | None]]:
    """Yield the chosen rows of a table, with their times and codes as `TimeReader.coded` gives them."""
    roles = job.roles
    first_row = None
    if not roles.time and table is not job.first and roles.layout == "columns":
        raise UserError(
            f"{table.name} has no times by which to join it to {job.first.name}. Name them with ",
            Key("input.time"),
            ".",
        )
    for whole in job.batches(table):
        first_row = first_row or whole.rows[0]
        batch = whole.only(whole.flags(roles.flag)) if roles.flag else whole
        if len(batch) and roles.time:
            yield batch, *batch.times(roles.time, reader)
        elif len(batch):
            yield batch, (batch.rows - first_row).astype(float), None


class _Weights:
    """Collects each sample's weight, which all its rows must repeat."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._seen = np.empty(0)  # by the number under which a sample was met; NaN if it was not
        self._clashes: list[Array] = []

    def add(self, batch: Batch, samples: Array) -> None:
        if self._job.roles.weight:
            given = batch.weights(self._job.roles.weight)
            if (needed := int(samples.max()) + 1) > len(self._seen):
                self._seen = np.concatenate([self._seen, np.full(needed, np.nan)])
            is_new = np.isnan(self._seen[samples])
            self._seen[samples[is_new]] = given[is_new]
            self._clashes.append(np.unique(samples[self._seen[samples] != given]))

    def write(self, ids: SampleIds, numbers: Array) -> None:
        """Write the weights of this rank's samples, given the final `numbers` of those met. Collective."""
        job, world = self._job, ids.world
        if not job.roles.weight:
            return
        met = np.flatnonzero(~np.isnan(self._seen))
        parts = [met[own] for own in by_rank(ids.owners(numbers[met]), world.size)]
        received = exchange([(numbers[own], self._seen[own]) for own in parts], world)
        samples, given = map(np.concatenate, zip(*received, strict=True))
        weights = np.zeros(len(ids.own))
        weights[samples - ids.own.start] = given
        clashes = [samples[weights[samples - ids.own.start] != given], *map(numbers.take, self._clashes)]
        first = world.allreduce_object(int(np.concatenate(clashes).min(initial=ids.count)), min)
        if first < ids.count:
            raise UserError(
                Key("input.weight"),
                f": {job.roles.weight} differs between the rows of {ids.name(first)}. "
                "Give all rows of a sample one weight.",
            )
        job.writer.add("weights", weights)
