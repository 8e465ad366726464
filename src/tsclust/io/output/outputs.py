"""Writes a clustering's files through one rank, a piece at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.io.atomic import staged
from tsclust.io.output.csv_files import append_labels, write_centroids
from tsclust.io.output.folder import CENTROIDS, LABELS, MODEL, REPORT, RESULT, SUMMARY, OutputFolder
from tsclust.io.output.report_sample import ReportSample
from tsclust.io.output.result import Fit, Piece, ResultWriter, result_writer, write_model
from tsclust.parallel.grid import Grid
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.settings import OutputSettings

PIECE_ROWS = 2**18

Summary = dict[str, Any]


class Outputs(NamedTuple):
    """All that goes into the output folder. `ids` and the fit's labels are of this rank's input rows.

    `tables` yields some of those rows, counted over all ranks, with their (rows, k) distances to every
    centroid. `make_page` turns a result file into its report. `check_input` raises if the input has changed.
    """

    ids: Array
    fit: Fit
    tables: Iterator[tuple[Array, Array]]
    report_sample: ReportSample
    summary: Summary
    make_page: Callable[[Path], bytes]
    check_input: Callable[[], None]


def write_outputs(
    outputs: Outputs, settings: OutputSettings, folder: OutputFolder, grid: Grid, stopwatch: Stopwatch
) -> Summary:
    """Write the files, and return the summary with the seconds so far. Collective.

    Nothing in the folder changes until every file is complete.
    """
    world, fit = grid.world, outputs.fit
    id_width = int(world.allreduce(np.array([outputs.ids.itemsize]), "max")[0])
    pieces = world.stream_to_root(
        _pieces(outputs.ids, fit.clustering) if grid.attribute_group.is_root else ()
    )
    distances = _in_rounds(outputs.tables, grid) if settings.all_distances else ()

    def closing_summary() -> Summary:
        with world.agreed():
            outputs.check_input()
        return outputs.summary | {"seconds": stopwatch.slowest(), "fingerprint": fit.description.fingerprint}

    if not world.is_root:
        for _ in chain(pieces, distances):
            pass
        return closing_summary()

    is_wanted = {LABELS: settings.csv, CENTROIDS: settings.csv, REPORT: settings.report}
    names = [name for name in folder.names if is_wanted.get(name, True)]
    with staged(*(folder.path / name for name in names)) as temporary_paths:
        paths = dict(zip(names, temporary_paths, strict=True))
        with result_writer(paths[RESULT], fit, id_width) as result:
            _write_rows(pieces, result, paths.get(LABELS))
            if settings.all_distances:
                result.add_all_distances(fit.clustering.counts, distances)
            if settings.csv:
                write_centroids(paths[CENTROIDS], fit.clustering, fit.description)
            if MODEL in paths:
                write_model(paths[MODEL], fit)
            summary = closing_summary()
            result.add_report(outputs.report_sample, summary)
        if settings.report:
            paths[REPORT].write_bytes(outputs.make_page(paths[RESULT]))
        paths[SUMMARY].write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
    for name in set(folder.names) - set(names):  # An earlier run's file would now mislead.
        (folder.path / name).unlink(missing_ok=True)
    return summary


def _write_rows(pieces: Iterable[Piece], result: ResultWriter, labels_path: Path | None) -> None:
    with ExitStack() as stack:
        labels = stack.enter_context(labels_path.open("wb")) if labels_path else None
        for piece in pieces:
            result.append(piece)
            if labels:
                append_labels(labels, piece)


def _pieces(ids: Array, clustering: Clustering) -> Iterator[Piece]:
    for start in range(0, len(ids), PIECE_ROWS):
        rows = slice(start, start + PIECE_ROWS)
        yield Piece(
            ids=ids[rows],
            labels=clustering.labels[rows],
            distances=clustering.distances[rows],
            agreement=None if clustering.agreement is None else clustering.agreement[rows],
        )


def _in_rounds(tables: Iterator[tuple[Array, Array]], grid: Grid) -> Iterator[tuple[Array, Array]]:
    """Let all ranks compute a table at once, and the root take them one by one. Collective."""
    while True:
        with grid.world.agreed():
            own = list(islice(tables, 1))
        if not any(grid.world.allgather(bool(own))):
            return
        yield from grid.world.stream_to_root(own if grid.attribute_group.is_root else ())
