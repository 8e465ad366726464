"""Converts a table, or several of one kind, into a sample file."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from tsclust.errors import listing
from tsclust.io.atomic import ASIDE_SUFFIX
from tsclust.io.input.formats import Location
from tsclust.io.input.sample_file import sample_writer
from tsclust.io.input.source import Source
from tsclust.io.input.tables.archive import write_archive
from tsclust.io.input.tables.columns import Roles, Wanted
from tsclust.io.input.tables.job import Job
from tsclust.io.input.tables.joining import later_tables
from tsclust.io.input.tables.parquet import ParquetTable
from tsclust.io.input.tables.readings import Readings
from tsclust.io.input.tables.roles import find_roles
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.text import TextTable
from tsclust.io.input.tables.timed import write_columns, write_files, write_long
from tsclust.io.input.tables.wide import write_wide
from tsclust.passwords import without_passwords
from tsclust.settings import InputSettings

MEANINGS = {
    "wide": "a row a sample",
    "long": "a row a reading",
    "columns": "a column a sample",
    "files": "a file a sample",
}


def convert_table(
    settings: InputSettings, location: Location, target: Path, wanted: Wanted | None = None, **marks: str
) -> None:
    """The file gets the `marks` and, under `reading`, some lines that say how the table was read.

    `wanted` is given by a command that goes on to read the file.
    """
    with tempfile.TemporaryDirectory(ASIDE_SUFFIX, f".{target.name}.", target.parent) as folder:
        whole = Path(folder, target.name)
        with (
            sample_writer(whole, cached=wanted is not None) as writer,
            tempfile.TemporaryFile(dir=folder) as scratch,
        ):
            if location.format == "ts":
                note = write_archive(location.files, settings.encoding, settings.dtype, writer, scratch)
                notes, choice = [f"{settings.path}: {note}"], settings
            else:
                with closing(_open(location, 0, settings)) as first:
                    roles = find_roles(first, len(location.files) > 1, wanted or Wanted())
                    job = Job(
                        settings,
                        first,
                        partial(_tables, first, location, roles),
                        roles,
                        writer,
                        Readings(scratch),
                    )
                    choice = _write(job, location)
                notes = _account(job, location)
                marks["time_name"] = " ".join(roles.time).encode(errors="replace").decode()
            marks["reading"] = "\n".join(notes).encode(errors="replace").decode()
            writer.describe(**marks)
        if not choice.given("rows", "attributes", "exclude"):
            whole.replace(target)
            return
        chosen = InputSettings(
            path=str(whole), rows=choice.rows, attributes=choice.attributes, exclude=choice.exclude
        )
        source = Source(chosen, origin=without_passwords(settings.path))
        with sample_writer(target, source.sample_count) as writer:
            writer.copy(source)
            writer.describe(**marks)


def _open(location: Location, number: int, settings: InputSettings) -> Table:
    """Each reader's library is imported only for its own files."""
    if location.format == "database":
        from tsclust.io.input.tables.database import DatabaseTable

        return DatabaseTable(next(iter(location.files), None), settings)
    if location.format == "excel":
        from tsclust.io.input.tables.excel import ExcelTable

        return ExcelTable(location.files[number], settings)
    return (ParquetTable if location.format == "parquet" else TextTable)(location.files[number], settings)


def _tables(first: Table, location: Location, roles: Roles) -> Iterator[Table]:
    yield first
    if isinstance(first, TextTable):
        labels = roles.taken
        yield from later_tables(
            first, location.files[1:], [name for name in roles.values if name not in labels]
        )
        return
    for number in range(1, len(location.files)):
        yield _open(location, number, first.settings)


def _write(job: Job, location: Location) -> InputSettings:
    """Returns the choice that is still to be made: time steps and samples are known only once all is read."""
    settings, layout = job.settings, job.roles.layout
    if layout == "wide":
        write_wide(job)
        return InputSettings(path=settings.path)
    if layout == "files":
        write_files(job, location.files)
    else:
        (write_long if layout == "long" else write_columns)(job)
    rows = None if job.roles.flag else settings.rows
    return settings.model_copy(update={"rows": rows, "exclude": job.roles.excluded_steps})


def _account(job: Job, location: Location) -> list[str]:
    table, roles = job.first, job.roles
    more = f" and {len(location.files) - 1:,} more" if len(location.files) > 1 else ""
    used = roles.taken | set(roles.values)
    columns: dict[str, Sequence[str | None]] = {
        "id": roles.id,
        "time": roles.time,
        "samples" if roles.layout == "columns" else "values": roles.values,
        "weights": [roles.weight],
        "classes": [roles.classes],
        "rows chosen by": [roles.flag],
        "left out": [name for name in table.head.columns if name not in used],
    }
    return [
        f"{table.name}{more}: {', '.join([location.format, *table.notes])}",
        f"layout: {roles.layout} ({MEANINGS[roles.layout]})",
        *(f"{role}: {listing(names, 8)}" for role, names in columns.items() if any(names)),
        *job.notes[:20],
    ]
