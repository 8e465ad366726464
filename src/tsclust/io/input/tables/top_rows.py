"""Tells the rows of names from the rows of data, among the first rows of a sheet or text file."""

import itertools
import re

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Remedy, UserError
from tsclust.io.input.naming import stem_of
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import is_id_name, is_time_name

ROWS_COMPARED = 20  # a row of numbers is compared with so many below it


class TopRows:
    """`text`, `kinds` and `filled` are (rows, columns). Rows count from 0."""

    def __init__(self, top: list[list[str]], table: Table) -> None:
        self._table = table
        width = max(map(len, top))
        self.text = [list(map(str.strip, row)) + [""] * (width - len(row)) for row in top]
        flat = pl.Series(list(itertools.chain.from_iterable(self.text)), dtype=pl.String)
        self.kinds = cells.kinds_of(flat, table.settings.gap_words).reshape(-1, width)
        self.filled = (flat != "").to_numpy().reshape(-1, width)
        self.rows: list[int] = np.flatnonzero(self.filled.any(axis=1)).tolist()
        # The lower half tells what the data looks like.
        body = self.rows[len(self.rows) // 2 :]
        self.column_kinds = cells.column_kinds(self.kinds[body])
        self.typed = np.isin(self.column_kinds, (Kind.NUMBER, Kind.TIME))
        self.used = np.flatnonzero(self.filled[body].mean(axis=0) > 0.5)

    def first_full_row(self) -> tuple[int, bool]:
        """Return the header or, without one, the first data row, and whether it is the header."""
        needed = self.used[1:] if len(self.used) > 1 else self.used  # the first column may have no name
        full = [row for row in self.rows if self.filled[row, needed].all()]
        # Details of the export, such as "Source, SAP", may fill a narrow table's width too.
        for count, row in enumerate(full[1:12], 1):
            is_below_details = sum(not self.is_wordy(above) for above in full[:count]) < 2
            if self.is_wordy(row) and self._opens_block(row) and is_below_details:
                return row, True
        if full and (self.is_wordy(full[0]) or self._is_numbered_header(full[0])):
            return full[0], True
        for row in self.rows:  # short series above the first full row are data too
            if self._misfits(row).any() and self.filled[row].sum() > max(len(self.used) / 2, 1):
                if not self.is_wordy(row):
                    break
                return row, True
            if (self.kinds[row] == Kind.NUMBER).any() and not self._misfits(row).any():
                break
        return next((row for row in self.rows if (self.kinds[row] == Kind.NUMBER).any()), 0), False

    def is_wordy(self, row: int) -> bool:
        """Return whether a row has something else wherever the data has numbers or times."""
        if row >= len(self.text):
            return False
        fits = self.typed & (self.kinds[row] == self.column_kinds)
        return not fits.any() and bool(self._misfits(row).any() or not self.typed.any())

    def width(self, row: int) -> int:
        """Return the width of the table that starts in a row, without the empty columns to its right."""
        return 1 + int(np.flatnonzero(self.filled[row:].any(axis=0)).max(initial=0))

    def is_units(self, row: int) -> bool:
        """Return whether a row has no number, no time and no sample's name."""
        if row not in self.rows or np.isin(self.kinds[row], (Kind.NUMBER, Kind.TIME)).any():
            return False
        labels = np.array(self.text[row])[self.column_kinds == Kind.TEXT].tolist() or self.text[row][:1]
        is_named = not all(re.fullmatch(r"(?i)-?|units?|text|[(\[].*[)\]]", label) for label in labels)
        return not is_named or bool(self._misfits(row).sum() == self.typed.sum() == len(self.used))

    def names_leading_columns(self, row: int) -> bool:
        """Return whether a row only names the first columns, as pandas does below several header rows."""
        if row not in self.rows or self.filled[row, -1] or (self.kinds[row] == Kind.NUMBER).any():
            return False
        names = self.text[row][: self.filled[row].sum()]
        if not all(names) or len(names) >= len(self.used):
            return False
        return bool(self._misfits(row)[0]) or all(is_id_name(name) or is_time_name(name) for name in names)

    def _opens_block(self, row: int) -> bool:
        """Return whether a row follows an empty one, and has words throughout."""
        return not self.filled[row - 1].any() and bool((self.kinds[row, self.used[1:]] == Kind.TEXT).all())

    def _misfits(self, row: int) -> Array:
        """Return, for each column, whether the data has numbers or times there and this row has not."""
        return self.typed & (self.kinds[row] != self.column_kinds) & (self.kinds[row] != Kind.EMPTY)

    def _numbers(self, row: int, columns: Array) -> Array:
        texts = pl.Series(self.text[row]).filter(columns)
        numbers = texts.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        return numbers[np.isfinite(numbers)]

    def _is_numbered_header(self, row: int) -> bool:
        """Return whether the numbers in a row are names, such as years or days. Ask if they may be."""
        is_number = self.kinds[row] == Kind.NUMBER
        # Numbers to the left of a name may be ids, but those to its right belong to the run of names.
        is_number &= (self.column_kinds != Kind.TEXT) | (np.arange(len(is_number)) > 0)
        numbers = self._numbers(row, is_number)
        if len(set(numbers)) < len(numbers):
            return False
        others = [other for other in self.rows if other > row][:ROWS_COMPARED]
        below = [self._numbers(other, is_number) for other in others]
        if self._has_names_beside_numbers(row, numbers, others) or self._has_years(row, numbers, below):
            return True
        has_label = bool((self.kinds[row] == Kind.TEXT).any())
        if _is_unlike(numbers, below, has_label):
            raise UserError(
                f"{self._table.name}: row {row + 1} may be a header of numbers, or a sample. Say which with ",
                *(Remedy({"input.header": row + 1}), " or ", Remedy({"input.header": "none"}), "."),
            )
        return False

    def _has_names_beside_numbers(self, row: int, numbers: Array, others: list[int]) -> bool:
        """Return whether a row's other cells show that it is the header."""
        labels = np.array(self.text[row])[self.kinds[row] == Kind.TEXT].tolist()
        misfits = self._misfits(row)
        if any(map(is_id_name, labels)) or misfits[0] or misfits.sum() > len(numbers):
            return True
        if not _is_run(numbers):
            return False
        if misfits.any() or (not self.filled[row, 0] and 0 in self.used) or any(map(is_time_name, labels)):
            return True
        # A word stands above names that are all numbered alike, such as GEN001 and GEN002.
        stems = {stem_of(self.text[other][0]) for other in others}
        is_word = self.kinds[row, 0] == Kind.TEXT and "#" not in stem_of(self.text[row][0])
        is_even = len(numbers) > 2 and np.ptp(np.diff(numbers)) < 1e-9
        return bool(is_word and is_even and len(others) > 1 and len(stems) == 1 and "#" in stems.pop())

    def _has_years(self, row: int, numbers: Array, below: list[Array]) -> bool:
        """Return whether a row has a label and years, in even steps or above numbers that are no years."""
        if len(numbers) < 2 or not (self.kinds[row] == Kind.TEXT).any() or not _are_years(numbers):
            return False
        is_even = len(numbers) > 2 and np.ptp(np.diff(numbers)) == 0
        is_near = np.abs(np.diff(numbers)).min() <= 10
        return bool(is_even or (is_near and below and not any(_are_years(row) for row in below if len(row))))


def _are_years(numbers: Array) -> bool:
    return bool(not (numbers % 1).any() and numbers.min() > 1800 and numbers.max() < 2200)


def _is_run(numbers: Array) -> bool:
    """Return whether numbers only rise or only fall."""
    steps = np.diff(numbers)
    return len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())


def _is_unlike(numbers: Array, below: list[Array], has_label: bool) -> bool:
    """Return whether distinct numbers differ from the rows below as names would: in order, size or form."""
    if len(numbers) < 3 or not below:
        return False
    data = np.concatenate(below)
    is_whole = not (numbers % 1).any()
    if is_whole and len(data) > len(numbers) and (data % 1 != 0).mean() > 0.8:
        return True
    if not _is_run(numbers):
        return False
    is_even = np.ptp(np.diff(numbers)) < 1e-9
    is_apart = len(data) > 0 and len(numbers) > 4 and numbers.min() > data.max()
    is_only_run = sum(map(_is_run, below)) < len(below) / 2
    return bool(is_only_run and (is_even or is_apart or (has_label and is_whole)))
