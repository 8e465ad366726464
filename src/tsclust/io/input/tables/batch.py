"""Some rows of a table, read as numbers, ids, weights or times. A bad cell is named by row and column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.table import FILE, ROW, Table, ahead
from tsclust.io.input.tables.times import TimeReader

FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
EXAMPLES = {"number": "a number", "date": "2024-01-31 or 2024-01-31 18:00", "clock": "18:00"}
FLOAT32_HOLDS = {pl.Float32, pl.Int8, pl.Int16, pl.UInt8, pl.UInt16}


class Origin(NamedTuple):
    """Where some rows come from. `files` has each one's position in `names`, if there are several."""

    names: list[str]
    files: Array | None
    rows: range | Array

    def place(self, row: int) -> tuple[str, int]:
        return self.names[0 if self.files is None else self.files[row]], int(self.rows[row])


@dataclass
class Batch:
    table: Table
    frame: pl.DataFrame

    def __len__(self) -> int:
        return self.frame.height

    @property
    def rows(self) -> Array:
        return self.frame[ROW].to_numpy()

    @property
    def origin(self) -> Origin:
        rows = self.rows
        if FILE in self.frame.columns:
            return Origin(self.table.files, self.frame[FILE].to_numpy(), rows)
        is_run = rows[-1] - rows[0] == len(rows) - 1
        return Origin(self.table.files, None, range(rows[0], rows[-1] + 1) if is_run else rows)

    def only(self, kept: Array) -> "Batch":
        return self if kept.all() else Batch(self.table, self.frame.filter(kept))

    def joined(self, names: Sequence[str], separator: str = " ") -> pl.Series:
        """One column as it is, or several as one text."""
        columns = [self.frame[name] for name in self.table.own(names)]
        if len(columns) == 1:
            return columns[0]
        parts = (cells.as_text(column).fill_null("") for column in columns)
        return pl.select(pl.concat_str(parts, separator=separator)).to_series()

    def numbers(self, names: Sequence[str]) -> Array:
        """(rows, columns) in float64, or in float32 if the table stores no more. Gaps are NaN."""
        numbers = self.frame[self.table.own(names)]
        types = set(numbers.dtypes)
        if not all(dtype.is_numeric() for dtype in types):
            written = [name for name, dtype in numbers.schema.items() if not dtype.is_numeric()]
            text = cells.stacked(numbers[written].cast(pl.String))
            parsed, unread = cells.parse_numbers(text, *self.table.marks)
            if len(unread):
                self._report(unread, text, written)
            numbers = numbers.with_columns(map(pl.Series, written, parsed.reshape(len(written), -1)))
            types = set(numbers.dtypes)
        dtype = pl.Float32 if types <= FLOAT32_HOLDS else pl.Float64
        return (numbers if types == {dtype} else numbers.cast(dtype)).to_numpy(order="c")

    def ids(self, names: Sequence[str]) -> pl.Series:
        ids = cells.as_text(self.joined(names, " / "))
        self._refuse(ids.is_null().to_numpy(), names, "is empty. Fill in the sample's id")
        return ids

    def weights(self, name: str) -> Array:
        weights = self.numbers([name])[:, 0].astype(np.float64)
        self._refuse(~(np.isfinite(weights) & (weights >= 0)), [name], "is no weight. Write a number from 0")
        return weights

    def flags(self, name: str) -> Array:
        text = cells.as_text(self.joined([name])).str.to_lowercase().fill_null("false")
        flags = text.replace_strict(FLAGS, default=None)
        self._refuse(flags.is_null().to_numpy(), [name], "is neither true nor false, as input.rows needs")
        return flags.to_numpy()

    def times(self, names: Sequence[str], reader: TimeReader) -> tuple[Array, Array | None]:
        """As `TimeReader.coded` gives them."""
        times, codes = reader.coded(self.joined(names))
        if (faults := ~(np.abs(times) < 1e30)).any():
            problem = f"is no time like the others. Write it as {EXAMPLES[reader.unit]}"
            self._refuse(faults if codes is None else faults[codes], names, problem)
            times = np.where(faults, times[~faults][0], times)  # no row has those
        return times, codes

    def _refuse(self, faults: Array, names: Sequence[str], problem: str) -> None:
        if faults.any():
            row = int(faults.argmax())
            cell = cells.as_text(self.joined(names))[row]
            raise UserError(f"{self._place(row, ' and '.join(names), cell)} {problem}.")

    def _place(self, row: int, column: str, cell: str | None) -> str:
        shown = repr(cell[:40]) if cell else "the cell"
        name, number = self.origin.place(row)
        return f"{name}, row {number}, column {column}: {shown}"

    def _report(self, unread: Array, text: pl.Series, columns: list[str]) -> None:
        if len(doubtful := unread[cells.reads_two_ways(text.gather(unread))]):
            unread = doubtful
            problem = (
                "may have a decimal mark or a thousands mark. "
                "Name the decimal mark with input.decimal=point or input.decimal=comma."
            )
        elif self.table.settings.text_cells == "gap":
            self.table.text_cells += len(unread)
            return
        else:
            problem = (
                "is not a number. Correct it, read such cells as gaps with input.text_cells=gap, "
                "or leave the column out with input.exclude."
            )
        first = int(unread[np.argmin(unread % len(self))])
        column, row = divmod(first, len(self))
        raise UserError(f"{self._place(row, columns[column], text[first])} {problem}")


def batches(table: Table, labels: Sequence[str], values: Sequence[str] = ()) -> Iterator[Batch]:
    """All rows of these columns."""
    labels, values = table.own(labels), table.own(values)
    frames = table.frames(
        list(dict.fromkeys(labels + values)), [name for name in values if name not in labels]
    )
    return (Batch(table, frame) for frame in ahead(frames) if frame.height)
