"""Reads this rank's batches of rows, whose roles are known, and writes its samples, for any layout."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Remedy, UserError
from tsclust.io.input.divided_sample_file import DividedWriter
from tsclust.io.input.naming import LONGEST_ID, long_id
from tsclust.io.input.table_columns import Wanted
from tsclust.io.input.tables.batch import FLOAT32_HOLDS, Batch, batches
from tsclust.io.input.tables.closing_rows import ClosingRows
from tsclust.io.input.tables.columns import Roles
from tsclust.io.input.tables.division import Share
from tsclust.io.input.tables.findings import FAILURES, Findings
from tsclust.io.input.tables.ids import SampleIds
from tsclust.io.input.tables.late_numbers import NumberWatch
from tsclust.io.input.tables.readings import Readings
from tsclust.io.input.tables.sentinels import Sentinels
from tsclust.io.input.tables.sums import ColumnSums, SampleSums
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import TOTAL
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings

TEXT_ROWS = 2**18  # are encoded at a time
MOST_TOTALS = 10  # Only so many of the last samples with ids such as Total are compared with the sums.


@dataclass
class Axes:
    """The names of the steps and channels, and the times."""

    attributes: Sequence[str] | None = None
    channels: Sequence[str] | None = None
    times: Array | None = None
    is_time_axis: bool = True


@dataclass
class Job:
    """One rank's part in a conversion. `notes` say what was done, and are the same on all ranks."""

    settings: InputSettings
    world: Group
    first: Table
    share: Share
    roles: Roles
    writer: DividedWriter
    readings: Readings
    wanted: Wanted = field(default_factory=Wanted)
    notes: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)  # notes on numbers that are left out
    axes: Axes = field(default_factory=Axes)
    stated_offset: tuple[float, float] | None = None  # as `TimeReader.stated_offset` gives it
    named_totals: list[int] = field(default_factory=list)  # the positions of samples with ids such as Total
    findings: Findings = field(init=False)  # this rank's during `reading`, and then those of all
    sample_sums: SampleSums = field(init=False)
    filled_steps: Array = field(init=False)  # exact at the two ends only

    def __post_init__(self) -> None:
        types = dict(zip(self.first.head.columns, self.first.head.dtypes, strict=True))
        is_float32 = bool(self.roles.values) and all(
            types[name] in FLOAT32_HOLDS for name in self.roles.values
        )
        self.dtype = self.settings.dtype or ("float32" if is_float32 else "float64")
        self._closing_rows: ClosingRows | None = None  # of the table that is being read
        self._has_shared_sums = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Enclose the reading of this rank's batches, and raise the table's first fault. Collective.

        The value columns must be in their final order. The body must call no other collective.
        """
        roles = self.roles
        self.findings = Findings(
            watch=NumberWatch(roles.watched),
            sentinels=Sentinels(self.settings, roles.values, roles.layout == "wide" and roles.is_time_axis),
            table_notes=self.first.notes,
            sum_rows=[],
            text_cells=Counter(),
        )
        try:
            yield
        except FAILURES as error:
            self.findings.failure = error
        if not self._has_shared_sums:
            self._share_sums(self._closing_rows.sums if self._closing_rows else None)
        self.findings = self.world.allreduce_object(self.findings, Findings.followed_by)
        if failure := self.findings.failure:
            self.findings.failure = None
            try:
                raise failure
            finally:
                del failure  # A cycle through the traceback would keep the files open.
        self.first.notes = self.findings.table_notes
        for name, count in self.findings.text_cells.items():
            self.notes.append(f"{count:,} text cells of {name} read as gaps")

    def batches(self, table: Table) -> Iterator[Batch]:
        """Yield the columns that have a role, without closing rows of sums. Pass each batch to `values`."""
        roles, findings = self.roles, self.findings
        labels = [name for name in (*roles.id, *roles.time, roles.weight, roles.flag, roles.classes) if name]
        labels += [*roles.levels, *roles.described, *findings.watch.columns_in(table)]
        if not roles.values:  # Categories alone have no sums.
            yield from batches(table, labels)
            return
        self._closing_rows = ClosingRows(table, roles, findings.sum_rows)
        for batch in self._closing_rows.without_sums(batches(table, labels, roles.values), self._share_sums):
            findings.watch.check(batch.frame, table)
            yield batch
        if table.text_cells:
            findings.text_cells[table.name] += table.text_cells

    def values(self, batch: Batch) -> Array:
        """Return the numbers of the value columns as (rows, columns), in the file's precision."""
        if not self.roles.values:
            return np.empty((len(batch), 0), self.dtype)
        assert self._closing_rows
        values = batch.numbers(self.roles.values)
        values = self.findings.sentinels.screen(values, lambda row: batch.origin.place(row))
        self._closing_rows.add(values)
        if self.dtype == "float32" != values.dtype and not self.settings.dtype:
            raise UserError(
                f"{batch.table.name} has more precise numbers than {self.first.name}. "
                "Choose one precision with ",
                Remedy({"input.dtype": "float64"}),
                " or ",
                Remedy({"input.dtype": "float32"}),
                ".",
            )
        with np.errstate(over="ignore"):
            return values.astype(self.dtype, copy=False)

    def expect_samples(self, least_count: int, steps: int, channels: int = 1) -> None:
        """Prepare for `write_samples`. All ranks together will write about `least_count` samples or more."""
        self.sample_sums = SampleSums(least_count, steps * channels)
        self.filled_steps = np.zeros(steps, bool)

    def write_samples(self, samples: Array) -> None:
        """Write this rank's next samples, of shape (samples, steps) or (samples, steps, channels)."""
        self.writer.add("samples", samples)
        self.sample_sums.add(samples.reshape(len(samples), -1))
        for rows in (samples[:100], samples):  # the first few usually settle it
            if not (self.filled_steps[0] and self.filled_steps[-1]):
                self.filled_steps |= ~np.isnan(rows).all(axis=(0, 2)[: rows.ndim - 1])

    def write_ids(self, ids: SampleIds) -> None:
        """Write the samples' ids, and note which of them name a total. Collective."""
        own = [ids.own.start + at for at in ids.ids.str.contains(TOTAL).arg_true()[-MOST_TOTALS:]]
        self.named_totals = self.world.allreduce_object(own, lambda one, other: (one + other)[-MOST_TOTALS:])
        self.write_text("ids", ids.ids)

    def write_text(self, name: str, texts: pl.Series) -> None:
        """Write a text for each of this rank's samples, as UTF-8. Collective."""
        lengths = texts.str.len_bytes().to_numpy()
        with self.world.agreed():
            if (is_long := lengths > LONGEST_ID).any():
                raise long_id(texts[int(is_long.argmax())], self.settings.path)
        width = int(lengths.max(initial=1))
        for start in range(0, len(texts), TEXT_ROWS):
            part = slice(start, start + TEXT_ROWS)
            letters = np.frombuffer(texts[part].str.join("").cast(pl.Binary).item(), np.uint8)
            if len(letters) < len(lengths[part]) * width:
                padded = np.zeros((len(lengths[part]), width), np.uint8)
                padded[np.arange(width, dtype=np.uint32) < lengths[part, None]] = letters
                letters = padded.ravel()
            self.writer.add(name, letters.view(f"S{width}"))

    def _share_sums(self, own: ColumnSums | None = None) -> ColumnSums | None:
        """Return the sums that the ranks give for the file that this one shares. Collective, once a rank."""
        self._has_shared_sums = True
        file = self.share.split_file
        given = {file: own} if own and file is not None else {}
        sums = self.world.allreduce_object(given, _added_by_file)
        return None if file is None else sums.get(file)


def _added_by_file(earlier: dict[int, ColumnSums], later: dict[int, ColumnSums]) -> dict[int, ColumnSums]:
    return earlier | {file: earlier[file] + sums if file in earlier else sums for file, sums in later.items()}
