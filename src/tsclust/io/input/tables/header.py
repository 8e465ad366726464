"""Finds the table in a sheet or text file: below its titles and header rows, and above any remarks."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.table import ROW, Table, column_names, unnumbered
from tsclust.io.input.tables.top_rows import TopRows
from tsclust.io.input.tables.vocabulary import is_remark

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
    table.may_have_footer = True
    grid = TopRows(top, table)
    row, table.has_header = _first_row(grid, table)
    if not table.has_header:
        table.notes.append(f"no header, data from row {row + 1}" if row else "no header")
        return Header(names=column_names([""] * grid.width(row), table.name), rows=row)
    first, last = _header_rows(grid, row, may_go_down=table.settings.header is None)
    names = _joined_names(grid, first, last)
    table.notes.append(
        f"header in rows {first + 1} to {last + 1}" if first < last else f"header in row {last + 1}"
    )
    end = last + 1
    if grid.is_units(end):
        end += 1
        table.notes.append(f"units in row {end}")
    if end > first + 1 and grid.names_leading_columns(end):
        names = [own or name for own, name in zip(grid.text[end], names, strict=True)]
        end += 1
    return Header(names=column_names(names[: grid.width(last)], table.name), rows=end, titles=first)


def _first_row(grid: TopRows, table: Table) -> tuple[int, bool]:
    """Return the row at which the table starts, counted from 0, and whether it is a header."""
    given = table.settings.header
    if given is None:
        return grid.first_full_row()
    if given == "none":
        return 0, False
    if given > len(grid.text):
        raise UserError(
            Key("input.header"),
            f": {table.name} has no row {given} among its first {len(grid.text)}. Let it be found with ",
            Remedy({"input.header": None}),
            ".",
        )
    return given - 1, True


def _header_rows(grid: TopRows, row: int, may_go_down: bool) -> tuple[int, int]:
    """Return the first and last row of the header: neighbours join a row if they tell its names apart."""
    first = last = row
    while may_go_down and grid.is_wordy(last + 1):
        if _repeats(grid, first, last + 1) >= _repeats(grid, first, last):
            break
        last += 1
    if last > first and not _repeats(grid, last, last):
        return last, last  # the rows above only name groups of columns
    while first > 0 and grid.filled[first - 1].any():
        if _repeats(grid, first - 1, last) >= _repeats(grid, first, last):
            break
        first -= 1
    return first, last


def _repeats(grid: TopRows, first: int, last: int) -> int:
    """Return how many columns have the name of an earlier one, if these rows are the header."""
    names = [name for name in _joined_names(grid, first, last) if name]
    return len(names) - len(set(names))


def _joined_names(grid: TopRows, first: int, last: int) -> list[str]:
    """Return each column's name. An empty cell of an upper row is taken as merged with its left neighbour."""
    names = [grid.text[last][0].removeprefix("# "), *grid.text[last][1:]]
    for row in reversed(range(first, last)):
        groups = pl.Series(grid.text[row]).replace("", None).forward_fill().fill_null("")
        names = [f"{group} {name}" if name else "" for group, name in zip(groups, names, strict=True)]
    return names


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a frame of text without its blank rows."""
    doubtful = cells.as_text(frame.to_series()).is_null()
    if not doubtful.any():
        return frame
    text = cells.stacked(unnumbered(frame.filter(doubtful)))
    filled = text.str.strip_chars().str.len_bytes().fill_null(0).to_numpy().reshape(frame.width - 1, -1)
    kept = ~doubtful.to_numpy()
    kept[~kept] = filled.any(axis=0)
    return frame.filter(kept)


def trimmed(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Return a frame of text without its blank rows and the remarks at its end."""
    return next(without_footer(iter([tidy(frame)]), table), frame.clear())


def without_footer(frames: Iterator[pl.DataFrame], table: Table) -> Iterator[pl.DataFrame]:
    """Yield the frames without the remarks that close the last one. Rows of sums stay, to be checked."""
    last = None
    for frame in frames:
        if frame.height:
            if last is not None:
                yield last
            last = frame
    while last is not None and last.height:
        first_cell = next(cell for cell in last.row(-1) if cell is not None and cell != "")
        if not (isinstance(first_cell, str) and is_remark(first_cell)):
            yield last
            return
        if (note := f"row {last[ROW][-1]} ({first_cell[:20]}) left out") not in table.notes:
            table.notes.append(note)
        last = last[:-1]
