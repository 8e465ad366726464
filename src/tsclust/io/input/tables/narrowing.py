"""Leaves out what can be chosen only once all is read: a sample of sums, and time steps."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tsclust.errors import listing
from tsclust.io.atomic import new_hdf5
from tsclust.io.hdf5 import open_for_reading
from tsclust.io.input.divided_sample_file import divided_writer
from tsclust.io.input.sample_file import describe_copy
from tsclust.io.input.source import Source
from tsclust.io.input.tables.job import Job
from tsclust.parallel.group import Group
from tsclust.passwords import without_passwords
from tsclust.settings import InputSettings

KEPT = "kept"  # the dataset that says which samples go into the final file
TABLE_COLUMNS = "table_columns"  # that with each step's position in a wide table that has no header


def final_choice(job: Job, file: h5py.File, keeps_steps: bool) -> InputSettings:
    """Return settings that choose among the written samples and steps, and note what they leave out.

    With `keeps_steps`, empty time steps stay: a fitted model may need them.
    """
    settings, roles = job.settings, job.roles
    choice: dict[str, Any] = {"rows": None, "attributes": None, "exclude": []}
    if roles.layout != "wide":  # there, these choices were made while reading
        choice = {"attributes": settings.attributes, "exclude": roles.excluded_steps}
        choice["rows"] = None if roles.flag else settings.rows
    if sum_rows := job.findings.sum_rows:
        count = "1 row" if len(sum_rows) == 1 else f"{len(sum_rows):,} rows"
        job.omissions.append(f"{count} of sums left out: {listing(sum_rows, 8)}")
    is_chosen = settings.rows or (roles.layout == "columns" and settings.values)
    if not is_chosen and _mark_sum_of_samples(job, file):
        choice["rows"] = KEPT
    if roles.is_time_axis and not keeps_steps and not choice["attributes"]:
        choice["exclude"] = [*choice["exclude"], *_empty_ends(job, file)]
    return InputSettings(path=settings.path, **choice)


def _mark_sum_of_samples(job: Job, file: h5py.File) -> bool:
    """Return whether a sample is the sum of the others. If so, write the dataset that keeps the rest."""
    sums = job.sample_sums
    for position in dict.fromkeys([*job.named_totals, *sums.candidates()]):
        is_named = position in job.named_totals
        if sums.count > 2 and sums.match(file["samples"][position], is_named):
            name = file["ids"][position].decode(errors="replace")
            job.omissions.append(f"1 sample left out, since it is the sum of the others: {name}")
            file.create_dataset(KEPT, (sums.count,), np.uint8, fillvalue=1)[position] = 0
            file[KEPT].attrs["left_out"] = position
            return True
    return False


def _empty_ends(job: Job, file: h5py.File) -> list[str]:
    """Return the ranges of positions, at the start and the end, at which no sample has a value."""
    filled = np.flatnonzero(job.filled_steps)
    if not len(filled):
        return []
    start, stop, length = int(filled[0]), int(filled[-1]) + 1, len(job.filled_steps)
    if empty := [*range(start), *range(stop, length)]:
        names = file.get("attributes")
        labels = empty if names is None else [name.decode(errors="replace") for name in names[:][empty]]
        count = "1 time step" if len(empty) == 1 else f"{len(empty):,} time steps"
        job.omissions.append(f"{count} left out at an end, where no sample has a value: {listing(labels, 8)}")
    return [entry for entry, is_empty in ((f":{start}", start > 0), (f"{stop}:", stop < length)) if is_empty]


def copy_chosen(
    whole: Path, target: Path, choice: InputSettings, marks: Mapping[str, str], world: Group
) -> None:
    """Copy the samples and time steps that the settings choose into another sample file. Collective."""
    chosen = InputSettings(
        path=str(whole), rows=choice.rows, attributes=choice.attributes, exclude=choice.exclude
    )
    with world.agreed():
        source = Source(chosen, origin=without_passwords(choice.path), checks_whole=False)
    with divided_writer(target, world) as writer, open_for_reading(whole) as file:
        columns = file[TABLE_COLUMNS][:][source.steps] if TABLE_COLUMNS in file else None
        own = writer.copy(source)
        if "table_rows" in file:  # a wide table, from which only a sample of sums can have been taken
            left_out = file[KEPT].attrs["left_out"] if KEPT in file else source.sample_count
            positions = np.arange(len(own))
            positions += own.start + positions >= left_out
            writer.add("table_rows", file["table_rows"][own.start : own.stop + 1][positions])
    world.on_root(lambda: describe_copy(target, source, marks))
    if world.is_root and columns is not None:
        with new_hdf5(target, is_begun=True) as file:
            file[TABLE_COLUMNS] = columns
