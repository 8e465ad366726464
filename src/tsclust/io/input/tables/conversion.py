"""Converts a table, or several of one kind, into a sample file. Each rank reads a share of the rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tsclust.errors import listing
from tsclust.io.atomic import new_hdf5
from tsclust.io.input.divided_sample_file import DividedWriter, divided_writer
from tsclust.io.input.formats import Location
from tsclust.io.input.sample_file import SampleWriter
from tsclust.io.input.selection import position_range
from tsclust.io.input.table_columns import Wanted
from tsclust.io.input.tables.archive import write_archive
from tsclust.io.input.tables.carrying import columns_record
from tsclust.io.input.tables.categories import categories_hint
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Roles
from tsclust.io.input.tables.division import Share, open_table
from tsclust.io.input.tables.job import Axes, Job
from tsclust.io.input.tables.late_numbers import LateNumbers
from tsclust.io.input.tables.library_archives import write_library_archive
from tsclust.io.input.tables.narrowing import TABLE_COLUMNS, copy_chosen, final_choice
from tsclust.io.input.tables.readings import Readings
from tsclust.io.input.tables.roles import find_roles
from tsclust.io.input.tables.sums import SampleSums
from tsclust.io.input.tables.table import Indivisible, Table
from tsclust.io.input.tables.timed import write_columns, write_files, write_long
from tsclust.io.input.tables.wide import write_wide
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings

MEANINGS = {
    "wide": "a row a sample",
    "long": "a row a reading",
    "columns": "a column a sample",
    "files": "a file a sample",
}
MOST_NOTES = 20  # a glob may give one for each file


@dataclass
class Conversion:
    """Converts one input. `marks` are stored in the file, beside lines that say how the table was read.

    `wanted` is given by a command that goes on to read the file.
    """

    settings: InputSettings
    location: Location
    wanted: Wanted | None = None
    marks: Mapping[str, str] = field(default_factory=dict)
    varied: set[str] = field(default_factory=set)  # columns whose numbers or levels the head does not show

    def write(self, target: Path, world: Group) -> None:
        """Write the sample file into a folder that the caller will remove. Collective.

        The roles of the columns are decided on the table's head. If later rows contradict it, the conversion
        starts again with that knowledge. `Indivisible` is raised on all ranks if they cannot share the rows.
        """
        whole = target.with_name(f"whole-{target.name}")
        while True:
            try:
                choice, marks = self._write_whole(whole, world)
                break
            except LateNumbers as late:
                self.varied.update(late.names)
        if choice.given("rows", "attributes", "exclude"):
            copy_chosen(whole, target, choice, marks, world)
        elif world.is_root:
            whole.replace(target)

    def _write_whole(self, path: Path, world: Group) -> tuple[InputSettings, dict[str, str]]:
        """Write all samples. Return the choice among them that is still to be made, and the file's marks."""
        with divided_writer(path, world, cached=self.wanted is not None) as writer:
            job, axes = None, None
            if self.location.format in ("arff", "tsf"):
                axes, note = write_library_archive(self.location, self.settings, writer)
                lines = [f"{self.settings.path}: {note}"]
            elif self.location.format == "ts":
                lines = [f"{self.settings.path}: {write_archive(self.location.files, self.settings, writer)}"]
            else:
                job = self._write_table(writer, world)
                axes = job.axes
                lines = []
        return world.on_root(lambda: self._describe(path, job, axes, lines))

    def _write_table(self, writer: DividedWriter, world: Group) -> Job:
        settings, location = self.settings, self.location
        with ExitStack() as stack:
            studied = None
            with world.agreed():
                if world.is_root:
                    table = stack.enter_context(closing(open_table(location, 0, settings)))
                    studied = table, self._roles(table)
            received = world.broadcast_object(studied)
            assert received
            first, roles = studied or received  # Only the root has the head's rows.
            if world.size > 1 and roles.layout == "wide" and position_range(settings.rows):
                raise Indivisible  # A row's position depends on the blank rows above it.
            job = Job(
                settings=settings,
                world=world,
                first=first,
                share=Share(location, first, roles, world),
                roles=roles,
                writer=writer,
                readings=Readings(writer.scratch),
                wanted=self.wanted or Wanted(),
            )
            _write(job, location)
        job.findings.sentinels.check()
        job.sample_sums = world.allreduce_object(job.sample_sums, SampleSums.followed_by)
        job.filled_steps = world.allreduce(job.filled_steps.astype(np.uint8), "max").astype(bool)
        return job

    def _roles(self, first: Table) -> Roles:
        roles = find_roles(first, len(self.location.files) > 1, self.wanted or Wanted(), self.varied)
        first.settle()
        return roles

    def _describe(
        self, path: Path, job: Job | None, axes: Axes | None, lines: list[str]
    ) -> tuple[InputSettings, dict[str, str]]:
        """Add the axes and the marks to the written samples, and return as `_write_whole` does."""
        choice, found = self.settings, {}
        with new_hdf5(path, is_begun=True) as file:
            writer = SampleWriter(file)
            if axes:
                writer.name_axes(axes.attributes, axes.channels, axes.times, axes.is_time_axis)
            if job:
                if job.axes.attributes is None:  # Settings then choose its columns by their positions.
                    file[TABLE_COLUMNS] = job.first.names.choose(job.roles.values, "input.attributes")
                choice = final_choice(job, file, keeps_steps=bool(self.wanted and self.wanted.attributes))
                found["time_name"] = " ".join(job.roles.time)
                found |= columns_record(job, self.location).as_marks()
                lines = _account(job, self.location)
            found["reading"] = "\n".join(lines)
            marks = {
                **self.marks,
                **{name: text.encode(errors="replace").decode() for name, text in found.items()},
            }
            writer.describe(**marks)
        return choice, marks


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
    used = {*roles.taken, *roles.values, *roles.described}
    left_out = [name for name in table.head.columns if name not in used]
    numbers = dict.fromkeys(
        name for name in left_out if name in roles.reasons or table.kinds[name] == Kind.NUMBER
    )
    columns: dict[str, Sequence[str | None]] = {
        "id": roles.id,
        "time": roles.time,
        "samples" if roles.layout == "columns" else "values": roles.values,
        "categories": list(roles.levels),
        "described": list(roles.described),
        "weights": [roles.weight],
        "classes": [roles.classes],
        "rows chosen by": [roles.flag],
        "left out": [name for name in left_out if name not in numbers],
    }
    lines = [
        f"{table.name}{more}: {', '.join([location.format, *table.notes])}",
        f"layout: {roles.layout} ({MEANINGS[roles.layout]})",
        *(f"{role}: {listing(names, 8)}" for role, names in columns.items() if any(names)),
        *categories_hint(roles),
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
