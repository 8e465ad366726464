"""Answers questions about what the columns hold in a table's head, whatever their names are."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.times import TimeReader


def numbers_in(frame: pl.DataFrame, table: Table) -> Array:
    """Return the cells as float64 of shape (rows, columns), with NaN for each cell that is no number."""
    if all(dtype.is_numeric() for dtype in set(frame.dtypes)):
        return cells.as_type(frame, pl.Float64).to_numpy()
    text = cells.stacked(cells.as_type(frame, pl.String))
    numbers = cells.parse_numbers(text, *table.marks, table.settings.gap_words)[0]
    return numbers.reshape(frame.width, frame.height).T


def distinct_numbers(column: pl.Series, table: Table) -> set[float]:
    """Return the different numbers in a column. This is quick if the column has few different cells."""
    different = column.unique()
    if different.dtype == pl.String:
        different = different.filter(different.str.contains(r"\d"))
    if different.is_empty():
        return set()
    numbers = numbers_in(different.to_frame(), table)
    return set(numbers[np.isfinite(numbers)].tolist())


class Content:
    """Each method takes the names of columns of the table."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._head = table.head
        self._with_gaps = functools.cache(self._parse)
        self._count_distinct = functools.cache(self._count)
        self.is_whole = functools.cache(self._is_whole)
        self.height = table.head.height

    def numbers(self, name: str) -> Array:
        """Return a column's numbers in the order of the rows, without its gaps and its text."""
        numbers = self._with_gaps(name)
        is_number = np.isfinite(numbers)
        return numbers if is_number.all() else numbers[is_number]

    def _parse(self, name: str) -> Array:
        return numbers_in(self._head[[name]], self._table)[:, 0]

    def _count(self, names: frozenset[str]) -> int:
        columns = [self._head[name] for name in sorted(names)]
        if len(columns) == 1:
            return columns[0].n_unique()
        # Sorting hashes is several times as fast as comparing rows, and 64 bits suffice for a head.
        hashes = np.zeros(self.height, np.uint64)
        for column in columns:
            hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + column.hash().to_numpy()
        return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))

    def distinct(self, *names: str) -> int:
        """Return how many different rows these columns have."""
        return self._count_distinct(frozenset(names)) if names else 1

    def is_unique(self, *names: str) -> bool:
        """Return whether no two rows agree in all these columns."""
        return math.prod(map(self.distinct, names)) >= self.height and self.distinct(*names) == self.height

    def follows_from(self, name: str, others: Sequence[str]) -> bool:
        """Return whether rows that agree in the other columns always agree in this one."""
        return self.distinct(*others, name) == self.distinct(*others)

    def has_blanks(self, name: str) -> bool:
        column = self._head[name]
        return (cells.as_text(column) if column.dtype == pl.String else column).has_nulls()

    def has_leading_zeros(self, name: str) -> bool:
        return self._table.glance[name].cast(pl.String).str.contains(r"^ *0[0-9]+ *$").any()

    def _is_whole(self, name: str) -> bool:
        numbers = self.numbers(name)
        return bool((numbers == np.floor(numbers)).all())

    def is_flag(self, name: str) -> bool:
        """Return whether a column has only 0 and 1, and so many of them that they cannot number the rows."""
        numbers = self.numbers(name)
        return len(numbers) > 2 and bool(((numbers == 0) | (numbers == 1)).all())

    def counts_rows(self, name: str) -> bool:
        return bool((np.diff(self._with_gaps(name)) == 1).all())

    def is_evenly_spaced(self, name: str) -> bool:
        """Return whether most neighbours among a column's sorted numbers are the least step apart."""
        steps = np.diff(np.unique(self.numbers(name)))
        return len(steps) > 0 and bool(np.isclose(steps, steps.min()).mean() > 0.7)

    def moves_evenly(self, name: str) -> bool:
        """Return whether most changes from row to row have about one size, as in a part of a date."""
        changes = np.abs(np.diff(self.numbers(name)))
        changes = changes[changes > 0]
        if len(changes) < 2:
            return True
        usual = np.sort(changes)[(len(changes) - 1) // 2]
        return bool(np.isclose(changes, usual, rtol=0.12).mean() > 0.6)

    def lies_among(self, name: str, others: Sequence[str]) -> bool:
        """Return whether a column's range overlaps those of most other columns, in the first rows."""
        numbers = numbers_in(self._table.glance[[name, *others]], self._table)
        least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        overlaps = (least[1:] <= most[0]) & (least[0] <= most[1:])
        return bool(overlaps.any() and 2 * overlaps.sum() >= len(others))

    def has_regular_times(self, name: str) -> bool:
        """Return whether most of the first times in a column are about one step after the one before."""
        column = self._head[name][:1000]
        for order in ("day-first", "month-first"):
            steps = np.diff(TimeReader(column, order).read(column))
            if len(steps) > 1 and np.isclose(steps, np.median(steps), rtol=0.1).mean() > 0.7:
                return True
        return False

    def is_ordered(self, name: str, within: Sequence[str] = ()) -> bool:
        """Return whether the numbers only rise or only fall, among the rows that agree in `within`."""
        frame = pl.DataFrame({"number": pl.Series(self._with_gaps(name), nan_to_null=True)})
        step = pl.col("number").diff()
        if within:
            frame = frame.with_columns(group=self._head[list(within)].hash_rows())
            step = step.over("group")
        steps = frame.select(step).to_series().drop_nulls().to_numpy()
        return bool((steps > 0).any() != (steps < 0).any())
