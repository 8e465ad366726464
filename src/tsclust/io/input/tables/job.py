"""Reads batches of rows whose roles are known, and writes them into one sample file, for any layout."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Remedy, UserError
from tsclust.io.input.naming import LONGEST_ID, long_id
from tsclust.io.input.sample_file import SampleWriter
from tsclust.io.input.tables.batch import Batch, batches
from tsclust.io.input.tables.closing_rows import ClosingRows
from tsclust.io.input.tables.columns import Roles
from tsclust.io.input.tables.late_numbers import NumberWatch
from tsclust.io.input.tables.readings import Readings
from tsclust.io.input.tables.sentinels import Sentinels
from tsclust.io.input.tables.sums import SampleSums
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import TOTAL
from tsclust.settings import InputSettings


@dataclass
class Job:
    """`tables` opens every table in turn, from the `first`. `notes` say what was done."""

    settings: InputSettings
    first: Table
    tables: Callable[[], Iterator[Table]]
    roles: Roles
    writer: SampleWriter
    readings: Readings
    notes: list[str] = field(default_factory=list)
    dtype: str | None = None
    omissions: list[str] = field(default_factory=list)  # notes on numbers that are left out
    sum_rows: list[str] = field(default_factory=list)  # the places of the skipped rows of sums
    sample_sums: SampleSums = field(default_factory=SampleSums)
    named_totals: list[int] = field(default_factory=list)  # the positions of samples with ids such as Total
    filled_steps: Array = field(default_factory=lambda: np.zeros(0, bool))  # exact at the two ends only
    _closing_rows: ClosingRows = field(init=False)  # of the table that is being read

    def __post_init__(self) -> None:
        self._watch = NumberWatch(self.roles.watched)

    @cached_property
    def sentinels(self) -> Sentinels:
        """Made at the first batch, when the value columns are in their final order."""
        roles = self.roles
        return Sentinels(self.settings, roles.values, is_pooled=roles.layout == "wide" and roles.is_time_axis)

    def batches(self, table: Table) -> Iterator[Batch]:
        """Yield the columns that have a role, without closing rows of sums. Pass each batch to `values`."""
        roles = self.roles
        labels = [name for name in (*roles.id, *roles.time, roles.weight, roles.flag, roles.classes) if name]
        labels += self._watch.columns_in(table)
        self._closing_rows = ClosingRows(table, roles, self.sum_rows)
        for batch in self._closing_rows.without_sums(batches(table, labels, roles.values)):
            self._watch.check(batch.frame, table)
            yield batch
        if table.text_cells:
            self.notes.append(f"{table.text_cells:,} text cells of {table.name} read as gaps")

    def values(self, batch: Batch) -> Array:
        """Return the numbers of the value columns as (rows, columns), in the file's precision."""
        values = batch.numbers(self.roles.values)
        values = self.sentinels.screen(values, lambda row: batch.origin.place(row))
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
        self.dtype = self.dtype or self.settings.dtype or values.dtype.name
        with np.errstate(over="ignore"):
            return values.astype(self.dtype, copy=False)

    def write_samples(self, start: int, samples: Array) -> None:
        """Write the next samples, of shape (samples, steps) or (samples, steps, channels)."""
        self.writer.write_rows("samples", start, samples)
        self.sample_sums.add(samples.reshape(len(samples), -1))
        if not start:
            self.filled_steps = np.zeros(samples.shape[1], bool)
        for rows in (samples[:100], samples):  # the first few usually settle it
            if not (self.filled_steps[0] and self.filled_steps[-1]):
                self.filled_steps |= ~np.isnan(rows).all(axis=(0, 2)[: rows.ndim - 1])

    def write_text(self, name: str, texts: pl.Series) -> None:
        """Write a dataset with a text for each sample, as UTF-8 of one width."""
        if name == "ids":
            self.named_totals = texts.str.contains(TOTAL).arg_true()[-10:].to_list()
        lengths = texts.str.len_bytes().to_numpy()
        if lengths.max() > LONGEST_ID:
            raise long_id(texts[int(lengths.argmax())], self.settings.path)
        width = max(int(lengths.max()), 1)
        for start in range(0, len(texts), 2**18):
            part = slice(start, start + 2**18)
            letters = np.frombuffer(texts[part].str.join("").cast(pl.Binary).item(), np.uint8)
            if len(letters) < len(lengths[part]) * width:
                padded = np.zeros((len(lengths[part]), width), np.uint8)
                padded[np.arange(width, dtype=np.uint32) < lengths[part, None]] = letters
                letters = padded.ravel()
            self.writer.write_rows(name, start, letters.view(f"S{width}"))
