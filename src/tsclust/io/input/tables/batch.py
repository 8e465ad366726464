"""Reads some rows of a table as numbers, ids, weights or times, and names a bad cell by row and column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, Part, Remedy, UserError
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.table import FILE, ROW, Table, ahead
from tsclust.io.input.tables.times import TimeReader

FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
EXAMPLES = {
    "number": "a number, in one unit for all rows",
    "date": "2024-01-31 or 2024-01-31 18:00",
    "clock": "18:00",
}
FLOAT32_HOLDS = {pl.Float32, pl.Int8, pl.Int16, pl.UInt8, pl.UInt16}


class Origin(NamedTuple):
    """Where some rows come from. `files` has each one's position in `names`, if there are several."""

    names: list[str]
    files: Array | None
    rows: range | Array

    def place(self, row: int) -> tuple[str, int]:
        """Return the file of one of the rows, and its number there."""
        return self.names[0 if self.files is None else self.files[row]], int(self.rows[row])


@dataclass
class Batch:
    """Some rows of a table. `frame` has their cells, and their numbers in the column `ROW`."""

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
            return Origin(names=self.table.files, files=self.frame[FILE].to_numpy(), rows=rows)
        is_run = rows[-1] - rows[0] == len(rows) - 1
        return Origin(
            names=self.table.files, files=None, rows=range(rows[0], rows[-1] + 1) if is_run else rows
        )

    def only(self, kept: Array) -> "Batch":
        return self if kept.all() else Batch(self.table, self.frame.filter(kept))

    def joined(self, names: Sequence[str], separator: str = " ") -> pl.Series:
        """Return one column as it is, or several as one text."""
        columns = [self.frame[name] for name in self.table.own(names)]
        if len(columns) == 1:
            return columns[0]
        parts = (cells.as_text(column).fill_null("") for column in columns)
        return pl.select(pl.concat_str(parts, separator=separator)).to_series()

    def numbers(self, names: Sequence[str]) -> Array:
        """Return (rows, columns) in float64, or in float32 if the table stores no more. Gaps are NaN."""
        numbers = self.frame[self.table.own(names)]
        types = set(numbers.dtypes)
        if not all(dtype.is_numeric() for dtype in types):
            written = [name for name, dtype in numbers.schema.items() if not dtype.is_numeric()]
            text = cells.stacked(cells.as_type(numbers[written], pl.String))
            parsed, unread, has_units = cells.parse(text, *self.table.marks, self.table.settings.gap_words)
            if len(unread):
                self._report(unread, text, written, len(names))
            if has_units:
                self._check_units(text, parsed, written)
            if len(written) == len(names):
                return np.ascontiguousarray(parsed.reshape(len(written), -1).T)
            numbers = numbers.with_columns(map(pl.Series, written, parsed.reshape(len(written), -1)))
            types = set(numbers.dtypes)
        dtype = pl.Float32 if types <= FLOAT32_HOLDS else pl.Float64
        return cells.as_type(numbers, dtype).to_numpy(order="c")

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
        self._refuse(
            flags.is_null().to_numpy(), [name], "is neither true nor false, as ", Key("input.rows"), " needs"
        )
        return flags.to_numpy()

    def times(self, names: Sequence[str], reader: TimeReader) -> tuple[Array, Array | None]:
        """Return the times and their codes, as `TimeReader.coded` does."""
        times, codes = reader.coded(self.joined(names))
        if (faults := ~(np.abs(times) < 1e30)).any():
            problem = f"is no time like the others. Write it as {EXAMPLES[reader.unit]}"
            self._refuse(faults if codes is None else faults[codes], names, problem)
            times = np.where(faults, times[~faults][0], times)  # no row has those
        return times, codes

    def _refuse(self, faults: Array, names: Sequence[str], *problem: Part) -> None:
        if faults.any():
            row = int(faults.argmax())
            cell = cells.as_text(self.joined(names))[row]
            raise UserError(f"{self._place(row, ' and '.join(names), cell)} ", *problem, ".")

    def _place(self, row: int, column: str, cell: str | None) -> str:
        shown = repr(cell[:40]) if cell else "the cell"
        name, number = self.origin.place(row)
        return f"{name}, row {number}, column {column}: {shown}"

    def _stacked_place(self, position: int, text: pl.Series, columns: list[str]) -> str:
        """Name a cell of `text`, which holds these columns end to end."""
        column, row = divmod(position, len(self))
        return self._place(row, columns[column], text[position])

    def _report(self, unread: Array, text: pl.Series, columns: list[str], width: int) -> None:
        """Raise an error for the first unread cell, or count them all as gaps. `width` columns are read."""
        settings = self.table.settings
        doubtful = unread[cells.reads_two_ways(text.gather(unread))]
        if not len(doubtful) and settings.text_cells == "gap":
            self.table.text_cells += len(unread)
            return
        faults = doubtful if len(doubtful) else unread
        first = int(faults[np.argmin(faults % len(self))])
        place = self._stacked_place(first, text, columns)
        if len(doubtful):
            raise UserError(
                f"{place} may have a decimal mark or a thousands mark. Name the decimal mark with ",
                Remedy({"input.decimal": "point"}),
                " or ",
                Remedy({"input.decimal": "comma"}),
                ".",
            )
        advice: list[Part] = []
        if not any(map(str.isdigit, word := text[first].strip())):
            advice += [", say that it means a gap with "]
            advice += [Remedy({"input.gap_values": [*(settings.gap_values or ()), word]})]
        if width > 1 and not settings.given("values", "attributes"):
            advice += [", leave the column out with "]
            advice += [Remedy({"input.exclude": [*settings.exclude, columns[first // len(self)]]})]
        raise UserError(
            f"{place} is not a number. Correct it",
            *advice,
            ", or read all such cells as gaps with ",
            Remedy({"input.text_cells": "gap"}),
            ".",
        )

    def _check_units(self, text: pl.Series, numbers: Array, columns: list[str]) -> None:
        if pair := cells.unlike_units(text, numbers, len(self)):
            raise UserError(
                f"{self._stacked_place(pair[1], text, columns)} has another unit than {text[pair[0]][:40]!r} "
                "above it. Write the column in one unit."
            )


def batches(table: Table, labels: Sequence[str], values: Sequence[str] = ()) -> Iterator[Batch]:
    """Yield all rows of these columns. Those of `values` may come parsed as numbers."""
    labels, values = table.own(labels), table.own(values)
    frames = table.frames(
        list(dict.fromkeys(labels + values)), [name for name in values if name not in labels]
    )
    return (Batch(table, frame) for frame in ahead(frames) if frame.height)
