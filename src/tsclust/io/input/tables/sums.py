"""Recognises a row or a sample that is the sum of the others, by its values and whatever its name is."""

import copy
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.naming import CALENDAR
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.vocabulary import is_summary

ALL_CELLS = 2**18  # up to this size every column is summed
FEW_COLUMNS = 8  # and beyond it only so many, which costs little beside reading
TOLERANCE = 1e-3  # of a sum, for the rounding of its terms
NAMED_TOLERANCE = 0.02  # the same for a row that calls itself a total
PRECISION = 1e-6  # of a number that was stored as float32
LEAST_TERMS = 3  # one row is often the sum of two others by chance
LEAST_ADDITIONS = 4  # over all the columns with different sums


def summed_columns(rows: int, columns: int) -> Array:
    """Return the positions of the columns to sum, in a table with at least this many rows."""
    if rows * columns <= ALL_CELLS or columns <= FEW_COLUMNS:
        return np.arange(columns)
    return np.linspace(0, columns - 1, FEW_COLUMNS).astype(int)


class ColumnSums:
    """The running sums of some columns, and the number of terms other than zero in each."""

    def __init__(self, columns: int) -> None:
        self._sums = np.zeros(columns)
        self._squares = np.zeros(columns)
        self._terms = np.zeros(columns, np.int64)
        self._filled = np.zeros(columns, np.int64)  # zeros count here too

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        both = ColumnSums(len(self._sums))
        with np.errstate(over="ignore", invalid="ignore"):
            both._sums = self._sums + other._sums
            both._squares = self._squares + other._squares
        both._terms = self._terms + other._terms
        both._filled = self._filled + other._filled
        return both

    def add(self, rows: Array) -> Array:
        """Add (rows, columns), and return them as (columns, rows) with zeros in the gaps."""
        columns = np.array(rows.T, np.float64, order="C")
        self._filled += len(rows)
        if not (is_finite := np.isfinite(columns)).all():
            columns[~is_finite] = 0
            self._filled -= (~is_finite).sum(axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            self._sums += columns.sum(axis=1)
            self._squares += np.einsum("ij,ij->i", columns, columns)
        self._terms += (columns != 0).sum(axis=1)
        return columns

    def match_means(self, row: Array) -> bool:
        """Return whether a row that is named as an average holds the means of the other rows."""
        with np.errstate(all="ignore"):
            return self.match(row * self._filled, is_named=True)

    def match_half(self, row: Array) -> bool:
        """Return whether a row that is named as a total holds half the sums, as it does below subtotals."""
        with np.errstate(all="ignore"):
            return bool(self._terms.max(initial=0) > LEAST_TERMS) and self.match(2 * row, is_named=True)

    def match(self, row: Array, is_named: bool, is_included: bool = False) -> bool:
        """Return whether a row holds the sums of the other rows. If `is_included`, it has been added too.

        A row that is named as a total needs only most of its cells to match, since it may also hold means.
        Any other row must match in every cell, and in so many that chance is no explanation.
        """
        is_filled = np.isfinite(row)
        if (is_included or not is_named) and 2 * is_filled.sum() <= (self._terms > 0).sum():
            return False  # only a closing total may leave most of its cells empty
        row = row[is_filled]
        sums, squares, terms = self._sums[is_filled], self._squares[is_filled], self._terms[is_filled]
        size = np.abs(row)
        with np.errstate(all="ignore"):
            if is_included:
                sums, squares, terms = sums - row, squares - row**2, terms - (row != 0)
            # A row that equals one large term is no sum, so the error must be small beside the other terms
            # too. Where one term is large, the products of pairs of terms give the sum of the others.
            lesser = np.nan_to_num(np.abs(sums**2 - squares) / (2 * size), posinf=0)
            tolerance = NAMED_TOLERANCE if is_named else TOLERANCE
            matches = np.abs(row - sums) <= tolerance * np.minimum(size, 10 * lesser) + PRECISION * size
        if is_named:
            is_telling = (row != 0) | (terms > 0)
            return bool(2 * matches[is_telling].sum() > is_telling.sum())
        terms = np.where(lesser > 10 * PRECISION * size, terms, 0)
        if not matches.all() or terms.max(initial=0) < LEAST_TERMS:
            return False
        different = np.unique(row, return_index=True)[1]
        return bool(np.maximum(terms[different] - 1, 0).sum() >= LEAST_ADDITIONS)


class SampleSums:
    """Sums the samples as they are written, and notes which of them may be the sum of all the others."""

    def __init__(self, least_count: int, width: int) -> None:
        self._columns = summed_columns(least_count, width)
        self._sums = ColumnSums(len(self._columns))
        self._greatest = 0.0  # of the samples' sums of magnitudes
        self._largest = 0  # the first sample that has it
        self.count = 0

    def add(self, samples: Array) -> None:
        """Add the next samples, of shape (samples, values)."""
        with np.errstate(over="ignore"):
            sizes = np.abs(self._sums.add(samples[:, self._columns])).sum(axis=0)
        self._consider(float(sizes.max()), int(sizes.argmax()))
        self.count += len(samples)

    def followed_by(self, later: "SampleSums") -> "SampleSums":
        """Return the sums of these samples and the next ones."""
        both = copy.copy(self)
        both._sums = self._sums + later._sums
        both._consider(later._greatest, later._largest)
        both.count += later.count
        return both

    def _consider(self, size: float, position: int) -> None:
        """Note one of the next samples, if it is the largest so far."""
        if size > self._greatest:
            self._greatest = size
            self._largest = self.count + position

    def candidates(self) -> list[int]:
        """Return the positions at which a sum is likely: the largest sample, the last and the first."""
        return [self._largest, self.count - 1, 0]

    def match(self, sample: Array, is_named: bool) -> bool:
        """Return whether one of the samples that were added is the sum of the others."""
        return self._sums.match(sample.ravel()[self._columns].astype(np.float64), is_named, is_included=True)


def label_of(frame: pl.DataFrame, row: int) -> str:
    """Return the first of a row's leading cells that is filled, or nothing if that is no text."""
    leading: Iterator[object] = (frame.to_series(column)[row] for column in range(min(frame.width, 3)))
    first = next((cell for cell in leading if cell is not None and cell != ""), "")
    return first.strip() if isinstance(first, str) else ""


def may_be_time(cell: object) -> bool:
    """Return whether a cell has a digit or names a month or a weekday, as any time does."""
    text = "" if cell is None else str(cell).strip().lower()
    return bool(re.search(r"\d", text)) or text in CALENDAR


def head_without_sums(head: pl.DataFrame) -> pl.DataFrame:
    """Return a head of text without the last rows that may be sums, which would mislead about the roles."""
    end = head.height
    while end > max(head.height - 3, 1) and is_summary(label_of(head, end - 1)):
        end -= 1
    if end == head.height and end > LEAST_TERMS:
        *above, last = cells.kinds_of(head.to_series()[-LEAST_TERMS - 1 :].cast(pl.String))
        if last not in above and last in (Kind.EMPTY, Kind.TEXT):
            end -= 1
    return head[:end]
