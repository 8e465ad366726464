"""Checks and writes `output.table` as CSV, Parquet or Excel, a batch of rows at a time."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import make_writable_folder, sweep
from tsclust.io.hdf5 import open_for_reading
from tsclust.io.input.source import Source
from tsclust.io.input.table_columns import versions_of
from tsclust.io.output.csv_files import HEADINGS
from tsclust.io.output.excel_limits import KEY, check_fits_excel
from tsclust.io.output.own_files import OUTPUTS, SUMMARY
from tsclust.settings import Settings


def check_table(settings: Settings, source: Source, folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the work, columns that cannot be described, and a table that must not be written."""
    for dataset in source.table_columns.described_datasets(settings.output.describe).values():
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
    check_fits_excel(target, source.sample_count, len(source.table_columns.numbers) + len(HEADINGS))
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


def _is_as_written(target: Path, folder: Path) -> bool:
    """Return whether the folder's job wrote this very file, and nobody has changed it since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return bool(
            json.loads((folder / SUMMARY).read_bytes())["table"]["version"] == versions_of([target])[0]
        )
    return False


def write_table(path: Path, result: Path, source: Source, settings: Settings) -> dict[str, str]:
    """Write the table under the temporary name `path`, and return the summary's entry for it."""
    # These load Polars, which is slow and takes much address space.
    from tsclust.io.output.table_formats import write_csv, write_excel, write_parquet
    from tsclust.io.output.table_rows import TableRows

    target = settings.output.table_path
    assert target is not None
    suffix = target.suffix.lower()
    with open_for_reading(result) as file:
        rows = TableRows(source, settings, file, keeps_text=suffix == ".csv")
        if suffix == ".csv":
            write_csv(path, rows)
        elif suffix == ".parquet":
            write_parquet(path, iter(rows))
        else:
            write_excel(path, iter(rows), target, source.table_columns.id)
    return {"path": str(target), "version": versions_of([path])[0]}
