"""Carries into the sample file what the outputs need of a table: described columns, and each sample's row."""

import os
import zlib

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.formats import Location
from tsclust.io.input.naming import LONGEST_ID
from tsclust.io.input.table_columns import ORIGINS, TableColumns, versions_of
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.batch import Batch, Origin
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Columns, Roles
from tsclust.io.input.tables.ids import SampleIds, by_rank, exchange
from tsclust.io.input.tables.job import Job

KEY = "output.describe"
MOST_PARTS = 16  # of a column's earliest cells, before they are merged


def take_described(columns: Columns) -> None:
    """Keep the described columns from being clustered, unless a fitted model has them."""
    roles, table = columns.roles, columns.table
    for position in table.names.choose(columns.wanted.described, KEY):
        name = columns.all[position]
        is_number = columns.kinds.get(name, table.kinds[name]) == Kind.NUMBER
        roles.described[name] = is_number and not columns.content.has_leading_zeros(name)
        if name not in columns.wanted.attributes:
            columns.kinds.pop(name, None)


def check_described_apply(roles: Roles) -> None:
    """Refuse described columns where the columns are the samples."""
    if roles.described and roles.layout == "columns":
        raise UserError(
            Key(KEY),
            " names columns, but each column of this table is a sample. Leave it out (",
            Remedy({KEY: None}),
            ").",
        )


def columns_record(job: Job, location: Location) -> TableColumns:
    """Return the record of what the sample file holds beside the numbers."""
    roles = job.roles
    has_origins = _keeps_origins(job)
    is_listed = job.wanted.has_table and roles.layout == "wide"
    numbers = [*roles.values, roles.weight, *filter(roles.described.get, roles.described)]
    return TableColumns(
        levels=roles.levels,
        carried=_carried(job),
        described=list(roles.described),
        id=roles.id if job.wanted.has_table else [],
        numbers=[name for name in numbers if name and name not in roles.id] if is_listed else [],
        versions=versions_of(location.files) if has_origins else [],
    )


def origin_keys(origin: Origin) -> Array:
    """Return a number for each row that tells it from all other rows of the table's files."""
    files = np.array([zlib.crc32(os.fsencode(name)) for name in origin.names], np.uint64) << np.uint64(32)
    rows = origin.rows
    numbers = np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows
    return files[0 if origin.files is None else origin.files] + numbers.astype(np.uint64)


def _keeps_origins(job: Job) -> bool:
    return job.wanted.has_table and job.wanted.rereads_rows and job.roles.layout == "wide"


def _carried(job: Job) -> list[str]:
    """Return the described columns, after those of an id that `output.table` must show in its parts."""
    has_parts = job.wanted.has_table and len(job.roles.id) > 1 and not _keeps_origins(job)
    return list(dict.fromkeys([*(job.roles.id if has_parts else ()), *job.roles.described]))


class Carrier:
    """Collects the carried columns of this rank's batches. The methods that write are collective."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._record = TableColumns(carried=_carried(job))
        self._parts: dict[str, list[pl.DataFrame]] = {name: [] for name in self._record.carried}

    def add_samples(self, batch: Batch) -> None:
        """Take rows that are a sample each."""
        if _keeps_origins(self._job):
            self._job.writer.add(ORIGINS, origin_keys(batch.origin))
        for name, parts in self._parts.items():
            parts.append(self._cells(batch, name).to_frame("cell"))

    def write_samples(self) -> None:
        """Write what `add_samples` was given."""
        for name, parts in self._parts.items():
            self._write(name, pl.concat([self._no_readings(name).select("cell"), *parts])["cell"])

    def add_readings(self, batch: Batch, samples: Array, times: Array, codes: Array | None) -> None:
        """Take rows that are readings. Each sample keeps its earliest cell that is filled."""
        for name, parts in self._parts.items():
            readings = {"sample": samples.astype(np.int64), "time": times if codes is None else times[codes]}
            parts.append(
                _earliest([pl.DataFrame(readings | {"cell": self._cells(batch, name)}).drop_nulls()])
            )
            if len(parts) > MOST_PARTS:
                parts[:] = [_earliest(parts)]

    def write_readings(self, ids: SampleIds, numbers: Array) -> None:
        """Write the cells of this rank's samples, given the final `numbers` of those that it has met."""
        for name, parts in self._parts.items():
            met = _earliest([self._no_readings(name), *parts])
            samples = numbers[met["sample"].to_numpy()].astype(np.int64)
            met = met.with_columns(sample=samples)
            sent = [met[rows] for rows in by_rank(ids.owners(samples), ids.world.size)]
            own = pl.DataFrame({"sample": np.arange(ids.own.start, ids.own.stop)})
            found = own.join(_earliest(exchange(sent, ids.world)), "sample", "left", maintain_order="left")
            self._write(name, found["cell"])

    def _cells(self, batch: Batch, name: str) -> pl.Series:
        """Return a column as float64 or as text, with null for a gap."""
        if not self._job.roles.described.get(name):
            return cells.as_text(batch.joined([name]))
        numbers = batch.numbers([name])[:, 0].astype(np.float64)
        is_gap = ~np.isfinite(numbers) | np.isin(numbers, self._job.settings.gap_numbers)
        return pl.Series(np.where(is_gap, np.nan, numbers), nan_to_null=True)

    def _no_readings(self, name: str) -> pl.DataFrame:
        kind = pl.Float64 if self._job.roles.described.get(name) else pl.String
        return pl.DataFrame(schema={"sample": pl.Int64, "time": pl.Float64, "cell": kind})

    def _write(self, name: str, column: pl.Series) -> None:
        job, dataset = self._job, self._record.carried_dataset(name)
        if column.dtype != pl.String:
            job.writer.add(dataset, column.to_numpy())
            return
        if job.world.any(bool((column.str.len_bytes() > LONGEST_ID).any())):
            others = [other for other in job.roles.described if other != name]
            problem = f": the column {name} has a text of over {LONGEST_ID} bytes. Leave it out with "
            raise UserError(Key(KEY), problem, Remedy({KEY: others or None}), ".")
        job.write_text(dataset, column.fill_null(""))


def _earliest(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Return each sample's earliest row. Of several at one time, the least cell counts."""
    firsts = pl.concat(parts).filter(pl.col("time") == pl.col("time").min().over("sample"))
    return firsts.group_by("sample").min()
