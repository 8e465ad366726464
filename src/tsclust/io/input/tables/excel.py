"""Reads tables in Excel and OpenDocument workbooks."""

import datetime
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetVisibleEnum

from tsclust.errors import Key, Remedy, UserError, listing
from tsclust.io.input.selection import Names
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.header import TOP_ROWS, find_header, tidy, trimmed
from tsclust.io.input.tables.table import ROW, Table, numbered, unnumbered
from tsclust.settings import InputSettings


class ExcelTable(Table):
    """A sheet is held whole, as text: its cells may be of any type, and it has a million rows at most."""

    def __init__(self, path: Path, settings: InputSettings) -> None:
        sheet, others, rows = _read_sheet(path, settings.sheet)
        super().__init__(f"{path}, sheet {sheet}", settings)
        top = [list(map(_text, row)) for row in rows[:TOP_ROWS]]
        if others:
            self.notes.append(f"other sheets (input.sheet): {listing(others)}")
            if sum(any(cell.lstrip("-")[:1].isdigit() for cell in row[1:]) for row in top) < 2:
                raise UserError(
                    f"{self.name} holds no table. Choose ",
                    Key("input.sheet"),
                    f" among {listing(others)}, as with ",
                    Remedy({"input.sheet": others[0]}),
                    ".",
                )
        header = find_header(top, self)
        frame = _as_text(rows[header.rows :], header.names)
        whole = numbered(frame, header.rows + 1)
        filled = tidy(whole)
        self.empty_rows.update(np.setdiff1d(whole[ROW].to_numpy(), filled[ROW].to_numpy()).tolist())
        self._frame = trimmed(filled, self)
        self.head = unnumbered(self._frame)

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield self._frame


def _read_sheet(path: Path, wanted: str | None) -> tuple[str, list[str], list[list[Any]]]:
    """Return the sheet's name, the other sheets unless this one was asked for, and its rows from A1."""
    try:
        # From an open file, the format is told by content: many an .xls is something else.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = book.sheet_names
            shown = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            names = Names(sheets, len(sheets), path, "sheet")
            name = sheets[names.position(wanted or (shown or ["Sheet1"])[0], "input.sheet")]
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells
                sheet = book.get_sheet_by_name(name)
    except PasswordError:
        raise UserError(f"{path} is locked by a password. Save a copy without one.") from None
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx.") from None
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return name, [] if wanted else shown[1:], rows


def _as_text(rows: list[list[Any]], names: list[str]) -> pl.DataFrame:
    """Return the cells as text. Polars writes the numbers, since it is far faster than Python."""
    flat = list(itertools.chain.from_iterable(itertools.islice(zip(*rows, strict=True), len(names))))
    others = [position for position, cell in enumerate(flat) if type(cell) is not float]
    words = pl.Series([_text(flat[position]) for position in others], dtype=pl.String)
    for position in others:
        flat[position] = 0.0
    text = cells.as_text(pl.Series(np.array(flat, float)))
    text = text.zip_with(~text.str.contains(r"\.\d{3}$"), text + "0").scatter(np.array(others, int), words)
    return pl.DataFrame({name: text.slice(at * len(rows), len(rows)) for at, name in enumerate(names)})


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if text[-4:-3] == "." else text  # 1.2340 cannot be misread as 1234
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell.value) if isinstance(cell, CellError) else str(cell)
