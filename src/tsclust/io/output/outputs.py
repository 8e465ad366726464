"""Writes the output folder.

Every rank writes its own rows, and the root all that the ranks have in common.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.io.atomic import flushing, new_hdf5, staged
from tsclust.io.input.periods import Periods
from tsclust.io.input.source import Source
from tsclust.io.output.csv_files import (
    Representatives,
    labels_header,
    lines_of,
    write_centroids,
    write_representatives,
)
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.map_file import describe_map, write_map
from tsclust.io.output.mixes import describe_periods, write_mixes
from tsclust.io.output.own_files import (
    CENTROIDS,
    LABELS,
    MAP,
    MIXES,
    MODEL,
    REPORT,
    REPRESENTATIVES,
    RESULT,
    SUMMARY,
)
from tsclust.io.output.report_sample import ReportSample
from tsclust.io.output.result import Fit, add_report, columns_of, lay_out_result, write_model
from tsclust.io.output.row_files import shared_file, write_columns, write_tables, write_text
from tsclust.io.output.table_file import write_table
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.settings import Settings

Summary = dict[str, Any]
TABLE = "table"


class Outputs(NamedTuple):
    """All that goes into the output folder. `ids` and the fit's labels are of this rank's input `rows`.

    So are the `representatives`. `tables` yields some of those rows with their (rows, k) distances to every
    centroid. Only the root needs the `report_sample`. `make_page` turns a result file into its report.
    """

    rows: range
    ids: Array
    fit: Fit
    tables: Iterator[tuple[Array, Array]]
    report_sample: ReportSample
    representatives: Representatives | None
    summary: Summary
    make_page: Callable[[Path], bytes]
    source: Source


def write_outputs(
    outputs: Outputs, job: Settings, folder: OutputFolder, grid: Grid, stopwatch: Stopwatch
) -> Summary:
    """Write the files, and return the summary with the seconds so far. Collective.

    Nothing in the folder changes until every file is complete.
    """
    world, fit, settings = grid.world, outputs.fit, job.output
    outdated: list[Path] = []
    targets = {TABLE: settings.table_path} if settings.table_path else {}
    targets |= {name: folder.path / name for name in folder.written}
    with ExitStack() as stack:
        temporary = stack.enter_context(staged(*targets.values())) if world.is_root else []
        paths = world.broadcast_object(dict(zip(targets, temporary, strict=False)))
        if MODEL in paths:
            write_model(paths[MODEL], fit, world)
        if CENTROIDS in paths:
            write_centroids(paths[CENTROIDS], fit.clustering, fit.description, world)
        folder.cache.wait()
        _write_rows(outputs, paths, settings.all_distances, grid)
        if found := outputs.representatives:
            channels, attributes = fit.clustering.model.parameters.channels, fit.description.attributes
            headings = attributes.column_names(found.values.shape[1] // channels, channels)
            write_representatives(paths[REPRESENTATIVES], found, headings, attributes.categories or [], world)
        with world.agreed():
            if world.is_root:
                _write_arrangement(outputs.source, paths)
            outputs.source.check_unchanged()
        summary = (
            outputs.summary
            | _write_table(outputs.source, job, paths, world)
            | {
                "seconds": stopwatch.slowest(),
                "fingerprint": fit.description.fingerprint,
            }
        )
        if world.is_root:
            add_report(paths[RESULT], outputs.report_sample, summary)
            if REPORT in paths:
                with flushing(paths[name] for name in (RESULT, LABELS) if name in paths):
                    page = outputs.make_page(paths[RESULT])
                paths[REPORT].write_bytes(page)
            paths[SUMMARY].write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")
            outdated = folder.make_way()
    for path in outdated:  # An earlier run's file would now mislead.
        path.unlink(missing_ok=True)
    return summary


def _write_table(source: Source, job: Settings, paths: dict[str, Path], world: Group) -> Summary:
    """Write `output.table` on the root, if it is asked for, and return its part of the summary.

    Collective.
    """
    if TABLE not in paths:
        return {}
    with world.agreed(), world.idle_barrier():
        entry = write_table(paths[TABLE], paths[RESULT], source, job) if world.is_root else None
    return {TABLE: world.broadcast_object(entry)}


def _write_arrangement(source: Source, paths: dict[str, Path]) -> None:
    """Add to the result which period or point of a map each sample is, and write `labels.nc`."""
    if isinstance(source, Periods):
        with new_hdf5(paths[RESULT], is_begun=True) as file:
            describe_periods(file.create_group("periods"), source)
    if MAP in paths:
        points = source.read_map()
        with new_hdf5(paths[RESULT], is_begun=True) as file:
            describe_map(file.create_group("map"), points, source)
        write_map(paths[MAP], paths[RESULT], points, source)


def _write_rows(outputs: Outputs, paths: dict[str, Path], has_all_distances: bool, grid: Grid) -> None:
    """Write `result.h5` without its report, `labels.csv` and `mixes.csv`.

    Ranks that share rows divide them. Collective.
    """
    world, k = grid.world, len(outputs.fit.clustering.counts)
    id_width = int(world.allreduce(np.array([outputs.ids.itemsize]), "max")[0])
    own = even_part(len(outputs.rows), grid.attribute_group)
    whole = columns_of(outputs.ids.astype(f"S{id_width}", copy=False), outputs.fit.clustering)
    columns = {name: column[own.start : own.stop] for name, column in whole.items()}
    offsets = world.on_root(
        lambda: lay_out_result(paths[RESULT], outputs.fit, columns, has_all_distances, paths.get(MODEL))
    )
    with shared_file(paths[RESULT], world) as file:
        write_columns(file, offsets, columns, outputs.rows.start + own.start)
        if has_all_distances:
            with world.agreed():
                if grid.attribute_group.is_root:
                    write_tables(file, offsets["all_distances"], outputs.tables, outputs.rows, k)
                for _ in outputs.tables:  # The other ranks that share these rows help to compute them.
                    pass
    source, rows = outputs.source, outputs.rows[own.start : own.stop]
    if LABELS in paths:

        def spell(run: slice) -> Array:
            return lines_of(
                {name: column[run] for name, column in columns.items()} | source.id_parts(rows[run])
            )

        write_text(paths[LABELS], labels_header(columns | source.id_parts(range(0))), len(own), spell, world)
    if isinstance(source, Periods):
        write_mixes(paths[MIXES], source, columns["labels"], rows, k, world)
