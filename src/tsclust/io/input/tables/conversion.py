"""Converts a table, or several of one kind, into a sample file."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from tsclust.errors import listing
from tsclust.io.atomic import ASIDE_SUFFIX
from tsclust.io.input.formats import Location
from tsclust.io.input.sample_file import SampleWriter, sample_writer
from tsclust.io.input.tables.archive import write_archive
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Roles, Wanted
from tsclust.io.input.tables.job import Job
from tsclust.io.input.tables.joining import later_tables
from tsclust.io.input.tables.late_numbers import LateNumbers
from tsclust.io.input.tables.narrowing import copy_chosen, final_choice
from tsclust.io.input.tables.parquet import ParquetTable
from tsclust.io.input.tables.readings import Readings
from tsclust.io.input.tables.roles import find_roles
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.text import TextTable
from tsclust.io.input.tables.timed import write_columns, write_files, write_long
from tsclust.io.input.tables.wide import write_wide
from tsclust.settings import InputSettings

MEANINGS = {
    "wide": "a row a sample",
    "long": "a row a reading",
    "columns": "a column a sample",
    "files": "a file a sample",
}
MOST_NOTES = 20  # a glob may give one for each file


@dataclass
class _Conversion:
    settings: InputSettings
    location: Location
    wanted: Wanted
    varied: set[str] = field(default_factory=set)  # columns whose numbers the head does not show

    def write(self, writer: SampleWriter, scratch: IO[bytes]) -> tuple[InputSettings, dict[str, str]]:
        """Write all samples. Return the choice among them that is still to be made, and the file's marks."""
        settings, location = self.settings, self.location
        if location.format == "ts":
            note = write_archive(location.files, settings, writer, scratch)
            return settings, {"reading": f"{settings.path}: {note}"}
        with closing(_open(location, 0, settings)) as first:
            roles = find_roles(first, len(location.files) > 1, self.wanted, self.varied)
            job = Job(
                settings=settings,
                first=first,
                tables=partial(_tables, first, location, roles),
                roles=roles,
                writer=writer,
                readings=Readings(scratch),
            )
            _write(job, location)
        job.sentinels.check()
        choice = final_choice(job, keeps_steps=bool(self.wanted.attributes))
        return choice, {"time_name": " ".join(roles.time), "reading": "\n".join(_account(job, location))}


def convert_table(
    settings: InputSettings, location: Location, target: Path, wanted: Wanted | None = None, **marks: str
) -> None:
    """Write the sample file, with the `marks` and, under `reading`, lines that say how the table was read.

    `wanted` is given by a command that goes on to read the file. The roles of the columns are decided on
    the table's head. If later rows contradict it, the conversion starts again with that knowledge.
    """
    conversion = _Conversion(settings=settings, location=location, wanted=wanted or Wanted())
    with tempfile.TemporaryDirectory(ASIDE_SUFFIX, f".{target.name}.", target.parent) as folder:
        whole = Path(folder, target.name)
        while True:
            try:
                with (
                    sample_writer(whole, cached=wanted is not None) as writer,
                    tempfile.TemporaryFile(dir=folder) as scratch,
                ):
                    choice, found = conversion.write(writer, scratch)
                    marks |= {name: text.encode(errors="replace").decode() for name, text in found.items()}
                    writer.describe(**marks)
                break
            except LateNumbers as late:
                conversion.varied.update(late.names)
        if choice.given("rows", "attributes", "exclude"):
            copy_chosen(whole, target, choice, marks)
        else:
            whole.replace(target)


def _open(location: Location, number: int, settings: InputSettings) -> Table:
    """Open one of the tables. Each reader's library is imported only for its own files."""
    if location.format == "database":
        from tsclust.io.input.tables.database import DatabaseTable

        return DatabaseTable(next(iter(location.files), None), settings)
    if location.format == "excel":
        from tsclust.io.input.tables.excel import ExcelTable

        return ExcelTable(location.files[number], settings)
    if location.format == "parquet":
        return ParquetTable(location.files[number], settings)
    return TextTable(location.files[number], settings)


def _tables(first: Table, location: Location, roles: Roles) -> Iterator[Table]:
    yield first
    if isinstance(first, TextTable):
        labels = roles.taken
        numeric = [name for name in roles.values if name not in labels]
        yield from later_tables(first, location.files[1:], numeric)
        return
    for number in range(1, len(location.files)):
        yield _open(location, number, first.settings)


def _write(job: Job, location: Location) -> None:
    layout = job.roles.layout
    if layout == "wide":
        write_wide(job)
    elif layout == "long":
        write_long(job)
    elif layout == "columns":
        write_columns(job)
    else:
        write_files(job, location.files)


def _account(job: Job, location: Location) -> list[str]:
    """Return the lines that say how the table was read, and what was left out."""
    table, roles = job.first, job.roles
    more = f" and {len(location.files) - 1:,} more" if len(location.files) > 1 else ""
    used = roles.taken | set(roles.values)
    left_out = [name for name in table.head.columns if name not in used]
    numbers = dict.fromkeys(
        name for name in left_out if name in roles.reasons or table.kinds[name] == Kind.NUMBER
    )
    columns: dict[str, Sequence[str | None]] = {
        "id": roles.id,
        "time": roles.time,
        "samples" if roles.layout == "columns" else "values": roles.values,
        "weights": [roles.weight],
        "classes": [roles.classes],
        "rows chosen by": [roles.flag],
        "left out": [name for name in left_out if name not in numbers],
    }
    lines = [
        f"{table.name}{more}: {', '.join([location.format, *table.notes])}",
        f"layout: {roles.layout} ({MEANINGS[roles.layout]})",
        *(f"{role}: {listing(names, 8)}" for role, names in columns.items() if any(names)),
        *_left_out_numbers(list(numbers), roles),
        *job.omissions,
        *job.notes[:MOST_NOTES],
    ]
    if len(job.notes) > MOST_NOTES:
        lines.append(f"and {len(job.notes) - MOST_NOTES:,} more notes")
    return lines


def _left_out_numbers(names: list[str], roles: Roles) -> Iterator[str]:
    """Yield a line for each reason for which columns of numbers were left out."""
    by_reason: dict[str, list[str]] = {}
    for name in names:
        fallback = "not needed for the id" if name in roles.spare_keys else "not chosen"
        by_reason.setdefault(roles.reasons.get(name, fallback), []).append(name)
    for reason, own in by_reason.items():
        count = "1 column" if len(own) == 1 else f"{len(own):,} columns"
        yield f"{count} of numbers left out ({reason}): {listing(own, 30)}"
