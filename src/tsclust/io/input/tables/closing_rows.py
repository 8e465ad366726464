"""Skips the rows of sums and means that close a table."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Remedy, UserError
from tsclust.io.input.tables.batch import Batch
from tsclust.io.input.tables.columns import Roles
from tsclust.io.input.tables.content import numbers_in
from tsclust.io.input.tables.sums import ColumnSums, label_of, may_be_time, summed_columns
from tsclust.io.input.tables.table import Indivisible, Table
from tsclust.io.input.tables.vocabulary import is_mean, is_summary

MOST_ROWS = 1000  # at the end of one table


class ClosingRows:
    """Judges the last rows of one table by the sums of those above. `skipped` gets each one's place.

    The reader passes the values of each batch to `add`, so that only the last batch is parsed twice.
    """

    def __init__(self, table: Table, roles: Roles, skipped: list[str]) -> None:
        self._table = table
        self._roles = roles
        self._skipped = skipped
        self._columns = summed_columns(table.head_height, len(roles.values))
        self.sums = ColumnSums(len(self._columns))
        self._chooses_rows = bool(table.settings.rows)  # the reader then parses only some rows

    def add(self, values: Array) -> None:
        """Add the values of a batch, of shape (rows, value columns)."""
        if not self._chooses_rows:
            self.sums.add(values[:, self._columns])

    def without_sums(
        self, batches: Iterator[Batch], earlier_sums: Callable[[], ColumnSums | None]
    ) -> Iterator[Batch]:
        """Yield the batches, the last of the table without its closing rows of sums.

        `earlier_sums` is called, just before that batch, if other ranks read the start of the table.
        """
        span = self._table.span
        last = None
        for batch in batches:
            if last is not None:
                yield self._counted(last)
            last = batch
            if span.stop:  # Another rank has the end of the table.
                yield self._counted(last)
                last = None
        if span.start and not span.stop:
            if last is None:
                raise Indivisible
            if earlier := earlier_sums():
                self.sums += earlier
        if last is not None and len(last := last.only(self._kept(last))):
            yield last

    def _counted(self, batch: Batch) -> Batch:
        if self._chooses_rows:
            self.sums.add(self._numbers(batch))
        return batch

    def _numbers(self, batch: Batch) -> Array:
        names = self._table.own([self._roles.values[column] for column in self._columns])
        return numbers_in(batch.frame[names], self._table)

    def _has_time(self, batch: Batch, row: int) -> bool:
        names = self._table.own(self._roles.time)
        return bool(names) and all(may_be_time(batch.frame[name][row]) for name in names)

    def _says_summary(self, batch: Batch, row: int) -> bool:
        names = self._table.own([*self._roles.id, *self._roles.time])
        labels = [label_of(batch.frame, row), *(str(batch.frame[name][row]) for name in names)]
        return any(map(is_summary, labels))

    def _is_named(self, batch: Batch, row: int) -> bool:
        return self._says_summary(batch, row) and not self._has_time(batch, row)

    def _is_blank(self, batch: Batch, row: int) -> bool:
        frame = batch.frame[row : row + 1][self._table.own(self._roles.values)]
        return bool(np.isnan(numbers_in(frame, self._table)).all())

    def _kept(self, batch: Batch) -> Array:
        """Return, for each row of the last batch, whether it is data."""
        kept = np.ones(len(batch), bool)
        start = len(batch)
        while start > max(len(batch) - MOST_ROWS, 0) and self._is_named(batch, start - 1):
            start -= 1
        is_named = start < len(batch)
        if not is_named:
            start -= 1
            # A spreadsheet's total may sum a column of day numbers too, and so seem to have a time.
            is_candidate = self._roles.layout == "wide" or (
                self._roles.time and (not self._has_time(batch, start) or self._says_summary(batch, start))
            )
            if self._chooses_rows or not is_candidate:
                return kept
        numbers = self._numbers(batch)
        self.sums.add(numbers[:start])
        for row in range(start, len(batch)):
            # A total without a time is no reading, whatever it is the total of.
            is_no_reading = is_named and (bool(self._roles.time) or self._is_blank(batch, row))
            name, number = batch.origin.place(row)
            label = label_of(batch.frame, row)[:20] or "no name"
            is_total = is_named and not is_mean(label)
            may_be_mean = is_named and not is_total and not self._chooses_rows
            holds_means = may_be_mean and self.sums.match_means(numbers[row])
            if is_no_reading or holds_means or self.sums.match(numbers[row], is_total):
                kept[row] = False
                self._skipped.append(f"row {number} ({label}) of {Path(name).name}")
            elif is_total and not self._chooses_rows and self.sums.match_half(numbers[row]):
                raise UserError(
                    f"{name}, row {number} ({label}) is half the sum of the rows above, so those seem to "
                    "include subtotals. Remove the subtotals, or read every row as a sample with ",
                    Remedy({"input.rows": ":"}),
                    ".",
                )
            else:
                self.sums.add(numbers[row : row + 1])
        return kept
