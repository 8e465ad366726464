"""Finds the table in a sheet or text file: below titles and header rows, above a row of totals."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.table import ROW, Table, column_names, unnumbered
from tsclust.io.input.tables.vocabulary import is_footer, is_id_name

TOP_ROWS = 200  # the header is looked for among these


@dataclass
class Header:
    names: list[str]
    rows: int  # above the first data row
    titles: int = 0  # those of them that are above the header


def find_header(top: list[list[str]], table: Table) -> Header:
    """Read the column names off the first rows, and note on the table what was found."""
    if not any(cell.strip() for row in top for cell in row):
        raise UserError(f"{table.name} is empty. Export it again.")
    grid = _Grid(top)
    given = table.settings.header
    if isinstance(given, int) and given > len(top):
        raise UserError(f"input.header: {table.name} has no row {given} among its first {len(top)}.")
    row, is_header = grid.first_full_row(table.name) if given is None else (0, False)
    if isinstance(given, int):
        row, is_header = given - 1, True
    table.has_header = is_header
    if not is_header:
        table.notes.append("no header" + f", data from row {row + 1}" * (row > 0))
        return Header(column_names([""] * grid.width(row), table.name), row)
    if given is None and grid.repeats(row) and grid.is_wordy(row + 1):
        row += 1  # those were the names of groups of columns
    names = [grid.text[row][0].removeprefix("# "), *grid.text[row][1:]]
    is_joined = grid.repeats(row) and row > 0 and grid.filled[row - 1].any()
    if is_joined:
        groups = pl.Series(grid.text[row - 1]).replace("", None).forward_fill().fill_null("")  # merged cells
        names = [f"{group} {name}" if name else "" for group, name in zip(groups, names, strict=True)]
    has_units = grid.is_units(row + 1)
    table.notes.append(f"header in rows {row} and {row + 1}" if is_joined else f"header in row {row + 1}")
    table.notes += [f"units in row {row + 2}"] * has_units
    return Header(
        column_names(names[: grid.width(row)], table.name), row + 1 + has_units, row - int(is_joined)
    )


class _Grid:
    def __init__(self, top: list[list[str]]) -> None:
        width = max(map(len, top))
        self.text = [list(map(str.strip, row)) + [""] * (width - len(row)) for row in top]
        flat = pl.Series(list(itertools.chain.from_iterable(self.text)), dtype=pl.String)
        self.kinds = cells.kinds_of(flat).reshape(-1, width)
        self.filled = (flat != "").to_numpy().reshape(-1, width)
        self.rows: list[int] = np.flatnonzero(self.filled.any(axis=1)).tolist()
        # The lower half tells what the data looks like.
        self.body = self.rows[len(self.rows) // 2 :]
        self.column_kinds = cells.column_kinds(self.kinds[self.body])
        self.typed = np.isin(self.column_kinds, (Kind.NUMBER, Kind.TIME))
        self.used = np.flatnonzero(self.filled[self.body].mean(axis=0) > 0.5)

    def first_full_row(self, where: str) -> tuple[int, bool]:
        """The header or, without one, the first data row; and which of the two it is."""
        full = [row for row in self.rows if self.filled[row, self.used[len(self.used) > 1 :]].all()]
        # Details of the export, such as "Source, SAP", may fill a narrow table's width too.
        for count, row in enumerate(full[1:12], 1):
            if (
                self.is_wordy(row)
                and self._opens_block(row)
                and sum(not self.is_wordy(above) for above in full[:count]) < 2
            ):
                return row, True
        if full and (self.is_wordy(full[0]) or self._is_numbered_header(full[0], where)):
            return full[0], True
        for row in self.rows:  # short series above the first full row are data too
            if self._misfits(row).any() and self.filled[row].sum() > max(len(self.used) / 2, 1):
                if not self.is_wordy(row):
                    break
                return row, True
            if (self.kinds[row] == Kind.NUMBER).any() and not self._misfits(row).any():
                break
        return next((row for row in self.rows if (self.kinds[row] == Kind.NUMBER).any()), 0), False

    def _opens_block(self, row: int) -> bool:
        """Whether a row follows an empty one, and has words throughout."""
        return not self.filled[row - 1].any() and bool((self.kinds[row, self.used[1:]] == Kind.TEXT).all())

    def _misfits(self, row: int) -> Array:
        return self.typed & (self.kinds[row] != self.column_kinds) & (self.kinds[row] != Kind.EMPTY)

    def is_wordy(self, row: int) -> bool:
        """Whether a row has something else wherever the data has numbers or times."""
        if row >= len(self.text):
            return False
        fits = self.typed & (self.kinds[row] == self.column_kinds)
        return not fits.any() and bool(self._misfits(row).any() or not self.typed.any())

    def _numbers(self, row: int) -> Array:
        texts = pl.Series(self.text[row]).filter(self.column_kinds != Kind.TEXT)
        numbers = texts.cast(pl.Float64, strict=False).to_numpy()
        return numbers[np.isfinite(numbers)]

    def _runs(self, row: int) -> bool:
        steps = np.diff(self._numbers(row))
        return len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())

    def _is_numbered_header(self, row: int, where: str) -> bool:
        """Whether the numbers in a row are names, such as years or days."""
        labels = [
            text for text, kind in zip(self.text[row], self.kinds[row], strict=True) if kind == Kind.TEXT
        ]
        numbers, misfits = self._numbers(row), self._misfits(row)
        is_distinct = len(set(numbers)) == len(numbers)
        if is_distinct and (any(map(is_id_name, labels)) or misfits[0] or misfits.sum() > len(numbers)):
            return True
        if not self._runs(row) or (len(numbers) < 3 and self.filled[row, 0] and not misfits.any()):
            return False
        if misfits.any() or (not self.filled[row, 0] and 0 in self.used):
            return True
        others = [other for other in self.rows if other > row][:20]
        is_even, is_whole = np.ptp(np.diff(numbers)) < 1e-9, not (numbers % 1).any()
        if is_even and labels and 1800 < numbers.min() < numbers.max() < 2200:
            return True
        if (is_even or (labels and is_whole)) and sum(map(self._runs, others)) < len(others) / 2:
            raise UserError(
                f"{where}: row {row + 1} may be a header of numbers, or a sample. "
                f"Say which with input.header={row + 1} or input.header=none."
            )
        return False

    def width(self, row: int) -> int:
        """Of the table that starts in a row, without the empty columns to its right."""
        return 1 + int(np.flatnonzero(self.filled[row:].any(axis=0)).max(initial=0))

    def repeats(self, row: int) -> bool:
        names = [name for name in self.text[row] if name]
        return len(set(names)) < len(names)

    def is_units(self, row: int) -> bool:
        """Whether a row has no number, no time and no sample's name."""
        if row not in self.rows or np.isin(self.kinds[row], (Kind.NUMBER, Kind.TIME)).any():
            return False
        labels = np.array(self.text[row])[self.column_kinds == Kind.TEXT].tolist() or self.text[row][:1]
        is_named = not all(re.fullmatch(r"(?i)-?|units?|text|[(\[].*[)\]]", label) for label in labels)
        return not is_named or bool(self._misfits(row).sum() == self.typed.sum() == len(self.used))


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame of text without its blank rows."""
    doubtful = cells.as_text(frame.to_series()).is_null()
    if not doubtful.any():
        return frame
    text = cells.stacked(unnumbered(frame.filter(doubtful)))
    filled = text.str.strip_chars().str.len_bytes().fill_null(0).to_numpy().reshape(frame.width - 1, -1)
    kept = ~doubtful.to_numpy()
    kept[~kept] = filled.any(axis=0)
    return frame.filter(kept)


def trimmed(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """A frame of text without its blank rows and footer."""
    return next(without_footer(iter([tidy(frame)]), table), frame.clear())


def without_footer(frames: Iterator[pl.DataFrame], table: Table) -> Iterator[pl.DataFrame]:
    """The frames less their last rows of totals or remarks."""
    last = None
    for frame in frames:
        if frame.height:
            if last is not None:
                yield last
            last = frame
    while last is not None and last.height:
        first_cell = next(cell for cell in last.row(-1) if cell is not None and cell != "")
        if not (isinstance(first_cell, str) and is_footer(first_cell)):
            yield last
            return
        if (note := f"row {last[ROW][-1]} ({first_cell[:20]}) left out") not in table.notes:
            table.notes.append(note)
        last = last[:-1]
