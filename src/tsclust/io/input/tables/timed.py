"""Converts the layouts in which each row has a time: long, a column a sample, and a file a sample."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, UserError, listing
from tsclust.io.input.tables.batch import Batch, batches
from tsclust.io.input.tables.cells import same_spelling
from tsclust.io.input.tables.gridding import place_readings
from tsclust.io.input.tables.job import Job
from tsclust.io.input.tables.readings import Part
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.times import TimeReader


def write_long(job: Job) -> None:
    """Write a table with a row for each reading. Samples are ordered by id, whatever the rows' order."""
    roles = job.roles
    reader = _time_reader(job)
    weights = _Weights(job)
    categories = pl.Categories.random()
    alive = pl.Series(dtype=pl.Categorical(categories))  # Polars forgets categories that no column has
    for table in job.tables():
        for batch, times, codes in _timed_batches(job, table, reader):
            samples = batch.ids(roles.id).cast(alive.dtype).to_physical().to_numpy()
            values = job.values(batch)
            job.readings.add(Part(batch.origin, numbers=samples, times=times, codes=codes, values=values))
            weights.add(batch, samples)
    ids, numbers = _ordered(same_spelling(categories.to_series()))
    job.readings.renumbering = numbers
    if len(alike := ids.filter(ids.str.to_lowercase().is_duplicated())):
        job.notes.append(f"different samples, though they differ only in letter case: {listing(alike[:8])}")
    weights.write(ids, numbers)
    place_readings(job, ids, reader.unit, roles.values)
    job.write_text("ids", ids)


def _ordered(written: pl.Series) -> tuple[pl.Series, Array]:
    """Return the distinct ids, and the position of each written one among them. P2 comes before P10."""
    frame = written.to_frame("id").with_row_index("met").drop_nulls()
    stems = frame["id"].str.strip_chars_end("0123456789")
    key = frame["id"].str.strip_prefix(stems[0] if len(stems) else "").cast(pl.Int64, strict=False)
    if key.has_nulls() or stems.n_unique() > 1:
        key = frame["id"].str.replace_all(r"\d+", "0" * 20 + "$0").str.replace_all(r"0*(\d{20})", "$1")
    frame = frame.with_columns(key=key).sort("key", "id")
    positions = frame["id"].rle_id()
    numbers = np.zeros(len(written), np.int64)
    numbers[frame["met"].to_numpy()] = positions.to_numpy()
    return frame["id"].filter(positions.diff().fill_null(1) > 0), numbers


def write_columns(job: Job) -> None:
    """Write a table with a column for each sample."""
    roles = job.roles
    reader = _time_reader(job)
    samples = np.arange(len(roles.values))
    for table in job.tables():
        for batch, times, codes in _timed_batches(job, table, reader):
            times, codes = (times[:, None], None) if codes is None else (times, codes[:, None])
            values = job.values(batch)[:, :, None]
            job.readings.add(Part(batch.origin, numbers=samples, times=times, codes=codes, values=values))
    ids = same_spelling(pl.Series(roles.values))
    place_readings(job, ids, reader.unit, None)
    job.write_text("ids", ids)


def write_files(job: Job, files: list[Path]) -> None:
    """Write a sample for each file, named after it."""
    reader = _time_reader(job)
    weights = _Weights(job)
    first = 0
    for table in job.tables():
        for batch, times, codes in _timed_batches(job, table, reader):
            within = batch.origin.files
            samples = np.full(len(batch), first, np.uint32) if within is None else first + within
            values = job.values(batch)
            job.readings.add(Part(batch.origin, numbers=samples, times=times, codes=codes, values=values))
            weights.add(batch, samples)
        first += len(table.files)
    names = [path.stem for path in files]
    if len(set(names)) < len(names):
        folder = os.path.commonpath([path.absolute() for path in files])
        names = [path.absolute().relative_to(folder).as_posix() for path in files]
    ids = pl.Series([os.fsencode(name).decode(errors="replace") for name in names])
    weights.write(ids, np.arange(len(ids)))
    place_readings(job, ids, reader.unit, job.roles.values)
    job.write_text("ids", ids)


def _time_reader(job: Job) -> TimeReader:
    columns = job.roles.time
    if not columns:
        job.notes.append("no time column, so readings are placed in the order of the rows")
        return TimeReader(pl.Series([0]), None)
    reader = TimeReader(Batch(job.first, job.first.head).joined(columns), job.settings.dates, job.settings)

    def whole_column() -> Iterator[pl.Series]:
        return (batch.joined(columns) for table in job.tables() for batch in batches(table, columns))

    if reader.needs_order:
        reader.find_order(whole_column(), job.settings.path)
        job.notes.append(f"dates are {reader.order}")
    if reader.needs_hours:
        reader.find_hours(whole_column())
    if reader.zone_note:
        job.notes.append(reader.zone_note)
    return reader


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

    def write(self, ids: pl.Series, numbers: Array) -> None:
        if self._job.roles.weight:
            met = np.flatnonzero(~np.isnan(self._seen))
            weights = np.zeros(len(ids))
            weights[numbers[met]] = self._seen[met]
            respelled = met[weights[numbers[met]] != self._seen[met]]
            if len(clashes := numbers[np.concatenate([respelled, *self._clashes])]):
                raise UserError(
                    Key("input.weight"),
                    f": {self._job.roles.weight} differs between the rows of "
                    f"{ids[int(clashes.min())]}. Give all rows of a sample one weight.",
                )
            self._job.writer.write_rows("weights", 0, weights)
