"""What every kind of table offers: its first rows, and all its rows in batches."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from tsclust.errors import UserError
from tsclust.io.input.selection import Names
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.settings import InputSettings

ROW = "\0row"  # a frame's column of row numbers, as the table's editor shows them
FILE = "\0file"  # that of positions in `Table.files`, if there are several
BATCH_CELLS = 2**22
GLANCE_CELLS = 2**17  # looked at to tell what the columns hold
MOST_COLUMNS = 100_000
UNNAMED = "column "  # starts the name of a column that has none

Item = TypeVar("Item")


class Indivisible(Exception):
    """The ranks cannot tell where their rows start, as with a stray quote, so one rank must read them all."""


@dataclass(frozen=True)
class Span:
    """The part of a file that a rank reads, in bytes of text or in rows of Parquet. None is an end of it.

    `first_row` and `next_row` are the numbers of the rows at `start` and at `stop`.
    """

    start: int = 0
    stop: int | None = None
    first_row: int | None = None
    next_row: int | None = None


class Table:
    """A table of any format. `head` holds its first rows, typed as stored, and `notes` say how it is read."""

    head: pl.DataFrame
    span = Span()  # `frames` yields only these rows
    has_header = True
    may_have_footer = False  # as a sheet or a text file may
    usual_point = "decimal"  # the point of 1.234, where no other number tells

    def __init__(self, name: str, settings: InputSettings) -> None:
        self.name = name
        self.settings = settings
        self.files = [name]
        self.notes: list[str] = []
        self.text_cells = 0  # read as gaps
        self.empty_rows: set[int] = set()  # the numbers of skipped rows that have cells, all of them empty

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Yield all rows, with at least these columns and `ROW`. `numeric` ones may be numbers or text."""
        raise NotImplementedError

    def cuts(self) -> range:
        """Return the positions at which a batch ends, and so a `span` may. Most formats have none."""
        return range(0)

    def close(self) -> None:
        pass

    def settle(self) -> None:
        """Draw from the head all that is needed to read any batch."""
        _ = self.head_height, self.marks

    def __getstate__(self) -> dict[str, Any]:
        """Give other ranks what `settle` has kept, without the head's rows."""
        cached = ("glance", "_written", "written_numbers")
        return {name: value for name, value in vars(self).items() if name not in cached} | {
            "head": self.head.clear()
        }

    @cached_property
    def head_height(self) -> int:
        return self.head.height

    @cached_property
    def names(self) -> Names:
        return Names(self.head.columns, self.head.width, self.name, "column")

    @cached_property
    def glance(self) -> pl.DataFrame:
        """Evenly spaced rows of the head, few enough to be examined cell by cell."""
        stride = 1 + self.head.height // max(GLANCE_CELLS // self.head.width, 20)
        return self.head[np.arange(0, self.head.height, stride)] if stride > 1 else self.head

    @cached_property
    def _written(self) -> tuple[list[str], pl.Series]:
        """The columns of text, and their cells in the glance, end to end."""
        names = [name for name, dtype in self.head.schema.items() if dtype == pl.String]
        return names, cells.stacked(self.glance[names] if names else pl.DataFrame())

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """What each column holds, judged by its type or, for text, by its cells in the glance."""
        dtypes = self.head.dtypes
        names, text = self._written
        kind_of = {dtype: _kind_of(dtype) for dtype in set(dtypes)}
        kinds = dict(zip(self.head.columns, map(kind_of.__getitem__, dtypes), strict=True))
        cell_kinds = cells.kinds_of(text, self.settings.gap_words)
        found = cells.column_kinds(cell_kinds.reshape(len(names), self.glance.height).T)
        return kinds | dict(zip(names, map(list(Kind).__getitem__, found.tolist()), strict=True))

    @cached_property
    def written_numbers(self) -> pl.Series:
        """The cells of the glance that are text, in the columns of numbers and the empty ones."""
        names, text = self._written
        is_numeric = np.array([self.kinds[name] <= Kind.NUMBER for name in names], bool)
        return text.filter(is_numeric.repeat(self.glance.height))

    @cached_property
    def marks(self) -> tuple[str, str]:
        """What the point of 1.234 and the comma of 1,234 are."""
        mark = self.settings.decimal or cells.decimal_mark(self.written_numbers)
        if mark == "comma":
            self.notes.append("decimal commas")
            return "thousands", "decimal"
        return ("decimal", "thousands") if mark else (self.usual_point, "unknown")

    def own(self, names: Sequence[str]) -> list[str]:
        """Return this table's spelling of another file's column names."""
        columns = self.head.columns
        if set(columns).issuperset(names):
            return list(names)
        return [columns[self.names.position(name, "input.path")] for name in names]


def _kind_of(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return Kind.NUMBER
    return Kind.TIME if dtype.is_temporal() else Kind.TEXT


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make the next item in a thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.hstack([pl.Series(ROW, np.arange(first, first + frame.height))])


def unnumbered(frame: pl.DataFrame) -> pl.DataFrame:
    return frame[frame.columns[:-1]]  # `drop` plans a query, which takes long for many columns


def column_names(written: Sequence[str], where: str) -> list[str]:
    """Return trimmed and distinct names. A missing or repeated name gets the column's position."""
    if len(written) > MOST_COLUMNS:
        raise UserError(f"{where} has over {MOST_COLUMNS:,} columns. Save it as a long table or an array.")
    names: dict[str, int] = {}
    for position, text in enumerate(written):
        name = " ".join(text.replace("\0", "").split())
        if not name or name.startswith(("Unnamed: ", "__index_level_")):  # as pandas writes no name
            name = f"{UNNAMED}{position}"
        if name == "*" or (name[0], name[-1]) == ("^", "$"):  # Polars would take it for a pattern
            name += "_"
        while names.setdefault(name, position) != position:
            name = f"{name} ({UNNAMED}{position})"
    return list(names)


def repeated_names(names: Sequence[str]) -> dict[str, str]:
    """Return the name as written of each column that `column_names` renamed because it was a repeat."""
    matches = (re.fullmatch(rf"(.+) \({UNNAMED}\d+\)", name) for name in names if name.endswith(")"))
    return {match[0]: match[1] for match in matches if match}
