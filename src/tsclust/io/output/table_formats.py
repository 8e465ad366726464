"""Writes batches of rows as CSV, Parquet or Excel. Text stays text."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from polars.io.plugins import register_io_source
from xlsxwriter.exceptions import FileCreateError

from tsclust.io.atomic import scratch_folder
from tsclust.io.input.tables.cells import as_text
from tsclust.io.output.csv_files import FORMULA, HARMLESS
from tsclust.io.output.excel_limits import EXCEL_TEXT, EXCEL_WHOLE, beyond_excel, check_fits_excel
from tsclust.io.output.table_rows import TableRows

GROUP_CELLS = 2**22  # in a row group of Parquet


def write_csv(path: Path, rows: TableRows) -> None:
    """Write the rows. Text that a spreadsheet would run gets a leading quote, as in `labels.csv`."""

    def escaped(text: pl.Expr) -> pl.Expr:
        bare = text.str.strip_chars_start("'")
        is_run = bare.str.contains(f"^(?:{FORMULA.pattern})") & ~bare.str.contains(
            f"^(?:{HARMLESS.pattern})$"
        )
        return pl.when(is_run).then("'" + text).otherwise(text).name.keep()

    with path.open("wb") as file:
        for number, frame in enumerate(map(_with_plain_types, rows)):
            if not number:
                names = pl.DataFrame({"name": frame.columns}).select(escaped(pl.col("name")))
                names.transpose().write_csv(file, include_header=False)
            texts = [name for name, kind in frame.schema.items() if kind == pl.String]
            frame = frame.with_columns(
                escaped(pl.col(name)) for name in texts if name not in rows.plain_columns
            )
            frame.write_csv(file, include_header=False)


def _with_plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with text in place of the types that neither CSV nor Excel has."""
    kinds = set(frame.dtypes)
    zoned = [kind for kind in kinds if isinstance(kind, pl.Duration) or getattr(kind, "time_zone", None)]
    listed = [kind for kind in kinds if isinstance(kind, pl.Categorical | pl.Enum)]
    if not (zoned or listed):
        return frame
    return frame.with_columns(
        *(pl.col(kind).dt.to_string() for kind in zoned), *(pl.col(kind).cast(pl.String) for kind in listed)
    )


def write_parquet(path: Path, frames: Iterator[pl.DataFrame]) -> None:
    """Write the batches, in row groups of a bounded size."""
    first = next(frames)
    failures: list[Exception] = []

    def batches(*_: Any) -> Iterator[pl.DataFrame]:
        try:
            yield from itertools.chain([first], frames)
        except Exception as error:  # Polars would wrap it in an error of its own.
            failures.append(error)

    with path.open("wb") as file:
        rows = register_io_source(batches, schema=first.schema)
        rows.sink_parquet(file, compression="snappy", row_group_size=max(GROUP_CELLS // first.width, 1024))
    if failures:
        raise failures[0]


def write_excel(path: Path, frames: Iterator[pl.DataFrame], target: Path, id_columns: list[str]) -> None:
    """Write one sheet. Each text is written as a text, so none becomes a formula, a link or a number."""
    with scratch_folder(beside=target) as scratch:
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        book = xlsxwriter.Workbook(str(path), options)
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        patterns = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        try:
            for row, cells in enumerate(_excel_rows(frames, target, id_columns)):
                for column, cell in enumerate(cells):
                    if (kind := type(cell).__name__) in formats:
                        sheet.write_datetime(row, column, cell, formats[kind])
                    elif isinstance(cell, bool):
                        sheet.write_boolean(row, column, cell)
                    elif isinstance(cell, str) or _is_beyond_excel(cell):
                        sheet.write_string(row, column, str(cell))
                    elif cell is not None and cell == cell:
                        sheet.write_number(row, column, cell)
        finally:
            _close(book)


def _close(book: Any) -> None:
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError, such as that of a full disk


def _is_beyond_excel(number: Any) -> bool:
    return (
        abs(number) >= EXCEL_WHOLE if isinstance(number, int) else number is not None and math.isinf(number)
    )


def _excel_rows(
    frames: Iterator[pl.DataFrame], target: Path, id_columns: list[str]
) -> Iterator[Iterable[Any]]:
    """Yield the header and each row, with the ids as text."""
    for number, frame in enumerate(map(_with_plain_types, frames)):
        if not number:
            check_fits_excel(target, frame.height, frame.width)
            yield frame.columns
        for column in frame:
            if column.dtype == pl.String and (column.str.len_chars() > EXCEL_TEXT).any():
                raise beyond_excel(target, f"a text in {column.name} of over {EXCEL_TEXT:,} characters")
        ids = [as_text(own) for own in frame if own.name in id_columns and own.dtype != pl.String]
        yield from frame.with_columns(ids).iter_rows()
