"""Finds the numbers in columns that seem to have none, or only one, when judged by their first rows."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping

import polars as pl

from tsclust.io.input.naming import is_time_stem, stem_of
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.content import distinct_numbers
from tsclust.io.input.tables.table import Table

MOST_PLACEHOLDERS = 2  # different words, such as "pending", that may stand in for a column's numbers
LEAST_NUMBERS = 3  # different ones, to show that those words are no categories


class LateNumbers(Exception):
    """Later rows have numbers in columns that were left out, so the roles must be decided again."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self.names = names


def placeholder_columns(table: Table) -> dict[str, int]:
    """Return the columns whose text may stand in for numbers, and how many different ones would show it."""
    texts = [name for name, kind in table.kinds.items() if kind == Kind.TEXT]
    stems = Counter(stem_of(name) for name, kind in table.kinds.items() if texts and kind == Kind.NUMBER)
    found = {}
    for name in texts:
        if is_time_stem(stem_of(name)) and stems[stem_of(name)]:
            found[name] = 1
        elif table.head[name].dtype in (pl.String, pl.Null):
            different = table.glance[name].cast(pl.String).unique()
            if (cells.kinds_of(different, table.settings.gap_words) > Kind.NUMBER).sum() <= MOST_PLACEHOLDERS:
                found[name] = LEAST_NUMBERS
    return found


def hidden_number_columns(table: Table) -> list[str]:
    """Return the columns of the head that have numbers among many placeholders."""
    return [
        name
        for name, least in placeholder_columns(table).items()
        if len(distinct_numbers(table.head[name], table)) >= least
    ]


class NumberWatch:
    """Counts the different numbers in some columns, batch by batch, up to a limit for each."""

    def __init__(self, limits: Mapping[str, int]) -> None:
        self._limits = limits
        self._seen: dict[str, set[float]] = defaultdict(set)

    def columns_in(self, table: Table) -> list[str]:
        """Return the watched columns that a table has."""
        present = set(table.head.columns) if self._limits else ()
        return [name for name in self._limits if name in present]

    def check(self, frame: pl.DataFrame, table: Table) -> None:
        """Raise `LateNumbers` if a column reaches its limit with these rows."""
        for name in self.columns_in(table):
            self._seen[name] |= distinct_numbers(frame[name], table)
        if self.reached:
            raise LateNumbers(self.reached)

    @property
    def reached(self) -> list[str]:
        """The columns that have reached their limits."""
        return [name for name, seen in self._seen.items() if len(seen) >= self._limits[name]]

    def followed_by(self, later: "NumberWatch") -> "NumberWatch":
        """Return the counts of these rows and the next ones."""
        both = NumberWatch(self._limits)
        for name, seen in (*self._seen.items(), *later._seen.items()):
            both._seen[name] |= set(itertools.islice(seen, self._limits[name]))
        return both
