"""Checks and writes `output.table` as CSV, Parquet or Excel, a batch of rows at a time."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import make_writable_folder, scratch_folder, sweep
from tsclust.io.hdf5 import open_for_reading
from tsclust.io.input.source import Source
from tsclust.io.input.table_columns import versions_of
from tsclust.io.output.csv_files import FORMULA, HARMLESS, HEADINGS
from tsclust.io.output.folder import OUTPUTS, SUMMARY
from tsclust.io.output.table_rows import TableRows, described_datasets
from tsclust.settings import Settings

if TYPE_CHECKING:
    import polars as pl

KEY = "output.table"
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_TEXT = 2**20 - 1, 2**14, 2**15 - 1  # below the header; characters a cell
EXCEL_WHOLE = 10**15  # Excel rounds whole numbers from here on.
GROUP_CELLS = 2**22  # in a row group of Parquet


def check_table(settings: Settings, source: Source, folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the work, columns that cannot be described, and a table that must not be written."""
    for dataset in described_datasets(source, settings.output).values():
        source.entries(dataset, range(0))
    if (target := settings.output.table_path) is None:
        return
    is_input = target.exists() and any(map(target.samefile, inputs))
    if is_input or target.resolve().match(str(Path(settings.input.path).expanduser().resolve())):
        raise UserError(Key(KEY), f": {target} is, or would be, part of the input. Choose another name.")
    if target.is_dir() or target.resolve() in [(folder / name).resolve() for name in OUTPUTS]:
        raise UserError(
            Key(KEY), f": {target} is a folder, or one of the run's own files. Choose another name."
        )
    _check_fits_excel(target, source.sample_count, len(source.table_columns.numbers) + len(HEADINGS))
    if target.exists() and not settings.output.overwrite and not _is_as_written(target, folder):
        raise UserError(
            Key(KEY),
            f": {target} exists, and is not the table as the job in {folder} left it. Choose another name, "
            "or set ",
            Remedy({"output.overwrite": True}),
            " to replace it.",
        )
    make_writable_folder(target.parent, Key(KEY))
    sweep(target)


def _check_fits_excel(target: Path, rows: int, columns: int) -> None:
    if target.suffix.lower() == ".xlsx" and (rows > EXCEL_ROWS or columns > EXCEL_COLUMNS):
        size = f"{rows:,} rows" if rows > EXCEL_ROWS else f"about {columns:,} columns"
        raise _beyond_excel(
            target, f"{size}, and a sheet holds {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} columns"
        )


def _beyond_excel(target: Path, problem: str) -> UserError:
    remedies = [Remedy({KEY: str(target.with_suffix(suffix))}) for suffix in (".csv", ".parquet")]
    return UserError(Key(KEY), f": the table has {problem}. Set ", remedies[0], " or ", remedies[1], ".")


def _is_as_written(target: Path, folder: Path) -> bool:
    """Return whether the folder's job wrote this very file, and nobody has changed it since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return bool(
            json.loads((folder / SUMMARY).read_bytes())["table"]["version"] == versions_of([target])[0]
        )
    return False


def write_table(path: Path, result: Path, source: Source, settings: Settings) -> dict[str, str]:
    """Write the table under the temporary name `path`, and return the summary's entry for it."""
    target = settings.output.table_path
    assert target is not None
    suffix = target.suffix.lower()
    with open_for_reading(result) as file:
        rows = TableRows(source, settings, file, keeps_text=suffix == ".csv")
        if suffix == ".csv":
            _write_csv(path, rows)
        elif suffix == ".parquet":
            _write_parquet(path, iter(rows))
        else:
            _write_excel(path, iter(rows), target, source.table_columns.id)
    return {"path": str(target), "version": versions_of([path])[0]}


def _write_csv(path: Path, rows: TableRows) -> None:
    """Write the rows. Text that a spreadsheet would run gets a leading quote, as in `labels.csv`."""
    import polars as pl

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


def _with_plain_types(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Return the frame with text in place of the types that neither CSV nor Excel has."""
    import polars as pl

    kinds = set(frame.dtypes)
    zoned = [kind for kind in kinds if isinstance(kind, pl.Duration) or getattr(kind, "time_zone", None)]
    listed = [kind for kind in kinds if isinstance(kind, pl.Categorical | pl.Enum)]
    if not (zoned or listed):
        return frame
    return frame.with_columns(
        *(pl.col(kind).dt.to_string() for kind in zoned), *(pl.col(kind).cast(pl.String) for kind in listed)
    )


def _write_parquet(path: Path, frames: Iterator["pl.DataFrame"]) -> None:
    import polars as pl
    from polars.io.plugins import register_io_source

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


def _write_excel(path: Path, frames: Iterator["pl.DataFrame"], target: Path, id_columns: list[str]) -> None:
    """Write one sheet. Each text is written as a text, so none becomes a formula, a link or a number."""
    import xlsxwriter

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
    from xlsxwriter.exceptions import FileCreateError

    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError, such as that of a full disk


def _is_beyond_excel(number: Any) -> bool:
    return (
        abs(number) >= EXCEL_WHOLE if isinstance(number, int) else number is not None and math.isinf(number)
    )


def _excel_rows(
    frames: Iterator["pl.DataFrame"], target: Path, id_columns: list[str]
) -> Iterator[Iterable[Any]]:
    """Yield the header and each row, with the ids as text."""
    import polars as pl

    from tsclust.io.input.tables.cells import as_text

    for number, frame in enumerate(map(_with_plain_types, frames)):
        if not number:
            _check_fits_excel(target, frame.height, frame.width)
            yield frame.columns
        for column in frame:
            if column.dtype == pl.String and (column.str.len_chars() > EXCEL_TEXT).any():
                raise _beyond_excel(target, f"a text in {column.name} of over {EXCEL_TEXT:,} characters")
        ids = [as_text(own) for own in frame if own.name in id_columns and own.dtype != pl.String]
        yield from frame.with_columns(ids).iter_rows()
